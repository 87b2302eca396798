"""The SIMD kernels of `RibbonBuffer`: line density, control points, then the triangle strip."""

"""Recognition of software OpenGL, in a module that the window can import before vispy."""

_SOFTWARE_RENDERER_NAMES = (
    "llvmpipe",
    "softpipe",
    "swiftshader",
    "software",
    "basic render",
    "gdi generic",
)


def is_software_renderer(renderer_name: str) -> bool:
    """Return whether `renderer_name`, the value of GL_RENDERER, denotes rendering on the CPU."""
    return any(name in renderer_name.lower() for name in _SOFTWARE_RENDERER_NAMES)

"""Numba decorators for inner loops."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit

from errant_gui.core.kernel_cache import jit_cached

# Kernels do not allocate, so reference counting (an atomic operation per slice) is disabled.
# Division by zero must not raise, because the check would prevent vectorization.
_JIT_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def jit_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that is called from Python, and cache the result on disk."""
    return jit_cached(**_JIT_OPTIONS)(function)


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that is called only by kernels in its own file, and cached with them.

    Inlining is required. Otherwise the process that compiles it and those that load the cache
    would call different builds, which round differently.
    """
    options: dict[str, Any] = _JIT_OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, njit(**options)(function))

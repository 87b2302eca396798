"""Compilation with numba, cached on disk."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys


class _KernelCache(FunctionCache):
    """numba's disk cache, which loads machine code without initializing the compiler.

    The base class first imports every NumPy implementation and SciPy's BLAS, which takes half a
    second in each process. After a cache miss, the compiler imports them itself.
    """

    def load_overload(self: Any, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def jit_cached[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """Return the equivalent of `njit(cache=True, **options)`, with a cache that loads faster."""

    def compile_function(function: Function) -> Function:
        dispatcher: Any = njit(**options)(function)
        dispatcher._cache = _KernelCache(function)  # type: ignore[no-untyped-call]
        return cast(Function, dispatcher)

    return compile_function

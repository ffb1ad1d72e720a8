"""How kernels are compiled.

Kernels never allocate: numpy does that around them. So they are compiled without reference
counting, which would otherwise dominate every call that is handed a named tuple of arrays.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.typing.templates import infer_global

from almviz.solver.parallel.kernel_cache import KernelCache, cache_folder
from almviz.solver.parallel.pipeline import HelperCompiler, KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# In numpy's error model, dividing by zero raises nothing. It gives inf, which the step reports.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
# A helper is compiled again for each integer type that it is called with, so this casts to one.
as_index = cast(Callable[[Any], int], np.int64)
NO, YES = cast(tuple[bool, bool], (np.False_, np.True_))  # So it is for the literal False and True.

_config: Any = numba.config
_helpers: list[object] = []  # keeps them alive, as numba holds them only weakly


def is_compiled() -> bool:
    """Return False under NUMBA_DISABLE_JIT, where kernels run as plain Python."""
    return not _config.DISABLE_JIT


def kernel(function: Function, entry: Callable[..., Any] | None = None) -> Function:
    """Mark an entry point from Python. It is compiled, cached on disk, and releases the GIL.

    An `entry` is compiled in its place, and is cached under its name.
    """
    compiled = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(entry or function)
    if is_compiled() and (folder := cache_folder()):
        compiled._cache = KernelCache(function, folder)  # numba has no public way to choose one.
    return cast(Function, compiled)


def awaits_compiling(compiled: Any) -> bool:
    """Whether a kernel has been neither called nor cached, and could be cached."""
    if not is_compiled() or compiled.signatures or not cache_folder():
        return False
    return not any(Path(compiled._cache.cache_path).glob(f"*.{compiled.__name__}-*.nbc"))


def _helper(function: Function, *, forceinline: bool) -> Function:
    """Let kernels call `function`, and compile it only once for all of them.

    numba's own `register_jitable` would compile it again for each kind of caller.
    """
    if is_compiled():
        options = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": forceinline}
        _helpers.append(compiled := numba.njit(pipeline_class=HelperCompiler, **options)(function))
        infer_global(function, numba.types.Dispatcher(compiled))
    return function


def inline(function: Function) -> Function:
    """Mark a helper that is inlined into kernels, and is plain Python when called from Python."""
    return _helper(function, forceinline=True)


def called(function: Function) -> Function:
    """Mark a helper that is not inlined, because it is rarely needed or because it waits."""
    return _helper(function, forceinline=False)

"""How kernels are compiled, and where they are cached.

Kernels never allocate: numpy does that around them. So they are compiled without reference
counting, which would otherwise dominate every call that is handed a named tuple of arrays.
"""

import functools
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable
from numba.misc.appdirs import user_cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])

# "numpy": dividing by zero gives inf, which the step reports, rather than an exception.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}


def source_digest(folder: Path) -> str:
    """A hash of every source file under `folder`."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@functools.cache
def cache_folder() -> Path | None:
    """The cache for this version of the sources, or None if it cannot be written.

    numba alone would miss an edit to a callee in another file, and run the old code.
    """
    base = os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("almviz", False)
    folder = Path(base) / f"kernels-{source_digest(Path(__file__).parent)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


def kernel(function: Function) -> Function:
    """An entry point from Python: compiled, cached on disk, and releasing the GIL."""
    folder = cache_folder()
    config: Any = numba.config
    # numba reads the folder while decorating; the host program's own setting is put back.
    previous, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        return cast(Function, numba.njit(nogil=True, cache=bool(folder), **_OPTIONS)(function))
    finally:
        config.CACHE_DIR = previous


def inline(function: Function) -> Function:
    """A helper: inlined into the kernels that call it, and plain Python elsewhere."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))

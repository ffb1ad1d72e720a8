"""Where compiled kernels are kept. Whatever is wrong with that cache, they are compiled again."""

import contextlib
import functools
import hashlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from platformdirs import user_cache_dir

from almviz.record import numbering

SOURCES = Path(__file__).parents[1]  # the whole solver
_DIGEST_LENGTH = 16
_KEPT_VERSIONS = 4  # Several installed versions can then take turns without compiling.

_config: Any = numba.config


def source_digest(folder: Path) -> str:
    """A hash of every source file under `folder`, and of the keys, which kernels also use."""
    digest = hashlib.sha256(Path(numbering.__file__).read_bytes())
    for path in sorted(folder.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:_DIGEST_LENGTH]


@functools.cache
def cache_folder() -> Path | None:
    """The cache for this version of the sources, or None if it cannot be written.

    numba alone would miss an edit to a callee in another file, and run the old code.
    """
    base = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("almviz", appauthor=False))
    folder = base / f"kernels-{source_digest(SOURCES)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    with contextlib.suppress(OSError):  # Another process may be pruning too.
        os.utime(folder)
        prune(base)
    return folder


def prune(base: Path) -> None:
    """Delete the caches of all but the versions that were used last."""
    folders = base.glob("kernels-" + "[0-9a-f]" * _DIGEST_LENGTH)
    for folder in sorted(folders, key=os.path.getmtime, reverse=True)[_KEPT_VERSIONS:]:
        shutil.rmtree(folder, ignore_errors=True)


class KernelCache(FunctionCache):  # type: ignore[misc]
    """One kernel's files. A full disk or a kill can leave them empty or cut off."""

    def __init__(self, function: Any, folder: Path) -> None:
        # numba reads the folder here; the host program's own setting is put back.
        previous, _config.CACHE_DIR = _config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            _config.CACHE_DIR = previous

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # numba would first load all that it needs to compile, which takes half a second.
            return self._load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise nearly anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):  # The kernel runs all the same.
            super().save_overload(signature, compiled)

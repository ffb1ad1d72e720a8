"""A visual debugger for cloth contact. Only the names in `__all__` are public."""

import importlib
from typing import TYPE_CHECKING, Any

from almviz.record.errors import AlmvizError, InputError, MachineError, RunError
from almviz.record.version import VERSION

if TYPE_CHECKING:
    from almviz.api import (
        Frame,
        Run,
        assert_same,
        assert_sound,
        compare,
        diff,
        load,
        register_law,
        register_rule,
        scan,
        why,
    )
    from almviz.record import NewtonRecorder, Reader, Recorder

__version__ = VERSION

__all__ = [
    "AlmvizError",
    "Frame",
    "InputError",
    "MachineError",
    "NewtonRecorder",
    "Reader",
    "Recorder",
    "Run",
    "RunError",
    "__version__",
    "assert_same",
    "assert_sound",
    "compare",
    "diff",
    "load",
    "register_law",
    "register_rule",
    "scan",
    "why",
]


def __getattr__(name: str) -> Any:
    """Each name is imported when it is first used: the API loads numba, and a Recorder must not."""
    if name not in __all__:
        raise AttributeError(f"module 'almviz' has no attribute {name!r}")
    home = "record" if name in ("NewtonRecorder", "Reader", "Recorder") else "api"
    return getattr(importlib.import_module(f"almviz.{home}"), name)


def __dir__() -> list[str]:
    return __all__

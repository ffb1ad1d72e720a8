"""A visual debugger for cloth contact. Only the names in `__all__` are public."""

from typing import TYPE_CHECKING, Any

from almviz.core.errors import AlmvizError, InputError, MachineError, RunError
from almviz.core.version import VERSION

if TYPE_CHECKING:
    from almviz.api import Frame, Run, load, register_rule, scan

__version__ = VERSION

__all__ = [
    "AlmvizError",
    "Frame",
    "InputError",
    "MachineError",
    "Run",
    "RunError",
    "__version__",
    "load",
    "register_rule",
    "scan",
]


def __getattr__(name: str) -> Any:
    """The API loads numba, so it is imported when it is first used."""
    if name not in __all__:
        raise AttributeError(f"module 'almviz' has no attribute {name!r}")
    from almviz import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__

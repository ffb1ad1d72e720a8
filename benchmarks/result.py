from typing import NamedTuple


class Result(NamedTuple):
    name: str
    measured: str
    target: str
    is_met: bool

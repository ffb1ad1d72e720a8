"""Why a step can have no result."""


class StepError(Exception):
    """The step has no result. The state before it is untouched."""

    def __init__(self, message: str, vertex: int | None = None) -> None:
        super().__init__(message)
        self.vertex = vertex

"""Stand-ins for a formula's numbers. What is done to them is written down as LLVM."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from llvmlite import ir

WIDTH = 4  # lanes
TRUTH, WHOLE, REAL = _KINDS = ir.IntType(1), ir.IntType(64), ir.DoubleType()
BUILDER: ContextVar[Any] = ContextVar("builder", default=None)  # set while a formula is compiled

LANE = ir.IntType(32)  # the number of one


@contextlib.contextmanager
def writing_with(builder: Any) -> Iterator[None]:
    token = BUILDER.set(builder)
    try:
        yield
    finally:
        BUILDER.reset(token)


def _arithmetic(on_wholes: str, on_reals: str = "", *, is_mirrored: bool = False) -> Any:
    def method(*operands: Any) -> "Symbol":
        operands = operands[::-1] if is_mirrored else operands
        kind = _kind_of(*operands)

        def at_once() -> Any:
            return getattr(BUILDER.get(), on_reals if kind == REAL else on_wholes)(
                *_alike(*operands)
            )

        if kind == WHOLE and has_lanes(*operands):  # As indices, they are used one by one.
            return Gathered([_arithmetic(on_wholes)(*own) for own in by_lane(*operands)], at_once)
        return Symbol(at_once())

    return method


def _comparison(sign: str) -> Any:
    def method(*operands: Any) -> "Symbol":
        on_reals = "fcmp_unordered" if sign == "!=" else "fcmp_ordered"  # as NaN ≠ NaN
        emit = getattr(BUILDER.get(), on_reals if _kind_of(*operands) == REAL else "icmp_signed")
        return Symbol(emit(sign, *_alike(*operands)))

    return method


def _function(intrinsic: str, *, is_mirrored: bool = False) -> Any:
    def method(*operands: Any) -> "Symbol":
        as_lanes = has_lanes(*operands)
        values = [value_of(each, REAL, as_lanes=as_lanes) for each in operands]
        name = f"llvm.{intrinsic}.{f'v{WIDTH}' * as_lanes}f64"
        return Symbol(call_intrinsic(name, values[0].type, *values[:: -1 if is_mirrored else 1]))

    return method


class Symbol:
    """A truth, a whole number or a real one, or lanes of them."""

    def __init__(self, value: Any) -> None:
        self._value, self.type = value, value.type

    @property
    def value(self) -> Any:
        return self._value

    __add__ = __radd__ = _arithmetic("add", "fadd")
    __mul__ = __rmul__ = _arithmetic("mul", "fmul")
    __sub__, __rsub__ = (_arithmetic("sub", "fsub", is_mirrored=way) for way in (False, True))
    __truediv__, __rtruediv__ = (_arithmetic("", "fdiv", is_mirrored=way) for way in (False, True))
    __lshift__, __rlshift__ = (_arithmetic("shl", is_mirrored=way) for way in (False, True))
    __rshift__, __xor__ = _arithmetic("ashr"), _arithmetic("xor")
    __and__ = __rand__ = _arithmetic("and_")
    __or__ = __ror__ = _arithmetic("or_")
    __lt__, __le__, __gt__, __ge__, __eq__, __ne__ = map(
        _comparison, ("<", "<=", ">", ">=", "==", "!=")
    )

    __pow__, __rpow__ = (_function("pow", is_mirrored=way) for way in (False, True))
    __abs__ = _function("fabs")
    # numpy's functions of these names call these methods.
    sqrt, log, exp, sin, cos = map(_function, ("sqrt", "log", "exp", "sin", "cos"))

    def __float__(self) -> float:
        raise TypeError("a formula cannot use the module math: use numpy's function of that name")

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch on its data: use `where` or `either`")

    def __neg__(self) -> "Symbol":
        return Symbol(BUILDER.get().fneg(self.value))

    def __getitem__(self, lane: Any) -> "Symbol":
        return Symbol(BUILDER.get().extract_element(self.value, value_of(lane)))

    def select(self, if_so: Any, if_not: Any) -> "Symbol":
        values = _alike(if_so, if_not, as_lanes=has_lanes(self))
        return Symbol(BUILDER.get().select(self.value, *values))

    def bits(self) -> "Symbol":
        builder = BUILDER.get()
        packed = builder.bitcast(self.value, ir.IntType(WIDTH if has_lanes(self) else 1))
        return Symbol(builder.zext(packed, WHOLE))

    def branch(self, if_so: Callable[[], Any], if_not: Callable[[], Any] | None = None) -> Any:
        """Do one piece of work or the other, by this truth. With no other, the result is zeros."""
        builder, ends = BUILDER.get(), []
        results: list[Any] = []
        starts, after = (
            [builder.append_basic_block() for _ in range(2)],
            builder.append_basic_block(),
        )
        builder.cbranch(self.value, *starts)
        for start, work in zip(starts, (if_so, if_not), strict=True):
            builder.position_at_end(start)
            results.append(work() if work else each_part(_blank, results[0]))
            ends.append(builder.branch(after))

        def joined(*parts: Any) -> Any:
            if parts[0] is parts[1]:
                return parts[0]
            values = []
            for part, end in zip(parts, ends, strict=True):
                builder.position_before(end)
                values.append(value_of(part, _kind_of(*parts), as_lanes=has_lanes(*parts)))
            builder.position_at_end(after)
            join = builder.phi(values[0].type)
            join.incomings = [(value, end.parent) for value, end in zip(values, ends, strict=True)]
            return Symbol(join)

        builder.position_at_end(after)
        return each_part(joined, *results)


def call_intrinsic(name: str, result: Any, *values: Any) -> Any:
    builder, form = BUILDER.get(), ir.FunctionType(result, [value.type for value in values])
    function = builder.module.globals.get(name) or ir.Function(builder.module, form, name)
    return builder.call(function, values)


def call_address(address: Any, *operands: Any) -> Symbol:
    """Call the C function at this address, which takes and returns real numbers, for each lane."""
    builder, form = BUILDER.get(), ir.FunctionType(REAL, [REAL] * len(operands))
    function = builder.inttoptr(value_of(address), form.as_pointer())
    results = [
        Symbol(builder.call(function, [value_of(each, REAL) for each in own]))
        for own in by_lane(*operands)
    ]
    return Gathered(results) if has_lanes(*operands) else results[0]


def _blank(part: Any) -> Any:
    return Symbol(part.type(None)) if isinstance(part, Symbol) else part


def each_part(function: Callable[..., Any], *wholes: Any) -> Any:
    """Apply a function to all that is in tuples of one form, however they are nested."""
    if not isinstance(wholes[0], tuple):
        return function(*wholes)
    parts = (each_part(function, *own) for own in zip(*wholes, strict=True))
    return getattr(wholes[0], "_make", tuple)(parts)


def has_lanes(*operands: Any) -> bool:
    return any(isinstance(o, Symbol) and isinstance(o.type, ir.VectorType) for o in operands)


def _kind_of(*operands: Any) -> Any:
    """The widest among them."""

    def rank(operand: Any) -> int:
        if isinstance(operand, Symbol):
            return _KINDS.index(getattr(operand.type, "element", operand.type))
        return 0 if isinstance(operand, bool) else 1 if isinstance(operand, int) else 2

    return _KINDS[max(map(rank, operands))]


def value_of(operand: Any, kind: Any = None, *, as_lanes: bool = False, width: int = WIDTH) -> Any:
    """LLVM's value for a symbol or a plain number, as a kind that is at least as wide."""
    builder, own, kind = BUILDER.get(), _kind_of(operand), kind or _kind_of(operand)
    lanes = ir.VectorType(kind, width)
    if not isinstance(operand, Symbol):
        number = float(operand) if kind == REAL else int(operand)
        return lanes([kind(number)] * width) if as_lanes else kind(number)
    value = operand.value
    if own != kind:
        widen = builder.sitofp if own == WHOLE else builder.uitofp if kind == REAL else builder.zext
        value = widen(value, lanes if has_lanes(operand) else kind)
    if has_lanes(operand) or not as_lanes:
        return value
    first = builder.insert_element(lanes(None), value, LANE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(LANE, width)(None))


def _alike(*operands: Any, as_lanes: bool = False) -> list[Any]:
    kind, as_lanes = _kind_of(*operands), as_lanes or has_lanes(*operands)
    width = next((operand.type.count for operand in operands if has_lanes(operand)), WIDTH)
    return [value_of(operand, kind, as_lanes=as_lanes, width=width) for operand in operands]


class Gathered(Symbol):
    """Lanes that are known one by one. They are put together only where they are needed so."""

    def __init__(self, parts: Iterable[Any], at_once: Callable[[], Any] | None = None) -> None:
        """`at_once` writes a shorter way to the same lanes than to insert each."""
        self._parts, self._at_once = [*map(Symbol, _alike(*parts))], at_once
        self.type = ir.VectorType(self._parts[0].type, WIDTH)

    @property
    def value(self) -> Any:
        return self._at_once() if self._at_once else inserted([p.value for p in self._parts])

    def __getitem__(self, lane: Any) -> Symbol:
        return self._parts[lane] if isinstance(lane, int) else super().__getitem__(lane)


def inserted(values: list[Any]) -> Any:
    lanes = ir.VectorType(values[0].type, WIDTH)(None)
    for lane, own in enumerate(values):
        lanes = BUILDER.get().insert_element(lanes, own, LANE(lane))
    return lanes


def by_lane(*operands: Any) -> list[Any]:
    lanes = range(WIDTH if has_lanes(*operands) else 1)
    return [[own[lane] if has_lanes(own) else own for own in operands] for lane in lanes]

"""The stand-in for a formula's arrays. Reading and writing them is written down as LLVM."""

import functools
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target

from almviz.solver.parallel.symbols import (
    BUILDER,
    LANE,
    REAL,
    TRUTH,
    WHOLE,
    WIDTH,
    Gathered,
    Symbol,
    by_lane,
    call_intrinsic,
    inserted,
    value_of,
)

_HALVES = ir.VectorType(LANE, 2 * WIDTH)  # AVX2 can reorder only halves of lanes by a table.


def _chosen_first(bits: int) -> Any:
    lanes = sorted(range(WIDTH), key=lambda lane: not bits >> lane & 1)
    return _HALVES([LANE(2 * lane + half) for lane in lanes for half in range(2)])


_CHOSEN_FIRST = ir.Constant.literal_array([*map(_chosen_first, range(1 << WIDTH))])


class Table:
    """A contiguous array. As in numpy, lanes of indices give lanes of values."""

    def __init__(self, data: Any, shape: list[Any], dtype: str) -> None:
        self._data, self.shape, self._dtype = data, [*map(Symbol, shape)], dtype

    @property
    def flat(self) -> "Table":
        """An index into it can be worked out with constants, which is quicker than the shape."""
        return Table(self._data, [], self._dtype)

    def __getitem__(self, indices: Any) -> Symbol:
        indices = indices if isinstance(indices, tuple) else (indices,)
        return self._read(*map(self._offset, by_lane(*indices)))

    def __setitem__(self, indices: Any, new: Any) -> None:
        for part, *own in by_lane(new, *(indices if isinstance(indices, tuple) else (indices,))):
            self._write(self._offset(own), part)

    def point(self, index: Any) -> tuple[Symbol, ...]:
        """A line of an array (N, 3). For lanes, x and y are loaded in pairs, which is quicker."""
        firsts = [3 * own for (own,) in by_lane(index)]
        if len(firsts) == 1:
            return tuple(self._read(firsts[0] + axis) for axis in range(3))
        pairs = [BUILDER.get().load(self._run_at(first, 2), align=8) for first in firsts]
        even, odd = (_shuffled(*pairs[lane::2], 0, 1, 2, 3) for lane in range(2))
        x, y = _shuffled(even, odd, 0, 4, 2, 6), _shuffled(even, odd, 1, 5, 3, 7)
        return Symbol(x), Symbol(y), self._read(*(first + 2 for first in firsts))

    def put_point(self, index: Any, point: tuple[Any, ...]) -> None:
        for own, *parts in by_lane(index, *point):
            for axis, part in enumerate(parts):
                self._write(3 * own + axis, part)

    def lanes(self, line: Any, column: Any) -> Symbol:
        """Here and in `put_lanes`, the array is (N, M, WIDTH)."""
        return self.run(WIDTH * self._offset((line, column)))

    def run(self, first: Any, length: int = WIDTH) -> Symbol:
        """The lanes that lie side by side from an offset on."""
        whole = self._widened(BUILDER.get().load(self._run_at(first, length), align=1))
        if self._dtype.startswith("float"):
            return whole
        return Gathered((self._read(first + lane) for lane in range(WIDTH)), lambda: whole.value)

    def put_chosen(self, first: Any, lanes: Symbol, bits: Symbol) -> None:
        """Write the lanes whose bits are set from an offset on. The rest of four are spoiled."""
        builder, place = BUILDER.get(), self._run_at(first, WIDTH)
        orders = cgutils.global_constant(builder, "chosen_first", _CHOSEN_FIRST)
        order = builder.load(builder.gep(orders, [LANE(0), bits.value]))
        halves = builder.bitcast(lanes.value, _HALVES)
        moved = call_intrinsic("llvm.x86.avx2.permd", _HALVES, halves, order)
        values = builder.trunc(builder.bitcast(moved, lanes.type), place.type.pointee)
        builder.store(values, place, 1)

    def put_lanes(self, line: Any, column: Any, lanes: Any) -> None:
        self.put_run(WIDTH * self._offset((line, column)), lanes)

    def put_run(self, first: Any, lanes: Any) -> None:
        builder, value = BUILDER.get(), value_of(lanes, REAL, as_lanes=True)
        place = self._run_at(first, value.type.count)
        builder.store(builder.fptrunc(value, place.type.pointee), place, 4)

    def prefetch(self, offset: Any) -> None:
        place = BUILDER.get().bitcast(self._address(offset), ir.IntType(8).as_pointer())
        to_read, into_every_cache, as_data = map(LANE, (0, 3, 1))
        call_intrinsic("llvm.prefetch.p0", ir.VoidType(), place, to_read, into_every_cache, as_data)

    def _offset(self, indices: Any) -> Any:
        steps = zip(self.shape[1:], indices[1:], strict=False)
        return functools.reduce(lambda total, step: total * step[0] + step[1], steps, indices[0])

    def _address(self, offset: Any) -> Any:
        return BUILDER.get().gep(self._data, [value_of(offset)], inbounds=True)

    def _run_at(self, offset: Any, length: int) -> Any:
        kind = ir.VectorType(self._data.type.pointee, length).as_pointer()
        return BUILDER.get().bitcast(self._address(offset), kind)

    def _read(self, *offsets: Any) -> Symbol:
        """One offset gives a number, and more give lanes."""
        values = [BUILDER.get().load(self._address(offset)) for offset in offsets]
        if len(values) == 1:
            return self._widened(values[0])
        return Gathered(map(self._widened, values), lambda: self._widened(inserted(values)).value)

    def _widened(self, value: Any) -> Symbol:
        builder, kind = BUILDER.get(), TRUTH if self._dtype == "bool" else WHOLE
        widen = builder.sext if self._dtype.startswith("int") else builder.zext
        if self._dtype.startswith("float"):
            kind, widen = REAL, builder.fpext
        if isinstance(value.type, ir.VectorType):
            kind = ir.VectorType(kind, value.type.count)
        return Symbol((builder.trunc if self._dtype == "bool" else widen)(value, kind))

    def _write(self, offset: Any, new: Any) -> None:
        builder, kind = BUILDER.get(), self._data.type.pointee
        value = value_of(new, REAL) if kind == REAL else builder.trunc(value_of(new, WHOLE), kind)
        builder.store(value, self._address(offset))


def table_of(kind: Any, array: Any) -> Table:
    """The stand-in for numba's value of this type."""
    builder = BUILDER.get()
    place = cpu_target.target_context.data_model_manager[kind].get_field_position
    shape = [builder.extract_value(array, [place("shape"), axis]) for axis in range(kind.ndim)]
    return Table(builder.extract_value(array, place("data")), shape, str(kind.dtype))


def _shuffled(first: Any, second: Any, *lanes: int) -> Any:
    order = ir.VectorType(LANE, WIDTH)([*map(LANE, lanes)])
    return BUILDER.get().shuffle_vector(first, second, order)

"""Lanes: four numbers that one vector instruction works on at once.

Formulas write them with the usual operators, mixed with plain numbers, and with `where` in place of
a branch. Each lane gets the bits that plain numbers would. Outside kernels they are numpy arrays.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba.core.registry import cpu_target

from almviz.solver.arrays import Floats, Ints
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.jit import inline
from almviz.solver.parallel.symbols import (
    BUILDER,
    Gathered,
    Symbol,
    call_address,
    each_part,
    has_lanes,
)
from almviz.solver.parallel.symbols import WIDTH as WIDTH
from almviz.solver.parallel.tables import Table

Lanes = Any  # or a plain number, which stands for four of its kind
Mask = Any  # a truth, or one for each lane
Index = Any  # a whole number, or one for each lane

ALL_LANES = (1 << WIDTH) - 1
# `Table.put_chosen` needs an instruction of AVX2.
_CAN_COMPRESS = "+avx2" in cpu_target.target_context.codegen()._tm_features


def lanes_of(*parts: Any) -> Lanes:
    return Gathered(parts) if BUILDER.get() else np.array(parts)


@formula
def in_lane(lanes: Any, lane: int) -> Any:
    """One lane of some lanes, or of each in a tuple."""
    return each_part(lambda part: part[lane] if has_lanes(part) or np.ndim(part) else part, lanes)


@formula
def sqrt(value: Lanes) -> Lanes:
    return value.sqrt() if isinstance(value, Symbol) else np.sqrt(value)


def result_of(address: int, *operands: Lanes) -> Lanes:
    """Call the C function at this address, which takes and returns real numbers."""
    if BUILDER.get():
        return call_address(address, *operands)
    function = ctypes.CFUNCTYPE(*[ctypes.c_double] * (1 + len(operands)))(address)
    return np.vectorize(lambda *numbers: function(*numbers), [float])(*operands)[()]


def is_not(mask: Mask) -> Mask:
    return mask ^ True


def where(mask: Mask, if_so: Any, if_not: Any) -> Any:
    """The two may be tuples of one form."""
    if isinstance(mask, Symbol):
        return each_part(mask.select, if_so, if_not)
    if isinstance(mask, np.ndarray):
        return each_part(functools.partial(np.where, mask), if_so, if_not)
    return if_so if mask else if_not


def either(mask: Mask, if_so: Callable[[], Any], if_not: Callable[[], Any]) -> Any:
    """As `where`, but a side is worked out only if some lane takes it."""
    if has_lanes(mask):
        first = (mask.bits() != 0).branch(if_so)
        return where(mask, first, (mask.bits() != ALL_LANES).branch(if_not))
    if isinstance(mask, Symbol):
        return mask.branch(if_so, if_not)
    if isinstance(mask, np.ndarray) and mask.any():
        return where(mask, if_so(), if_not())
    return if_not() if isinstance(mask, np.ndarray) or not mask else if_so()


def only_if(truth: Mask, work: Callable[[], None]) -> None:
    either(truth, work, lambda: None)


def least(*values: Lanes) -> Lanes:
    return functools.reduce(lambda a, b: where(b < a, b, a), values)


def greatest(*values: Lanes) -> Lanes:
    return functools.reduce(lambda a, b: where(b > a, b, a), values)


@formula
def bits_of(mask: Mask) -> int:
    """Bit k is lane k's truth."""
    return mask.bits() if isinstance(mask, Symbol) else int(mask @ (1 << np.arange(WIDTH)))  # type: ignore[return-value]


@formula
def lanes_at(array: Floats | Ints, line: int, column: int) -> Lanes:
    """Here and in `put_lanes`, the array is (N, M, WIDTH)."""
    if isinstance(array, Table):
        return array.lanes(line, column)
    return array[line, column].astype(np.result_type(array, np.int64))


def put_lanes(array: Floats, line: int, column: int, lanes: Lanes) -> None:
    if isinstance(array, Table):
        array.put_lanes(line, column, lanes)
    else:
        array[line, column] = lanes


def run_at(array: Floats, first: int, length: int) -> Lanes:
    """The numbers of a flat array from `first` on. More than WIDTH are good only for arithmetic."""
    return array.run(first, length) if isinstance(array, Table) else array[first:][:length].copy()


def put_run(array: Floats, first: int, lanes: Lanes) -> None:
    if isinstance(array, Table):
        array.put_run(first, lanes)
    else:
        array[first:][: len(lanes)] = lanes


@formula
def quad_from(first: int, end: int) -> Index:
    """The numbers from `first` on. Lanes that would reach `end` repeat the last one before it."""
    return lanes_of(first, *(least(first + lane, end - 1) for lane in range(1, WIDTH)))


@inline
def quads_of(queue: Ints, count: int) -> range:
    """Where each four of a queue begin. The last is filled up with repeats, as in `quad_from`."""
    queue[count] = queue[count + 1] = queue[count + 2] = queue[max(count - 1, 0)]
    return range(0, count, WIDTH)


@formula
def quad_in(queue: Ints, first: int) -> Index:
    return queue.run(first) if isinstance(queue, Table) else queue[first : first + WIDTH].copy()


@formula
def counting_from(first: int) -> Index:
    return first + lanes_of(*range(WIDTH))


@formula
def lanes_before(first: int, end: int) -> int:
    """A bit for each lane of `quad_from` that is no repeat."""
    return (1 << least(end - first, WIDTH)) - 1


@formula
def enqueue(queue: Ints, count: int, items: Index, bits: int) -> int:
    """Append the lanes whose bits are set, and return the new count.

    It has no branch, as none could be foreseen. So the queue needs room for all the lanes.
    """
    if isinstance(queue, Table) and _CAN_COMPRESS:
        chosen = cast(Symbol, bits & ALL_LANES)
        queue.put_chosen(count, items, chosen)
        return cast(int, count + Symbol(BUILDER.get().ctpop(chosen.value)))
    for lane in range(WIDTH):
        queue[count] = items[lane]
        count = count + (bits >> lane & 1)
    return count

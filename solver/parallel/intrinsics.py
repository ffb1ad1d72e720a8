"""The few instructions that numba does not offer."""

import platform
import sys
import time
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from almviz.solver.parallel.jit import is_compiled

# This offers the core to another thread.
give_way = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.int32()
)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Return the address of `array[index]`, where those are the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    offset = builder.mul(values[1], builder.extract_value(array.strides, 0))
    return builder.gep(builder.bitcast(array.data, ir.IntType(8).as_pointer()), [offset])


@intrinsic  # type: ignore[untyped-decorator]
def add_atomically(_: Any, array: Any, index: Any, amount: Any) -> Any:
    """Add to the int64 `array[index]`, and return its old value.

    No read or write is moved across this call.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = builder.bitcast(
            _address(context, builder, signature, values), values[2].type.as_pointer()
        )
        return builder.atomic_rmw("add", place, values[2], "seq_cst")

    return types.int64(array, types.intp, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def read_atomically(_: Any, array: Any, index: Any) -> Any:
    """Read the int64 `array[index]`, and see all that its writer wrote before it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = _address(context, builder, signature, values)
        return builder.load_atomic(
            builder.bitcast(place, ir.IntType(64).as_pointer()), "acquire", 8
        )

    return types.int64(array, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def _ticks(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        form = ir.FunctionType(ir.IntType(64), [])
        return builder.call(
            get_or_insert_function(builder.module, form, "llvm.readcyclecounter"), []
        )

    return types.int64(), generate


@intrinsic  # type: ignore[untyped-decorator]
def relax(_: Any) -> Any:
    """Say that this thread only polls. An x86 core then gives more to its other thread."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if platform.machine().lower() in ("x86_64", "amd64"):
            form = ir.FunctionType(ir.VoidType(), [])
            builder.call(get_or_insert_function(builder.module, form, "llvm.x86.sse2.pause"), [])
        return context.get_dummy_value()

    return types.none(), generate


# This reads the processor's own clock, whose unit is not known.
ticks: Any = _ticks if is_compiled() else time.perf_counter_ns
# This gives the place of the lowest bit that is set.
lowest_bit: Any = (
    trailing_zeros if is_compiled() else lambda bits: int(bits & -bits).bit_length() - 1
)

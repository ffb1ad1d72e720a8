"""Formulas: functions with no branch on their data, for one number or for lanes alike.

To compile one, it is run once on symbols, which write down each operation. That takes a small part
of the time that numba would, and a formula may use any Python that does not look at a value.
"""

import itertools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model

from almviz.solver.parallel.jit import Function
from almviz.solver.parallel.pipeline import HelperLibrary
from almviz.solver.parallel.records import Record, read_field
from almviz.solver.parallel.symbols import (
    BUILDER,
    REAL,
    TRUTH,
    WHOLE,
    Symbol,
    value_of,
    writing_with,
)
from almviz.solver.parallel.tables import table_of


class _Lanes(types.Type):  # type: ignore[misc]
    """Kernels can only hand them from one formula to another."""

    def __init__(self, vector: Any) -> None:
        self.vector = vector
        super().__init__(f"{vector.count}_lanes_of_{vector.element}")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, kind.vector)


_NUMBERS = {TRUTH: types.boolean, WHOLE: types.int64, REAL: types.float64}
_serial_numbers = itertools.count()


class _Fields:
    """It stands in for a record."""

    def __init__(self, record: Record, place: Any) -> None:
        self._record, self._place = record, place

    def __getattr__(self, name: str) -> Any:
        value = read_field(BUILDER.get(), self._record, self._place, name)
        return _stand_in(self._record.fields[name], value)


def _stand_in(kind: Any, value: Any) -> Any:
    builder, context = BUILDER.get(), cpu_target.target_context
    if isinstance(kind, Record):
        return _Fields(kind, value)
    if isinstance(kind, types.Array):
        if kind.layout != "C":
            raise TypeError("a formula takes only contiguous arrays")
        return table_of(kind, value)
    if isinstance(kind, types.BaseTuple):
        parts = map(_stand_in, kind, cgutils.unpack_tuple(builder, value, len(kind)))
        return kind.instance_class(*parts) if hasattr(kind, "instance_class") else tuple(parts)
    is_whole = isinstance(kind, types.Integer)
    return Symbol(context.cast(builder, value, kind, types.int64) if is_whole else value)


def _typed(result: Any) -> tuple[Any, Any]:
    """numba's type for what a formula returned, and its value."""
    context = cpu_target.target_context
    if result is None:
        return types.none, context.get_dummy_value()
    if isinstance(result, tuple):
        kinds, values = zip(*map(_typed, result), strict=True)
        kind = types.BaseTuple.from_types(kinds, type(result))
        return kind, context.make_tuple(BUILDER.get(), kind, values)
    value = value_of(result)
    return _NUMBERS.get(value.type) or _Lanes(value.type), value


class _Written:
    """A formula's instructions for some types of arguments, as a function to be inlined."""

    def __init__(self, function: Any, kinds: tuple[Any, ...]) -> None:
        context = cpu_target.target_context
        self._name = f"formula.{function.__name__}.{next(_serial_numbers)}"
        module, arguments = context.create_module(self._name), map(context.get_value_type, kinds)
        body = ir.Function(module, ir.FunctionType(ir.VoidType(), [*arguments]), self._name)
        with writing_with(builder := ir.IRBuilder(body.append_basic_block())):
            result, value = _typed(function(*map(_stand_in, kinds, body.args)))
        builder.ret(value)
        body.ftype.return_type = body.return_value.type = value.type  # Only now is it known.
        body.attributes.add("alwaysinline")
        self.signature, self._form = signature(result, *kinds), body.ftype
        self._library = HelperLibrary(context.codegen(), self._name)
        self._library.add_ir_module(module)

    def call(self, context: Any, builder: Any, values: Any) -> Any:
        context.add_linking_libs([self._library])
        callee = cgutils.get_or_insert_function(builder.module, self._form, self._name)
        return builder.call(callee, values)


def formula(function: Function) -> Function:
    """Let kernels call it, with no keywords. Called from Python, it is plain Python."""
    forms: dict[tuple[Any, ...], _Written] = {}

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)

        def generic(self, arguments: Any, _: Any) -> Any:
            kinds = tuple(map(types.unliteral, arguments))
            if kinds not in forms:
                forms[kinds] = _Written(function, kinds)
            return forms[kinds].signature

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(
        lambda context, builder, called, values: forms[called.args].call(context, builder, values)
    )
    return function

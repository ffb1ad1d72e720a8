"""Named tuples that kernels pass by reference.

numba passes a tuple of arrays as some hundreds of separate numbers. That takes most of the time to
compile a step, and more registers than there are.
"""

import hashlib
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    NativeValue,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

Tuple = TypeVar("Tuple", bound=type)


class Record(types.Type):  # type: ignore[misc]
    def __init__(self, title: str, fields: dict[str, Any]) -> None:
        self.fields = fields
        digest = hashlib.sha256(repr(fields).encode()).hexdigest()[:8]
        super().__init__(f"{title}_{digest}")


def by_reference(named_tuple: Tuple) -> Tuple:
    """Kernels can read its fields by name. They cannot make, unpack or return one."""

    def type_of(value: Any, _: Any) -> Record:
        fields = {name: numba.typeof(field) for name, field in value._asdict().items()}
        return Record(named_tuple.__name__, fields)

    typeof_impl.register(named_tuple)(type_of)
    return named_tuple


@register_model(Record)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, record: Record) -> None:
        fields = [manager.lookup(field).get_value_type() for field in record.fields.values()]
        super().__init__(manager, record, ir.LiteralStructType(fields).as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Record

    def generic_resolve(self, record: Record, name: str) -> Any:
        return record.fields.get(name)


@unbox(Record)  # type: ignore[untyped-decorator]
def _unbox(record: Record, value: Any, context: Any) -> Any:
    """The fields are copied to the stack of the call. The tuple keeps their memory alive."""
    builder = context.builder
    place = cgutils.alloca_once(builder, context.context.get_value_type(record).pointee)
    has_failed = cgutils.false_bit
    for number, field in enumerate(record.fields.values()):
        native = context.unbox(field, context.pyapi.tuple_getitem(value, number))
        builder.store(native.value, cgutils.gep_inbounds(builder, place, 0, number))
        has_failed = builder.or_(has_failed, native.is_error)
    return NativeValue(place, is_error=has_failed)


def read_field(builder: Any, record: Record, place: Any, name: str) -> Any:
    """Load it, and promise that no store to an array changes it."""
    value = builder.load(cgutils.gep_inbounds(builder, place, 0, [*record.fields].index(name)))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


lower_getattr_generic(Record)(lambda _, *arguments: read_field(*arguments))

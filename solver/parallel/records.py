"""Named tuples that kernels pass by reference.

numba passes a tuple of arrays as some hundreds of separate numbers. That takes most of the time to
compile a step, and more registers than there are.
"""

import hashlib
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba._dispatcher import compute_fingerprint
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
Value = TypeVar("Value")

_sealed_classes: dict[bytes, Any] = {}  # by the bytes from which numba tells a value's type


class Record(types.Type):  # type: ignore[misc]
    def __init__(self, title: str, fields: dict[str, Any]) -> None:
        self.fields = fields
        digest = hashlib.sha256(repr(fields).encode()).hexdigest()[:8]
        super().__init__(f"{title}_{digest}")


def by_reference(named_tuple: Tuple) -> Tuple:
    """Kernels can read its fields by name. They cannot make, unpack or return one."""
    names = cast(Any, named_tuple)._fields

    def type_of(value: Any, _: Any) -> Record:
        fields = {name: numba.typeof(getattr(value, name)) for name in names}
        return Record(named_tuple.__name__, fields)

    typeof_impl.register(named_tuple)(type_of)
    return named_tuple


def sealed(record: Value) -> Value:
    """The same fields, for a record that many calls are given. It cannot be unpacked.

    numba reads the name and type of every field in each call, which takes longer than a small step.
    A sealed record is an empty tuple to it, whose class is named after all of those.
    """
    fields: Any = record
    if (fingerprint := compute_fingerprint(record)) not in _sealed_classes:
        _sealed_classes[fingerprint] = _sealed_class(fields.__class__, numba.typeof(record).name)
    result = tuple.__new__(_sealed_classes[fingerprint])
    vars(result).update(fields._asdict(), contents=record)
    return cast(Value, result)


def _sealed_class(named_tuple: Any, name: str) -> Any:
    own = {
        "_fields": (),
        "_replace": lambda self, **changes: sealed(self.contents._replace(**changes)),
        "__bool__": lambda _: True,
        "__reduce_ex__": lambda self, _: (sealed, (self.contents,)),
    }
    return type(name, (named_tuple,), dict.fromkeys(named_tuple._fields) | own)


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
    builder, python = context.builder, context.pyapi
    source = cgutils.alloca_once_value(builder, value)
    with builder.if_then(cgutils.is_scalar_zero(builder, python.tuple_size(value))):
        builder.store(contents := python.object_getattr_string(value, "contents"), source)
        python.decref(contents)
    value = builder.load(source)
    place = cgutils.alloca_once(builder, context.context.get_value_type(record).pointee)
    has_failed = cgutils.false_bit
    for number, field in enumerate(record.fields.values()):
        native = context.unbox(field, python.tuple_getitem(value, number))
        builder.store(native.value, cgutils.gep_inbounds(builder, place, 0, number))
        has_failed = builder.or_(has_failed, native.is_error)
    return NativeValue(place, is_error=has_failed)


def read_field(builder: Any, record: Record, place: Any, name: str) -> Any:
    """Load it, and promise that no store to an array changes it."""
    value = builder.load(cgutils.gep_inbounds(builder, place, 0, [*record.fields].index(name)))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


lower_getattr_generic(Record)(lambda _, *arguments: read_field(*arguments))

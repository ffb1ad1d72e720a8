"""How the first member of a team hands a kernel to the others, with no Python in between.

A frame makes dozens of short calls. To wake a thread for each would take longer than many of them.
So a helper polls its mail for a while after each job. A job is the address of a function that
unpacks the kernel's arguments, and the address of those arguments on the first member's stack.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from almviz.solver.parallel.intrinsics import add_atomically, give_way, read_atomically, relax
from almviz.solver.parallel.jit import Function, called, is_compiled, kernel
from almviz.solver.parallel.member import DISBANDED, LINE, Member, wait_until

# These are the slots in the first member's line of the mail.
_FUNCTION, _ARGUMENTS, _SIZE, _RECIPROCAL, _FAILURES, IS_DISMISSED = range(6)
_POSTED, _DONE = 0, LINE // 2  # Each helper's line counts its jobs.
_PATIENCE, _PAUSES = 4000, 12  # polls for the next job, and pauses after each: about 2 ms in all

_WORD, _POINTER = ir.IntType(64), cgutils.voidptr_t
_JOB = ir.FunctionType(cgutils.bool_t, [_POINTER, _POINTER])  # of a member and the arguments


def team_kernel(function: Function) -> Function:
    """Mark a kernel for `Team.run`. Its first argument is a Member."""
    if not is_compiled():
        return function
    body = called(function)

    @intrinsic  # type: ignore[untyped-decorator]
    def lead(typing: Any, member: Any, arguments: Any) -> Any:
        result = _compiled(typing, body, member, *arguments).signature.return_type
        return result(member, arguments), lambda *written: _lead(body, *written)

    def entry(me: Member, *arguments: Any) -> Any:
        return lead(me, arguments)

    entry.__name__, entry.__qualname__ = function.__name__, function.__qualname__
    entry.__module__ = function.__module__
    return kernel(function, entry)


def _compiled(typing: Any, helper: Any, *kinds: Any) -> Any:
    kind = typing.resolve_value_type(helper)
    return kind.dispatcher.overloads[kind.get_call_type(typing, kinds, {}).args]


def _call(context: Any, builder: Any, helper: Any, kinds: Any, values: Any) -> tuple[Any, Any]:
    """Write a call. Returns its status and its result."""
    own = _compiled(context.typing_context, helper, *kinds)
    context.add_linking_libs([own.library])
    status, result = context.call_internal_no_propagate(builder, own.fndesc, own.signature, values)
    return status, result


def _write_job(context: Any, module: Any, body: Any, member: Any, arguments: Any) -> Any:
    """The function that helpers call. It says whether the kernel raised."""
    job = ir.Function(module, _JOB, module.get_unique_name("job"))
    job.linkage, builder = "internal", ir.IRBuilder(job.append_basic_block())
    me = builder.bitcast(job.args[0], context.get_value_type(member))
    packed = builder.bitcast(job.args[1], context.get_value_type(arguments).as_pointer())
    values = cgutils.unpack_tuple(builder, builder.load(packed), len(arguments))
    builder.ret(_call(context, builder, body, (member, *arguments), (me, *values))[0].is_error)
    return job


def _lead(body: Any, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Post the job, do the first member's part, and wait for the helpers even if that raised."""
    (member, arguments), (me, packed) = signature.args, values
    job = _write_job(context, builder.module, body, member, arguments)
    places = (job, cgutils.alloca_once_value(builder, packed))
    addresses = [builder.ptrtoint(place, _WORD) for place in places]
    _call(context, builder, _post, (member, types.int64, types.int64), (me, *addresses))
    own = cgutils.unpack_tuple(builder, packed, len(arguments))
    status, result = _call(context, builder, body, (member, *arguments), (me, *own))
    joined, _ = _call(context, builder, _join, (member, types.boolean), (me, status.is_error))
    for each in (status, joined):
        with cgutils.if_unlikely(builder, each.is_error):
            context.call_conv.return_status_propagate(builder, each)
    return result


@called
def _post(me: Member, function: int, arguments: int) -> None:
    for place in range(me.size * LINE):
        me.arrivals[place] = 0
    me.mail[_FUNCTION], me.mail[_ARGUMENTS], me.mail[_FAILURES] = function, arguments, 0
    me.mail[_SIZE], me.mail[_RECIPROCAL] = me.size, me.reciprocal
    for rank in range(1, me.size):
        add_atomically(me.mail, rank * LINE + _POSTED, 1)


@called
def _join(me: Member, has_failed: bool) -> None:
    if has_failed:
        _disband(me)
    for rank in range(1, me.size):
        wait_until(me, me.mail, rank * LINE + _DONE, me.mail[rank * LINE + _POSTED])
    if me.mail[_FAILURES]:
        raise RuntimeError("a kernel failed on one of the solver's threads")


@called
def _disband(me: Member) -> None:
    """Else the others would wait for ever at the next barrier."""
    add_atomically(me.arrivals, me.rank * LINE, DISBANDED)


@intrinsic  # type: ignore[untyped-decorator]
def _do(_: Any, member: Any, function: Any, arguments: Any, size: Any, reciprocal: Any) -> Any:
    """Call a job with a copy of this member that has the size of the job's team."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        fields = builder.load(values[0])
        for name, value in zip(("size", "reciprocal"), values[3:], strict=True):
            fields = builder.insert_value(fields, value, Member._fields.index(name))
        me = builder.bitcast(cgutils.alloca_once_value(builder, fields), _POINTER)
        job = builder.inttoptr(values[1], _JOB.as_pointer())
        return builder.call(job, [me, builder.inttoptr(values[2], _POINTER)])

    return types.boolean(member, function, arguments, size, reciprocal), generate


@kernel
def serve(me: Member) -> None:
    """Do jobs, until none has come for a while."""
    mail, own, polls = me.mail, me.rank * LINE, 0
    while polls < _PATIENCE and not read_atomically(mail, IS_DISMISSED):
        if read_atomically(mail, own + _POSTED) > mail[own + _DONE]:
            if _do(me, mail[_FUNCTION], mail[_ARGUMENTS], mail[_SIZE], mail[_RECIPROCAL]):
                add_atomically(mail, _FAILURES, 1)
                _disband(me)
            add_atomically(mail, own + _DONE, 1)
            polls = 0
        polls += 1
        for _ in range(_PAUSES):
            relax()
        give_way()

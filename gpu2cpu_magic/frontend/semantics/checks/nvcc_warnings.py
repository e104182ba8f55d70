"""Warnings for what we can run, but nvcc rejects or warns of. None may be given where nvcc is silent."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence
from itertools import takewhile

from pycparser import c_ast

from ....diagnostics import Span
from ....ir.nodes import Constant, Op, Variable, defined_by, walk
from ....ir.pointers import root_of
from ....wording import series
from ...lowering import constants, static_objects
from ...lowering.emitter import Emitter, Rvalue
from ...syntax.names import CONSTRUCTOR
from ...syntax.nodes import Node
from ...syntax.outline import Declaration
from ...syntax.vocabulary import STD
from .. import c_types as c
from .. import class_scope, signatures
from ..routines import Routine
from ..scopes import Scope
from . import host_constants

MOST_CONSTANT_BYTES = 64 << 10
MOST_PARAMETER_BYTES = 32_764
RELAXED = "or build with `--expt-relaxed-constexpr`"
NEVER_RETURN = ("__trap", "__builtin_unreachable")
# For arguments that are not all `float` or all `double`, nvcc takes these from the host's <cmath>.
MATHS_TEMPLATES = re.compile(
    r"sqrt|cbrt|exp(2|m1)?|log(2|10|1p|b)?|ilogb|a?(sin|cos|tan)h?|erfc?|[lt]gamma|ceil|floor|trunc|nearbyint"
    r"|l?l?(round|rint)|fabs|is(nan|inf|finite)|signbit|f(max|min|mod|dim)|atan2|hypot|remainder|nextafter"
)


# ---- Calls


def check_call(
    code: Emitter, routine: Routine, receiver: Rvalue | None, arguments: Sequence[Rvalue | None], span: Span
) -> None:
    """Give all the warnings that concern a call."""
    if code.is_unevaluated or not code.routine or code.routine.is_library:
        return
    check_host_function(code.scope, routine, span)
    if routine.is_library and routine.name.startswith("atomic") and arguments and arguments[0]:
        _check_atomic(code, routine, arguments[0])
    if routine.is_library and MATHS_TEMPLATES.fullmatch(routine.name):
        _check_maths(code, routine, arguments, span)
    if isinstance(routine.home, class_scope.ClassScope):
        _check_access(code, routine.home, [routine.redeclarations[0].declaration], span)
    host_constants.check_call(code, routine, receiver, arguments)


def check_host_function(scope: Scope, routine: Routine, span: Span) -> None:
    """Warn if device code calls a function that nvcc takes to be the host's.

    nvcc lets device code call a `constexpr` function that is not `__device__` only if a flag says so.
    """
    compilation, caller = scope.compilation, _function_around(scope)
    if not compilation.is_program or compilation.relaxes_constexpr:
        return
    if not caller or caller.is_library or _is_hosts(caller) or not _is_hosts(routine):
        return
    if routine.is_library and not signatures.definition_of(routine, span).node.coord.source.is_library:
        return  # The user has specialised it.
    if not routine.is_library:
        name, advice = routine.title, f"mark it `__host__ __device__`, {RELAXED}"
    elif routine.name == "swap":
        name, advice = "std::swap", "swap the two through a third variable"
    elif routine.home.record:
        name = f"std::{routine.title}"
        advice = f"take its value in a constant outside the function, {RELAXED}"
    else:
        name, advice = f"std::{routine.name}", f"use CUDA's own `min` and `max`, {RELAXED}"
    compilation.warn(f"`{name}` is a host function, so nvcc rejects this call", span, advice)


def _function_around(scope: Scope) -> Routine | None:
    """The function whose body the scope is in. A class inside that body does not count as in it."""
    blocks = takewhile(lambda block: not block.has_members, scope.outward())
    return next((block.function for block in blocks if block.function), None)


def _is_hosts(routine: Routine) -> bool:
    if routine.is_library:
        return routine.home.top.path == STD and routine.name not in ("move", "forward")
    return not (routine.has_word("__device__") or routine.is_kernel)


def _check_maths(code: Emitter, routine: Routine, arguments: Sequence[Rvalue | None], span: Span) -> None:
    """Warn of a call such as `sqrt(2)`, which nvcc resolves to a template of the host's."""
    compilation = code.compilation
    types = [argument.type.plain for argument in arguments if argument]
    if not compilation.is_program or compilation.relaxes_constexpr or not all(map(c.is_number, types)):
        return
    if set(types) not in ({c.FLOAT}, {c.DOUBLE}):
        call = f"{routine.name}({', '.join(map(str, types))})"
        message = f"`{call}` is a host function, so nvcc rejects this call"
        code.warn(message, span, f"make every argument a `float`, or every one a `double`, {RELAXED}")


def check_mixed_arguments(code: Emitter, name: str, arguments: Sequence[Rvalue | None], span: Span) -> None:
    """Warn of a call of `min`, `max` or `abs` that no one overload suits best."""
    types = series(f"`{argument.type.plain}`" for argument in arguments if argument)
    advice = "cast the arguments to one type" if len(arguments) > 1 else "cast the argument to a signed type"
    code.warn(f"no overload of `{name}` is best for {types}, so nvcc rejects this call", span, advice)


def _check_atomic(code: Emitter, routine: Routine, pointer: Rvalue) -> None:
    if local := defined_by(root_of(pointer.operand), "local"):
        name = local.result.name
        message = f"`{name}` is a thread's own variable, and an atomic on one stops a GPU's kernel"
        advice = f"update it without `{routine.name}`, or make it `__shared__` if threads are to share it"
        code.warn(message, pointer.span, advice)


# ---- Access


def check_field(code: Emitter, record: c.Record, name: str, span: Span) -> None:
    if not record.is_library and record.read_scope and not record.is_pod:
        fields = [field for field in record.scope.fields if field.declares_value(name)]
        _check_access(code, record.scope, fields, span)


def _check_access(
    code: Emitter, home: class_scope.ClassScope, members: Sequence[Declaration], span: Span
) -> None:
    """Warn of a private member's use, but only outside every class, and if its class has no friends."""
    if not any(home.access.get(member) == "private" for member in members) or home.top.is_library:
        return
    classes = (scope for scope in code.scope.outward() if scope.has_members)
    is_in_class = any(not (scope.record and scope.record.is_closure) for scope in classes)
    has_friends = any("friend" in declaration.words for declaration in home.outline.declarations)
    if not is_in_class and not has_friends:
        message = f"this member of `{home.record.name}` is private, so nvcc rejects its use here"
        code.warn(message, span, "write `public:` before the member")


# ---- Variables


def check_warp_size(code: Emitter, what: str) -> None:
    """Warn if an expression that must be a constant has used `warpSize`."""
    if span := code.warp_size_use:
        message = f"`warpSize` is not a constant, so nvcc rejects it in {what}"
        code.compilation.warn(message, span, "write `constexpr int WARP_SIZE = 32;`, and use that")


def check_dynamic_shared(node: Node, type: c.CType, scope: Scope) -> None:
    """Warn if an `extern __shared__` array is declared again with another type.

    All `extern __shared__` declarations of a name in one namespace declare one array.
    """
    compilation = scope.compilation
    key = node.coord.source, scope.top.path, node.name
    first = compilation.dynamic_shared.setdefault(key, (type, node.coord))
    if first[0] != type:
        in_order = sorted([first, (type, node.coord)], key=lambda pair: pair[1].start)
        (earlier, earlier_span), (later, span) = in_order
        where = "in another instance" if earlier_span == span else f"on line {earlier_span.line}"
        message = f"`{node.name}` is `{later}` here but `{earlier}` {where}, which nvcc rejects"
        advice = (
            "declare it as `extern __shared__ __align__(16) unsigned char bytes[];`, and cast that pointer"
        )
        compilation.warn(message, span, advice)


def check_constant_memory(variable: Variable, scope: Scope) -> None:
    """Warn when a file's `__constant__` variables pass the limit, whichever of them a kernel uses."""
    compilation, span = scope.compilation, variable.span
    assert span
    before = compilation.constant_bytes[span.source]
    total = compilation.constant_bytes[span.source] = before + variable.content.size
    if before <= MOST_CONSTANT_BYTES < total:
        message = f"this brings `__constant__` memory to {total:,} bytes, and nvcc rejects more than 64 KB"
        compilation.warn(message, span, "declare the largest array `__device__` instead")


def check_static_initialiser(code: Emitter, variable: Variable) -> None:
    """Warn if a device variable's initialiser needs a constructor that is not `constexpr`."""
    assert variable.span
    for routine in constants.routines_called(code):
        if routine.name != CONSTRUCTOR or routine.is_library or routine.is_constexpr:
            continue
        if signatures.definition_of(routine, variable.span).declaration.has_work:
            _warn_of_constructor(code.scope, variable.span)
            return


def _warn_of_constructor(scope: Scope, span: Span) -> None:
    message = "a GPU runs no constructor for this variable, so nvcc rejects it"
    scope.compilation.warn(message, span, "make the constructor `constexpr`, or leave it empty")


def check_managed_object(type: c.CType, scope: Scope, span: Span) -> None:
    if _is_constructed_at_run_time(type):
        _warn_of_constructor(scope, span)


def check_shared_object(type: c.CType, scope: Scope, span: Span) -> None:
    if _is_constructed_at_run_time(type):
        message = "no constructor is run for a `__shared__` variable"
        scope.compilation.warn(message, span, "leave the constructor empty, and let one thread assign it")


def _is_constructed_at_run_time(type: c.CType) -> bool:
    """Whether its default constructor plainly does something, and is not `constexpr`."""
    record = c.record_within(type)
    if not record or not record.is_constructed or record.scope.top.is_library:
        return False
    if not record.has_constructors:
        members = record.members.values()
        return any(not member.default and _is_constructed_at_run_time(member.type) for member in members)
    constructors = static_objects.nontrivial_constructors(record)
    return any(constructor.has_work and "constexpr" not in constructor.words for constructor in constructors)


def check_parameter_bytes(kernel: Routine) -> None:
    size = sum(parameter.ir.size for parameter in kernel.parameters)
    if size > MOST_PARAMETER_BYTES:
        message = (
            f"this kernel's parameters take {size:,} bytes, and nvcc rejects over {MOST_PARAMETER_BYTES:,}"
        )
        advice = "pass a large struct by a pointer to device memory"
        kernel.home.compilation.warn(message, kernel.span, advice)


# ---- Statements


def check_condition(code: Emitter, node: Node) -> None:
    """Warn of `if (x = 1)`. nvcc speaks up only if what is assigned is a constant."""
    if isinstance(node, c_ast.Assignment) and node.op == "=" and isinstance(node.rvalue, c_ast.Constant):
        code.warn("this condition assigns, and does not compare", node.coord, "to compare, write `==`")


def check_statement(code: Emitter, node: Node, ops: Sequence[Op]) -> None:
    """Give the warnings for an expression statement, which was lowered to `ops`."""
    host_constants.check_elements_read(code, ops)
    is_comparison = isinstance(node, c_ast.BinaryOp) and node.op == "=="
    if is_comparison and not any(op.code in ("call", "store") or op.attributes for op in walk(ops)):
        code.warn("this comparison has no effect", node.coord, "to assign, write `=`")


def check_returned(code: Emitter, value: Rvalue) -> None:
    """Warn if a function returns the address of its own variable."""
    if isinstance(value.type, c.PointerTo | c.ReferenceTo):
        local = defined_by(root_of(value.operand), "local")
        if local and local.result.name and not host_constants.varies(value.operand):
            message = f"this returns the address of `{local.result.name}`, which ends with the function"
            code.warn(message, value.span, "return its value, or let the caller pass the memory")


def check_end_of_function(code: Emitter, ops: Sequence[Op], span: Span) -> None:
    """Warn if a function that must return a value can reach `span`, its closing brace."""
    assert code.routine
    endless = {
        routine.ir_name
        for routine in constants.routines_called(code)
        if routine.name in NEVER_RETURN or _is_marked_noreturn(routine)
    }
    if _reaches_end(ops, endless):
        message = f"`{code.routine.title}` can reach its end without returning a value"
        code.warn(message, span, "add a `return`; on a GPU the result is undefined")


def _is_marked_noreturn(routine: Routine) -> bool:
    tokens = (token for redeclaration in routine.redeclarations for token in redeclaration.declaration.tokens)
    return any(token.value.strip("_") == "noreturn" for token in tokens)


def _reaches_end(ops: Sequence[Op], endless: Container[str]) -> bool:
    """Whether control plainly can reach the end. Calls of the `endless` functions never return.

    A `switch`, a label or a loop that must run is taken to stop it.
    """
    for op in reversed(ops):
        if op.code in ("return", "goto", "trap") or (op.code == "call" and op.detail in endless):
            return False
        if op.code == "if":
            test, sides = op.operands[0], op.regions
            if isinstance(test, Constant):
                sides = [sides[0 if test.value else 1]]
            if not any(_reaches_end(side.ops, endless) for side in sides):
                return False
        elif op.regions and not _may_be_skipped(op):
            return False
    return True


def _may_be_skipped(op: Op) -> bool:
    """Whether it is a loop whose test may fail at once."""
    if op.code != "while" or "body_first" in op.attributes:
        return False
    return not isinstance(op.regions[0].yielded[0], Constant)

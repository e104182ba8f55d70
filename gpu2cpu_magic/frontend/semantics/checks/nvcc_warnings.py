"""Warnings for what we can run, but nvcc rejects or warns of. None may be given where nvcc is silent."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ....diagnostics import Span
from ....wording import series
from ...syntax.names import CONSTRUCTOR
from ...text.vocabulary import STD
from .. import c_types as c
from .. import tree
from ..classes import special_members
from ..declarations import definitions
from ..entities import Variable
from ..names.scopes import Scope
from ..routines import Routine
from ..tree import Expression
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


def check_function(function: tree.Function, scope: Scope) -> None:
    """Give the warnings for a function whose body has just been read."""
    for node in tree.walk(function.body):
        match node:
            case tree.Call() | tree.Construct():
                _check_call(node, scope)
            case tree.Evaluate(expression=tree.Binary(symbol="==") as test) if not tree.has_effects(test):
                scope.compilation.warn("this comparison has no effect", test.span, "to assign, write `=`")
            case tree.Jump(word="return", value=tree.Expression() as value):
                _check_returned(value, scope)
    routine = function.routine
    if routine.returns and not c.is_void(routine.returns) and _reaches_end(function.body):
        message = f"`{routine.title}` can reach its end without returning a value"
        scope.compilation.warn(message, function.end, "add a `return`; on a GPU the result is undefined")


# ---- Calls


def _check_call(call: tree.Call | tree.Construct, scope: Scope) -> None:
    routine = call.routine
    _check_host_function(routine, scope, call.span)
    if routine.is_library and routine.name.startswith("atomic") and call.arguments:
        _check_atomic(routine, call.arguments[0], scope)
    if routine.is_library and not routine.home.top.path and MATHS_TEMPLATES.fullmatch(routine.name):
        _check_maths(routine, call.arguments, scope, call.span)


def _is_strict(scope: Scope) -> bool:
    """Whether nvcc would refuse a call of the host's `constexpr` functions."""
    return scope.compilation.is_program and not scope.compilation.relaxes_constexpr


def _check_host_function(routine: Routine, scope: Scope, span: Span) -> None:
    """Warn if device code calls a function that nvcc takes to be the host's."""
    caller = scope.frame and scope.frame.routine
    if not _is_strict(scope) or not caller or caller.is_library:
        return
    if _is_hosts(caller, scope) or not _is_hosts(routine, scope):
        return
    if routine.is_library and not definitions.definition_of(routine, span).node.coord.source.is_library:
        return  # The user has specialised it.
    if not routine.is_library:
        name = routine.title
        advice = f"mark it `__host__ __device__`, {RELAXED}"
    elif routine.name == "swap":
        name, advice = "std::swap", "swap the two through a third variable"
    elif routine.name in ("min", "max", "clamp") and not routine.home.record:
        name, advice = f"std::{routine.name}", f"use CUDA's own `min` and `max`, {RELAXED}"
    else:
        name, advice = f"std::{routine.title}", f"use `cuda::std` in its place, {RELAXED}"
    scope.compilation.warn(f"`{name}` is a host function, so nvcc rejects this call", span, advice)


def _is_hosts(routine: Routine, scope: Scope) -> bool:
    """Our `std` is `cuda::std` too, so it counts as the host's only in a file that never says `cuda::`."""
    if routine.is_defaulted:
        return False
    if not routine.is_library:
        return not (routine.has_word("__device__") or routine.is_kernel)
    owner = routine.home.record
    is_of_list = owner is not None and owner.scope.word == "initializer_list"
    is_for_both = routine.name in ("move", "forward") or is_of_list
    has_device_forms = any(name in scope.top.user.file.qualifiers for name in ("cuda", "thrust"))
    return routine.home.top.path == STD and not is_for_both and not has_device_forms


def _check_maths(routine: Routine, arguments: Sequence[Expression], scope: Scope, span: Span) -> None:
    """Warn of a call such as `sqrt(2)`, which nvcc resolves to a template of the host's."""
    types = [_as_written(argument).type for argument in arguments]
    if _is_strict(scope) and all(map(c.is_number, types)) and set(types) not in ({c.FLOAT}, {c.DOUBLE}):
        call = f"{routine.name}({', '.join(map(str, types))})"
        message = f"`{call}` is a host function, so nvcc rejects this call"
        advice = f"make every argument a `float`, or every one a `double`, {RELAXED}"
        scope.compilation.warn(message, span, advice)


def _as_written(argument: Expression) -> Expression:
    """The argument before its implicit conversion, which has the very span of its operand."""
    if isinstance(argument, tree.Convert) and argument.span is argument.operand.span:
        return argument.operand
    return argument


def check_mixed_arguments(name: str, arguments: Sequence[Expression], scope: Scope, span: Span) -> None:
    """Warn of a call of `min`, `max` or `abs` that no one overload suits best."""
    types = series(f"`{argument.type.plain}`" for argument in arguments)
    advice = "cast the arguments to one type" if len(arguments) > 1 else "cast the argument to a signed type"
    if not scope.is_unevaluated:
        message = f"no overload of `{name}` is best for {types}, so nvcc rejects this call"
        scope.compilation.warn(message, span, advice)


def _local_behind(pointer: Expression) -> Variable | None:
    """The thread's own variable that the pointer plainly leads into."""
    while isinstance(pointer, tree.Convert):
        pointer = pointer.operand
    variable = None
    if isinstance(pointer, tree.AddressOf | tree.Decay):
        variable = tree.variable_under(pointer.operand)
    return variable if variable and variable.storage == "automatic" else None


def _check_atomic(routine: Routine, pointer: Expression, scope: Scope) -> None:
    if local := _local_behind(pointer):
        message = f"`{local.name}` is a thread's own variable, and an atomic on one stops a GPU's kernel"
        advice = f"update it without `{routine.name}`, or make it `__shared__` if threads are to share it"
        scope.compilation.warn(message, pointer.span, advice)


# ---- Constants and variables


def warp_size_in(expression: Expression) -> Span | None:
    """Where it uses `warpSize`, or a constant that was worked out from that."""
    literals = (node for node in tree.walk(expression) if isinstance(node, tree.Literal))
    uses = (
        node
        for node in literals
        if node.origin == "warpSize" or getattr(node.origin, "uses_warp_size", False)
    )
    return next((node.span for node in uses), None)


def check_constant(expression: Expression, scope: Scope, what: str) -> None:
    """Give the warnings for an expression that is worked out. `what` names it, if it must be a constant."""
    if what and (span := warp_size_in(expression)):
        message = f"`warpSize` is not a constant, so nvcc rejects it in {what}"
        scope.compilation.warn(message, span, "write `constexpr int WARP_SIZE = 32;`, and use that")
    for node in tree.walk(expression) if _is_strict(scope) and not scope.is_unevaluated else ():
        if isinstance(node, tree.Call):
            _check_host_function(node.routine, scope, node.span)


def check_dynamic_shared(variable: Variable, scope: Scope) -> None:
    """Warn if an `extern __shared__` array is declared again with another type.

    All `extern __shared__` declarations of a name in one namespace declare one array.
    """
    compilation = scope.compilation
    declared = (variable.type, variable.span)
    key = (variable.span.source, scope.top.path, variable.name)
    first = compilation.dynamic_shared.setdefault(key, declared)
    if first[0] != variable.type:
        (earlier, earlier_span), (later, span) = sorted([first, declared], key=lambda pair: pair[1].start)
        where = "in another instance" if earlier_span == span else f"on line {earlier_span.line}"
        message = f"`{variable.name}` is `{later}` here but `{earlier}` {where}, which nvcc rejects"
        advice = (
            "declare it as `extern __shared__ __align__(16) unsigned char bytes[];`, and cast that pointer"
        )
        compilation.warn(message, span, advice)


def check_constant_memory(variable: Variable, scope: Scope) -> None:
    """Warn when a file's `__constant__` variables pass the limit, whichever of them a kernel uses."""
    compilation, span = scope.compilation, variable.span
    before = compilation.constant_bytes[span.source]
    total = compilation.constant_bytes[span.source] = before + variable.type.ir.size
    if before <= MOST_CONSTANT_BYTES < total:
        message = f"this brings `__constant__` memory to {total:,} bytes, and nvcc rejects more than 64 KB"
        compilation.warn(message, span, "declare the largest array `__device__` instead")


def check_static_initialiser(variable: Variable, scope: Scope) -> None:
    """Warn if a device variable's initialiser needs a constructor that is not `constexpr`."""
    assert variable.initialiser
    nodes = tree.walk(variable.initialiser)
    constructors = (node.routine for node in nodes if isinstance(node, tree.Construct))
    for routine in dict.fromkeys(constructors):
        if routine.is_library or routine.is_constexpr:
            continue
        if definitions.definition_of(routine, variable.span).declaration.has_work:
            _warn_of_constructor(scope, variable.span)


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
    if not record or record.scope.top.is_library:
        return False
    if not any(function.is_user_provided for function in record.scope.everywhere(CONSTRUCTOR)):
        members = record.members.values()
        return any(not member.default and _is_constructed_at_run_time(member.type) for member in members)
    constructors = special_members.working_constructors(record)
    return any(constructor.has_work and "constexpr" not in constructor.words for constructor in constructors)


def check_kernel(kernel: Routine) -> None:
    """Give the warnings that need all that a kernel calls to have been read."""
    compilation = kernel.home.compilation
    size = sum(parameter.ir.size for parameter in kernel.parameters)
    host_constants.check(kernel, compilation)
    if size > MOST_PARAMETER_BYTES:
        message = (
            f"this kernel's parameters take {size:,} bytes, and nvcc rejects over {MOST_PARAMETER_BYTES:,}"
        )
        compilation.warn(message, kernel.span, "pass a large struct by a pointer to device memory")


# ---- Returning


def _check_returned(value: Expression, scope: Scope) -> None:
    """Warn if a function returns the address of its own variable."""
    local = _local_behind(value) if isinstance(value.type, c.PointerTo | c.ReferenceTo) else None
    subscripts = (node.index for node in tree.walk(value) if isinstance(node, tree.Subscript))
    if local and local.name and not any(map(host_constants.varies, subscripts)):
        message = f"this returns the address of `{local.name}`, which ends with the function"
        scope.compilation.warn(message, value.span, "return its value, or let the caller pass the memory")


def _reaches_end(statement: tree.Statement) -> bool:
    """Whether control plainly can reach the end. A `switch`, a `goto` or a loop that must run stops it."""
    match statement:
        case tree.Block(statements=statements):
            return all(map(_reaches_end, statements))
        case tree.If(test=test, if_true=if_true, if_false=if_false):
            # Either side may be the only one.
            if not host_constants.varies(test) and not tree.has_effects(test):
                return _reaches_end(if_true) and _reaches_end(if_false)
            return _reaches_end(if_true) or _reaches_end(if_false)
        case tree.Loop(word=word, test=test):
            return word != "do" and (host_constants.varies(test) or tree.has_effects(test))
        case tree.Evaluate(expression=expression):
            return not any(_never_returns(node) for node in tree.walk(expression))
    return isinstance(statement, tree.Declare | tree.Label)


def _never_returns(node: tree.Node) -> bool:
    if isinstance(node, tree.Conditional) and isinstance(node.if_false, tree.Intrinsic):  # It is an `assert`.
        return not host_constants.varies(node.test)
    if not isinstance(node, tree.Call):
        return False
    tokens = (token for declaration in node.routine.declarations for token in declaration.tokens)
    return node.routine.name in NEVER_RETURN or any(token.value.strip("_") == "noreturn" for token in tokens)

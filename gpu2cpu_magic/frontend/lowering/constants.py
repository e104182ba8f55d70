"""Constant expressions ([expr.const]). They are lowered like any other, and what that does not fold is
interpreted.

So there is no second evaluator of C++. `4 * 8` folds to a constant as it is emitted. A call of a `constexpr`
function leaves operations behind, which are wrapped as a program of one thread, and run by the IR's
interpreter.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray
from pycparser import c_ast

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.arithmetic import from_bits
from ...ir.builder import Builder
from ...ir.interpreter import interpret
from ...ir.nodes import Builtin, Constant, Function, Operand, Program, Region, Value, Variable, walk
from ...ir.pointers import steps_of
from ..errors import MOST_CONSTANT_STEPS, HardError, Kind, fail, unsupported
from ..semantics import c_types as c
from ..semantics import declarators
from ..semantics.checks import nvcc_warnings
from ..semantics.routines import Routine
from ..semantics.scopes import Scope
from ..syntax.names import CONSTRUCTOR
from ..syntax.nodes import Node
from . import conversions, expressions, functions, initialisers, lvalues, members, objects
from .emitter import Emitter, Lvalue, Rvalue

Link = tuple[int, Variable | None, int]  # As in `Variable.links`. None stands for the object itself.
LIMITS = {"steps": f"takes more than {MOST_CONSTANT_STEPS:,} steps", "recursion": "recurses too deeply"}


def integer(node: Node, scope: Scope, what: str) -> int:
    """The value of an integer constant expression. `what` names it in a message, as in "an alignment"."""
    return typed_integer(node, scope, what)[1]


def array_size(node: Node, scope: Scope) -> int:
    advice = "for a size chosen at launch, use `extern __shared__`"
    return typed_integer(node, scope, "the size of an array", advice)[1]


def typed_integer(node: Node, scope: Scope, what: str, *advice: str) -> tuple[c.Basic, int]:
    type, constant = typed(node, scope, what, *advice)
    if not c.is_integer(type):
        fail("type", f"{what} must be an integer, not `{type}`", node.coord)
    return type.plain, int(constant.value)


def typed(node: Node, scope: Scope, what: str, *advice: str) -> tuple[c.CType, Constant]:
    """The type and the value of a constant expression. `advice` is given if it turns out to be none."""
    code = Emitter(scope, is_unevaluated=True)
    value = objects.as_built_in(code, expressions.value(code, node))
    constant = _evaluated(code, value, what, *advice)
    nvcc_warnings.check_warp_size(code, what)
    return value.type, constant


def scalar(node: Node, type: c.CType, scope: Scope) -> Constant | None:
    """The value of an initialiser, if that is a constant number, a function or the null pointer."""
    return scalar_with(Emitter(scope, is_unevaluated=True), node, type)


def scalar_with(code: Emitter, node: Node, type: c.CType) -> Constant | None:
    """As `scalar`, for a caller that will ask a new emitter what the initialiser has used."""
    if not isinstance(type, c.Basic | c.PointerTo | c.FunctionPointer):
        return None
    value = initialisers.converted(code, node, type)
    if isinstance(value.operand, Constant) and not code.ops:
        return value.operand
    is_computed = any(value.operand in op.results for op in code.ops)
    return _evaluated(code, value, "") if c.is_number(type) and is_computed and _program_of(code) else None


def _evaluated(code: Emitter, value: Rvalue, what: str, *advice: str) -> Constant:
    """The constant that a value comes to, once the operations in `code` have run."""
    if isinstance(value.operand, Constant) and not code.ops:
        return value.operand
    if not c.is_number(value.type):
        _refuse(code, what, value.span, advice)
    result = lvalues.write(code, code.temporary(value.type, value.span), value)
    content, _ = run(code, result, what, *advice)
    return Constant(value.type.ir, from_bits(value.type.ir, int.from_bytes(content, "little")))


def run(code: Emitter, result: Lvalue, what: str, *advice: str) -> tuple[bytes, list[Link]]:
    """What the operations leave in `result`, by the interpreter: its bytes, and the pointers among them."""
    out, content = Value(result.address.type), np.zeros(result.type.ir.size, np.uint8)
    lvalues.copy(code, Lvalue(result.type, out, result.span), replace(result, known=None))
    has_pointers = ir.holds_pointers(result.type.ir)
    program = _program_of(code, out, takes_addresses=has_pointers) or _refuse(code, what, result.span, advice)
    targets = _report_addresses(program, result.address) if has_pointers else []
    addresses = np.zeros(len(targets), np.uint64)
    arguments = [content, addresses] if has_pointers else [content]
    outcome = interpret(program, (1, 1, 1), (1, 1, 1), arguments, most_steps=MOST_CONSTANT_STEPS)
    for fault, span in outcome.faults:
        problem = LIMITS.get(fault, "fails an assertion, or goes outside an array")
        kind: Kind = "limit" if fault in LIMITS else "type"
        fail(kind, f"this constant expression {problem}", span or result.span, error=HardError)
    for routine in routines_called(code):
        nvcc_warnings.check_host_function(code.scope, routine, code.callees[routine])
    links = _take_links(content, result, dict(zip(targets, addresses.tolist(), strict=True)))
    return content.tobytes(), links


def _report_addresses(program: Program, result: Operand) -> list[Variable | None]:
    """Gives the program a parameter, in which it leaves the address of each of these. None is the result."""
    variables = program.variables()
    for variable in variables:
        variables += {target: None for _, target, _ in variable.links if target not in variables}
    code, table = Builder(), Value(ir.Pointer(ir.U64))
    for position, target in enumerate([result, *variables]):
        code.store(code.index(table, Constant(ir.I32, position)), code.value("address", ir.U64, target))
    program.kernel.body.parameters.append(table)
    program.kernel.body.ops += code.ops
    return [None, *variables]


def _take_links(
    content: NDArray[np.uint8], result: Lvalue, addresses: Mapping[Variable | None, int]
) -> list[Link]:
    """Replaces the interpreter's addresses in the content with zeros, and says what each pointed to."""
    links = []
    for where in _pointer_offsets(result.type.ir, 0):
        word = content[where : where + 8].view(np.uint64)
        if address := int(word[0]):
            for target, start in addresses.items():
                if 0 <= address - start <= (target.content if target else result.type.ir).size:
                    links.append((where, target, address - start))
                    break
            else:
                unsupported("constants that hold a pointer to anything but a variable", result.span)
            word[0] = 0
    return links


def _pointer_offsets(type: ir.Type, start: int) -> Iterator[int]:
    if isinstance(type, ir.Pointer):
        yield start
    elif isinstance(type, ir.Struct):
        for field in type.fields.values():
            yield from _pointer_offsets(field.type, start + field.offset)
    elif isinstance(type, ir.Array) and ir.holds_pointers(type):
        for offset in range(0, type.size, type.element.size):
            yield from _pointer_offsets(type.element, start + offset)


def routines_called(code: Emitter) -> list[Routine]:
    return [callee for callee in code.callees if isinstance(callee, Routine)]


def _program_of(code: Emitter, *parameters: Value, takes_addresses: bool = False) -> Program | None:
    """The operations as a program, or None if they depend on anything that is not known before a launch.

    If they may take addresses, they may name variables that are not constants.
    """
    body = Region(code.with_locals(code.ops), list(parameters))
    known = {*parameters, *(result for op in walk(body.ops) for result in op.results)}
    used = (operand for op in walk(body.ops) for operand in op.operands if isinstance(operand, Value))
    if not known.issuperset(used):
        return None
    for routine in routines_called(code):
        if routine.is_being_lowered or not (routine.is_constexpr or routine.name == CONSTRUCTOR):
            return None
    if functions.calls_through_pointers(code.callees):
        return None
    program = Program(Function("", body), functions.reached_from(code.callees))
    readable = code.compilation.constexpr_objects

    def may_name(variable: Variable) -> bool:
        if takes_addresses:
            return variable.space != "shared"
        return variable in readable or conversions.is_string(variable)

    for op in program.walk():
        if op.code == "printf":
            return None
        if op.code in ("div", "rem") and op.operands[1] == Constant(op.result.type, 0):
            return None
        for operand in op.operands:
            if isinstance(operand, Builtin) or (isinstance(operand, Variable) and not may_name(operand)):
                return None
    return program


def _refuse(code: Emitter, what: str, span: Span, advice: Sequence[str]) -> NoReturn:
    """Fail with the reason why the operations left in `code` are no constant expression."""
    for op in walk(code.ops):
        if op.code in ("div", "rem") and all(isinstance(operand, Constant) for operand in op.operands):
            fail("type", "this constant expression divides by zero", op.span)
    culprits = [routine for routine in routines_called(code) if not routine.is_constexpr]
    notes = [f"`{culprits[0].title}` is not `constexpr`"] if culprits else []
    fail("type", f"{what} must be a constant", span, *notes, *advice, error=HardError)


def check_assertion(node: Node, scope: Scope) -> None:
    if not integer(node.cond, scope, "a static assertion"):
        reason = f": {node.message.value.decode(errors='replace')}" if node.message else ""
        fail("type", f"static assertion failed{reason}", node.cond.coord)


def fixed_address(address: Operand) -> tuple[Variable, int] | None:
    """The variable and the offset into it, if the address is the same for the whole program."""
    offset = 0
    for step in steps_of(address):
        address, last = step.operands[0], step.operands[-1]
        target = ir.target_of(address.type)
        if step.code == "field" and isinstance(target, ir.Struct):
            offset += target.fields[step.detail].offset
        elif step.code == "index":
            if not isinstance(last, Constant):
                return None
            offset += int(last.value) * target.size
    return (address, offset) if isinstance(address, Variable) and address.space != "shared" else None


def offset_of(call: Node, scope: Scope) -> int:
    """The value of `offsetof(T, a.b[2])`."""
    owner, designator = call.args.exprs

    def locate(node: Node) -> tuple[c.CType, int]:
        is_first = isinstance(node, c_ast.ID)
        type, offset = (declarators.type_of(owner, scope), 0) if is_first else locate(node.name)
        if isinstance(node, c_ast.ArrayRef) and isinstance(type, c.ArrayOf):
            return type.element, offset + integer(node.subscript, scope, "a subscript") * type.element.ir.size
        if isinstance(node, c_ast.ArrayRef) or not isinstance(type, c.Structure):
            fail("type", f"`{type}` has no such part", node.coord)
        path = members.path(type, node if is_first else node.field)
        return path[-1].type, offset + sum(member.offset for member in path)

    return locate(designator)[1] % 2**64

"""Declarations of variables: a thread's own, and those that outlive it."""

from dataclasses import replace
from typing import Literal

from pycparser import c_ast

from ...ir import types as ir
from ...ir.nodes import Constant, Operand, Variable
from ..c99 import varying_arrays
from ..errors import LARGEST_ALIGNMENT, LARGEST_VARIABLE, fail, unsupported
from ..semantics import c_types as c
from ..semantics import declarators, records
from ..semantics.checks import host_constants, nvcc_warnings
from ..semantics.scopes import Object, Scope
from ..syntax.nodes import Node
from ..syntax.parser import attributes_of
from . import constants, expressions, initialisers, lvalues, objects, static_objects
from .emitter import Emitter, Lvalue, Rvalue

Space = Literal["shared", "device", "constant"]
SMALLEST_TABLE = 128  # Bytes. A smaller array may end up in registers.
USUAL_ALIGNMENT = 16  # Every variable has at least this.
HEAP_ALIGNMENT = 256  # That of a program's device memory.
SPACES: dict[str, Space] = {
    "__shared__": "shared",
    "__constant__": "constant",
    "__device__": "device",
    "__managed__": "device",
}


def _space_of(node: Node) -> Space | None:
    """The memory that a word such as `__shared__` puts the variable in, if it has one."""
    words, part = set(node.quals), node.type
    while isinstance(part, c_ast.PtrDecl | c_ast.ArrayDecl):  # As in `float * __shared__ p`.
        words.update(getattr(part, "quals", ()))
        part = part.type
    return next((space for word, space in SPACES.items() if word in words), None)


def _declared_type(node: Node, scope: Scope) -> c.CType:
    """The variable's type, with an `auto` or an empty `[]` filled in from its initialiser."""
    if not declarators.is_auto(node):
        return initialisers.with_size(declarators.type_of(node, scope), node.init, scope)
    given = node.init.exprs if isinstance(node.init, initialisers.LISTS) else [node.init]
    if len(given) != 1 or given[0] is None or isinstance(given[0], c_ast.NamedInitializer):
        fail("type", f"`auto {node.name}` needs one value to take its type from", node.coord)
    value = expressions.value(Emitter(scope, is_unevaluated=True), given[0], wants_lvalue=True)
    return declarators.deduced(node, value, scope)


def declare_local(code: Emitter, node: Node) -> None:
    """Lower a declaration inside a function."""
    scope, space = code.scope, _space_of(node)
    if node.name is None:
        type = declarators.type_of(node, scope)
        if isinstance(type, c.Structure) and type.record.is_union and node.type.name is None:
            unsupported("anonymous unions outside a struct", node.coord)
    elif isinstance(node.type, c_ast.FuncDecl) or ("extern" in node.storage and space != "shared"):
        scope.declare(node.name, scope.top.require(node.name, node.coord), node.coord)
    elif space or "static" in node.storage:
        type = _declared_type(node, scope)
        if space not in (None, "shared") and "static" not in node.storage:
            fail("type", f"a `__{space}__` variable must be declared outside any function", node.coord)
        _declare_static(node, type, space or ("constant" if type.const else "device"), scope)
    elif rows := varying_arrays.type_of(code, node):
        declare = varying_arrays.declare if rows.count else _declare_automatic
        declare(code, node, rows)
    else:
        type = _declared_type(node, scope)
        if _is_table(node, type) or _is_constexpr_object(node, type):
            _declare_static(node, type, "constant", scope)
        else:
            _declare_automatic(code, node, type)


def _is_table(node: Node, type: c.CType) -> bool:
    """Whether it is a long `const` array of literals, which every thread need not fill in for itself."""
    if not (isinstance(type, c.ArrayOf) and type.const and node.init and type.ir.size >= SMALLEST_TABLE):
        return False
    if (record := c.record_within(type)) and record.is_constructed:
        return False
    pending = [node.init]
    for part in pending:
        if isinstance(part, c_ast.InitList):
            pending += part.exprs
        elif isinstance(part, c_ast.UnaryOp) and part.op == "-":
            pending.append(part.expr)
        elif not isinstance(part, c_ast.Constant):
            return False
    return True


def _is_constexpr_object(node: Node, type: c.CType) -> bool:
    """Whether it is a `constexpr` struct or array.

    A later constant expression may read it, and that runs outside the function.
    """
    return "constexpr" in node.quals and isinstance(type, c.Structure | c.ArrayOf)


def _declare_automatic(code: Emitter, node: Node, type: c.CType) -> None:
    """Declare a variable that each thread has for itself, until the end of its block."""
    declarators.size_of(type, node.coord)
    address = code.at(node.coord).local(_content(node, type, code.scope), node.name.lstrip("$"))
    lvalue = Lvalue(type, address, node.coord)
    code.scope.declare(node.name, Object(type, lvalue.address), node.coord)
    record = c.record_within(type)
    if node.init is None:
        if isinstance(type, c.ReferenceTo) or (type.const and not record):
            what = "a reference" if isinstance(type, c.ReferenceTo) else "`const`"
            fail("type", f"`{node.name}` is {what}, so it needs a value", node.coord)
        objects.default_initialise(code, lvalue)
    elif isinstance(type, c.Structure | c.ArrayOf):
        initialisers.initialise(code, lvalue, node.init)
    else:
        trial = Emitter(code.scope, is_unevaluated=True)
        known = _known_value(node, type, lvalue.address, trial)
        if known and not trial.has_folded_undefined:
            value = Rvalue(type.plain, known, node.init.coord)
        else:
            value = initialisers.converted(code, node.init, type)
        if isinstance(type, c.ReferenceTo | c.PointerTo):
            host_constants.check_address(code, value.operand, value.span)
        lvalues.write(code, lvalue, value)
        code.scope.names[node.name] = Object(type, lvalue.address, known)
    if record and record.has_destructor:
        code.scope.cleanups.append(lvalue)


def _known_value(node: Node, type: c.CType, address: Operand, code: Emitter) -> Constant | None:
    """The value of a `const` number whose initialiser is a constant. `code` is a new, unevaluated emitter."""
    if not (node.init and type.const) or type.volatile:
        return None
    known = constants.scalar_with(code, node.init, type)
    if known and "constexpr" in node.quals:
        nvcc_warnings.check_warp_size(code, "the value of a `constexpr` variable")
    elif known and code.warp_size_use:
        code.compilation.from_warp_size.add(address)
    return known


def _content(node: Node, type: c.CType, scope: Scope) -> ir.Type:
    """The type of a variable's memory. Only an array can have an alignment of its own."""
    content = type.ir
    alignment = records.alignment_of(attributes_of(node), content.alignment, scope)
    if alignment > LARGEST_ALIGNMENT:
        unsupported(f"variables that are aligned to more than {LARGEST_ALIGNMENT:,} bytes", node.coord)
    if isinstance(content, ir.Array) and alignment > content.alignment:
        return replace(content, asked_alignment=alignment)
    if alignment > max(content.alignment, USUAL_ALIGNMENT):
        return ir.Array(content, 1, alignment)
    return content


def declare_global(node: Node, scope: Scope) -> None:
    """Declare a variable outside any function. Of the host's, device code may use only the constants."""
    type, space = _declared_type(node, scope), _space_of(node)
    is_hosts_const = space is None and type.const and not type.volatile
    is_constexpr = "constexpr" in node.quals
    if is_hosts_const and (is_constexpr or (node.init and constants.scalar(node.init, type, scope))):
        variable = _declare_static(node, type, "constant", scope)
        if not scope.top.is_library:
            scope.compilation.host_constants[variable] = any(outer.has_members for outer in scope.outward())
    elif scope.compilation.is_c:
        _declare_static(node, type, "constant" if type.const else "device", scope)
    elif space:
        _declare_static(node, type, space, scope)
    else:
        scope.declare(node.name, Object(type, None), node.coord)


def _declare_static(node: Node, type: c.CType, space: Space, scope: Scope) -> Variable:
    """Declare a variable that outlives a thread, and work out its first contents."""
    is_dynamic = space == "shared" and isinstance(type, c.ArrayOf) and type.count == 0
    if is_dynamic and "extern" not in node.storage:
        note = "for a size chosen at launch, write `extern __shared__`"
        fail("type", f"`{node.name}` needs a size", node.coord, note)
    if not is_dynamic and declarators.size_of(type, node.coord) > LARGEST_VARIABLE:
        fail("limit", f"a variable may take at most {LARGEST_VARIABLE:,} bytes", node.coord)
    if space == "shared" and node.init:
        note = "let one thread assign it, and then call `__syncthreads()`"
        fail("type", "a `__shared__` variable cannot have an initialiser", node.init.coord, note)
    if space != "shared" and "extern" in node.storage and node.init is None:
        unsupported("variables that are defined in another file", node.coord)
    compilation = scope.compilation
    is_reserved = scope is scope.top and not scope.top.path and node.name in compilation.symbols
    name = node.name if is_reserved else compilation.unique("variable", node.name)
    variable = Variable(name, space, _content(node, type, scope), span=node.coord)
    if compilation.is_program and space != "shared" and variable.content.alignment > HEAP_ALIGNMENT:
        feature = f"a program's device variables that are aligned to more than {HEAP_ALIGNMENT} bytes"
        unsupported(feature, node.coord)
    known = _known_value(node, type, variable, Emitter(scope, is_unevaluated=True))
    scope.declare(node.name, Object(type, variable, known), node.coord)
    if "constexpr" in node.quals or known:
        compilation.constexpr_objects.add(variable)
    if "__constant__" in node.quals:
        nvcc_warnings.check_constant_memory(variable, scope)
    if is_dynamic:
        nvcc_warnings.check_dynamic_shared(node, type, scope)
    elif space == "shared":
        nvcc_warnings.check_shared_object(type, scope, node.coord)
    elif node.init:
        initialisers.fill(variable, type, node.init, scope)
    elif static_objects.needs_construction(type):
        if compilation.is_program and "__managed__" in node.quals:  # The host's copy is the one that is used.
            nvcc_warnings.check_managed_object(type, scope, node.coord)
        else:
            static_objects.construct_by_default(variable, type, scope, node.coord)
    return variable

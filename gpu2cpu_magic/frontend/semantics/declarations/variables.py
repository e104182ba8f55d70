"""Declarations of variables: a thread's own, and those that outlive it ([basic.stc])."""

from __future__ import annotations

from collections.abc import Container

from pycparser import c_ast

from ....diagnostics import CompileError
from ...errors import LARGEST_ALIGNMENT, LARGEST_VARIABLE, fail, ill_formed, unsupported
from ...syntax.declaration_parser import attributes_of
from ...syntax.nodes import BindingNames, Node
from .. import c_types as c
from .. import tree
from ..checks import nvcc_warnings
from ..classes import special_members, virtuals
from ..conversions import initialisation, initialisers, references
from ..entities import Functions, Storage, Variable
from ..expressions import constants
from ..names.scopes import Scope
from . import bindings, declarators

SMALLEST_TABLE = 128  # Bytes. A smaller array may end up in registers.
HEAP_ALIGNMENT = 256  # That of a program's device memory.
SPACES: dict[str, Storage] = {
    "__shared__": "shared",
    "__constant__": "constant",
    "__device__": "device",
    "__managed__": "device",
}


def _space_of(node: Node, other_words: Container[str] = ()) -> Storage | None:
    """The memory that a word such as `__shared__` puts the variable in, if it has one."""
    words, part = set(node.quals), node.type
    while isinstance(part, c_ast.PtrDecl | c_ast.ArrayDecl):  # As in `float * __shared__ p`.
        words.update(getattr(part, "quals", ()))
        part = part.type
    return next((space for word, space in SPACES.items() if word in words or word in other_words), None)


def _introduce(
    node: Node, scope: Scope, storage: Storage
) -> tuple[Variable, initialisers.Initialiser | None]:
    """Declare the variable. Its initialiser is typed now if its type depends on that."""
    given = None
    if declarators.is_auto(node) or declarators.template_named(node, scope):
        if node.init is None and declarators.is_auto(node):
            fail("type", f"`auto {node.name}` needs one value to take its type from", node.coord)
        given = initialisers.written(node.init, scope, node.coord)
        type = given.deduce(node, scope)
    else:
        type = declarators.type_of(node, scope)
    variable = Variable(str(node.name), type, node.coord, storage, scope.frame)
    variable.is_constexpr = "constexpr" in node.quals
    variable.alignment = declarators.alignment_of(attributes_of(node), scope)
    if not isinstance(node.name, BindingNames):
        scope.declare(node.name, variable, node.coord)
    return variable, given


def _initialise(
    variable: Variable, node: Node, given: initialisers.Initialiser | None, scope: Scope
) -> tree.Expression:
    """Type the initialiser. That may complete an array's type, or show that the variable is a constant."""
    type, span = variable.type, variable.span
    if not (isinstance(type, c.ArrayOf) and node.init):
        declarators.size_of(type, span)
    virtuals.check_not_abstract(type, span)
    if node.init is None and type.const and not c.record_within(type):
        ill_formed(f"`{variable.name}` is `const`, so it needs a value", span)
    if node.init is None and isinstance(type, c.ReferenceTo):
        ill_formed(f"`{variable.name}` is a reference, so it needs a value", span)
    given = given or initialisers.written(node.init, scope, span)
    value = variable.initialiser = given.initialise(type, scope)
    if isinstance(type, c.ArrayOf) and not type.count and isinstance(value.type, c.ArrayOf):
        variable.type = c.array_of(type.element, value.type.count)
    if type.const and not type.volatile and c.is_scalar(type):
        constants.note_value(variable, scope)
    return variable.initialiser


def _check_size(variable: Variable, scope: Scope) -> None:
    alignment = max(variable.alignment, variable.type.alignment)
    if alignment > LARGEST_ALIGNMENT:
        unsupported(f"variables that are aligned to more than {LARGEST_ALIGNMENT:,} bytes", variable.span)
    if variable.is_local:
        return
    if variable.type.ir.size > LARGEST_VARIABLE:
        fail("limit", f"a variable may take at most {LARGEST_VARIABLE:,} bytes", variable.span)
    if scope.compilation.is_program and variable.storage != "shared" and alignment > HEAP_ALIGNMENT:
        feature = f"a program's device variables that are aligned to more than {HEAP_ALIGNMENT} bytes"
        unsupported(feature, variable.span)


# ---- Inside a function


def declare_local(node: Node, scope: Scope) -> list[tree.Statement]:
    """The statements for a declaration inside a function."""
    space = _space_of(node)
    if node.name is None:
        return _declare_only_type(node, scope)
    if isinstance(node.type, c_ast.FuncDecl):
        scope.names[node.name] = Functions(node.name, (scope.top.at_end(), scope.top.library))
        return []
    if "extern" in node.storage and space != "shared":
        scope.declare(node.name, scope.top.at_end().require(node.name, node.coord), node.coord)
        return []
    if isinstance(node.name, BindingNames):
        return bindings.declare(node, scope)
    if space not in (None, "shared") and "static" not in node.storage:
        fail("type", f"a `__{space}__` variable must be declared outside any function", node.coord)
    if space or "static" in node.storage:
        variable, given = _introduce(node, scope, space or "device")
        variable.storage = space or _storage_of_static(variable.type)
        _define_static(variable, node, given, scope)
        return []
    variable, given = _introduce(node, scope, "automatic")
    lengths = scope.compilation.dialect.declare_varying(variable, node, scope)
    value = variable.initialiser or _initialise(variable, node, given, scope)
    _check_size(variable, scope)
    # A later constant expression may read a `constexpr` object, and that runs outside the function.
    if _is_table(variable) or (variable.is_constexpr and variable.value is None):
        variable.storage = "constant"
        return []
    return [*lengths, define(variable, value, scope)]


def _needs_hosts_initialiser(type: c.CType) -> bool:
    """Whether device code can learn from a host variable's initialiser: a constant's value, or a length."""
    is_constant = type.const and c.is_scalar(type)
    return is_constant or (isinstance(type, c.ArrayOf) and not type.count)


def _storage_of_static(type: c.CType) -> Storage:
    record = c.record_within(type)
    members = record.members.values() if record and record.complete() else ()
    has_mutable = any(member.is_mutable for member in members)
    return "constant" if type.const and not has_mutable else "device"


def define(variable: Variable, value: tree.Expression, scope: Scope) -> tree.Declare:
    """The statement that starts a local variable's life. Its scope ends that, and its temporaries' too."""
    for temporary in references.extended_by(value):
        temporary.variable = Variable("", temporary.type, temporary.span, frame=scope.frame)
        _destroy_later(temporary.variable, scope)
    _destroy_later(variable, scope)
    return tree.Declare(variable.span, variable, value)


def _destroy_later(variable: Variable, scope: Scope) -> None:
    if destructor := special_members.destructor_of(variable.type, scope, variable.span):
        object = tree.Name(variable.type, variable.span, variable, category=tree.LVALUE)
        scope.cleanups.append(tree.Destroy(c.VOID, variable.span, object, destructor))


def hidden(name: str, type: c.CType, value: tree.Expression, scope: Scope) -> tuple[Variable, tree.Declare]:
    """A variable that the user has not named, with the statement that gives it the value."""
    variable = Variable(name, type, value.span, frame=scope.frame)
    return variable, define(variable, initialisation.copy_initialise(type, value, scope), scope)


def _declare_only_type(node: Node, scope: Scope) -> list[tree.Statement]:
    """A declaration with no name defines a type, or an anonymous union whose members are like variables."""
    specifier = declarators.specifier_of(node)
    has_no_body = isinstance(specifier, c_ast.Struct | c_ast.Union) and specifier.decls is None
    if has_no_body and specifier.name not in scope.tags:
        declarators.forward_declare(specifier.name, scope)
    type = declarators.type_of(node, scope)
    if not (isinstance(type, c.Structure) and type.record.is_union and specifier.name is None):
        return []
    if _space_of(node) or "static" in node.storage:
        variable = Variable("anonymous", type, node.coord, _space_of(node) or "device")
        return bindings.declare_members(variable, scope)
    variable = Variable("", type, node.coord, frame=scope.frame)
    value = initialisation.default_initialise(type, scope, node.coord)
    return [define(variable, value, scope), *bindings.declare_members(variable, scope)]


def _is_table(variable: Variable) -> bool:
    """Whether it is a long `const` array of literals, which every thread need not fill in for itself."""
    type = variable.type
    if not (isinstance(type, c.ArrayOf) and variable.initialiser and type.ir.size >= SMALLEST_TABLE):
        return False
    literal = (
        tree.Aggregate | tree.Zero | tree.Literal | tree.Convert | tree.Prefix | tree.Decay | tree.String
    )
    is_fixed = _storage_of_static(type) == "constant" and not special_members.has_destructor(type)
    return is_fixed and all(isinstance(node, literal) for node in tree.walk(variable.initialiser))


# ---- Outside any function


def declare_global(node: Node, scope: Scope, earlier_words: Container[str] = ()) -> Variable:
    """Declare a variable outside any function. Of the host's, device code may use only the constants."""
    space = _space_of(node, earlier_words)
    variable, given = _introduce(node, scope, space or "host")
    type = variable.type
    variable.is_symbol = scope is scope.top and not scope.top.path
    if not space:
        variable.storage = scope.compilation.dialect.storage_of_global(type)
    if variable.storage != "host":
        _define_static(variable, node, given, scope)
    elif variable.is_constexpr:
        _initialise(variable, node, given, scope)
        _as_host_constant(variable, scope)
    elif node.init and _needs_hosts_initialiser(type):
        try:
            _initialise(variable, node, given, scope)
        except CompileError as error:
            # Outside a class it may be any C++, and the variable is then the host's alone.
            if scope.has_members or scope.is_in_template or error.diagnostics[0].kind == "limit":
                raise
        if variable.value is not None:
            _as_host_constant(variable, scope)
    return variable


def _as_host_constant(variable: Variable, scope: Scope) -> None:
    variable.storage = "constant"
    _check_size(variable, scope)
    if not scope.top.is_library:
        variable.host_constant = "member" if any(outer.has_members for outer in scope.outward()) else "global"


def _define_static(
    variable: Variable, node: Node, given: initialisers.Initialiser | None, scope: Scope
) -> None:
    """Check a variable that outlives a thread, and type the initialiser that the compiler will run for it."""
    type, span = variable.type, variable.span
    if variable.storage == "shared":
        _check_shared(variable, node, scope)
    elif "extern" in node.storage and node.init is None:
        unsupported("variables that are defined in another file", span)
    elif node.init:
        _initialise(variable, node, given, scope)
        nvcc_warnings.check_static_initialiser(variable, scope)
    elif declarators.size_of(type, span) and special_members.needs_construction(type):
        # The host's copy is the one that is used.
        if scope.compilation.is_program and "__managed__" in node.quals:
            nvcc_warnings.check_managed_object(type, scope, span)
        else:
            _initialise(variable, node, given, scope)
            nvcc_warnings.check_static_initialiser(variable, scope)
    _check_size(variable, scope)
    if "__constant__" in node.quals:
        nvcc_warnings.check_constant_memory(variable, scope)


def _check_shared(variable: Variable, node: Node, scope: Scope) -> None:
    type = variable.type
    if node.init:
        note = "let one thread assign it, and then call `__syncthreads()`"
        fail("type", "a `__shared__` variable cannot have an initialiser", node.init.coord, note)
    if not isinstance(type, c.ArrayOf) or type.count:
        declarators.size_of(type, node.coord)
        nvcc_warnings.check_shared_object(type, scope, node.coord)
    elif "extern" in node.storage:
        nvcc_warnings.check_dynamic_shared(variable, scope)
    else:
        note = "for a size chosen at launch, write `extern __shared__`"
        fail("type", f"`{node.name}` needs a size", node.coord, note)

"""Constructs the `__device__`, `__constant__`, `static` and `constexpr` objects, before any kernel runs.

A GPU runs no constructor for them, so the compiler does, and keeps the bytes ([basic.start.static]).
"""

from collections.abc import Iterator

from ...diagnostics import Span
from ...ir.nodes import Variable
from ..errors import LARGEST_INITIALISED, fail
from ..semantics import c_types as c
from ..semantics import signatures
from ..semantics.checks import nvcc_warnings
from ..semantics.scopes import Scope
from ..syntax.names import CONSTRUCTOR
from ..syntax.outline import Declaration
from ..text.tokens import find_token
from . import constants, objects
from .callees import function_pointers
from .emitter import Emitter, Lvalue


def nontrivial_constructors(record: c.Record) -> Iterator[Declaration]:
    """The class's own constructors that need no arguments and may do something."""
    for constructor in record.scope.everywhere(CONSTRUCTOR):
        has_defaults = all(find_token(parameter, "=") for parameter in constructor.parameter_tokens)
        is_defined_outside = not constructor.body and signatures.runs_on_device(constructor)
        if constructor.is_user_provided and has_defaults and (is_defined_outside or constructor.has_work):
            yield constructor


def needs_construction(type: c.CType) -> bool:
    """Whether an object with no initialiser may hold anything but zeros."""
    record = c.record_within(type)
    if not record or not record.is_constructed:
        return False
    if any(member.default or needs_construction(member.type) for member in record.members.values()):
        return True
    return any(nontrivial_constructors(record))


def construct_by_default(variable: Variable, type: c.CType, scope: Scope, span: Span) -> None:
    """Give a variable with no initialiser the bytes that its default constructor leaves.

    All the elements of an array come out alike, so only the first is constructed.
    """
    record = c.record_within(type)
    assert record
    code = Emitter(scope, is_unevaluated=True)
    first = code.temporary(c.Structure(record), span)
    objects.default_initialise(code, first)
    variable.names_functions = function_pointers.are_within(type)
    fill_by_running(variable, code, first)
    if not (any(variable.initial) or variable.links):
        variable.initial = b""
        return
    if type.ir.size > LARGEST_INITIALISED:
        fail("limit", f"an initialiser may fill at most {LARGEST_INITIALISED:,} bytes", span)
    starts = range(0, type.ir.size, record.ir.size)
    variable.initial *= len(starts)
    variable.links = tuple(
        (start + where, target, offset + start if target is variable else offset)
        for where, target, offset in variable.links
        for start in starts
    )


def fill_by_running(variable: Variable, code: Emitter, result: Lvalue) -> None:
    """Gives the variable what the operations leave in `result`."""
    what = f"the initialiser of `{variable.name.partition('.')[0]}`"
    variable.initial, links = constants.run(code, result, what)
    variable.links = tuple((where, target or variable, offset) for where, target, offset in links)
    nvcc_warnings.check_static_initialiser(code, variable)

"""The special member functions ([special]): which C++ writes for a class, and which are deleted or trivial.

One that C++ writes is a `Routine` like any other, and takes part in overload resolution. It is deleted if its
body would be ill-formed, and trivial if that body calls nothing. `construction.py` writes the bodies.
"""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from ....diagnostics import CompileError, Span
from ...syntax.declaration import INHERITED_CONSTRUCTORS, Declaration
from ...syntax.names import ASSIGNMENT, CONSTRUCTOR, DESTRUCTOR, LongName, name_in, parts_of
from ...text.tokens import find_token
from .. import c_types as c
from .. import tree
from ..declarations import signatures
from ..expressions import calls
from ..names.scopes import Scope
from ..routines import COPY, COPY_ASSIGNMENT, DEFAULT, DELETER, MOVE, MOVE_ASSIGNMENT, Routine
from ..substitution import SubstitutionFailure, attempt
from ..templates import packs
from . import construction, virtuals

if TYPE_CHECKING:
    from ..names.class_scope import ClassScope

COPIERS = (COPY, MOVE, COPY_ASSIGNMENT, MOVE_ASSIGNMENT)
Nature = Literal["deleted", "trivial", "ordinary"]


def classify(routine: Routine) -> None:
    """Note which special member function it is, if any.

    A copy or a destructor that only the host can run counts as `= default`, so that such a class can be given
    to a kernel.
    """
    record = routine.home.record
    first = next(iter(routine.parameters), c.VOID)
    if not (record and routine.receiver) or routine.arguments is not None:
        return
    takes_own = c.without_reference(first).plain == c.Structure(record) and routine.takes(1)
    is_move = isinstance(first, c.ReferenceTo) and first.is_rvalue
    if routine.name == DESTRUCTOR:
        routine.special = DESTRUCTOR
    elif routine.name == CONSTRUCTOR and takes_own:
        routine.special = MOVE if is_move else COPY
    elif routine.name == CONSTRUCTOR and routine.takes(0):
        routine.special = DEFAULT
    elif routine.name == ASSIGNMENT and takes_own:
        routine.special = MOVE_ASSIGNMENT if is_move else COPY_ASSIGNMENT
    is_hosts = routine.special not in ("", DEFAULT) and not signatures.runs_on_device(routine.declarations[0])
    routine.is_defaulted = is_hosts or routine.has_suffix("default")


class SpecialMembers:
    """Those of one class."""

    def __init__(self, scope: ClassScope) -> None:
        self.scope, self.record, self.type = scope, scope.record, c.Structure(scope.record)
        self.span = scope.body.span
        self._natures: dict[Routine, Nature] = {}
        self._inherited: dict[Routine, Routine] = {}

    def _functions(self, name: str) -> list[Declaration]:
        return [function for function in self.scope.everywhere(name) if function.is_function]

    @cached_property
    def declared(self) -> dict[str, list[Routine]]:
        """The copies, the moves and the destructor that the class declares."""
        found = defaultdict(list)
        for name in (CONSTRUCTOR, ASSIGNMENT, DESTRUCTOR):
            for function in self._functions(name):
                first = next(iter(function.parameter_tokens), [])
                if not function.templates and (name != CONSTRUCTOR or find_token(first, "&", "&&")):
                    with suppress(CompileError):  # It takes a type of the host's.
                        routine = signatures.routine_of(function, name, self.scope)
                        found[routine.special].append(routine)
        return found

    # ---- What C++ writes

    def implicit(self, name: str) -> list[Routine]:
        """The functions of this name that the class has without declaring them."""
        return [routine for routine in self._implicit if routine.name == name]

    @cached_property
    def _implicit(self) -> list[Routine]:
        declared, own, found = self.declared, self.type, []
        if not (self._functions(CONSTRUCTOR) or self.record.closure):
            found.append(self._written(CONSTRUCTOR, DEFAULT))
        for name, copy, move in ((CONSTRUCTOR, COPY, MOVE), (ASSIGNMENT, COPY_ASSIGNMENT, MOVE_ASSIGNMENT)):
            if not declared[copy]:
                source = own.qualified(self._copies_from_const(copy))
                found.append(self._written(name, copy, c.ReferenceTo(source)))
            if not any(declared[kind] for kind in (*COPIERS, DESTRUCTOR)):
                found.append(self._written(name, move, c.ReferenceTo(own, is_rvalue=True)))
        return found if declared[DESTRUCTOR] else [*found, self._written(DESTRUCTOR, DESTRUCTOR)]

    def _written(self, name: str, special: str, *parameters: c.CType) -> Routine:
        returns = c.ReferenceTo(self.type) if name == ASSIGNMENT else c.VOID
        return Routine(
            name, returns, parameters, self.scope, self.span, self.type, special=special, is_defaulted=True
        )

    def _copies_from_const(self, kind: str) -> bool:
        """Whether its copy takes `const T &`. One that C++ writes takes `T &` if a part's does."""
        if copies := self.declared[kind]:
            sources = (copy.parameters[0] for copy in copies)
            return any(not isinstance(type, c.ReferenceTo) or type.target.const for type in sources)
        return all(
            kind in part.simple or part.scope.special_members._copies_from_const(kind) for part in self._parts
        )

    @property
    def _parts(self) -> list[c.Record]:
        """The classes of its bases and members."""
        return [inner for member in self.record.members.values() if (inner := c.record_within(member.type))]

    def of_kind(self, kind: str) -> list[Routine]:
        return self.declared[kind] + [routine for routine in self._implicit if routine.special == kind]

    @property
    def destructor(self) -> Routine:
        return self.of_kind(DESTRUCTOR)[0]

    @cached_property
    def deleter(self) -> Routine:
        """The function that destroys an object of just this class, and frees its memory.

        Its parameter says whether it was `::delete`, which passes over the class's own `operator delete`.
        """
        return self._written(DELETER, "", c.BOOL)

    @cached_property
    def inherits_from(self) -> list[c.Record]:
        """The bases whose constructors `using Base::Base;` makes its own."""
        usings = [using.using_target for using in self.scope.everywhere(INHERITED_CONSTRUCTORS)]
        named = (
            scope.find(LongName(parts_of(name_in(tokens))[:-1]))
            for tokens, scope in packs.expanded(usings, self.scope)
        )
        return [base.record for base in named if isinstance(base, c.Structure)]

    def inherited(self, constructor: Routine) -> Routine:
        """The constructor that runs a base's, and gives all other parts their defaults."""
        if constructor not in self._inherited:
            own = replace(constructor, home=self.scope, receiver=self.type, redeclarations=[], special="")
            own.is_defaulted = True
            own.stands_for = constructor
            own.body = None
            own.first_use = None
            self._inherited[constructor] = own
        return self._inherited[constructor]

    # ---- What they do

    def nature(self, routine: Routine) -> Nature:
        """The nature of one whose body C++ writes."""
        if routine not in self._natures:
            self.record.complete()
            self._natures[routine] = self._nature(routine)
        return self._natures[routine]

    def _nature(self, routine: Routine) -> Nature:
        moves = self.declared[MOVE] or self.declared[MOVE_ASSIGNMENT]
        if routine.special in (COPY, COPY_ASSIGNMENT) and not routine.declarations and moves:
            return "deleted"
        if routine.name == ASSIGNMENT and self.record.closure:
            return "deleted"
        if routine.special in self.record.simple:
            return "trivial"
        body = attempt(self.scope.compilation, lambda: construction.written_body(routine, is_trial=True))
        if isinstance(body, SubstitutionFailure):
            return "deleted"
        nodes = tree.walk(body.body)
        calls_any = any(isinstance(node, tree.Call | tree.Construct | tree.Destroy) for node in nodes)
        if routine.special == DESTRUCTOR:
            return "ordinary" if calls_any or virtuals.is_virtual(routine) else "trivial"
        members = self.record.members.values()
        has_defaults = routine.special == DEFAULT and any(member.default for member in members)
        is_trivial = routine.special and not (calls_any or has_defaults or self.record.is_dynamic)
        return "trivial" if is_trivial else "ordinary"

    @cached_property
    def is_trivial_for_calls(self) -> bool:
        """Whether a function may be given a copy of its bytes, in place of the object itself."""
        if self.record.simple >= {COPY, DESTRUCTOR}:
            return True
        copies = [routine for routine in self.of_kind(COPY) + self.of_kind(MOVE) if not is_deleted(routine)]
        return bool(copies) and all(map(is_trivial, [*copies, self.destructor]))

    def simple(self) -> frozenset[str]:
        """The kinds that are plainly trivial, with no overloads that might be better."""
        record = self.record
        constructors = self._functions(CONSTRUCTOR)
        declared = self.declared
        if record.is_dynamic or declared[DESTRUCTOR] or any(declared[kind] for kind in COPIERS):
            undeclared = frozenset(() if declared[DESTRUCTOR] else [DESTRUCTOR])
            return undeclared.intersection(*(part.simple for part in self._parts))
        types = [member.type for member in record.members.values()]
        has_fixed_member = any(type.const or isinstance(type, c.ReferenceTo) for type in types)
        is_fixed = has_fixed_member or bool(record.closure)
        inherits = bool(self.scope.everywhere(INHERITED_CONSTRUCTORS))
        has_templates = inherits or any(constructor.templates for constructor in constructors)
        holds = {
            DEFAULT: not (
                constructors
                or inherits
                or is_fixed
                or any(member.default for member in record.members.values())
            ),
            COPY: not has_templates
            and not any(isinstance(type, c.ReferenceTo) and type.is_rvalue for type in types),
            COPY_ASSIGNMENT: not (is_fixed or self.scope.everywhere(ASSIGNMENT)),
            DESTRUCTOR: True,
        }
        own_kinds = frozenset(kind for kind in holds if holds[kind])
        kinds = own_kinds.intersection(*(part.simple for part in self._parts))
        return kinds if DESTRUCTOR in kinds else frozenset()

    def is_pod(self) -> bool:
        """Whether it is plain old data, as its layout counts that."""
        members = self.record.members.values()
        declared = [*self.declared[COPY_ASSIGNMENT], *self.declared[DESTRUCTOR]]
        has_functions = any(routine.declarations[0].is_user_provided for routine in declared)
        is_c_struct = not any(
            member.default or member.is_base or isinstance(member.type, c.ReferenceTo) for member in members
        )
        return (
            is_c_struct
            and self.is_aggregate
            and not has_functions
            and all(part.is_pod for part in self._parts)
        )

    @cached_property
    def is_aggregate(self) -> bool:
        """Whether a list in braces fills it part by part ([dcl.init.aggr])."""
        scope = self.scope
        constructors = self._functions(CONSTRUCTOR)
        has_constructors = any(found.is_user_provided or "explicit" in found.words for found in constructors)
        if (
            has_constructors
            or self.record.is_dynamic
            or self.record.closure
            or scope.everywhere(INHERITED_CONSTRUCTORS)
        ):
            return False
        return all(base.access == "public" for base in scope.bases) and not scope.hides_a_field()


def _nature_of(routine: Routine) -> Nature:
    if routine.has_suffix("delete"):
        return "deleted"
    record = routine.home.record
    return record.scope.special_members.nature(routine) if record and routine.is_defaulted else "ordinary"


def is_deleted(routine: Routine) -> bool:
    return _nature_of(routine) == "deleted"


def is_trivial(routine: Routine) -> bool:
    """Whether it does nothing, or only copies bytes."""
    return _nature_of(routine) == "trivial"


def is_ignored(routine: Routine) -> bool:
    """Whether it is a move that C++ writes but deletes. A copy then serves instead."""
    return routine.is_defaulted and routine.special in (MOVE, MOVE_ASSIGNMENT) and is_deleted(routine)


def is_aggregate(type: c.CType) -> bool:
    if isinstance(type, c.Structure):
        return type.record.complete() and type.record.scope.special_members.is_aggregate
    return isinstance(type, c.ArrayOf)


def is_passed_in_place(type: c.CType) -> bool:
    """Whether the caller builds a parameter of this type, and the function uses that very object."""
    return isinstance(type, c.Structure) and not type.record.scope.special_members.is_trivial_for_calls


def has_destructor(type: c.CType) -> bool:
    """Whether destroying it does anything."""
    record = c.record_within(type)
    if not record or not record.complete() or DESTRUCTOR in record.simple:
        return False
    return not is_trivial(record.scope.special_members.destructor)


def destructor_of(type: c.CType, scope: Scope, span: Span) -> Routine | None:
    """The destructor that the scope must call for an object of this type, unless that is trivial."""
    record = c.record_within(type)
    if not record or not record.complete() or DESTRUCTOR in record.simple:
        return None
    routine = record.scope.special_members.destructor
    calls.use(routine, scope, span, record)
    return None if is_trivial(routine) else routine


def working_constructors(record: c.Record) -> list[Declaration]:
    """The class's own constructors that need no arguments, and may do something."""
    return list(filter(_may_work_by_default, record.scope.everywhere(CONSTRUCTOR)))


def _may_work_by_default(constructor: Declaration) -> bool:
    if not constructor.is_user_provided:
        return False
    if not all(find_token(parameter, "=") for parameter in constructor.parameter_tokens):
        return False
    is_defined_elsewhere = not constructor.body and signatures.runs_on_device(constructor)
    return constructor.has_work or is_defined_elsewhere


def needs_construction(type: c.CType) -> bool:
    """Whether a static object with no initialiser may hold anything but zeros."""
    record = c.record_within(type)
    if not record or DEFAULT in record.simple:
        return False
    has_parts = any(member.default or needs_construction(member.type) for member in record.members.values())
    return has_parts or record.is_dynamic or bool(working_constructors(record))

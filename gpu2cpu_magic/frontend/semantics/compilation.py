"""What all the scopes of one unit share, and what is handed in: a dialect and an evaluator."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, NamedTuple, Protocol
from zlib import crc32

from ...diagnostics import Diagnostic, Source, Span
from ...ir.nodes import Number
from ...ir.types import SCALARS
from ..syntax.declaration import Declaration
from ..syntax.nodes import Node
from ..text.vocabulary import DEVICE_SPACES
from . import c_types as c
from .entities import Storage, Variable
from .routines import Routine
from .tree import Expression, Statement

if TYPE_CHECKING:
    from .names.scopes import Scope

LOWEST = 1 << 30  # Functions and classes get numbers from here to twice this, so that rubbish is seldom one.


class NotConstant(NamedTuple):
    """Why an expression is no constant expression. With no `problem`, it needs what only a launch knows."""

    problem: str = ""
    span: Span | None = None
    notes: tuple[str, ...] = ()
    missing_feature: str = ""  # If it may be a constant, which we cannot work out.


class Evaluator(Protocol):
    """Works out constant expressions ([expr.const]), as `lowering/constants.py` does."""

    def scalar(self, expression: Expression, is_strict: bool = False) -> Number | NotConstant:
        """The value of a number or a pointer. If it `is_strict`, undefined arithmetic is no constant."""


class Dialect:
    """CUDA C++. Each method is a place where sequential C means something else: see `c99/dialect.py`."""

    has_warnings = True

    def call(self, node: Node, scope: Scope) -> Expression | None:
        """A call that does not follow C++'s rules."""
        return None

    def is_entry(self, declaration: Declaration) -> bool:
        """Whether it is a function that the host can start, or a variable that the host can reach."""
        if declaration.is_function:
            return declaration.has_any("__global__")
        return declaration.has_any(*DEVICE_SPACES)

    def converts_loosely(self, source: c.CType, target: c.CType) -> bool:
        """Whether there is an implicit conversion that C++ lacks."""
        return False

    def storage_of_global(self, type: c.CType) -> Storage:
        """Where a variable is that is outside all functions, and is not marked."""
        return "host"

    def varying_array(self, element: c.CType, bound: Node, scope: Scope) -> c.CType | None:
        """The type of an array whose length is not a constant."""
        return None

    def declare_varying(self, variable: Variable, node: Node, scope: Scope) -> list[Statement]:
        """The statements that fix the lengths in a new variable's type, which this may change."""
        return []

    def varying_size(self, type: c.CType, scope: Scope, span: Span) -> Expression | None:
        """The size of such an array."""
        return None

    def step(self, pointer: Expression, index: Expression, scope: Scope) -> tuple[Expression, Expression]:
        """The pointer and the index that `pointer[index]` is made of."""
        return pointer, index


@dataclass
class Compilation:
    """The settings of a unit, and all that has been learnt of it as a whole."""

    evaluator: Evaluator = field(init=False)
    warnings: list[Diagnostic]
    dialect: Dialect = field(default_factory=Dialect)
    is_program: bool = False  # Whether nvcc would build it, with flags, and not NVRTC.
    relaxes_constexpr: bool = False  # As `--expt-relaxed-constexpr` does.
    constant_bytes: Counter[Source] = field(default_factory=Counter)  # Each file's `__constant__` memory.
    dynamic_shared: dict[object, tuple[c.CType, Span]] = field(default_factory=dict)  # First declarations.
    addressed: dict[int, Routine] = field(default_factory=dict)  # Where function pointers may lead.
    dynamic_classes: list[c.Record] = field(default_factory=list)  # Where virtual calls may lead.
    depth: int = 0  # Of the template that is being instantiated.
    instances: int = 0
    is_substituting: bool = False  # See `substitution.py`.
    _numbers: dict[int, object] = field(default_factory=dict)
    _uses: Counter[tuple[str, str]] = field(default_factory=lambda: Counter(("struct", s) for s in SCALARS))

    def warn(self, message: str, span: Span, *notes: str) -> None:
        """Each is given once, however many instances of a template share it."""
        warning = Diagnostic(message, span, "type", "warning", notes)
        if self.dialect.has_warnings and not (span.source.is_library or warning in self.warnings):
            self.warnings.append(warning)

    def unique(self, kind: str, name: str) -> str:
        """A name that nothing else of this kind has in the IR, where C++ lets several things share one."""
        self._uses[kind, name] += 1
        return name if self._uses[kind, name] == 1 else f"{name}.{self._uses[kind, name] - 1}"

    def number_for(self, thing: object, title: str) -> int:
        """The number that stands for a function or a class: a hash of its title, the same in every run."""
        checksum = crc32(title.encode(errors="replace"))
        numbers: Iterator[int] = (LOWEST + seed % LOWEST for seed in count(checksum))
        return next(number for number in numbers if self._numbers.setdefault(number, thing) == thing)

    def address_of(self, routine: Routine) -> int:
        """The value of a pointer to the function."""
        number = self.number_for(routine, f"{routine.span.source.name} {routine}")
        self.addressed[number] = routine
        return number

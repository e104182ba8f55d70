"""Types an `asm` statement: its operands become variables, and `ptx/` turns its text into CUDA.

asm("add.s32 %0, %0, %1;" : "+r"(a[i]) : "r"(n + 1));

int &place = a[i];  unsigned r0 = place, r1 = n + 1;      r0 = r0 + r1;      place = r0;
"""

from __future__ import annotations

import re
from collections.abc import Callable

from ...diagnostics import Span
from ..errors import fail, ill_formed
from ..ptx import types as ptx
from ..ptx.instruction import Register
from ..ptx.translating import Translator, variable_for
from ..syntax import nodes
from ..syntax.parser import parse_statements
from ..text.tokens import tokens_at, without_blanks
from . import c_types as c
from . import tree
from .conversions import values
from .declarations import variables
from .entities import Variable
from .expressions import analyse, constants
from .names.scopes import Scope

CONSTRAINTS = {"h": ptx.U16, "r": ptx.U32, "l": ptx.U64, "f": ptx.F32, "d": ptx.F64}
ReadStatement = Callable[[nodes.Node, Scope], list[tree.Statement]]


def statements(node: nodes.Assembly, scope: Scope, read: ReadStatement) -> list[tree.Statement]:
    """What the `asm` does. `read` types a statement."""
    operands = _Operands(scope, node.coord)
    for number, operand in enumerate([*node.outputs, *node.inputs]):
        operands.add(f"%{number}", operand, is_output=number < len(node.outputs))
    text = re.sub(r"%%|%\d+", operands.substituted, node.text)
    if not text.strip() and "memory" in node.clobbers:
        text = "membar.cta;"  # It is there to make a loop read memory again.
    translator = Translator(operands.find, node.coord)
    cuda = translator.translate(text)

    def typed(written: str, where: Scope) -> list[tree.Statement]:
        tokens = without_blanks(tokens_at(node.coord, f"{{ {written} }}"))
        return [found for parsed in parse_statements(tokens, where) for found in read(parsed, where)]

    lasting = [f"{register.type.in_c} {register.text};" for register in translator.lasting.values()]
    declared = typed(" ".join(lasting), scope)
    for register in translator.lasting.values():
        operands.inner.names[register.text] = scope.names[register.text]
    body = typed(" ".join(["__inline_ptx();", *operands.before, cuda, *operands.after]), operands.inner)
    return [*declared, tree.Block(node.coord, [*operands.declared, *body])]


class _Operands:
    """The operands of one `asm`. Their scope is `inner` to the library's, out of the user's reach."""

    def __init__(self, scope: Scope, span: Span) -> None:
        self.outer, self.inner, self.span = scope, Scope(scope.top.library), span
        self.inner.frame = scope.frame
        self.declared: list[tree.Statement] = []
        self.before: list[str] = []
        self.after: list[str] = []
        self._registers: dict[str, Register] = {}
        self._constants: dict[str, int] = {}

    def add(self, name: str, operand: nodes.AssemblyOperand, is_output: bool) -> None:
        value = values.check_typed(analyse.typed(operand.value, self.outer))
        letter = operand.constraint.lstrip("=+&")
        if is_output != operand.constraint.startswith(("=", "+")):
            ill_formed("an output's constraint starts with `=` or `+`, and an input's does not", value.span)
        if letter == "n" and not is_output:
            self._constants[name] = constants.integer(operand.value, self.outer, "an `n` operand")
        elif letter.isdigit() and (tied := self._registers.get(f"%{letter}")):
            self._registers[name] = tied
            self.before.append(f"{tied.text} = ({tied.type.in_c}){self._bind(name, value, False)};")
        else:
            self._add_register(name, _register_type(letter, value), value, operand.constraint[0])

    def _add_register(self, name: str, type: ptx.Type, value: tree.Expression, mark: str) -> None:
        register = self._registers[name] = Register(f"register_{name[1:]}", type)
        given = self._bind(name, value, is_output=mark in "=+")
        start = "" if mark == "=" else f" = ({type.in_c}){given}"
        self.before.append(f"{type.in_c} {register.text}{start};")
        if mark in "=+":
            self.after.append(f"{given} = (__typeof__({given})){register.text};")

    def _bind(self, name: str, value: tree.Expression, is_output: bool) -> str:
        """Declares a variable for an input's value, or a reference to an output, and gives its name."""
        if is_output and (value.category is not tree.LVALUE or value.type.const):
            ill_formed("an `asm` can write only to something that may be assigned", value.span)
        type = c.ReferenceTo(value.type, False) if is_output else c.decayed(value.type).plain
        word = f"operand_{name[1:]}"
        self.inner.names[word], statement = variables.hidden(word, type, value, self.outer)
        self.declared.append(statement)
        return word

    def substituted(self, found: re.Match[str]) -> str:
        """`%%` stands for `%`, and a constant is written into the text."""
        return "%" if found[0] == "%%" else str(self._constants.get(found[0], found[0]))

    def find(self, name: str) -> Register | None:
        """An operand, or a register that an earlier `asm` of this function declared."""
        if name in self._registers:
            return self._registers[name]
        word = variable_for(name)
        earlier = self.outer.find(word) if word.isidentifier() else None
        if not (isinstance(earlier, Variable) and c.is_number(earlier.type)):
            return None
        self.inner.names[word] = earlier
        number = str(earlier.type.number)
        return Register(word, ptx.PRED if number == "bool" else ptx.TYPES[number.replace("i", "s")])


def _register_type(letter: str, value: tree.Expression) -> ptx.Type:
    """The register that a constraint asks for. As with nvcc, the operand must be of its size and kind."""
    if letter not in CONSTRAINTS:
        fail("type", f"`{letter}` is no constraint of device code", value.span, "use h, r, l, f, d or n")
    wanted, given = CONSTRAINTS[letter], c.decayed(value.type)
    if not c.is_scalar(given) or given.ir.size * 8 != wanted.bits or c.is_float(given) != wanted.is_float:
        kind = wanted.in_c if wanted.is_float else f"integer of {wanted.bits} bits"
        ill_formed(
            f"the constraint `{letter}` is for a{'' if wanted.is_float else 'n'} {kind}, not a `{given}`",
            value.span,
        )
    return ptx.POINTER if isinstance(given, c.PointerTo) else wanted

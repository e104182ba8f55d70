"""C's declarations: of variables, functions and structs."""

import textwrap
from collections.abc import Iterator, Sequence

from ....ir.nodes import Constant
from ....ir.types import BOOL, Array, Field, Pointer, Struct, Type
from ..tree import Name, SourceFunction
from ..writer import first_value
from .expressions import CExpressions

WIDEST_LINE = 100


class CDeclarations(CExpressions):
    """Writes declarations, which keep the sizes and offsets that the IR gives to every type."""

    function_prefix = "static "

    def qualifiers_of(self, name: Name) -> str:
        if not isinstance(name.type, Pointer):
            return ""
        is_const = not isinstance(name.type.target, Pointer | Array) and name not in self.pointers.written
        return f"{self.space_of(name)} const".strip() if is_const else self.space_of(name)

    def declaration(self, name: Name) -> str:
        return self.declared(name.type, name.text, self.qualifiers_of(name))

    def head(self, start: str, parameters: Sequence[str]) -> str:
        """`start(parameters)`, with long lists wrapped to line up after the bracket."""
        rows = [f"{start}({''.join(parameters[:1])}"]
        for parameter in parameters[1:]:
            rows[-1] += ","
            if len(rows[-1]) + len(parameter) > WIDEST_LINE:
                rows.append(" " * len(start))
            rows[-1] += f" {parameter}"
        return "\n".join(rows) + ")"

    def function_head(self, routine: SourceFunction) -> str:
        parameters = list(map(self.declaration, routine.parameters)) or ["void"]
        before, _, after = self.declared(routine.returns, "@").partition("@")
        return self.head(f"{self.function_prefix}{before}{routine.name}", parameters) + after

    def definition(self, name: Name, qualifiers: str) -> None:
        """Defines one of the module's variables, with its initialiser."""
        assert name.variable
        text, content = self.declared(name.type, name.text, qualifiers), name.variable.initial
        if any(content):
            text += f" = {self._initialiser(name.type, first_value(name.type, content), name)}"
        rows = textwrap.wrap(f"{text};", WIDEST_LINE, break_long_words=False)
        self.put("\n" + "\n    ".join(rows), name.span)

    def _initialiser(self, type: Type, value: object, name: Name) -> str:
        if isinstance(value, Constant):
            return self.loose(value)
        assert isinstance(value, list)
        if isinstance(type, Array):
            return "{" + ", ".join(self._initialiser(type.element, part, name) for part in value) + "}"
        assert isinstance(type, Struct)
        members = list(self._layout(type))
        if _is_union(type) and members[0].type.size < type.size:
            self.form.refuse("unions that have a first value", name.span)
        given = dict(zip(type.fields, value, strict=True))
        parts = [
            self._initialiser(member.type, given[member.name], name) if member.name in given else "{0}"
            for member in members
        ]
        return "{" + ", ".join(parts[:1] if _is_union(type) else parts) + "}"

    # ---- Structs

    def member_name(self, struct: Struct, name: str) -> str:
        """A member's name in C. The bit-fields of one word become that word, named after the first."""
        field = struct.fields[name]
        if not field.bits:
            return self.names.spelled(name)
        alike = (member for member in struct.fields.values() if member.bits and member.type is field.type)
        first = next(member for member in alike if member.offset == field.offset)
        return f"{self.names.spelled(first.name)}_bits"

    def _layout(self, struct: Struct) -> Iterator[Field]:
        """Its members, with padding where C would not put it by itself."""
        end, is_union = 0, _is_union(struct)
        members = {self.member_name(struct, name): field for name, field in struct.fields.items()}
        for field in members.values():
            if field.offset < end and not is_union:
                self.form.refuse(f"bit-fields that share a word with other members, as in `{struct}`,", None)
            if field.offset - end >= field.type.alignment:
                yield Field(f"padding_{end}", Array(BOOL, field.offset - end), end)
            yield field
            end = max(end, field.offset + field.type.size)
        if struct.size - end >= struct.alignment:
            yield Field("padding", Array(BOOL, struct.size if is_union else struct.size - end), end)

    def is_given(self, struct: Struct) -> bool:
        """Whether the dialect has this struct already, as CUDA has `float4`."""
        return False

    def aligned(self, size: int) -> str:
        return f"__attribute__((aligned({size})))"

    def write_structs(self) -> None:
        """Defines each struct after those that it contains, and first declares those that are pointed to."""
        structs = [struct for struct in self.structs if not self.is_given(struct)]
        pointed_to = {_pointee(field.type) for struct in structs for field in struct.fields.values()}
        early = [struct for struct in structs if struct in pointed_to or not struct.size]
        for struct in early:
            self.put(f"\ntypedef {_tag(struct)} {self.structs[struct]} {self.structs[struct]};")
        for struct in sorted((struct for struct in structs if struct.size), key=_depth):
            head, name, members = _tag(struct), self.structs[struct], list(self._layout(struct))
            if struct.alignment > max(member.type.alignment for member in members):
                head += f" {self.aligned(struct.alignment)}"
            self.put(f"\n{head} {name} {{" if struct in early else f"\ntypedef {head} {{")
            for member in members:
                text = self.member_name(struct, member.name) if member.name in struct.fields else member.name
                self.put(f"    {self.declared(member.type, text)};")
            self.put("};" if struct in early else f"}} {name};")


def _is_union(struct: Struct) -> bool:
    fields = struct.fields.values()
    all_start_together = len(fields) > 1 and all(field.offset == 0 for field in fields)
    return all_start_together and not all(field.bits for field in fields)


def _tag(struct: Struct) -> str:
    return "union" if _is_union(struct) else "struct"


def _pointee(type: Type, is_behind_pointer: bool = False) -> Type | None:
    """What is at the end of a type's pointers and arrays, if it has a pointer."""
    if isinstance(type, Pointer):
        return _pointee(type.target, True)
    if isinstance(type, Array):
        return _pointee(type.element, is_behind_pointer)
    return type if is_behind_pointer else None


def _depth(type: Type) -> int:
    """How deeply structs are nested in the type."""
    if isinstance(type, Struct):
        return 1 + max((_depth(field.type) for field in type.fields.values()), default=0)
    return _depth(type.element) if isinstance(type, Array) else 0

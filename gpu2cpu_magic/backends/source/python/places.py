"""C's pointers and objects, in a language that has only arrays.

A pointer is an array and an index into it. Where it can lead to only one array, its variable is the index:

    float *row = a + i * n;           row = i * n
    row[j] = 0;                =>     a[row + j] = float32(0.0)

Where it can lead to several, a second variable, `row_array`, says which. A scalar whose address is taken is
*boxed*, in an array of one element.
"""

import keyword
from typing import NamedTuple

from ....ir.nodes import Constant
from ....ir.types import VOID, Array, Scalar, Struct, Type, element_of, target_of
from ..pointers import is_pointer_variable, sources_of
from ..tree import Expression, Name, Node, node_of, parts_of, string_in
from ..writer import ATOM, Text, counts_of, slot_of
from .expressions import PythonExpressions, binary, choice, type_name

ZERO = Text("0")


class Located(NamedTuple):
    """A pointer, as a flat array and an index."""

    array: Text
    at: Text = ZERO


def _count(type: Type) -> int:
    """How many numbers or structs the type holds."""
    return type.size // element_of(type).size


class Places(PythonExpressions):
    """Writes places and pointers."""

    address_taken: set[Expression]  # Pointers lead into these, so each is one flat array.

    def dtype(self, type: Type) -> str:
        element = element_of(type)
        if isinstance(element, Struct):
            return self.structs[element]
        return f"np.{type_name(element).replace('boolean', 'bool_')}"

    def shape(self, name: Name) -> list[str]:
        """The shape of the NumPy array that holds a variable. A plain Python variable has none."""
        counts = list(map(str, counts_of(name.type)))
        if name in self.address_taken or (not counts and (name.variable or isinstance(name.type, Struct))):
            counts = [str(_count(name.type))]
        return ["threads", *counts] if name.kind == "slot" else counts

    def _own_part(self, name: Name) -> list[Text]:
        """The subscript that picks the current thread's element of a slot."""
        return [Text(slot_of(self.routine))] if name.kind == "slot" else []

    def place(self, place: Expression) -> Text:
        array, subscripts = self._subscripted(place)
        inside = ", ".join(subscript.text for subscript in subscripts)
        return Text(f"{array.within(ATOM)}[{inside}]") if subscripts else array

    def _subscripted(self, place: Expression) -> tuple[Text, list[Text]]:
        """A place, as an array and the subscripts to apply to it."""
        if isinstance(place, Name):
            self._refuse_string(place)
            own = self._own_part(place)
            is_boxed = len(self.shape(place)) > len(own) and not isinstance(place.type, Array)
            return Text(place.text), [*own, ZERO] if is_boxed else own
        assert isinstance(place, Node)
        if place.code == "member":
            name, owner = place.detail, self.place(place.operands[0]).text
            is_word = name.isidentifier() and not keyword.iskeyword(name)
            return Text(f"{owner}.{name}" if is_word else f'{owner}["{name}"]'), []
        if self._keeps_shape(place) and (start := node_of(place.operands[0], "start")):
            array, subscripts = self._subscripted(start.operands[0])
            return array, [*subscripts, self.subscript(place.operands[1]) if place.code == "at" else ZERO]
        array, index = self._located_place(place)
        return array, [index]

    def _keeps_shape(self, place: Expression) -> bool:
        """Whether the place is in an array that keeps its dimensions, as no pointer leads into it."""
        if isinstance(place, Name):
            return place not in self.address_taken
        element = node_of(place, "at", "deref")
        start = element and node_of(element.operands[0], "start")
        return self._keeps_shape(start.operands[0]) if start else not element

    def roots_of(self, pointer: Expression) -> list[Name]:
        return [root for root in self.pointers.roots(sources_of(pointer)) if root]

    def _refuse_string(self, name: Name) -> None:
        if string_in(name) is not None:
            self.form.refuse("strings outside a `printf`", name.span)

    def array_of(self, root: Name, element: Type) -> Text:
        """A variable as a flat array of `element`."""
        self._refuse_string(root)
        text = Text("".join([root.text, *(f"[{part.text}]" for part in self._own_part(root))]))
        own = element_of(root.unit)
        return text if own is element else Text(f"{text.text}.view({self.dtype(element)})")

    def located(self, pointer: Expression) -> Located:
        """The array and the index that a pointer stands for."""
        element = element_of(target_of(pointer.type))
        if isinstance(pointer, Name):
            if not is_pointer_variable(pointer):
                return Located(Text(pointer.text))
            roots = self.roots_of(pointer)
            array = self.array_of(roots[0], element) if len(roots) == 1 else self.array_variable(pointer)
            return Located(array, self.place(pointer))
        if isinstance(pointer, Constant):
            return Located(Text(f"np.empty(0, {self.dtype(element)})"))
        assert isinstance(pointer, Node)
        if pointer.code == "choice":
            condition, *sides = pointer.operands
            if any(node_of(part, "call", "atomic") for part in parts_of(condition)):
                self.form.refuse("pointers that are chosen by a call", pointer.span)
            test = self.text(condition)
            pairs = zip(*map(self.located, sides), strict=True)
            return Located(*(a if a == b else choice(test, a, b) for a, b in pairs))
        if pointer.code == "cast":
            return self._recast(pointer, element)
        return self._located_place(pointer.operands[0])

    def array_variable(self, pointer: Name) -> Text:
        """The variable that holds a pointer's array, where it may lead to several."""
        if pointer.kind == "slot":
            self.form.refuse("pointers that cross a barrier and may lead to several arrays", pointer.span)
        return Text(f"{pointer.text}_array")

    def _recast(self, cast: Node, element: Type) -> Located:
        """A pointer cast, as a NumPy view of the same bytes."""
        (source,) = cast.operands
        while (inner := node_of(source, "cast")) and target_of(source.type) is VOID:
            (source,) = inner.operands
        array, index = self.located(source)
        old = element_of(target_of(source.type))
        if old is element:
            return Located(array, index)
        is_dynamic = all(root.is_dynamic for root in self.roots_of(cast))
        are_numbers = isinstance(old, Scalar) and isinstance(element, Scalar)
        if not (are_numbers and (is_dynamic or old.size >= element.size)):
            self.form.refuse(f"casts from `{old}*` to `{element}*`", cast.span)
        if index != ZERO and old.size != element.size:
            small, large = sorted((old.size, element.size))
            index = binary("mul" if old.size == large else "floor_div", index, Text(str(large // small)))
        return Located(Text(f"{array.within(ATOM)}.view({self.dtype(element)})"), index)

    def _located_place(self, place: Expression) -> Located:
        if isinstance(place, Name):
            return Located(self.array_of(place, element_of(place.type)))
        assert isinstance(place, Node)
        if place.code == "member":
            self.form.refuse("pointers to a struct's members", place.span)
        array, index = self.located(place.operands[0])
        if place.code == "deref":
            return Located(array, index)
        steps = self.subscript(place.operands[1])
        steps = steps if _count(place.type) == 1 else binary("mul", steps, Text(str(_count(place.type))))
        return Located(array, steps if index == ZERO else binary("add", index, steps))

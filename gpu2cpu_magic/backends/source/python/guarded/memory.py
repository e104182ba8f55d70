"""Pointers that know their arrays, and a guard on each access.

NumPy's subscripts would not do: Numba checks none, and counts a negative one from the end. So a pointer is a
*fat pointer*, of its array's start, size and tag and an offset in bytes, and each access is a call:

    __shared__ float tile[64];            tile = in_scratch(here, 8448, 256, 3)
    tile[t] = x[i];                =>     write(step(tile, t, 4), read(step(x, i, 4), float32, here, 0), ...)

The last number is the access's *site*, by which a fault names its line. A cast, or a pointer to a member,
only moves the offset, so this takes some kernels that the translation refuses.
"""

from .....diagnostics import Span
from .....ir.nodes import MOST_THREADS, Constant
from .....ir.types import Array, Pointer, Struct, Type, round_up
from ....cpu import layout
from ....cpu.layout import Manifest, Named, Site, SiteKind, Space
from ...pointers import sources_of
from ...tree import Expression, Name, Node
from ...writer import Text, call, counts_of
from ..expressions import choice, type_name
from .arithmetic import ExactArithmetic

HERE = Text("here")  # The running thread: see `intrinsics.py`.
MOST_ON_THE_STACK = 1024  # Bytes of one variable.
POINTER_BYTES = 32


def number(value: int) -> Text:
    return Text(str(int(value)))


class GuardedMemory(ExactArithmetic):
    """Writes pointers and accesses, and fills in `manifest` with the memory and the sites that they need."""

    manifest: Manifest
    spellings: dict[Name, str]  # The user's own names, which the file may have to change.
    first_variable: int  # The word of the launch record that has the first variable's address.
    sites: dict[Site, int]

    def site(self, kind: SiteKind, span: Span | None, width: int = 0, text: str | None = None) -> Text:
        """The number by which the code reports on an operation."""
        site = Site(kind, span, width, text, unit=width if kind == "atomic" else 0)
        return number(self.sites.setdefault(site, len(self.sites)))

    # ---- Variables

    def is_in_memory(self, name: Name) -> bool:
        """Whether the file has a pointer to the variable, and not the variable itself."""
        return bool(name.variable) or isinstance(name.type, Array | Struct) or name in self.address_taken

    def tag(self, name: str, content: Type, space: Space, is_argument: bool = False) -> int:
        """The number by which a fault names an array."""
        counts, element = counts_of(content), content
        while isinstance(element, Array):
            element = element.element
        is_dynamic = not (content.size or is_argument)
        named = Named(name, max(element.size, 1), counts[1:], is_argument, is_dynamic, bool(counts), space)
        self.manifest.named.append(named)
        return len(self.manifest.named)

    def reserve(self, size: int, alignment: int = 1) -> int:
        """The offset of new scratch memory."""
        offset = round_up(self.manifest.scratch_bytes, alignment)
        self.manifest.scratch_bytes = round_up(offset + size, layout.CACHE_LINE)
        return offset

    def allocation(self, name: Name) -> Text:
        """A pointer to the memory of a variable. For a slot, that is the first thread's."""
        size, spelling = name.type.size, self.spellings[name]
        if name.variable and name.kind != "shared":
            if name.variable.name not in self.manifest.variables:
                self.manifest.variables.append(name.variable.name)
            word = self.first_variable + self.manifest.variables.index(name.variable.name)
            tag = self.tag(spelling, name.type, "global")
            return call(
                "variable", HERE, *map(number, (word, size, -tag if name.kind == "constant" else tag))
            )
        tag = self.tag(spelling, name.type, "shared" if name.kind == "shared" else "local")
        if name.is_dynamic:
            return call("dynamic_shared", HERE, Text("DYNAMIC_START"), number(tag))
        is_small = size <= MOST_ON_THE_STACK and name.type.alignment <= layout.CACHE_LINE
        if is_small and name.kind not in ("shared", "slot"):
            return call("on_stack", number(size), number(tag))
        offset = self.reserve(size * MOST_THREADS if name.kind == "slot" else size, name.type.alignment)
        return call("in_scratch", HERE, *map(number, (offset, size, tag)))

    def slots(self, type: Type) -> Text:
        """An array with a number or a pointer for each thread."""
        if isinstance(type, Pointer):
            return call("pointer_slots", HERE, number(self.reserve(POINTER_BYTES * MOST_THREADS)))
        start = call("scratch_at", HERE, number(self.reserve(type.size * MOST_THREADS)))
        return call("carray", start, Text("threads"), Text(self.dtype(type)))

    # ---- Pointers

    def text(self, expression: Expression) -> Text:
        return self.pointer(expression) if isinstance(expression.type, Pointer) else super().text(expression)

    def pointer(self, pointer: Expression) -> Text:
        match pointer:
            case Constant():
                return Text("null()")
            case Node(code="choice", operands=operands):
                return choice(*map(self.text, operands))
            case Node(code="cast", operands=(source,)):
                return self.pointer(source)
            case Node(code="address_of" | "start", operands=(place,)):
                return self.address_of(place)
        return self.place(pointer)

    def address_of(self, place: Expression) -> Text:
        match place:
            case Name(kind="slot"):
                return call("own", Text(place.text), Text("thread"))
            case Name():
                return Text(place.text)
            case Node(code="at", operands=(pointer, subscript)):
                return call("step", self.pointer(pointer), self.text(subscript), number(place.type.size))
            case Node(code="member", operands=(owner,)):
                assert isinstance(owner.type, Struct)
                offset = owner.type.fields[place.detail].offset
                return call("step", self.address_of(owner), number(offset), number(1))
            case Node(code="volatile", operands=(inner,)):
                return self.address_of(inner)
        assert isinstance(place, Node) and place.code == "deref"
        return self.pointer(place.operands[0])

    # ---- Accesses

    def place(self, place: Expression) -> Text:
        if isinstance(place, Name) and not self.is_in_memory(place):
            return Text(f"{place.text}[thread]" if place.kind == "slot" else place.text)
        return call("read", self.address_of(place), *self._guard("read", place))

    def assignment(self, target: Expression, value: Expression, is_new: bool) -> str:
        if not isinstance(target, Name) or self.is_in_memory(target):
            return call(
                "write", self.address_of(target), self.text(value), *self._guard("write", target)
            ).text
        if isinstance(target.type, Pointer):
            return f"{self.place(target).text} = {self.pointer(value).text}"
        return super().assignment(target, value, is_new)

    def _guard(self, kind: SiteKind, place: Expression) -> tuple[Text, Text, Text]:
        """The last arguments of an access."""
        span = place.span if isinstance(place, Node) else None
        return Text(type_name(place.type)), HERE, self.site(kind, span, place.type.size)

    def special(self, node: Node) -> Text:
        if node.code == "address":
            return call("address", self.pointer(node.operands[0]), HERE)
        if node.code != "atomic":
            return super().special(node)
        roots = self.pointers.roots(sources_of(node.operands[0]))
        is_private = all(root and root.kind == "shared" for root in roots)
        name = f"atomic_{node.detail}_{'shared_' if is_private else ''}{node.type}"
        self.helpers[name] = f"{name} = atomic({node.detail!r}, {str(node.type)!r}, {is_private=})"
        pointer, *values = map(self.text, node.operands)
        return call(name, pointer, HERE, self.site("atomic", node.span, node.type.size), *values)

"""The OpenCL that the `opencl` target runs. As on the CPU, every access is guarded.

A device may be the CPU itself, in this process, where a stray write would end the notebook. So this differs
from the translation that users read. Each array comes as a buffer, an offset and a size, and each access goes
through a helper, which compares its address with the arrays that `pointers.py` says it may be in:

    x[i]     =>     read_global_float_1(&x[i], faults, site, tag, (size_t)x, x_bytes)

Mistakes go to a last buffer, `faults`, which has the layout of one `Worker`, so the CPU's messages serve
here.
"""

from dataclasses import replace
from math import prod

from ....ir.nodes import Constant, Program
from ....ir.types import I32, VOID, Array, Pointer, Type, scalar_of
from ...cpu.layout import Fault, Named, Site, SiteKind, Worker
from .. import tree
from ..pointers import holders_of
from ..tree import Expression, Name, Node, SourceFunction, Statement, node_of, pointer_to
from ..writer import Text, counts_of
from .expressions import PREFIX
from .opencl import OpenCLWriter

RECORD = f"""__global long *fault = faults + {Worker.FAULTS.value} + site * {Fault.WORDS.value};
if (fault[0] > 1 << 30 || atomic_inc((__global int *)fault)) return;
for (int axis = 0; axis < 3; axis++) fault[{Fault.BLOCK_INDEX.value} + axis] = get_group_id(axis);
fault[{Fault.RANK.value}] =
    (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
fault[{Fault.BASE.value}] = base, fault[{Fault.SIZE.value}] = size;
fault[{Fault.TAG.value}] = tag, fault[{Fault.OFFSET.value}] = offset;"""
IS_INSIDE = "(size{k} >= sizeof *at && (size_t)at - base{k} <= size{k} - sizeof *at)"
SOME_BASE = 1 << 32  # A message needs only to know that the pointer was not null.

# The operations that C leaves undefined for some operands, as total functions that give the IR's results.
TOTAL = {
    "div": "return !y ? -1 : ({type})-1 < 0 && y == -1 ? 0ul - x : x / y;",
    "rem": "return !y ? x : ({type})-1 < 0 && y == -1 ? 0 : x % y;",
    "shl": "return (uint)y < {bits} ? x << (uint)y : 0;",
    "shr": "return (uint)y < {bits} ? x >> (uint)y : x < 0 ? -1 : 0;",
}


class GuardedWriter(OpenCLWriter):
    """Writes one kernel. `sites` and `named` are what the numbers in its faults refer to."""

    form = replace(OpenCLWriter.form, is_guarded=True)
    reserved = OpenCLWriter.reserved + r"|faults|dynamic_bytes|\w+_(buffer|offset|bytes)"

    def __init__(self, program: Program) -> None:
        self.sites: list[Site] = []
        self.named: list[Named] = []
        self._tags: dict[Name, int] = {}
        self._target: Expression | None = None  # The place that is being assigned to.
        super().__init__([program])

    def adjust(self, routine: SourceFunction) -> None:
        super().adjust(routine)

        def total(part: Expression) -> Expression:
            node = node_of(part, *TOTAL)
            if not node or not scalar_of(node.type).is_integer:
                return part
            second = node.operands[1]
            limit = scalar_of(node.type).bits if node.code in ("shl", "shr") else float("inf")
            is_safe = isinstance(second, Constant) and 0 < second.value < limit
            return node if is_safe else replace(node, code=f"total_{node.code}")

        tree.rewrite(routine.body, total)

    def is_fixed(self, name: Name) -> bool:
        return tree.string_in(name) is not None

    def space_of_root(self, root: Name | None) -> str:
        is_buffer = root and root.kind == "constant" and not self.is_fixed(root)
        return "__global" if is_buffer else super().space_of_root(root)

    def write_variable(self, name: Name) -> None:
        pass

    def arrays(self, kernel: SourceFunction) -> list[Name]:
        return [name for name in kernel.parameters if isinstance(name.type, Pointer)] + self.extras(kernel)

    def parameters(self, kernel: SourceFunction) -> list[str]:
        """The numbers and structs, then three for each array, then what every kernel has."""
        plain = [self.declaration(name) for name in kernel.parameters if not isinstance(name.type, Pointer)]
        arrays = [
            f"__global char *{name.text}_buffer, long {name.text}_offset, long {name.text}_bytes"
            for name in self.arrays(kernel)
        ]
        return [*plain, *arrays, "__local uint4 *dynamic_shared, long dynamic_bytes, __global long *faults"]

    def block(self, block: list[Statement]) -> None:
        for array in self.arrays(self.routine) if block is self.kernels[0].body else ():
            pointer = Pointer(array.unit)
            start = self.cast(pointer, Text(f"({array.text}_buffer + {array.text}_offset)"), "__global")
            self.put(f"{self.declared(pointer, array.text, '__global')} = {start.text};")
        super().block(block)

    def _site(self, kind: SiteKind, node: Node, text: str | None = None) -> int:
        self.sites.append(Site(kind, node.span, node.type.size, text))
        parameters = "__global long *faults, int site, long base, long size, int tag, long offset"
        self.helper("record_fault", VOID, parameters, RECORD)
        return len(self.sites) - 1

    def special(self, node: Node) -> Text:
        if node.code == "trap":
            return Text(f"record_fault(faults, {self._site('trap', node, node.detail)}, 0, 0, 0, 0)")
        if node.code.startswith("total_"):
            return self.by_helper(node, TOTAL[node.code.removeprefix("total_")])
        return super().special(node)

    def assignment(self, target: Expression, value: Expression) -> str:
        """Written out in full, so that the read of `x[i] += 1` is guarded as a read."""
        text = self.text(value).text
        volatile = node_of(target, "volatile")
        self._target = volatile.operands[0] if volatile else target
        place = self.text(target).text
        self._target = None
        return f"{place} = {text}"

    def accessed(self, place: Expression) -> Text:
        is_target = place is self._target
        self._target = None  # Any place inside this one is only read.
        if not isinstance(place, Node) or _is_surely_inside(place):
            return self.place(place)
        if is_target:
            return Text(f"*{self._guarded(place, 'write').text}", PREFIX)
        return self._guarded(place, "read")

    def spell_volatile(self, node: Node) -> Text:
        (place,) = node.operands
        if not isinstance(place, Node) or _is_surely_inside(place):
            return super().spell_volatile(node)
        kind: SiteKind = "write" if place is self._target else "read"
        self._target = None
        space = self.space_of(pointer_to(place, may_decay=False))
        address = self._guarded(place, kind, gives_pointer=True)
        return Text(f"*{self.cast(Pointer(place.type), address, f'volatile {space}').text}", PREFIX)

    def pointer_for_atomic(self, pointer: Expression) -> Expression:
        place = tree.place_at(pointer)
        if not isinstance(place, Node) or _is_surely_inside(place):
            return pointer
        return Name(self._guarded(place, "atomic").text, pointer.type, "value")

    def _guarded(self, place: Node, kind: SiteKind, gives_pointer: bool = False) -> Text:
        """A checked access. For a read it is the value, and otherwise the address to use."""
        roots = [root for root in self.pointers.roots(holders_of(place)) if root]
        space = self.space_of(pointer_to(place, may_decay=False))
        site = self._site(kind, place)
        guard = self._guard(place.type, space, len(roots), kind == "read" and not gives_pointer)
        address = self.cast(Pointer(place.type), Text(f"&{self.place(place).within(PREFIX)}", PREFIX), space)
        arguments = [address.text, "faults", str(site), str(self._tag(roots[0]) if roots else 0)]
        arguments += [bound for root in roots for bound in self._bounds(root)]
        return Text(f"{guard}({', '.join(arguments)})")

    def _guard(self, element: Type, space: str, arrays: int, reads: bool) -> str:
        """The name of the helper that checks an address against this many arrays."""
        type = self.declared(element)
        name = f"{'read' if reads else 'reach'}_{space.strip('_') or 'own'}_{type}_{arrays}"
        if name in self.helpers:
            return name
        test = f"({' || '.join(IS_INSIDE.format(k=k) for k in range(arrays)) or 'false'})"
        sink = "base0"
        if space == "__global":
            test += " && (size_t)at % sizeof *at == 0"
            sink = f"faults + {Worker.SINK.value}"
        details = f"base0 ? {SOME_BASE} : 0, size0, tag, (size_t)at - base0" if arrays else "0, 0, 0, 0"
        allowed, instead = ("*at", "0") if reads else ("at", f"({space} {type} *)({sink})")
        body = f"if ({test}) return {allowed};\nrecord_fault(faults, site, {details});\nreturn {instead};"
        bounds = "".join(f", size_t base{k}, long size{k}" for k in range(arrays))
        parameters = f"{space} {type} *at, __global long *faults, int site, int tag{bounds}"
        self.helper(name, element if reads else Pointer(element), parameters, body)
        if not reads:
            self.helpers[name] = f"{space} {self.helpers[name]}"
        return name

    def _bounds(self, root: Name) -> tuple[str, str]:
        """An array's address and its size in bytes, as text."""
        if root in self.arrays(self.routine):
            return f"(size_t){root.text}", f"{root.text}_bytes"
        if self.is_fixed(root):
            self.form.refuse("strings that are read character by character", root.span)
        start = root.text if isinstance(root.type, Array) else f"&{root.text}"
        return f"(size_t){start}", str(root.type.size or "dynamic_bytes")

    def _tag(self, root: Name) -> int:
        if root not in self._tags:
            counts = counts_of(root.unit)
            is_array, is_argument = isinstance(root.type, Pointer | Array), isinstance(root.type, Pointer)
            name = root.text.removeprefix("given_").rstrip("_")
            size = max(root.unit.size // prod(counts), 1)
            self.named.append(Named(name, size, counts, is_argument, not root.type.size, is_array))
            self._tags[root] = len(self.named)
        return self._tags[root]


def _is_surely_inside(place: Node) -> bool:
    """Whether a place is part of a variable, reached only by constant subscripts that are in range."""

    def is_fixed(part: Expression) -> bool:
        element = node_of(part, "at", "deref")
        if not element:
            return True
        start = node_of(element.operands[0], "start")
        subscript = element.operands[1] if element.code == "at" else Constant(I32, 0)
        if not start or not isinstance(subscript, Constant):
            return False
        return 0 <= subscript.value < counts_of(start.operands[0].type)[0]

    return isinstance(tree.owner_of(place), Name) and all(map(is_fixed, tree.parts_of(place)))

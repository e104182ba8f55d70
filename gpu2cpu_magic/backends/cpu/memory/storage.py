"""Decides where everything that a kernel names is kept, and fills in the manifest as it goes.

Arguments and `__device__` variables are reached through the launch record. Shared memory, slots and large
local arrays are in the *scratch* memory that each core has.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

from ....analysis.points_to import Origin, PointsTo, Unknown, is_private, size_of
from ....analysis.ranges import Ranges
from ....analysis.short_loops import short_loops
from ....diagnostics import CompileError, Diagnostic
from ....ir.nodes import MOST_THREADS, Constant, Op, Operand, Program, Value, Variable, regions_within
from ....ir.operations import POINTER_STEPS, accesses_memory, waits_for_grid
from ....ir.types import Array, PerThread, Struct, Type, is_pointer, target_of
from ..layout import (
    CACHE_LINE,
    MARGIN,
    MOST_ARGUMENT_WORDS,
    MOST_LANES,
    Launch,
    Manifest,
    Named,
    Reachable,
    Site,
    SiteKind,
    round_up,
)

MOST_LOCAL_BYTES = 512 * 1024  # For each thread, as on a GPU.
LONG_KERNEL = 1500  # Operations. Past this, shorter code is chosen over quicker, to keep compile time linear.


@dataclass(frozen=True, slots=True)
class Reserved:
    """Scratch memory for one allocation. `pitch` and `row` are those of `Allocation`."""

    offset: int
    pitch: int = 0
    row: int = 1


def content_of(origin: Value) -> Type:
    """The type of the variable that a `local` or an `own` points to."""
    assert origin.op
    if origin.op.code == "local":
        return origin.op.attributes["content"]
    slots = origin.op.operands[0].type
    assert isinstance(slots, PerThread)
    return slots.element


def unit_of(op: Op) -> int:
    """See `Site.unit`. Unless a kernel is observed, only its atomics need be aligned."""
    return int(op.attributes.get("unit", target_of(op.operands[0].type).size if op.code == "atomic" else 0))


def identity(origin: Origin) -> Origin:
    """Each thread loop has an `own` for the same slots, and they are all one allocation."""
    if isinstance(origin, Value) and origin.op and origin.op.code == "own":
        assert isinstance(origin.op.operands[0], Value)
        return origin.op.operands[0]
    return origin


class Storage:
    def __init__(self, program: Program) -> None:
        self.program, self.origins, self.ranges = program, PointsTo(program), Ranges(program)
        self.short_loops = short_loops(program, self.ranges)
        block = program.block
        self.threads = block[0] * block[1] * block[2] if block else MOST_THREADS
        self.slot_count = round_up(self.threads, MOST_LANES) + MOST_LANES  # A group may overhang the block.
        is_resumable = any("resumable" in op.attributes for op in program.walk())
        self.manifest = Manifest(needs_table=self.origins.has_unknown, is_resumable=is_resumable)
        self.manifest.may_run_long = any(op.code in ("while", "call", "printf") for op in program.walk())
        self.manifest.is_cooperative = any(map(waits_for_grid, program.walk()))
        self.words: dict[Origin, int] = {}
        self._tags: dict[Origin, int] = {}
        self._reserved: dict[Origin, Reserved] = {}
        self._escaped = set(map(identity, self.origins.escaped))
        self._widths = self._access_widths()
        self.runs = _runs(program)
        self.is_long = sum(1 for _ in program.walk()) > LONG_KERNEL
        # Dynamic shared memory starts wherever the last allocation ends.
        dynamic = [variable.content.alignment for variable in program.variables() if variable.is_dynamic]
        self._step = max([CACHE_LINE, *dynamic])
        self.reserve(MARGIN)
        self._place_arguments()
        self.manifest.shared_end = self.manifest.scratch_bytes
        self._check_local_memory()

    @cached_property
    def local_alignment(self) -> int:
        """The largest alignment of any of a thread's own variables."""
        contents = (content_of(op.result) for op in self.program.walk() if op.code == "local")
        return max((content.alignment for content in contents), default=1)

    def _place_arguments(self) -> None:
        word: int = Launch.ARGUMENTS
        for position, parameter in enumerate(self.program.kernel.body.parameters):
            self.words[parameter] = word
            word += 2 if is_pointer(parameter.type) else 1
            declared = self.program.signature[position].name if self.program.signature else parameter.name
            element = target_of(parameter.type) if is_pointer(parameter.type) else parameter.type
            is_copy = self.program.signature and isinstance(self.program.signature[position].type, Struct)
            content = element if is_copy else Array(element, 0)
            self._tags[parameter] = self.new_tag(declared, content, is_argument=True)
            if parameter in self.origins.written:
                self.manifest.written.append(position)
        for variable in self.program.variables():
            if variable.space != "shared":
                self.words[variable] = word + len(self.manifest.variables)
                self.manifest.variables.append(variable.name)
            elif not variable.is_dynamic:
                self._reserved[variable] = Reserved(
                    self.reserve(variable.content.size, variable.content.alignment)
                )
                self._allow(variable, 1, variable.content.size)
        if word + len(self.manifest.variables) > Launch.ARGUMENTS + MOST_ARGUMENT_WORDS:
            message = (
                f"this kernel uses more than {MOST_ARGUMENT_WORDS // 2:,} parameters, variables and strings"
            )
            raise CompileError(Diagnostic(message, self.program.kernel.span, "limit"))

    def _check_local_memory(self) -> None:
        made = [op for op in self.program.walk() if op.code in ("local", "own")]
        sizes = {identity(op.result): (size_of(op.result) or 0, op.span) for op in made}
        if (total := sum(size for size, _ in sizes.values())) > MOST_LOCAL_BYTES:
            message = (
                f"each thread needs {total:,} bytes of local memory, and the most is {MOST_LOCAL_BYTES:,}"
            )
            raise CompileError(Diagnostic(message, max(sizes.values(), key=lambda each: each[0])[1], "limit"))

    def finish(self) -> Manifest:
        """Dynamic shared memory goes last."""
        dynamic = [each for each in self.program.variables() if each.is_dynamic and each in self._escaped]
        if dynamic:
            self.manifest.reachable.append(
                Reachable(self.manifest.scratch_bytes, 1, 0, -1, self.tag(dynamic[0]))
            )
        return self.manifest

    def reserve(self, size: int, alignment: int = 1) -> int:
        """The offset of new scratch memory. A gap follows, so that its end is no other allocation's start."""
        offset = round_up(self.manifest.scratch_bytes, alignment)
        self.manifest.scratch_bytes = round_up(offset + size + 1, self._step)
        return offset

    def new_tag(self, name: str, content: Type, is_argument: bool = False) -> int:
        counts: list[int] = []
        is_dynamic = not content.size and not is_argument
        while isinstance(content, Array):
            counts.append(content.count)
            content = content.element
        named = Named(
            name.partition(".")[0],
            max(content.size, 1),
            tuple(counts[1:]),
            is_argument,
            is_dynamic,
            bool(counts),
        )
        self.manifest.named.append(named)
        return len(self.manifest.named)

    def tag(self, origin: Value | Variable) -> int:
        key = identity(origin)
        if key not in self._tags:
            tag = self.new_tag(
                origin.name, origin.content if isinstance(origin, Variable) else content_of(origin)
            )
            if is_private(origin):
                space: Any = "shared" if isinstance(origin, Variable) else "local"
                self.manifest.named[-1] = replace(self.manifest.named[-1], space=space)
            self._tags[key] = -tag if isinstance(origin, Variable) and origin.space == "constant" else tag
        return self._tags[key]

    def site(self, kind: SiteKind, op: Op, width: int = 0, text: str | None = None) -> int:
        self.manifest.sites.append(
            Site(kind, op.span, width, text, unit_of(op), op.attributes.get("marks", ()))
        )
        return len(self.manifest.sites) - 1

    def shared(self, variable: Variable) -> Reserved:
        return self._reserved[variable]

    def private(self, origin: Value, copies: int) -> Reserved:
        """Where the `copies` of a thread's own variable are."""
        key, size = identity(origin), content_of(origin).size
        if key not in self._reserved:
            if width := self.interleaving(origin):
                self._reserved[key] = Reserved(self.reserve(size * copies), width, copies)
            else:
                alignment = max(content_of(origin).alignment, 16)
                pitch = round_up(size + 1, alignment)
                self._reserved[key] = Reserved(self.reserve(pitch * copies, alignment), pitch)
                self._allow(origin, copies, size)
        return self._reserved[key]

    def _allow(self, origin: Value | Variable, copies: int, size: int) -> None:
        if identity(origin) in self._escaped:
            reserved = self._reserved[identity(origin)]
            self.manifest.reachable.append(
                Reachable(reserved.offset, copies, reserved.pitch, size, self.tag(origin))
            )

    def interleaving(self, origin: Value) -> int:
        """The width of a private array's elements if they can be interleaved with other threads', else 0."""
        widths, distances = self._widths[identity(origin)]
        width = min(widths, default=0)
        return width if width and len(widths) == 1 and not any(each % width for each in distances) else 0

    def _access_widths(self) -> dict[Origin, tuple[set[int], set[int]]]:
        """For each allocation, how wide its accesses are and how far its pointers step.

        A width of 0 says that the code looks at an address, or mixes it with those of other allocations.
        """
        found: dict[Origin, tuple[set[int], set[int]]] = defaultdict(lambda: (set(), set()))
        for op in self.program.walk():
            parameters = [each for region in op.regions for each in region.parameters]
            for value in (*op.results, *parameters):
                if len(origins := self.origins.of(value)) > 1:
                    for origin in origins:
                        found[identity(origin)][0].add(0)
            for position, pointer in enumerate(op.operands):
                for origin in self.origins.of(pointer) if is_pointer(pointer.type) else ():
                    (widths, distances), target = found[identity(origin)], target_of(pointer.type)
                    if accesses_memory(op) and position == 0:
                        widths.add(target.size)
                    elif op.code == "field" and isinstance(target, Struct):
                        distances.add(target.fields[op.detail].offset)
                    elif op.code == "index":
                        distances.add(target.size)
                    elif op.code not in (*POINTER_STEPS, "yield", "while", "select", "put"):
                        widths.add(0)
        return found

    def home(self, pointer: Operand) -> Origin:
        """The allocation that a pointer is measured from, so that only its offset need be carried around.

        A pointer that is either null or into one shared allocation has a home too: null is far outside it.
        """
        origins = self.origins.of(pointer)
        real = [each for each in origins if not isinstance(each, Constant)]
        if len(real) != 1:
            return Unknown.ANYWHERE
        is_own = isinstance(real[0], Value) and real[0].op
        return Unknown.ANYWHERE if is_own and (len(origins) > 1 or self.manifest.is_resumable) else real[0]

    def is_private(self, pointer: Operand) -> bool:
        """Whether no other core can reach what it points to."""
        return all(map(is_private, self.origins.of(pointer)))

    def is_surely_inside(self, pointer: Operand) -> bool:
        """Whether an access needs no guard, in any lane."""
        size, (low, high) = size_of(self.origins.only(pointer)), self.ranges.of(pointer)
        return size is not None and low >= 0 and high + target_of(pointer.type).size <= size


def _runs(program: Program) -> dict[Op, list[Op]]:
    """The run that each access is in. A copy of a loop has the same numbers, and runs of its own."""
    runs: dict[Op, list[Op]] = {}
    for region in regions_within(program.block_body):
        for number, neighbours in groupby(region.ops, lambda op: op.attributes.get("run")):
            run = list(neighbours)
            if number and len(run) > 1 and [op.attributes["place"] for op in run] == list(range(len(run))):
                runs |= dict.fromkeys(run, run)
    return runs

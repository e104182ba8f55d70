"""Decides where everything that a kernel names is kept, and fills in the manifest as it goes.

Arguments and `__device__` variables are reached through the launch record. Small local arrays are on the
stack. All else is in the *scratch* memory that each core has, and that its blocks use one after another:

    margin | shared variables | slots, large local arrays, frames | dynamic shared memory | margin

The margins let inactive lanes overhang a shared array, so that a tile's edge needs no masked access.
"""

from dataclasses import dataclass
from functools import cached_property

from llvmlite import ir

from ....analysis.after_free import after_free
from ....analysis.interleaving import Interleaving, canonical
from ....analysis.not_nan import never_nan
from ....analysis.points_to import Origin, PointsTo, Unknown, is_private, size_of
from ....analysis.ranges import Ranges
from ....analysis.runs import marked_runs
from ....analysis.short_loops import short_loops
from ....diagnostics import CompileError, Diagnostic
from ....ir.nodes import MOST_THREADS, Constant, Op, Operand, Program, Value, Variable
from ....ir.operations import HEAP_OPERATIONS, waits_for_grid
from ....ir.types import Array, PerThread, Struct, Type, is_pointer, round_up, scalar_of, target_of
from .. import layout
from ..layout import Launch, Manifest, Named, Reachable, Site, SiteKind, Space
from .private_copies import PrivateCopy, Word

MOST_LOCAL_BYTES = 512 * 1024  # For each thread, as on a GPU.
SWIZZLED = 1024  # Code that flips the low bits of a shared address counts on its array being this aligned.
LONG_KERNEL = 1500  # Operations. Past this, shorter code is chosen over quicker, to keep compile time linear.

Slots = list[tuple[int, ir.Type]]  # The offset and the type of each part's array: see `slots.py`.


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
    """What the address of an access must be a multiple of, or 0: see `Site.unit`.

    Unless a kernel is observed, only its atomics need be aligned.
    """
    return int(op.attributes.get("unit", target_of(op.operands[0].type).size if op.code == "atomic" else 0))


class Storage:
    """The analyses of one kernel, and the memory that it has been given so far."""

    def __init__(self, program: Program) -> None:
        self.program, self.points_to, self.ranges = program, PointsTo(program), Ranges(program)
        self.short_loops = short_loops(program, self.ranges)
        block = program.block
        self.threads = block[0] * block[1] * block[2] if block else MOST_THREADS
        # The last group of lanes may overhang the block.
        self.slot_count = round_up(self.threads, layout.MOST_LANES) + layout.MOST_LANES
        is_resumable = any("resumable" in op.attributes for op in program.walk())
        uses_heap = any(op.code in HEAP_OPERATIONS for op in program.walk())
        spawns = any(op.code == "spawn" for op in program.walk())
        needs_table = self.points_to.has_unknown or uses_heap or spawns
        self.manifest = Manifest(needs_table=needs_table, uses_heap=uses_heap, is_resumable=is_resumable)
        self.manifest.spawns = spawns
        self.manifest.is_ordered = is_resumable or "safe_spins" in program.kernel.body.ops[-1].attributes
        self.manifest.may_run_long = any(op.code in ("while", "call", "printf") for op in program.walk())
        self.manifest.is_cooperative = any(map(waits_for_grid, program.walk()))
        self.has_coroutines = is_resumable or bool(program.functions)
        calls = (op for op in program.walk() if op.code == "call")
        self._in_calls = {
            origin for call in calls for given in call.operands for origin in self.points_to.of(given)
        }
        self.words: dict[Origin, int] = {}  # Where each argument and variable is in the launch record.
        self.shared_offsets: dict[Variable, int] = {}
        self.named_slots: dict[str, Slots] = {}
        self._tags: dict[Origin, int] = {}
        self._reserved: dict[Origin, Reserved] = {}
        self._escaped = set(map(canonical, self.points_to.escaped))
        self.interleaving = Interleaving(program, self.points_to).width_of
        self.after_free = after_free(program)
        self.runs = marked_runs(program)
        self.never_nan = never_nan(program)
        self.is_long = sum(1 for _ in program.walk()) > LONG_KERNEL
        # Dynamic shared memory starts wherever the last allocation ends.
        dynamic = [variable.content.alignment for variable in program.variables() if variable.is_dynamic]
        takes_addresses = any((op.code, op.detail) == ("address", "shared") for op in program.walk())
        self._step = max([SWIZZLED if takes_addresses else layout.CACHE_LINE, *dynamic])
        self.reserve(layout.MARGIN)
        self._place_arguments()
        self.manifest.shared_end = self.manifest.scratch_bytes
        self._check_local_memory()
        self.private_copies = self._place_private_copies()
        self.lock_note = self.reserve(layout.WORD) if self.private_copies else 0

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
            self._tags[parameter] = self._new_tag(declared, content, "global", is_argument=True)
            if parameter in self.points_to.written:
                self.manifest.written.append(position)
        copies = self.program.kernel.body.ops[-1].attributes.get("lanes", 1)  # If the lanes are blocks.
        for variable in self.program.variables():
            if variable.space != "shared":
                self.words[variable] = word + len(self.manifest.variables)
                self.manifest.variables.append(variable.name)
            elif not variable.is_dynamic:
                size = variable.content.size
                offset = self.shared_offsets[variable] = self.reserve(
                    size * copies, variable.content.alignment
                )
                if variable in self._escaped:
                    self.manifest.reachable.append(Reachable(offset, 1, 0, size, self.tag(variable)))
        if word + len(self.manifest.variables) > Launch.ARGUMENTS + layout.MOST_ARGUMENT_WORDS:
            most = layout.MOST_ARGUMENT_WORDS // 2
            message = f"this kernel uses more than {most:,} parameters, variables and strings"
            raise CompileError(Diagnostic(message, self.program.kernel.span, "limit"))

    def _place_private_copies(self) -> dict[Value | Variable, PrivateCopy]:
        """The arrays that each core may have to itself."""
        copies = {}
        for op in self.program.walk():
            array = self.home(op.operands[0]) if "combined" in op.attributes else None
            if isinstance(array, Value | Variable) and array not in copies:
                copies[array] = PrivateCopy(
                    op.detail, scalar_of(op.result.type), self.reserve(Word.COUNT * layout.WORD)
                )
        return copies

    def _check_local_memory(self) -> None:
        variables = {canonical(op.result): op for op in self.program.walk() if op.code in ("local", "own")}
        sizes = {op: size_of(op.result) or 0 for op in variables.values()}
        total = sum(sizes.values())
        if total > MOST_LOCAL_BYTES:
            needed = f"each thread needs {total:,} bytes of local memory"
            largest = max(sizes, key=sizes.__getitem__)
            message = f"{needed}, and the most is {MOST_LOCAL_BYTES:,}"
            raise CompileError(Diagnostic(message, largest.span, "limit"))

    def finish(self) -> Manifest:
        """Places dynamic shared memory, after all else, and gives the completed manifest."""
        for variable in self.program.variables():
            if variable.is_dynamic and variable in self._escaped:
                start = self.manifest.scratch_bytes
                self.manifest.reachable.append(Reachable(start, 1, 0, -1, self.tag(variable)))
                break
        return self.manifest

    def reserve(self, size: int, alignment: int = 1) -> int:
        """The offset of new scratch memory. A gap follows, so that its end is no other allocation's start."""
        offset = round_up(self.manifest.scratch_bytes, alignment)
        self.manifest.scratch_bytes = round_up(offset + size + 1, self._step)
        return offset

    def _new_tag(self, name: str, content: Type, space: Space, is_argument: bool = False) -> int:
        is_dynamic = not content.size and not is_argument
        counts: list[int] = []
        while isinstance(content, Array):
            counts.append(content.count)
            content = content.element
        name, size, rows = name.partition(".")[0], max(content.size, 1), tuple(counts[1:])
        self.manifest.named.append(Named(name, size, rows, is_argument, is_dynamic, bool(counts), space))
        return len(self.manifest.named)

    def tag(self, origin: Value | Variable) -> int:
        """The number by which generated code knows an allocation. It is negative if that is read-only."""
        key = canonical(origin)
        if key not in self._tags:
            if isinstance(origin, Value):
                self._tags[key] = self._new_tag(origin.name, content_of(origin), "local")
            else:
                space: Space = "shared" if origin.space == "shared" else "global"
                tag = self._new_tag(origin.name, origin.content, space)
                self._tags[key] = -tag if origin.space == "constant" else tag
        return self._tags[key]

    def site(self, kind: SiteKind, op: Op, width: int = 0, text: str | None = None) -> int:
        """Adds a `Site` for the operation, and gives the number by which generated code reports it."""
        marks = op.attributes.get("marks", ())
        self.manifest.sites.append(Site(kind, op.span, width, text, unit_of(op), marks))
        return len(self.manifest.sites) - 1

    def private(self, origin: Value, copies: int) -> Reserved:
        """Where the `copies` of a thread's own variable are. They are interleaved, if they can be."""
        key = canonical(origin)
        if key not in self._reserved:
            if width := self.interleaving(origin):
                self._reserved[key] = Reserved(self.reserve(content_of(origin).size * copies), width, copies)
            else:
                self._reserved[key] = self.reserve_apart(origin, copies)
        return self._reserved[key]

    def reserve_apart(self, origin: Value, copies: int) -> Reserved:
        """Room for copies of a thread's own variable, one after another, with a gap after each."""
        content, tag = content_of(origin), self.tag(origin)
        alignment = max(content.alignment, 16)
        pitch = round_up(content.size + 1, alignment)
        offset = self.reserve(pitch * copies, alignment)
        if canonical(origin) in self._escaped:
            self.manifest.reachable.append(Reachable(offset, copies, pitch, content.size, tag))
        return Reserved(offset, pitch)

    def home(self, pointer: Operand) -> Origin:
        """The one allocation that a pointer is always in, or else `Unknown.ANYWHERE`.

        A pointer with such a *home* need carry only its offset through phis and slots. One that is either
        null or in an allocation that threads share has a home too: null is then an offset far outside it.
        """
        origins = self.points_to.of(pointer)
        real = [origin for origin in origins if not isinstance(origin, Constant)]
        if len(real) != 1:
            return Unknown.ANYWHERE
        is_own = isinstance(real[0], Value) and real[0].op
        may_change_frames = self.manifest.is_resumable or real[0] in self._in_calls
        return Unknown.ANYWHERE if is_own and (len(origins) > 1 or may_change_frames) else real[0]

    def is_private(self, pointer: Operand) -> bool:
        """Whether no other core can reach what it points to."""
        return all(map(is_private, self.points_to.of(pointer)))

    def is_fixed(self, access: Op) -> bool:
        """Whether its array has a size that is known now."""
        return size_of(self.points_to.only(access.operands[0])) is not None

    def needs_no_guard(self, access: Op) -> bool:
        """Whether a pass has checked the access's bounds ahead, or ranges prove it inside a fixed-size array.

        Most accesses to shared memory are proved in that way.
        """
        if access.attributes.get("guarded") == 0:
            return True
        pointer = access.operands[0]
        return self.ranges.is_inside(pointer, size_of(self.points_to.only(pointer)))

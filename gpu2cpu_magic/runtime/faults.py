"""Puts into words what went wrong in a launch.

A *site* is a place in generated code that can go wrong, such as a store with its bounds check. Each worker
has a record for each site, with the details of the first fault there and a count of them all. This module
reads those records afterwards, so that generated code need not build a message.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from ..backends.cpu.layout import MOST_FAULTS, Fault, Named, Site, Worker
from ..diagnostics import Access, Diagnostic, Span
from ..ir.nodes import Shape
from ..wording import plural
from .bounds_cures import bounds_cure
from .heap_blocks import history, is_block, is_freed, named_block
from .shapes import Configuration

MOST_MESSAGES = 5
NULL_PAGE = 1 << 16
VERBS = {"read": "reads", "write": "writes", "atomic": "updates", "free": "frees"}
READS_ZERO = "such a read gives 0"
FREE_ONLY_BLOCKS = "in a kernel, `free` and `delete` take only what a kernel's `malloc` or `new` gave"
LARGER_HEAP = "gpu2cpu_magic.reset_heap(size) empties it and sets its size"
SAME_BARRIER = "every thread of a block that has not returned must come to the same __syncthreads()"


@dataclass(frozen=True, slots=True)
class Occurrence:
    """The first time that a site went wrong, and how often it did."""

    site: Site
    record: Sequence[int]
    count: int

    @property
    def block(self) -> Sequence[int]:
        return self.record[Fault.BLOCK_INDEX : Fault.BLOCK_INDEX + 3]


def occurrences(sites: Sequence[Site], workers: np.ndarray[Any, Any]) -> list[Occurrence]:
    """The sites that went wrong, in each worker. `workers` has a row of words for each worker's record."""
    words = workers[:, Worker.FAULTS : Worker.FAULTS + len(sites) * Fault.WORDS]
    records = words.reshape(len(workers), len(sites), Fault.WORDS)
    return [
        Occurrence(sites[site], records[worker, site].tolist(), int(records[worker, site, Fault.COUNT]))
        for worker, site in np.argwhere(records[:, :, Fault.COUNT])
    ]


Explain = Callable[[str, Occurrence, list[Named], Configuration], Diagnostic]


def describe(
    faults: list[Occurrence],
    named: list[Named],
    launch: Configuration,
    is_checked: bool = False,
    explain: Explain | None = None,
    larger_heap: str = LARGER_HEAP,
) -> list[Diagnostic]:
    """A diagnostic for each place in the source that went wrong, however often it was inlined.

    Errors come before warnings, and each names the first thread in the grid's order. For the checker, all are
    errors and none is left out. `explain` stands in for `stray_access`. `larger_heap` is the cure for a
    full one.
    """
    refused = [fault.site.span for fault in faults if fault.site.kind == "allocate"]
    faults = [fault for fault in faults if fault.site.kind not in ("loop", "allocate")]
    by_place: dict[object, Occurrence] = {}
    for fault in sorted(faults, key=lambda fault: (fault.block[::-1], fault.record[Fault.RANK])):
        place = fault.site.span, fault.site.kind
        first = by_place.get(place)
        by_place[place] = replace(first, count=first.count + fault.count) if first else fault
    found = [_describe(fault, named, launch, explain or stray_access) for fault in by_place.values()]
    if refused:
        note = f"the device heap had no room, so the allocation at {refused[0]} gave null; {larger_heap}"
        found = [_with_note(fault, note) if fault.cause == "null-pointer" else fault for fault in found]
    if is_checked:
        found = list(map(_as_error, found))
    else:
        found = sorted(found, key=lambda diagnostic: diagnostic.severity)[:MOST_MESSAGES]
    if sum(fault.count for fault in faults if fault.site.kind in VERBS) >= MOST_FAULTS:
        message = f"the launch was stopped after {MOST_FAULTS:,} accesses outside their arrays"
        return [*found, Diagnostic(message, None, "out-of-bounds")]
    return found


def running_loops(faults: list[Occurrence]) -> list[Span]:
    """The loops that a launch was in when it was stopped, in the order of the source."""
    spans = {fault.site.span for fault in faults if fault.site.kind == "loop" and fault.site.span}
    return sorted(spans, key=lambda span: (span.source.name, span.start))


def interruption(kernel: str, loops: Sequence[Span]) -> str:
    """Says where an interrupted launch was."""
    lines = [f"the kernel `{kernel}` was interrupted"]
    for loop in loops:
        lines += [f"{loop}: note: this loop was still running", loop.excerpt()]
    return "\n".join(lines)


def _with_note(diagnostic: Diagnostic, note: str) -> Diagnostic:
    return replace(diagnostic, notes=(*diagnostic.notes, note))


def _as_error(diagnostic: Diagnostic) -> Diagnostic:
    notes = tuple(note for note in diagnostic.notes if note != READS_ZERO)
    return replace(diagnostic, severity="error", notes=notes)


def position(number: int, shape: Shape) -> Shape:
    """A thread's index from its rank, or a block's from its number."""
    width, height, _ = shape
    return number % width, number // width % height, number // (width * height)


def who(access: Access) -> str:
    """The thread that made an access, in words."""
    thread, block = (",".join(map(str, index)) for index in (access.thread, access.block))
    return f"thread ({thread}) of block ({block})"


def access_by(site: Site, thread: Shape, block: Shape, array: Named | None = None, offset: int = 0) -> Access:
    name, index = (array.name, subscripts(array, offset)) if array else (None, ())
    action = site.kind if site.kind in VERBS else "call"
    return Access(action, name, index, thread, block, site.span.line if site.span else None)


def _access_of(fault: Occurrence, launch: Configuration, array: Named | None = None) -> Access:
    x, y, z = fault.block
    thread = position(fault.record[Fault.RANK], launch.block)
    return access_by(fault.site, thread, (x, y, z), array, fault.record[Fault.OFFSET])


def _describe(fault: Occurrence, named: list[Named], launch: Configuration, explain: Explain) -> Diagnostic:
    site, access = fault.site, _access_of(fault, launch)
    match site.kind:
        case "trap" | "assert":
            found = Diagnostic(f"{who(access)}: {site.text}", site.span, "launch", cause=site.kind)
        case "recursion":
            message = f"{who(access)} is more than {site.text} calls deep"
            note = "does the recursion have a case that ends it?"
            found = Diagnostic(message, site.span, "launch", notes=(note,))
        case "barrier":
            message = f"{who(access)} waits at this barrier, while others wait at a different one"
            found = Diagnostic(message, site.span, "divergent-barrier", notes=(SAME_BARRIER,))
        case "misaligned":
            found = _misaligned(who(access), fault, named)
        case "free":
            found = _invalid_free(who(access), fault, named)
        case _:
            found = explain(f"{who(access)} {VERBS[site.kind]}", fault, named, launch)
    count = fault.count if site.kind in VERBS else 1  # The others end the launch, or miss some threads.
    return replace(found, count=count, accesses=found.accesses or (access,))


def _misaligned(thread: str, fault: Occurrence, named: list[Named]) -> Diagnostic:
    """Warns of a misaligned access, which the CPU made all the same. A program's heap has no names here."""
    site, tag, offset = fault.site, abs(fault.record[Fault.TAG]), fault.record[Fault.OFFSET]
    place = f"byte {offset} of {named[tag - 1].name}" if 0 < tag <= len(named) else "memory"
    message = f"{thread} {VERBS[str(site.text)]} {place}, whose address is not a multiple of {site.width}"
    notes = _alignment_cure(site.width), "a GPU stops the kernel here, with the error `misaligned address`"
    return Diagnostic(message, site.span, "misaligned", "warning", notes)


def _invalid_free(thread: str, fault: Occurrence, named: list[Named]) -> Diagnostic:
    """Describes a `free` of anything but the start of a live block."""
    span, tag, offset = fault.site.span, fault.record[Fault.TAG], fault.record[Fault.OFFSET]
    if not is_block(tag):
        what = named[abs(tag) - 1].name if 0 < abs(tag) <= len(named) else "memory"
        message = f"{thread} frees {what}, which is not on the device heap"
        return Diagnostic(message, span, "invalid-free", notes=(FREE_ONLY_BLOCKS,))
    name = named_block(tag, 0).name
    if offset:
        message = f"{thread} frees a pointer to byte {offset} of {name}, and not to its start"
        return Diagnostic(message, span, "invalid-free", notes=history(tag))
    return Diagnostic(f"{thread} frees {name} a second time", span, "use-after-free", notes=history(tag))


def _alignment_cure(width: int) -> str:
    return f"a GPU moves {width} bytes at once here; pad what comes before, or use a narrower type"


def stray_access(subject: str, fault: Occurrence, named: list[Named], launch: Configuration) -> Diagnostic:
    """Describes an access that failed its check. `subject` is such as "thread (...) of block (...) reads"."""
    base, _, tag, offset = fault.record[Fault.BASE : Fault.OFFSET + 1]
    if abs(base + offset) < NULL_PAGE or (tag and not base):
        message = f"{subject} through a null pointer"
        return Diagnostic(message, fault.site.span, "host-pointer", cause="null-pointer")
    if not tag:
        message = (
            f"{subject} address {(base + offset) % 2**64:#x}, which is in none of the arrays that were passed"
        )
        return Diagnostic(message, fault.site.span, "host-pointer")
    array = named_block(tag, fault.site.width) if is_block(tag) else named[abs(tag) - 1]
    if is_freed(tag):
        message = (
            f"{subject} {spelled(array.name, subscripts(array, offset))}, but {array.name} has been freed"
        )
        found = Diagnostic(message, fault.site.span, "use-after-free")
    else:
        found = _misuse(subject, fault, array, launch)
    notes = (*history(tag), *found.notes) if is_block(tag) else found.notes
    return replace(found, notes=notes, accesses=(_access_of(fault, launch, array),))


def _misuse(subject: str, fault: Occurrence, array: Named, launch: Configuration) -> Diagnostic:
    """Describes an access to a known array: one that is read-only, misaligned or out of bounds."""
    site = fault.site
    _, size, tag, offset = fault.record[Fault.BASE : Fault.OFFSET + 1]
    element = spelled(array.name, subscripts(array, offset))
    if 0 <= offset <= size - site.width:
        if tag < 0 and site.kind != "read":
            return Diagnostic(f"{subject} {element}, but {array.name} is read-only", site.span, "launch")
        message = f"{subject} byte {offset} of {array.name}, whose address is not a multiple of {site.unit}"
        return Diagnostic(message, site.span, "misaligned", notes=(_alignment_cure(site.unit),))

    count, index = size // array.element_size, offset // array.element_size
    extent = " x ".join(map(str, [count // prod(array.row_counts), *array.row_counts]))
    message = f"{subject} {element}, but {array.name} has {extent} {plural(count, 'element')}"
    if not array.is_array:
        message = f"{subject} byte {offset} of {array.name}, but {array.name} has {size} bytes"
    if site.width > array.element_size:
        message += f", and this access is {site.width} bytes wide"
    cure = _cure(fault, array, index, count, launch)
    notes = (cure,) if cure else ()
    if site.kind == "read":
        return Diagnostic(message, site.span, "out-of-bounds", "warning", (*notes, READS_ZERO))
    return Diagnostic(message, site.span, "out-of-bounds", notes=notes)


def _cure(fault: Occurrence, array: Named, index: int, count: int, launch: Configuration) -> str | None:
    """The likely cure for an access to `array[index]`, which has only `count` elements."""
    if array.is_dynamic:
        size = fault.record[Fault.SIZE]
        return f"the launch gave it {size} bytes; set that with kernel[grid, block, 0, shared_bytes]"
    index_in_grid = fault.block[0] * launch.block[0] + fault.record[Fault.RANK] % launch.block[0]
    if array.space == "shared" and fault.block[0] and index == index_in_grid:
        return f"each block has its own {array.name}; should the subscript be threadIdx.x?"
    if array.is_argument and array.is_array:
        return bounds_cure(fault.site, array.name, index, count, prod(launch.grid) * prod(launch.block))
    return None


def subscripts(array: Named, offset: int) -> tuple[int, ...]:
    """The subscripts of the element at that offset in bytes: (2, 5) for `tile[2][5]`."""
    index, inner = offset // array.element_size, []
    for count in reversed(array.row_counts):
        index, rest = divmod(index, count)
        inner.append(rest)
    return (index, *reversed(inner)) if array.is_array or index else ()


def spelled(name: str | None, index: Sequence[int]) -> str:
    """An element as it is written in C: `tile[2][5]`."""
    return f"{name}{''.join(f'[{subscript}]' for subscript in index)}"

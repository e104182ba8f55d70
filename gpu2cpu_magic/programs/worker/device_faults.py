"""A launch's faults in a program's terms, each with the error code that a GPU would give."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from ...backends.cpu.layout import Fault, Manifest, Named
from ...diagnostics import Diagnostic
from ...observers.checker.reports.unwritten import HOW_TO_SET
from ...runtime.faults import NULL_PAGE, READS_ZERO, Occurrence, describe, stray_access
from ...runtime.heap_blocks import is_block
from ...runtime.shapes import Configuration
from ..protocol import HEAP_TAG
from .device_memory import HeapEntry
from .size_cures import SizeCures

ILLEGAL_ADDRESS, ASSERT, MISALIGNED_ADDRESS, LAUNCH_FAILURE = 700, 710, 716, 719
CODES = {"assert": ASSERT, "bad-address": ILLEGAL_ADDRESS, "null-pointer": ILLEGAL_ADDRESS, "unnoticed": 0}
LARGER_HEAP = "cudaDeviceSetLimit(cudaLimitMallocHeapSize, bytes) sets its size, before the first launch"
GPU_PAGE = 2 << 20  # A GPU does not notice an access that stays this near to its allocation.


def explain_faults(
    faults: list[Occurrence], manifest: Manifest, launch: Configuration, cures: SizeCures, is_checked: bool
) -> dict[Diagnostic, int]:
    """The diagnostic for each place that went wrong, with its error code."""
    found = describe(faults, manifest.named, launch, is_checked, partial(_access, cures=cures), LARGER_HEAP)
    return {fault: _error_code(fault) for fault in found}


def _error_code(fault: Diagnostic) -> int:
    if fault.cause in CODES:
        return CODES[fault.cause]
    if fault.kind == "misaligned":  # Only under the checker is a misaligned vector an error.
        return MISALIGNED_ADDRESS if fault.severity == "error" else 0
    return ILLEGAL_ADDRESS if fault.kind == "out-of-bounds" else LAUNCH_FAILURE


def _access(
    subject: str, fault: Occurrence, named: list[Named], launch: Configuration, cures: SizeCures
) -> Diagnostic:
    """Describes an access that failed its check. The `cause` of the result says what a GPU would do."""
    heap = cures.heap
    base, size, tag, offset = fault.record[Fault.BASE : Fault.OFFSET + 1]
    if is_block(tag):
        return _in_device_heap(stray_access(subject, fault, named, launch), offset, size)
    if abs(tag) == HEAP_TAG:  # The pointer was loaded from memory, so only the heap has a name for it.
        named = [*named, Named(heap.find(base).name, fault.site.width)]
        record = list(fault.record)
        record[Fault.TAG] = tag = len(named) if tag > 0 else -len(named)
        fault = replace(fault, record=record)
    array = named[abs(tag) - 1] if tag else None
    is_null = abs(base + offset) < NULL_PAGE or (array and not base)
    diagnostic = stray_access(subject, fault, named, launch)
    if not is_null and (not array or (array.is_argument and not size and heap.find(base).state != "live")):
        problem, kind, notes = _outside_allocations(heap.find(base if array else base + offset))
        message = f"{subject} through {array.name if array else 'a pointer'}, {problem}"
        found = Diagnostic(message, fault.site.span, kind, notes=notes)
        return replace(found, accesses=diagnostic.accesses, cause="bad-address")
    if diagnostic.kind == "misaligned":
        return diagnostic
    if diagnostic.kind != "out-of-bounds":
        return replace(diagnostic, cause=diagnostic.cause or "bad-address")
    if array and array.is_dynamic:  # The first note says how to set the size from Python.
        note = f"the launch gave it {size} bytes; set that with <<<grid, block, shared_bytes>>>"
        diagnostic = replace(diagnostic, notes=(note, *diagnostic.notes[1:]))
    if array and (cure := cures.for_overrun(base, offset, array.element_size)):
        kept = [note for note in diagnostic.notes if note == READS_ZERO]
        diagnostic = replace(diagnostic, notes=(cure, *kept))
    is_noticed = (array and array.is_dynamic) or not -GPU_PAGE < offset < size + GPU_PAGE
    is_fatal = is_noticed and diagnostic.severity == "error"
    return replace(diagnostic, cause="bad-address" if is_fatal else "unnoticed")


def _in_device_heap(diagnostic: Diagnostic, offset: int, size: int) -> Diagnostic:
    """To a GPU the device heap is one allocation, so it notices neither a freed block nor a small overrun."""
    if diagnostic.kind == "misaligned":
        return diagnostic
    is_fatal = diagnostic.severity == "error" and not -GPU_PAGE < offset < size + GPU_PAGE
    return replace(diagnostic, cause="bad-address" if is_fatal else "unnoticed")


def with_size_cure(
    finding: Diagnostic, arrays: Mapping[str, tuple[Named, int]], cures: SizeCures
) -> Diagnostic:
    """Replaces the usual cure for unwritten memory, if the heap shows the cause.

    `arrays` has the base address of each array that a finding names.
    """
    read = finding.accesses[0] if finding.kind == "uninitialized" and finding.accesses else None
    if not read or not read.array or read.array not in arrays:
        return finding
    array, base = arrays[read.array]
    element = read.index[0] if read.index else 0
    for subscript, count in zip(read.index[1:], array.row_counts, strict=False):
        element = element * count + subscript
    cure = cures.for_unwritten(base, element * array.element_size, array.element_size)
    notes = [cure if cure and note == HOW_TO_SET["global"] else note for note in finding.notes]
    return replace(finding, notes=tuple(notes))


def _outside_allocations(found: HeapEntry) -> tuple[str, str, tuple[str, ...]]:
    """What to say of a pointer into no live allocation: a clause, the kind of mistake, and the notes."""
    if found.state == "freed":
        return "whose memory has been freed", "use-after-free", (found.history,)
    if found.state != "host":
        return "which points outside every allocation", "out-of-bounds", ()
    note = "a kernel can use only memory from cudaMalloc, cudaMallocManaged or cudaMallocHost"
    if found.name:
        note = (
            f"in host code, `{found.name}` is only the host's copy of that device variable; use it by "
            "name in the kernel, or pass the address that cudaGetSymbolAddress gives"
        )
    return "which points to the host's memory", "host-pointer", (note,)

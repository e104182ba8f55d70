"""Puts into words what went wrong in a launch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from ..backends.cpu.layout import MOST_FAULTS, Fault, Named, Site, Worker
from ..diagnostics import Diagnostic
from .shapes import Configuration

MOST_MESSAGES = 5
NULL_PAGE = 1 << 16
VERBS = {"read": "reads", "write": "writes", "atomic": "updates"}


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
    """`workers` has a row of words for each worker's record."""
    words = workers[:, Worker.FAULTS : Worker.FAULTS + len(sites) * Fault.WORDS]
    records = words.reshape(len(workers), len(sites), Fault.WORDS)
    return [
        Occurrence(sites[site], records[worker, site].tolist(), int(records[worker, site, Fault.COUNT]))
        for worker, site in np.argwhere(records[:, :, Fault.COUNT])
    ]


Explain = Callable[[str, Occurrence, list[Named], Configuration], Diagnostic]


def describe(
    faults: list[Occurrence], named: list[Named], launch: Configuration, explain: Explain | None = None
) -> list[Diagnostic]:
    """Errors come before warnings. A place in the source is reported once, however often it was inlined.

    `explain` stands in for `stray_access`.
    """
    by_place: dict[object, Occurrence] = {}
    for each in sorted(faults, key=lambda each: (each.block[::-1], each.record[Fault.RANK])):
        first = by_place.get(key := (each.site.span, each.site.kind))
        by_place[key] = Occurrence(first.site, first.record, first.count + each.count) if first else each
    found = [_describe(each, named, launch, explain or stray_access) for each in by_place.values()]
    found.sort(key=lambda each: each.severity)
    if sum(each.count for each in faults) >= MOST_FAULTS:
        message = f"the launch was stopped after {MOST_FAULTS:,} accesses outside their arrays"
        return [*found[:MOST_MESSAGES], Diagnostic(message, None, "out-of-bounds")]
    return found[:MOST_MESSAGES]


def _describe(fault: Occurrence, named: list[Named], launch: Configuration, explain: Explain) -> Diagnostic:
    site, rank, (width, height, _) = fault.site, fault.record[Fault.RANK], launch.block
    thread = f"{rank % width},{rank // width % height},{rank // (width * height)}"
    who = f"thread ({thread}) of block ({','.join(map(str, fault.block))})"
    match site.kind:
        case "trap":
            return Diagnostic(f"{who}: {site.text}", site.span, "launch")
        case "recursion":
            note = "does the recursion have a case that ends it?"
            return Diagnostic(
                f"{who} is more than {site.text} calls deep", site.span, "launch", notes=(note,)
            )
        case "barrier":
            note = "every thread of a block that has not returned must come to the same __syncthreads()"
            message = f"{who} waits at this barrier, while others wait at a different one"
            return Diagnostic(message, site.span, "divergent-barrier", notes=(note,))
    return explain(f"{who} {VERBS[site.kind]}", fault, named, launch)


def stray_access(subject: str, fault: Occurrence, named: list[Named], launch: Configuration) -> Diagnostic:
    site = fault.site
    base, size, tag, offset = fault.record[Fault.BASE : Fault.OFFSET + 1]
    notes = [f"this happened {fault.count:,} times"] * (fault.count > 1)
    if abs(base + offset) < NULL_PAGE or (tag and not base):
        return Diagnostic(f"{subject} through a null pointer", site.span, "host-pointer", notes=tuple(notes))
    if not tag:
        message = f"{subject} address {(base + offset) % 2**64:#x}, which is in no array of this launch"
        return Diagnostic(message, site.span, "host-pointer", notes=tuple(notes))

    array = named[abs(tag) - 1]
    element = _element(array, offset)
    if 0 <= offset <= size - site.width:
        if tag < 0:
            return Diagnostic(f"{subject} {element}, but {array.name} is read-only", site.span, "launch")
        message = f"{subject} byte {offset} of {array.name}, whose address is not a multiple of {site.width}"
        return Diagnostic(message, site.span, "misaligned")

    count, threads = size // array.element_size, prod(launch.grid) * prod(launch.block)
    extent = " x ".join(map(str, [count // prod(array.row_counts), *array.row_counts]))
    message = f"{subject} {element}, but {array.name} has {extent} element{'s' * (count != 1)}"
    if site.width > array.element_size:
        message += f", and this access is {site.width} bytes wide"
    if array.is_dynamic:
        notes.append(f"the launch gave it {size} bytes; set that with kernel[grid, block, 0, shared_bytes]")
    elif array.is_argument and count <= offset // array.element_size < threads:
        notes.append(f"the grid has {threads} threads; is a check such as `if (i < n)` missing?")
    if site.kind == "read":
        return Diagnostic(message, site.span, "out-of-bounds", "warning", (*notes, "such a read gives 0"))
    return Diagnostic(message, site.span, "out-of-bounds", notes=tuple(notes))


def _element(array: Named, offset: int) -> str:
    index, subscripts = offset // array.element_size, ""
    for count in reversed(array.row_counts):
        index, inner = divmod(index, count)
        subscripts = f"[{inner}]{subscripts}"
    return f"{array.name}[{index}]{subscripts}"

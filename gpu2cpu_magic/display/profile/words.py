"""A profile's counts in words, with what may lie behind a poor one."""

import re
from itertools import pairwise

from ...observers.profile.counts import LineUse, MemoryUse, Request
from ...observers.profile.records import BANK_BYTES, SECTOR
from ...runtime.faults import VERBS
from ..speedups.figures import label_text

NEARLY_IDEAL = 1.05  # An access that costs less than this many times its ideal is not called poor.
LONGEST_ACCESS = 48  # In characters.


def amount(number: float) -> str:
    """A mean, to two or three digits, with no zeros after its point."""
    if number >= 99.95:
        return f"{number:,.0f}"
    return f"{number:.3g}" if number >= 1 else f"{number:.2g}"


def is_poor(use: MemoryUse) -> bool:
    return use.ratio >= NEARLY_IDEAL


def label(use: MemoryUse) -> str:
    """The access as it is written, after its verb: "reads x[i]"."""
    text = label_text(use.text, LONGEST_ACCESS)
    return text if use.action == "atomic" else f"{VERBS[use.action]} {text}"


def cost(use: MemoryUse) -> str:
    paid, ideal = amount(use.per_request), amount(use.ideal)
    if use.space == "shared":
        return f"{amount(use.ratio)}-way bank conflict" if use.ratio > 1 else "no bank conflict"
    if use.space == "constant":
        return f"{paid} addresses, read in turn" if use.ratio > 1 else "one address, broadcast"
    sectors = "1 sector" if paid == "1" else f"{paid} sectors"
    return f"{sectors}, the ideal" if paid == ideal else f"{sectors}, where {ideal} would do"


def branching(line: LineUse) -> str:
    return f"diverges {amount(100 * line.divergent_branches / line.branches)}% of the time"


def _stride(request: Request) -> int | None:
    """How far apart most neighbouring lanes are, if most agree. A warp may hold several rows of a block."""
    strides = [abs(later - earlier) for earlier, later in pairwise(request.addresses.values())]
    return next((stride for stride in strides if 2 * strides.count(stride) > len(strides)), None)


def _has_idle_gaps(request: Request) -> bool:
    """Whether neighbouring lanes would have neighbouring elements, if they were all active."""
    starts = {address - lane * request.unit for lane, address in request.addresses.items()}
    return len(starts) == 1 and any(later - earlier > 1 for earlier, later in pairwise(request.addresses))


def likely_cause(use: MemoryUse) -> str:
    """Why a poor access is poor, judged from its worst request, and often how to cure it."""
    request, stride = use._worst, _stride(use._worst)
    if not is_poor(use):
        return ""
    if use.space == "constant":
        return "Constant memory suits only what all lanes read alike."
    if use.space == "shared":
        return _cause_of_conflict(use, stride)
    if _has_idle_gaps(request):
        return "Idle lanes leave gaps between the others' elements."
    if stride is None:
        return "Lanes are scattered over the array."
    if not stride:
        return "Groups of lanes each want one element, from a sector of its own."
    if stride > request.unit:
        cure = "let threadIdx.x run along neighbouring elements"
        return _struct_cause(use, stride) or f"Lanes are {stride:,} bytes apart; {cure}."
    if offset := min(request.addresses.values()) % SECTOR:
        return f"Lanes start {offset} bytes into a sector."
    return "Lanes are in several short rows; a wider block, or rows that start on a sector, would help."


def _struct_cause(use: MemoryUse, stride: int) -> str:
    """The cause, if it is an array of structs where a struct of arrays would be better."""
    cure = "give each member its own array"
    if re.search(r"(\.|->)\s*\w+$", use.text):
        return f"Lanes take one member of structs {stride:,} bytes apart; {cure}."
    if stride <= use._pieces * use._worst.unit:
        return f"Each struct is copied {use._worst.unit} bytes at a time; {cure}."
    return ""


def _cause_of_conflict(use: MemoryUse, stride: int | None) -> str:
    request = use._worst
    if use.action == "atomic" and len(set(request.addresses.values())) < len(request.addresses):
        return "Atomics on one word take turns."
    # Lanes that are an odd number of words apart share no bank, so such a stride is not the cause.
    if not stride or stride % (2 * max(request.unit, BANK_BYTES)):
        return "Several lanes want different words of one bank."
    cure = "give neighbouring lanes neighbouring elements"
    if stride >= 8 * request.unit:
        padding = "pad each row by one element"
        cure = padding if re.search(r"]\s*\[", use.text) else f"{cure}, or if this is a column, {padding}"
    return _struct_cause(use, stride) or f"Lanes are {stride:,} bytes apart, so they share banks; {cure}."

"""Makes the doubt of an undefined result, and reports its use. See `observers/instrument/arithmetic.py`.

Such a doubt is a stamp whose time is replaced by a priority, as the greater of two doubts is the one that is
followed. An unwritten value comes first, then the graver case, and then the operation that is earlier in the
code, which is the likelier cause.
"""

from ....backends.cpu.emit.undefined import GRAVE
from ....backends.cpu.layout import WORD
from ....backends.cpu.support.native_calls import compiled, words_at
from ....ir.nodes import MOST_THREADS
from ..records import DOUBT, SITE_BITS, TIME_SHIFT, Found, Mark
from .shadow import allocate
from .state import Notes, finding, has, rank_of, report, site_number, site_of

LAST_SITE = (1 << SITE_BITS) - 1


@compiled
def undefined_result(notes: Notes, stamp: int, gravity: int, left: int, right: int) -> int:
    """Gives the doubt. The site keeps each thread's latest operands, for the report."""
    site = site_of(notes, stamp)
    if not site.operands:
        site.operands = allocate(notes, MOST_THREADS * 2 * WORD)
    operands = words_at(site.operands + rank_of(stamp) * 2 * WORD)
    operands[0], operands[1] = left, right
    priority = gravity << SITE_BITS | LAST_SITE - site_number(stamp)
    return priority << TIME_SHIFT | stamp & (1 << TIME_SHIFT) - 1


@compiled
def is_arithmetic(doubt: int) -> bool:
    return 1 << TIME_SHIFT <= doubt < DOUBT


@compiled
def report_use(notes: Notes, stamp: int, doubt: int, address: int) -> None:
    """Reports that a doubtful value, of either kind, matters here."""
    if not is_arithmetic(doubt):
        if not has(site_of(notes, stamp), Mark.PASSED_ON):
            report(notes, Found.DOUBT_USED, stamp, doubt, address)
        return
    kind = Found.GRAVE_ARITHMETIC if doubt >> TIME_SHIFT + SITE_BITS == GRAVE else Found.MILD_ARITHMETIC
    entry = finding(notes, kind, stamp, doubt)
    if not entry.count:
        operands = words_at(site_of(notes, doubt).operands + rank_of(doubt) * 2 * WORD)
        entry.left, entry.right = operands[0], operands[1]
    report(notes, kind, stamp, doubt, address)

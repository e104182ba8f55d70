"""Makes the shadow value of an undefined result, and reports the use of any shadow value.

`instrument/arithmetic.py` explains why such a result, which LLVM calls *poison*, is not reported at once. Its
shadow value has a priority where an epoch has its time, as the greater of two is the one that is followed.
An unwritten value comes first, then the graver case, and then the operation that is earlier in the code,
which is the likelier cause.
"""

from ....backends.cpu.emit.undefined import GRAVE
from ....backends.cpu.layout import WORD
from ....backends.cpu.support.subset.language import compiled, words_at
from ....ir.nodes import MOST_THREADS
from ..records import SITE_AND_RANK, SITE_BITS, TIME_SHIFT, UNWRITTEN_BIT, Mark, Problem
from .shadow_memory import allocate
from .state import CheckerState, finding, has, rank_of, report, site_number, site_of

LAST_SITE = (1 << SITE_BITS) - 1


@compiled
def poison_shadow(state: CheckerState, epoch: int, gravity: int, left: int, right: int) -> int:
    """The shadow value of an undefined result. Its site keeps each thread's operands, for the report."""
    site = site_of(state, epoch)
    if not site.operands:
        site.operands = allocate(state, MOST_THREADS * 2 * WORD)
    operands = words_at(site.operands + rank_of(epoch) * 2 * WORD)
    operands[0], operands[1] = left, right
    priority = gravity << SITE_BITS | LAST_SITE - site_number(epoch)
    return priority << TIME_SHIFT | epoch & SITE_AND_RANK


@compiled
def is_poison(shadow: int) -> bool:
    return 1 << TIME_SHIFT <= shadow < UNWRITTEN_BIT


@compiled
def report_use(state: CheckerState, epoch: int, shadow: int, address: int) -> None:
    """Reports that an unwritten or undefined value matters here."""
    if not is_poison(shadow):
        if not has(site_of(state, epoch), Mark.PASSED_ON):
            report(state, Problem.UNWRITTEN_USED, epoch, shadow, address)
        return
    gravity = shadow >> TIME_SHIFT + SITE_BITS
    problem = Problem.GRAVE_ARITHMETIC if gravity == GRAVE else Problem.MILD_ARITHMETIC
    entry = finding(state, problem, epoch, shadow)
    if not entry.count:
        operands = words_at(site_of(state, shadow).operands + rank_of(shadow) * 2 * WORD)
        entry.left, entry.right = operands[0], operands[1]
    report(state, problem, epoch, shadow, address)

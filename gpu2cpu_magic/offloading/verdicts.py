"""Says in words what happens to each loop, and why."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..diagnostics import Span
from ..wording import plural, series
from .analysis.formulas import ALWAYS
from .analysis.loops import LONGEST_QUOTE, Loop
from .analysis.nests import Axis, Nest, Nests
from .analysis.spelling import FormulaSpeller
from .analysis.variables import name_of

REDUCTIONS = {"add": "a sum", "mul": "a product", "min": "a minimum", "max": "a maximum"}


@dataclass(frozen=True, repr=False)
class Verdict:
    """What happens to the loop on `line`: whether it runs in `parallel`, and the `reason`."""

    line: int
    parallel: bool
    reason: str
    span: Span
    is_for: bool  # A `while` and a `memcpy` have verdicts too.

    def __repr__(self) -> str:
        return f"line {self.line} {'runs in parallel' if self.parallel else 'stays serial'}: {self.reason}"


def verdicts_of(nests: Nests, own: set[Span | None]) -> Iterator[Verdict]:
    """A verdict for each loop that is written at one of the places in `own`, and so was not inlined."""
    for loop in nests.loops.values():
        if (span := loop.op.span) and span in own:
            nest = next((nests.found[outer.op] for outer in loop.nesting if outer.op in nests.found), None)
            axis = nest and next((found for found in nest.axes if loop in found.loops), None)
            reason = _why_parallel(nest, axis) if nest and axis else _why_serial(nests, loop, nest)
            is_for = loop.op.attributes["word"] == "for" and "is_implied" not in loop.op.attributes
            yield Verdict(span.line, bool(axis), reason, span, is_for)


def _why_serial(nests: Nests, loop: Loop, nest: Nest | None) -> str:
    if not (reason := nests.reason_for(loop)):
        assert nest
        return f"each thread of the kernel on line {nest.root.line} runs all of it"
    return reason


def _why_parallel(nest: Nest, axis: Axis) -> str:
    """The verdict for a loop on an axis. What concerns the whole nest is said on the outermost one."""
    counter, is_outermost = axis.loops[0].counter, axis is nest.axes[0]
    assert counter
    claim, conditions = "its iterations are independent", []
    if axis.condition != ALWAYS:
        test = FormulaSpeller().truth(axis.condition)
        conditions.append(f"`{test}`" if len(test) <= LONGEST_QUOTE else "the sizes pass a test at the call")
    if axis.is_promised:
        claim = f"you have promised that {claim}"
    elif is_outermost:
        conditions += _about_overlap(nest.root)
    parts = [f"{claim} if {series(conditions)}" if conditions else claim]
    if is_outermost:
        parts += _about_scalars(nest)
    letter = "xyz"[nest.mappings()[0].index(axis)]
    return "; ".join([*parts, f"one thread for each `{counter.symbol.name}`, along `threadIdx.{letter}`"])


def _about_overlap(root: Loop) -> Iterator[str]:
    accesses = [access for access in root.shared_accesses() if access.root.code == "given"]
    arrays = dict.fromkeys(access.root for access in accesses)
    written = {access.root for access in accesses if access.is_write}
    if written and len(arrays) > 1:
        names = series(f"`{array.name}`" for array in arrays if array in written)
        yield f"{names} {plural(len(written), 'overlaps', 'overlap')} no other array"


def _about_scalars(nest: Nest) -> Iterator[str]:
    scalars = nest.scalars
    for variable, code in scalars.reductions.items():
        kind = "a flag" if variable in scalars.flags else REDUCTIONS.get(code, f"a bitwise {code}")
        yield f"`{name_of(variable)}` is a reduction ({kind})"
    counters = {loop.counter.variable for loop in nest.root.descendants() if loop.counter}
    if private := [variable for variable in (*scalars.private, *scalars.last) if variable not in counters]:
        yield "each thread has its own " + series(f"`{name_of(variable)}`" for variable in private)

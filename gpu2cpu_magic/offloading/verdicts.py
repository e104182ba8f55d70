"""What happens to each loop, in words."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..diagnostics import Span
from .analysis.facts import LONGEST_QUOTE, Loop, is_private
from .analysis.nests import Axis, Nest, Nests
from .analysis.polynomials import ALWAYS
from .analysis.spelling import Speller
from .analysis.variables import name_of

REDUCTIONS = {"add": "a sum", "mul": "a product", "min": "a minimum", "max": "a maximum"}


@dataclass(frozen=True, repr=False)
class Verdict:
    """Whether the loop on `line` runs in `parallel`, and the `reason`."""

    line: int
    parallel: bool
    reason: str
    _span: Span
    _is_for: bool

    def __repr__(self) -> str:
        return f"line {self.line} {'runs in parallel' if self.parallel else 'stays serial'}: {self.reason}"


def verdicts_of(nests: Nests, own: set[Span | None]) -> Iterator[Verdict]:
    """For the loops that are written at the places in `own`, and not brought in from other functions."""
    for loop in nests.loops.values():
        if (span := loop.op.span) and span in own:
            nest = next((nests.found[each.op] for each in loop.nesting if each.op in nests.found), None)
            axis = nest and next((each for each in nest.axes if loop in each.loops), None)
            reason = _why_parallel(nest, axis) if nest and axis else _why_serial(nests, loop, nest)
            is_for = loop.op.attributes["word"] == "for" and "is_implied" not in loop.op.attributes
            yield Verdict(span.line, bool(axis), reason, span, is_for)


def _why_serial(nests: Nests, loop: Loop, nest: Nest | None) -> str:
    if not (reason := nests.reason_for(loop)):
        assert nest
        return f"each thread of the kernel on line {nest.root.line} runs all of it"
    return reason


def _why_parallel(nest: Nest, axis: Axis) -> str:
    counter, scalars = axis.loops[0].counter, nest.scalars
    assert counter
    parts = [
        "you have promised that its iterations are independent"
        if axis.is_promised
        else "its iterations are independent"
    ]
    if axis.condition != ALWAYS:
        test = Speller().truth(axis.condition)
        parts[0] += f" if `{test}`" if len(test) <= LONGEST_QUOTE else " if the sizes pass a test at the call"
    if axis is nest.axes[0]:
        roots = dict.fromkeys(
            each.root for each in nest.root.accesses if not is_private(each.root, nest.root)
        )
        written = {each.root for each in nest.root.accesses if each.is_write}
        outside = [each for each in roots if each.code == "given"]
        if len(outside) > 1 and not written.isdisjoint(outside) and not axis.is_promised:
            parts[0] += " and" if axis.condition != ALWAYS else " if"
            parts[0] += f" {_listed([each.name for each in outside if each in written])} "
            parts[0] += (
                "overlaps no other array" if len(written.intersection(outside)) == 1 else "overlap nothing"
            )
        for variable, code in scalars.reductions.items():
            kind = "a flag" if variable in scalars.flags else REDUCTIONS.get(code, f"a bitwise {code}")
            parts.append(f"`{name_of(variable)}` is {kind}")
        counters = {each.counter.variable for each in nest.root.descendants() if each.counter}
        if private := [name_of(each) for each in (*scalars.private, *scalars.last) if each not in counters]:
            parts.append(f"each thread has its own {_listed(private)}")
    letter = "xyz"[nest.mappings()[0].index(axis)]
    return "; ".join([*parts, f"`{counter.symbol.name}` becomes {letter}"])


def _listed(names: list[str]) -> str:
    *others, last = (f"`{each}`" for each in names)
    return f"{', '.join(others)} and {last}" if others else last

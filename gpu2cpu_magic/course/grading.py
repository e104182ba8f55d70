"""Decides whether an exercise is solved."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from ..diagnostics import KernelError
from ..display.profile.words import cost, label, likely_cause
from ..measure.agreement import difference, is_alike
from ..measure.replay import Invocation, Replay
from ..observers.checker.kernels import run_checked
from ..observers.checker.launch import checked_plan
from ..observers.profile.profiler import count_launch
from ..runtime.arguments.memory import Array
from ..runtime.cpu.executor import execute
from ..runtime.kernel import Kernel, Launch
from ..runtime.reporting import raise_interrupt
from .verdict import Comparison, Verdict


def grade(
    work: Any,
    /,
    *arguments: Any,
    expect: Any,
    uses: str | Iterable[str] = (),
    avoids: str = "",
    worst_ratio: float = 0,
) -> Verdict:
    """Check a launch or an answer. A notebook displays the verdict, which is true if it is right.

        grade(cubes[3, 4], 10, out, expect={"out": np.arange(10) ** 3})
        grade(my_answer, expect=42)

    For a launch, `expect` gives what each array should then hold, by its parameter's name. The kernel runs
    on copies. The checker must find nothing in it, and it must use all of `uses`: `"__shared__"`, or
    functions' names. No remark of the compiler's may contain `avoids`. With `worst_ratio`, no access may cost
    more than that many times its ideal, by the profile.

    An offloaded function is graded as a launch is, and one of its loops must run in parallel.
    """
    if hasattr(type(work), "_as_kernels"):
        from ..ensembles.model import Model  # Most lessons never need it, and it is large.

        if isinstance(work, Model):
            example = 'grade(model.simulate(1000, t_end=10, dt=0.01).mean["A"], expect=values)'
            raise TypeError(f"grade cannot run an ODE model; give it one of the results, as in {example}")
        return _grade_offloaded(work, arguments, expect)
    if isinstance(work, Launch):
        if not isinstance(expect, Mapping) or not expect:
            raise TypeError('for a launch, expect must name its arrays, as in expect={"out": values}')
        try:
            invocation = Invocation.of(work, arguments)
        except (TypeError, ValueError) as error:  # The kernel's parameters have been changed.
            return Verdict(str(error))
        if not (verdict := _grade_launch(invocation, expect)):
            return verdict
        if fault := _fault_of_style(invocation.kernel, [uses] if isinstance(uses, str) else uses, avoids):
            return Verdict(f"The result is right, but {fault}.")
        return _judged_by_profile(invocation, worst_ratio, verdict) if worst_ratio else verdict
    if arguments or uses or avoids or worst_ratio:
        raise TypeError("only a launch takes these; write grade(kernel[grid, block], *arguments, expect=...)")
    if work is None or work is ...:
        return Verdict("There is no answer yet.")
    if np.ndim(expect):
        return _compared({"result": np.asarray(work)}, {"result": expect})
    is_right = not np.ndim(work) and not _differs("answer", np.asarray(work), np.asarray(expect))
    return Verdict("" if is_right else f"The answer is not {work!r}.")  # It does not give the right one away.


def _grade_launch(invocation: Invocation, expect: Mapping[str, Any]) -> Verdict:
    """The checker runs first, as a mistake that it finds says more than the wrong result that follows."""
    plans = [checked_plan(invocation.kernel, invocation.shape), invocation.plan()]
    replay = Replay(invocation, plans)
    arrays = {each.name: each.array for each in invocation.bound.memory}
    if missing := [each for each in expect if each not in arrays]:
        return Verdict(f"{invocation.kernel.name} needs an array that is called `{missing[0]}`.")
    for plan, run in zip(plans, (run_checked, execute), strict=True):
        outcome = run(*replay.afresh(plan))
        if run is run_checked:
            print(outcome.output, end="")
        raise_interrupt(outcome)
        if outcome.diagnostics:
            return Verdict("The kernel makes a mistake as it runs.", str(outcome.diagnostics[0]))
    return _compared(arrays | {each.name: each.content for each in replay.results()}, expect)


def _grade_offloaded(function: Any, arguments: Sequence[Any], expect: Mapping[str, Any]) -> Verdict:
    copies, tasks = deepcopy(arguments), function._tasks
    try:
        function(*copies)
    except (TypeError, ValueError, KernelError) as error:
        return Verdict("The call fails.", str(error))
    arrays = {each.name: value for each, value in zip(tasks.program.signature, copies, strict=True)}
    if missing := [each for each in expect if each not in arrays]:
        return Verdict(f"{function.name} needs an array that is called `{missing[0]}`.")
    if not (verdict := _compared(arrays, expect)) or tasks.whole.nests():
        return verdict
    reasons = [f"line {loop.line}: {reason}" for loop, reason in tasks.nests.reasons.items()]
    return Verdict("The result is right, but no loop runs in parallel.", "\n".join(reasons))


def _fault_of_style(kernel: Kernel, uses: Iterable[str], avoids: str) -> str:
    used = {f"__{each.space}__" for each in kernel.program.variables()}
    used |= {each.name.partition(".")[0] for each in kernel.program.functions.values()}
    faults = [f"this exercise is to get it with `{each}`" for each in uses if each not in used]
    remarks = [str(each) for step in kernel.passes() for each in step.remarks] if avoids else []
    faults += [f"the compiler says of {each}" for each in remarks if avoids in each]
    return faults[0] if faults else ""


def _judged_by_profile(invocation: Invocation, worst_ratio: float, if_sound: Verdict) -> Verdict:
    for use in (each for line in count_launch(invocation).lines for each in line.accesses):
        if use.ratio > worst_ratio:
            return Verdict(
                f"The result is right, but line {use.line} {label(use)}: {cost(use)}.", likely_cause(use)
            )
    return if_sound


def _compared(found: Mapping[str, Array], expect: Mapping[str, Any]) -> Verdict:
    problems, comparisons = [], []
    for name, wanted in expect.items():
        ours, wanted = found[name], np.asarray(wanted)
        if ours.size != wanted.size:
            return Verdict(f"{name} has {ours.size:,} elements, not {wanted.size:,}.")
        problems.append(_differs(name, ours, wanted))
        if ours.dtype.kind in "biuf" and wanted.dtype.kind in "biuf":
            comparisons.append(Comparison(name, ours.reshape(wanted.shape), wanted))
    problem = next(filter(None, problems), "")
    return Verdict(problem and f"{problem}.", "", comparisons)


def _differs(name: str, found: Array, wanted: Array) -> str:
    if not is_alike(found, wanted) and not found.dtype.kind == wanted.dtype.kind == "U":
        return f"{name} holds {found.dtype}, not {wanted.dtype}"
    return difference(name, found, wanted)

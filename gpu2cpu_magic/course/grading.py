"""Decides whether an exercise is solved.

A launch is replayed on copies of its arrays. It must pass the checker, give the right result, use what the
exercise asks for, and be cheap enough by the profile. The learner is told only of the first that it fails.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from itertools import chain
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
from ..runtime.kernel import Launch
from ..runtime.reporting import raise_interrupt
from .feedback import Comparison, Feedback


def grade(
    work: Any,
    /,
    *arguments: Any,
    expect: Any,
    uses: str | Iterable[str] = (),
    avoids: str = "",
    worst_ratio: float = 0,
) -> Feedback:
    """Check a launch or an answer. A notebook displays the verdict, which is true if it is right.

        grade(cubes[3, 4], 10, out, expect={"out": np.arange(10) ** 3})
        grade(my_answer, expect=42)

    For a launch, `expect` gives what each array should then hold, by its parameter's name. The kernel runs
    on copies. The checker must find nothing in it, and it must use all of `uses`: `"__shared__"`, or
    functions' names. No remark of the compiler's may contain `avoids`. With `worst_ratio`, no access may cost
    more than that many times its ideal, by the profile.

    An offloaded function is graded as a launch is, and one of its loops must run in parallel.
    """
    if hasattr(type(work), "as_kernels"):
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
            return Feedback(str(error))
        feedback = _grade_launch(invocation, expect)
        if not feedback:
            return feedback
        faults = _faults_of_style(invocation, [uses] if isinstance(uses, str) else uses, avoids, worst_ratio)
        fault, detail = next(faults, ("", ""))
        return Feedback(f"The result is right, but {fault}.", detail) if fault else feedback
    if arguments or uses or avoids or worst_ratio:
        raise TypeError("only a launch takes these; write grade(kernel[grid, block], *arguments, expect=...)")
    if work is None or work is ...:
        return Feedback("There is no answer yet.")
    if np.ndim(expect):
        return _compared({"result": np.asarray(work)}, {"result": expect})
    is_right = not np.ndim(work) and not _differs("answer", np.asarray(work), np.asarray(expect))
    return Feedback("" if is_right else f"The answer is not {work!r}.")  # The right one is not given away.


def _grade_launch(invocation: Invocation, expect: Mapping[str, Any]) -> Feedback:
    """Runs the launch under the checker, and then as usual, and compares its arrays with those expected.

    The checker is first, as a mistake that it finds says more than the wrong result that follows.
    """
    plans = [checked_plan(invocation.kernel, invocation.shape), invocation.plan()]
    replay = Replay(invocation, plans)
    arrays = {passed.name: passed.array for passed in invocation.bound.memory}
    if missing := [name for name in expect if name not in arrays]:
        return Feedback(f"{invocation.kernel.name} needs an array that is called `{missing[0]}`.")
    for plan, run in zip(plans, (run_checked, execute), strict=True):
        outcome = run(*replay.afresh(plan))
        if run is run_checked:
            print(outcome.output, end="")
        raise_interrupt(outcome)
        if outcome.diagnostics:
            return Feedback("The kernel makes a mistake as it runs.", str(outcome.diagnostics[0]))
    return _compared(arrays | {result.name: result.content for result in replay.results()}, expect)


def _grade_offloaded(function: Any, arguments: Sequence[Any], expect: Mapping[str, Any]) -> Feedback:
    """Calls the function on copies. Its result must be right, and one of its loops must be parallel."""
    copies = deepcopy(arguments)
    tasks = function.tasks
    try:
        function(*copies)
    except (TypeError, ValueError, KernelError) as error:
        return Feedback("The call fails.", str(error))
    arrays = {parameter.name: copy for parameter, copy in zip(tasks.program.signature, copies, strict=True)}
    if missing := [name for name in expect if name not in arrays]:
        return Feedback(f"{function.name} needs an array that is called `{missing[0]}`.")
    feedback = _compared(arrays, expect)
    if not feedback or tasks.whole.nests():
        return feedback
    reasons = [f"line {loop.line}: {reason}" for loop, reason in tasks.nests.reasons.items()]
    return Feedback("The result is right, but no loop runs in parallel.", "\n".join(reasons))


def _faults_of_style(
    invocation: Invocation, uses: Iterable[str], avoids: str, worst_ratio: float
) -> Iterator[tuple[str, str]]:
    """What is wrong with a kernel whose result is right, each with any detail. The slowest test is last."""
    kernel = invocation.kernel
    used = {f"__{variable.space}__" for variable in kernel.program.variables()}
    for function in kernel.program.functions.values():  # Only a template's span has its plain name.
        used |= {function.name.partition(".")[0], function.span.text if function.span else ""}
    yield from ((f"this exercise is to get it with `{name}`", "") for name in uses if name not in used)
    if avoids:
        remarks = (str(remark) for step in kernel.passes() for remark in step.remarks)
        yield from ((f"the compiler says of {remark}", "") for remark in remarks if avoids in remark)
    if worst_ratio:
        for use in chain.from_iterable(line.accesses for line in count_launch(invocation).lines):
            if use.ratio > worst_ratio:
                yield f"line {use.line} {label(use)}: {cost(use)}", likely_cause(use)


def _compared(found: Mapping[str, Array], expect: Mapping[str, Any]) -> Feedback:
    """Feedback on the first difference, if there is one, with a picture of each array of numbers."""
    problems, comparisons = [], []
    for name, wanted in expect.items():
        actual, wanted = found[name], np.asarray(wanted)
        if actual.size != wanted.size:
            return Feedback(f"{name} has {actual.size:,} elements, not {wanted.size:,}.")
        problems.append(_differs(name, actual, wanted))
        if actual.dtype.kind in "biuf" and wanted.dtype.kind in "biuf":
            comparisons.append(Comparison(name, actual.reshape(wanted.shape), wanted))
    problem = next(filter(None, problems), "")
    return Feedback(f"{problem}." if problem else "", "", comparisons)


def _differs(name: str, found: Array, wanted: Array) -> str:
    """How the two differ, in words, or "" if they agree."""
    are_strings = found.dtype.kind == wanted.dtype.kind == "U"
    if not is_alike(found, wanted) and not are_strings:
        return f"{name} holds {found.dtype}, not {wanted.dtype}"
    return difference(name, found, wanted)

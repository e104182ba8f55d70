"""The result of `profile()` and `%cuda_profile`, as data and as text."""

from collections.abc import Iterator, Sequence

from ...measure.replay import Invocation
from ...observers.profile.profiler import count_launch
from ...wording import columns
from .contents import ProfiledLaunch, notes, summary
from .page import as_html
from .words import amount, branching, cost, label, likely_cause


class Profile:
    """How a launch would use a GPU's memory and warps. These are modelled counts, not timings.

    A notebook displays it as annotated source with pictures, and `print` as text.

        accesses             each with line, text, space, action, requests, per_request, ideal and ratio
        lines                each with line, text, active_lanes, branches, divergent_branches and operations
        operations           floating-point ones, in the whole launch
        operations_per_byte  for each byte of global memory that threads ask for, or None if they ask for none
        is_sampled           whether only `blocks_run` of the blocks were run, and the totals scaled up
        rivals               the profile of each launch that it is compared with
    """

    def __init__(self, title: str, launch: Invocation, rivals: Sequence[tuple[str, Invocation]] = ()) -> None:
        self._counts = count_launch(launch)
        own = ProfiledLaunch(title, launch, self._counts)
        self.lines, self.blocks_run = self._counts.lines, self._counts.blocks_run
        self.accesses, self.is_sampled = own.accesses, own.is_sampled
        self.operations, self.operations_per_byte = own.operations, own.operations_per_byte
        self.rivals: tuple[Profile, ...] = tuple(Profile(*rival) for rival in rivals)
        self._launches: list[ProfiledLaunch] = [own, *(rival._launches[0] for rival in self.rivals)]

    def __repr__(self) -> str:
        rows = [("", *(launch.title for launch in self._launches)), *summary(self._launches)]
        listings = ["\n".join(_annotated_source(launch)) for launch in self._launches]
        return "\n\n".join(["\n".join([*columns(rows), *notes(self._launches)]), *listings])

    def _repr_html_(self) -> str:
        return as_html(self._launches)


def _annotated_source(launch: ProfiledLaunch) -> Iterator[str]:
    yield f"{launch.title}\n line lanes"
    for entry in launch.listing():
        if not entry:
            yield "  ..."
            continue
        number, text, line = entry
        yield f"{number:5} {amount(line.active_lanes) if line else '':>5} | {text}".rstrip()
        margin = " " * 12 + "| " + " " * (len(text) - len(text.lstrip()) + 2)
        if line and line.divergent_branches:
            yield f"{margin}^ {branching(line)}"
        for use in line.accesses if line else ():
            yield f"{margin}^ {label(use)}: {cost(use)}. {likely_cause(use)}".rstrip()

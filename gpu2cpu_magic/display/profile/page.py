"""A profile as HTML.

The page is plain HTML with its pictures as images, and has no widget. So it needs no running kernel, and it
survives the sanitising of a notebook that is not trusted.
"""

import re
from collections.abc import Iterator, Sequence
from math import prod

from ...ir.nodes import WARP_SIZE
from ...observers.profile.counts import LineUse, MemoryUse
from .. import html
from ..html import AMBER, CODE, FAINT, GREEN, RED, RIGHT_ALIGNED, cell, element, escaped
from .contents import ProfiledLaunch, notes, summary
from .pictures import BLUE, IDLE, request_picture, steps_picture
from .words import amount, branching, cost, is_poor, label, likely_cause

MOST_PICTURES = 12
SHORT_ACCESS = 12  # In characters. Beside the source, a longer access is named by its array alone.
COALESCED_FLOATS = 4  # The sectors that a warp's 32 neighbouring floats take.
ONE_LINE = "white-space: nowrap"
LEGENDS = {
    "global": "The red part of a sector is moved but not wanted.",
    "shared": "The busiest bank sets the number of turns.",
    "constant": "Each address takes a turn.",
}


def as_html(launches: Sequence[ProfiledLaunch]) -> str:
    """The summary and the notes, and then each launch's annotated source and pictures."""
    titles = [element("b", escaped(launch.title)) for launch in launches]
    rows = [[cell(""), *(cell(title, RIGHT_ALIGNED) for title in titles)]]
    for name, *figures in summary(launches):
        rows.append([cell(escaped(name)), *(cell(escaped(figure), RIGHT_ALIGNED) for figure in figures)])
    page = html.table(rows) + element("div", "<br>".join(map(escaped, notes(launches))), FAINT)
    for launch, title in zip(launches, titles, strict=True):
        section = title if len(launches) > 1 else ""
        section += html.table(_annotated_source(launch)) + "".join(_pictures(launch))
        page += element("div", section, "margin-top: 10px; padding-top: 6px; border-top: 1px solid #8885")
    return element("div", page)


def _annotated_source(launch: ProfiledLaunch) -> Iterator[list[str]]:
    yield [cell(heading, FAINT) for heading in ("", "", "active&nbsp;lanes", "per request of a warp")]
    for entry in launch.listing():
        if not entry:
            yield [html.line_number("⋮")]
            continue
        number, text, line = entry
        counts = [cell(_active_lanes(line), ONE_LINE), cell("".join(_findings(line)))] if line else []
        yield [html.line_number(number), cell(escaped(text), CODE), *counts]


def _active_lanes(line: LineUse) -> str:
    """A bar that is as long as a warp, with its active part filled in."""
    bar = ""
    for lanes, colour in (line.active_lanes, BLUE), (WARP_SIZE - line.active_lanes, IDLE):
        size = f"width: {1.5 * lanes:.1f}px; height: 9px"
        bar += element("span", "", f"display: inline-block; {size}; background: {colour}")
    return f"{bar} {amount(line.active_lanes)}"


def _badge(text: str, colour: str) -> str:
    style = f"padding: 0 6px; border-radius: 3px; background: {colour}38; {ONE_LINE}"
    return element("span", escaped(text), style)


def _cost_badge(use: MemoryUse) -> str:
    is_slight = use.ratio < 2 or (use.space == "global" and use.per_request <= COALESCED_FLOATS)
    if not is_slight:
        return _badge(cost(use), RED)
    return _badge(cost(use), AMBER if is_poor(use) else GREEN)


def _findings(line: LineUse) -> Iterator[str]:
    if line.divergent_branches:
        colour = RED if 2 * line.divergent_branches > line.branches else AMBER
        yield element("div", _badge(branching(line), colour))
    for use in line.accesses:
        name = label(use) if len(use.text) <= SHORT_ACCESS else re.split(r"(?<=\w)[(\[]", label(use))[0]
        yield element("div", f"{_cost_badge(use)} {escaped(name)}", ONE_LINE)


def _legend(use: MemoryUse) -> str:
    request = use._worst
    who = f"warp {request.warp} of block ({','.join(map(str, request.block))})."
    if len(request.together) < len(request.addresses):
        who += " Lanes are served in groups, and this is one."
    if request.cost == request.ideal:
        return f"A request by {who}"
    return f"The worst request, by {who} {LEGENDS[use.space]}"


def _figure(title: str, picture: str, legend: str, is_open: bool) -> str:
    content = element("div", picture + element("div", legend, FAINT), "margin: 4px 0 8px 16px")
    return html.folded(title, content, is_open)


def _pictures(launch: ProfiledLaunch) -> Iterator[str]:
    """Pictures of the most wasteful accesses, and of the active threads.

    The worst access to each space starts unfolded, unless it is sound and some other is not.
    """
    by_waste = sorted(launch.accesses, key=lambda use: use.requests * (use.ideal - use.per_request))
    worst = {use.space: use for use in reversed(by_waste)}
    all_are_sound = not any(map(is_poor, by_waste))
    for use in launch.accesses:
        if use in by_waste[:MOST_PICTURES]:
            title = f"Line {use.line} {element('span', escaped(label(use)), CODE)} {_cost_badge(use)}"
            picture = element("div", escaped(likely_cause(use))) + request_picture(use)
            is_open = use is worst[use.space] and (is_poor(use) or all_are_sound)
            yield _figure(title, picture, _legend(use), is_open)
    if steps := launch.counts.steps:
        threads = prod(launch.shape.block)
        yield _figure(
            "Active threads of the first block, step by step",
            steps_picture(steps, threads),
            "Time runs down. A red warp has idle lanes, which still take up its time.",
            is_open=any(0 < step.threads.bit_count() < threads for step in steps),
        )

"""A profile as HTML. It has no widget and no style sheet, so that it survives saving. All text is escaped."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from math import prod

from ...ir.nodes import WARP_SIZE
from ...observers.profile.counts import LineUse, MemoryUse
from ...wording import sendable
from .pictures import BLUE, IDLE, RED, request_picture, steps_picture
from .report import Profile
from .words import amount, branching, cost, is_poor, label, likely_cause

GREEN, AMBER = "#2ea043", "#d29922"
MOST_PICTURES = 12
SHORT_ACCESS = 12  # Characters. A longer one is known by its array, beside the source.
COALESCED_FLOATS = 4  # Sectors.
TABLE = "border-collapse: collapse; table-layout: auto; margin: 4px 0 8px 0; font-size: 13px"
CELL = "padding: 0 16px 0 0; line-height: 20px; vertical-align: top; max-width: none; text-align: "
CODE = "font: 12px/20px monospace; white-space: pre-wrap"
FAINT = "opacity: 0.7"
LEGENDS = {
    "global": "The red part of a sector is moved but not wanted.",
    "shared": "The busiest bank sets the number of turns.",
    "constant": "Each address takes a turn.",
}


def page(profile: Profile) -> str:
    everyone = (profile, *profile.rivals)
    heading = _row(_cell(""), *(_cell(f"<b>{escape(each._title)}</b>", "right") for each in everyone))
    figures = (
        _row(_cell(escape(name)), *(_cell(escape(each), "right") for each in values))
        for name, *values in profile._summary()
    )
    notes = "<br>".join(map(escape, profile._notes()))
    sections = "".join(_section(each, bool(profile.rivals)) for each in everyone)
    return sendable(f'<div>{_table([heading, *figures])}<div style="{FAINT}">{notes}</div>{sections}</div>')


def _cell(content: str, side: str = "left", style: str = "") -> str:
    return f'<td style="{CELL}{side}; {style}">{content}</td>'


def _row(*cells: str) -> str:
    return f'<tr style="background: none">{"".join(cells)}</tr>'


def _table(rows: Iterable[str]) -> str:
    return f'<table style="{TABLE}">{"".join(rows)}</table>'


def _section(profile: Profile, has_title: bool) -> str:
    title = f"<b>{escape(profile._title)}</b>" * has_title
    style = "margin-top: 10px; padding-top: 6px; border-top: 1px solid #8885"
    return f'<div style="{style}">{title}{_table(_source(profile))}{"".join(_pictures(profile))}</div>'


def _source(profile: Profile) -> Iterator[str]:
    yield _row(*(_cell(each, style=FAINT) for each in ("", "", "active&nbsp;lanes", "per request of a warp")))
    for entry in profile._listing():
        if not entry:
            yield _row(_cell("⋮", "right", FAINT))
            continue
        source, line, use = entry
        code = _cell(escape(source.line(line).expandtabs(4)), style=CODE)
        counts = (
            [_cell(_lanes(use), style="white-space: nowrap"), _cell("".join(_findings(use)))] if use else []
        )
        yield _row(_cell(str(line), "right", f"{CODE}; white-space: pre; {FAINT}"), code, *counts)


def _lanes(use: LineUse) -> str:
    def bar(lanes: float, colour: str) -> str:
        size = f"width: {1.5 * lanes:.1f}px; height: 9px"
        return f'<span style="display: inline-block; {size}; background: {colour}"></span>'

    return (
        f"{bar(use.active_lanes, BLUE)}{bar(WARP_SIZE - use.active_lanes, IDLE)} {amount(use.active_lanes)}"
    )


def _chip(text: str, colour: str) -> str:
    style = f"padding: 0 6px; border-radius: 3px; background: {colour}38; white-space: nowrap"
    return f'<span style="{style}">{escape(text)}</span>'


def _colour(use: MemoryUse) -> str:
    is_slight = use.ratio < 2 or (use.space == "global" and use.per_request <= COALESCED_FLOATS)
    return RED if not is_slight else AMBER if is_poor(use) else GREEN


def _findings(use: LineUse) -> Iterator[str]:
    if use.divergent_branches:
        colour = RED if 2 * use.divergent_branches > use.branches else AMBER
        yield f"<div>{_chip(branching(use), colour)}</div>"
    for each in use.accesses:
        what = label(each) if len(each.text) <= SHORT_ACCESS else re.split(r"(?<=\w)[(\[]", label(each))[0]
        yield f'<div style="white-space: nowrap">{_chip(cost(each), _colour(each))} {escape(what)}</div>'


def _folded(summary: str, content: str, is_open: bool) -> str:
    return (
        f'<details{" open" * is_open}><summary style="cursor: pointer; margin: 2px 0">{summary}'
        f'</summary><div style="margin: 4px 0 8px 16px">{content}</div></details>'
    )


def _legend(use: MemoryUse) -> str:
    request = use._worst
    which = f"warp {request.warp} of block ({','.join(map(str, request.block))})"
    groups = " Lanes are served in groups, and this is one." * (
        len(request.together) < len(request.addresses)
    )
    if request.cost == request.ideal:
        return f"A request by {which}.{groups}"
    return f"The worst request, by {which}.{groups} {LEGENDS[use.space]}"


def _pictures(profile: Profile) -> Iterator[str]:
    """The costliest accesses have pictures, and the worst of each space starts unfolded."""
    by_waste = sorted(profile.accesses, key=lambda each: each.requests * (each.ideal - each.per_request))
    worst = {each.space: each for each in reversed(by_waste)}
    is_sound = not any(map(is_poor, by_waste))
    for use in (each for each in profile.accesses if each in by_waste[:MOST_PICTURES]):
        cause = f"<div>{escape(likely_cause(use))}</div>"
        access = f'<span style="{CODE}">{escape(label(use))}</span>'
        yield _folded(
            f"Line {use.line} {access} {_chip(cost(use), _colour(use))}",
            f'{cause}{request_picture(use)}<div style="{FAINT}">{_legend(use)}</div>',
            use is worst[use.space] and (is_poor(use) or is_sound),
        )
    steps, threads = profile._counts.steps, prod(profile._shape.block)
    legend = "Time runs down. A red warp has idle lanes, which still take up its time."
    if steps:
        yield _folded(
            "Active threads of the first block, step by step",
            f'{steps_picture(steps, threads)}<div style="{FAINT}">{legend}</div>',
            any(0 < each.threads.bit_count() < threads for each in steps),
        )

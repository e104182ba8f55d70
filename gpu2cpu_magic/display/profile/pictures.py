"""A profile's pictures, as SVG on no background, in colours that suit light and dark themes."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil

from ...ir.nodes import WARP_SIZE
from ...observers.profile.counts import MemoryUse, Request
from ...observers.profile.records import BANK_BYTES, BANKS, SECTOR
from ...observers.profile.steps import ActiveStep
from ..html import RED, escaped

INK, IDLE, BLUE, TEAL = "#7f8891", "#88888826", "#2f7ed8", "#1a9e8f"
LEFT, PITCH, BOX = 64, 22, 18  # In pixels: the labels' margin, and a lane's column and height.
WIDTH = WARP_SIZE * PITCH
LOWER = 74  # The top of the row of memory, which lies under the row of lanes.
MOST_STEPS = 32


def _box(x: float, y: float, width: float, height: float, fill: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{fill}"/>'


def _text(x: float, y: float, text: object, fill: str = INK, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y + 13}" fill="{fill}" text-anchor="{anchor}">{escaped(text)}</text>'


def _cell(column: int, y: float, text: object, fill: str) -> str:
    x = LEFT + column * PITCH
    ink = INK if fill == IDLE else "white"
    return _box(x + 1, y, PITCH - 2, BOX, fill) + _text(x + PITCH / 2, y, text, ink)


def _heading(y: float, text: str, left: int = LEFT) -> str:
    return _text(left - 6, y, text, anchor="end")


def _image(shapes: Sequence[str], height: int, alt: str, left: int = LEFT) -> str:
    """The shapes as an `<img>`. Jupyter would strip inline SVG from a notebook that is not trusted."""
    size = f'width="{left + WIDTH}" height="{height}"'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">'
    content = b64encode(f"{svg}{''.join(shapes)}</svg>".encode()).decode()
    return f'<img src="data:image/svg+xml;base64,{content}" alt="{escaped(alt)}" style="max-width: 100%">'


def _lanes(targets: dict[int, tuple[float, str]]) -> Iterator[str]:
    """A row of lanes, each with a line of its colour to some place in the row below."""
    yield _heading(0, "lane")
    for lane in range(WARP_SIZE):
        x, colour = targets.get(lane, (0, IDLE))
        yield _cell(lane, 0, lane, colour)
        if lane in targets:
            yield f'<path d="M{LEFT + (lane + 0.5) * PITCH} {BOX}L{x:.1f} {LOWER}" stroke="{colour}"/>'


def request_picture(use: MemoryUse) -> str:
    """The lanes of the access's worst request, each joined to the memory that it wants."""
    if use.space == "shared":
        return _banks(use._worst, use.action == "atomic")
    size, name = (SECTOR, "sector") if use.space == "global" else (use._worst.unit, "address")
    return _pieces(use._worst, size, name)


def _pieces(request: Request, size: int, name: str) -> str:
    """Each piece of memory that moves, with the wanted bytes filled in. A gap has dots."""
    pieces = sorted({address // size for address in request.addresses.values()})
    pitch = WIDTH / max(len(pieces), request.unit * WARP_SIZE // SECTOR, 4)
    room = pitch - 6
    width = request.unit / size * room
    shapes, targets = [_heading(LOWER, name)], {}
    for place, piece in enumerate(pieces):
        x = LEFT + place * pitch + 3
        colour = TEAL if place % 2 else BLUE
        shapes.append(_box(x, LOWER, room, BOX, f"{RED}55"))
        if place and piece != pieces[place - 1] + 1:
            shapes.append(_text(x - 3, LOWER + BOX - 4, "..."))
        for lane, address in request.addresses.items():
            if address // size == piece:
                start = x + address % size / size * room
                shapes.append(_box(start, LOWER, width + 0.4, BOX, colour))
                targets[lane] = start + width / 2, colour
    alt = f"{len(targets)} lanes, each joined to one of {len(pieces)} pieces of memory"
    return _image([*_lanes(targets), *shapes], LOWER + BOX + 12, alt)


def _banks(request: Request, must_queue: bool) -> str:
    """The banks of shared memory, each with the number of turns that it needs, for one group of lanes.

    Lanes that want the same word share a turn, unless they `must_queue`, as atomics do.
    """

    def words(lane: int) -> range:
        first = request.addresses[lane] // BANK_BYTES
        return range(first, first + max(request.unit // BANK_BYTES, 1))

    queues = defaultdict(set)
    for lane in request.together:
        for word in words(lane):
            queues[word % BANKS].add(lane if must_queue else word)
    colours = {bank: RED if len(queue) > 1 else BLUE for bank, queue in queues.items()}
    targets = {}
    for lane in request.together:
        bank = words(lane)[0] % BANKS
        targets[lane] = LEFT + (bank + len(words(lane)) / 2) * PITCH, colours[bank]
    shapes = [*_lanes(targets), _heading(LOWER, "bank"), _heading(LOWER + BOX, "turns")]
    shapes += [_cell(bank, LOWER, bank, colours.get(bank, IDLE)) for bank in range(BANKS)]
    for bank, queue in queues.items():
        shapes.append(_text(LEFT + (bank + 0.5) * PITCH, LOWER + BOX, len(queue), colours[bank]))
    return _image(shapes, LOWER + 2 * BOX, f"{len(targets)} lanes, which use {len(queues)} banks")


def steps_picture(steps: Sequence[ActiveStep], threads: int) -> str:
    """A row for each step and a column for each thread. A warp with idle lanes is red."""
    left, row = 2 * LEFT - 10, 14  # In pixels.
    warps = ceil(threads / WARP_SIZE)
    pitch = WIDTH / warps
    lane_width = (pitch - 3) / WARP_SIZE
    shapes = [_heading(0, "warp", left)]
    shapes += [_text(left + (warp + 0.5) * pitch, 0, warp) for warp in range(warps)]
    shown = [*steps[:MOST_STEPS], ActiveStep((), 0)] if len(steps) > MOST_STEPS else steps
    for place, step in enumerate(shown):
        y = BOX + place * row
        shapes.append(_heading(y - 3, _lines_text(step.lines), left))
        for warp in range(warps if step.threads else 0):
            x = left + warp * pitch
            size = min(WARP_SIZE, threads - warp * WARP_SIZE)
            lanes = (step.threads >> warp * WARP_SIZE) & ((1 << size) - 1)
            shapes.append(_box(x, y, size * lane_width, row - 2, IDLE))
            colour = BLUE if lanes.bit_count() == size else RED
            for first, count in _runs(lanes):
                shapes.append(_box(x + first * lane_width, y, count * lane_width, row - 2, colour))
    return _image(shapes, BOX + len(shown) * row, f"The active threads at each of {len(shown)} steps", left)


def _lines_text(lines: Sequence[int]) -> str:
    """A step's label, such as "lines 4-6, 9". A step with no lines stands for those that are left out."""
    if len(lines) <= 1:
        return f"line {lines[0]}" if lines else "and so on"
    runs = _runs(sum(1 << line for line in lines))
    ranges = [f"{first}-{first + count - 1}" if count > 1 else str(first) for first, count in runs]
    return f"lines {', '.join(ranges)}" if len(ranges) <= 2 else f"lines {min(lines)} ... {max(lines)}"


def _runs(bits: int) -> Iterator[tuple[int, int]]:
    """The start and the length of each run of set bits."""
    at = 0
    for run in f"{bits:b}"[::-1].split("0"):
        if run:
            yield at, len(run)
        at += len(run) + 1

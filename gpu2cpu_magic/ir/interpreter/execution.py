"""Executes operations one at a time, by walking the IR's tree. A value with lanes is a tuple.

Each thread is a Python generator. It yields where it depends on other threads, as at a barrier, and
`scheduling.py` chooses which goes on.
"""

from __future__ import annotations

import math
import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from itertools import count, product
from typing import Any

import numpy as np

from ...diagnostics import Span
from .. import nodes
from ..arithmetic import atomic_update, fit, from_bits
from ..formatting import LONGEST_STRING, Printed, format_printf
from ..nodes import Constant, Number, Op, Operand, Program, Region, Shape, Variable
from ..operations import EXITS, OPERATIONS, Effect, evaluate, is_pure
from ..types import I8, U8, PerThread, Struct, Type, is_pointer, lane_count, one_lane, scalar_of, target_of
from .memory import GAP, NOWHERE, Heap, Location, Memory, bits_of
from .scheduling import Stopped, Thread, Waiting, run_threads, warp_results

Steps = Generator[Waiting, Any, list[Any]]


@dataclass
class Interpretation:
    """What a launch printed, and its faults: `read`, `write`, `free`, or the reason that it stopped."""

    output: str = ""
    faults: set[tuple[str, Span | None]] = field(default_factory=set)


def interpret(
    program: Program,
    grid: Shape,
    block: Shape,
    arguments: Sequence[Any],
    shared_bytes: int = 0,
    most_steps: float = math.inf,
    heap: Heap | None = None,
) -> Interpretation:
    """Run a kernel on numbers and NumPy arrays, which change in place. Calls and iterations are steps.

    Launches that are given one `heap` share its blocks.
    """
    launch = _Launch(program, grid, program.block or block, shared_bytes, most_steps, Memory(heap or Heap()))
    values: dict[Any, Any] = dict(zip(nodes.GRID_SIZE + nodes.BLOCK_SIZE, grid + block, strict=True))
    for parameter, argument in zip(program.kernel.body.parameters, arguments, strict=True):
        if is_pointer(parameter.type):
            array = np.asarray(argument)
            values[parameter] = launch.memory.adopt(array.ctypes.data, array.reshape(-1).view(np.uint8).data)
        else:
            values[parameter] = fit(scalar_of(parameter.type), argument)
    try:
        _finish(_Runner(launch, values).region(program.kernel.body))
    except Stopped as stop:
        launch.outcome.faults.add((stop.kind, stop.op.span))
    return launch.outcome


@dataclass
class _Launch:
    program: Program
    grid: Shape
    block: Shape
    shared_bytes: int
    steps_left: float
    memory: Memory
    outcome: Interpretation = field(default_factory=Interpretation)
    copies: dict[tuple[int, int], Location] = field(default_factory=dict)  # Of shared arrays, for each lane.
    named_slots: dict[tuple[str, int], Any] = field(default_factory=dict)  # By name and rank.
    present: set[int] | None = None  # The threads that came to the block's latest barrier.

    def take_step(self, op: Op) -> None:
        self.steps_left -= 1
        if self.steps_left < 0:
            raise Stopped("steps", op)

    @property
    def threads(self) -> int:
        return self.block[0] * self.block[1] * self.block[2]


class _Exit(Exception):
    def __init__(self, code: str, values: list[Any]) -> None:
        self.code, self.values = code, values


def _finish(steps: Steps) -> None:
    """Run something that has no other thread to wait for."""
    for _ in steps:
        pass


def _zero(type: Type) -> Any:
    return Location(NOWHERE, 0) if is_pointer(type) else fit(scalar_of(type), 0)


def _lane(value: Any, lane: int) -> Any:
    return value[lane] if isinstance(value, tuple) else value


def _in_lane(values: list[Any], lane: int) -> list[Any]:
    return [_lane(value, lane) for value in values]


class _Runner:
    """One flow of control: a launch, a block, a thread, or a group of `lanes` threads."""

    def __init__(self, launch: _Launch, values: dict[Any, Any], lanes: int = 0) -> None:
        self.launch, self.memory, self.values, self.lanes = launch, launch.memory, values, lanes
        self.position: list[int] = []

    def value(self, operand: Operand) -> Any:
        if isinstance(operand, Constant):
            return _zero(operand.type) if is_pointer(operand.type) else operand.value
        if isinstance(operand, Variable):
            return self.memory.variable(operand)
        return self.values[operand]

    def region(self, region: Region, arguments: Sequence[Any] | None = None, order: int = 0) -> Steps:
        """Gives what the region yields. `order` places it among the regions that its operation runs."""
        if arguments is not None:
            self.values.update(zip(region.parameters, arguments, strict=True))
        self.position += [order, 0]
        try:
            for self.position[-1], op in enumerate(region.ops):
                operands = [self.value(operand) for operand in op.operands]
                if op.code == "yield":
                    return operands
                results = self._pure(op, operands) if is_pure(op) else (yield from self._step(op, operands))
                self.values.update(zip(op.results, results, strict=True))
            return []
        finally:
            del self.position[-2:]

    def _pure(self, op: Op, operands: list[Any]) -> list[Any]:
        lanes = lane_count(op.result.type)
        if op.code == "any":
            return [int(any(operands[0]) if isinstance(operands[0], tuple) else operands[0])]
        if op.code == "inside":
            places = operands[0] if isinstance(operands[0], tuple) else operands
            views = [place.view(target_of(op.operands[0].type).size) for place in places]
            return [int(all(view is not None and not view.readonly for view in views))]
        if op.code == "ramp":
            start, stride = operands
            return [tuple(fit(scalar_of(op.result.type), start + lane * stride) for lane in range(lanes))]
        if op.code == "spread":
            type = scalar_of(op.result.type)
            return [tuple(fit(type, operands[0] + offset) for offset in op.attributes["offsets"])]
        if op.code == "interleave":
            return [
                tuple(_lane(operand, lane) for lane in range(lanes // len(operands)) for operand in operands)
            ]
        if op.code == "member":
            count = lane_count(op.operands[0].type) // lanes
            return [tuple(_lane(operands[0], lane * count + op.attributes["place"]) for lane in range(lanes))]
        if op.code == "own_copy" and lanes:
            return [tuple(self._in_copy(_lane(operands[0], lane), lane) for lane in range(lanes))]
        if lanes:
            return [tuple(self._compute(op, _in_lane(operands, lane)) for lane in range(lanes))]
        return [self._compute(op, operands)]

    def _in_copy(self, place: Location, lane: int) -> Location:
        """The same place in the shared memory of the block in that lane."""
        key, allocation = (place.allocation.address, lane), place.allocation
        if key not in self.launch.copies:
            self.launch.copies[key] = self.memory.allocate(len(allocation.data))
        return self.launch.copies[key].moved(place.offset)

    def _compute(self, op: Op, operands: list[Any]) -> Any:
        first = operands[0]
        match op.code:
            case "index":
                return first.moved(operands[1] * target_of(op.operands[0].type).size)
            case "field":
                struct = target_of(op.operands[0].type)
                assert isinstance(struct, Struct)
                return first.moved(struct.fields[op.detail].offset)
            case "cast" | "own_copy":
                return first
            case "address":
                return first.address - self._start_of(op.detail)
            case "pointer":
                return self.memory.find(first + self._start_of(op.detail))
            case "peek":
                return self.memory.read(first, target_of(op.operands[0].type)) or 0
            case "select":
                return operands[1] if first else operands[2]
        source = scalar_of(op.operands[-1].type)
        return evaluate(op.code, scalar_of(op.result.type), source, operands, op.detail)

    def _start_of(self, space: str) -> int:
        return self.memory.shared_start if space == "shared" else 0

    def _step(self, op: Op, operands: list[Any]) -> Steps:
        """Runs an operation that is not pure, and gives its results."""
        effect = OPERATIONS[op.code].effect
        if op.regions or op.code == "call":
            return (yield from self._control(op, operands))
        if op.code in EXITS:
            raise _Exit(op.code + op.attributes.get("name", ""), operands)
        if op.detail == "round":
            return []
        if effect & (Effect.BLOCK | Effect.WARP):
            return (yield from self._together(op, operands))
        if op.detail == "volatile" or op.code in ("atomic", "fence", "printf"):
            yield Waiting(op, tuple(self.position))
        results = {lane: self._act(op, _in_lane(operands, lane), lane) for lane in self._active(op)}
        if not op.results:
            return []
        if lanes := lane_count(op.result.type):
            return [tuple(results.get(lane, _zero(op.result.type)) for lane in range(lanes))]
        return [next(iter(results.values()))]

    def _active(self, op: Op) -> list[int]:
        if not self.lanes:
            return [0]
        mask = True if op.mask is None else self.value(op.mask)
        return [lane for lane in range(self.lanes) if _lane(mask, lane)]

    def _together(self, op: Op, operands: list[Any]) -> Steps:
        """Runs a barrier or a warp operation: by waiting for the other threads, or else on its own lanes."""

        def bits(lane: int) -> list[int]:
            pairs = zip(op.operands, operands, strict=True)
            return [bits_of(one_lane(operand.type), _lane(value, lane)) for operand, value in pairs]

        def typed(answers: list[int]) -> list[Number]:
            pairs = zip(op.results, answers, strict=False)
            return [from_bits(scalar_of(result.type), answer) for result, answer in pairs]

        if not self.lanes:
            return typed((yield Waiting(op, tuple(self.position), bits(0))))
        together: dict[int, Sequence[int]] = {lane: bits(lane) for lane in self._active(op)}
        answers = {lane: typed(warp_results(op, lane, together)) for lane in together}
        if op.results and lane_count(op.results[0].type):
            absent = typed([0] * len(op.results))
            return list(zip(*(answers.get(lane, absent) for lane in range(self.lanes)), strict=True))
        return answers[min(answers)] if op.results else []

    def _act(self, op: Op, operands: list[Any], lane: int) -> Any:
        """What one thread does for an operation with an effect."""
        rank = self.values.get(nodes.THREAD_RANK, 0) + op.attributes.get("ahead", 0) + lane
        match op.code:
            case "load" | "store" | "atomic":
                return self._access(op, operands[0], operands[1:])
            case "local":
                return self.memory.allocate(op.attributes["content"].size, is_local=True)
            case "allocate":
                return self.memory.heap.allocate(operands[0])
            case "free":
                if operands[0].address and not self.memory.heap.free(operands[0].address):
                    self.launch.outcome.faults.add(("free", op.span))
            case "per_thread":
                return dict.fromkeys(range(self.launch.threads), operands[0]) if operands else {}
            case "get":
                return operands[0].get(rank, _zero(op.result.type))
            case "put":
                operands[0][rank] = operands[1]
            case "get_named":
                return self.launch.named_slots.get((op.detail, rank), _zero(op.result.type))
            case "put_named":
                self.launch.named_slots[op.detail, rank] = operands[0]
            case "own":
                slots = op.operands[0].type
                assert isinstance(slots, PerThread)
                if rank not in operands[0]:
                    operands[0][rank] = self.memory.allocate(slots.element.size)
                return operands[0][rank]
            case "count":
                return sum(operands[0].values())
            case "roll_call":
                here = set(self._ranks(op))
                if self.launch.present is not None and not here <= self.launch.present:
                    raise Stopped("divergent-barrier", op)
                self.launch.present = here
            case "printf":
                self._print(op, operands)
            case "trap" | "spawn":  # It runs one grid, and so no child.
                raise Stopped("trap", op)
            case "fence" if op.detail == "grid":  # Blocks run one after another here.
                raise Stopped("trap", op)
            case "clock":
                return time.monotonic_ns()
        return None

    def _access(self, op: Op, place: Location, operands: list[Any]) -> Any:
        type = target_of(op.operands[0].type)
        if op.code == "store":
            old, is_allowed = None, self.memory.write(place, type, operands[0])
        else:
            old = self.memory.read(place, type)
            is_allowed = old is not None
        if op.code == "atomic" and isinstance(old, int | float):
            new = atomic_update(op.detail, scalar_of(type), old, *operands)
            is_allowed = place.address % type.size == 0 and self.memory.write(place, type, new)
        if not is_allowed:
            assert op.attributes.get("guarded", 1), "an access with no guard has left its allocation"
            self.launch.outcome.faults.add(("read" if op.code == "load" else "write", op.span))
        return old if is_allowed else _zero(type)

    def _print(self, op: Op, operands: list[Any]) -> None:
        arguments = []
        for operand, value in zip(op.operands, operands, strict=True):
            string = None
            if isinstance(value, Location) and target_of(operand.type) in (I8, U8) and value.view(1):
                string = bytes(value.allocation.data[value.offset :][:LONGEST_STRING]).partition(b"\0")[0]
            arguments.append(Printed(bits_of(one_lane(operand.type), value), string))
        if "format" in op.attributes:
            template = op.attributes["format"].encode(errors="surrogateescape")
        else:
            template = arguments.pop(0).string or b""
        self.launch.outcome.output += format_printf(template, arguments).decode(errors="replace")

    def _control(self, op: Op, operands: list[Any]) -> Steps:
        match op.code:
            case "if":
                chosen = 0 if operands[0] else 1
                return (yield from self.region(op.regions[chosen], order=chosen))
            case "while":
                return (yield from self._until("break", self._loop(op, operands)))
            case "scope":
                return (yield from self._until("break", self.region(op.regions[0])))
            case "label":
                return (yield from self._until("goto" + op.attributes["name"], self.region(op.regions[0])))
            case "call" if self.lanes and "version_of" not in op.attributes:
                return (yield from self._call_by_lane(op, operands))
            case "call":
                return (yield from self._call(op, operands))
        if op.detail == "blocks":
            self._blocks(op)
        else:
            self._threads(op, range(*operands or [nodes.MOST_THREADS]))
        return []

    def _until(self, code: str, steps: Steps) -> Steps:
        """Runs the steps to their end, or until the exit of that name leaves them."""
        try:
            return (yield from steps)
        except _Exit as exit:
            if exit.code != code:
                raise
            return exit.values

    def _loop(self, op: Op, carried: list[Any]) -> Steps:
        test, body, *step = op.regions
        for order in count(0, 3):
            self.launch.take_step(op)
            if order or not op.attributes.get("body_first"):
                condition, *results = yield from self.region(test, carried, order)
                if not condition:
                    break
            carried = yield from self._until("continue", self.region(body, order=order + 1))
            for region in step:
                yield from self.region(region, order=order + 2)
        return results

    def _call(self, op: Op, operands: list[Any]) -> Steps:
        self.launch.take_step(op)
        callers = self.values
        self.values = {builtin: callers[builtin] for builtin in nodes.BUILTINS.values() if builtin in callers}
        try:
            body = self.launch.program.functions[op.detail].body
            returned = yield from self._until("return", self.region(body, operands))
        except RecursionError:
            raise Stopped("recursion", op) from None
        finally:
            self.values = callers
        return returned or [_zero(result.type) for result in op.results]

    def _call_by_lane(self, op: Op, operands: list[Any]) -> Steps:
        """Has each active lane make the call, as a thread by itself."""
        returned = {}
        for lane in self._active(op):
            thread = _Runner(self.launch, self._as_thread(self.values[nodes.THREAD_RANK] + lane), 0)
            returned[lane] = yield from thread._call(op, _in_lane(operands, lane))
        nothing = [_zero(result.type) for result in op.results]
        return list(zip(*(returned.get(lane, nothing) for lane in range(self.lanes)), strict=True))

    def _as_thread(self, rank: int) -> dict[Any, Any]:
        """The values so far, with the indices of this thread."""
        width, height, _ = self.launch.block
        place = (rank % width, rank // width % height, rank // (width * height), rank)
        return self.values | dict(zip((*nodes.THREAD_INDEX, nodes.THREAD_RANK), place, strict=True))

    def _blocks(self, op: Op) -> None:
        shared = [variable for variable in self.launch.program.variables() if variable.space == "shared"]
        lanes, (width, height, depth) = op.attributes.get("lanes", 0), self.launch.grid
        for index in product(range(depth), range(height), range(0, width, lanes or 1)):
            self.memory.shared_start = self.memory.next_address - GAP
            dynamic = self.memory.allocate(self.launch.shared_bytes)
            for variable in shared:
                place = dynamic if variable.is_dynamic else self.memory.allocate(variable.content.size)
                self.memory.variables[variable] = place
            self.launch.present, self.launch.copies = None, {}
            values = self.values | dict(zip(nodes.BLOCK_INDEX, reversed(index), strict=True))
            _finish(_Runner(self.launch, values, lanes).region(op.regions[0]))

    def _ranks(self, op: Op) -> list[int]:
        """The threads that a thread loop or a barrier check is for."""
        ranks = range(self.launch.threads)
        return [rank for rank in ranks if op.mask is None or self.value(op.mask).get(rank)]

    def _threads(self, op: Op, columns: range) -> None:
        """Runs a thread loop, for the threads whose `threadIdx.x` is in `columns`."""
        width = self.launch.block[0]
        lanes = op.attributes.get("lanes", 0)

        def start(rank: int) -> Thread:
            runner = _Runner(self.launch, self._as_thread(rank), lanes or self.lanes)
            return runner._until("return", runner.region(op.regions[0]))

        direction = -1 if op.attributes.get("order") == "downward" else 1
        groups, across = op.attributes.get("groups", 1), op.attributes.get("across")
        if not lanes:
            ranks = [
                rank for rank in self._ranks(op) if rank % width in columns and rank % width % groups == 0
            ]
            if "order" in op.attributes:
                for rank in ranks[::direction]:
                    _finish(start(rank))
                return
            run_threads({rank: start(rank) for rank in ranks}, lambda: self.memory.changes)
            return
        stretch = width if op.attributes["along"] == "x" else self.launch.threads
        for first in range(0, self.launch.threads, stretch * (groups if across == "y" else 1)):
            for rank in range(first, first + stretch, lanes * (groups if across == "x" else 1))[::direction]:
                if stretch > width or any(rank % width + lane in columns for lane in range(lanes)):
                    _finish(start(rank))

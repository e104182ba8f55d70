"""Interval analysis: the least and greatest value of each integer, and of each pointer's offset in bytes.

    threadIdx.x              0 to 255, in a block of 256
    threadIdx.x / 32 + 1     1 to 8

One sweep works each range out from those of the operands. A result that might wrap around gets the whole
range of its type, and so does whatever a loop carries, except its counter.

Branch conditions are ignored, so a range holds in lanes that are masked off too. A loop counter's range is
the one that it has in the body.
"""

from ..ir import nodes
from ..ir.loops import Counter, counter_of
from ..ir.nodes import Constant, Op, Operand, Program, Variable, defined_by
from ..ir.types import I64, U32, Lanes, Scalar, is_pointer, one_lane, scalar_of, target_of
from .alignment import field_offset, multiple_of

Range = tuple[int, int]


def range_of_type(operand: Operand) -> Range:
    """All that the operand's type can hold."""
    type = I64 if is_pointer(operand.type) else one_lane(operand.type)
    return (type.lowest, type.highest) if isinstance(type, Scalar) else (0, 0)


def _product(left: Range, right: Range) -> Range:
    corners = [a * b for a in left for b in right]
    return min(corners), max(corners)


def _rounded_down(high: int, op: Op) -> int:
    """Lowers a small limit to a multiple that the result can be: `4 * t % 32` is at most 28."""
    return high - high % multiple_of(op.result) if high < 1024 else high


class Ranges:
    """The range of every value in a program.

    A lane that has left a divergent loop goes on counting. So ranges that must hold `in_all_lanes` trust
    only the counters of loops that all lanes leave together.
    """

    def __init__(self, program: Program, in_all_lanes: bool = False) -> None:
        self._in_all_lanes = in_all_lanes
        self._known: dict[Operand, Range] = {}
        block = program.block or (nodes.MOST_THREADS,) * 3
        for axis in range(3):
            self._known[nodes.BLOCK_SIZE[axis]] = (1, block[axis])
            self._known[nodes.THREAD_INDEX[axis]] = (0, block[axis] - 1)
            self._known[nodes.GRID_SIZE[axis]] = (1, program.most_blocks[axis])
            self._known[nodes.BLOCK_INDEX[axis]] = (0, program.most_blocks[axis] - 1)
        self._known[nodes.THREAD_RANK] = (0, min(block[0] * block[1] * block[2], nodes.MOST_THREADS) - 1)
        for function in program.all_functions:
            self._visit(function.body.ops)

    def of(self, operand: Operand) -> Range:
        if isinstance(operand, Constant) and isinstance(operand.value, int):
            return operand.value, operand.value
        if isinstance(operand, Variable):
            return 0, 0
        return self._known.get(operand) or range_of_type(operand)

    def including(self, ops: list[Op]) -> "Ranges":
        """Learns the ranges of some new operations too."""
        self._visit(ops)
        return self

    def is_inside(self, pointer: Operand, size: int | None) -> bool:
        """Whether an access through the pointer stays within its allocation, which has this `size`."""
        low, high = self.of(pointer)
        return size is not None and low >= 0 and high + target_of(pointer.type).size <= size

    def _visit(self, ops: list[Op]) -> None:
        for op in ops:
            outer_ranges: dict[Operand, Range] = {}
            if op.code == "while" and (counter := counter_of(op)) and self._trusts(op, counter):
                self._learn(counter.variable, self._counter(counter))
            elif op.detail == "threads" and ("lanes" in op.attributes or "grain" in op.attributes):
                outer_ranges = self._narrow_builtins(op)
            if op.code == "while":
                self._learn_toggles(op)
            for region in op.regions:
                self._visit(region.ops)
            self._known.update(outer_ranges)
            for position, result in enumerate(op.results):
                type = one_lane(result.type)
                if op.code == "if":
                    self._learn(result, self._either(*(region.yielded[position] for region in op.regions)))
                elif is_pointer(type):
                    self._learn(result, self._offset(op))
                elif isinstance(type, Scalar) and type.is_integer:
                    self._learn(result, self._integer(op, type))

    def _learn_toggles(self, loop: Op) -> None:
        """Finds what a loop flips between 0 and 1, such as the number of one of two buffers."""
        test, body = loop.regions[:2]
        for value, start, following in zip(test.parameters, loop.operands, body.yielded, strict=False):
            flip = defined_by(following, "xor", "sub")
            if not flip or not isinstance(start, Constant) or start.value not in (0, 1):
                continue
            one = Constant(start.type, 1)
            if flip.operands == ([value, one] if flip.code == "xor" else [one, value]):
                self._learn(value, (0, 1))

    def _trusts(self, loop: Op, counter: Counter) -> bool:
        is_fixed = all(isinstance(part, Constant) for part in (counter.start, counter.limit, counter.amount))
        return not self._in_all_lanes or is_fixed or "full_rounds" in loop.attributes

    def _narrow_builtins(self, loop: Op) -> dict[Operand, Range]:
        """Narrows the builtins' ranges for one thread loop, and gives the old ones.

        With lanes, a builtin is that of the first lane of the first group.
        """
        x, y, _ = nodes.THREAD_INDEX
        along = nodes.THREAD_RANK if loop.attributes.get("along") == "rank" else x
        steps: dict[Operand, int] = {along: loop.attributes.get("lanes", 1)}
        if across := loop.attributes.get("across"):
            index = x if across == "x" else y
            steps[index] = steps.get(index, 1) * loop.attributes["groups"]
        before = {builtin: self._known[builtin] for builtin in steps}
        if loop.operands and along is x:
            first, end = map(self.of, loop.operands)
            last = max(min(end[1] - 1, before[x][1]), 0)
            self._known[x] = (max(min(first[0], last), 0), last)
        for builtin, step in steps.items():
            low, high = self._known[builtin]
            self._known[builtin] = (low // step * step, high // step * step)
        return before

    def _learn(self, operand: Operand, found: Range | None) -> None:
        lowest, highest = range_of_type(operand)
        if found and lowest <= found[0] <= found[1] <= highest:  # Otherwise it may have wrapped.
            self._known[operand] = found

    def _either(self, *operands: Operand) -> Range:
        ranges = [self.of(operand) for operand in operands]
        return min(low for low, _ in ranges), max(high for _, high in ranges)

    def _counter(self, counter: Counter) -> Range | None:
        """The counter's range, if it moves toward its limit and its last step cannot wrap around."""
        if not scalar_of(counter.variable.type).is_integer:
            return None
        lowest, highest = range_of_type(counter.variable)
        start, limit, amount = self.of(counter.start), self.of(counter.limit), self.of(counter.amount)
        excluded = 1 if counter.test.code in ("lt", "gt") else 0  # The body never sees such a limit.
        if counter.test.code in ("lt", "le") and amount[0] >= 0:
            last = limit[1] - excluded
            factor = {"mul": amount[1], "shl": 1 << min(amount[1], 64)}.get(counter.step.code)
            if counter.step.code == "add" and last + amount[1] <= highest:
                return start[0], last
            if factor and start[0] >= 0 and last * factor <= highest:
                return 0, last
        if counter.test.code in ("gt", "ge") and amount[0] >= 0:
            last = limit[0] + excluded
            if counter.step.code == "sub" and last - amount[1] >= lowest:
                return last, start[1]
            if counter.step.code in ("shr", "div") and last >= 0 and amount[0] > 0:
                return last, start[1]
        return None

    def _offset(self, op: Op) -> Range | None:
        match op.code:
            case "local" | "own":
                return 0, 0
            case "cast" | "own_copy":
                return self.of(op.operands[0])
            case "select":
                return self._either(*op.operands[1:])
            case "field":
                low, high = self.of(op.operands[0])
                return low + field_offset(op), high + field_offset(op)
            case "index":
                (low, high), (first, last) = map(self.of, op.operands)
                size = target_of(op.operands[0].type).size
                return low + first * size, high + last * size
        return None

    def _integer(self, op: Op, type: Scalar) -> Range | None:
        if op.code == "convert":
            return None if scalar_of(op.operands[0].type).is_float else self.of(op.operands[0])
        if op.code == "select":
            return self._either(*op.operands[1:])
        if op.code in ("count_ones", "leading_zeros"):
            return 0, type.bits
        if op.code == "abs":
            low, high = self.of(op.operands[0])
            return 0, max(-low, high)
        if op.code == "neg":
            low, high = self.of(op.operands[0])
            return -high, -low
        if op.code == "spread":
            (low, high), offsets = self.of(op.operands[0]), op.attributes["offsets"]
            return low + min(offsets), high + max(offsets)
        if len(op.operands) != 2:
            return None
        # The left operand is from a to b, and the right one from c to d.
        (a, b), (c, d) = map(self.of, op.operands)
        match op.code:
            case "add":
                return a + c, b + d
            case "sub":
                return a - d, b - c
            case "mul":
                return _product((a, b), (c, d))
            case "min":
                return min(a, c), min(b, d)
            case "max":
                return max(a, c), max(b, d)
            case "ramp":
                assert isinstance(op.result.type, Lanes)
                reach = c * (op.result.type.count - 1)
                return a + min(reach, 0), b + max(reach, 0)
            case "and" if a >= 0 or c >= 0:
                return 0, _rounded_down(min(high for low, high in ((a, b), (c, d)) if low >= 0), op)
            case "or" | "xor" if a >= 0 and c >= 0:
                return 0, (1 << max(b, d).bit_length()) - 1
            case "shl" if 0 <= c <= d < type.bits:
                return _product((a, b), (1 << c, 1 << d))
            case "shr" if a >= 0:
                return 0, b >> c if 0 <= c <= d <= U32.highest else b  # Only a count's low 32 bits are read.
            case "shr" if 0 <= c == d < type.bits:
                return a >> c, b >> c
            case "div" if a >= 0 and c > 0:
                return a // d, b // c
            case "rem" if a >= 0 and c > 0:
                return 0, _rounded_down(min(b, d - 1), op)
            case "rem" if a >= 0:
                return 0, b
        return None

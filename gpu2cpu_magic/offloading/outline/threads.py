"""Gives each thread its own rounds of a loop.

    for (i = 1; i < n; i++)      i = blockIdx.x * blockDim.x + threadIdx.x + 1;
        body                 =>  if (i < n) body

A loop stays one, and strides over the grid, if each thread is to reduce several rounds or if it `continue`s.
"""

from collections.abc import Callable

from ...ir.builder import Builder
from ...ir.nodes import (
    BLOCK_INDEX,
    BLOCK_SIZE,
    GRID_SIZE,
    THREAD_INDEX,
    Constant,
    Op,
    Operand,
    Region,
    Value,
    regions_within,
    zero,
)
from ...ir.operations import is_pure
from ...ir.types import I64, Type, target_of
from ..analysis.facts import Counter
from ..analysis.polynomials import Polynomial
from ..analysis.variables import plain_variables, touched


def _thread(code: Builder, letter: int, type: Type) -> Operand:
    first = code.compute("mul", BLOCK_INDEX[letter], BLOCK_SIZE[letter])
    return code.convert(code.compute("add", first, THREAD_INDEX[letter]), type)


def _all_threads(code: Builder, letter: int, type: Type) -> Operand:
    return code.convert(code.compute("mul", GRID_SIZE[letter], BLOCK_SIZE[letter]), type)


class Threads:
    """`number` gives a parameter that the host will set to a polynomial's value."""

    def __init__(
        self, body: Region, number: Callable[[str, Polynomial], Value], is_reduced: bool, has_ending: bool
    ) -> None:
        self._body, self._parameter, self._is_reduced = body, number, is_reduced
        self._plain = plain_variables(body.ops)
        self._last_region = None if has_ending else body  # A thread has nothing to do after this one.

    def _number(self, name: str, value: Polynomial) -> Operand:
        return self._parameter(name, value) if value.constant is None else Constant(I64, value.constant)

    def share(self, loop: Op, counter: Counter, variable: Operand, count: Polynomial, letter: int) -> None:
        region = next(each for each in regions_within(self._body) if loop in each.ops)
        at, (test, body, step) = region.ops.index(loop), loop.regions
        code, after = Builder(region.ops[:at], loop.span), region.ops[at + 1 :]
        is_set = code.ops and code.ops[-1].code == "store" and code.ops[-1].operands[0] is variable
        first = code.ops.pop().operands[1] if is_set else code.load(variable)
        is_strided = self._is_reduced and not letter
        if region is self._last_region and not after:
            self._last_region = body
            for each in _continues(body):
                each.code = "return"
        is_strided |= bool(_continues(body))

        type, way = target_of(variable.type), "add" if counter.direction > 0 else "sub"
        test_code, step_code = Builder([], loop.span), Builder([], loop.span)
        if counter.can_overshoot:
            stepped = variable
            code.store(variable, _moved(code, way, first, _thread(code, letter, type)))
        else:
            name, start = counter.symbol.name, Builder([], loop.span)
            stepped = code.local(I64, f"{name}_round")
            code.store(stepped, _thread(code, letter, I64))
            holds = test_code.compute("lt", test_code.load(stepped), self._number(f"{name}_rounds", count))
            test.set(test_code.ops, [holds])
            distance: Operand = start.load(stepped)
            if counter.stride.constant != 1:
                distance = start.compute("mul", distance, self._number(f"{name}_step", counter.stride))
            start.store(variable, _moved(start, way, first, start.convert(distance, type)))
            body.ops[:0], way = start.ops, "add"
        if is_strided:
            stride = _all_threads(step_code, letter, target_of(stepped.type))
            step_code.store(stepped, step_code.compute(way, step_code.load(stepped), stride))
            step.set(step_code.ops)
            code.ops.append(loop)
        else:
            code.ops += test.statements
            code.emit("if", test.yielded[0], regions=[body, Region()])
        region.ops[:] = code.ops + after

    def test_ahead_of(self, serial: Op) -> bool:
        """`for (k...) if (j < n) body` becomes `if (j < n) for (k...) body`, if all rounds test alike."""
        *test, branch = (body := serial.regions[1]).ops
        if branch.code != "if" or branch.regions[1].ops:
            return False
        elsewhere = set(touched([branch, *serial.regions[2].ops], "store", self._plain))
        unset = set(touched(test, "store", self._plain))
        for op in test:
            if op.code in ("load", "store") and op.operands[0] in self._plain - elsewhere:
                if op.code == "load" and op.operands[0] in unset:
                    return False
                unset.discard(op.operands[0])
            elif not is_pure(op) and op.code != "local":
                return False
        region = next(each for each in regions_within(self._body) if serial in each.ops)
        start = at = region.ops.index(serial)
        counter = next(op.operands[0] for op in serial.regions[2].ops if op.code == "store")
        if at and region.ops[at - 1].code == "store" and region.ops[at - 1].operands[0] is counter:
            start -= 1
        body.ops, branch.regions[0].ops = branch.regions[0].ops, region.ops[start : at + 1]
        region.ops[start : at + 1] = *test, branch
        return True

    def has_last_round(self, code: Builder, rounds: Polynomial) -> Operand:
        last = code.compute("sub", self._number("rounds", rounds), Constant(I64, 1))
        if self._is_reduced:
            last = code.compute("rem", last, _all_threads(code, 0, I64))
        return code.compute("eq", _thread(code, 0, I64), last)


def _moved(code: Builder, way: str, first: Operand, distance: Operand) -> Operand:
    if way == "sub":
        return code.compute(way, first, distance)
    return distance if first == zero(first.type) else code.compute(way, distance, first)


def _continues(region: Region) -> list[Op]:
    inner = [each for op in region.ops if op.code != "while" for each in op.regions]
    return [op for op in region.ops if op.code == "continue"] + [
        op for each in inner for op in _continues(each)
    ]

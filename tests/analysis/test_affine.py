"""An affine form must equal its value modulo 2ⁿ for every input, as passes drop checks on its word."""

import random

import pytest

from gpu2cpu_magic.analysis.affine import LANE, MOST_TERMS, AffineAnalysis, displacement, lane_stride
from gpu2cpu_magic.analysis.aliasing import Conflicts
from gpu2cpu_magic.analysis.ranges import Ranges, range_of_type
from gpu2cpu_magic.analysis.subscripts import moves_evenly
from gpu2cpu_magic.analysis.thread_indices import ThreadIndices, is_x_plus_uniform
from gpu2cpu_magic.analysis.uniformity import ACROSS_BLOCK, Invariance
from gpu2cpu_magic.ir.arithmetic import fit
from gpu2cpu_magic.ir.builder import Builder
from gpu2cpu_magic.ir.nodes import THREAD_INDEX, Constant, Value
from gpu2cpu_magic.ir.operations import evaluate
from gpu2cpu_magic.ir.reader import read
from gpu2cpu_magic.ir.types import BOOL, F32, I8, I16, I32, I64, U8, U16, U32, U64, Lanes, Pointer
from gpu2cpu_magic.passes.thread_loops import thread_loops

INTEGERS = I8, U8, I16, U16, I32, U32, I64, U64


def plus(operand, number):
    return Builder().compute("add", operand, Constant(operand.type, fit(operand.type, number)))


def times(operand, number):
    return Builder().compute("mul", operand, Constant(operand.type, fit(operand.type, number)))


def converted(operand, type):
    return Builder().convert(operand, type)


def parts(operand, **options):
    form = AffineAnalysis(**options).of(operand)
    return form.constant, form.terms


def test_sums_and_multiples_are_taken_apart():
    i, j = Value(I32), Value(I32)
    assert parts(Builder().compute("sub", times(plus(i, 1), 3), j)) == (3, {i: 3, j: -1})


def test_a_product_of_unknowns_is_a_term():
    product = Builder().compute("mul", Value(I32), Value(I32))
    assert parts(plus(product, 2)) == (2, {product: 1})


def test_a_term_that_cancels_is_still_listed():
    i = Value(I32)
    assert parts(Builder().compute("sub", plus(i, 4), i)) == (4, {i: 0})


def test_constants_and_multiples_wrap_to_their_type():
    unsigned, byte = Value(U32), Value(U8)
    assert parts(times(plus(unsigned, 0xFFFFFFFF), 0xFFFFFFFF)) == (1, {unsigned: -1})
    assert parts(plus(plus(times(byte, 16), 200), 100)) == (44, {byte: 16})
    assert parts(times(times(unsigned, 1 << 16), 1 << 16)) == (0, {unsigned: 0})


def test_narrowing_keeps_the_low_bits():
    wide = Value(I64)
    assert parts(converted(plus(wide, (1 << 32) + 5), U32)) == (5, {wide: 1})


def test_widening_is_seen_through_only_where_nothing_can_wrap():
    i = Value(I32)
    widened = converted(plus(i, 1), I64)
    assert parts(widened) == (0, {widened: 1})
    assert parts(widened, range_of=lambda _: (0, I32.highest)) == (0, {widened: 1})
    assert parts(widened, range_of=lambda _: (0, I32.highest - 1)) == (1, {i: 1})
    assert parts(widened, bits=32) == (1, {i: 1})


def test_a_negative_number_is_not_widened_through_unsigned():
    i = Value(I32)
    widened = converted(converted(i, U32), I64)
    assert parts(widened, range_of=lambda _: (-1, 5)) == (0, {widened: 1})
    assert parts(widened, range_of=lambda _: (0, 5)) == (0, {i: 1})


@pytest.mark.parametrize("through", [U8, I16, BOOL, F32])
@pytest.mark.parametrize("bits", [32, 64])
def test_a_trip_through_a_type_that_loses_bits_makes_a_term(through, bits):
    back = converted(converted(Value(I32), through), I32)
    assert parts(back, bits=bits) == (0, {back: 1})


def test_a_long_chain_neither_recurses_nor_grows():
    total = Value(I32)
    for _ in range(3000):
        total = Builder().compute("add", total, Value(I32))
    assert len(parts(total)[1]) <= MOST_TERMS


def random_arithmetic(chance):
    """Random integer arithmetic, with its inputs, each of which has a range of its own."""
    builder = Builder()
    ranges = {}
    for type in chance.choices(INTEGERS, k=3):
        low = chance.choice([type.lowest, 0, 0, type.highest - 20])
        ranges[Value(type)] = low, chance.choice([low + 20, low + 20, type.highest])
    values = list(ranges)
    for _ in range(12):
        left = chance.choice(values[-4:])
        type = left.type
        number = chance.choice([1, 2, 7, -1, -3, 100, type.highest, type.lowest, 1 << type.bits // 2])
        right = chance.choice(
            [Constant(type, fit(type, number)), builder.convert(chance.choice(values), type)]
        )
        code = chance.choice(["add", "add", "sub", "mul", "xor", "convert", "convert"])
        if code == "convert":
            values.append(builder.convert(left, chance.choice(INTEGERS)))
        else:
            values.append(builder.compute(code, left, right))
    return builder.ops, ranges


@pytest.mark.parametrize("bits", [32, 64])
def test_random_forms_hold_at_the_ends_of_their_ranges(bits):
    exact = 0
    for seed in range(300):
        chance = random.Random(seed)
        ops, ranges = random_arithmetic(chance)
        affine = AffineAnalysis(
            range_of=(ranges | {op.result: range_of_type(op.result) for op in ops}).get, bits=bits
        )
        for _ in range(6):
            known = {value: chance.choice([*ends, chance.randint(*ends)]) for value, ends in ranges.items()}
            for op in ops:
                numbers = [part.value if isinstance(part, Constant) else known[part] for part in op.operands]
                value = known[op.result] = evaluate(op.code, op.result.type, op.operands[-1].type, numbers)
                form = affine.of(op.result)
                total = form.constant + sum(known[term] * multiple for term, multiple in form.terms.items())
                assert (total - value) % 2 ** min(op.result.type.bits, bits) == 0, seed
                if affine.is_exact(op.result):
                    assert total == value, seed
                    exact += op.result not in form.terms
    assert exact > 1000


def distance(first, second, element=F32):
    """The bytes from `a[first]` to `a[second]`, or None if they have different anchors."""
    array, affine = Value(Pointer(element)), AffineAnalysis()
    ours, theirs = (displacement(Builder().index(array, index), affine) for index in (first, second))
    return theirs.offset - ours.offset if ours.anchor == theirs.anchor else None


def test_addresses_with_the_same_terms_are_a_known_distance_apart():
    i, unsigned, wide = Value(I32), Value(U32), Value(I64)
    assert distance(plus(times(i, 3), 3), times(plus(i, 2), 3)) == 12
    assert distance(unsigned, plus(unsigned, 0xFFFFFFFF)) == -4
    assert distance(wide, plus(wide, (1 << 32) + 1)) == 4 * ((1 << 32) + 1)
    assert distance(Constant(U32, 0), Constant(U32, 0xFFFFFFFF)) == 4 * 0xFFFFFFFF


def test_addresses_that_may_be_any_distance_apart_have_different_anchors():
    i, byte = Value(I32), Value(U8)
    assert distance(i, times(i, 2)) is None
    assert distance(i, converted(i, U32)) is None
    assert distance(converted(i, I64), converted(plus(i, 1), I64)) is None
    assert distance(byte, plus(byte, 1)) is None
    assert distance(converted(byte, I32), converted(plus(byte, 1), I32)) is None


def test_lanes_are_evenly_spaced_only_through_ramps():
    builder, array = Builder(), Value(Pointer(F32))
    downward = builder.value("ramp", Lanes(U32, 8), Value(U32), Constant(U32, 0xFFFFFFFE))
    assert parts(downward)[1][LANE] == -2
    assert lane_stride(builder.index(array, Value(I32))) == 0
    assert lane_stride(builder.index(builder.index(array, downward), Value(I32))) == -8
    assert lane_stride(builder.index(array, Value(Lanes(I32, 8)))) is None
    assert lane_stride(Value(Lanes(Pointer(F32), 8))) is None


def kernel(*lines):
    """A program with these lines in its thread loop, that loop, and the value `%it`."""
    body = "\n".join(["%t: i32 = convert threadIdx.x", "%y: i32 = convert threadIdx.y", *lines])
    program = read(f"""kernel k(%n: i32, %a: i32*) block (64, 4, 1) apart {{
        parallel blocks {{
        parallel threads {{
        {body}
        }}
        }}
        }}
        """)
    (it,) = (result for op in program.walk() for result in op.results if result.name == "it")
    return program, thread_loops(program)[0], it


@pytest.mark.parametrize(
    ("lines", "is_x_plus", "offsets", "is_even"),
    [
        (["%it: i32 = sub %t, 4"], True, (0, 63), True),
        (["%it: u32 = sub threadIdx.x, 4u"], False, (0, 63), True),
        (["%it: i32 = add %t, %n"], False, (0, 63), True),
        (["%it: i32 = sub 9, %t"], False, (-63, 0), True),
        (["%1: i32 = mul %y, 64", "%it: i32 = add %1, %t"], False, (0, 255), True),
        (["%1: i32 = mul %y, %n", "%it: i32 = add %1, %t"], False, None, True),
        (["%it: i32 = mul %t, %y"], False, None, False),
        (["%1: i32 = add %t, 7", "%it: i64 = convert %1"], True, (0, 63), True),
        (["%1: i32 = add %t, %n", "%it: i64 = convert %1"], False, None, True),
        (["%1: u8 = convert %t", "%it: i32 = convert %1"], True, (0, 63), False),
        (["%1: i32 = add %t, 200", "%2: u8 = convert %1", "%it: i32 = convert %2"], False, None, False),
        (["%1: u8 = convert %t", "%2: u8 = mul %1, u8(9)", "%it: i32 = convert %2"], False, None, False),
        (
            ["%0: u8 = convert %n", "%1: u8 = convert %t", "%2: u8 = mul %1, %0", "%it: i32 = convert %2"],
            False,
            None,
            False,
        ),
        (["%1: i32 = load %a[%t]", "%2: i32 = sub %1, %1", "%it: i32 = add %2, %t"], False, None, False),
    ],
)
def test_how_an_index_moves_with_the_thread(lines, is_x_plus, offsets, is_even):
    program, loop, it = kernel(*lines)
    invariance = Invariance([loop], ACROSS_BLOCK)
    assert is_x_plus_uniform(it, invariance.is_uniform, Ranges(program)) == is_x_plus
    assert ThreadIndices(loop, Ranges(program)).offsets(it) == offsets
    assert moves_evenly(it, THREAD_INDEX, invariance) == is_even


@pytest.mark.parametrize(("back", "offsets"), [(0, (5, 71)), (5, None)])
def test_a_widened_index_must_not_wrap_even_at_the_origin(back, offsets):
    """`k - 5` never wraps while the loop runs, but it would where `k` is 0."""
    program, loop, it = kernel(
        "for (%k: u32 = 5u; %k < 9u; %k += 1u) {",
        f"%1: u32 = sub %k, {back}u",
        "%2: u32 = add %1, threadIdx.x",
        "%it: i64 = convert %2",
        "}",
    )
    assert ThreadIndices(loop, Ranges(program)).offsets(it) == offsets


@pytest.mark.parametrize(
    ("lines", "is_own"),
    [
        (["%1: i32 = mul %y, 64", "%2: i32 = add %1, %t"], True),
        (
            ["%0: i32 = mul %y, 64", "%1: i32 = add %0, %t", "%3: i32 = add %1, %n", "%2: i64 = convert %3"],
            True,
        ),
        (["%1: i32 = mul %y, 63", "%2: i32 = add %1, %t"], False),
        (["%0: i32 = mul %t, 67108864", "%1: i32 = mul %y, 1073741824", "%2: i32 = add %0, %1"], False),
        (
            ["%0: i32 = mul %y, 128", "%1: i32 = add %0, %t", "%3: u8 = convert %1", "%2: i32 = convert %3"],
            False,
        ),
        (
            ["%0: i32 = mul %y, 64", "%1: i32 = add %0, %t", "%3: i32 = load %a", "%2: i32 = add %1, %3"],
            False,
        ),
    ],
)
def test_threads_meet_unless_each_has_its_own_element(lines, is_own):
    program, _, pointer = kernel(*lines, "%it: i32* = index %a, %2")
    assert Conflicts(program).may_meet(pointer, pointer) != is_own

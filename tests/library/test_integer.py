"""The integer intrinsics, against their definitions in Python's unbounded integers."""

import operator

import numpy as np
import pytest
from library.elementwise import evaluate, every_pair, sweep


def signed(x, bits=32):
    return (x + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def elements(word, bits, is_signed):
    parts = [word >> start & (1 << bits) - 1 for start in range(0, 32, bits)]
    return [signed(part, bits) for part in parts] if is_signed else parts


def dot(left, right):
    return sum(map(operator.mul, left, right))


def nth_set_bit(mask, base, offset):
    places = range(base, 32) if offset > 0 else range(base, -1, -1) if offset else [base]
    found = [place for place in places if mask >> place & 1][max(abs(offset) - 1, 0) :]
    return found[0] if found else -1


def check(definitions, dtype, count=40, run=evaluate):
    top = np.iinfo(dtype).max
    edges = every_pair(np.array([0, 1, top // 2, top // 2 + 1, top], dtype))
    a, b, c = np.random.default_rng(1).integers(0, top, (3, count), dtype)
    a[:25], b[:25], c[::2] = *edges, c[::2] % 40
    triples = list(zip(a.tolist(), b.tolist(), c.tolist(), strict=True))
    for call, found in run(definitions, dtype, a=a, b=b, c=c).items():
        assert found.tolist() == [definitions[call](*triple) & top for triple in triples], call


def test_bits():
    definitions = {
        "__popc(a)": lambda a, b, c: a.bit_count(),
        "__clz(a)": lambda a, b, c: 32 - a.bit_length(),
        "__ffs(a)": lambda a, b, c: f"{a:b}"[::-1].find("1") + 1,
        "__brev(a)": lambda a, b, c: int(f"{a:032b}"[::-1], 2),
        "__fns(a, c % 32, (int)(b % 9) - 4)": lambda a, b, c: nth_set_bit(a, c % 32, b % 9 - 4),
        "__funnelshift_l(a, b, c)": lambda a, b, c: (b << 32 | a) << c % 32 >> 32,
        "__funnelshift_lc(a, b, c)": lambda a, b, c: (b << 32 | a) << min(c, 32) >> 32,
        "__funnelshift_r(a, b, c)": lambda a, b, c: (b << 32 | a) >> c % 32,
        "__funnelshift_rc(a, b, c)": lambda a, b, c: (b << 32 | a) >> min(c, 32),
        "__byte_perm(a, b, c)": lambda a, b, c: int.from_bytes(
            [(b << 32 | a).to_bytes(8, "little")[c >> 4 * k & 7] for k in range(4)], "little"
        ),
    }
    check(definitions, np.uint32)


def test_arithmetic():
    definitions = {
        "__mul24(a, b)": lambda a, b, c: signed(a, 24) * signed(b, 24),
        "__umul24(a, b)": lambda a, b, c: a % 2**24 * (b % 2**24),
        "__mulhi(a, b)": lambda a, b, c: signed(a) * signed(b) >> 32,
        "__umulhi(a, b)": lambda a, b, c: a * b >> 32,
        "__sad(a, b, c)": lambda a, b, c: abs(signed(a) - signed(b)) + c,
        "__usad(a, b, c)": lambda a, b, c: abs(a - b) + c,
        "__hadd(a, b)": lambda a, b, c: signed(a) + signed(b) >> 1,
        "__rhadd(a, b)": lambda a, b, c: signed(a) + signed(b) + 1 >> 1,
        "__uhadd(a, b)": lambda a, b, c: a + b >> 1,
        "__urhadd(a, b)": lambda a, b, c: a + b + 1 >> 1,
        "abs((int)a)": lambda a, b, c: abs(signed(a)),
        "min((int)a, (int)b)": lambda a, b, c: min(signed(a), signed(b)),
        "min((int)a, b)": lambda a, b, c: min(a, b),
        "max(a, (int)b)": lambda a, b, c: max(a, b),
        "max((short)a, (signed char)b)": lambda a, b, c: max(signed(a, 16), signed(b, 8)),
        "umin(a, b)": lambda a, b, c: min(a, b),
    }
    check(definitions, np.uint32)


def test_64_bit_forms():
    definitions = {
        "__popcll(a)": lambda a, b, c: a.bit_count(),
        "__clzll(a)": lambda a, b, c: 64 - a.bit_length(),
        "__ffsll(a)": lambda a, b, c: f"{a:b}"[::-1].find("1") + 1,
        "__brevll(a)": lambda a, b, c: int(f"{a:064b}"[::-1], 2),
        "__mul64hi(a, b)": lambda a, b, c: signed(a, 64) * signed(b, 64) >> 64,
        "__umul64hi(a, b)": lambda a, b, c: a * b >> 64,
        "llabs(a)": lambda a, b, c: abs(signed(a, 64)),
        "llmin(a, b)": lambda a, b, c: min(signed(a, 64), signed(b, 64)),
        "ullmax(a, b)": lambda a, b, c: max(a, b),
        "min((size_t)a, (size_t)b)": lambda a, b, c: min(a, b),
        "max((long long)a, b)": lambda a, b, c: max(a, b),
    }
    check(definitions, np.uint64)


@pytest.mark.parametrize(("type", "u"), [("int", ""), ("unsigned", "u")])
def test_dot_products(type, u):
    def bytes_of(word):
        return elements(word, 8, not u)

    definitions = {}
    words = f"({type})a, ({type})b"
    a4, b4 = (f"make_{u}char4({v}, {v} >> 8, {v} >> 16, {v} >> 24)" for v in "ab")
    for operands in (words, f"{a4}, {b4}"):
        definitions[f"__dp4a({operands}, ({type})c)"] = lambda a, b, c: dot(bytes_of(a), bytes_of(b)) + c
    for operands in (words, f"make_{u}short2(a, a >> 16), {b4}"):
        for half, first in (("lo", 0), ("hi", 2)):
            definitions[f"__dp2a_{half}({operands}, ({type})c)"] = lambda a, b, c, first=first: (
                dot(elements(a, 16, not u), bytes_of(b)[first:]) + c
            )
    check(definitions, np.uint32)


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.thorough
def test_packed_elements(count):
    bits = 32 // count
    definitions = {}

    def define(name, is_signed, function, *, saturates=False, operands="a, b"):
        lowest = -(1 << bits - 1) * is_signed

        def packed(a, b, _):
            results = map(function, elements(a, bits, is_signed), elements(b, bits, is_signed))
            if saturates:
                results = (max(lowest, min(lowest + 2**bits - 1, result)) for result in results)
            return sum(result % 2**bits << bits * place for place, result in enumerate(results))

        definitions[f"__v{name}{count}({operands})"] = packed

    def compare(name, is_signed):
        holds = getattr(operator, name[:2])
        define(f"set{name}", is_signed, holds)
        define(f"cmp{name}", is_signed, lambda x, y: -holds(x, y))

    for s, is_signed in (("s", True), ("u", False)):
        define(f"add{s}s", is_signed, operator.add, saturates=True)
        define(f"sub{s}s", is_signed, operator.sub, saturates=True)
        define(f"absdiff{s}", is_signed, lambda x, y: abs(x - y))
        define(f"avg{s}", is_signed, lambda x, y: (abs(x + y) + 1) // 2 * (1 if x + y > 0 else -1))
        define(f"min{s}", is_signed, min)
        define(f"max{s}", is_signed, max)
        for name in ("lt", "le", "gt", "ge"):
            compare(name + s, is_signed)
        distances = definitions[f"__vabsdiff{s}{count}(a, b)"]
        definitions[f"__vsad{s}{count}(a, b)"] = lambda *abc, f=distances: sum(elements(f(*abc), bits, False))
    compare("eq", False)
    compare("ne", False)
    define("add", False, operator.add)
    define("sub", False, operator.sub)
    define("haddu", False, lambda x, y: (x + y) // 2)
    for suffix in ("", "ss"):
        define("neg" + suffix, True, lambda x, _: -x, saturates=bool(suffix), operands="a")
        define("abs" + suffix, True, lambda x, _: abs(x), saturates=bool(suffix), operands="a")
    check(definitions, np.uint32, count=32, run=sweep)

"""Inline PTX, against the definitions of its instructions written out in Python."""

import numpy as np
import pytest
import support

import gpu2cpu_magic
from gpu2cpu_magic import CompileError, KernelError, KernelWarning

EDGES = [0, 1, 2, 5, 8, 31, 32, 33, 63, 64, 255, 256, 0x7FFF, 0x8000, 0xFFFFFF, 2**31 - 1, 2**31, 2**32 - 1]
HOLDERS = {"h": "unsigned short", "r": "unsigned", "l": "unsigned long long", "f": "float", "d": "double"}


def signed(value, bits=32):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def bit(value, position):
    return value >> position & 1


def from_bits(bits):
    return sum(one << position for position, one in enumerate(bits))


def field(a, low, length, bits, is_signed):
    low, length = low & 255, length & 255
    sign = bit(a, min(low + length - 1, bits - 1)) if is_signed and length else 0
    return from_bits(bit(a, low + i) if i < length and low + i < bits else sign for i in range(bits))


def insert(a, b, low, length, bits):
    low, length = low & 255, length & 255
    return from_bits(bit(a, i - low) if low <= i < low + length else bit(b, i) for i in range(bits))


def permute(a, b, selector):
    digits = [selector >> 4 * place & 15 for place in range(4)]
    picked = [(b << 32 | a) >> 8 * (digit & 7) & 255 for digit in digits]
    filled = [255 * bit(byte, 7) if digit & 8 else byte for byte, digit in zip(picked, digits, strict=True)]
    return int.from_bytes(bytes(filled), "little")


def parts(word, bits=8, is_signed=False):
    found = [word >> low & 2**bits - 1 for low in range(0, 32, bits)]
    return np.array([signed(part, bits) for part in found] if is_signed else found)


def clamp(value, low, high):
    return min(max(value, low), high)


# Each is the text, the constraints of its result and its inputs, and what it should give.
INTEGERS = [
    ("add.s32 %0, %1, %2;", "rrr", lambda a, b: a + b),
    ("sub.sat.s32 %0, %1, %2;", "rrr", lambda a, b: clamp(signed(a) - signed(b), -(2**31), 2**31 - 1)),
    ("mul.hi.s32 %0, %1, %2;", "rrr", lambda a, b: signed(a) * signed(b) >> 32),
    ("mul.hi.u64 %0, %1, %2;", "lll", lambda a, b: a * b >> 64),
    ("mul.hi.s16 %0, %1, %2;", "hhh", lambda a, b: signed(a, 16) * signed(b, 16) >> 16),
    ("mul.wide.s32 %0, %1, %2;", "lrr", lambda a, b: signed(a) * signed(b)),
    ("mad.wide.u16 %0, %1, %2, %3;", "rhhr", lambda a, b, c: a * b + c),
    ("mul24.hi.s32 %0, %1, %2;", "rrr", lambda a, b: signed(a, 24) * signed(b, 24) >> 16),
    ("mad24.lo.u32 %0, %1, %2, %3;", "rrrr", lambda a, b, c: (a & 0xFFFFFF) * (b & 0xFFFFFF) + c),
    ("sad.s32 %0, %1, %2, %3;", "rrrr", lambda a, b, c: abs(signed(a) - signed(b)) + c),
    ("min.s16 %0, %1, %2;", "hhh", lambda a, b: min(signed(a, 16), signed(b, 16))),
    ("abs.s32 %0, %1;", "rr", lambda a: abs(signed(a))),
    ("not.b16 %0, %1;", "hh", lambda a: ~a),
    ("shl.b32 %0, %1, %2;", "rrr", lambda a, b: a << min(b, 32)),
    ("shr.s64 %0, %1, %2;", "llr", lambda a, b: signed(a, 64) >> min(b, 64)),
    ("shr.u16 %0, %1, %2;", "hhr", lambda a, b: a >> min(b, 16)),
    ("shf.l.clamp.b32 %0, %1, %2, %3;", "rrrr", lambda a, b, c: (b << 32 | a) << min(c, 32) >> 32),
    ("shf.r.wrap.b32 %0, %1, %2, %3;", "rrrr", lambda a, b, c: (b << 32 | a) >> c % 32),
    ("popc.b64 %0, %1;", "rl", int.bit_count),
    ("clz.b32 %0, %1;", "rr", lambda a: 32 - a.bit_length()),
    ("brev.b32 %0, %1;", "rr", lambda a: int(f"{a:032b}"[::-1], 2)),
    ("bfind.s32 %0, %1;", "rr", lambda a: (~signed(a) if bit(a, 31) else a).bit_length() - 1),
    ("bfind.shiftamt.u64 %0, %1;", "rl", lambda a: 64 - a.bit_length() if a else -1),
    ("bfe.u32 %0, %1, %2, %3;", "rrrr", lambda *given: field(*given, 32, False)),
    ("bfe.s32 %0, %1, %2, %3;", "rrrr", lambda *given: field(*given, 32, True)),
    ("bfe.s64 %0, %1, %2, %3;", "llrr", lambda *given: field(*given, 64, True)),
    ("bfi.b32 %0, %1, %2, %3, %4;", "rrrrr", lambda *given: insert(*given, 32)),
    ("lop3.b32 %0, %1, %2, %3, (0xF0 & 0xCC) ^ 0xAA;", "rrrr", lambda a, b, c: a & b ^ c),
    ("prmt.b32 %0, %1, %2, %3;", "rrrr", permute),
    ("dp4a.s32.s32 %0, %1, %2, %3;", "rrrr", lambda a, b, c: int(parts(a, 8, True) @ parts(b, 8, True)) + c),
    ("dp4a.u32.s32 %0, %1, %2, %3;", "rrrr", lambda a, b, c: int(parts(a) @ parts(b, 8, True)) + c),
    ("dp2a.hi.s32.u32 %0, %1, %2, %3;", "rrrr", lambda a, b, c: int(parts(a, 16, True) @ parts(b)[2:]) + c),
    ("vabsdiff4.u32.u32.u32.add %0, %1, %2, 9;", "rrr", lambda a, b: int(sum(abs(parts(a) - parts(b)))) + 9),
    ("vmax2.u32.u32.u32 %0, %1, %2, 0;", "rrr",
     lambda a, b: int(np.maximum(parts(a, 16), parts(b, 16)) @ [1, 2**16])),
    ("vshr.u32.u32.u32.clamp.add %0, %1, %2, %3;", "rrrr", lambda a, b, c: (a >> min(b, 32)) + c),
    ("mov.b64 %0, {%1, %2};", "lrr", lambda a, b: b << 32 | a),
    ("mov.b64 {_, %0}, %1;", "rl", lambda a: a >> 32),
    ("cvt.s64.s16 %0, %1;", "lh", lambda a: signed(a, 16)),
    ("cvt.sat.u8.s32 %0, %1;", "rr", lambda a: clamp(signed(a), 0, 255)),
    ("cvt.sat.s32.u64 %0, %1;", "rl", lambda a: min(a, 2**31 - 1)),
    ("set.lt.u32.s32 %0, %1, %2;", "rrr", lambda a, b: -(signed(a) < signed(b))),
    ("slct.u32.s32 %0, %1, %2, %3;", "rrrr", lambda a, b, c: a if signed(c) >= 0 else b),
    ("{ .reg .pred p, q; setp.lo.u32 p|q, %1, %2; mov.u32 %0, 7; @!q add.u32 %0, %0, %1; }", "rrr",
     lambda a, b: 7 + a * (a < b)),
    ("{ .reg .u32 t<2>; add.cc.u32 t0, %1, %2; addc.u32 t1, %3, 0; mov.b64 %0, {t0, t1}; }", "lrrr",
     lambda a, b, c: (c << 32) + a + b),
    ("{ .reg .u64 t; sub.cc.u64 t, %1, %2; subc.u64 %0, %3, 0; }", "llll", lambda a, b, c: c - (a < b)),
    ("{ .reg .u32 t; mad.lo.cc.u32 t, %1, %2, %3; madc.hi.u32 %0, %1, %2, 0; }", "rrrr",
     lambda a, b, c: a * b + c >> 32),
    # NVIDIA's assembler works this out as 1 when there is no borrow.
    ("{ .reg .u32 t; sub.cc.u32 t, %1, %2; addc.u32 %0, 0, 0; }", "rrr", lambda a, b: int(a >= b)),
]  # fmt: skip


def half_bits(number):
    with np.errstate(over="ignore"):
        return int(np.float16(number).view(np.uint16))


def toward_zero(exact):
    near = np.float32(exact)
    return np.nextafter(near, np.float32(0)) if abs(float(near)) > abs(exact) else near


FLOATS = [
    ("fma.rn.f32 %0, %1, %2, 0f3F800000;", "fff", lambda a, b: np.float32(a * b + 1)),
    ("mul.rz.f32 %0, %1, %2;", "fff", lambda a, b: toward_zero(a * b)),
    ("add.sat.f32 %0, %1, 0.25;", "ff", lambda a: clamp(np.float32(a + 0.25), 0, 1)),
    ("add.ftz.f32 %0, %1, %1;", "ff", lambda a: 2 * a if abs(a) > 1e-38 else 0),
    ("div.rn.f64 %0, %1, 0d4008000000000000;", "dd", lambda a: a / 3),
    ("copysign.f32 %0, %1, %2;", "fff", lambda a, b: np.copysign(b, a)),
    ("cvt.rmi.f32.f32 %0, %1;", "ff", np.floor),
    ("cvt.rni.s8.f32 %0, %1;", "rf", lambda a: clamp(round(a), -128, 127) % 2**32),
    ("cvt.rzi.u32.f64 %0, %1;", "rd", lambda a: clamp(int(a), 0, 2**32 - 1)),
    ("cvt.rn.f16x2.f32 %0, %1, %2;", "rff", lambda a, b: half_bits(a) << 16 | half_bits(b)),
    ("cvt.rn.relu.f16.f32 %0, %1;", "hf", lambda a: half_bits(max(0, a))),
    ("cvt.rz.bf16.f32 %0, %1;", "hf", lambda a: np.float32(a).view(np.uint32) >> 16),
    ("{ .reg .f16 h; cvt.rn.f16.f32 h, %1; add.f16 h, h, h; cvt.f32.f16 %0, h; }", "ff",
     lambda a: 2 * np.float16(a)),
    ("{ .reg .b16 e; cvt.rn.satfinite.e5m2x2.f32 e, 1e9, 1.7; cvt.rn.f16x2.e5m2x2 %0, e; }", "r",
     lambda: half_bits(57344) << 16 | half_bits(1.75)),
    ("{ .reg .pred p; setp.geu.f32 p, %1, %2; selp.f32 %0, %1, %2, p; }", "fff", max),
]  # fmt: skip


def results_of(cases, inputs, engines):
    """Runs each case in each thread. Inputs and results are converted from and to the array's type."""
    lines = []
    for row, (text, (result, *letters), _) in enumerate(cases):
        operands = ", ".join(
            f'"{letter}"(({HOLDERS[letter]})in[{at} * 64 + t])' for at, letter in enumerate(letters)
        )
        statement = f'asm("{text}" : "={result}"(d) : {operands});'
        lines.append(f"{{ {HOLDERS[result]} d; {statement} out[{row} * 64 + t] = d; }}")
    type = "double" if inputs.dtype.kind == "f" else "unsigned long long"
    source = (
        f"__global__ void k(const {type} *in, {type} *out) {{ int t = threadIdx.x;\n" + "\n".join(lines) + "}"
    )
    out = np.zeros((len(cases), 64), inputs.dtype)
    support.run_everywhere(source, inputs, out, block=64, engines=engines)
    return out


def test_integer_instructions():
    random, bits = np.random.default_rng(1), {"h": 16, "r": 32, "l": 64}
    inputs = random.integers(2**64, size=(4, 64), dtype=np.uint64)
    inputs = np.where(random.random((4, 64)) < 0.6, random.choice(np.uint64(EDGES), (4, 64)), inputs)
    for (text, (result, *letters), meaning), found in zip(
        INTEGERS, results_of(INTEGERS, inputs, ["lanes"]), strict=True
    ):
        columns = [
            [int(number) % 2 ** bits[letter] for number in row]
            for letter, row in zip(letters, inputs, strict=False)
        ]
        assert found.tolist() == [number % 2 ** bits[result] for number in map(meaning, *columns)], text


def test_float_instructions():
    random = np.random.default_rng(2)
    inputs = np.float64(np.float32(random.normal(size=(2, 64)) * 10.0 ** random.integers(-2, 4, (2, 64))))
    inputs[0, :4] = np.float32([1e-40, 2.5, -3.5, 0.5])
    for (text, letters, meaning), found in zip(FLOATS, results_of(FLOATS, inputs, ["lanes"]), strict=True):
        assert found.tolist() == [meaning(*given[: len(letters) - 1]) for given in inputs.T.tolist()], text


def test_special_registers_shuffles_and_votes():
    source = r"""__global__ void k(unsigned *out) {
        unsigned t = threadIdx.y * 16 + threadIdx.x, *mine = out + t * 8;
        asm("mov.u32 %0, %%laneid; mov.u32 %1, %%warpid;" : "=r"(mine[0]), "=r"(mine[1]));
        asm("mov.u32 %0, %lanemask_le;" : "=r"(mine[2]));
        asm volatile("{ .reg .pred p; .reg .b32 r; shfl.sync.up.b32 r|p, %0, %1, 0x1800, -1;"
                     "@p add.u32 %0, %0, r; }" : "+r"(mine[3] = t) : "n"(1 + 2));
        asm volatile("shfl.sync.down.b32 %0, %1, 5, 0x101f, -1;" : "=r"(mine[4]) : "r"(t));
        asm volatile("shfl.sync.idx.b32 %0, %1, 9, 0x181f, -1;" : "=r"(mine[5]) : "r"(t));
        asm volatile("{ .reg .pred p; setp.eq.u32 p, %%tid.y, 1; vote.sync.ballot.b32 %0, !p, -1; }"
                     : "=r"(mine[6]));
        asm volatile("redux.sync.max.u32 %0, %1, -1; bar.sync 0;" : "=r"(mine[7]) : "r"(t) : "memory");
    }"""
    out, t = np.zeros((64, 8), np.uint32), np.arange(64)
    support.run_everywhere(source, out, block=(16, 4))
    up, down = np.where(t % 8 >= 3, 2 * t - 3, t), np.where(t % 16 < 11, t + 5, t)
    votes = np.where(t < 32, 0xFFFF, 2**32 - 1)
    assert (
        out.T.tolist()
        == np.array(
            [t % 32, t // 32, 2 ** (t % 32 + 1) - 1, up, down, t // 8 * 8 + 1, votes, t | 31]
        ).tolist()
    )


def test_the_carry_and_declared_registers_last_between_statements():
    source = r"""
    __device__ void add_cc(unsigned &a, unsigned b) { asm("add.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b)); }
    __device__ void addc(unsigned &a, unsigned b) { asm("addc.u32 %0, %0, %1;" : "+r"(a) : "r"(b)); }
    __global__ void k(uint2 *a, const uint2 *b) {
        uint2 &x = a[threadIdx.x], y = b[threadIdx.x];
        asm volatile(".reg .u32 kept; mov.u32 kept, %0;" :: "r"(y.y));
        add_cc(x.x, y.x);
        asm volatile("mov.u32 %0, kept;" : "=r"(y.x));
        addc(x.y, y.x);
    }"""
    a, b = np.random.default_rng(3).integers(2**64, size=(2, 40), dtype=np.uint64)
    expected = a + b
    support.run_everywhere(
        source, a.view(np.uint32).reshape(40, 2), b.view(np.uint32).reshape(40, 2), block=40
    )
    assert a.tolist() == expected.tolist()


STAGED = r"""__global__ void k(const float *in, float *out, int *count, int shift) {
    __shared__ float4 first[32], second[32];
    int t = threadIdx.x;
    unsigned a, b = __cvta_generic_to_shared(second);
    asm("{ .reg .u64 wide; cvta.to.shared.u64 wide, %1; cvt.u32.u64 %0, wide; }" : "=r"(a) : "l"(first + t));
    float4 v;
    asm("ld.global.nc.L1::no_allocate.v4.f32 {%0, %1, %2, %3}, [%4];"
        : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w) : "l"(in + 4 * t));
    asm volatile("st.shared.v4.f32 [%0], {%4, %3, %2, %1};"
                 :: "r"(a), "f"(v.x), "f"(v.y), "f"(v.z), "f"(v.w) : "memory");
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :: "r"(b + 16 * t), "l"(in + 4 * t), "r"(t % 2 * 16));
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" :: "n"(0));
    __syncthreads();
    asm volatile("ld.shared.f32 %0, [%1 + 4];" : "=f"(v.x) : "r"((WHICH) + shift));
    asm ("st.global.f32 [%0], %1; red.global.add.s32 [%2], 2;" :: "l"(out + t), "f"(v.x), "l"(count));
}"""


@pytest.mark.parametrize("which", ["a ^ 16", "b + 16 * t", "t < 16 ? a ^ 16 : b + 16 * t"])
def test_loads_and_stores_through_shared_addresses(which):
    data, out, count = np.arange(128, dtype=np.float32), np.zeros(32, np.float32), np.zeros(1, np.int32)
    support.run_everywhere(STAGED.replace("WHICH", which), data, out, count, 0, block=32)
    t = np.arange(32)
    in_first = t < (16 if "?" in which else 32 * which.startswith("a"))
    assert out.tolist() == np.where(in_first, 4 * (t ^ 1) + 2, (4 * t + 1) * (t % 2)).tolist()
    assert count[0] == 64


@pytest.mark.parametrize("options", [{}, {"disable": "shared_addresses"}])
def test_a_shared_address_is_guarded(options):
    kernel = support.compiled(STAGED.replace("WHICH", "a"), **options)
    with pytest.raises((KernelError, KernelWarning), match=r"(?s)ld\.shared"):
        kernel[1, 32](np.zeros(128, np.float32), np.zeros(32, np.float32), np.zeros(1, np.int32), 16)


@pytest.mark.parametrize(
    "statement, message",
    [
        ('"wgmma.fence.sync.aligned;"', "the PTX instruction `wgmma.fence.sync.aligned` is not supported"),
        ('"prmt.b32.f4e %0, 1, 2, 3;" : "=r"(*x)', "`prmt.b32.f4e` is not supported"),
        ('"ld.local.u32 %0, [%1];" : "=r"(*x) : "l"(x)', "`ld.local.u32` is not supported"),
        ('"mov.u32 %0, %%envreg3;" : "=r"(*x)', "the operand `%envreg3`"),
        ('"bar.sync 1, 64;"', "with a count of threads"),
        ('"again: bra again;"', "labels and branches"),
        ('"add.s32 %0, 1;" : "=r"(*x)', "takes 3 operands, not 2"),
        ('"add.s32 %0, %1, 1;" : "=r"(*x)', "no such operand"),
        ('"add.s64 %0, %0, 1;" : "+r"(*x)', "needs a .s64 register"),
        ('"mov.b32 %0, 1" : "=r"(*x)', "needs a `;`"),
        ('"mov.b32 %0, 1;" : "=f"(*x)', "the constraint `f` is for a float, not a `int`"),
        ('"mov.b32 %0, 1;" : "=r"(*x + 1)', "can write only to"),
        ('"mov.b32 %0, %1;" : "=r"(*x) : "n"(*x)', "constant"),
    ],
)
def test_what_is_missing_or_wrong_is_named(statement, message):
    with pytest.raises(CompileError) as caught:
        gpu2cpu_magic.compile(f"__global__ void k(int *x) {{ asm volatile({statement}); }}")
    assert message in str(caught.value)

import random

import numpy as np
import pytest
from support import compiled, run_everywhere

from gpu2cpu_magic import KernelError, KernelWarning
from gpu2cpu_magic.backends.cpu.layout import MOST_PRINTED_BYTES
from gpu2cpu_magic.ir.formatting import Printed, format_printf


def test_a_warp_prints_in_lock_step_and_blocks_in_order():
    source = '__global__ void k() { printf("a%d%d ", blockIdx.x, threadIdx.x); printf("b%d ", threadIdx.x); }'
    assert run_everywhere(source, grid=2, block=2) == "a00 a01 b0 b1 a10 a11 b0 b1 "


def test_the_order_does_not_depend_on_the_cores(capsys):
    compiled('__global__ void k() { printf("%d\\n", blockIdx.y * 50 + blockIdx.x); }')[(50, 40), 1]()
    assert capsys.readouterr().out.split() == list(map(str, range(2000)))


def test_conversions():
    source = r"""__global__ void k(const char *name) {
        printf("%5.2f|%-4d|%llu|%c|%s|%.2s|%x|%%|é",
               2.5f, -3, 1ull << 40, 'x', name, name ? "yes" : "no", 255);
    }"""
    assert (
        run_everywhere(source, np.frombuffer(b"end", np.int8).copy())
        == " 2.50|-3  |1099511627776|x|end|ye|ff|%|é"
    )


def test_a_format_that_does_not_match_cannot_crash():
    assert run_everywhere(
        '__global__ void k(int *a) { printf("%s %s %n", 12345); }', np.zeros(1, np.int32)
    ) == ("(null) (null) %n")


def test_output_survives_an_error(capsys):
    with pytest.raises(KernelError):
        compiled('__global__ void k() { printf("before"); assert(false); }')[1, 1]()
    assert capsys.readouterr().out == "before"


def test_endless_output_is_cut_short(capsys):
    with pytest.warns(KernelWarning, match="the rest was dropped"):
        compiled('__global__ void k() { for (int i = 0; i < 10; i++) printf("%1024d", i); }')[1, 1000]()
    assert len(capsys.readouterr().out) == MOST_PRINTED_BYTES + 1024


def test_random_formats_agree_with_the_interpreter(capsys):
    """The formats are not literals, lack their final zero, and seldom suit their arguments."""
    kernel = compiled("""__global__ void k(const char *format, long a, double b, const char *c, int d) {
        printf(format, a, b, c, d);
    }""")
    pieces = [*"%%%%%%%%%-+ #0*.*.hlzjtL17diouxXcfFeEgGaAsspnq", "hh", "ll", "12345678901", "---0000", "é"]
    rng, word = random.Random(0), np.frombuffer(b"word", np.int8)
    for _ in range(3000):
        template = "".join(rng.choices(pieces, k=rng.randint(1, 12))).encode()
        a, b, d = rng.choice([0, -7, 65, 1 << 40]), rng.choice([0.0, -2.5, 1e300]), rng.randint(-9, 9)
        kernel[1, 1](np.frombuffer(template, np.int8), a, b, word, d)
        bits = [a % 2**64, int(np.float64(b).view(np.uint64)), d % 2**32]
        arguments = [Printed(bits[0]), Printed(bits[1]), Printed(word.ctypes.data, b"word"), Printed(bits[2])]
        expected = format_printf(template, arguments).decode(errors="replace")
        assert capsys.readouterr().out == expected, template

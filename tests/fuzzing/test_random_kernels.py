"""Random kernels give the interpreter's result after every pass, and in every compiled form.

Each is compiled in the usual way, and in half of the others.

To try many more: RANDOM_KERNELS=2000 pytest tests/fuzzing/test_random_kernels.py
"""

import os

import pytest
from fuzzing.random_kernels import RandomKernel
from fuzzing.random_patterns import RandomPatterns
from fuzzing.random_rows import RandomRows
from fuzzing.random_stencils import RandomStencil
from support import ENGINES, assert_same, on_engine, program_of

from gpu2cpu_magic.ir.interpreter import interpret
from gpu2cpu_magic.ir.printer import to_text
from gpu2cpu_magic.ir.reader import read
from gpu2cpu_magic.ir.verifier import verify
from gpu2cpu_magic.passes.options import Options
from gpu2cpu_magic.passes.pipeline import run_passes

KINDS = RandomKernel, RandomStencil, RandomRows, RandomPatterns
SEEDS = range(int(os.environ.get("RANDOM_KERNELS", "6")))


def interpreted(program, kernel):
    arguments = kernel.arguments()
    outcome = interpret(program, kernel.grid, kernel.block, arguments, kernel.shared_bytes)
    assert {kind for kind, _ in outcome.faults} <= {"read"}, kernel.source
    return arguments


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_pass_keeps_the_meaning(kind, seed):
    kernel = kind(seed)
    source = program_of(kernel.source)
    expected = interpreted(source, kernel)

    seen = [to_text(source)]

    def check(a_pass, program, result, _):
        verify(program)
        text = to_text(program)
        assert result.changed or text == seen[-1], f"{a_pass.__name__} changed the IR, and did not say so"
        if text != seen[-1]:
            seen.append(text)
            assert_same(interpreted(program, kernel), expected, f"after {a_pass.__name__}\n{kernel.source}")
            assert to_text(read(text)) == text

    no_alias = not getattr(kernel, "overlaps", False)
    run_passes(source, Options(block=kernel.block if seed % 4 else None, no_alias=no_alias), check)


@pytest.mark.filterwarnings("ignore::gpu2cpu_magic.KernelWarning")
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_compiled_code_agrees_with_the_interpreter(kind, seed):
    kernel = kind(seed)
    expected = interpreted(program_of(kernel.source), kernel)
    usual, *others = ENGINES
    for engine in usual, *others[seed // 2 % 2 :: 2]:
        arguments = kernel.arguments()
        on_engine(kernel.source, engine)[kernel.grid, kernel.block, 0, kernel.shared_bytes](*arguments)
        assert_same(arguments, expected, f"{engine}\n{kernel.source}")

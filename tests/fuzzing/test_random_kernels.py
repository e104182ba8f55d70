"""Random kernels give the interpreter's result after every pass, and in every compiled form.

Each is compiled in the usual way, and in half of the others.

To try many more: RANDOM_KERNELS=2000 pytest tests/fuzzing/test_random_kernels.py
"""

import os
from dataclasses import replace

import pytest
from fuzzing.random_calls import RandomCalls
from fuzzing.random_kernels import RandomKernel
from fuzzing.random_patterns import RandomPatterns
from fuzzing.random_plans import RandomPlans
from fuzzing.random_rows import RandomRows
from fuzzing.random_stencils import RandomStencil
from support import ENGINES, assert_same, on_engine, program_of

from gpu2cpu_magic import frontend
from gpu2cpu_magic.ir.interpreter import interpret
from gpu2cpu_magic.ir.printer import to_text
from gpu2cpu_magic.ir.reader import read
from gpu2cpu_magic.ir.vectors import AVX2, AVX512, NEON
from gpu2cpu_magic.ir.verifier import verify
from gpu2cpu_magic.passes.options import Options
from gpu2cpu_magic.passes.pipeline import run_passes
from gpu2cpu_magic.runtime import kernel as kernels
from gpu2cpu_magic.runtime.module import Module

KINDS = RandomKernel, RandomStencil, RandomRows, RandomPatterns, RandomCalls
SEEDS = range(int(os.environ.get("RANDOM_KERNELS", "6")))
PLAN_SEEDS = range(len(SEEDS) * len(RandomPlans.STYLES) // 3)
KERNELS = [(kind, seed) for kind in KINDS for seed in SEEDS] + [(RandomPlans, seed) for seed in PLAN_SEEDS]


def interpreted(program, kernel):
    arguments = kernel.arguments()
    outcome = interpret(program, kernel.grid, kernel.block, arguments, kernel.shared_bytes)
    assert {kind for kind, _ in outcome.faults} <= {"read"}, kernel.source
    return arguments


@pytest.mark.parametrize("kind, seed", KERNELS)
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
    block = kernel.block if seed % 4 or kind is RandomPlans else None
    vectors = (AVX512, AVX2, NEON)[seed % 3]
    run_passes(
        source, Options(block, no_alias=no_alias, takes_dearer_plans=seed % 5 % 2, vectors=vectors), check
    )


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


@pytest.mark.filterwarnings("ignore::gpu2cpu_magic.KernelWarning")
@pytest.mark.parametrize("kind, seed", KERNELS)
def test_every_plan_agrees_with_the_interpreter(kind, seed, monkeypatch):
    """The planner is made to take its second choices too, for this CPU and for another."""
    monkeypatch.setattr(kernels, "MANY_BLOCKS", 1)
    kernel = kind(seed)
    expected = interpreted(program_of(kernel.source), kernel)
    unit = frontend.load(kernel.source)
    choices = (
        [("lanes", 0), ("lanes", 1), ("other vectors", seed % 4)]
        if kind is RandomPlans
        else [("lanes", 1 + seed % 3)]
    )
    for engine, passed_over in choices:
        module = Module(unit, replace(ENGINES[engine], takes_dearer_plans=passed_over))
        arguments = kernel.arguments()
        module[unit.kernel_names[-1]][kernel.grid, kernel.block, 0, kernel.shared_bytes](*arguments)
        assert_same(arguments, expected, f"{engine}, plan {passed_over}\n{kernel.source}")

"""cuFFT against the transform's definition, as a matrix for each axis."""

from itertools import product
from math import prod

import numpy as np
from programs.library_calls import Calls

BEFORE = """
#include <cufftXt.h>
#define INTS(...) std::vector<int>{__VA_ARGS__}.data()
cufftHandle plan;
size_t size;"""
KINDS = {
    "C2C": ("c8", "c8"),
    "R2C": ("f4", "c8"),
    "C2R": ("c8", "f4"),
    "Z2Z": ("c16", "c16"),
    "D2Z": ("f8", "c16"),
    "Z2D": ("c16", "f8"),
}


def by_definition(values, direction):
    """Transforms every axis but the first."""
    for axis, n in enumerate(values.shape[1:], 1):
        roots = np.exp(direction * 2j * np.pi * (np.outer(range(n), range(n)) % n) / n)
        values = np.moveaxis(np.tensordot(roots, values, (1, axis)), 0, axis)
    return values


def sides(calls, kind, shape, direction):
    """An input, and its transform. The first axis is the batch."""
    source, target = map(np.dtype, KINDS[kind])
    signal = calls.numbers(source if target.kind == "c" else target, *shape)
    if source == target:
        return signal, by_definition(signal, direction).astype(target)
    spectrum = by_definition(signal, -1)[..., : shape[-1] // 2 + 1]
    return (
        (signal, spectrum.astype(target))
        if source.kind == "f"
        else (spectrum.astype(source), signal * prod(shape[1:]))
    )


def execute(calls, kind, source, target, direction):
    calls.call(f"cufftExec{kind}", "plan", source, target, *([direction] if kind[0] == kind[2] else []))
    calls.call("cufftDestroy", "plan")


def basic(calls, kind, shape, direction, is_in_place):
    count, *lengths = shape
    if len(lengths) == 1:
        calls.call("cufftPlan1d", "&plan", *lengths, f"CUFFT_{kind}", count)
    elif count == 1:
        calls.call(f"cufftPlan{len(lengths)}d", "&plan", *lengths, f"CUFFT_{kind}")
    else:
        unused = "nullptr, 5, 0"
        calls.call(
            "cufftPlanMany",
            "&plan",
            len(lengths),
            f"INTS{tuple(lengths)}",
            unused,
            unused,
            f"CUFFT_{kind}",
            count,
        )
    given, wanted = sides(calls, kind, shape, direction)
    if is_in_place:  # Real rows are padded to the size of the complex ones.
        source = target = calls.put(given if given.dtype.kind == "c" else np.zeros_like(wanted))
        source.wanted.view(given.dtype)[..., : given.shape[-1]] = given
        calls.memory[source.offset : source.offset + source.wanted.nbytes] = source.wanted.tobytes()
    else:
        source, target = calls.put(given), calls.put(np.zeros_like(wanted))
    target.wanted.view(wanted.dtype)[..., : wanted.shape[-1]] = wanted
    execute(calls, kind, source, target, direction)


def advanced(calls, kind):
    """The input's signals are interleaved, and the output's rows have room after them."""
    given, wanted = sides(calls, kind, (3, 4, 6), 1)
    stored = calls.numbers(given.dtype, 5, 7, 3)
    np.moveaxis(stored, 2, 0)[:, :4, : given.shape[2]] = given
    calls.call("cufftCreate", "&plan")
    layouts = "INTS(5, 7), 3, 1, INTS(4, 8), 2, 80"
    calls.call("cufftMakePlanMany", "plan, 2, INTS(4, 6)", layouts, f"CUFFT_{kind}", "3, &size")
    source, target = calls.put(stored), calls.put(calls.numbers(wanted.dtype, 3, 5, 16))
    target.wanted[:, :4, : 2 * wanted.shape[2] : 2] = wanted
    execute(calls, kind, source, target, 1)


def in_half(calls):
    given = calls.numbers("f2", 2, 16, 2)
    calls.statements.append("long long length = 16;")
    calls.call("cufftCreate", "&plan")
    side = "nullptr, 1, 1, CUDA_C_16F"
    calls.call("cufftXtMakePlanMany", "plan, 1, &length", side, side, "2, &size, CUDA_C_16F")
    data, wanted = calls.put(given), by_definition(given.astype("f8") @ [1, 1j], -1)
    data.wanted[:] = np.stack([wanted.real, wanted.imag], 2)
    calls.call("cufftXtExec", "plan", data, data, "CUFFT_FORWARD")


def test_each_kind_of_plan_agrees_with_the_definition(run_program, tmp_path):
    calls = Calls()
    for kind, is_in_place in product(KINDS, (False, True)):
        for at, shape in enumerate([(3, 10), (2, 7), (1, 4, 6), (1, 3, 4, 5), (2, 5, 3)]):
            basic(calls, kind, shape, (-1) ** at, is_in_place)
    for kind in KINDS:
        advanced(calls, kind)
        basic(calls, kind, (1, 200, 360), -1, True)  # The cores share this one.
    in_half(calls)
    assert calls.wrong(run_program, tmp_path, BEFORE) == []

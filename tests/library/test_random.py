"""cuRAND in kernels, against its recurrences, Philox's published vector and the laws of chance."""

import re

import numpy as np
import pytest
from library import recurrences
from scipy import stats

import gpu2cpu_magic
from gpu2cpu_magic.frontend import library


def test_the_jumps_follow_from_the_recurrences():
    written = re.findall(r"0x\w+", (library.FOLDER / "random_jumps.cuh").read_text())
    derived = recurrences.xorwow_jumps() + recurrences.mrg_jumps()
    assert [int(word, 16) for word in written] == [word for row in derived for word in row]


@pytest.mark.parametrize("state", ["curandState", "curandStateMRG32k3a", "curandStatePhilox4_32_10"])
def test_an_offset_skips_as_many_words_as_calls_would(state):
    kernel = gpu2cpu_magic.compile(f"""
        __global__ void k(unsigned (*words)[2]) {{
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            {state} state;
            curand_init(0, 0, i, &state);
            words[i][0] = curand(&state);
            curand_init(0, 0, 0, &state);
            for (int call = 0; call <= i; call++) words[i][1] = curand(&state);
        }}""").k
    words = np.zeros((1000, 2), np.uint32)
    kernel[10, 100](words)
    assert np.array_equal(words[:, 0], words[:, 1]) and len(set(words[:, 0])) == 1000
    if "Philox" in state:
        assert words[:4, 0].tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


def test_the_distributions_are_those_that_they_name():
    kernel = gpu2cpu_magic.compile("""
        __global__ void k(double (*out)[6], const double *means) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            curandState state;
            curand_init(5, i, 0, &state);
            out[i][0] = curand_uniform_double(&state);
            out[i][1] = curand_normal(&state);
            out[i][2] = curand_log_normal(&state, 0, 0.5f);
            for (int at = 0; at < 3; at++) out[i][3 + at] = curand_poisson(&state, means[at]);
        }""").k
    out, means = np.zeros((1 << 15, 6)), np.array([3.0, 100, 5000])
    kernel[128, 256](out, means)
    laws = [stats.uniform(), stats.norm(), stats.lognorm(0.5), *map(stats.poisson, means)]
    for column, law in zip(out.T, laws, strict=True):
        points = law.ppf(np.linspace(0.02, 0.98, 25))
        np.testing.assert_allclose((column[:, None] <= points).mean(axis=0), law.cdf(points), atol=0.01)
    assert abs(np.corrcoef(out.T) - np.eye(6)).max() < 0.025

"""The double functions that are written out as polynomials, against 100-bit arithmetic."""

import math

import mpmath
import numpy as np
import pytest
from library.elementwise import assert_within, edge_cases, sweep

CUDA_BOUNDS = {"exp": 1, "log": 1, "sin": 2, "cos": 2, "erf": 2, "erfc": 5}


def inputs_for(name, count=3000):
    random = np.random.default_rng(0)
    any_size = random.integers(1, 0x7FF << 52, count).view(np.float64)
    if name == "exp":
        return [random.uniform(-746, 709.78, count), random.normal(0, 2, count), [709.782712893384, -745.1]]
    if name == "log":
        return [any_size, random.uniform(0, 4, count), 1 + random.normal(0, 1e-6, count), [5e-324, 1e-310]]
    if name.startswith("erf"):
        return [any_size[:300] % 30, random.uniform(-7, 27.3, count // 2), random.normal(0, 1, count // 2)]
    near_zeros = random.integers(0, 600_000_000, count) * (np.pi / 2), np.arange(500) * (np.pi / 2)
    return [any_size[:300], random.normal(0, 4, count), random.uniform(-1e9, 1e9, count), *near_zeros]


@pytest.mark.parametrize("name", CUDA_BOUNDS)
def test_error_is_within_cudas_bound(name):
    x = np.concatenate(inputs_for(name))
    with mpmath.workprec(100):
        exact = np.array([float(getattr(mpmath, name)(value)) for value in x])
    (found,) = sweep([f"{name}(x)"], np.float64, x=x).values()
    assert_within(CUDA_BOUNDS[name], found, exact, name, x)


@pytest.mark.parametrize("name", CUDA_BOUNDS)
def test_special_values(name):
    x = np.concatenate([edge_cases(np.float64), [709.79, -746, -1e10]])
    with np.errstate(all="ignore"):
        exact = (getattr(np, name, None) or np.vectorize(getattr(math, name)))(x)
    (found,) = sweep([f"{name}(x)"], np.float64, x=x).values()
    special = np.isin(np.abs(exact), [0, 1, np.inf]) | np.isnan(exact)
    assert_within(0, found[special], exact[special], name, x[special])


def test_a_count_of_levels_by_logarithms():
    """Programs find the depth of a tree this way."""
    (levels,) = sweep(["(int)(log(x) / log(2.0))"], np.int32, x=2.0 ** np.arange(29)).values()
    assert levels.tolist() == list(range(29))

"""Overloaded kernels, and reference parameters, from Python."""

import pickle

import numpy as np
import pytest

import gpu2cpu_magic
from gpu2cpu_magic.diagnostics import KernelError

SOURCE = """
__global__ void put(float *x, const int n) { x[threadIdx.x] = 1; }
__global__ void put(float *__restrict__ x, float value) { x[threadIdx.x] = 2; }
__global__ void put(float *x, double value) { x[threadIdx.x] = 3; }
__global__ void put(int *x, long n) { x[threadIdx.x] = 4; }
__global__ void put(float4 *x, int n) { x->x = 5; }
__global__ void put(void *x, int n) { *(char *)x = 6; }
__global__ void tie(float *x, int a, double b) {}
__global__ void tie(float *x, double a, int b) {}
template <class T> __global__ void fill(T *x) { x[0] = 7; }
template <class T> __global__ void fill(T *x, T value) { x[0] = value; }
__global__ void bump(int &count) { (&count)[threadIdx.x]++; }
"""


@pytest.fixture(scope="module")
def module():
    return gpu2cpu_magic.compile(SOURCE)


@pytest.mark.parametrize(
    ("dtype", "number", "expected"),
    [("f4", 1, 1), ("f4", np.float32(1), 2), ("f4", 1.0, 3), ("i4", np.int64(1), 4), ("i1", 1, 6)],
)
def test_the_arguments_choose(module, dtype, number, expected):
    x = np.zeros(4, dtype)
    module.put[1, 1](x, number)
    assert x[0] == expected


@pytest.mark.parametrize("name", ["put(float4 *, int)", "put(float4* x,const int n)"])
def test_parameters_name_one(module, name):
    x = np.zeros(4, np.float32)
    module[name]((1,), (1,), (x, 1))
    assert (x[0], module[name].name) == (5, "put(float4 *, int)")


def test_what_is_unclear_is_refused(module):
    x = np.zeros(4, np.float32)
    with pytest.raises(TypeError, match=r'equally well; name one, as in module\["tie\(float \*, int, double'):
        module.tie[1, 1](x, 1, 1)
    with pytest.raises(TypeError, match=r"(?s)no overload of tie takes these arguments.*add `b`"):
        module.tie[1, 1](x, 1)
    with pytest.raises(KeyError, match=r"the overloads are tie\(float \*, int, double\), tie"):
        module["tie(int)"]
    with pytest.raises(TypeError, match="tie is overloaded"):
        module.tie.passes()


def test_templates_are_overloaded_too(module):
    x = np.zeros(3, np.int32)
    module["fill<int>"][1, 1](x)
    module["fill<int>"][1, 1](x[1:], 8)
    module["fill<int>(T *, T)"][1, 1](x[2:], 9)
    assert x.tolist() == [7, 8, 9]


def test_the_tools_take_overloads(module):
    x = np.zeros(32, np.float32)
    assert "put(float *, double)" in str(gpu2cpu_magic.profile(module.put[1, 32], x, 1.0))
    assert module["put(float *, int)"].passes()[0].name == "front_end"
    pickle.loads(pickle.dumps(module)).put[1, 1](x, 1)
    assert x[0] == 1
    with pytest.raises(KernelError, match="out-of-bounds"):
        gpu2cpu_magic.compile(SOURCE, check=True).put[1, 33](x, 1)


def test_a_reference_takes_an_array_and_is_guarded(module):
    count = np.zeros(1, np.int32)
    module.bump[1, 1](count)
    assert count[0] == 1
    with pytest.raises(KernelError, match="out-of-bounds"):
        module.bump[1, 2](count)

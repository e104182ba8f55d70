import re
from pathlib import Path

import numpy as np
import pytest

import gpu2cpu_magic
from gpu2cpu_magic.course import grade

torch = pytest.importorskip("torch")

SOURCE = """
template <class T> __global__ void cube(const T *x, T *y) {
    y[threadIdx.x] = x[threadIdx.x] * x[threadIdx.x] * x[threadIdx.x];
}
template <class T> __global__ void slope(const T *x, const T *dy, T *dx) {
    dx[threadIdx.x] = T(3) * x[threadIdx.x] * x[threadIdx.x] * dy[threadIdx.x];
}
__global__ void scale(float a, const float4 *x, float *y) { y[0] = a * x->w; }
__global__ void where(const float *x, size_t *address) { *address = (size_t)x; }
struct Mixed { float weight; int count; };
__global__ void mixed(Mixed *p) { p->weight *= p->count; }
"""
TYPES = {
    "half": torch.float16,
    "nv_bfloat16": torch.bfloat16,
    "float": torch.float32,
    "double": torch.float64,
}


@pytest.fixture(scope="module")
def module():
    return gpu2cpu_magic.compile(SOURCE)


def cube_function(module, type):
    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            module[f"cube<{type}>"][1, 4](x, y := torch.empty_like(x))
            return y

        @staticmethod
        @torch.autograd.function.once_differentiable
        def backward(ctx, dy):
            module[f"slope<{type}>"][1, 4](*ctx.saved_tensors, dy.contiguous(), dx := torch.empty_like(dy))
            return dx

    return Cube.apply


@pytest.mark.parametrize("type", TYPES)
def test_kernels_are_a_functions_forward_and_backward(module, type):
    x = torch.tensor([-2, 0.5, 1, 3], dtype=TYPES[type], requires_grad=True)
    y = cube_function(module, type)(x)
    y.sum().backward()
    assert y.tolist() == [-8, 0.125, 1, 27] and x.grad.tolist() == [12, 0.75, 3, 27]


def test_pytorchs_own_check_of_gradients_passes(module):
    x = torch.linspace(-1, 2, 4, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(cube_function(module, "double"), x)


def test_a_kernel_gets_the_tensors_own_memory(module):
    x, address = torch.nn.Parameter(torch.ones(8))[3:], np.zeros(1, np.uint64)
    with torch.no_grad():
        module.where[1, 1](x, address)
    assert address[0] == x.data_ptr()


def test_a_tensor_of_one_number_is_a_number(module):
    module.scale[1, 1](torch.tensor(1.5, dtype=torch.bfloat16), torch.arange(4.0), y := torch.zeros(1))
    assert y.item() == 4.5


def test_autograd_notices_a_write_to_what_it_saved_but_not_a_read(module):
    x, launch = torch.ones(4, requires_grad=True), module["cube<float>"][1, 4]
    y = x.exp()
    launch(y.detach(), torch.empty(4))
    y.sum().backward(retain_graph=True)
    launch(torch.ones(4), y.detach())
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_a_rehearsal_leaves_a_tensor_as_it_was(module):
    y = torch.zeros(4)
    assert grade(module["cube<float>"][1, 4], torch.full((4,), 2.0), y, expect={"y": [8.0] * 4})
    assert y._version == 0 and not y.any()


def test_inference_mode_needs_nothing_special(module):
    with torch.inference_mode():
        assert cube_function(module, "float")(torch.full((4,), 2.0)).tolist() == [8] * 4


@pytest.mark.parametrize(
    ("tensor", "error", "words"),
    [
        (torch.ones(4, requires_grad=True), ValueError, "requires grad.*torch.autograd.Function"),
        (torch.ones(()).expand(4), ValueError, r"expanded one.*\.contiguous\(\)"),
        (torch.ones(2, 2).T, ValueError, r"strided one.*\.contiguous\(\)"),
        (torch.ones(4).double(), TypeError, r"one of torch.float64; convert it with \.to\(torch.float32\)"),
        (torch.ones(4).bfloat16(), TypeError, "one of torch.bfloat16"),
        (torch.ones(4, device="meta"), ValueError, r"on meta; move it with \.cpu\(\)"),
        (torch.eye(2).to_sparse(), ValueError, "to_dense"),
        (torch.tensor([1j]).conj().imag, ValueError, "clone"),  # Its memory has the other sign.
    ],
)
def test_a_tensor_that_would_mislead_is_refused(module, tensor, error, words):
    with pytest.raises(error, match=f"parameter `const float4 \\*x` .*{words}"):
        module.scale[1, 1](1.0, tensor, torch.zeros(1))


def test_a_message_names_the_type_to_convert_to(module):
    with pytest.raises(TypeError, match=r"\.to\(torch.bfloat16\)"):
        module["cube<nv_bfloat16>"][1, 4](torch.ones(4).half(), torch.ones(4).bfloat16())
    with pytest.raises(TypeError, match="takes records, which PyTorch does not have"):
        module.mixed[1, 1](torch.ones(2))


def test_the_example_in_the_docs_runs():
    page = (Path(__file__).parents[2] / "docs" / "launching.md").read_text()
    names = {"gpu2cpu_magic": gpu2cpu_magic}
    exec(re.search(r"```python\n(import torch.*?)```", page, re.DOTALL)[1], names)
    assert names["x"].grad.tolist() == [0, 2, 4]


@pytest.mark.parametrize(("kind", "dtype"), [("e4m3", torch.float8_e4m3fn), ("e5m2", torch.float8_e5m2)])
def test_a_tensor_of_8_bit_floats_is_rounded_as_pytorch_would(kind, dtype):
    type = f"__nv_fp8_{kind}"
    source = f"__global__ void k(const float *x, {type} *y) {{ y[threadIdx.x] = {type}(x[threadIdx.x]); }}"
    x, y = torch.linspace(-7, 7, 1024) ** 3, torch.zeros(1024, dtype=dtype)
    gpu2cpu_magic.compile(source).k[1, 1024](x, y)
    assert y.float().tolist() == x.to(dtype).float().tolist()

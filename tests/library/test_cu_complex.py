"""`cuComplex.h` against NumPy's complex numbers."""

import numpy as np
import pytest

import gpu2cpu_magic

SOURCE = """
#include <cuComplex.h>
__global__ void each(const Complex *a, const Complex *b, Complex *out) {
    Complex x = a[threadIdx.x], y = b[threadIdx.x];
    Complex *row = out + 8 * threadIdx.x;
    row[0] = cuCadd@(x, y);
    row[1] = cuCsub@(x, y);
    row[2] = cuCmul@(x, y);
    row[3] = cuCdiv@(x, y);
    row[4] = cuCfma@(x, y, x);
    row[5] = cuConj@(x);
    row[6] = make_Complex(cuCimag@(x), cuCreal@(x));
    row[7] = make_Complex(cuCabs@(x), 0);
}"""


@pytest.mark.parametrize(
    ("name", "suffix", "real", "huge"),
    [("cuFloatComplex", "f", "f4", 1e30), ("cuDoubleComplex", "", "f8", 1e300)],
)
def test_each_function_agrees_with_numpy(name, suffix, real, huge):
    source = SOURCE.replace("@", suffix).replace("Complex ", f"{name} ").replace("_Complex", f"_{name}")
    parts = np.random.default_rng(0).normal(size=(2, 32, 2)).astype(real)
    parts[0, 0] = 0
    parts[:, 1] *= huge  # Their squares overflow.
    out = np.zeros((32, 8, 2), real)
    gpu2cpu_magic.compile(source).each[1, 32](parts[0], parts[1], out)

    a, b = parts[..., 0] + 1j * parts[..., 1]
    with np.errstate(all="ignore"):
        wanted = np.stack([a + b, a - b, a * b, a / b, a * b + a, a.conj(), 1j * a.conj(), abs(a)], axis=1)
        got = out[..., 0] + 1j * out[..., 1]
    is_finite = np.isfinite(wanted)
    assert is_finite[1, 3] and is_finite[1, 7]
    np.testing.assert_allclose(got[is_finite], wanted[is_finite], rtol=20 * np.finfo(real).eps)


def test_a_program_may_have_its_own_cu_complex():
    module = gpu2cpu_magic.compile("""
    struct cuComplex {
        float r, i;
        __device__ cuComplex(float a, float b) : r(a), i(b) {}
        __device__ cuComplex operator*(cuComplex z) { return {r * z.r - i * z.i, i * z.r + r * z.i}; }
    };
    __global__ void square(float *out) { cuComplex z(1, 2); *out = (z * z).r; }""")
    out = np.zeros(1, np.float32)
    module.square[1, 1](out)
    assert out[0] == -3

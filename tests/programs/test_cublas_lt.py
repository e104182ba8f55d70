"""cuBLASLt's epilogues, orders and types, and cuBLAS's mixed types, against NumPy."""

from itertools import product

import numpy as np
import pytest
from programs.library_calls import Calls

BEFORE = """
#include <cublasLt.h>
#include <cublas_v2.h>
cublasHandle_t h;
cublasLtMatmulDesc_t matmul;
float one = 1, two = 2, zero = 0;
int integer_one = 1, integer_zero = 0;
#define lt (cublasLtHandle_t)h
template <class T> cublasStatus_t set(cublasLtMatmulDescAttributes_t attribute, T value) {
    return cublasLtMatmulDescSetAttribute(matmul, attribute, &value, sizeof value);
}
cublasLtMatrixLayout_t layout(cudaDataType type, int rows, int columns, int order = 0, int count = 1) {
    cublasLtMatrixLayout_t made;
    int64_t step = rows * columns;
    cublasLtMatrixLayoutCreate(&made, type, rows, columns, order ? columns : rows);
    cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_ORDER, &order, sizeof order);
    cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof count);
    cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &step, sizeof step);
    return made;
}"""
TYPES = {"f2": "R_16F", "f4": "R_32F", "f8": "R_64F", "i1": "R_8I", "i4": "R_32I"}
# The bits of the exponent and of the fraction, and the largest finite value's code.
SMALL_FLOATS = {
    "R_16F": (5, 10, 0x7BFF),
    "R_16BF": (8, 7, 0x7F7F),
    "R_8F_E4M3": (4, 3, 0x7E),
    "R_8F_E5M2": (5, 2, 0x7B),
}


class Lt(Calls):
    def __init__(self):
        super().__init__()
        self.statements.append("cublasCreate(&h);")

    def matrix(self, values, order=0, type=None):
        """A buffer, its arguments, and a view by rows of what is wanted in it."""
        buffer = self.put(values if order else values.mT)
        count = len(values) if values.ndim == 3 else 1
        rows, columns = values.shape[-2:]
        layout = f"layout(CUDA_{type or TYPES[values.dtype.str[1:]]}, {rows}, {columns}, {order}, {count})"
        return f"{buffer}, {layout}", buffer.wanted if order else buffer.wanted.mT

    def matmul(self, *operands, compute="32F", scale="32F", **attributes):
        self.call("cublasLtMatmulDescCreate", "&matmul", f"CUBLAS_COMPUTE_{compute}", f"CUDA_R_{scale}")
        for name, value in attributes.items():
            self.call("set", f"CUBLASLT_MATMUL_DESC_{name.upper()}", value)
        for buffer in self.buffers:
            buffer.call = "" if buffer.call.startswith("cublasLtMatmulDescCreate") else buffer.call
        self.call("cublasLtMatmul", "lt", "matmul", *operands, "nullptr, nullptr, 0, 0")
        self.call("cublasLtMatmulDescDestroy", "matmul")

    def transform(self, source, target):
        self.call("cublasLtMatrixTransformDescCreate", "&transform", "CUDA_R_32F")
        self.call(
            "cublasLtMatrixTransform", "lt, transform, &one", source, "&zero, nullptr, nullptr", target, 0
        )


def gelu(x):
    return x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2


def packed_mask(is_open):
    padded = np.zeros((is_open.shape[1], 128), bool)
    padded[:, : len(is_open)] = is_open.T
    return np.packbits(padded, axis=1, bitorder="little")


def with_epilogue(lt, name, type, m=11, n=6, k=7):
    a, b, c, earlier = (lt.numbers(type, *shape) for shape in ((m, k), (k, n), (m, n), (m, n)))
    (d_, d), bias = lt.matrix(np.zeros((m, n), type)), lt.put(lt.numbers(type, n if name == "BGRADB" else m))
    attributes = {"epilogue": f"CUBLASLT_EPILOGUE_{name}", "bias_pointer": bias}
    total = 2 * a.astype("f8") @ b + c + (bias.wanted[:, None] if "BIAS" in name else 0)
    if name.startswith("DRELU") or "RELU_AUX" in name:
        aux = lt.put(packed_mask((earlier > 0) & name.startswith("D")))
        attributes |= {"epilogue_aux_pointer": aux, "epilogue_aux_ld": "int64_t(128)"}
        if "AUX" in name:
            aux.wanted[:] = packed_mask(total > 0)
    elif name.startswith("DGELU") or "GELU_AUX" in name:
        aux = lt.put(earlier.T)
        attributes |= {"epilogue_aux_pointer": aux, "epilogue_aux_ld": f"int64_t({m})"}
        if "AUX" in name:
            aux.wanted[:] = total.T
    slope = (gelu(earlier.astype("f8") + 1e-6) - gelu(earlier.astype("f8") - 1e-6)) / 2e-6
    results = {
        "RELU": total.clip(0),
        "GELU": gelu(total),
        "DRELU": total * (earlier > 0),
        "DGELU": total * slope,
    }
    d[:] = total = results.get(name.partition("_")[0], total)
    if "BGRAD" in name:
        bias.wanted[:] = {"BGRADA": a, "BGRADB": b.T}.get(name, total).sum(axis=1, dtype="f8")
    lt.matmul("&two", lt.matrix(a)[0], lt.matrix(b)[0], "&one", lt.matrix(c)[0], d_, **attributes)


def with_orders(lt, a_order, b_order, d_order, is_transposed):
    a, b, c = (lt.numbers("f4", 2, *shape) for shape in ((3, 5), (5, 4), (3, 4)))
    d_, d = lt.matrix(c, d_order)
    d += a @ b
    a_, b_ = lt.matrix(a.mT if is_transposed else a, a_order)[0], lt.matrix(b, b_order)[0]
    lt.matmul("&one", a_, b_, "&one", d_, d_, transa=int(is_transposed))


def values_of(type):
    """The finite values from 0 up, in the order of their codes."""
    exponent_bits, fraction_bits, largest = SMALL_FLOATS[type]
    exponent, fraction = np.divmod(np.arange(largest + 1), 1 << fraction_bits)
    bias = (1 << exponent_bits - 1) - 1
    return np.ldexp(fraction / (1 << fraction_bits) + (exponent > 0), exponent.clip(1) - bias)


def conversions(lt, type):
    """Widens every finite code. A point between two values goes to the nearer, or else the even one."""
    values, stored = values_of(type), "u1" if "8F" in type else "u2"
    codes, sign = np.arange(len(values), dtype=stored), 1 << 8 * np.dtype(stored).itemsize - 1
    wide_, wide = lt.matrix(np.zeros((len(values), 2), "f4"))
    wide[:], lt.buffers[-1].tolerance = np.stack([values, -values], 1), 0
    lt.transform(lt.matrix(np.stack([codes, codes | sign], 1), type=type)[0], wide_)

    gaps = np.diff(values)[:, None] * [0, 0.25, 0.5, 0.75]
    narrow_, narrow = lt.matrix(np.zeros(gaps.shape, stored), type=type)
    narrow[:] = codes[:-1, None] + np.stack([0 * codes, 0 * codes, codes & 1, 0 * codes + 1], 1)[:-1]
    lt.transform(lt.matrix((values[:-1, None] + gaps).astype("f4"))[0], narrow_)

    narrow_, narrow = lt.matrix(np.zeros((2, 1), stored), type=type)
    narrow[:, 0] = codes[-1] + ("8F" not in type), sign - 1  # fp8 saturates.
    lt.transform(lt.matrix(np.array([[np.finfo("f4").max], [np.nan]], "f4"))[0], narrow_)


def with_fp8(lt):
    values = values_of("R_8F_E4M3")
    a, b = lt.random.integers(0x30, 0x48, (2, 16, 16), "u1")
    total = 0.5 * 0.25 * values[a].T @ values[b]
    d_, d = lt.matrix(np.zeros((16, 16), "u1"), type="R_8F_E4M3")
    d[:] = [
        [min(range(len(values)), key=lambda code: (abs(values[code] - 4 * x), code & 1)) for x in row]
        for row in total
    ]
    maximum = lt.put(np.float32(0))
    maximum.wanted[:] = total.max()
    scales = {
        f"{name}_scale_pointer": lt.put(np.float32(x)) for name, x in zip("abd", (0.5, 0.25, 4), strict=True)
    }
    a_, b_ = (lt.matrix(codes, type="R_8F_E4M3")[0] for codes in (a, b))
    c_ = "nullptr, layout(CUDA_R_16BF, 16, 16)"
    lt.matmul("&one", a_, b_, "&zero", c_, d_, transa=1, amax_d_pointer=maximum, **scales)


def with_integers(lt):
    a, b = lt.random.integers(-128, 128, (2, 8, 2000), "i1")
    a[0] = b[0] = 127  # Their sum needs more bits than a float has.
    exact = a.astype("i4") @ b.T
    a_, b_ = lt.matrix(a.T)[0], lt.matrix(b.T)[0]
    d_, d = lt.matrix(np.zeros((8, 8), "i4"))
    d[:] = exact
    lt.matmul("&integer_one", a_, b_, "&integer_zero", d_, d_, compute="32I", scale="32I", transa=1)
    d_, d = lt.matrix(np.zeros((8, 8), "i1"))
    d[:] = np.rint(exact / 4096).clip(-128, 127)
    lt.statements.append("float small = 1. / 4096;")
    lt.matmul("&small", a_, b_, "&zero", d_, d_, compute="32I", transa=1)


def with_half_vectors(lt, n):
    x, y = (lt.put(lt.numbers("f2", n)) for _ in "xy")
    half, total, norm = "CUDA_R_16F", lt.put(np.float16(0)), lt.put(np.float32(0))
    y.wanted[:] = 2 * x.wanted.astype("f4") + y.wanted
    total.wanted[:], norm.wanted[:] = x.wanted.astype("f8") @ y.wanted, np.linalg.norm(x.wanted.astype("f8"))
    lt.call("cublasAxpyEx", "h", n, "&two, CUDA_R_32F", x, half, 1, y, half, 1, "CUDA_R_32F")
    lt.call("cublasSetPointerMode", "h, CUBLAS_POINTER_MODE_DEVICE")
    lt.call("cublasDotEx", "h", n, x, half, 1, y, half, 1, total, half, "CUDA_R_32F")
    lt.call("cublasNrm2Ex", "h", n, x, half, 1, norm, "CUDA_R_32F, CUDA_R_32F")
    lt.call("cublasSetPointerMode", "h, CUBLAS_POINTER_MODE_HOST")


EPILOGUES = """DEFAULT BIAS RELU RELU_BIAS RELU_AUX RELU_AUX_BIAS GELU GELU_BIAS GELU_AUX GELU_AUX_BIAS
    DRELU DRELU_BGRAD DGELU DGELU_BGRAD BGRADA BGRADB"""


@pytest.fixture
def lt(run_program, tmp_path):
    calls = Lt()
    calls.check = lambda: calls.wrong(
        run_program, tmp_path, BEFORE + "cublasLtMatrixTransformDesc_t transform;"
    )
    return calls


def test_each_epilogue_and_order_agrees_with_numpy(lt):
    for name, type in product(EPILOGUES.split(), ("f4", "f2")):
        with_epilogue(lt, name, type)
    with_epilogue(lt, "GELU_AUX_BIAS", "f2", 301, 403, 50)  # The cores share this one.
    for choices in product((0, 1), repeat=4):
        with_orders(lt, *choices)
    assert lt.check() == []


def test_each_type_is_rounded_as_its_format_says(lt):
    for type in SMALL_FLOATS:
        conversions(lt, type)
    with_fp8(lt)
    with_integers(lt)
    with_half_vectors(lt, 9)
    with_half_vectors(lt, 40_000)
    assert lt.check() == []

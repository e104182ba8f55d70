"""WMMA and `mma.sync`, against NumPy's products. The numbers are small integers, so every sum is exact."""

import numpy as np
import pytest
import support

import gpu2cpu_magic
from gpu2cpu_magic import KernelError, KernelWarning

PRODUCT = """using namespace nvcuda::wmma;
__global__ void k(const float *a, const float *b, float *c, int stride) {{
    __shared__ __align__(32) {stored} left[32 * 48], right[32 * 48];
    __shared__ __align__(32) {sum} sums[32 * 48];
    for (int i = threadIdx.x; i < 32 * 48; i += 32) left[i] = a[i], right[i] = b[i], sums[i] = c[i];
    __syncwarp();
    fragment<matrix_a, {shape}, {factor}, {orders[0]}_major> x;
    fragment<matrix_b, {shape}, {factor}, {orders[1]}_major> y;
    fragment<accumulator, {shape}, {sum}> z;
    load_matrix_sync(x, left, stride);
    load_matrix_sync(y, right, stride);
    load_matrix_sync(z, sums, stride, mem_{orders[2]}_major);
    mma_sync(z, x, y, z);
    store_matrix_sync(sums, z, stride, mem_{orders[2]}_major);
    __syncwarp();
    for (int i = threadIdx.x; i < 32 * 48; i += 32) c[i] = sums[i];
}}"""


def small(seed, *shape):
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(np.float32)


@pytest.mark.parametrize(
    "factor, total, shape, orders",
    [
        ("half", "float", (16, 16, 16), "row col row"),
        ("half", "half", (32, 8, 16), "col row col"),
        ("__nv_bfloat16", "float", (8, 32, 16), "row row row"),
        ("signed char", "int", (16, 16, 16), "row row col"),
        ("precision::tf32", "float", (16, 16, 8), "col col row"),
        ("double", "double", (8, 8, 4), "row col row"),
    ],
)
def test_a_wmma_product(factor, total, shape, orders):
    stored, orders, (m, n, k) = "float" if "tf32" in factor else factor, orders.split(), shape
    source = PRODUCT.format(stored=stored, sum=total, factor=factor, shape=f"{m}, {n}, {k}", orders=orders)
    arrays = small(1, 3, 32, 48)
    expected = arrays.copy()
    a, b, c = (array if order == "row" else array.T for array, order in zip(expected, orders, strict=True))
    c[:m, :n] += a[:m, :k] @ b[:k, :n]
    support.run_everywhere(source, *arrays, 48, block=32, engines=["lanes", "other vectors", "resumable"])
    assert np.array_equal(arrays, expected)


def test_an_accumulator_has_the_layout_that_ptx_documents():
    source = """using namespace nvcuda;
    __global__ void k(float *out) {
        wmma::fragment<wmma::accumulator, 16, 16, 16, float> tile;
        for (int i = 0; i < tile.num_elements; i++) tile.x[i] = threadIdx.x * 8 + i;
        wmma::store_matrix_sync(out, tile, 16, wmma::mem_row_major);
    }"""
    out = np.zeros((16, 16), np.float32)
    support.compiled(source)[1, 32](out)
    row, column = np.indices((16, 16))
    assert np.array_equal(
        out, (row % 8 * 4 + column % 8 // 2) * 8 + column // 8 * 4 + row // 8 * 2 + column % 2
    )


def as_registers(matrix, dtype):
    """A factor as PTX's manual lays it out: a register for each 8 rows and 16 bytes, down and then along."""
    words = np.ascontiguousarray(matrix.astype(dtype)).view(np.uint32)
    tiles = words.reshape(-1, 8, words.shape[1] // 4, 4).transpose(2, 0, 1, 3)
    return np.ascontiguousarray(tiles).reshape(-1, 32)


@pytest.mark.parametrize(
    "name, dtype",
    [
        ("m16n8k8.row.col.f32.f16.f16.f32", np.float16),
        ("m16n8k16.row.col.f16.f16.f16.f16", np.float16),
        ("m16n8k8.row.col.f32.tf32.tf32.f32", np.float32),
        ("m16n8k32.row.col.s32.s8.s8.s32", np.int8),
        ("m8n8k16.row.col.satfinite.s32.s8.s8.s32", np.int8),
    ],
)
def test_an_mma_instruction(name, dtype):
    m, k = int(name[1:].partition("n")[0]), int(name.partition("k")[2].partition(".")[0])
    a, b, c = small(2, m, k), small(3, 8, k), small(4, m, 8)
    total = {"f32": np.float32, "f16": np.float16, "s32": np.int32}[name[-3:]]

    def as_sums(matrix):
        words = matrix.astype(total).view(np.uint32).reshape(m // 8, 32, -1)
        return np.ascontiguousarray(words.transpose(0, 2, 1)).reshape(-1, 32)

    arrays = {"c": as_sums(c), "a": as_registers(a, dtype), "b": as_registers(b, dtype)}
    numbers = iter(range(99))
    d, left, right = ("{" + ", ".join(f"%{next(numbers)}" for _ in array) + "}" for array in arrays.values())
    out, *inputs = (
        ", ".join(f'"{"+" * (word == "c")}r"({word}[{32 * at} + threadIdx.x])' for at in range(len(array)))
        for word, array in arrays.items()
    )
    source = f"""__global__ void k(unsigned *c, unsigned *a, unsigned *b) {{
        asm("mma.sync.aligned.{name} {d}, {left}, {right}, {d};" : {out} : {", ".join(inputs)}); }}"""
    support.run_everywhere(source, *arrays.values(), block=32, engines=["lanes"])
    assert np.array_equal(arrays["c"], as_sums(a @ b.T + c))


def test_tiles_are_stored_and_transposed():
    source = r"""__global__ void k(unsigned *data) {
        __shared__ uint4 rows[16];
        unsigned t = threadIdx.x, x = data[t], y = data[32 + t];
        unsigned address = __cvta_generic_to_shared(rows + 15 - t % 16);
        asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(y));
        asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1, %2};"
                     :: "r"(address), "r"(x), "r"(y));
        __syncwarp();
        if (t < 16) ((uint4 *)data)[t] = rows[t];
    }"""
    data = np.arange(128, dtype=np.uint16).reshape(16, 8)
    expected = np.vstack([data[:8], data[8:].T])[::-1]
    support.run_everywhere(source, data.view(np.uint32), block=32)
    assert np.array_equal(data, expected)


ONE_TILE = """using namespace nvcuda::wmma;
__global__ void k(const half *a, float *c, int stride) {
    fragment<matrix_a, 16, 16, 16, half, row_major> x;
    fragment<matrix_b, 16, 16, 16, half, col_major> y;
    fragment<accumulator, 16, 16, 16, float> z;
    fill_fragment(y, 1.0f);
    fill_fragment(z, 0.0f);
    load_matrix_sync(x, a, stride);
    mma_sync(z, x, y, z);
    store_matrix_sync(c, z, 16, mem_row_major);
}"""


@pytest.mark.parametrize(
    "threads, count, stride, message",
    [
        (16, 256, 16, "all 32 threads"),
        (32, 255, 16, "a has 255 elements"),
        (32, 512, 17, "multiple of 16 bytes"),
    ],
)
def test_a_mistake_is_reported_at_its_call(threads, count, stride, message):
    with pytest.raises((KernelError, KernelWarning)) as caught:
        support.compiled(ONE_TILE)[1, threads](np.ones(count, np.float16), np.zeros(256, np.float32), stride)
    assert message in str(caught.value) and "load_matrix_sync(x, a, stride)" in str(caught.value)


def test_the_checker_finds_nothing_wrong_with_a_product():
    out = np.zeros(256, np.float32)
    support.compiled(ONE_TILE, check=True)[1, 32](np.ones(256, np.float16), out, 16)
    assert set(out) == {16}


@pytest.mark.parametrize("lanes_in_a_row, active", [(4, 64), (4, 45), (3, 64)])
def test_loads_by_quads_are_right_whether_or_not_the_rows_agree(lanes_in_a_row, active):
    source = """__global__ void k(const float *in, const int *starts, float *out, int active) {
        int t = threadIdx.x;
        const float *row = in + starts[t];
        if (t < active) out[t] = row[t % 4];
    }"""
    t, out = np.arange(64), np.zeros(64, np.float32)
    starts = np.int32(t // lanes_in_a_row * 37 % 97)
    support.run_everywhere(source, np.arange(100, dtype=np.float32), starts, out, active, block=64)
    assert np.array_equal(out, (starts + t % 4) * (t < active))


def test_the_profile_counts_a_products_operations():
    launch = support.compiled(ONE_TILE)[1, 32]
    assert (
        gpu2cpu_magic.profile(launch, np.ones(256, np.float16), np.zeros(256, np.float32), 16).operations
        == 2 * 16**3
    )


@pytest.mark.parametrize("form", ["cuda", "openmp"])
@pytest.mark.parametrize(
    "source", [ONE_TILE, '__global__ void k(int *x) { asm("shl.b32 %0, %0, 40;" : "+r"(*x)); }']
)
def test_a_translation_refuses_tensor_cores_and_ptx(source, form):
    with pytest.raises(gpu2cpu_magic.CompileError, match=f"cannot be translated to {form}"):
        gpu2cpu_magic.compile(source).source(form)

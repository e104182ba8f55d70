import array
import pickle

import numpy as np
import pytest
from support import compiled

import gpu2cpu_magic

SAXPY = """__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}"""
PARTICLES = """struct Particle { float x, y; double mass; char kind; };
__global__ void k(Particle *p) { p += threadIdx.x; p->x += p->y * p->mass; p->kind++; }"""
PARTICLE = np.dtype([("x", "f4"), ("y", "f4"), ("mass", "f8"), ("kind", "i1")], align=True)


@pytest.fixture(scope="module")
def saxpy():
    return compiled(SAXPY)


def ones(count=8):
    return np.ones(count, np.float32)


def read_only(values):
    values.flags.writeable = False
    return values


class Tensor:
    """Speaks DLPack, and nothing else."""

    def __init__(self, values):
        self.values = values

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.values.__dlpack_device__()


class OldTensor(Tensor):
    def __dlpack__(self, stream=None):
        return self.values.__dlpack__()


def test_both_spellings(saxpy):
    y = ones()
    saxpy[2, 4](8, 2.0, ones(), y)
    saxpy[(2,), [4, 1], None, 0](8, 2, ones(), y)
    saxpy((2,), (4,), (8, 2.0, ones(), y))
    saxpy(
        grid=(np.int64(2),), block=(4,), args=(np.int64(8), np.float64(2), read_only(ones()), y), shared_mem=0
    )
    saxpy[np.ceil(8 / 4), 4](8, np.array(2.0), ones(), y.reshape(2, 4))
    assert (y == 11).all()


@pytest.mark.parametrize("wrap", [Tensor, OldTensor, memoryview])
def test_tensors_and_buffers_pass_without_a_copy(saxpy, wrap):
    y = ones()
    saxpy[1, 8](8, 2.0, array.array("f", [3] * 8), wrap(y))
    assert (y == 7).all()


@pytest.mark.parametrize(
    ("position", "value", "error", "message"),
    [
        (2, np.ones(8), TypeError, r"`const float \*x` .* got one of float64; .*\.astype\(np.float32\)"),
        (2, ones().astype(">f4"), TypeError, r"`const float \*x` .*>f4"),
        (2, [1.0] * 8, TypeError, r"`const float \*x` takes an array, but got a list; .*np.array"),
        (2, 1.0, TypeError, r"`const float \*x` takes an array, but got a float"),
        (3, ones(16)[::2], ValueError, r"`float \*y` takes a contiguous .*np.ascontiguousarray"),
        (3, ones().reshape(2, 4).T, ValueError, r"`float \*y` takes a contiguous"),
        (3, read_only(ones()), ValueError, r"`float \*y` is written by the kernel.*\.copy\(\)"),
        (3, Tensor(read_only(ones())), ValueError, r"`float \*y` is written by the kernel"),
        (0, 8.5, TypeError, r"`int n` takes an integer, but got 8.5; .*int\(\)"),
        (0, 2**31, ValueError, r"`int n` holds -2,147,483,648 to 2,147,483,647"),
        (1, ones(), TypeError, r"`float a` takes a number, but got an array"),
        (1, 1e300, ValueError, r"`float a` cannot hold"),
        (1, "2", TypeError, r"`float a` takes a number, but got a str"),
    ],
)
def test_a_wrong_argument_is_refused_before_anything_runs(saxpy, position, value, error, message):
    arguments = [8, 2.0, ones(), y := ones()]
    arguments[position] = value
    with pytest.raises(error, match=f"^saxpy's parameter {message}"):
        saxpy[1, 8](*arguments)
    assert (y == 1).all()


def test_a_kernel_that_has_run_can_be_sent_to_another_process(saxpy):
    saxpy[1, 8](8, 2.0, ones(), y := ones())
    pickle.loads(pickle.dumps(saxpy[1, 8]))(8, 2.0, ones(), y)
    assert (y == 5).all()


def test_a_wrong_count_names_what_is_missing(saxpy):
    with pytest.raises(TypeError, match=r"saxpy\(int n, .*\) takes 4 arguments, but got 2; add `x`, `y`"):
        saxpy[1, 8](8, 2.0)
    with pytest.raises(TypeError, match="give `y` by position"):
        saxpy[1, 8](8, 2.0, ones(), y=ones())
    with pytest.raises(TypeError, match=r"needs a grid and a block: write saxpy\[blocks, threads\]"):
        saxpy(8, 2.0, ones(), ones())


@pytest.mark.parametrize(
    ("shape", "error", "message"),
    [
        ((1, 1025), ValueError, "block.x is 1,025, but must be from 1 to 1,024; use more blocks"),
        ((1, (64, 64)), ValueError, "has 4,096 threads, but a GPU allows 1,024"),
        ((1, (1, 1, 65)), ValueError, "block.z is 65"),
        ((0, 1), ValueError, "grid.x is 0, .* to round up"),
        (((1, 65536), 1), ValueError, "grid.y is 65,536"),
        ((10**400, 1), ValueError, "grid.x is 10,000"),
        (((1, 1, 1, 1), 1), ValueError, "grid must have 1 to 3 dimensions"),
        ((2.5, 1), TypeError, "grid must be a whole number, not 2.5"),
        (("1", 1), TypeError, "grid must be a whole number"),
        (4, TypeError, "give both a grid and a block"),
        ((1, 1, 0, 49153), ValueError, "49,153 bytes of shared memory, but a block has room for 0 to 49,152"),
        ((1, 1, 1024), ValueError, r"the third item is the stream.*saxpy\[grid, block, 0, 1024\]"),
    ],
)
def test_an_impossible_shape_is_refused(saxpy, shape, error, message):
    with pytest.raises(error, match=message):
        saxpy[shape]


def test_launch_bounds_and_static_shared_memory_are_limits():
    with pytest.raises(ValueError, match="its __launch_bounds__ allow 64"):
        compiled("__global__ void __launch_bounds__(64) k() {}")[1, 65]
    with pytest.raises(gpu2cpu_magic.CompileError, match="uses 49,156 bytes of shared memory"):
        compiled("__global__ void k() { __shared__ float s[12289]; s[0] = 1; }")


def test_every_kind_of_number_arrives():
    source = """__global__ void k(bool b, char c, unsigned short s, long l, size_t z,
                                  float f, double d, double *out) {
        out[0] = b; out[1] = c; out[2] = s; out[3] = l; out[4] = z; out[5] = f; out[6] = d;
    }"""
    numbers, out = [np.True_, -5, 65535, -(2**63), 2**64 - 1, -np.inf, 1e300], np.zeros(7)
    compiled(source)[1, 1](*numbers, out)
    assert out.tolist() == [float(number) for number in numbers]


def test_a_structured_array_changes_in_place():
    particles = np.array([(1, 2, 3, 4), (5, 6, 7, 8)], PARTICLE)
    compiled(PARTICLES)[1, 2](particles)
    assert particles.tolist() == [(7, 2, 3, 5), (47, 6, 7, 9)]


@pytest.mark.parametrize(
    "dtype", [PARTICLE.descr[:4], np.dtype([PARTICLE.descr[k] for k in (1, 0, 2, 3)], True)]
)
def test_another_layout_is_refused_with_the_right_one(dtype):
    with pytest.raises(TypeError, match="convert it with") as raised:
        compiled(PARTICLES)[1, 2](np.zeros(2, dtype))
    assert eval(str(raised.value).split(".astype")[1]) == PARTICLE


def test_bytes_for_words_may_be_widened_or_packed():
    with pytest.raises(TypeError, match=r"\.astype\(np.uint32\), or pack several with \.view\(np.uint32\)"):
        compiled("__global__ void k(unsigned *words) { words[0] = 1; }")[1, 1](np.zeros(4, np.uint8))


def test_plain_numbers_for_structs_are_to_be_viewed_and_not_converted():
    with pytest.raises(TypeError, match="side by side") as raised:
        compiled(PARTICLES)[1, 2](np.zeros(12, np.int32))
    assert eval(str(raised.value).split(".view")[1]) == PARTICLE


@pytest.mark.parametrize(
    "values", [np.array([[1, 2], [3, 4]], np.float32), np.array([1 + 2j, 3 + 4j], np.complex64)]
)
def test_a_vector_type_takes_plain_numbers(values):
    compiled("__global__ void k(float2 *v) { v[threadIdx.x].x += v[threadIdx.x].y; }")[1, 2](values)
    assert values.view(np.float32).ravel().tolist() == [3, 2, 7, 4]


def test_a_struct_by_value_may_hold_arrays():
    kernel = compiled("""struct Matrix { int2 shape; float scale[2]; float *elements; };
        __global__ void k(Matrix m) { m.elements[threadIdx.x] *= m.shape.y + m.scale[1]; }""")
    elements = ones(20)
    kernel[1, 20]({"shape": (1, 2), "scale": [0, 0.5], "elements": elements})
    kernel[1, 20](({"x": 1, "y": 1}, np.ones(2), elements))
    assert (elements == 5).all()
    with pytest.raises(TypeError, match=r"`Matrix m` has `m.elements`, which takes an array of np.float32"):
        kernel[1, 20](((1, 2), (0, 0), np.ones(20)))
    with pytest.raises(TypeError, match="takes a dict or a tuple of shape, scale, elements"):
        kernel[1, 20]({"shape": (1, 2)})


def test_bit_fields_and_nameless_unions_are_given_by_name():
    kernel = compiled("""struct S { int x : 4, y : 4; union { int whole; float real; }; };
        __global__ void k(S s, int *out) { out[0] = s.x; out[1] = s.y; out[2] = s.whole; }""")
    kernel[1, 1]({"y": -2, "x": 7, "real": 1.0}, out := np.zeros(3, np.int32))
    assert out.tolist() == [7, -2, 0x3F800000]
    with pytest.raises(ValueError, match=r"`s.x`, which has 4 bits, which cannot hold 8"):
        kernel[1, 1]({"x": 8, "y": 0, "whole": 0}, out)
    for wrong in ({"x": 1, "whole": 0}, {"x": 1, "y": 1, "whole": 0, "real": 0}):
        with pytest.raises(TypeError, match="a dict or a tuple of x, y, whole, real"):
            kernel[1, 1](wrong, out)


def test_a_record_is_read_by_its_names():
    kernel = compiled("struct S { int x, y; }; __global__ void k(S s, S *out) { *out = s; }")
    shuffled, out = np.array([(1, 2)], [("y", "i4"), ("x", "i4")]), np.zeros(2, np.int32)
    kernel[1, 1](shuffled[0], out)
    assert out.tolist() == [2, 1]
    with pytest.raises(TypeError) as raised:
        kernel[1, 1]((0, 0), shuffled)
    assert eval("shuffled" + str(raised.value).split("convert it with ")[1])["x"] == 2


@pytest.mark.filterwarnings("error")
def test_a_narrow_float_may_stand_for_a_double():
    compiled("__global__ void k(double x, double *out) { *out = x; }")[1, 1](
        np.float16(1.5), out := np.zeros(1)
    )
    assert out[0] == 1.5


def test_a_list_of_arrays_is_a_pointer_to_pointers_and_none_is_null():
    kernel = compiled("__global__ void k(float **rows, float *none) { rows[threadIdx.x][1] = none ? 2 : 3; }")
    rows = [ones(2) for _ in range(5)]
    kernel[1, 5](rows, None)
    assert [row.tolist() for row in rows] == [[1, 3]] * 5


def test_symbols_are_arrays_that_kernels_share():
    module = gpu2cpu_magic.compile("""__constant__ float weights[2][2] = {{1, 2}};
        __device__ float total = 10;
        __global__ void k() { total += weights[0][1] + weights[1][1]; }""")
    module.symbols["weights"][1] = 5
    module.k[1, 1]()
    assert module.symbols["total"].tolist() == [17]
    module.symbols["total"] = 0
    module["k"][1, 1]()
    assert module.symbols["total"].tolist() == [7]
    with pytest.raises(KeyError, match="'weights', 'total'"):
        module.symbols["weight"]
    with pytest.raises(AttributeError, match="did you mean k"):
        module.kk  # noqa: B018


def test_an_array_of_rows_is_told_to_be_a_list():
    kernel, rows = compiled("__global__ void k(float **a) { a[1][0] = 5; }"), np.ones((2, 2), np.float32)
    with pytest.raises(TypeError, match=r"takes a list of arrays, but got one array; .*list\(array\)"):
        kernel[1, 1](rows)
    kernel[1, 1](list(rows))
    assert rows[1, 0] == 5


@pytest.mark.parametrize("check", [False, True])
def test_a_kernel_opts_in_to_more_shared_memory(check):
    source = """__global__ void k(float *out) {
        extern __shared__ float s[]; __shared__ float first[256];
        first[0] = 1; s[16383] = 3; *out = s[16383] + first[0];
    }"""
    kernel, out = compiled(source, check=check), np.zeros(1, np.float32)
    assert kernel.max_dynamic_shared_size_bytes == 47 * 1024
    with pytest.raises(ValueError, match="first set the kernel's max_dynamic_shared_size_bytes = 65536"):
        kernel[1, 1, 0, 65536]
    kernel.max_dynamic_shared_size_bytes = 65536
    kernel[1, 1, 0, 65536](out)
    assert out[0] == 4

    kernel.max_dynamic_shared_size_bytes = 100
    with pytest.raises(ValueError, match="room for 0 to 100 beside"):
        kernel[1, 1, 0, 65536]
    with pytest.raises(ValueError, match="from 0 to 165,888"):
        kernel.max_dynamic_shared_size_bytes = 163 * 1024
    with pytest.raises(AttributeError, match="no attribute 'max_shared'"):
        kernel.max_shared = 65536


def test_a_kernel_shows_only_what_is_for_users(saxpy):
    settings = ["max_dynamic_shared_size_bytes", "preferred_shared_memory_carveout"]
    assert dir(saxpy) == sorted(["name", "passes", *settings])
    assert dir(saxpy[1, 8]) == []
    for internal in ("program", "target", "latest_shape", "plan"):
        with pytest.raises(AttributeError, match=f"no attribute '{internal}' to set"):
            setattr(saxpy, internal, None)

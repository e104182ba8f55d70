"""Textures and surfaces in launches from Python, against NumPy's padding and the guide's formulas."""

import pickle

import numpy as np
import pytest

import gpu2cpu_magic
from gpu2cpu_magic import CompileError, KernelError, surface, texture

SOURCE = """
__global__ void sample(cudaTextureObject_t image, const float2 *at, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = tex2D<float>(image, at[i].x, at[i].y);
}
__global__ void pixels(cudaTextureObject_t image, uchar4 *out) {
    tex2D(&out[threadIdx.x], image, threadIdx.x, 1);
}
__global__ void fetch(const cudaTextureObject_t *lines, int *out) {
    out[threadIdx.x] = tex1Dfetch<int>(lines[threadIdx.x % 2], (int)threadIdx.x - 1);
}
__global__ void cube(cudaTextureObject_t faces, const float3 *toward, int *out) {
    float3 way = toward[threadIdx.x];
    out[threadIdx.x] = texCubemap<int>(faces, way.x, way.y, way.z);
}
__global__ void gather(cudaTextureObject_t image, int4 *out) {
    *out = tex2Dgather<int4>(image, 2.49805f, 1, 1);
}
__global__ void shift(cudaSurfaceObject_t from, cudaSurfaceObject_t to, int bytes,
                      cudaSurfaceBoundaryMode mode) {
    int x = 4 * threadIdx.x, y = threadIdx.y;
    surf2Dwrite(surf2Dread<float>(from, x + bytes, y, mode), to, x, y);
}"""
PADDING = {"clamp": "edge", "wrap": "wrap", "mirror": "symmetric", "border": "constant"}
ZERO, CLAMP, TRAP = range(3)
HEIGHT, WIDTH, MARGIN = 4, 8, 32
IMAGE = np.random.default_rng(1).integers(-99, 99, (HEIGHT, WIDTH)).astype(np.float32)


@pytest.fixture(scope="module")
def module():
    """Its one version of each kernel reads every kind of texture."""
    return gpu2cpu_magic.compile(SOURCE, disable="specialise")


def test_a_kernel_is_compiled_for_each_kind_of_texture_that_it_is_given():
    module, places = gpu2cpu_magic.compile(SOURCE), np.arange(-16, 48).reshape(32, 2) / 4
    for address, filter in [("clamp", "point"), ("border", "linear"), ("clamp", "point")]:
        found = sampled(module, texture(IMAGE, address, filter), places)
        np.testing.assert_array_equal(found, expected(IMAGE, places, address, filter))
    assert module.sample.passes()[-1].ir.count("u32> = load") == 1


def sampled(module, image, places):
    out = np.zeros(len(places), np.float32)
    module.sample[len(places) // 32, 32](image, np.ascontiguousarray(places, np.float32), out)
    return out


def expected(image, places, address, filter):
    padded = np.pad(image.astype(np.float64), MARGIN, PADDING[address])
    if filter == "point":
        x, y = np.floor(places + MARGIN).astype(int).T
        return padded[y, x]
    fixed = np.rint((places + MARGIN - 0.5) * 256).astype(int).T
    (x, y), (a, b) = fixed >> 8, (fixed & 255) / 256
    upper = (1 - a) * padded[y, x] + a * padded[y, x + 1]
    lower = (1 - a) * padded[y + 1, x] + a * padded[y + 1, x + 1]
    return (1 - b) * upper + b * lower


@pytest.mark.parametrize("filter", ["point", "linear"])
@pytest.mark.parametrize("address", PADDING)
def test_addressing_and_filtering(module, address, filter):
    places = (np.random.default_rng(2).integers(-20 * 1024, 20 * 1024, (2048, 2)) + 0.5) / 1024
    image = texture(IMAGE, address, filter, normalized_coords=True)
    found = sampled(module, image, places / (WIDTH, HEIGHT))
    np.testing.assert_array_equal(found, expected(IMAGE, places, address, filter))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int16, np.float16])
def test_narrow_texels_are_read_as_floats(module, dtype):
    is_integer = dtype is not np.float16
    limits = np.iinfo(dtype) if is_integer else np.finfo(dtype)
    row = np.linspace(float(limits.min), float(limits.max), 32).astype(dtype)
    places = np.stack([np.arange(32), np.zeros(32)], axis=1)
    found = sampled(module, texture(row, normalized_float=is_integer), places)
    scale = np.float32(limits.max if is_integer else 1)
    np.testing.assert_array_equal(found, np.maximum(row / scale, -1 if is_integer else -np.inf))


def test_coordinates_that_are_not_finite_stay_inside(module):
    places = np.resize([np.nan, np.inf, -np.inf, 3e38, -3e38], (32, 2))
    for address in ("clamp", "wrap", "mirror"):
        found = sampled(module, texture(IMAGE, address, "linear", normalized_coords=True), places)
        assert (abs(found) <= abs(IMAGE).max()).all()


def test_channels_and_the_colour_of_the_border(module):
    image, out = np.arange(24, dtype=np.uint8).reshape(2, 3, 4), np.zeros((4, 4), np.uint8)
    module.pixels[1, 4](texture(image, "border", border=(9, 8, 7, 6), channels=4), out)
    assert out.tolist() == [*image[1].tolist(), [9, 8, 7, 6]]


def test_each_thread_may_have_its_own_texture_and_a_fetch_outside_gives_zero(module):
    lines, out = [np.int32([1, 2, 3, 4]), np.int16([-1, -2, -3])], np.ones(6, np.int32)
    module.fetch[1, 6](list(map(texture, lines)), out)
    assert out.tolist() == [0, -1, 2, -3, 4, 0]


def test_a_direction_chooses_a_face_and_a_place(module):
    faces, out = np.arange(24, dtype=np.int32).reshape(6, 2, 2), np.zeros(6, np.int32)
    toward = np.float32([[2, 1, 1], [-2, 1, 1], [1, 2, 1], [1, -2, 1], [1, -1, 2], [1, -1, -2]])
    module.cube[1, 6](texture(faces, normalized_coords=True), toward, out)
    places = [(0, 0), (0, 1), (1, 1), (0, 1), (1, 1), (1, 0)]
    assert out.tolist() == [face[place] for face, place in zip(faces, places, strict=True)]


def test_a_gather_rounds_its_coordinate_as_the_guide_says(module):
    image, out = np.arange(16, dtype=np.int32).reshape(2, 4, 2), np.zeros(4, np.int32)
    module.gather[1, 1](texture(image, channels=2), out)
    assert out.tolist() == [image[1, 2, 1], image[1, 3, 1], image[0, 3, 1], image[0, 2, 1]]


@pytest.mark.parametrize(("mode", "padding"), [(ZERO, "constant"), (CLAMP, "edge")])
def test_a_surfaces_boundary_modes(module, mode, padding):
    out = np.zeros_like(IMAGE)
    module.shift[1, (WIDTH, HEIGHT)](surface(IMAGE), surface(out), 8, mode)
    np.testing.assert_array_equal(out, np.pad(IMAGE, ((0, 0), (0, 2)), padding)[:, 2:])


@pytest.mark.parametrize(
    ("source", "bytes", "words"),
    [
        (surface(IMAGE), 8, "outside the surface"),
        (surface(IMAGE), 1, "counts bytes"),
        (texture(IMAGE), 0, "needs a surface object"),
        (0, 0, "no texture or surface object"),
        (IMAGE.ctypes.data, 0, "no texture or surface object"),
        (2**64 - 4, 0, "no texture or surface object"),
    ],
    ids=["outside", "misaligned", "texture", "null", "array", "rubbish"],
)
def test_a_misused_object_is_one_clear_error(module, source, bytes, words):
    with pytest.raises(KernelError, match=words) as raised:
        module.shift[1, (WIDTH, HEIGHT)](source, surface(IMAGE.copy()), bytes, TRAP)
    (error,) = raised.value.diagnostics
    assert "surf2Dread" in error.span.text


def test_the_checker_finds_a_race_on_a_surface():
    shift, image = gpu2cpu_magic.compile(SOURCE, check=True).shift, surface(IMAGE.copy())
    shift[1, (WIDTH, HEIGHT)](image, image, 0, CLAMP)
    with pytest.raises(KernelError, match="race"):
        shift[1, (WIDTH, HEIGHT)](image, image, 4, CLAMP)


def test_a_texture_shares_its_array_and_a_copy_has_its_own(module):
    array = IMAGE.copy()
    image = texture(array)
    copy = pickle.loads(pickle.dumps(image))
    array[0, 0] = 1000
    assert [sampled(module, each, np.zeros((32, 2)))[0] for each in (image, copy)] == [1000, IMAGE[0, 0]]


@pytest.mark.parametrize(
    ("array", "options", "words"),
    [
        (np.zeros(4), {}, "astype"),
        (IMAGE.T, {}, "contiguous"),
        (IMAGE, {"channels": 4}, "last axis"),
        (IMAGE, {"address": "wrap"}, "normalized_coords"),
        (IMAGE, {"address": "edge"}, "address must be"),
        (IMAGE, {"normalized_float": True}, "8 or 16 bits"),
        (np.zeros(4, np.int32), {"filter": "linear"}, "needs floats"),
    ],
)
def test_what_cannot_be_a_texture_is_refused(array, options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        texture(array, **options)


def test_a_plain_array_gets_the_cure(module):
    with pytest.raises(TypeError, match=r"gpu2cpu_magic\.texture\(array\)"):
        sampled(module, IMAGE, np.zeros((32, 2)))


def test_a_translation_is_refused(module):
    with pytest.raises(CompileError, match="textures and surfaces cannot be translated"):
        module.source("openmp")

"""Texture fetches against the same kernels with plain loads: python -m benchmarks.textures"""

from functools import partial

import numpy as np

import gpu2cpu_magic

from .abstraction import ratio

N = 1024
SOURCE = """
struct Texture {
    cudaTextureObject_t image;
    __device__ float nearest(float x, float y) { return tex2D<float>(image, x, y); }
    __device__ float blended(float x, float y) { return tex2D<float>(image, x, y); }
};

struct Plain {
    const float *image;
    int n;
    __device__ float at(int x, int y) { return image[min(max(y, 0), n - 1) * n + min(max(x, 0), n - 1)]; }
    __device__ float nearest(float x, float y) { return at(floorf(x), floorf(y)); }
    __device__ float blended(float x, float y) {
        float i = floorf(x - 0.5f), j = floorf(y - 0.5f), a = x - 0.5f - i, b = y - 0.5f - j;
        float upper = (1 - a) * at(i, j) + a * at(i + 1, j);
        return (1 - b) * upper + b * ((1 - a) * at(i, j + 1) + a * at(i + 1, j + 1));
    }
};

template <class Image> __device__ void blur(Image image, int n, float *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int k = -8; k <= 8; k++) sum += image.nearest(x + k + 0.5f, y + 0.5f);
    out[y * n + x] = sum;
}

template <class Image> __device__ void rotate(Image image, int n, float *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    out[y * n + x] = image.blended(0.875f * x - 0.5f * y + n / 4, 0.5f * x + 0.875f * y - n / 4);
}

__global__ void blur_texture(cudaTextureObject_t image, int n, float *out) { blur(Texture{image}, n, out); }
__global__ void blur_plain(const float *image, int n, float *out) { blur(Plain{image, n}, n, out); }
__global__ void rotate_texture(cudaTextureObject_t image, int n, float *out) {
    rotate(Texture{image}, n, out);
}
__global__ void rotate_plain(const float *image, int n, float *out) { rotate(Plain{image, n}, n, out); }
"""


def main() -> None:
    image = np.random.default_rng(0).random((N, N), np.float32)
    shape = (N // 16, N // 16), (16, 16)
    plain_out, out = np.zeros((2, N, N), np.float32)
    for disabled in ((), ("specialise_textures",)):
        module = gpu2cpu_magic.compile(SOURCE, disable=disabled)
        for name, filter in (("blur", "point"), ("rotate", "linear")):
            plain = partial(module[f"{name}_plain"][shape], image, N, plain_out)
            texture = gpu2cpu_magic.texture(image, "clamp", filter)
            fetching = partial(module[f"{name}_texture"][shape], texture, N, out)
            plain(), fetching()
            assert np.allclose(out, plain_out, atol=1e-5)
            words = f"{name}, without {disabled[0]}" if disabled else name
            print(f"{words:36} has {ratio(plain, fetching):.2f} of the speed of plain loads")


if __name__ == "__main__":
    main()

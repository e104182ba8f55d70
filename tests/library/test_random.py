"""cuRAND."""

import numpy as np

import gpu2cpu_magic


def test_random_numbers():
    kernel = gpu2cpu_magic.compile("""
        __global__ void k(unsigned (*words)[6], float (*reals)[2][64], double *doubles) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            curandState state, ahead;
            curand_init(0, i, 0, &state), curand_init(0, i, 3, &ahead);
            for (int k = 0; k < 5; k++) words[i][k] = curand(&state);
            skipahead(1, &ahead);
            words[i][5] = curand(&ahead);
            for (int k = 0; k < 64; k++)
                reals[i][0][k] = curand_uniform(&state), reals[i][1][k] = curand_normal(&state);
            doubles[i] = curand_uniform_double(&state);
        }""").k
    words, reals, doubles = (
        np.zeros((4096, 6), np.uint32),
        np.zeros((4096, 2, 64), np.float32),
        np.zeros(4096),
    )
    kernel[32, 128](words, reals, doubles)
    assert words[0, :4].tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    assert np.array_equal(words[:, 4], words[:, 5])
    uniform, normal = reals[:, 0].astype(float), reals[:, 1].astype(float)
    assert uniform.min() > 0 and uniform.max() <= 1 and abs(doubles.mean() - 0.5) < 0.02
    moments = [uniform.mean(), uniform.var(), normal.mean(), normal.var(), (normal**4).mean() / 3]
    np.testing.assert_allclose(moments, [0.5, 1 / 12, 0, 1, 1], atol=0.02)
    for earlier, later in (uniform[:-1], uniform[1:]), (uniform[:, :-1], uniform[:, 1:]), (uniform, normal):
        assert abs(np.corrcoef(earlier.ravel(), later.ravel())[0, 1]) < 0.01

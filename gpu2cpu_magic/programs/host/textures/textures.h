// Textures on the host: arrays.cpp has CUDA's arrays, and objects.cpp describes them to kernels.
#pragma once

#include "copies.h"

struct cudaMipmappedArray {
    std::vector<cudaArray_t> levels;
};

namespace gpu2cpu {

inline auto &mipmaps = *new Handles<cudaMipmappedArray>{{"a mipmapped array"}};

int channels_in(const cudaChannelFormatDesc &format);  // Refuses a format that no texture can have.

}

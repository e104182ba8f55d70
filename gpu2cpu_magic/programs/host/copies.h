// Copies and CUDA arrays, as copies.cpp, textures/ and graphs/ all see them.
#pragma once

#include "runtime.h"

// Its elements lie in rows, slices and layers with no gaps, in device memory that has no pointer in the
// program.
struct cudaArray {
    cudaChannelFormatDesc format;
    cudaExtent extent;  // As it was asked for, with 0 for an axis that it lacks.
    unsigned flags;
    Address start;
    bool is_level;  // Of a mipmapped array, which frees it.

    size_t element_bytes() const { return (format.x + format.y + format.z + format.w) / 8; }
    size_t row_bytes() const { return extent.width * element_bytes(); }
    size_t rows() const { return std::max<size_t>(extent.height, 1); }
    size_t slices() const { return std::max<size_t>(extent.depth, 1); }
};

namespace gpu2cpu {

inline auto &arrays = *new Handles<cudaArray>{{"a CUDA array"}};

// The source or the destination of a copy.
struct Side {
    const void *start;
    size_t row_pitch = 0, slice_pitch = 0;
    size_t room = SIZE_MAX;  // The bytes from `start` to the end of a host array, if the compiler knew them.

    char *row(size_t y, size_t z) const { return readable(start) + y * row_pitch + z * slice_pitch; }
};

// Whether the function's name ends in Async. That alone does not say whether the host waits.
enum class Form { PLAIN, ASYNC };

// Along x, `at` and `box` count bytes.
Side side_in(cudaArray_const_t array, cudaPos at, cudaExtent box);
void copy(Side to, Side from, cudaExtent box, cudaMemcpyKind kind, cudaStream_t stream, Form form);
void copy_box(const cudaMemcpy3DParms &how, cudaStream_t stream, Form form);
cudaMemcpy3DParms parameters_of(Side to, Side from, cudaExtent box, cudaMemcpyKind kind);
void fill_elements(const cudaMemsetParams &how, cudaStream_t stream);
void *within_symbol(const void *shadow, size_t offset, cudaMemcpyKind kind, cudaMemcpyKind usual);
cudaError_t blocking(cudaError_t result);

}

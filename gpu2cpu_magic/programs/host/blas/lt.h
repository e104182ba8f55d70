// What cuBLASLt's descriptors and its methods share.
#pragma once

#include "blas.h"
#include "cublasLt.h"

namespace blas::lt {

// The bits of a `cublasLtEpilogue_t`. AUX is what a forward pass keeps for the backward one: GELU's input, or
// a bit for each element that ReLU let through. The gradients of the bias are sums of D's rows, A's rows or
// B's columns.
enum Step {
    RELU = 2,
    BIAS = 4,
    DRELU = 8,
    BGRAD = 16,
    GELU = 32,
    DGELU = 64,
    AUX = 128,
    BGRADA = 256,
    BGRADB = 512
};

void matmul(const Task &task);
void transform(const Task &task);

}

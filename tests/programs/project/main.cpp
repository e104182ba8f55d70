#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <unistd.h>

#include <iostream>

void set_factor(int value), fill_on_device(float *x, int n), greet();
thread_local int status = 3;

int main(int count, char **words) {
    getopt(count, words, "f:");
    set_factor(std::stoi(optarg));
    float *x, squares;
    cudaMalloc(&x, 4 * sizeof(float));
    fill_on_device(x, 4);
    cublasHandle_t blas;
    cublasCreate(&blas);
    cublasSdot(blas, 4, x, 1, x, 1, &squares);
    greet();
    std::cout << squares << std::endl;
    return status;
}

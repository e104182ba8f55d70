// Stands before each program here. It prints each check that fails, and then how many there were.
#include <stdio.h>

static struct Checks {
    int count = 0;
    ~Checks() { printf("%d checks\n", count); }
} checks;

#define CHECK(...) (checks.count++, (__VA_ARGS__) || printf("line %d: %s\n", __LINE__, #__VA_ARGS__))
#define GIVES(error, ...) CHECK((__VA_ARGS__) == error && cudaGetLastError() == error)
#define OK(...) GIVES(cudaSuccess, __VA_ARGS__)

template <class T> T fetch(const T *device) {
    T value{};
    cudaMemcpy(&value, device, sizeof value, cudaMemcpyDefault);
    return value;
}

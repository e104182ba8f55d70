// Linked into each program that nvcc builds, to report a failed launch that the program never asks about,
// and to keep what it has printed if it crashes.
// The linker's --wrap=NAME leads the program's calls to __wrap_NAME, and __real_NAME to the original.

#include <cuda_runtime.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void flush_and_die(int signal) {
    alarm(2);  // In case the crash has left the stream's lock held.
    fflush(stdout);
    raise(signal);
}

// Output goes to a pipe, where C would hold it back until the buffer is full. This runs before the
// constructors of the program's own objects.
__attribute__((constructor(101))) static void keep_output() {
    static char line[1 << 16];
    setvbuf(stdout, line, _IOLBF, sizeof line);

    static char spare_memory[1 << 16];  // The stack itself may be what has run out.
    stack_t spare = {spare_memory, 0, sizeof spare_memory};
    sigaltstack(&spare, NULL);
    struct sigaction action = {};
    action.sa_handler = flush_and_die;
    action.sa_flags = SA_ONSTACK | SA_RESETHAND;
    const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
    for (int signal : crashes) sigaction(signal, &action, NULL);
}

static bool has_launched;
static cudaError_t refused;  // The first launch to fail since the program last asked.

static void report(const char *kind, cudaError_t error) {
    const char *path = getenv("GPU2CPU_REPORT");
    if (FILE *file = error && path ? fopen(path, "a") : NULL) {
        fprintf(file, "%s %s (%s)\n", kind, cudaGetErrorString(error), cudaGetErrorName(error));
        fclose(file);
    }
}

// This cannot wait for atexit, as CUDA has begun to unload by then. A fault makes later launches fail too.
static void settle() {
    cudaError_t fault = has_launched ? cudaDeviceSynchronize() : cudaSuccess;
    report("fault", fault);
    if (!fault) report("refused", refused);
    has_launched = false;
    refused = cudaSuccess;
}

static cudaError_t noted(cudaError_t error) {
    has_launched = has_launched || !error;
    if (!refused) refused = error;
    return error;
}

static cudaError_t fetched(cudaError_t error) {
    if (error) refused = cudaSuccess;
    return error;
}

// Each is weak, as no version of CUDA has them all.
#define WATCH_LAUNCH(name)                                                                                  \
    __attribute__((weak)) cudaError_t __real_##name(void *, dim3, dim3, void **, size_t, cudaStream_t);     \
    cudaError_t __wrap_##name(void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,   \
                              cudaStream_t stream) {                                                        \
        return noted(__real_##name(kernel, grid, block, arguments, shared_bytes, stream));                  \
    }

extern "C" {
WATCH_LAUNCH(cudaLaunchKernel)
WATCH_LAUNCH(cudaLaunchKernel_ptsz)
WATCH_LAUNCH(__cudaLaunchKernel)
WATCH_LAUNCH(__cudaLaunchKernel_ptsz)

cudaError_t __real_cudaGetLastError(), __real_cudaPeekAtLastError(), __real_cudaDeviceReset();
int __real_main(int, char **, char **);
void __real_exit(int);

cudaError_t __wrap_cudaGetLastError() { return fetched(__real_cudaGetLastError()); }
cudaError_t __wrap_cudaPeekAtLastError() { return fetched(__real_cudaPeekAtLastError()); }
cudaError_t __wrap_cudaDeviceReset() { return settle(), __real_cudaDeviceReset(); }
void __wrap_exit(int status) { settle(), __real_exit(status); }

int __wrap_main(int count, char **arguments, char **environment) {
    int status = __real_main(count, arguments, environment);
    return settle(), status;
}
}

// From `<<<...>>>` to a checked launch, and the API that asks about kernels.
#include "runtime.h"

namespace gpu2cpu {

static thread_local const Chevrons *innermost_launch;

Chevrons::Chevrons(Site site, dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
    : At(site), configuration{grid, block, shared_bytes, stream}, outer_launch(innermost_launch) {
    innermost_launch = this;
}

Chevrons::~Chevrons() { innermost_launch = outer_launch; }

void register_kernel(const void *stub, Kernel &kernel) {
    kernels_by_stub[Address(stub)] = &kernel;
    kernel.state = new KernelState{size_t(layout::MOST_SHARED_BYTES - kernel.shared_bytes), stub};
}

Kernel &register_instance(const char *const *table, const char *name, const void *stub) {
    while (strcmp(*table, name)) table += 4;
    char *numbers = const_cast<char *>(table[3]);
    auto next = [&] { return int(strtol(numbers, &numbers, 10)); };
    Kernel &kernel = *new Kernel{table[1], table[2], next(), next(), next()};
    auto *parameters = new Parameter[kernel.parameter_count];
    for (int at = 0; at < kernel.parameter_count; at++) parameters[at] = {Parameter::Kind(next()), size_t(next())};
    kernel.parameters = parameters;
    register_kernel(stub ? stub : &kernel, kernel);
    return kernel;
}

Kernel &kernel_of(const void *stub) {
    auto found = kernels_by_stub.find(Address(stub));
    if (found == kernels_by_stub.end())
        refuse(cudaErrorInvalidDeviceFunction, "launch", "needs a __global__ function");
    return *found->second;
}

static void check_sizes(const char *name, dim3 shape, const Word *largest) {
    const unsigned sizes[] = {shape.x, shape.y, shape.z};
    for (int axis = 0; axis < 3; axis++)
        if (!sizes[axis] || sizes[axis] > largest[axis])
            refuse(cudaErrorInvalidConfiguration, "launch",
                   format("did not run: %s.%c is %u, but must be from 1 to %ld", name, "xyz"[axis],
                          sizes[axis], long(largest[axis])),
                   sizes[axis] ? "" : "to round a division up, write (n + size - 1) / size");
}

void check_launch(const Kernel &kernel, const Configuration &shape, const void *const *arguments) {
    if (kernel.parameter_count && !arguments)
        invalid("host-pointer", format("was given no arguments for %s", kernel.name));
    double blocks = double(shape.grid.x) * shape.grid.y * shape.grid.z;
    if (shape.is_cooperative && blocks > layout::MOST_RESIDENT)
        refuse(cudaErrorCooperativeLaunchTooLarge, "launch",
               format("has %.0f blocks, but at most %d can run together", blocks, int(layout::MOST_RESIDENT)),
               "cudaOccupancyMaxActiveBlocksPerMultiprocessor tells how many a GPU can hold");
    check_sizes("gridDim", shape.grid, layout::MOST_BLOCKS);
    check_sizes("blockDim", shape.block, layout::LARGEST_BLOCK);
    int threads = shape.block.x * shape.block.y * shape.block.z;
    if (threads > layout::MOST_THREADS)
        refuse(cudaErrorInvalidConfiguration, "launch",
               format("did not run: its block has %d threads, but a GPU allows %d", threads,
                      int(layout::MOST_THREADS)),
               "use a smaller block and a larger grid");
    if (threads > kernel.most_threads)
        invalid("launch",
                format("did not run: its block has %d threads, but its __launch_bounds__ allow %d", threads,
                       kernel.most_threads));
    if (shape.shared_bytes > kernel.state->most_dynamic_bytes)
        invalid("launch",
                format("did not run: it asks for %zu bytes of dynamic shared memory, but has room for %zu",
                       shape.shared_bytes, kernel.state->most_dynamic_bytes),
                "cudaFuncSetAttribute with cudaFuncAttributeMaxDynamicSharedMemorySize raises the limit");
}

// The others are hints, or let a kernel start early, which it need not.
void apply_attribute(const cudaLaunchAttribute &attribute, Configuration &shape) {
    auto [x, y, z] = attribute.val.clusterDim;
    if (attribute.id == cudaLaunchAttributeCooperative) shape.is_cooperative = attribute.val.cooperative;
    if (attribute.id == cudaLaunchAttributeClusterDimension && (x > 1 || y > 1 || z > 1))
        refuse(cudaErrorInvalidClusterSize, "unsupported", "asks for clusters of several blocks, which are not supported",
               "they need compute capability 9.0, and this device has 8.0");
}

static void start(Kernel &kernel, const Configuration &shape, const void *const *arguments) {
    check_launch(kernel, shape, arguments);
    if (enqueue(shape.stream)) run(kernel, shape, arguments);
    else capture_launch(kernel, shape, arguments);
}

void launch(Kernel &kernel, const void *const *arguments) {
    const Chevrons *chevrons = innermost_launch;
    Site site = chevrons ? chevrons->site : current_site();
    site.is_ignored = true;
    site.label = kernel.name;
    At here(site);
    api([&] {
        if (!chevrons)
            refuse(cudaErrorMissingConfiguration, "launch",
                   "did not run: it was called without <<<grid, block>>>");
        start(kernel, chevrons->configuration, arguments);
    });
}

}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                             cudaStream_t stream) {
    return api([&] { start(kernel_of(kernel), {grid, block, shared_bytes, stream}, arguments); });
}

cudaError_t cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
    return api([&] { start(kernel_of(kernel), {grid, block, shared_bytes, stream, true}, arguments); });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *how, const void *kernel, void **arguments) {
    return api([&] {
        Configuration shape = {out(how).gridDim, how->blockDim, how->dynamicSmemBytes, how->stream};
        for (unsigned i = 0; i < how->numAttrs; i++) apply_attribute((&out(how->attrs))[i], shape);
        start(kernel_of(kernel), shape, arguments);
    });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *stub) {
    return api([&] {
        Kernel &kernel = kernel_of(stub);
        out(attributes) = {};
        attributes->sharedSizeBytes = kernel.shared_bytes;
        attributes->maxThreadsPerBlock = kernel.most_threads;
        attributes->numRegs = 32;  // As many as never limit occupancy.
        attributes->ptxVersion = attributes->binaryVersion = 80;
        attributes->maxDynamicSharedSizeBytes = kernel.state->most_dynamic_bytes;
        attributes->preferredShmemCarveout = kernel.state->carveout;
    });
}

cudaError_t cudaFuncSetAttribute(const void *stub, cudaFuncAttribute attribute, int value) {
    return api([&] {
        Kernel &kernel = kernel_of(stub);
        bool is_size = attribute == cudaFuncAttributeMaxDynamicSharedMemorySize;
        int least = is_size ? 0 : -1, most = is_size ? LARGEST_SHARED - kernel.shared_bytes : 100;
        if (value < least || value > most)
            invalid(nullptr, format("was given %d, but takes %d to %d", value, least, most));
        if (is_size) kernel.state->most_dynamic_bytes = value;
        else kernel.state->carveout = value;
    });
}

cudaError_t cudaFuncSetCacheConfig(const void *stub, cudaFuncCache) {
    return api([&] { kernel_of(stub); });
}

cudaError_t cudaFuncSetSharedMemConfig(const void *stub, cudaSharedMemConfig) {
    return api([&] { kernel_of(stub); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *stub, int threads,
                                                          size_t shared_bytes) {
    return api([&] {
        Kernel &kernel = kernel_of(stub);
        if (threads <= 0) invalid(nullptr, "needs at least one thread");
        size_t by_threads = THREADS_PER_CORE / round_up(threads, WARP);
        bool fits = threads <= kernel.most_threads && shared_bytes <= kernel.state->most_dynamic_bytes;
        size_t by_memory =
            fits ? SHARED_PER_CORE / round_up(kernel.shared_bytes + shared_bytes + RESERVED_SHARED, SHARED_GRAIN) : 0;
        out(blocks) = std::min({by_threads, by_memory, size_t(BLOCKS_PER_CORE)});
    });
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, const void *stub, int blocks, int threads) {
    return api([&] {
        Kernel &kernel = kernel_of(stub);
        if (blocks <= 0 || threads <= 0) invalid(nullptr, "needs at least one block and one thread");
        size_t share = SHARED_PER_CORE / blocks / SHARED_GRAIN * SHARED_GRAIN, taken = kernel.shared_bytes + RESERVED_SHARED;
        out(bytes) = std::min(share - std::min(share, taken), kernel.state->most_dynamic_bytes);
    });
}

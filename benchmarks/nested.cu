// The cost of a small launch from the host, from a kernel and from a graph: gpu2cpu run benchmarks/nested.cu
#include <chrono>
#include <cstdio>

constexpr int LAUNCHES = 20000;

__global__ void child(int *counts) { counts[threadIdx.x]++; }

__global__ void parent(int *counts) {
    for (int i = 0; i < LAUNCHES; i++) child<<<1, 32>>>(counts);
}

template <class Work> double best_nanoseconds(Work work) {
    double best = 1e300;
    for (int round = 0; round < 30; round++) {
        auto start = std::chrono::steady_clock::now();
        work();
        cudaDeviceSynchronize();
        std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
        if (taken.count() < best) best = taken.count();
    }
    return best / LAUNCHES;
}

int main() {
    int *counts;
    cudaStream_t stream;
    cudaMalloc(&counts, 32 * sizeof(int));
    cudaStreamCreate(&stream);
    auto from_host = [&] {
        for (int i = 0; i < LAUNCHES; i++) child<<<1, 32, 0, stream>>>(counts);
    };
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    from_host();
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&instance, graph);

    double host = best_nanoseconds(from_host);
    double kernel = best_nanoseconds([&] { parent<<<1, 1>>>(counts); });
    double node = best_nanoseconds([&] { cudaGraphLaunch(instance, stream); });
    printf("from the host: %.0f ns\n", host);
    printf("from a kernel: %.0f ns, %.2f of that\n", kernel, kernel / host);
    printf("from a graph:  %.0f ns, %.2f of that\n", node, node / host);
}

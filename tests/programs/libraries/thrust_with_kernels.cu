// Thrust's algorithms share memory with kernels, and their functors use the device's functions and variables.
#include <algorithm>
#include <cstdio>
#include <cooperative_groups.h>
#include <cuda/std/array>
#include <numeric>
#include <vector>
#include <thrust/binary_search.h>
#include <thrust/device_free.h>
#include <thrust/device_malloc.h>
#include <thrust/device_vector.h>
#include <thrust/gather.h>
#include <thrust/host_vector.h>
#include <thrust/inner_product.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/partition.h>
#include <thrust/random.h>
#include <thrust/sequence.h>
#include <thrust/shuffle.h>
#include <thrust/sort.h>
#include <thrust/system/cuda/execution_policy.h>
#include <thrust/transform_reduce.h>
#include <thrust/universal_vector.h>

__constant__ float gain;
__device__ int calls;

// The library's two forms of `erfcx` call each other.
__device__ float softened(float x) {
    return __expf(-x) * erfcxf(x) * gain + __popc(7) + __float2int_rn(2.5f) + rsqrtf(4);
}

struct Axpy {
    float a;
    template <class Tuple> __device__ void operator()(Tuple both) {
        thrust::get<1>(both) += a * thrust::get<0>(both);
    }
};

// No algorithm is given these two, so they may use a thread's own functions.
struct Meeting {
    cooperative_groups::thread_block block;
    __device__ void operator()() const { block.sync(); }
};
struct Neighbour {
    __device__ int operator()(int x) const { return __shfl_xor_sync(~0u, x, 1); }
};

template <class Op> __global__ void apply(int *x, Op op, cuda::std::array<int, 1> more) {
    x[threadIdx.x] = op(x[threadIdx.x]) + more[0];
}

int main() {
    const int n = 1000;
    float two = 2;
    cudaMemcpyToSymbol(gain, &two, sizeof two);
    cudaStream_t stream;
    cudaStreamCreate(&stream);

    int *raw, *bins;
    cudaMalloc(&raw, n * sizeof(int));
    cudaMalloc(&bins, 4 * sizeof(int));
    thrust::sequence(thrust::cuda::par.on(stream), raw, raw + n);
    thrust::fill_n(thrust::cuda::par_nosync.on(stream), bins, 4, 0);
    auto twice = [] __device__(int x) { return 2 * x; };
    apply<<<1, 32, 0, stream>>>(raw, Neighbour(), {0});
    apply<<<1, 32, 0, stream>>>(raw, twice, {1});
    thrust::for_each(thrust::device, raw, raw + n,
                     [=] __device__(int x) { atomicAdd(&bins[x % 4], 1), atomicAdd(&calls, 1); });
    thrust::device_ptr<int> counts(bins);
    int called;
    cudaMemcpyFromSymbol(&called, calls, sizeof called);
    printf("bins %d %d, calls %d, first %d\n", (int)counts[0], (int)counts[1], called,
           (int)*thrust::device_pointer_cast(raw));

    thrust::device_vector<float> x(raw == nullptr ? 0 : n, 0.0f), y(counts, counts + 4);
    printf("softened %.1f\n", thrust::transform_reduce(
                                  x.begin(), x.end(), [] __device__(float v) -> float { return softened(v); },
                                  0.0f, thrust::plus<float>()));
    y.push_back(5);
    y[0] = y[4];
    thrust::for_each_n(thrust::make_zip_iterator(y.begin(), x.begin()), 5, Axpy{3});
    printf("dot %.0f\n", thrust::inner_product(y.begin(), y.end(), x.begin(), 0.0f));

    // Zeros of both signs are equal, so they keep their order.
    std::vector<float> keys(n);
    std::vector<int> order(n);
    for (int i = 0; i < n; i++) keys[i] = (i * 37 % 11 - 5) * (i % 2 ? 1.0f : -1.0f), order[i] = i;
    thrust::device_vector<float> by_key = keys, alone = keys;
    thrust::device_vector<double> wide = by_key;
    thrust::device_vector<int> places = order, wide_places = order;
    thrust::stable_sort_by_key(by_key.begin(), by_key.end(), places.begin(), thrust::greater<float>());
    thrust::stable_sort_by_key(wide.begin(), wide.end(), thrust::make_zip_iterator(wide_places.begin()),
                               thrust::greater<double>());
    thrust::stable_sort(alone.begin(), alone.end(), thrust::greater<float>());
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return keys[a] > keys[b]; });
    thrust::host_vector<float> sorted = alone;
    bool has_same_signs = true;
    for (int i = 0; i < n; i++) has_same_signs &= std::signbit(sorted[i]) == std::signbit(keys[order[i]]);
    printf("stable %d %d %d\n", places == thrust::device_vector<int>(order), places == wide_places,
           has_same_signs);

    thrust::shuffle(places.begin(), places.end(), thrust::default_random_engine(1));
    auto middle = thrust::partition(places.begin(), places.end(), thrust::placeholders::_1 < 300);
    thrust::sort(places.begin(), middle);
    thrust::sort(middle, places.end(), [] __device__(int a, int b) { return a < b; });
    printf("sorted %d, 420 is at %d\n", thrust::is_sorted(places.begin(), places.end()),
           int(thrust::lower_bound(places.begin(), places.end(), 420) - places.begin()));

    // One running total of floats would stop at 2 to the 24th.
    thrust::device_ptr<float> ones = thrust::device_malloc<float>(2000);
    thrust::fill(ones, ones + 2000, 1.0f);
    printf("sum %.0f\n", thrust::reduce(ones, ones + 2000, 16777216.0f));
    thrust::device_free(ones);

    thrust::universal_vector<int> shared(3, 7);
    thrust::inclusive_scan(shared.begin(), shared.end(), shared.begin());
    printf("scan %d\n", shared[2]);
    cudaFree(raw);
    cudaFree(bins);
}

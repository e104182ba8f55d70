// Each of CUB's device-wide algorithms, on an input that is small enough to work by hand.
#include <cstdio>
#include <cub/cub.cuh>
#include <cuda/functional>

cub::CachingDeviceAllocator allocator(true);

#define RUN(Algorithm, ...)                                        \
    do {                                                           \
        void *scratch = nullptr;                                   \
        size_t bytes;                                              \
        CubDebugExit(cub::Algorithm(scratch, bytes, __VA_ARGS__)); \
        allocator.DeviceAllocate(&scratch, bytes);                 \
        CubDebugExit(cub::Algorithm(scratch, bytes, __VA_ARGS__)); \
        cudaDeviceSynchronize();                                   \
        allocator.DeviceFree(scratch);                             \
    } while (0)

__managed__ int x[8] = {3, 3, -1, 4, 4, 4, 0, 9}, offsets[4] = {0, 3, 3, 8}, a[8], b[8], c[8], number[2];
__managed__ cub::KeyValuePair<int, int> found[3];

void show(const char *name, const int *values, int count = 8) {
    printf("%s:", name);
    for (int at = 0; at < count; at++) printf(" %d", values[at]);
    printf("\n");
}

int main() {
    auto is_odd = [] __device__(int value) { return value % 2 != 0; };
    RUN(DeviceReduce::Reduce, x, a, 8, cuda::maximum<>(), 20);
    RUN(DeviceReduce::TransformReduce, x, a + 1, 8, cuda::std::plus<>(), is_odd, 0);
    RUN(DeviceReduce::ArgMin, x, a + 2, a + 3, 8);
    RUN(DeviceSegmentedReduce::Sum, x, a + 4, 3, offsets, offsets + 1);
    RUN(DeviceSegmentedReduce::ArgMax, x, found, 3, offsets, offsets + 1);
    a[7] = found[2].key;
    show("reductions", a);
    RUN(DeviceReduce::ReduceByKey, x, a, x, b, number, cuda::std::plus<>(), 8);
    show("by key", b, *number);
    RUN(DeviceScan::InclusiveScan, x, a, cuda::maximum<>(), 8);
    RUN(DeviceScan::ExclusiveSum, a, 8);
    show("scans", a);
    RUN(DeviceScan::InclusiveSumByKey, x, x, a, 8);
    show("scan by key", a);

    cub::DeviceFor::Bulk(8, [] __device__(int at) { c[at] = at; });
    RUN(DeviceRadixSort::SortPairsDescending, x, a, c, b, 8);
    show("places", b);
    cub::DoubleBuffer<int> keys(a, b);
    RUN(DeviceRadixSort::SortKeys, keys, 8, 0, 2);
    show("by two bits", keys.Current());
    RUN(DeviceSegmentedSort::SortKeys, x, a, 8, 3, offsets, offsets + 1);
    show("segments", a);
    RUN(DeviceMergeSort::StableSortPairs, a, c, 8,
        [] __device__(int left, int right) { return left > right; });
    show("merged", c);

    RUN(DeviceSelect::Unique, x, a, number, 8);
    show("unique", a, *number);
    RUN(DeviceSelect::Flagged, c, x, a, number, 8);
    show("flagged", a, *number);
    RUN(DevicePartition::If, x, a, number, 8, is_odd);
    show("partition", a);
    RUN(DeviceRunLengthEncode::Encode, x, a, b, number, 8);
    show("runs", b, *number);
    RUN(DeviceHistogram::HistogramRange, x, a, 4, offsets, 8);
    show("histogram", a, 3);
    RUN(DeviceAdjacentDifference::SubtractLeftCopy, x, a, 8);
    cub::DeviceTransform::Transform(cuda::std::make_tuple(&a[0], &x[0]), &b[0], 8, cuda::std::multiplies<>());
    cudaDeviceSynchronize();
    show("products", b);
}

// Thrust's small types and sequential algorithms give a kernel the results that the real library gives the
// host.
#include <cstdio>
#include <thrust/binary_search.h>
#include <thrust/complex.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/extrema.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/random.h>
#include <thrust/remove.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

using Record = thrust::tuple<char, double, short>;
constexpr int THREADS = 20, RESULTS = 12;

__host__ __device__ void work(int seed, Record record, float *out) {
    thrust::default_random_engine engine(seed);
    engine.discard(1000 * seed);
    thrust::uniform_int_distribution<int> die(1, 6);
    int keys[9], places[9];
    for (int &key : keys) key = die(engine);
    thrust::sequence(thrust::seq, places, places + 9);
    *out++ = thrust::uniform_real_distribution<float>(-1, 1)(engine);
    out[-1] += thrust::normal_distribution<float>(5, 2)(engine);
    *out++ = thrust::max_element(thrust::seq, keys, keys + 9) - keys;
    thrust::stable_sort_by_key(thrust::seq, keys, keys + 9, places, thrust::greater<int>());
    *out++ = places[4];
    thrust::sort(thrust::seq, keys, keys + 9);
    *out++ = thrust::upper_bound(thrust::seq, keys, keys + 9, 3) - keys;
    *out++ = thrust::reduce(thrust::seq, keys, thrust::unique(thrust::seq, keys, keys + 9));
    thrust::exclusive_scan(thrust::seq, places, places + 9, places, 5);
    *out++ = places[7] + thrust::count(thrust::seq, keys, keys + 9, 6);

    thrust::complex<float> z(seed, 1), w = thrust::sqrt(2 * z + z / z * thrust::conj(z));
    w *= z;
    *out++ = w.imag() + thrust::abs(-w) + alignof(decltype(z));
    auto [letter, weight, count] = record;
    *out++ = letter + weight + count;
    int low, high;
    thrust::tie(low, high) = thrust::make_tuple(thrust::min(seed, 7), 3);
    thrust::swap(low, high);
    *out++ = 10 * low + high;
    auto zipped = thrust::make_zip_iterator(thrust::make_tuple(&keys[0], &places[0]));
    thrust::sort(thrust::seq, zipped, zipped + 9, thrust::greater<thrust::tuple<int, int>>());
    *out++ = places[0] + 100 * places[8];
    *out++ = thrust::make_tuple(1, seed) < thrust::make_tuple(1, 5) ? thrust::get<1>(record)
                                                                    : thrust::get<2>(record);
}

template <class Iterator, class Counter, class Op, class Fancy>
__global__ void run(Iterator records, thrust::device_ptr<float> out, Counter seeds, Op op,
                    thrust::pair<int, float> more, Fancy fancy) {
    float *row = thrust::raw_pointer_cast(out + threadIdx.x * RESULTS);
    work(seeds[threadIdx.x], records[threadIdx.x], row);
    out[threadIdx.x * RESULTS + 11] =
        op(more.first, more.second) + thrust::get<0>(fancy[2]) + thrust::get<1>(fancy[1]);
}

int main() {
    Record record('a', 0.5, -3);
    thrust::device_vector<Record> records(THREADS, record);
    thrust::device_vector<float> out(THREADS * RESULTS);
    auto negated = thrust::make_transform_iterator(thrust::make_counting_iterator(1), thrust::negate<int>());
    auto sevens = thrust::make_permutation_iterator(thrust::make_constant_iterator(7),
                                                    thrust::make_counting_iterator(0));
    run<<<1, THREADS>>>(records.begin(), out.data(), thrust::make_counting_iterator(1), thrust::plus<float>(),
                        {1, 2.5f}, thrust::make_zip_iterator(negated, sevens));
    int same = 0;
    for (int thread = 0; thread < THREADS; thread++) {
        float expected[RESULTS] = {};
        work(thread + 1, record, expected);
        expected[11] = 3.5f - 3 + 7;
        for (int at = 0; at < RESULTS; at++) same += fabsf(expected[at] - out[thread * RESULTS + at]) < 1e-3f;
    }
    printf("%d of %d results agree\n", same, THREADS * RESULTS);
}

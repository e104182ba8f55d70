// libcu++'s types in host code and in kernels, with atomics in managed memory that both use.
#include <cstdio>
#include <new>
#include <nvfunctional>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/cmath>
#include <cuda/latch>
#include <cuda/pipeline>
#include <cuda/semaphore>
#include <cuda/std/atomic>
#include <cuda/std/bit>
#include <cuda/std/chrono>
#include <cuda/std/cstddef>
#include <cuda/std/iterator>
#include <cuda/std/numeric>
#include <cuda/std/optional>
#include <cuda/std/span>

namespace cs = cuda::std;
using Barrier = cuda::barrier<cuda::thread_scope_device>;

struct Mailbox {
    int letter;
    cuda::atomic<bool> is_full;
    cs::atomic<long> visits;
};

__managed__ cuda::atomic<float> weight{0.5f};

template <cuda::thread_scope Scope> __global__ void count(cuda::atomic<int, Scope> *counter) { ++*counter; }

__global__ void post(Mailbox *box, Barrier *barrier)
{
    box->visits++;
    weight.fetch_add(0.25f);
    barrier->arrive_and_wait();
    if (threadIdx.x == 0) {
        box->letter = box->visits;
        box->is_full.store(true, cuda::memory_order_release);
    }
}

__host__ __device__ cs::optional<int> find(cs::span<const int> items, int wanted)
{
    for (size_t i = 0; i < items.size(); i++)
        if (items[i] == wanted) return i;
    return cs::nullopt;
}

__host__ __device__ void show_bits(unsigned x)
{
    printf("%d %d %d %d %u %u %x %x", cs::popcount(x), cs::countl_zero(x), cs::countr_zero((unsigned char)x),
           (int)cs::bit_width(x), cs::bit_floor(x), cs::bit_ceil(x), cs::rotr(x, 4), cs::bit_cast<unsigned>(1.0f));
    printf(" %d %d %d\n", cuda::ceil_div((int)x, 7), cuda::round_up((int)x, 16), cs::countl_one(~0ull << 3));
}

__device__ int twice(int x) { return 2 * x; }

__global__ void small_types(cs::span<int> items, cs::optional<int> none, cs::chrono::milliseconds pause)
{
    cs::iota(items.begin(), items.end(), 10);
    auto tail = items.subspan(2);
    printf("%d %d", cs::accumulate(tail.begin(), tail.end(), 0), items.first<2>().back());
    printf(" %d", cs::inner_product(items.begin(), cs::next(items.begin(), 2), tail.begin(), 0));
    cs::partial_sum(tail.begin(), tail.end(), tail.begin());
    printf(" %d %d %d %d\n", items.back(), (int)cs::distance(tail.begin(), tail.end()), cs::gcd(-12, 18), cs::lcm(4, 6));

    auto found = find(items, 11);
    printf("%d %d %d %d %d\n", *found, none.value_or(-1), found == 1, none < found, find(items, 3) == cs::nullopt);
    show_bits(40);

    auto start = cs::chrono::system_clock::now();
    cs::chrono::duration<double> seconds = pause + cs::chrono::seconds(2);
    printf("%g %d %d\n", seconds.count(), (int)cs::chrono::duration_cast<cs::chrono::seconds>(pause * 3).count(),
           cs::chrono::system_clock::now() - start < cs::chrono::hours(1));

    nvstd::function<int(int)> empty, steps[] = {twice, [=](int x) { return x + items[0]; }};
    printf("%d %d %d\n", steps[1](steps[0](4)), (bool)empty, cs::to_integer<int>(cs::byte{3} << 2 | cs::byte{1}));
}

int main()
{
    Mailbox *box;
    Barrier *barrier;
    cuda::atomic<int, cuda::thread_scope_device> *counter;
    int *items;
    cudaMallocManaged(&box, sizeof *box);
    cudaMallocManaged(&barrier, sizeof *barrier);
    cudaMallocManaged(&counter, sizeof *counter);
    cudaMallocManaged(&items, 5 * sizeof *items);
    new (box) Mailbox{0, false, 100};
    init(barrier, 48);
    *counter = 7;

    count<<<3, 32>>>(counter);
    post<<<1, 48>>>(box, barrier);
    while (!box->is_full.load(cuda::memory_order_acquire)) {}
    printf("letter %d\n", box->letter);
    cudaDeviceSynchronize();
    printf("%d %g\n", counter->fetch_max(5), weight.load());

    small_types<<<1, 1>>>(cs::span<int>(items, 5), cs::nullopt, cs::chrono::milliseconds(500));
    cudaDeviceSynchronize();
    show_bits(40);
    printf("%d\n", find({items, 5}, 25).value());
    for (void *block : {(void *)box, (void *)barrier, (void *)counter, (void *)items}) cudaFree(block);
}

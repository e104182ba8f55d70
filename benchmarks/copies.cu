// A double-buffered tiled product, written plainly and with each kind of asynchronous copy.

namespace cg = cooperative_groups;
constexpr int TILE = 32;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

// START runs once. FETCH copies an element, and END_FETCH follows a tile's copies. READY and DONE surround its use.
#define PRODUCT(name, START, BEGIN_FETCH, FETCH, END_FETCH, READY, DONE)                  \
    __global__ void name(int n, const float *a, const float *b, float *c) {               \
        __shared__ float left[2][TILE][TILE], right[2][TILE][TILE];                       \
        int x = threadIdx.x, y = threadIdx.y;                                             \
        int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;                  \
        START;                                                                            \
        auto fetch = [&](int tile) {                                                      \
            BEGIN_FETCH;                                                                  \
            if (tile < n / TILE) {                                                        \
                FETCH(&left[tile % 2][y][x], &a[row * n + tile * TILE + x]);              \
                FETCH(&right[tile % 2][y][x], &b[(tile * TILE + y) * n + column]);        \
            }                                                                             \
            END_FETCH;                                                                    \
        };                                                                                \
        float sum = 0;                                                                    \
        fetch(0);                                                                         \
        for (int tile = 0; tile < n / TILE; tile++) {                                     \
            fetch(tile + 1);                                                              \
            READY;                                                                        \
            for (int k = 0; k < TILE; k++) sum += left[tile % 2][y][k] * right[tile % 2][k][x]; \
            DONE;                                                                         \
        }                                                                                 \
        c[row * n + column] = sum;                                                        \
    }

#define ASSIGN(to, from) *(to) = *(from)
PRODUCT(plain, , , ASSIGN, , __syncthreads(), __syncthreads())

#define PRIMITIVE(to, from) __pipeline_memcpy_async(to, from, sizeof(float))
PRODUCT(primitives, , , PRIMITIVE, __pipeline_commit(), __pipeline_wait_prior(1); __syncthreads(), __syncthreads())

#define TRACKED(to, from) cuda::memcpy_async(to, from, sizeof(float), tracker)
PRODUCT(thread_pipeline, auto tracker = cuda::make_pipeline(), tracker.producer_acquire(), TRACKED,
        tracker.producer_commit(), tracker.consumer_wait(); __syncthreads(), tracker.consumer_release(); __syncthreads())

using State = cuda::pipeline_shared_state<cuda::thread_scope_block, 2>;
PRODUCT(block_pipeline, __shared__ State state; auto tracker = cuda::make_pipeline(cg::this_thread_block(), &state),
        tracker.producer_acquire(), TRACKED, tracker.producer_commit(), tracker.consumer_wait(),
        tracker.consumer_release())

PRODUCT(barrier, __shared__ Barrier tracker; if (x + y == 0) init(&tracker, TILE * TILE); __syncthreads(), , TRACKED, ,
        tracker.arrive_and_wait(), tracker.arrive_and_wait())

// As CUDA's programming guide writes it: an inner loop fetches ahead, and each warp copies a row together.
__global__ void fetching_ahead(int n, const float *a, const float *b, float *c) {
    __shared__ float left[2][TILE][TILE], right[2][TILE][TILE];
    __shared__ State state;
    cg::thread_block block = cg::this_thread_block();
    auto warp = cg::tiled_partition<TILE>(block);
    auto pipe = cuda::make_pipeline(block, &state);
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, first = blockIdx.x * TILE;
    float sum = 0;
    for (int tile = 0, next = 0; tile < n / TILE; tile++) {
        for (; next < n / TILE && next < tile + 2; next++) {
            pipe.producer_acquire();
            cuda::memcpy_async(warp, left[next % 2][y], &a[row * n + next * TILE], TILE * sizeof(float), pipe);
            cuda::memcpy_async(warp, right[next % 2][y], &b[(next * TILE + y) * n + first], TILE * sizeof(float), pipe);
            pipe.producer_commit();
        }
        pipe.consumer_wait();
        for (int k = 0; k < TILE; k++) sum += left[tile % 2][y][k] * right[tile % 2][k][x];
        pipe.consumer_release();
    }
    c[row * n + first + x] = sum;
}

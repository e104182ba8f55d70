"""libcu++'s atomics, barriers, latches and semaphores. The checker must find each kernel right."""

import numpy as np
import pytest
from support import compiled, run_everywhere


def run_and_check(source, *arrays, grid=1, block=64):
    """Gives the arrays after an ordinary launch, which a checked one must agree with."""
    checked = [array.copy() for array in arrays]
    compiled(source)[grid, block](*arrays)
    compiled(source, check=True)[grid, block](*checked)
    np.testing.assert_equal(checked, arrays)
    return arrays


@pytest.mark.parametrize(
    ("type", "dtype"),
    [
        ("int", np.int32),
        pytest.param("unsigned long", np.uint64, marks=pytest.mark.thorough),
        ("signed char", np.int8),
        pytest.param("unsigned short", np.uint16, marks=pytest.mark.thorough),
        ("float", np.float32),
    ],
)
def test_atomic_updates_of_each_size(type, dtype):
    source = f"""
    using T = {type};
    __global__ void k(const T *x, T *out) {{
        T value = x[blockIdx.x * blockDim.x + threadIdx.x];
        cuda::atomic_ref<T, cuda::thread_scope_device> sum(out[0]), least(out[1]), greatest(out[2]);
        sum += value;
        sum--;
        least.fetch_min(value, cuda::memory_order_relaxed);
        greatest.fetch_max(value);
        std::atomic_ref<T> tripled(out[3]);
        T seen = tripled.load();
        while (!tripled.compare_exchange_weak(seen, seen + 3)) {{}}
        if constexpr (std::is_integral_v<T>) cuda::atomic_ref<T>(out[4]) ^= value;
    }}"""
    x = np.random.default_rng(0).integers(-100, 100, 256).astype(dtype)
    _, out = run_and_check(source, x, np.array([0, 99, 0, 0, 0], dtype), grid=4)
    parity = 0 if dtype == np.float32 else np.bitwise_xor.reduce(x)
    wanted = [(x - dtype(1)).sum(dtype=dtype), x.min(), x.max(), np.array(768).astype(dtype), parity]
    assert out.tolist() == wanted
    assert "resumable" not in compiled(source).passes(64)[-1].ir


def test_atomic_pointers_structs_and_flags():
    source = """
    struct Pair { short low, high; };
    __device__ cuda::atomic<int> start{40};
    __global__ void k(int *out) {
        __shared__ cuda::atomic<int *, cuda::thread_scope_block> end;
        __shared__ cuda::std::atomic<Pair> pair;
        __shared__ std::atomic_flag taken;
        if (threadIdx.x == 0) end = out + 2, pair = Pair{0, 0}, taken.clear();
        __syncthreads();
        *end++ = start;
        Pair seen = pair;
        while (!pair.compare_exchange_strong(seen, Pair{short(seen.low + 1), short(seen.high - 2)})) {}
        if (!taken.test_and_set()) out[0]++;
        __syncthreads();
        if (threadIdx.x == 0) out[1] = pair.load().high;
    }"""
    (out,) = run_and_check(source, np.zeros(66, np.int32))
    assert out.tolist() == [1, -128] + [40] * 64


LOCKS = {
    "semaphore": ("cuda::binary_semaphore<SCOPE> lock(1)", "lock.acquire()", "lock.release()"),
    "counting semaphore": ("cuda::counting_semaphore<SCOPE, 4> lock(1)", "lock.acquire()", "lock.release()"),
    "exchange": (
        "cuda::atomic<int, SCOPE> lock(0)",
        "while (lock.exchange(1, cuda::memory_order_acquire)) lock.wait(1)",
        "lock.store(0, cuda::memory_order_release); lock.notify_one()",
    ),
    "fences": (
        "cuda::atomic<int, SCOPE> lock(0)",
        "while (lock.exchange(1, memory_order_relaxed)); atomic_thread_fence(memory_order_acquire)",
        "cuda::atomic_thread_fence(memory_order_release, SCOPE); lock.store(0, memory_order_relaxed)",
    ),
}


@pytest.mark.parametrize("kind", LOCKS)
def test_a_lock_guards_a_plain_update(kind):
    lock, take, give = LOCKS[kind]
    source = f"""using namespace cuda::std;
    __device__ {lock};
    __global__ void k(int *total) {{ {take}; *total += threadIdx.x; {give}; }}"""
    (total,) = run_and_check(
        source.replace("SCOPE", "cuda::thread_scope_device"), np.zeros(1, np.int32), grid=6
    )
    assert total[0] == 6 * sum(range(64))


def test_producer_and_consumer_warps_take_turns_at_barriers():
    source = """
    __global__ void k(int *out) {
        __shared__ cuda::barrier<cuda::thread_scope_block> empty[2], full[2];
        __shared__ int buffer[2][32];
        int lane = threadIdx.x % 32;
        if (threadIdx.x < 2) init(&empty[lane], 64), init(&full[lane], 64);
        __syncthreads();
        if (threadIdx.x < 32) {
            empty[0].arrive(), empty[1].arrive();
            for (int round = 0; round < 9; round++) {
                full[round % 2].arrive_and_wait();
                out[lane] = 2 * out[lane] + buffer[round % 2][31 - lane];
                empty[round % 2].arrive();
            }
        } else {
            for (int round = 0; round < 9; round++) {
                empty[round % 2].arrive();
                empty[round % 2].wait_parity(round / 2 % 2);
                buffer[round % 2][lane] = round * lane;
                full[round % 2].arrive();
            }
        }
    }"""
    (out,) = run_and_check(source, np.zeros(32, np.int32))
    assert out.tolist() == [sum(turn * (31 - lane) << 8 - turn for turn in range(9)) for lane in range(32)]


def test_a_completion_function_runs_once_a_phase_as_threads_drop_out():
    source = """
    __global__ void k(int *out) {
        __shared__ int votes[64], total, phase;
        int t = threadIdx.x;
        auto count = [=] {
            total = 0;
            for (int &vote : votes) total += std::exchange(vote, 0);
            out[phase++] = total;
        };
        using Barrier = cuda::barrier<cuda::thread_scope_block, decltype(count)>;
        __shared__ std::aligned_storage_t<sizeof(Barrier), alignof(Barrier)> room;
        Barrier *barrier = (Barrier *)&room;
        if (t == 0) phase = 0, new (barrier) Barrier(64, count);
        __syncthreads();
        for (int round = 0; round < t % 4; round++) {
            votes[t] = 1;
            barrier->arrive_and_wait();
            out[4 + t] += total;
        }
        votes[t] = 0;
        barrier->arrive_and_drop();
    }"""
    (out,) = run_and_check(source, np.zeros(68, np.int32))
    assert out.tolist() == [48, 32, 16, 0] + [0, 48, 80, 96] * 16


def test_a_latch_and_waits_that_give_up():
    source = """
    __device__ cuda::latch<cuda::thread_scope_block> written(64);
    __device__ cuda::std::binary_semaphore never(0);
    __global__ void k(int *data, int *out) {
        data[threadIdx.x] = threadIdx.x;
        written.arrive_and_wait();
        bool is_taken = never.try_acquire_for(cuda::std::chrono::microseconds(20));
        out[threadIdx.x] = data[63 - threadIdx.x] + is_taken;
    }"""
    _, out = run_and_check(source, np.zeros(64, np.int32), np.zeros(64, np.int32))
    assert out.tolist() == list(range(63, -1, -1))


IN_STEP = """
__global__ void k(int *out) {
    __shared__ cuda::barrier<cuda::thread_scope_block> bars[2];
    __shared__ int s[64], flag;
    int t = threadIdx.x;
    if (t < 2) init(&bars[t], EXPECTED), flag = 0;
    __syncthreads();
    s[t] = t;
    BODY;
    out[t] = s[t ^ 1];
}"""


@pytest.mark.parametrize(
    ("expected", "body", "remark"),
    [
        ("blockDim.x", "bars[1].arrive_and_wait()", "a plain barrier"),
        ("32", "bars[t / 32].arrive_and_wait()", "may not expect the whole block"),
        ("64", "if (t < 32) bars[0].arrive_and_wait(); else bars[0].arrive_and_wait()", "may not come here"),
        (
            "64",
            """auto token = bars[0].arrive();
            cuda::atomic_ref<int> past(flag);
            if (t == 0) past.wait(0);
            bars[0].wait(std::move(token));
            past = 1""",
            "may wait for a thread",
        ),
    ],
)
def test_only_a_barrier_that_the_block_uses_in_step_becomes_a_plain_one(expected, body, remark):
    source = IN_STEP.replace("EXPECTED", expected).replace("BODY", body)
    run_everywhere(source, out := np.zeros(64, np.int32), block=64, engines=["lanes"])
    assert out.tolist() == [t ^ 1 for t in range(64)]
    (step,) = (step for step in compiled(source).passes(64) if step.name == "block_barriers")
    assert remark in str(step.remarks[0])

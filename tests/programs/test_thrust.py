"""Mistakes with Thrust and CUB's device-wide algorithms. `libraries/` has the programs that are right."""

import pytest

from gpu2cpu_magic import CompileError
from gpu2cpu_magic.passes.options import Options
from gpu2cpu_magic.programs.build import thrust

CHECKED = Options(observer="check")
needs_thrust = pytest.mark.skipif(not thrust.installed(), reason="Thrust is not installed")

# A comment gives the kind of its line's mistake, and some words of the message.
MISTAKES = """#include <thrust/device_vector.h>
#include <thrust/reduce.h>
__global__ void add_one(int *x) { x[threadIdx.x] += 1; }
__device__ int lane() { return threadIdx.x % 32; }
template <class Call> void attempt(Call call) { try { call(); } catch (thrust::system_error &) {} }
int main() {
    int host[8] = {}, *x, *half_written;
    cudaMalloc(&x, 32); cudaMalloc(&half_written, 64);
    thrust::fill_n(thrust::device, half_written, 8, 0);
    add_one<<<1, 8>>>(half_written);
    thrust::reduce(thrust::device, half_written, half_written + 16);  // uninitialized: written 32 of them
    attempt([&] { thrust::reduce(thrust::device, host, host + 8); });  // host-pointer: a host pointer
    attempt([&] { thrust::fill(thrust::device, x, x + 9, 0); });  // out-of-bounds: x has 32
    thrust::for_each_n(thrust::device, x, 1, [=] __device__ (int) { x[8] = 1; });  // out-of-bounds: past
    auto in_lane = [] __device__ (int) { return lane(); };
    attempt([&] { thrust::transform(thrust::device, x, x + 8, x, in_lane); });  // unsupported: `threadIdx`
    thrust::device_vector<int> v(4);
    return *thrust::raw_pointer_cast(v.data());  // device-pointer: host code
}"""


@needs_thrust
def test_each_mistake_is_reported_on_its_line(run_program):
    lines = enumerate(MISTAKES.splitlines(), 1)
    expected = {number: line.split("// ")[1].split(": ") for number, line in lines if "// " in line}
    found = {error.line: error for error in run_program(MISTAKES, CHECKED).errors}
    assert {line: error.kind for line, error in found.items()} == {
        n: kind for n, (kind, _) in expected.items()
    }
    for line, (_, words) in expected.items():
        assert words in found[line].message


def test_without_thrust_the_message_says_how_to_get_it(build, monkeypatch):
    monkeypatch.setattr(thrust, "installed", lambda: None)
    with pytest.raises(CompileError, match=r"(?s)main.cu:1:.*needs Thrust.*gpu2cpu-magic\[thrust\]"):
        build("#include <thrust/sort.h>\nint main() {}")


def test_cub_keeps_stream_order_and_can_be_captured(run_program):
    source = """#include <cub/cub.cuh>
        __global__ void fill(int *x) { x[threadIdx.x] = 1; }
        int main() {
            int *x, *total, on_host;
            cudaMalloc(&x, 32); cudaMalloc(&total, 256);
            size_t bytes = 256;
            cudaStream_t one, other;
            cudaStreamCreate(&one); cudaStreamCreate(&other);
            fill<<<1, 8, 0, one>>>(x);
            cub::DeviceReduce::Sum(total, bytes, x, total, 8, other);
            cudaDeviceSynchronize();

            cudaGraph_t graph; cudaGraphExec_t instance;
            cudaStreamBeginCapture(one, cudaStreamCaptureModeGlobal);
            cub::DeviceScan::InclusiveSum(total, bytes, x, 8, one);
            cudaStreamEndCapture(one, &graph);
            cudaGraphInstantiate(&instance, graph);
            cudaGraphLaunch(instance, one); cudaGraphLaunch(instance, one);
            cudaMemcpy(&on_host, x + 7, 4, cudaMemcpyDeviceToHost);
            printf("%d\\n", on_host);
        }"""
    ran = run_program(source, CHECKED)
    assert (ran.stdout, ran.error.kind, ran.error.line) == ("36\n", "race", 10)


def test_a_functor_takes_the_devices_branch(run_program):
    ran = run_program("""#include <cstdio>
        #include <cub/cub.cuh>
        __host__ __device__ int weight(int x) {
        #ifdef __CUDA_ARCH__
            return 10 * __popc(x);
        #else
            return 1;
        #endif
        }
        struct Weigh { __device__ void operator()(int &x) const { x = weight(x); } };
        struct Number {
            __host__ __device__ void operator()(int &x) const {
        #if __CUDA_ARCH__ >= 700
                x = threadIdx.x;
        #endif
            }
        };
        int main() {
            int *x;
            cudaMallocManaged(&x, sizeof(int));
            *x = 7;
            cub::DeviceFor::ForEachN(x, 1, Weigh());
            cudaDeviceSynchronize();
            printf("%d %d\\n", *x, weight(7));
            cub::DeviceFor::ForEachN(x, 1, Number());
        }""")
    assert ran.stdout == "30 1\n" and "`threadIdx`" in ran.error.message


def test_intrinsics_give_a_functor_what_they_give_a_kernel(run_program):
    ran = run_program("""#include <cstdio>
        __device__ void convert(float x, long long *out) {  // It comes before the library's header.
            long long all[] = {__float2uint_rn(x), __float2int_rz(x), __double2ll_rd(x * 1e12),
                               (long long)__float2ull_ru(x), __popc(x > 0), __vabsdiffu4(0x01ff, 0x0503)};
            for (int i = 0; i < 6; i++) out[i] = all[i];
        }
        #include <cub/cub.cuh>
        __global__ void each(float *x, long long *out) { convert(x[threadIdx.x], out + 6 * threadIdx.x); }
        int main() {
            float *x;
            long long *out;
            cudaMallocManaged(&x, 4 * sizeof *x), cudaMallocManaged(&out, 48 * sizeof *out);
            x[0] = -3, x[1] = 3e9f, x[2] = NAN, x[3] = 2.5f;
            each<<<1, 4>>>(x, out);
            cub::DeviceFor::Bulk(4, [=] __device__ (int i) { convert(x[i], out + 24 + 6 * i); });
            cudaDeviceSynchronize();
            for (int i = 0; i < 48; i++) printf("%lld ", out[i]);
        }""")
    numbers = list(map(int, ran.stdout.split()))
    assert numbers[:24] == numbers[24:] and numbers[:2] == [0, -3] and numbers[7] == 2**31 - 1

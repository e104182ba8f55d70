"""Tests that need the stand-in's two cards or its counts. test_stand_in_driver.py runs them."""

import ctypes
import gc
import shutil

import numpy as np
import pytest
from runtime.devices.stand_in import card

import gpu2cpu_magic
from gpu2cpu_magic import CompileError, KernelError, KernelWarning
from gpu2cpu_magic.programs.parent import on_gpu
from gpu2cpu_magic.runtime.arguments.memory import bytes_of
from gpu2cpu_magic.runtime.devices import nvrtc, targets
from gpu2cpu_magic.runtime.devices.device import Unavailable

HOPPER, TURING = "gpu:0", "gpu:1"
COPY = "__global__ void k(float *from, float *to) { to[threadIdx.x] = from[threadIdx.x]; }"


def test_each_card_is_listed_and_runs_its_own_code():
    assert gpu2cpu_magic.devices()[TURING] == "GPU (Stand-in 75)"
    assert targets.settled("auto") == "gpu"
    for target, wanted in (HOPPER, 900), (TURING, 750):
        x = np.zeros(1, np.int32)
        gpu2cpu_magic.compile("__global__ void k(int *x) { *x = __CUDA_ARCH__; }", target).k[1, 1](x)
        assert x[0] == wanted


def test_only_what_the_kernel_writes_comes_back():
    x, y = np.arange(8, dtype=np.float32), np.zeros(8, np.float32)
    before = card.bytes_moved()
    gpu2cpu_magic.compile(COPY, "gpu").k[1, 8](x, y)
    assert (y == x).all() and (card.bytes_moved() - before).tolist() == [64, 32]


def test_a_fault_leaves_the_arrays_alone_and_says_to_restart():
    kernel = gpu2cpu_magic.compile("__global__ void k(int *x, int *y) { *x = 1; *y = 1; }", "gpu").k
    x = np.zeros(1, np.int32)
    with pytest.raises(KernelError, match=r"(?s)ILLEGAL_ADDRESS.*restart Python"):
        kernel[1, 1](x, None)
    assert x[0] == 0


def test_a_card_that_is_full_is_no_fault():
    kernel, x = gpu2cpu_magic.compile(COPY, "gpu").k, np.zeros(1, np.float32)
    with pytest.raises(KernelError, match="OUT_OF_MEMORY") as caught:
        kernel[1, 1](np.empty(1 << 27, np.float32), x)
    assert "restart" not in str(caught.value)


def test_each_module_has_its_own_statics_until_it_is_dropped():
    source = "__global__ void k(int *x) { static int calls; *x = ++calls; }"
    gc.collect()
    loaded, x = len(card.live(card.MODULE)), np.zeros(1, np.int32)
    for _ in range(2):
        kernel = gpu2cpu_magic.compile(source, "gpu").k
        kernel[1, 1](x)
        kernel[1, 1](x)
        assert x[0] == 2
    del kernel
    gc.collect()
    assert len(card.live(card.MODULE)) == loaded


def test_every_kind_of_variable_is_found_on_the_card():
    module = gpu2cpu_magic.compile(
        """#ifndef UNUSED
        static __device__ int unused, counted = 1;
        __device__ const int fixed = 2, fixed_unused = 0;
        __device__ constexpr int table[] = {3, 4};
        static __constant__ float never;
        __managed__ int managed = 5, managed_unused;
        namespace { __device__ int unnamed = 6; }
        namespace inner { __constant__ short nested = 7; }
        __device__ curandState states[2];
        #endif
        template <class T> __global__ void k(T *x) {
            *x = counted++ + fixed + table[*x] + managed + unnamed + inner::nested;
        }""",
        "gpu",
    )
    module["k<int>"][1, 1](first := np.int32([0]))
    module["k<long>"][1, 1](second := np.int64([1]))
    assert (first[0], second[0]) == (24, 26)


# ---- Code that differs from card to card


def test_what_only_the_cards_branch_does_reaches_python(capsys):
    source = r"""__device__ int mark;
        const int BONUS = 5;
        __global__ void k(int *newer, int *older) {
        #if __CUDA_ARCH__ >= 900
            *newer = mark = BONUS;
            printf("newer\n");
        #elif __CUDA_ARCH__ < 800
            *older = mark = 7;
        #endif
        }"""
    for target, wanted, printed in (HOPPER, [5, 0, 5], "newer\n"), (TURING, [0, 7, 7], ""):
        module, newer, older = gpu2cpu_magic.compile(source, target), np.int32([0]), np.int32([0])
        module.k[1, 1](newer, older)
        assert [newer[0], older[0], module.symbols["mark"][0]] == wanted
        assert capsys.readouterr().out == printed


def test_a_read_only_array_is_an_error_only_on_the_card_that_writes_it():
    source = """__global__ void k(int *x, int *y) {
        *y = *x;
    #if __CUDA_ARCH__ >= 900
        *x = 1;
    #endif
    }"""
    x, y = np.int32([4]), np.int32([0])
    x.flags.writeable = False
    with pytest.raises(KernelError, match="wrote to `x`, which is a read-only"):
        gpu2cpu_magic.compile(source, HOPPER).k[1, 1](x, y)
    assert y[0] == 0
    gpu2cpu_magic.compile(source, TURING).k[1, 1](x, y)
    assert y[0] == 4


def test_first_values_and_launch_bounds_are_the_cards():
    module = gpu2cpu_magic.compile(
        """__constant__ int generation = __CUDA_ARCH__;
        __global__ void __launch_bounds__(__CUDA_ARCH__ >= 900 ? 64 : 32) k(int *x) { *x = generation; }""",
        HOPPER,
    )
    module.k[1, 64](x := np.int32([0]))
    assert x[0] == module.symbols["generation"][0] == 900
    with pytest.raises(ValueError, match="__launch_bounds__ allow 64"):
        module.k[1, 65]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("__global__ void k(real *x) { *x = 1; }", "the parameter `.*x` of k is different"),
        ("struct S { real a; }; __global__ void k(S *x) { x->a = 1; }", "the parameter `.*x` of k"),
        ("__device__ real v; __global__ void k(float *x) { v = *x; }", "`v` has 8 bytes on the GPU"),
    ],
)
def test_a_layout_that_python_would_get_wrong_is_refused(code, words):
    source = f"#if __CUDA_ARCH__ >= 900\ntypedef double real;\n#else\ntypedef float real;\n#endif\n{code}"
    gpu2cpu_magic.compile(source, TURING).k[1, 1](np.float32([0]))
    with pytest.raises(CompileError, match=words):
        gpu2cpu_magic.compile(source, HOPPER).k[1, 1](np.float32([0]))


def test_layouts_that_agree_are_not_refused():
    source = """#ifndef N
        #define N 2
        #endif
        enum Mode { ONE };
        struct Hidden;
        struct Empty {};
        struct Mixed { char c; double d; float *p; };
        __global__ void k(Mode a, Mode *b, Hidden *c, Empty d, Mixed e, const Mixed *f, float (*g)[N],
            void *h, const void *i, volatile int *j, const float *const *l, bool m, char n, size_t o,
            float3 p, half q, half2 *r, const char *__restrict__ s, float t[], long long u, bool *v) {}"""
    kernel = gpu2cpu_magic.compile(source, "gpu").k
    assert not kernel.obstacle and targets.device_named("gpu").build(kernel).writes_anywhere


# ---- Shared memory and cooperative launches


def test_over_48_kb_of_shared_memory_is_asked_for():
    source = "__global__ void k(int *x) { extern __shared__ int s[]; s[*x] = 3; *x = s[*x]; }"
    on_turing, on_hopper = (gpu2cpu_magic.compile(source, target).k for target in (TURING, HOPPER))
    on_turing.max_dynamic_shared_size_bytes = on_hopper.max_dynamic_shared_size_bytes = 200_000
    x = np.int32([49_999])
    with pytest.raises(KernelError, match="cannot have 200,000 bytes"):
        on_turing[1, 1, 0, 200_000](x)
    on_hopper[1, 1, 0, 200_000](x)
    assert x[0] == 3


def test_only_kernels_that_wait_for_their_grid_are_launched_cooperatively():
    module = gpu2cpu_magic.compile(
        """namespace cg = cooperative_groups;
        __device__ __noinline__ void meet() { cg::this_grid().sync(); }
        __global__ void ours(int *x) { cg::this_grid().sync(); }
        __global__ void foreign(int *x) { asm volatile("bra NEXT; NEXT:"); meet(); }
        __global__ void ranks(int *x) { asm volatile("bra NEXT; NEXT:"); *x = cg::this_grid().size(); }
        __global__ void newer(int *x) { if constexpr (__CUDA_ARCH__ >= 900) meet(); }""",
        HOPPER,
    )
    assert module.foreign.obstacle and module.ranks.obstacle
    for name in "ours", "foreign", "ranks", "newer":
        module[name][2, 1](np.int32([0]))
    assert card.launches == [("ours", True), ("foreign", True), ("ranks", False), ("newer", True)]


# ---- Arrays that are on the card already


class OnTheCard:
    """As CuPy's arrays are."""

    def __init__(self, content, is_read_only=False, strides=None):
        self.buffer = targets.device_named("gpu").allocate(content.nbytes)
        self.buffer.upload(bytes_of(content), 0)
        self.__cuda_array_interface__ = {
            "shape": content.shape,
            "typestr": content.dtype.str,
            "data": (self.buffer.handle, is_read_only),
            "strides": strides,
        }
        self._content = content

    def fetch(self):
        self.buffer.download(bytes_of(content := np.empty_like(self._content)), 0)
        return content.tolist()


def test_an_array_on_the_card_is_checked_but_not_copied():
    kernel = gpu2cpu_magic.compile(COPY, "gpu").k
    x, y = OnTheCard(np.float32([1, 2]), is_read_only=True), OnTheCard(np.float32([0, 0]))
    before = card.bytes_moved()
    kernel[1, 2](x, y)
    assert (card.bytes_moved() == before).all() and y.fetch() == [1, 2]
    with pytest.raises(ValueError, match="read-only"):
        kernel[1, 2](y, x)
    with pytest.raises(ValueError, match=r"`float \*to` takes a contiguous"):
        kernel[1, 2](x, OnTheCard(np.float32([0, 0]), strides=(8,)))
    with pytest.raises(TypeError, match="float64"):
        kernel[1, 2](x, OnTheCard(np.zeros(2)))


def cuda_tensor(tensor, number=0):
    """PyTorch's CPU build has no such tensors, so this one says that it is one."""
    import torch

    memory = OnTheCard(tensor.detach().contiguous().view(torch.uint8).numpy())

    class CudaTensor(torch.Tensor):
        __torch_function__ = torch._C._disabled_torch_function_impl
        is_cuda, is_cpu, device = True, False, torch.device("cuda", number)

        def data_ptr(self):
            return memory.buffer.handle

        def fetch(self):
            return torch.tensor(memory.fetch(), dtype=torch.uint8).view(self.dtype).tolist()

    return tensor.as_subclass(CudaTensor)


def test_tensors_on_the_card_follow_the_cpus_rules():
    torch = pytest.importorskip("torch")
    source = "__global__ void k(const nv_bfloat16 *x, float *y) { y[threadIdx.x] = x[threadIdx.x]; }"
    launch = gpu2cpu_magic.compile(source, "gpu").k[1, 2]
    x = cuda_tensor(torch.tensor([1.5, 3], dtype=torch.bfloat16, requires_grad=True))
    y = cuda_tensor(torch.zeros(2))
    with pytest.raises(ValueError, match="requires grad"):
        launch(x, y)
    with torch.no_grad():
        launch(x, y)
        assert (y.fetch(), x._version, y._version) == ([1.5, 3], 0, 1)
        with pytest.raises(TypeError, match=r"\.to\(torch.bfloat16\)"):
            launch(y, y)
        with pytest.raises(ValueError, match=r"pass its \.contiguous"):
            launch(x, cuda_tensor(torch.zeros(4)[::2]))
        with pytest.raises(ValueError, match="takes a tensor on cuda:0, but got one on cuda:1"):
            launch(x, cuda_tensor(torch.zeros(2), 1))


def test_offloaded_arrays_stay_in_the_cards_buffers_between_calls():
    pytest.importorskip("islpy")
    library = gpu2cpu_magic.offload("""double step(int n, double *a, double *b) {
        for (int i = 1; i < n; i++) b[i] = a[i - 1] + 1;
        for (int i = 1; i < n; i++) a[i] = 2 * b[i];
        return b[n - 1];
    }""")
    a, b = np.zeros(1000), np.zeros(1000)
    with gpu2cpu_magic.on("gpu", keep=[a, b]):
        assert library.step(1000, a, b) == 1
        before = card.bytes_moved()
        assert library.step(1000, a, b) == 3
        assert (card.bytes_moved() - before).tolist() == [0, 8]
    assert (a[:3].tolist(), a[-1], len(card.launches)) == ([0, 2, 6], 6, 4)


# ---- What each kind of work needs


@pytest.fixture
def no_card_is_ready():
    targets.device_named.cache_clear()
    yield
    targets.device_named.cache_clear()


def test_a_program_needs_no_nvrtc_but_a_kernel_does(monkeypatch, no_card_is_ready):
    def missing():
        raise Unavailable.because("NVRTC cannot be loaded")

    monkeypatch.setattr(nvrtc, "version", missing)
    monkeypatch.setattr(shutil, "which", lambda name, path: name)
    assert on_gpu.target_of_program("auto") == "gpu" and HOPPER in gpu2cpu_magic.devices()
    with pytest.warns(KernelWarning, match="runs on the CPU.*NVRTC"):
        assert targets.settled("auto") == "cpu"
    monkeypatch.setattr(shutil, "which", lambda name, path: None)
    with pytest.warns(KernelWarning, match="runs on the CPU.*nvcc"):
        assert on_gpu.target_of_program("auto") == "cpu"


def test_a_driver_that_is_too_old_is_refused(monkeypatch, no_card_is_ready):
    monkeypatch.setattr(ctypes.c_int.in_dll(card.driver, "driver_version"), "value", 11080)
    with pytest.raises(KernelError, match="the driver supports only CUDA 11"):
        gpu2cpu_magic.compile(COPY, "gpu")


def test_an_overload_and_a_reference_are_found_on_the_card():
    module = gpu2cpu_magic.compile(
        """__global__ void put(float *x) { *x = 1; }
        __global__ void put(int &x, const int n) { x = n; }""",
        "gpu",
    )
    real, whole = np.zeros(1, np.float32), np.zeros(1, np.int32)
    module.put[1, 1](real)
    module.put[1, 1](whole, 2)
    assert (real[0], whole[0]) == (1, 2)

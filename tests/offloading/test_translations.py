import re
import subprocess
import sys

import pytest
from offloading.sequential_c import HERE, offloaded

from gpu2cpu_magic import frontend, offload
from gpu2cpu_magic.runtime.devices import nvrtc
from gpu2cpu_magic.runtime.devices.targets import device_named

LOOPS, CONSTRUCTS = ((HERE / name).read_text() for name in ("loops.c", "constructs.c"))


def output(*command, **settings):
    ran = subprocess.run(command, capture_output=True, text=True, **settings)
    assert ran.returncode == 0, ran.stderr
    return ran


@pytest.mark.parametrize("target", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_the_cuda_file_builds_against_a_main_and_prints_what_gcc_does(target, tmp_path):
    names = re.findall(r"^TEST\((\w+)\)", CONSTRUCTS, re.M)
    listed = f"#define EACH(do) {' '.join(f'do({name})' for name in names)}\n"
    (tmp_path / "main.c").write_text(listed + (HERE / "main.c").read_text())
    command = sys.executable, "-m", "gpu2cpu_magic"
    emitted = output(*command, "emit", HERE / "constructs.c", "--to", "cuda")
    assert "constructs.c:17:5: note: line 17 runs in parallel" in emitted.stderr
    assert emitted.stdout.count("cannot be copied") == 3, "`k[j]` with `j` from `k`, `a[i * i]`, `a[p % n]`"
    (tmp_path / "offloaded.cu").write_text(emitted.stdout)
    output("gcc", HERE / "constructs.c", "main.c", "-lm", cwd=tmp_path)
    ours = output(*command, "run", "offloaded.cu", "main.c", "--target", target, cwd=tmp_path)
    assert (ours.stdout, ours.stderr) == (output("./a.out", cwd=tmp_path).stdout, "")


def test_the_cuda_file_copies_outside_the_time_loop_and_only_what_it_must():
    text = offloaded(LOOPS).source("cuda")

    def body_of(name):
        return re.search(rf"void {name}\(.*?\n}}", text, re.S)[0]

    assert (
        "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n    if (i < n) out[i] = a * x[i] + y[i];" in text
    )
    assert body_of("jacobi").count("to_device(device_memory") == body_of("jacobi").count("to_host(") == 2
    assert "to_device" not in body_of("jacobi_on_device")
    assert "(float *)device_memory(out_bytes);" in body_of("saxpy")
    assert "to_device(device_memory, out, out_bytes)" in body_of("gather_valid")


def test_arrays_of_unknown_size_are_not_copied():
    text = offload(
        "void f(int n, float *x, float *a) { for (int i = 0; i < n; i++) x[i] = a[(int)x[i]]; }"
    ).source("cuda")
    assert "cannot be copied, as how far `a[(int)x[i]]` reaches is known only as it runs" in text
    assert "cudaMemcpy" not in text


@pytest.mark.skipif(sys.platform != "linux", reason="NVIDIA has no NVRTC for macOS")
def test_nvrtc_compiles_the_files_kernels_and_those_for_the_gpu_target():
    library = offloaded(CONSTRUCTS)
    code = frontend.load(library.source("cuda")).device_text
    assert len(code.kernels) > 20 and nvrtc.compile_text(code, code.kernels, 75).cubin
    for kernel in (*library.every_reduction.as_kernels(), *library.globals.as_kernels()):
        names = (kernel.name, *(f"&{name}" for name in kernel.device_text.variables))
        assert set(nvrtc.compile_text(kernel.device_text, names, 75).symbols) == set(names)


def test_opencl_gives_the_kernels():
    import pyopencl

    program = pyopencl.Program(device_named("opencl").context, offloaded(LOOPS).source("opencl")).build(
        ["-w"]
    )
    assert {"saxpy_line10", "sum_min_max_line38"} < set(program.kernel_names.split(";"))

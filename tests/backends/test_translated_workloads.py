"""The twelve course kernels give the engine's results in every form, and on every target."""

import pytest
from backends.translations import as_c, as_opencl, as_python, on_target

import gpu2cpu_magic
from benchmarks.against_openmp import HERE, agree, result_of
from benchmarks.suites import SUITES
from gpu2cpu_magic import frontend
from gpu2cpu_magic.runtime.devices import nvrtc

COURSE = SUITES[0]
SOURCE = (HERE / COURSE.kernels).read_text()


def assert_all_agree(launch, suite=COURSE):
    module, verdicts = gpu2cpu_magic.compile((HERE / suite.kernels).read_text()), {}
    for case in suite.cases():
        ours = result_of(lambda case=case: module[case.name](case.grid, case.block, case.args), case)
        verdicts[case.name] = agree(case, result_of(lambda case=case: launch(*case), case), ours)
    assert verdicts == dict.fromkeys(module._kernels, True)


@pytest.fixture
def module():
    return gpu2cpu_magic.compile(SOURCE)


def test_numba(module):
    assert_all_agree(as_python(module))


def test_openmp(module, tmp_path):
    assert_all_agree(as_c(module, tmp_path))


@pytest.mark.thorough
def test_opencl_by_itself(module):
    assert_all_agree(as_opencl(module))


def test_the_opencl_target():
    assert_all_agree(on_target(SOURCE, "opencl"))


@pytest.mark.thorough
def test_the_numba_target():
    assert_all_agree(on_target(SOURCE, "numba"))


def test_cuda_on_our_own_engine(module):
    assert_all_agree(on_target(module.source("cuda"), "cpu"))


def test_nvrtc_compiles_the_original_and_the_translation(module, needs_nvrtc):
    for text in SOURCE, module.source("cuda"):
        code = frontend.load(text).device_text
        output = nvrtc.compile_text(code, code.kernels, 75)
        assert output.cubin.startswith(b"\x7fELF") and len(output.symbols) == 12
        assert all(symbol in output.cubin for symbol in output.symbols.values())


@pytest.mark.gpu
@pytest.mark.parametrize("is_translated", [False, True])
@pytest.mark.parametrize("suite", SUITES, ids=lambda suite: suite.title)
def test_on_the_gpu(suite, is_translated):
    text = (HERE / suite.kernels).read_text()
    assert_all_agree(
        on_target(gpu2cpu_magic.compile(text).source("cuda") if is_translated else text, "gpu"), suite
    )

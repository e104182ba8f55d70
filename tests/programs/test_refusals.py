"""A library that we lack is refused where it is used, by name, and with no other message."""

import subprocess

import pytest

from gpu2cpu_magic.diagnostics import CompileError
from gpu2cpu_magic.programs.build import refusals, toolchain, toolkit
from gpu2cpu_magic.programs.build.building import Input, Settings, builder


def test_every_header_may_be_included(run_program):
    includes = "".join(f"#include <{header}>\n" for header in refusals.stand_ins())
    unused = "inline bool is_fine(cusparseStatus_t status) { return status == CUSPARSE_STATUS_SUCCESS; }"
    ran = run_program(f'{includes}{unused}\nGLuint buffer; nvmlDevice_t card;\nint main() {{ puts("ran"); }}')
    assert (ran.stdout, ran.errors, ran.warnings) == ("ran\n", [], [])


@pytest.mark.parametrize(
    ("header", "use", "name", "library"),
    [
        (
            "cusparse.h",
            "cusparseHandle_t h; cusparseCreate(&h); cusparseDestroy(h);",
            "cusparseCreate",
            "cuSPARSE",
        ),
        ("cudnn.h", "cudnnDataType_t type = CUDNN_DATA_FLOAT; type = 1;", "cudnnDataType_t", "cuDNN"),
        ("cuda.h", "CUdevice device; cuInit(0); cuDeviceGet(&device, 0);", "cuInit", "the driver API"),
        ("GL/glut.h", "typo = 1; glutInit(0, 0); glClear(GL_COLOR_BUFFER_BIT);", "glutInit", "OpenGL"),
    ],
)
def test_a_refusal_stands_alone(header, use, name, library):
    start = f"#include <{header}>\nint main() {{ cudaThreadSynchronize();\n"
    warnings = []
    with pytest.raises(CompileError) as raised, builder(Settings(), warnings.append) as tools:
        tools.build([Input("main.cu", f"{start}{use} }}")])
    (error,) = raised.value.diagnostics
    assert (error.message, error.line) == (f"`{name}` needs {library}, which is not supported", 3)
    assert (error.kind, warnings) == ("unsupported", [])


def test_a_call_with_its_own_prototype_is_refused_at_the_link(build):
    with pytest.raises(CompileError, match="`nvmlShutdown` needs NVML"):
        build('extern "C" int nvmlShutdown();\nint main() { nvmlShutdown(); }')


def test_a_plain_compiler_gives_the_refusal_first():
    toolkit.prepare()
    source = "#include <cudnn.h>\nint main() { cudnnHandle_t h; return cudnnCreate(&h) + cudnnDestroy(h); }"
    command = [*toolchain.compiler(), "-fsyntax-only", f"-I{toolkit.folder()}/include", "-xc++", "-"]
    said = subprocess.run(command, input=source, capture_output=True, text=True).stderr
    assert said.partition("error: ")[2].startswith("`cudnnCreate` needs cuDNN")

"""Whole programs print their `.out` exactly. Those in `api/` test the runtime, a line for each check."""

from pathlib import Path

import pytest

from gpu2cpu_magic.passes.options import Options
from gpu2cpu_magic.programs.build import thrust

HERE = Path(__file__).parent
SAMPLES = [path for folder in ("core", "cpp", "libraries") for path in sorted(HERE.glob(f"{folder}/*.cu"))]
SLOW = ("gaussian_primes", "thrust_in_kernels", "cub_name_after_using")
MARKED = [pytest.param(path, marks=pytest.mark.thorough) if path.stem in SLOW else path for path in SAMPLES]


@pytest.mark.parametrize("path", MARKED, ids=lambda path: path.stem)
def test_a_program_prints_what_a_gpu_would_and_the_checker_finds_no_error(run_program, path):
    source = path.read_text()
    if "<thrust/" in source and not thrust.installed():
        pytest.skip("Thrust is not installed")
    plain, checked = run_program(source), run_program(source, Options(observer="check"))
    for ran in plain, checked:
        assert (ran.status, ran.errors) == (0, [])
        assert ran.stdout == path.with_suffix(".out").read_text()
    assert {warning.kind for warning in plain.warnings} <= {"removed"}
    assert not any(warning.kind == "unsupported" for warning in checked.warnings)


@pytest.mark.parametrize("name", ["jagged_pointers", "dynamic_shared_arrays"])
def test_resumable_threads_print_the_same(run_program, name):
    ran = run_program((HERE / f"core/{name}.cu").read_text(), Options(resumable=True))
    assert (ran.stdout, ran.errors) == ((HERE / f"core/{name}.out").read_text(), [])


@pytest.mark.parametrize("path", sorted(HERE.glob("api/*.cu")), ids=lambda path: path.stem)
def test_every_check_holds(run_program, path):
    source = path.read_text()
    ran = run_program((HERE / "api/check.h").read_text() + "#line 1\n" + source)
    assert (ran.status, ran.errors) == (0, [])
    assert ran.stdout == f"{source.count('CHECK(') + source.count('GIVES(') + source.count('OK(')} checks\n"

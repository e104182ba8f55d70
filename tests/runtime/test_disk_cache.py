import numpy as np
import pytest
from support import compiled

from gpu2cpu_magic import KernelError
from gpu2cpu_magic.runtime.cpu import compiled as compiling
from gpu2cpu_magic.runtime.cpu.native import native

SOURCE = "__global__ void k(int *a) { a[threadIdx.x] = 7; }"


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """The kernels that were not found in a new, empty cache."""
    native()
    monkeypatch.setenv("GPU2CPU_CACHE_DIR", str(tmp_path))
    built, build = [], compiling._build
    monkeypatch.setattr(compiling, "_build", lambda *arguments: built.append(1) or build(*arguments))
    return built


def result(source, block=4, **options):
    compiled(source, **options)[1, block](a := np.zeros(4, np.int32))
    return a.tolist()


def test_only_what_changes_the_code_is_a_miss(builds):
    assert result(SOURCE) == result("// A comment.\n" + SOURCE) == [7] * 4
    assert len(builds) == 1
    assert result(SOURCE.replace("7", "8")) == [8] * 4
    assert result(SOURCE, block=2) == [7, 7, 0, 0]
    assert result(SOURCE, disable="vectorise") == [7] * 4
    assert len(builds) == 4


def test_a_hit_reports_the_lines_of_the_new_text(builds):
    for blank_lines in (0, 3):
        with pytest.raises(KernelError, match=f"<source>:{blank_lines + 1}:29"):
            result("\n" * blank_lines + SOURCE, block=5)
    assert len(builds) == 1


@pytest.mark.parametrize("damage", [lambda _: b"", lambda old: old[:-9], lambda old: old[:-500] + bytes(500)])
def test_a_damaged_entry_is_a_miss(builds, tmp_path, damage):
    result(SOURCE)
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert result(SOURCE) == result(SOURCE) == [7] * 4
    assert len(builds) == 2


def test_a_cache_that_cannot_be_written_only_costs_time(builds, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("GPU2CPU_CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert result(SOURCE) == result(SOURCE) == [7] * 4
    assert len(builds) == 2

"""Random C++ programs print what they print under g++. To try many more, see `cpp/sweep.py`."""

import shutil

import pytest
from fuzzing.cpp import gcc
from fuzzing.cpp.sweep import compiled, interpreted
from fuzzing.cpp.topics import TOPICS, random_program, topic_of

SEEDS = range(len(TOPICS))


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    return gcc.outputs([random_program(seed) for seed in SEEDS], tmp_path_factory.mktemp("gcc"))


@pytest.mark.parametrize("seed", SEEDS, ids=topic_of)
def test_interpreted(seed, expected):
    assert interpreted(random_program(seed)) == expected[seed]


@pytest.mark.thorough
@pytest.mark.filterwarnings("ignore::gpu2cpu_magic.KernelWarning")
@pytest.mark.parametrize("seed", SEEDS, ids=topic_of)
def test_compiled(seed, expected):
    assert compiled(random_program(seed)) == expected[seed]

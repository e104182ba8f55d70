import gc
import os
import sys

import pytest
from shells import kernel_manager, run, shell  # noqa: F401  These are fixtures.
from support import ENGINES

from gpu2cpu_magic.runtime.devices import nvrtc, targets
from gpu2cpu_magic.runtime.devices.device import Unavailable

# Tests run side by side, so an idle thread that spins takes its core from another.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(50_000)  # Compilers make many small objects, and little garbage.


@pytest.fixture(autouse=True, scope="session")
def empty_disk_cache(tmp_path_factory):
    """The workers of one run share it."""
    own = tmp_path_factory.getbasetemp()
    os.environ["GPU2CPU_CACHE_DIR"] = str(
        (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "cache"
    )


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(autouse=True)
def skip_without_a_card(request):
    if request.node.get_closest_marker("gpu") and not targets.present("gpu"):
        pytest.skip("there is no NVIDIA GPU")


@pytest.fixture
def needs_nvrtc():
    """NVIDIA has none for macOS."""
    try:
        nvrtc.version()
    except Unavailable:
        if sys.platform == "linux":
            raise
        pytest.skip("there is no NVRTC")

import os

import pytest
from support import ENGINES


@pytest.fixture(autouse=True, scope="session")
def empty_disk_cache(tmp_path_factory):
    os.environ["GPU2CPU_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param

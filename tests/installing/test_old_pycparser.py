"""Colab has imported its own pycparser by the time that pip installs ours."""

import subprocess
import sys
import tomllib
from pathlib import Path

from gpu2cpu_magic.frontend.pycparser_version import OLDEST


def test_an_older_pycparser_in_this_process_asks_for_a_restart():
    script = "import pycparser, gpu2cpu_magic; pycparser.__version__ = '3.00'; gpu2cpu_magic.compile('')"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "has imported 3.00. Restart Python" in ran.stderr.splitlines()[-1]


def test_the_version_is_the_one_that_pip_installs():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert any(line.startswith("pycparser>={}.{},".format(*OLDEST)) for line in project["dependencies"])

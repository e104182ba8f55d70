"""Each file in cases/PASS is IR, and what that pass makes of it. Both are run too, and must agree.

After a deliberate change, rewrite the expectations and read the diff: REWRITE=1 pytest tests/passes
"""

import os
from pathlib import Path

import numpy as np
import pytest
from support import assert_same

from gpu2cpu_magic.ir.interpreter import interpret
from gpu2cpu_magic.ir.printer import to_text
from gpu2cpu_magic.ir.reader import read
from gpu2cpu_magic.ir.types import is_pointer, target_of
from gpu2cpu_magic.ir.verifier import verify
from gpu2cpu_magic.passes.manager import steps_in
from gpu2cpu_magic.passes.pipeline import PIPELINE
from gpu2cpu_magic.runtime.arguments.dtypes import dtype_of

CASES = sorted((Path(__file__).parent / "cases").glob("*/*.ir"))
PASSES = {step.run.__name__: step.run for step in steps_in(PIPELINE)}
BECOMES, UNCHANGED = "\n# ---- becomes ----\n", "# (no change)\n"


def executed(program):
    arguments = [
        (np.arange(128) * 7 % 11).astype(dtype_of(target_of(parameter.type)))
        if is_pointer(parameter.type)
        else 5
        for parameter in program.kernel.body.parameters
    ]
    assert not interpret(program, (2, 1, 1), program.block or (8, 1, 1), arguments).faults
    return arguments


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_case(path):
    given, _, expected = path.read_text().partition(BECOMES)
    program, name = read(given), path.parent.name
    before, results = to_text(program), executed(program)

    operations = list(program.walk())  # The text does not show where a subscript is computed.
    assert name in PASSES, f"add {name} to PIPELINE"
    result = PASSES[name](program)
    verify(program)
    assert_same(executed(program), results, name)
    assert result.changed == (to_text(program) != before or list(program.walk()) != operations)
    after = UNCHANGED if to_text(program) == before else to_text(program)
    after += "".join(f"# {remark.message}\n" for remark in result.remarks)
    if os.environ.get("REWRITE"):
        path.write_text(given + BECOMES + after)
    else:
        assert after == expected

import numpy as np
import readme


def test_the_readmes_cells_do_what_it_says(shell, run):
    *_, last = [run(cell) for cell in readme.cells()]
    assert np.array_equal(shell.user_ns["x"], np.arange(4096 * 256).reshape(-1, 256)[:, ::-1].ravel())
    assert "split_barriers" in last.stdout + str(last.displays)
    assert all(row.agrees is not False for row in last.result.rows)

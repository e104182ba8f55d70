"""Tables of counts, and the marginals that follow from them."""

from itertools import product

import numpy as np
import pytest

from benchmarks.pathways import binding
from gpu2cpu_magic import CompileError, ode


def assert_counts_are_those_of(network, paths):
    bins = {name: np.searchsorted(edges[1:-1], paths[name], "right") for name, edges in network.edges.items()}
    for name, parents in network.parents.items():
        table = np.zeros_like(network.counts[name])
        np.add.at(
            table,
            (np.arange(len(table)), *(bins[parent][:, :-1] for parent in parents), bins[name][:, 1:]),
            1,
        )
        np.testing.assert_array_equal(network.counts[name], table)
        shares = [(bins[name] == bin).mean(axis=0) for bin in range(table.shape[-1])]
        np.testing.assert_allclose(network.simulated[name].T, shares)


@pytest.mark.parametrize(
    ("scheme", "batch"), [("thread", None), ("phased", None), ("thread", 77), ("auto", 500)]
)
@pytest.mark.parametrize("dt", [0.4, 0.05])
def test_the_counts_are_those_of_the_trajectories(chain, scheme, batch, dt):
    bins = {"A": 3, "C": [0, 1.5, 1.8, 2, np.inf]}
    network = chain.transitions(1001, 4, dt, bins, seed=3, scheme=scheme, batch=batch)
    assert network.parents == {"A": ("A",), "B": ("B", "A"), "C": ("C", "B")}
    assert network.counts["C"].shape == (10, 4, 5, 4)
    assert {total for table in network.counts.values() for total in table.reshape(10, -1).sum(axis=1)} == {
        1001
    }
    run = chain.simulate(1001, 4, dt, seed=3, scheme="thread", points=11, samples=1001)
    assert_counts_are_those_of(network, run.samples)


def test_a_parameter_with_bins_is_a_parent(chain):
    network = chain.transitions(500, 4, 0.1, {"k2": 2}, scheme="thread")
    assert network.parents["A"] == ("A",) and network.parents["B"] == ("B", "A", "k2")
    run = chain.simulate(500, 4, 0.1, scheme="thread", points=11, samples=500)
    assert_counts_are_those_of(network, run.samples | {"k2": np.tile(run.parameters["k2"], (11, 1)).T})


def test_a_parent_is_seen_through_what_is_worked_out_once():
    system = ode("a ~ uniform(1, 2)\nb ~ uniform(1, 2)\nX(0) = b\ndX/dt = -X/exp(a)")._system
    assert system.watching(["a", "b"]).parents["X"] == ("X", "a")


def test_inference_is_the_factored_frontier(chain):
    network = chain.transitions(20_000, 4, 0.1, 4, scheme="thread")
    inferred, counts = network.inferred, network.counts["C"]
    np.testing.assert_allclose(
        inferred["A"], network.simulated["A"]
    )  # It has no other parent, so it is exact.
    for point in range(10):
        expected = np.zeros(4)
        for own, other in product(range(4), repeat=2):
            if (row := counts[point, own, other]).any():
                known = inferred["B"][point] @ counts[point, own].any(axis=1)
                expected += inferred["C"][point, own] * inferred["B"][point, other] / known * row / row.sum()
        np.testing.assert_allclose(inferred["C"][point + 1], expected)
    for name, shares in inferred.items():
        np.testing.assert_allclose(shares.sum(axis=1), 1)
        assert abs(shares - network.simulated[name]).max() < 0.1


def test_a_table_too_large_for_memory_is_refused_with_its_line():
    lines = [f"x{at}(0) = 1; dx{at}/dt = -x{at}" for at in range(30)]
    model = ode("\n".join([*lines, "y(0) = 0", f"dy/dt = {' + '.join(f'x{at}' for at in range(30))}"]))
    with pytest.raises(CompileError, match=r"(?s):32:1: error: the table of `y` is too large.*31 parents"):
        model.transitions(10, 1, 0.1)


def test_the_partition_is_even_and_follows_from_shared_memory():
    widths = []
    for size in 3, 30, 100:
        model = ode(binding(size).text())
        phases = model.partition()
        assert sorted(name for group in phases.groups for name in group.variables) == sorted(model.variables)
        costs = [group.cost for group in phases.groups]
        assert max(costs) < 1.2 * np.mean(costs) and phases.shared_bytes <= 48 << 10
        widths.append(phases.width)
    assert widths == [128, 64, 32] and model.partition(dtype="float32").width == 64
    with pytest.raises(ValueError, match=r'shared memory for 200 variables.*"thread", or dtype="float32"'):
        ode(binding(200).text()).simulate(1, 1, 0.1, scheme="phased")


def test_a_block_needs_the_shared_memory_that_its_partition_says(chain):
    shared = [
        variable for variable in chain.kernel("phased").program.variables() if variable.space == "shared"
    ]
    assert sum(variable.content.size for variable in shared) == chain.partition().shared_bytes

"""What the results show, as pictures and as text."""

import numpy as np
import pytest


def test_a_simulation_plots_its_mean_and_its_samples(chain):
    run = chain.simulate(100, 1, 0.1, scheme="thread", samples=3)
    assert [panel.get_title() for panel in run.plot().axes] == ["A", "B", "C", "loss"]
    (axes,) = run.plot("B").axes
    np.testing.assert_equal([line.get_ydata() for line in axes.lines], [*run.samples["B"], run.mean["B"]])
    assert run.plot("B")._repr_png_()[0].startswith(b"\x89PNG") and f"{run.mean['B'][-1]:.6g}" in repr(run)
    with pytest.raises(ValueError, match="did you mean loss"):
        run.plot("los")


def test_a_network_plots_what_it_infers_against_what_was_simulated(chain):
    network = chain.transitions(1000, 4, 0.1, scheme="thread")
    lines = [line.get_ydata() for line in network.plot("C").axes[0].lines]
    np.testing.assert_equal(lines[::2], network.simulated["C"].T)
    np.testing.assert_equal(lines[1::2], network.inferred["C"].T)
    assert "C, B" in repr(network)


def test_the_partition_has_a_bar_for_each_group_and_two_barriers_for_each_stage(chain):
    phases = chain.partition()
    partition, timeline = phases.plot().axes
    assert [bar.get_width() for bar in partition.patches] == [group.cost for group in phases.groups]
    assert [text.get_text() for text in partition.texts] == ["A", "B", "C", "memory warps"]
    assert len(timeline.lines) == 8 and "row 3: memory warps" in repr(phases)

"""The harness that benchmarks, offloading's tuner and ensembles share."""

from itertools import count

import pytest

from gpu2cpu_magic.measure import timing


@pytest.mark.parametrize(
    ("rule", "runs"),
    [
        ({}, 1),
        ({"fewest": 3}, 3),
        ({"seconds": 4.5}, 5),
        ({"seconds": 1.5, "fewest": 3}, 3),
        ({"seconds": 100, "most": 15}, 15),
        ({"seconds": 100, "fewest": 3, "has_lost": lambda times: len(times) > 1}, 2),
    ],
)
def test_a_turn_ends_when_its_rule_says(monkeypatch, rule, runs):
    clock, numbers = [0], count(1)
    monkeypatch.setattr(timing, "perf_counter", lambda: clock[0])

    def run():
        clock[0] += 1
        return next(numbers)

    assert timing.repeat(run, **rule) == list(range(1, runs + 1))

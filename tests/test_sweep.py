"""A quick slice of the random sweep."""

import dataclasses

import pytest

from tests import sweep


@pytest.mark.parametrize("first", range(0, 240, 40))
def test_no_digit_or_verdict_is_wrong(first):
    assert {sweep.run(seed) for seed in range(first, first + 40)} == {"right"}


def test_the_sweep_notices_a_wrong_digit(monkeypatch):
    def spoilt(*arguments, solve=sweep.solve, **options):
        solution = solve(*arguments, **options)
        return dataclasses.replace(solution, multipliers=[each * (1 + 1e-7) for each in solution.multipliers])

    monkeypatch.setattr(sweep, "solve", spoilt)
    with pytest.raises(AssertionError, match="a stated bound is broken"):
        sweep.run(1)

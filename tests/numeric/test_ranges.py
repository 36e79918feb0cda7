import numpy as np
import pytest

from maxent_sym import Problem, solve


@pytest.mark.parametrize("is_dependent", [False, True])
def test_many_ranges_meet_the_optimality_conditions(is_dependent):
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 9, (30, 100))
    rows[-1] += is_dependent * (rows[0] + rows[1] - rows[-1])
    centres = rows @ rng.dirichlet(np.ones(100))
    solution = solve(Problem(range(100), {tuple(row): (c - 0.1, c + 0.1) for row, c in zip(rows, centres)}))
    misses, sides = rows @ solution.probabilities - centres, np.sign(solution.multipliers)
    assert set(sides) == {-1, 0, 1}
    assert misses[sides != 0] == pytest.approx(-0.1 * sides[sides != 0])
    assert abs(misses[sides == 0]).max() < 0.1
    assert np.log(solution.probabilities) == pytest.approx(solution.multipliers @ rows - solution.log_partition)

"""Locating the targets: floats and balls must agree, on small supports and on large ones."""

import itertools
import random
from fractions import Fraction

import numpy as np
import pytest

from maxent_sym import InfeasibleError, Problem, solve
from maxent_sym.certify.witness import Combination, whole
from maxent_sym.numeric import hull


def outcome(problem):
    found = hull.locate(whole(problem))
    return None if isinstance(found, Combination) else (list(found.face.problem.support), sorted(found.relations))


def margins(counts):
    """Every two-way margin of a table. They are redundant by construction."""
    cells = np.indices(counts.shape).reshape(counts.ndim, -1)
    constraints = {}
    for a, b in itertools.combinations(range(counts.ndim), 2):
        for i, j in np.ndindex(counts.shape[a], counts.shape[b]):
            inside = (cells[a] == i) & (cells[b] == j)
            constraints[tuple(inside)] = Fraction(int(counts.ravel() @ inside), int(counts.sum()))
    return Problem(cells.T, constraints)


@pytest.mark.parametrize("seed", range(30))
def test_floats_find_what_balls_find(seed, monkeypatch):
    rng = random.Random(seed)
    rows = [[rng.randint(-1, 2) for _ in range(8)] for _ in range(3)]
    rows.append([a + b for a, b in zip(rows[0], rows[2])])
    weights = [1, *(rng.choice([0, 0, 2]) for _ in range(7))]
    shift = rng.choice([0, 0, Fraction(1, 10**60), Fraction(1, 3)])
    means = [Fraction(int(np.dot(row, weights)), sum(weights)) + shift * (k == 1) for k, row in enumerate(rows)]
    problem = Problem(range(8), dict(zip(map(tuple, rows), means)))
    found = outcome(problem)
    monkeypatch.setattr(hull, "_precisions", lambda _: [400, 1200])
    assert found == outcome(problem)


def test_a_table_whose_zeros_no_margin_shows():
    counts = np.arange(1, 9).reshape(2, 2, 2)
    counts[0, 0, 0] = counts[1, 1, 1] = 0
    solution = solve(margins(counts))
    assert solution.status == "boundary"
    assert solution.probabilities == pytest.approx(counts.ravel() / counts.sum(), rel=1e-8, abs=0)


def test_a_table_has_as_many_redundant_margins_as_theory_says():
    solution = solve(margins(np.random.default_rng(0).integers(1, 20, (5, 5, 5))))
    assert len(solution.redundant) == 3 * 25 - (3 * 4 + 3 * 16)


def test_many_empty_bins_go_at_once():
    bins = {tuple(np.arange(120) // 3 == k): Fraction(k % 3, 39) for k in range(40)}
    assert len(hull.locate(whole(Problem(range(120), bins))).face.witnesses) == 1
    expected = [k // 3 % 3 / 117 for k in range(120)]
    assert solve(Problem(range(120), bins)).probabilities == pytest.approx(expected, rel=1e-8, abs=0)


def test_few_atoms_among_many_points():
    atoms = [17, 400, 1234, 2000, 2999]
    moments = [Fraction(sum(atom**k for atom in atoms), 5) for k in range(1, 13)]
    assert np.flatnonzero(solve(Problem(range(3000), moments=moments)).probabilities).tolist() == atoms
    with pytest.raises(InfeasibleError):  # The same atoms, between the points.
        solve(Problem([*range(17), *range(18, 3000)], moments=moments))

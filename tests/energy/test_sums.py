import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import chisquare

from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.witness import Witness
from maxent_sym.energy.sums.listed import Listed, WholeCube, allowed_states
from maxent_sym.energy.sums.split import Split
from tests.energy import reference


def triangles(n):
    """Enough of them that some reach all three groups."""
    return [Witness((0, n - 1), (1, 1, 1, 1))] + [
        Witness((k, k + 1, k + 2), (1, 0, 0, 0, 1, 1, 1)) for k in range(n - 2)
    ]


@pytest.mark.parametrize("n", [3, 7, 11])
@pytest.mark.parametrize("strength", [0.3, 5, 300])
@pytest.mark.parametrize("masked", [False, True])
def test_sums_agree_with_brute_force(n, strength, masked):
    theta = np.random.default_rng(n).normal(0, strength, quadratic.size(n))
    x, witnesses = reference.states(n), triangles(n) if masked else []
    for witness in witnesses:
        x = x[reference.features(x[:, witness.spins]) @ witness.coefficients == 0]
    f = reference.features(x)
    log_partition = logsumexp(f @ theta)
    p = np.exp(f @ theta - log_partition)
    listed = Listed(allowed_states(n, witnesses, 2**n)) if masked else WholeCube(n)
    for sums in Split(n, witnesses), listed:
        found, _, products = sums.averages(theta, products=True)
        assert found == pytest.approx(log_partition, rel=1e-13)
        np.testing.assert_allclose(products, (f.T * p) @ f, atol=1e-11)
        np.testing.assert_allclose(sums.averages(theta)[1], p @ f, atol=1e-11)
        likely = sums.above(theta, log_partition - 9, 2**n)
        assert sorted(likely.tolist()) == x[p >= np.exp(-9)].tolist()


def test_draws_follow_the_law_across_blocks():
    rng = np.random.default_rng(0)
    theta, x = rng.normal(0, 0.2, quadratic.size(7)), allowed_states(7, triangles(7), 128)
    weights = np.exp(reference.features(x) @ theta)
    counts = np.bincount(quadratic.codes(Split(7, triangles(7)).sample(theta, 50_000, rng)), minlength=128)
    assert chisquare(counts[quadratic.codes(x)], 50_000 * weights / weights.sum()).pvalue > 1e-3


def test_integers_of_any_size_are_not_rounded():
    x = reference.states(4)
    f = reference.features(x).astype(int).astype(object)
    vector = np.array([(-3) ** (70 + k) + k for k in range(11)], object)
    weights = np.array([7**k + 1 for k in range(30, 46)], object)
    assert quadratic.exact_values(vector, x).tolist() == (f @ vector).tolist()
    assert quadratic.exact_sums(weights, x).tolist() == (weights @ f).tolist()

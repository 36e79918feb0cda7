import math
from fractions import Fraction

import numpy as np
import pytest
import sympy
from scipy.linalg import null_space

from maxent_sym import InfeasibleError, InputError, Ising
from maxent_sym.energy.fitting import face
from maxent_sym.energy.spins.witness import square
from maxent_sym.energy.sums.listed import Listed
from maxent_sym.energy.sums.split import Split
from tests.energy import reference


def on_states(expression, n):
    """A witness at every state, in Python's integers."""
    return sympy.lambdify(sympy.symbols(f"x1:{n + 1}"), expression)(*reference.states(n).astype(object).T)


def pentagonal():
    """Five spins that sum to -1 or 1. Every three of them show all eight patterns."""
    x = reference.states(5)
    return x[np.abs(x.sum(axis=1)) == 1]


@pytest.mark.parametrize("seed", range(60))
def test_the_face_is_that_of_a_linear_programme(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 9))
    data = np.where(rng.random((rng.integers(1, 4 * n), n)) < rng.choice([0.5, 0.3]), 1, -1)
    weights = rng.integers(1, 50, len(data))
    possible, x = reference.possible_states(data), reference.states(n)
    means, second = reference.moments(data, weights)
    for model in Ising.fit(data, weights=weights), Ising.from_moments(means, second):
        assert model.settled and model.status == ("interior" if possible.all() else "boundary")
        assert ((model.probabilities > 0) == possible).all()
        np.testing.assert_allclose(reference.moments(x, model.probabilities)[1], second, atol=1e-9)
        # The law of greatest entropy is exponential on its face.
        f, log_p = reference.features(x[possible]), np.log(model.probabilities[possible])
        np.testing.assert_allclose(f @ np.linalg.lstsq(f, log_p)[0], log_p, atol=1e-8)
        for coding, coded in ("spin", x), ("binary", (x + 1) // 2):
            f = reference.features(coded[possible])
            fixed = np.abs(null_space(f)).sum(axis=1)[1:] < 1e-9
            h, J = model.parameters(coding)
            theta = np.append(h, J[np.triu_indices(n, 1)])
            assert (np.isfinite(theta) == fixed).all()
            np.testing.assert_allclose(theta[fixed], np.linalg.lstsq(f, log_p)[0][1:][fixed], atol=1e-7)


@pytest.mark.parametrize("others", [0, 7, 18])
def test_a_face_that_no_three_spins_show(others):
    rng = np.random.default_rng(others)
    data = np.hstack([rng.choice(pentagonal(), 3000), rng.choice([-1, 1], (3000, others))])
    for model in Ising.fit(data), Ising.from_moments(*reference.moments(data)):
        (exclusion,) = model.excluded
        assert (model.status, model.settled, model.log_partition) == ("boundary", True, None)
        assert exclusion.names == ("x1", "x2", "x3", "x4", "x5") and len(exclusion.patterns) == 12
        assert (on_states(exclusion.witness, 5) == (reference.states(5).sum(axis=1) ** 2 - 1) // 2).all()
        assert np.isfinite(model.h).all() and np.isneginf(model.J).sum() == 20 == (~np.isfinite(model.J)).sum()
        assert set(model.sample(2000, rng=0)[:, :5].sum(axis=1)) == {-1, 1}


def test_few_rows_of_twenty_spins_are_decided():
    data = np.random.default_rng(3).choice([-1, 1], (22, 20))
    model = Ising.fit(data)
    assert (model.status, model.settled) == ("boundary", True)
    p = model.probabilities
    second = reference.moments(model.states[p > 0], p[p > 0])[1]
    np.testing.assert_allclose(second, reference.moments(data)[1], atol=1e-8)


def test_a_fixed_sum_of_more_spins_than_can_be_listed():
    data = np.random.default_rng(0).permuted(np.tile([-1, 1], (3000, 12)), axis=1)
    fits = Ising.fit(data), Ising.from_moments(*reference.moments(data))
    for model in fits:
        assert (model.status, model.settled, model.approximate) == ("boundary", True, False)
        assert not model.sample(500, rng=0).sum(axis=1).any()
    assert fits[0].entropy == pytest.approx(fits[1].entropy, abs=1e-9)
    uniform = Ising.from_moments(*uniform_moments(24, 0, Fraction(-1, 23)))
    assert uniform.entropy == pytest.approx(math.log(math.comb(24, 12)), abs=1e-9)


def test_the_split_sums_under_a_linear_relation():
    form, theta = np.array([1, 2, -3, 0, 1, 1, -1, 2, -2, 1], object), np.random.default_rng(0).normal(size=46)
    x = reference.states(9)
    expected = Listed(x[x @ form[1:] + form[0] == 0]).averages(theta, products=True)
    for found, wanted in zip(Split(9, [square(form)]).averages(theta, products=True), expected):
        np.testing.assert_allclose(found, wanted, atol=1e-12)


def test_a_fit_that_runs_out_of_work_says_how_far_it_got(monkeypatch):
    monkeypatch.setattr(face, "_LEAST_WORK", 0)
    data = np.random.default_rng(1).choice([-1, 1], (27, 22))
    model = Ising.fit(data)
    assert model.approximate and not model.settled and model.status != "interior"
    assert np.isnan(model.h).all() and model.entropy is model.log_partition is model.error is None
    assert "stopped short" in str(model)
    drawn, given = (reference.features(x).mean(axis=0)[1:] for x in (model.sample(20_000, rng=0), data))
    assert np.sqrt(np.mean((drawn - given) ** 2)) == pytest.approx(model.moment_error.error, abs=0.01)


def test_a_face_too_costly_for_one_sum_leaves_the_fit_unverified(monkeypatch):
    monkeypatch.setattr(face, "_LEAST_WORK", 0)
    data = np.random.default_rng(1).choice([-1, 1], (50_000, 24))
    model = Ising.fit(data[data @ np.arange(1, 25) == 0])
    assert model.status == "unverified" and np.isnan(model.h).all() and model.moment_error.error < 0.01


def test_patterns_are_named_in_the_datas_words():
    rows = [(a, b, "Yes", a) for a in ("No", "Yes") for b in ("No", "Yes")][:3]
    model = Ising.fit(dict(zip("abcd", zip(*rows))))
    assert list(map(str, model.excluded)) == [
        "c never shows (No)",
        "a, d never show (No, Yes) or (Yes, No)",
        "a, b never show (Yes, Yes)",
    ]
    assert (model.h[2], model.J[0, 3], model.J[0, 1]) == (np.inf, np.inf, -np.inf)
    assert model.probability([["no", "no", "yes", "no"], ["no"] * 4]) == pytest.approx([1 / 3, 0])


def test_copies_do_not_count_towards_the_exact_limit():
    data = np.random.default_rng(0).integers(0, 2, (200, 4))
    model = Ising.fit(np.tile(data, 12))
    assert (model.method, model.entropy) == ("exact", pytest.approx(Ising.fit(data).entropy))


def uniform_moments(n, mean, correlation):
    return [mean] * n, [[1 if i == j else correlation for j in range(n)] for i in range(n)]


@pytest.mark.parametrize(
    ("means", "second"),
    [
        uniform_moments(1, "1.01", 1),
        uniform_moments(2, "0.9", "0"),
        uniform_moments(3, 0, "-0.34"),
        uniform_moments(8, 0, "-0.2"),
        uniform_moments(5, 0, "-0.21"),
        uniform_moments(7, 0, Fraction(-1, 7) - Fraction(1, 10**20)),
        uniform_moments(13, 0, "-0.08"),
        ([1, "0.2"], [[1, "0.3"], ["0.3", 1]]),
    ],
)
def test_impossible_moments_come_with_a_witness(means, second):
    with pytest.raises(InfeasibleError, match="never negative") as caught:
        Ising.from_moments(means, second)
    n, witness = len(means), caught.value.witness
    x = sympy.symbols(f"x1:{n + 1}")
    products = {x[i] * x[j]: sympy.Rational(second[i][j]) for i in range(n) for j in range(i)}
    known = {1: 1, **dict(zip(x, map(sympy.Rational, means))), **products}
    assert on_states(witness, n).min() >= 0
    assert sum(c * known[term] for term, c in witness.as_coefficients_dict().items()) < 0


def test_a_hair_inside_a_deep_face_is_interior():
    model = Ising.from_moments(*uniform_moments(5, 0, Fraction(-1, 5) + Fraction(1, 10**20)))
    # A sum of 3 or -3 has probability 2.5e-20, in 10 states against 20, and costs 4 J more.
    assert model.status == "interior"
    assert model.J[0, 1] == pytest.approx(np.log(5e-20) / 4, abs=1e-8)


def test_a_tolerance_can_make_moments_possible():
    moments = uniform_moments(5, 0, -0.22)
    assert Ising.from_moments(*moments, tolerance=0.03).status == "interior"
    with pytest.raises(InfeasibleError, match="at most"):
        Ising.from_moments(*moments, tolerance=0.01)


def test_rounding_noise_in_the_matrix_is_allowed():
    noisy = Ising.from_moments([0.1, 0.2], [[1 + 2e-16, 0.3], [0.3 + 1e-15, 1 - 1e-15]])
    assert noisy.J[0, 1] == pytest.approx(Ising.from_moments([0.1, 0.2], [[1, 0.3], [0.3, 1]]).J[0, 1])


@pytest.mark.parametrize(
    ("means", "second", "message"),
    [
        ([0.5, 0.5], [[0.5, 0.2], [0.2, 0.5]], "not covariances"),
        ([0, 0], [[1, 0.2], [0, 1]], "symmetric"),
        ([0, 0], [1, 1], "N by N"),
        ([0, np.nan], np.eye(2), "real number"),
    ],
)
def test_malformed_moments_are_refused(means, second, message):
    with pytest.raises(InputError, match=message):
        Ising.from_moments(means, second)

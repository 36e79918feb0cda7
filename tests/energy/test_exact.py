import logging
import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy.stats import entropy

from maxent_sym import InputError, Ising, Problem, solve
from tests.energy import reference


@pytest.mark.parametrize("n", [1, 2, 5, 11, 14])
@pytest.mark.parametrize(("strength", "ferromagnetic"), [(0.3, 0), (2.5, 0), (0.2, 3)])
def test_planted_models_are_recovered(n, strength, ferromagnetic):
    h, J = reference.planted(n, strength, np.random.default_rng(n), ferromagnetic)
    x = reference.states(n)
    log_partition, p = reference.law(h, J, x)
    for model in Ising.from_moments(*reference.moments(x, p)), Ising.fit(x, weights=p):
        assert model.status == "interior"
        assert max(np.abs(model.h - h).max(), np.abs(model.J - J).max()) < 1e-7
        assert model.log_partition == pytest.approx(log_partition, abs=1e-7)
        assert model.entropy == pytest.approx(entropy(p), abs=1e-10)
        np.testing.assert_allclose(model.probabilities, p, atol=1e-10)


def test_a_chain_past_the_reach_of_brute_force(caplog):
    n, bonds = 24, np.linspace(-1.5, 2, 23)
    correlations = np.eye(n)
    for i, j in zip(*np.triu_indices(n, 1)):
        correlations[i, j] = correlations[j, i] = np.tanh(bonds[i:j]).prod()
    with caplog.at_level(logging.INFO):
        model = Ising.from_moments(np.zeros(n), correlations)
    assert model.status == "interior"
    assert np.abs(model.J - np.diag(bonds, 1) - np.diag(bonds, -1)).max() < 1e-7
    assert model.log_partition == pytest.approx(math.log(2) + np.log(2 * np.cosh(bonds)).sum(), abs=1e-8)
    assert "step 1" in caplog.text


def test_data_of_many_spins_are_met_by_the_draws():
    rng = np.random.default_rng(1)
    data, J = reference.chain(22, 0.5, 5000, rng)
    model = Ising.fit(data)
    assert (model.status, model.approximate) == ("interior", False)
    assert np.abs(model.J - J).max() < 0.12
    assert np.abs(reference.moments(model.sample(100_000, rng=rng))[1] - reference.moments(data)[1]).max() < 0.02


@pytest.mark.parametrize("exponent", [12, 30])
def test_targets_too_near_a_face_for_floats(exponent):
    rare = Fraction(1, 10**exponent)
    x = reference.states(2)
    by_weights = Ising.fit(x, weights=[1, 1, 1, rare])
    m, c = (rare - 1) / (3 + rare), (rare - 1) / (3 + rare)
    for model in by_weights, Ising.from_moments([m, m], [[1, c], [c, 1]]):
        assert model.status == "interior"
        assert model.J[0, 1] == pytest.approx(-exponent * math.log(10) / 4, abs=1e-8)


def test_both_codings_give_one_law():
    data = np.random.default_rng(2).integers(0, 2, (300, 5))
    model = Ising.fit(data)
    p = reference.law(*model.parameters("binary"), (model.states + 1) // 2)[1]
    np.testing.assert_allclose(p, model.probabilities, rtol=1e-10)
    assert model.probability([0, 0, 0, 0, 1]) == model.probability([-1, -1, -1, -1, 1]) == pytest.approx(p[1])
    assert (2 * model.sample(9, rng=3, coding="binary") - 1 == model.sample(9, rng=3)).all()


def test_the_share_of_multi_information():
    x = reference.states(3)
    pairwise = reference.law(*reference.planted(3, 1, np.random.default_rng(0)))[1]
    assert Ising.fit(x, weights=pairwise).multi_information_share == pytest.approx(1)
    assert Ising.fit(x, weights=2 + x.prod(axis=1)).multi_information_share == pytest.approx(0, abs=1e-12)
    assert Ising.fit(x).multi_information_share is None


@pytest.mark.parametrize("tolerance", [0.002, 0.05, "auto", (0.1, 0.01), 5])
@pytest.mark.parametrize("rows", [6, 400])
def test_a_tolerance_meets_the_optimality_conditions(tolerance, rows):
    data = reference.chain(11, 0.8, rows, np.random.default_rng(rows))[0]
    data[:, 3] = 1
    model = Ising.fit(data, tolerance=tolerance)
    target = reference.features(data).mean(axis=0)[1:]
    if tolerance == "auto":
        slack = np.where(np.abs(target) < 1, np.sqrt((1 - target**2) / rows), 2 / rows)
    else:
        slack = np.repeat(np.broadcast_to(tolerance, 2), [11, 55])
    theta = np.append(model.h, model.J[np.triu_indices(11, 1)])
    p = reference.law(model.h, model.J)[1]
    miss = target - (p @ reference.features(model.states))[1:]
    assert model.status == "interior" and (theta == 0).any()
    assert (np.abs(miss) <= slack + 1e-9).all()
    np.testing.assert_allclose(miss[theta != 0], (slack * np.sign(theta))[theta != 0], atol=1e-9)
    assert model.entropy == pytest.approx(entropy(p), abs=1e-8)


def test_certified_digits_match_a_closed_form():
    model = Ising.fit([[0, 0], [0, 1], [1, 0], [1, 1]], weights=[2, 3, 5, 7], digits=50)
    with mpmath.workdps(60):
        odds = mpmath.log(mpmath.mpf(14) / 15)
        assert model.certified and abs(model.J[0, 1] * 4 / odds - 1) < 1e-50
        assert abs(model.parameters("binary").h[0] / mpmath.log(2.5) - 1) < 1e-50
    assert "50 digits" in str(model)


@pytest.mark.parametrize("tolerance", [None, "0.05"])
def test_certified_digits_agree_with_floats(tolerance):
    data = reference.chain(6, 0.4, 200, np.random.default_rng(4))[0]
    data[:, 1] = np.maximum(data[:, 0], data[:, 1])
    rough, fine = (Ising.fit(data, tolerance=tolerance, digits=digits) for digits in (None, 20))
    assert fine.certified and fine.status == rough.status == ("interior" if tolerance else "boundary")
    for coding in "spin", "binary":
        for a, b in zip(rough.parameters(coding), fine.parameters(coding)):
            np.testing.assert_allclose(a, b.astype(float), atol=1e-8)


def test_the_general_solver_agrees():
    model = Ising.from_moments(["1/5", "-1/10"], [[1, "3/10"], ["3/10", 1]])
    problem = Problem(reference.states(2), {"x": "1/5", "y": "-1/10", "x*y": "3/10"}, variables=["x", "y"])
    np.testing.assert_allclose([*model.h, model.J[0, 1]], solve(problem).multipliers, atol=1e-9)


@pytest.mark.parametrize("options", [{}, {"digits": 12}, {"method": "pseudolikelihood"}])
def test_a_model_is_immutable_and_pickles(options):
    data = reference.chain(5, 0.3, 200, np.random.default_rng(5))[0]
    model = Ising.fit(np.column_stack([data, data[:, 0]]), rng=0, **options)
    shown, copy = str(model), pickle.loads(pickle.dumps(model))
    assert str(copy) == shown and (copy.sample(5, rng=1) == model.sample(5, rng=1)).all()
    with pytest.raises(ValueError, match="read-only"):
        copy.J[0, 1] = 0
    with pytest.raises(AttributeError):
        copy.names = ()


@pytest.mark.parametrize(
    ("n", "options", "message"),
    [
        (40, {"method": "exact"}, "at most 36 spins"),
        (20, {"digits": 10}, "up to 14 spins"),
        (3, {"digits": 0}, "whole number"),
        (3, {"method": "guess"}, "Choose one of"),
        (3, {"tolerance": -1}, "positive"),
        (3, {"tolerance": float("nan")}, "real number"),
        (3, {"tolerance": [1, 2, 3]}, "a pair"),
        (1001, {}, "limit is 1,000"),
    ],
)
def test_bad_options_are_refused(n, options, message):
    with pytest.raises(InputError, match=message):
        Ising.fit(np.random.default_rng(0).integers(0, 2, (50, n)), **options)


@pytest.mark.parametrize(
    ("name", "options", "status", "bits", "excluded"),
    [
        ("scotus_rehnquist_1994_2004.csv", {"columns": "Rehnquist:Breyer"}, "interior", 6.040730, []),
        ("house_votes_1984.csv", {"columns": "V1:V16"}, "boundary", 9.555510, [("V4", "V5", "V6")]),
        (
            "spikes15_pattern_counts.csv",
            {"weights": "count"},
            "boundary",
            6.472679,
            [("n2", "n12"), ("n11", "n12")],
        ),
    ],
)
def test_real_data(name, options, status, bits, excluded):
    model = Ising.fit(reference.real_data(name), **options)
    assert (model.status, [each.names for each in model.excluded]) == (status, excluded)
    assert model.entropy / math.log(2) == pytest.approx(bits, abs=5e-7)


def test_a_cold_ferromagnet_shows_its_parameters_with_their_error():
    n, coupling = 21, 0.32
    totals = np.arange(-n, n + 1, 2)
    weights = np.array([math.comb(n, k) for k in range(n + 1)]) * np.exp(coupling * totals**2 / 2)
    pair = (weights @ totals**2 / weights.sum() - n) / (n * (n - 1))
    model = Ising.from_moments(np.zeros(n), np.where(np.eye(n), 1, pair))
    assert model.status == "interior" and 1e-7 < model.error < 1e-4
    assert np.abs(model.J - coupling * (1 - np.eye(n))).max() < 3 * model.error

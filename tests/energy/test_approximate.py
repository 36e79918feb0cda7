import numpy as np
import pytest
from scipy.optimize import minimize

from maxent_sym import InputError, Ising
from tests.energy import reference


def test_pseudo_likelihood_is_maximised():
    data = reference.chain(5, 0.6, 300, np.random.default_rng(0))[0]
    upper = np.triu_indices(5, 1)

    def loss(theta):
        J = np.zeros((5, 5))
        J[upper] = theta[5:]
        return np.logaddexp(0, -2 * data * (theta[:5] + data @ (J + J.T))).sum() / 300

    model = Ising.fit(data, method="pseudolikelihood")
    np.testing.assert_allclose(np.append(model.h, model.J[upper]), minimize(loss, np.zeros(15)).x, atol=1e-4)
    assert (model.status, model.entropy, model.log_partition) == ("interior", None, None)
    with pytest.raises(InputError, match="does not know Z"):
        model.probability(data[0])


def test_two_hundred_spins():
    data, J = reference.chain(200, 0.4, 5000, np.random.default_rng(1))
    model = Ising.fit(data, rng=0)
    assert (model.approximate, model.status) == (True, "unverified")
    assert np.sqrt(np.mean((model.J - J) ** 2)) < 0.025
    assert model.moment_error.sampling_noise == pytest.approx(5000**-0.5, rel=0.02)
    assert model.moment_error.error < model.moment_error.sampling_noise
    assert "approximate" in str(model) and "did not settle" in str(model)


@pytest.mark.parametrize("tolerance", [None, 0.03])
def test_monte_carlo_moves_towards_the_exact_fit(tolerance):
    rng = np.random.default_rng(2)
    # With few rows, pseudo-likelihood and likelihood disagree.
    data = reference.chain(12, 0.4, 90, rng)[0]
    exact, rough, refined = (
        Ising.fit(data, method=method, tolerance=tolerance, rng=0)
        for method in ("exact", "pseudolikelihood", "montecarlo")
    )
    miss = [np.abs(np.append(each.h - exact.h, each.J - exact.J)).max() for each in (rough, refined)]
    assert miss[1] < min(miss[0] / 2, 0.015)
    true_error = reference.law(rough.h, rough.J)[1] @ reference.features(exact.states)
    true_error = np.sqrt(np.mean((true_error - reference.features(data).mean(axis=0))[1:] ** 2))
    assert rough.moment_error.error == pytest.approx(true_error, abs=0.008)


def test_moments_alone_are_fitted_by_monte_carlo(monkeypatch):
    monkeypatch.setattr("maxent_sym.energy.fitting.exact.MAX_SPINS", 9)
    distance = np.abs(np.subtract.outer(np.arange(10), np.arange(10)))
    model = Ising.from_moments(np.zeros(10), np.tanh(0.5) ** distance, rng=0)
    assert model.method == "montecarlo"
    assert np.abs(model.J - 0.5 * (distance == 1)).max() < 0.02


def test_moments_on_a_boundary_are_fitted_by_monte_carlo():
    data = reference.chain(6, 0.3, 3000, np.random.default_rng(3))[0]
    data[:, 1] = np.where(data[:, 4] > 0, -1, data[:, 1])
    model, exact = Ising.from_moments(*reference.moments(data), method="montecarlo", rng=0), Ising.fit(data)
    assert model.status == "boundary" and model.J[1, 4] == -np.inf
    assert pytest.approx(exact.J, abs=0.02) == model.J and model.h == pytest.approx(exact.h, abs=0.02)


def test_a_boundary_is_kept_by_the_fit_and_by_its_draws():
    data = reference.chain(45, 0.3, 3000, np.random.default_rng(3))[0]
    data[:, 10] = np.where(data[:, 20] > 0, -1, data[:, 10])
    data[:, 30] = data[:, 40]
    model = Ising.fit(data, rng=0)
    assert model.status == "boundary"
    assert [each.names for each in model.excluded] == [("x31", "x41"), ("x11", "x21")]
    assert model.J[10, 20] == -model.J[30, 40] == -np.inf and np.isfinite(model.J[:10, :10]).all()
    assert np.isfinite(model.parameters("binary").h[[10, 20]]).all()
    draws = model.sample(2000, rng=0)
    assert (draws[:, 10] + draws[:, 20] < 2).all() and (draws[:, 30] == draws[:, 40]).all()


def test_a_perfect_prediction_shows_no_finite_parameter():
    rng = np.random.default_rng(4)
    x = reference.states(5)
    data = np.hstack([rng.choice(x[np.abs(x.sum(axis=1)) == 1], 2000), rng.choice([-1, 1], (2000, 35))])
    model = Ising.fit(data, rng=0)
    assert model.status == "unverified"
    assert np.isnan(model.J[:5, :5]).sum() == 20 == np.isnan(model.J).sum()


def test_fewer_rows_than_spins_need_a_tolerance():
    data = np.random.default_rng(5).integers(0, 2, (30, 60))
    bare = Ising.fit(data, rng=0)
    assert bare.status == "unverified" and np.isnan(bare.h).all() and "A tolerance" in str(bare)
    assert {*map(tuple, bare.sample(500, rng=0, coding="binary"))} == {*map(tuple, data)}
    assert bare.moment_error.error < 0.002
    model = Ising.fit(data, tolerance="auto")
    assert np.isfinite(model.J).all() and (model.J == 0).mean() > 0.5

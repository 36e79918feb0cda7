import pickle

import numpy as np
import pytest
import sympy
from scipy import stats
from sympy import Interval, Reals, cosh, exp, log, oo, tanh

from maxent_sym import EnergyModel, InputError, Ising, Problem, UndecidedError, solve
from tests.energy import reference

x, a, b, m = sympy.symbols("x a b m")
s, nu = sympy.symbols("s nu", positive=True)


def test_the_gradient_is_symbolic():
    model = EnergyModel(-log(cosh(a * x + b)), [-1, 0, 1])
    assert [sympy.simplify(each) for each in model.gradient] == [-x * tanh(a * x + b), -tanh(a * x + b)]
    assert str(EnergyModel(a * x, [0, 1]).likelihood_gradient[0]) == "-E_data(x) + E_model(x)"
    assert not model.is_linear


@pytest.mark.parametrize("order", [1, 3, 6])
def test_a_linear_energy_reproduces_solve(order):
    data = np.random.default_rng(order).binomial(30, 0.4, 200)
    fit = EnergyModel(-sum(sympy.Symbol(f"a{k}") * x**k for k in range(1, order + 1)), range(31)).fit(data)
    moments = [sympy.Rational(int((data**k).sum()), 200) for k in range(1, order + 1)]
    solution = solve(Problem(range(31), moments=moments))
    assert fit.optimum == "global"
    np.testing.assert_allclose(fit.values, solution.multipliers, rtol=1e-7)
    np.testing.assert_allclose(fit.probabilities, solution.probabilities, atol=1e-9)
    assert fit.entropy == pytest.approx(solution.entropy) == -fit.log_likelihood


def test_a_linear_energy_of_spins_reproduces_ising():
    data = np.random.default_rng(0).integers(0, 2, (200, 2))
    fit, ising = EnergyModel("-h1*x1 - h2*x2 - J*x1*x2", "spins").fit(data), Ising.fit(data)
    np.testing.assert_allclose([fit["h1"], fit["h2"], fit["J"]], [*ising.h, ising.J[0, 1]], atol=1e-9)


def test_a_linear_energy_on_a_boundary_claims_no_optimum():
    assert EnergyModel(a * x + b * x**2, range(1, 7)).fit([3, 4]).optimum == "unconverged"


def test_a_boltzmann_machine_learns_parity_and_pairs_do_not():
    spins, w, c = sympy.symbols("x1:5"), sympy.IndexedBase("w"), sympy.IndexedBase("c")
    energy = -sum(log(2 * cosh(c[k] + sum(w[k, i] * spins[i] for i in range(4)))) for k in range(4))
    states = reference.states(4)
    law = np.where(states.prod(axis=1) > 0, 0.9, 0.1) / 8
    fit = EnergyModel(energy, "spins").fit(states, weights=law)
    np.testing.assert_allclose(fit.probabilities, law, atol=1e-6)
    assert fit.optimum in ("local", "stationary")
    np.testing.assert_allclose(Ising.fit(states, weights=law).probabilities, 1 / 16)


def test_a_normal_law_far_from_the_origin():
    data = np.random.default_rng(1).normal(1000, 3, 300)
    fit = EnergyModel((x - m) ** 2 / (2 * s**2), Reals).fit(data)
    assert fit.optimum == "local" and "another may be better" in str(fit)
    assert fit.values == pytest.approx((data.mean(), data.std()), rel=1e-8)
    assert fit.density(data) == pytest.approx(stats.norm.pdf(data, *fit.values))
    assert stats.kstest(fit.sample(20_000, rng=0), "norm", fit.values).pvalue > 1e-3
    assert pickle.loads(pickle.dumps(fit)).entropy == pytest.approx(stats.norm.entropy(*fit.values))


def test_a_singular_end():
    data = np.random.default_rng(2).gamma(0.3, 200, 300)
    fit = EnergyModel((1 - a) * log(x) + b * x, Interval(0, oo)).fit(data)
    shape, _, scale = stats.gamma.fit(data, floc=0)
    assert fit.values == pytest.approx((shape, 1 / scale), rel=1e-7)
    assert fit.density(-1) == 0


def test_heavy_tails():
    data = np.random.default_rng(3).standard_t(2, 300)
    fit = EnergyModel((nu + 1) / 2 * log(1 + (x - m) ** 2 / (nu * s**2)), Reals).fit(data)
    assert fit.log_likelihood == pytest.approx(stats.t.logpdf(data, fit[nu], fit[m], fit[s]).mean(), abs=1e-9)
    assert fit.log_likelihood >= stats.t.logpdf(data, *stats.t.fit(data)).mean() - 1e-10


def test_a_start_chooses_among_optima():
    model = EnergyModel(log(1 + exp(800 * (x - 20))) - a**2 * x, range(6))
    up, down = (model.fit([3, 4], start={a: start})[a] for start in (1, -1))
    assert up == pytest.approx(-down) and up**2 == pytest.approx(0.37104893808)


def test_a_law_that_cannot_be_normalised_is_not_returned():
    with pytest.raises(UndecidedError, match="does not settle"):
        EnergyModel(a * x, Reals).fit([0, 1, 2])


@pytest.mark.parametrize(
    ("energy", "support", "data", "options", "message"),
    [
        (a * x, range(3), [5], {}, "not in the support"),
        (a * x, Interval(0, 1), [2], {}, "not in the support"),
        (a * x, range(3), [[1, 2]], {}, "2 columns"),
        (a * b, range(3), [1], {}, "at least one of each"),
        (a * log(x), Interval(-1, 1), [0.5], {}, "not a finite real number"),
        (a * x, Interval(0, s), [1], {}, "cannot live on"),
        (a * x, ["u", "v"], ["u"], {}, "cannot live on"),
        (a * sympy.Function("f")(x), range(3), [1], {}, "known functions"),
        ("__import__('os')", range(3), [1], {}, "Cannot read"),
        (a**2 * x, range(3), [1], {"start": {"z": 1}}, "by name or in order"),
        (a**2 * x, range(3), [1], {"method": "guess"}, "Choose one of"),
    ],
)
def test_bad_input_is_refused(energy, support, data, options, message):
    with pytest.raises(InputError, match=message):
        EnergyModel(energy, support).fit(data, **options)


@pytest.mark.parametrize(("centre", "optimum"), [(1, "global"), (10_000, "unconverged")])
def test_features_that_cancel_in_floats_claim_no_optimum(centre, optimum):
    data = np.random.default_rng(1).normal(centre, 0.01, 500)
    fit = EnergyModel("a*x + b*x^2", sympy.Reals).fit(data)
    assert fit.optimum == optimum
    assert optimum != "global" or fit["b"] == pytest.approx(0.5 / data.var(), rel=1e-8)


def test_a_kink_does_not_stop_the_other_parameters():
    data = np.random.default_rng(1).laplace(2, 1, 101)
    centre, width = sympy.Symbol("centre"), sympy.Symbol("width", positive=True)
    fit = EnergyModel(abs(sympy.Symbol("x") - centre) / width, Reals).fit(data, restarts=2)
    assert fit.values == pytest.approx(stats.laplace.fit(data), abs=1e-5)

import math
import pickle
from functools import cache

import numpy as np
import pytest
from scipy import special, stats
from sympy import Rational

from maxent_sym import InputError, Problem, solve

LAWS = {
    "normal": (Problem("Reals", moments=[0, 1]), stats.norm()),
    "far": (Problem("Reals", moments=[10**6, 10**12 + 4]), stats.norm(1e6, 2)),
    "tiny": (Problem("Reals", moments=[0, "1e-40"]), stats.norm(0, 1e-20)),
    "exponential": (Problem("Interval(0, oo)", moments=[3]), stats.expon(0, 3)),
    "laplace": (Problem("Reals", {"Abs(x)": 2}), stats.laplace(0, 2)),
    "pole": (Problem("Interval(0, oo)", moments=["1/2"], prior="1/sqrt(x)"), stats.gamma(0.5)),
    "zero": (Problem("Interval(0, oo)", moments=[3], prior="x^2"), stats.gamma(3)),
    "lomax": (Problem("Interval(0, oo)", {"log(1 + x)": "2/3"}), stats.lomax(1.5)),
    "poisson": (Problem("Naturals0", moments=[3], prior="1/factorial(x)"), stats.poisson(3)),
    "geometric": (Problem("Naturals", moments=[200]), stats.geom(1 / 200)),
    "vast": (Problem("Naturals", moments=[10**9]), stats.geom(1e-9)),
    "binomial": (Problem(range(301), moments=[90], prior="binomial(300, x)"), stats.binom(300, 0.3)),
}
DISCRETE = ["poisson", "geometric", "vast", "binomial"]
CONTINUOUS = [name for name in LAWS if name not in DISCRETE]
MASSES = np.r_[10.0 ** -np.arange(2, 140, 7), np.linspace(0.013, 0.991, 40)]


@cache
def law(name):
    return solve(LAWS[name][0]).distribution


def close(actual, expected, rtol=1e-9):
    np.testing.assert_allclose(actual, expected, rtol=rtol)


@pytest.mark.parametrize("name", CONTINUOUS)
def test_densities_agree_with_their_closed_forms_far_into_both_tails(name):
    ours, known = law(name), LAWS[name][1]
    x = np.r_[known.ppf(MASSES), known.isf(MASSES)]
    for method in "pdf", "logpdf", "cdf", "sf", "logcdf", "logsf":
        close(getattr(ours, method)(x), getattr(known, method)(x))
    close(np.r_[ours.ppf(MASSES), ours.isf(MASSES)], x)
    close(ours.entropy(), known.entropy(), 1e-8)


@pytest.mark.parametrize("name", DISCRETE)
def test_probabilities_agree_with_their_closed_forms(name):
    ours, known = law(name), LAWS[name][1]
    k = np.r_[ours.ppf(MASSES), ours.isf(MASSES)]
    for method in "logpmf", "cdf", "sf":
        close(getattr(ours, method)(k), getattr(known, method)(k))
    close(ours.pmf(k), np.exp(known.logpmf(k)))
    assert (ours.pmf(k + 0.5) == 0).all()
    assert (ours.cdf(k + 0.5) == ours.cdf(k)).all()


@pytest.mark.parametrize("name", DISCRETE)
def test_each_atom_is_the_quantile_of_its_own_cumulative_mass(name):
    ours = law(name)
    k = ours.ppf(np.linspace(0.0001, 0.9999, 3001))
    assert (ours.ppf(ours.cdf(k)) == k).all()
    assert (ours.isf(ours.sf(k)) == k).all()


@pytest.mark.parametrize("name", LAWS)
def test_moments_and_draws(name):
    ours, known = law(name), LAWS[name][1]
    scale = known.ppf(0.9) - known.ppf(0.1)
    assert ours.mean() == pytest.approx(known.mean(), rel=1e-9, abs=1e-9 * scale)
    close(ours.var(), known.var())
    np.testing.assert_allclose(ours.stats("sk"), known.stats("sk"), rtol=1e-7, atol=1e-8)
    draws = ours.rvs((200, 100), random_state=0)
    assert (draws.shape, draws.dtype.kind) == ((200, 100), "i" if name in DISCRETE else "f")
    for x in known.ppf([0.1, 0.5, 0.9]):
        assert (draws <= x).mean() == pytest.approx(known.cdf(x), abs=0.012)


def test_a_pole_at_an_end_other_than_zero():
    ours, known = solve(Problem("Interval(0, 1)", prior="(1 - x)^(-0.95)")).distribution, stats.beta(1, 0.05)
    x = np.linspace(0.01, 0.99, 50)
    for method in "pdf", "cdf", "sf", "ppf":
        close(getattr(ours, method)(x), getattr(known, method)(x))
    close([ours.pdf(1), ours.mean()], [math.inf, known.mean()])


def test_ends_and_what_lies_past_underflow():
    assert [law(name).pdf(0) for name in ("pole", "zero")] == [math.inf, 0]
    close(law("exponential").pdf([-1, 0, math.inf, math.nan]), [0, 1 / 3, 0, math.nan])
    close(law("normal").logpdf([1e4, -1e100]), stats.norm.logpdf([1e4, -1e100]))
    close(law("poisson").logpmf(10**4), stats.poisson.logpmf(10**4, 3))
    steep = solve(Problem(range(2001), moments=[1])).distribution
    close([steep.pmf(2000), steep.logpmf(2000)], [0, -2001 * math.log(2)])


def test_expect_finds_the_mass_on_any_scale():
    close(law("tiny").expect(lambda x: math.cos(1e20 * x)), math.exp(-0.5))
    close(
        law("far").expect(lb=1e6 + 20, conditional=True) - 1e6,
        2 * stats.norm.pdf(10) / stats.norm.sf(10),
        1e-6,
    )
    close(law("poisson").expect(lambda k: 2.0**k), math.exp(3))
    close(law("poisson").expect(lb=1, ub=2, conditional=True), (3 + 9) / (3 + 4.5))
    close(law("vast").expect(), 1e9, 1e-6)


def test_a_power_law_on_whole_numbers():
    ours = solve(Problem("Naturals", moments=[], prior="1/x^2")).distribution
    k = np.array([1, 2, 50, 5000, 1e6, 1e15])
    close(ours.pmf(k), 6 / (math.pi * k) ** 2)
    close(ours.sf(k), 6 / math.pi**2 * special.zeta(2, k + 1))
    assert ours.mean() == math.inf


def test_a_law_that_floats_resolve_poorly_keeps_its_variance():
    ours = solve(Problem("Reals", moments=[10**9, 10**18 + 1])).distribution
    close([ours.mean(), ours.var()], [1e9, 1], 1e-12)


def test_high_orders_whose_float_multipliers_cancel():
    moments = [Rational(1, k + 2) + Rational(1, 2 * k + 2) for k in range(1, 41)]  # Of x + 1/2.
    solution = solve(Problem("Interval(0, 1)", moments=moments))
    x = np.linspace(0, 1, 101)
    close(solution.distribution.pdf(x), x + 0.5)
    close(solution.distribution.cdf(x), (x * x + x) / 2)


def test_points_in_any_order_that_are_not_whole():
    solution = solve(Problem([2.5, -0.1, "1/3"], moments=[1]), digits=20)
    ours, (high, low, middle) = solution.distribution, map(float, solution.probabilities)
    close(ours.pmf([-0.1, 0, 1 / 3, 2.5, 3]), [low, 0, middle, high, 0])
    close(ours.cdf([-1, -0.1, 1, 2.5]), [0, low, low + middle, 1])
    assert set(ours.rvs(500, random_state=1)) == {-0.1, 1 / 3, 2.5}
    close([ours.mean(), ours.expect(), ours.moment(1)], 1)


@pytest.mark.parametrize("support", [range(6), "Naturals0"])
def test_a_boundary_solution(support):
    ours = solve(Problem(support, moments=[2.5, 6.5])).distribution
    close(ours.pmf(range(5)), [0, 0, 0.5, 0.5, 0])
    assert ours.logpmf(1) == -math.inf
    assert ours.ppf([1e-300, 1 - 1e-16]).tolist() == [2, 3]


@pytest.mark.parametrize("name", ["exponential", "poisson", "binomial"])
def test_pickling(name):
    ours = law(name)
    assert pickle.loads(pickle.dumps(ours)).cdf(80) == ours.cdf(80)
    assert pickle.loads(pickle.dumps(ours.dist.law.solution)).distribution.median() == ours.median()


@pytest.mark.parametrize("support", [["a", "b"], [(0, 0), (0, 1)]])
def test_it_needs_one_numeric_variable(support):
    with pytest.raises(InputError, match="one numeric variable"):
        _ = solve(Problem(support)).distribution


def test_a_gap_between_zeros_of_the_prior():
    law = solve(Problem("Interval(-2, 2)", prior="Max(Abs(x) - 1, 0)")).distribution
    assert law.cdf([-1.5, -0.7, 0.7]) == pytest.approx([0.375, 0.5, 0.5])

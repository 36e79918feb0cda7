"""Limits, cases, special functions, convex powers, and the values of integrals and series."""

import pytest
from sympy import (
    Abs,
    Derivative,
    Eq,
    Function,
    Ge,
    IndexedBase,
    Integral,
    Lambda,
    Limit,
    Max,
    Piecewise,
    Sum,
    binomial,
    cos,
    coth,
    digamma,
    erf,
    exp,
    factorial,
    floor,
    gamma,
    log,
    oo,
    pi,
    sign,
    sin,
    sinh,
    sqrt,
    symbols,
    tan,
    tanh,
    zeta,
)

from maxent_sym import check
from maxent_sym.proof.prover import prove
from tests.proof.fuzzing import trial

i, k = symbols("i k", integer=True)
n = symbols("n", integer=True, positive=True)
t, u, y, Z = symbols("t u y Z", real=True)
a = symbols("a", positive=True)
p, q, f = IndexedBase("p", positive=True), IndexedBase("q", positive=True), Function("f")
NORMALISED = Eq(Sum(p[i], (i, 1, n)), 1)

TRUE = {
    "logarithm": (Integral(1 / (1 + y), (y, 0, 1)), log(2)),
    "arctangent": (Integral(1 / (1 + y**2), (y, 0, 1)), pi / 4),
    "dipole": (Integral(exp(a * cos(y)) * sin(y), (y, 0, pi)), 2 * sinh(a) / a),
    "error function": (Integral(exp(-(y**2)), (y, 0, t)), sqrt(pi) * erf(t) / 2),
    "power times logarithm": (Integral(-4 * y * log(y), (y, 0, 1)), 1),
    "Laplace": (Integral(exp(-Abs(y - t) / a), (y, -oo, oo)), 2 * a),
    "gamma": (Integral(y**a * exp(-y), (y, 0, oo)) / gamma(a), a),
    "Poisson": (Sum(k * a**k * exp(-a) / factorial(k), (k, 0, oo)), a),
    "binomial": (Sum(k * binomial(n, k) * a**k * (1 - a) ** (n - k), (k, 0, n)), n * a, a < 1),
    "Renyi": (Limit(log(Sum(p[i] ** a, (i, 1, n))) / (1 - a), a, 1), -Sum(p[i] * log(p[i]), (i, 1, n)), NORMALISED),
    "cases": (Piecewise((t, t > u), (u, True)), Max(t, u)),
    "tangent": (Derivative(tan(t), t), 1 / cos(t) ** 2),
    "digamma": (Derivative(log(gamma(a)), a), digamma(a)),
    "rotor": (Integral(cos(y) ** 2 * sin(y), (y, 0, pi)), sqrt(4) / 3),
    "mean square": (Integral(sin(y) ** 2, (y, 0, 2 * pi)), pi),
    "slope": (Limit(f(t) / t, t, 0), Derivative(f(t), t).subs(t, 0), Eq(f(0), 0)),
    "half a Gaussian": (Integral(exp(-a * y**2), (y, -oo, 0)), sqrt(pi / a) / 2),
    "zeta": (Sum(k ** (-a - 1), (k, 1, oo)), zeta(a + 1)),
    "declared cases": (Integral(Piecewise((1 / a, y < a), (0, True)), (y, 0, 2 * a)), 1),
    "Langevin": (Limit(3 * (coth(t) - 1 / t) / t, t, 0), 1),
    "saturation": (Limit(tanh(a * t), t, -oo), -1),
    "equipartition": (Limit(a / (t * (exp(a / t) - 1)), t, oo), 1),
    "zero point": (Limit(a * coth(a / (2 * t)), t, 0, "+"), a),
    "adjacent": (Integral(f(y), (y, -oo, t)) + Integral(f(y), (y, t, u)), Integral(f(y), (y, -oo, u))),
    "backwards": (Integral(f(y), (y, t, u)), -Integral(f(y), (y, u, t))),
    "scaled": (Integral(a * f(t - a * y), (y, 0, oo)), Integral(f(y), (y, -oo, t))),
    "convolution": (Sum(p[k] * q[n - k], (k, 0, n)), Sum(p[n - k] * q[k], (k, 0, n))),
    "triangle": (Sum(p[i] * q[k], (k, 1, i), (i, 1, n)), Sum(p[i] * q[k], (i, k, n), (k, 1, n))),
    "telescope": (Sum(log(k), (k, 1, n)), log(factorial(n))),
}


@pytest.mark.parametrize("name", TRUE)
def test_a_value_is_proved_and_not_its_double(name):
    lhs, rhs, *hypotheses = TRUE[name]
    assert prove(Eq(lhs, rhs, evaluate=False), hypotheses=hypotheses, seconds=60)
    assert not prove(Eq(lhs, 2 * rhs, evaluate=False), hypotheses=hypotheses, seconds=1)


@pytest.mark.parametrize(
    "name", ["Poisson", "Renyi", "digamma", "Langevin", "saturation", "equipartition", "zero point"]
)
def test_a_value_survives_the_search_and_its_double_is_refuted(name):
    lhs, rhs, *hypotheses = TRUE[name]
    assert check(lhs, rhs, hypotheses=hypotheses, seconds=60)
    assert check(lhs, 2 * rhs, hypotheses=hypotheses, seconds=60).status == "refuted"


@pytest.mark.parametrize(
    ("lhs", "rhs"),
    [
        (Integral(1 / (y - 1) ** 2, (y, 0, 2)), -2),
        (Integral(1 / (y + t) ** 2, (y, 0, 1)), 1 / t - 1 / (1 + t)),
        (Integral(1 / cos(y) ** 2, (y, 0, pi)), 0),
        (Integral(Abs(y - t), (y, 0, 1)), (t**2 + (1 - t) ** 2) / 2),
        (Integral(log(y) / y, (y, 0, 1)), 0),
        (Sum(binomial(n, k) * a**k, (k, 1, n)), (1 + a) ** n),
        (Limit(sign(t) ** 2, t, 0), 0),
        (Limit(Abs(t) / t, t, 0, "-"), 1),
        (Limit(exp(t) / t, t, 0), 1),
        (Limit((1 - cos(t)) / t**2, t, 0), 0),
        (Limit(t, t, 0), t),
        (Limit(t * gamma(t), t, 0), 0),
        (Limit((t + n) * gamma(t), t, -n), 0),
        (Limit((t - pi) / sin(t), t, pi), 0),
        (Limit((t - n * pi) / sin(t), t, n * pi), 0),
        (Limit(cos(t) / (t - 1), t, 1), -sin(1)),
        (Limit((cos(t) + 2 + sin(u)) / t, t, 0), 0),
        (Limit(floor(t) - floor(2 * t), t, 0, "-"), 0),
        (Limit(Limit((exp(t) - 1 - u) / t, t, 0), u, 0), 1),
        (Limit(tanh(u * t), t, oo), 1),
        (Limit(exp(-1 / t), t, 0, "+-"), 0),
        (Limit(sin(t), t, oo), 0),
        (Limit(u * t + 1, t, oo), 1),
        (Integral(f(u * y), (y, -oo, oo)), Integral(f(y), (y, -oo, oo)) / u),
        (Sum(p[2 * k], (k, 1, n)), Sum(p[k], (k, 2, 2 * n)) / 2),
        (Sum(1 / k, (k, 1, oo)), zeta(2)),
        (Piecewise((1, t > 0), (0, True)), Piecewise((1, t >= 0), (0, True))),
        (Piecewise((log(t), t > 1), (t, True)), Piecewise((log(t), t > 1), (Abs(t), True))),
    ],
)
def test_a_trap_is_not_proved(lhs, rhs):
    assert not prove(Eq(lhs, rhs, evaluate=False), seconds=1)


@pytest.mark.parametrize(
    ("lhs", "rhs", "conditions"),
    [
        (Integral(exp(t * y), (y, 0, oo)), -1 / t, {"t < 0"}),
        (Integral(y ** (t - 1) * exp(-u * y), (y, 0, oo)), gamma(t) / u**t, {"t > 0", "u > 0"}),
        (Sum(t**k, (k, 0, oo)), 1 / (1 - t), {"t < 1", "t + 1 > 0"}),
    ],
)
def test_what_convergence_needs_is_a_condition(lhs, rhs, conditions):
    verdict = check(lhs, rhs)
    assert verdict and set(map(str, verdict.conditions)) == conditions


@pytest.mark.parametrize("slope", [Derivative(t * Abs(t), t), Limit(u / (u + t), u, 0)])
def test_a_hypothesis_does_not_rule_out_its_own_kink(slope):
    assert not prove(t**2 > 0, hypotheses=[Ge(slope, 0, evaluate=False)])


def test_random_claims_agree_with_mpmath():
    assert [trial(seed, with_search=False) for seed in range(14)].count("proved and compared") >= 5


POWERS = {
    "Bernoulli": ((1 + a) ** u, 1 + u * a, u > 1),
    "Young": (u * a + 1 - u, a**u, u > 0, u < 1),
    "Tsallis": ((1 - n ** (1 - a)) / (a - 1), (1 - Sum(p[i] ** a, (i, 1, n))) / (a - 1)),
    "Renyi": (log(n), log(Sum(p[i] ** a, (i, 1, n))) / (1 - a)),
    "Renyi's divergence": (log(Sum(p[i] ** a * q[i] ** (1 - a), (i, 1, n))) / (a - 1), 0, Eq(Sum(q[i], (i, 1, n)), 1)),
}


@pytest.mark.parametrize("name", POWERS)
def test_a_power_is_bounded_by_its_tangent(name):
    large, small, *hypotheses = POWERS[name]
    assert prove(Ge(large, small, evaluate=False), hypotheses=[NORMALISED, *hypotheses], seconds=60)


def test_a_limit_reaches_into_definitions_and_captures_nothing():
    assert check(Limit(Z, t, 0), 1, definitions={Z: (exp(t) - 1) / t})
    assert check(f(u), u, definitions={f(t): Limit(t + u, u, 0)})
    assert check(f(u), 0, definitions={f(t): Limit(t + u, u, 0)}).status == "refuted"


@pytest.mark.parametrize("definitions", [{f: Lambda(t, t**2)}, [Eq(f(t), t**2)], Eq(f(t), t**2), [(f(t), t**2)]])
def test_definitions_in_each_style(definitions):
    assert check(Derivative(f(u), u), 2 * u, definitions=definitions)

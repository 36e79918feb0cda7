"""Each bound that the checker relies on encloses a value that mpmath finds independently."""

import random

import mpmath
import numpy as np
import pytest
import sympy
from flint import acb, arb, fmpq
from sympy import Interval, Range, S, oo

from maxent_sym import Problem
from maxent_sym.certify.infinite.charts import V
from maxent_sym.certify.infinite.growth import Tail, TooEarly, UnknownGrowth
from maxent_sym.certify.infinite.integrand import Integrand
from maxent_sym.certify.infinite.mesh import mesh
from maxent_sym.certify.infinite.pieces import elementary
from maxent_sym.certify.infinite.setting import Panel, rule, setting
from maxent_sym.certify.infinite.taylor import LogErfc, NotAnalytic, expand, quotient
from maxent_sym.model.balls import from_mpf
from maxent_sym.model.evaluation import evaluate
from maxent_sym.model.precision import precision

x = sympy.Symbol("x", real=True)
mp = mpmath.MPContext()
mp.dps = 50

SMOOTH = [
    sympy.exp,
    sympy.sin,
    sympy.erf,
    sympy.atan,
    sympy.log,
    sympy.sqrt,
    sympy.tanh,
    sympy.asinh,
    sympy.loggamma,
    lambda u: 1 / u,
    lambda u: u**3,
    lambda u: sympy.exp(-(u**2)),
]
ROUGH = [sympy.Abs, sympy.floor, lambda u: sympy.Mod(u, 3), lambda u: sympy.Piecewise((u, u > 2), (-x, True))]


def random_expression(rng, depth):
    if not depth:
        return x * sympy.Rational(rng.choice([-3, -1, 1, 2, 5]), 2) + rng.randint(-2, 4)
    left = random_expression(rng, depth - 1)
    if rng.random() < 0.6:
        return rng.choice(SMOOTH + ROUGH)(left)
    right = random_expression(rng, depth - 1)
    return left + right if rng.random() < 0.6 else left * right


def random_expressions(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        try:
            expression = random_expression(rng, rng.randint(1, 3))
            plain = elementary(expression)
        except TypeError:  # SymPy refuses to compare a value that is not real.
            continue
        if plain.has(x) and not plain.has(sympy.I, sympy.re, sympy.im, sympy.arg, sympy.zoo, sympy.ITE):
            yield rng, expression, plain


def in_mpmath(expression):
    names = {name: getattr(mp, name) for name in dir(mp) if not name.startswith("_")}
    return sympy.lambdify(x, expression, [names, "mpmath"])


def near(value):
    return from_mpf(mp.mpf(value)) + arb(0, 1e-30) * (1 + abs(from_mpf(mp.mpf(value))))


def test_taylor_coefficients_are_enclosed_throughout_the_box():
    checked = 0
    for rng, expression, plain in random_expressions(1, 150):
        centre, radius, length = rng.uniform(-3, 3), rng.choice([1e-6, 0.01, 0.2]), rng.choice([1, 4])
        box = acb(arb(centre, radius), arb(0, radius) if length > 1 else 0)
        try:
            with precision(128):
                (series,) = expand([plain], {x: [box, acb(1)][:length]}, length)
        except NotAnalytic:
            continue
        point = mp.mpf(centre + 0.99 * rng.uniform(-radius, radius))
        for k, coefficient in enumerate(mp.taylor(in_mpmath(expression), point, length - 1, chop=False)):
            assert series[k].real.overlaps(near(mp.re(coefficient))), (expression, box, k)
        checked += 1
    assert checked > 70


@pytest.mark.parametrize(
    "expression", [sympy.Abs(x), sympy.log(x), 1 / x, sympy.floor(x), sympy.atan(20 * x), sympy.tan(x + 1.5)]
)
def test_a_box_with_a_kink_a_pole_or_a_cut_is_refused(expression):
    box = acb(arb(0.01, 0.1), arb(0, 0.1))
    with precision(64), pytest.raises(NotAnalytic):
        expand([sympy.nsimplify(expression)], {x: [box, acb(1)]}, 2)


def assert_holds_on_tail(expression, plain, start, is_exponential):
    with precision(256):
        expansion = Tail(arb(start), {x: {(1, 0) if is_exponential else (0, 1): fmpq(1)}}).of(plain)
        for v in (arb(start) * factor for factor in (1, 1.37, 2.9, 11.3)):
            value = arb(evaluate(expression, {x: [v.exp() if is_exponential else v]})[0])
            terms = (c * (arb(a) * v.log() + arb(b) * v).exp() for (b, a), c in expansion.items())
            assert sum(terms, arb(0)).overlaps(value), (expression, start, v)


def test_expansions_hold_on_the_whole_tail():
    checked = 0
    for rng, expression, plain in random_expressions(2, 200):
        try:
            assert_holds_on_tail(expression, plain, rng.choice([1, 2, 8]), rng.random() < 0.3)
        except (TooEarly, UnknownGrowth):
            continue
        checked += 1
    assert checked > 75


@pytest.mark.parametrize(
    "prior",
    [
        sympy.exp(-(x**2) / 2) + sympy.exp(-((x - 3) ** 2) / 2),
        sympy.exp(-(x**2)) + 1 / (1 + x**2),
        3 * sympy.exp(-(x**2)) + x * sympy.exp(-(x**2) + 4 * sympy.sin(x)),
    ],
)
def test_the_log_of_a_mixture_has_an_expansion(prior):
    assert_holds_on_tail(sympy.log(prior), sympy.log(prior), 8, False)


@pytest.mark.parametrize(
    ("support", "observable"),
    [
        (Interval(0, sympy.pi), sympy.log(sympy.sin(x))),
        (Interval(0, 1), sympy.sqrt(1 - sympy.cos(x)) + 1 / (sympy.exp(x) - 1) * x),
        (S.Reals, sympy.log(sympy.cosh(x)) + sympy.tanh(x)),
        (S.Reals, sympy.log(1 + x**2) + sympy.atan(x)),
        (S.Reals, sympy.log(sympy.exp(-(x**2)) + sympy.exp(-((x - 3) ** 2)))),
        (Interval(1, oo), sympy.loggamma(50 * x) - 300 * x),
    ],
    ids=str,
)
def test_the_exponent_stays_below_its_bound_on_each_ellipse(support, observable):
    where, rng, checked = setting(Problem(support, {observable: 1})), random.Random(0), 0
    for index, chart in enumerate(where.charts):
        function = sympy.lambdify([V, x], quotient(chart.observables[0]), "mpmath")
        for _ in range(12):
            low, rho, sign = (
                rng.choice([0, 1, 8] if chart.length is None else [0]),
                rng.choice([1, 2, 4]),
                rng.choice([-1, 1]),
            )
            panel = Panel(index, fmpq(low), low + fmpq(1, rng.choice([1, 8])))
            with precision(128):
                local = Integrand(where, [arb(sign)], weighted=False).near(panel)
                bound = float(local.on_ellipse(arb(rho)).exponent)
            for z in rho * np.exp(1j * np.linspace(0, np.pi, 5)) if bound < np.inf else []:
                with mpmath.workdps(60):
                    v = mpmath.mpc(float(local.middle) + float(local.half) * (z + 1 / z) / 2)
                    point = float(chart.origin) + float(chart.stretch) * (
                        mpmath.exp(chart.rate * v) if chart.rate else v
                    )
                    assert sign * mpmath.re(function(v, point)) <= bound + 1e-9 * abs(bound), (panel, rho)
                checked += 1
    assert checked > 30


def rule_total(where, panels, multipliers):
    nodes = rule(where, panels)
    return np.exp(nodes.table.exponents(multipliers) + nodes.log_weights).sum()


@pytest.mark.parametrize("seed", range(12))
def test_a_short_rule_errs_by_no_more_than_its_bound(seed):
    rng = random.Random(seed)
    is_lattice, unit = seed % 2, 400 if seed % 2 else 1
    observables = [x, x**2] if seed % 3 else [sympy.sin(3 * x / unit), sympy.log(2 + x / unit)]
    weights = [rng.uniform(-3, 3) / (unit ** (k + 1) if seed % 3 else 1) for k in range(2)]
    where = setting(Problem(S.Naturals0 if is_lattice else Interval(0, 1), dict.fromkeys(observables, 1)))
    first, second = map(in_mpmath, observables)

    def integrand(t):
        return mp.exp(weights[0] * first(mp.mpf(t)) + weights[1] * second(mp.mpf(t)))

    truth = mp.fsum(map(integrand, range(unit))) if is_lattice else mp.quad(integrand, [0, 0.5, 1])
    with precision(160):
        multipliers, panel = list(map(arb, weights)), Panel(0, fmpq(0), fmpq(unit))
        scale, rate = Integrand(where, multipliers).near(panel).log_error(arb(2))
        assert scale.is_finite()
        for order in 2, 6, 12, 24:
            error = abs(rule_total(where, [panel._replace(order=order)], multipliers) - near(truth))
            assert error < (scale - order * rate).exp()


@pytest.mark.parametrize(
    ("support", "observables", "prior", "multipliers", "omega"),
    [
        (S.Reals, [x, x**2], None, [30, -0.5], lambda: mp.sqrt(2 * mp.pi) * mp.exp(450)),
        (S.Reals, [abs(x - 1)], None, [-2], lambda: 1),
        (S.Reals, [sympy.log(1 + x**2)], None, [-1], lambda: mp.pi),
        (S.Reals, [x**2], x**2, [-0.5], lambda: mp.sqrt(2 * mp.pi)),
        (S.Reals, [sympy.asinh(x), sympy.log(1 + x**2)], None, [1, -1.5], lambda: mp.pi),
        (Interval(0, oo), [x, sympy.log(x)], None, [-1, -0.75], lambda: mp.gamma(0.25)),
        (Interval(0, 1), [sympy.log(x), sympy.log(1 - x)], None, [-0.5, 3], lambda: mp.beta(0.5, 4)),
        (Interval(-1, 1), [x], 1 / sympy.sqrt(1 - x**2), [2], lambda: mp.pi * mp.besseli(0, 2)),
        (Interval(0, 3), [sympy.floor(x)], None, [1], lambda: 1 + mp.e + mp.e**2),
        (S.Naturals, [sympy.log(x)], None, [-2.5], lambda: mp.zeta(2.5)),
        (S.Naturals0, [x], 1 / sympy.factorial(x), [7], lambda: mp.exp(mp.exp(7))),
        (S.Naturals0, [x], None, [-(2**-20)], lambda: -1 / mp.expm1(-(2**-20))),
        (S.Integers, [x**2], None, [-0.25], lambda: mp.jtheta(3, 0, mp.exp(-0.25))),
    ],
)
def test_omega_lies_within_the_error_of_the_mesh(support, observables, prior, multipliers, omega):
    where = setting(Problem(support, dict.fromkeys(observables, 1), prior=prior))
    with precision(160):
        multipliers = list(map(arb, multipliers))
        found = mesh(Integrand(where, multipliers), 30, arb(2) ** -60)
        total = rule_total(where, found.panels, multipliers) + arb(0, found.error + found.beyond)
        assert found.is_rigorous
        assert total.overlaps(near(omega()))
        assert total.rel_accuracy_bits() > 20


@pytest.mark.parametrize("step", [1, 2, 7])
def test_a_rule_on_spaced_points_counts_each_once(step):
    problem = Problem(S.Naturals0, moments=[100]).with_parts(support=Range(0, 1000 * step, step))
    with precision(100):
        assert rule_total(setting(problem), [Panel(0, fmpq(0), fmpq(1000), 12)], [arb(0)]).contains(1000)


@pytest.mark.parametrize("centre", [-40, -3, 0, 2, 5, 300])
def test_the_log_of_erfc_is_enclosed_on_boxes_and_tails(centre):
    radius = abs(centre) / 4 or 0.25
    with precision(128):
        (series,) = expand([LogErfc(x)], {x: [acb(arb(centre, radius), arb(0, 1 / 64)), acb(1)]}, 4)
        for point in centre - radius, centre, centre + radius:
            truth = mp.taylor(lambda u: mp.log(mp.erfc(u)), point, 3)
            assert all(series[k].real.overlaps(from_mpf(truth[k]) + arb(0, 1e-45)) for k in range(4))
        bound = Tail(arb(1), {x: {(0, 1): fmpq(centre or 1)}}).of(LogErfc(x))
        for v in 1, 2, 50:
            value = sum(c * arb(v) ** arb(a) for (_, a), c in bound.items())
            assert value.contains(from_mpf(mp.log(mp.erfc((centre or 1) * v))))

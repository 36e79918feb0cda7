"""Random limits, integrals, cases, special functions and sums, judged by mpmath.

`python -m tests.proof.fuzzing 2000` runs more seeds than the tests do.
"""

import sys
from collections import Counter
from contextlib import suppress
from random import Random

import mpmath as mp
import sympy as sp
from sympy import Abs, Eq, Integral, Limit, Piecewise, Sum, atan, binomial, cos, erf, exp, gamma, log, oo, pi, sin, sqrt

from maxent_sym import check
from maxent_sym.proof.claims import state
from maxent_sym.proof.kernel.rules import assume
from maxent_sym.proof.kernel.terms import OutOfTime, Refusal, time_limit
from maxent_sym.proof.prover import prove
from maxent_sym.proof.tactics.enrichment import evaluated
from maxent_sym.proof.tactics.equations import using
from maxent_sym.proof.writing import Writer

y, t = sp.symbols("y t", real=True)
a, half = sp.Symbol("a", positive=True), sp.S.Half
(i, j), n = sp.symbols("i j", integer=True), sp.Symbol("n", integer=True, positive=True)
x = sp.IndexedBase("x", real=True)
POINTS = [
    {t: 0, a: 1, n: 1},
    {t: -1, a: half, n: 2},
    {t: half, a: 2, n: 3},
    {t: -3 * half, a: 3 * half, n: 4},
    {t: 2, a: 1, n: 2},
]


class NoValue(Exception):
    """The term is undefined here, or mpmath cannot tell."""


def value(term, at):
    try:
        result = _value(term, at)
    except (ZeroDivisionError, ValueError, OverflowError):
        raise NoValue from None
    if isinstance(result, mp.mpc) or not mp.isfinite(result):
        raise NoValue
    return result


def _value(term, at):
    match term:
        case sp.Symbol():
            return mp.mpmathify(at[term])
        case sp.Indexed():
            return mp.sin(1 + value(term.indices[0], at) ** 3) + 2
        case Limit():
            return _limit(term, at)
        case Integral():
            return _integral(term, at)
        case Sum():
            *inner, (index, low, high) = term.limits
            low, high = int(value(low, at)), int(value(high, at))
            if high < low - 1:
                raise NoValue
            body = Sum(term.function, *inner) if inner else term.function
            return mp.fsum(value(body, at | {index: each}) for each in range(low, high + 1))
        case Piecewise():
            return next(value(result, at) for result, test in term.args if test is sp.true or holds(test, at))
        case sp.Derivative() | sp.Subs():
            raise NoValue
    if term.is_Atom:
        return mp.mpmathify(term.evalf(mp.mp.dps + 5)) if term.is_finite else mp.nan
    args = [value(arg, at) for arg in term.args]
    if term.is_Add or term.is_Mul:
        return (mp.fsum if term.is_Add else mp.fprod)(args)
    name = {sp.Pow: "power", Abs: "fabs"}.get(term.func, term.func.__name__)
    return getattr(mp, name)(*args)


def holds(relation, at):
    gap = mp.chop(value(relation.lhs, at) - value(relation.rhs, at), mp.eps * 1000)
    return bool(relation.func(int(mp.sign(gap)), 0))


def _limit(term, at):
    body, name, point, side = term.args
    with mp.workdps(400):
        steps = [mp.mpf(10) ** -digits * (-1 if side.name == "-" else 1) for digits in (30, 40)]
        first, second = (value(body, at | {name: -1 / s if point.is_infinite else value(point, at) + s}) for s in steps)
    if not mp.almosteq(first, second, 1e-9, 1e-9):
        raise NoValue
    return second


def _integral(term, at):
    ((name, low, high),) = term.limits
    low, high = value(low, at), value(high, at)
    cuts = [cut for cut in mp.arange(-4, 4, 0.5) if min(low, high) < cut < max(low, high)]
    path = [low, *sorted(cuts, reverse=bool(high < low)), high]
    total, error = mp.quad(lambda u: value(term.function, at | {name: u}), path, error=True, maxdegree=3)
    if error > 1e-10:
        raise NoValue
    return total


def piece(rng):
    u = rng.choice([y, y, y - 1, 2 * y, y + t, a * y, t * y, 1 - y, y + half])
    test = rng.choice([sp.Lt, sp.Le, sp.Gt, sp.Ge, sp.Eq, sp.Ne])(u, 0)
    forms = [u, u**2, exp(u), exp(u) - 1, exp(-u) + 1, sin(u), cos(u), atan(u), erf(u), log(u), log(1 + u), sqrt(u)]
    forms += [Abs(u), sp.sign(u), sp.tan(u), sp.tanh(u), gamma(u), sp.floor(u), u**t, exp(-a / y)]
    return rng.choice([*forms, Piecewise((rng.choice(forms), test), (rng.choice([0, 1, u]), True))])


def a_limit(rng):
    body = (piece(rng) + rng.choice([0, 0, -1, -piece(rng)])) / (piece(rng) * rng.choice([1, 1, y]))
    return Limit(body, y, rng.choice([0, 0, 0, 1, -1, pi, t, oo, -oo]), rng.choice("+-")), None


def an_integral(rng):
    body = piece(rng) ** rng.choice([1, 1, 1, -1, 2, -2]) * rng.choice([1, 1, y, 1 / y, sin(y)])
    return Integral(body, (y, *rng.sample([0, 0, 1, -1, 2, pi, t, a], 2))), None


def a_case(rng):
    return (piece(rng) * piece(rng)).subs(y, rng.choice([t, a, -a])), None


def a_special_value(rng):
    u, k = rng.choice([t, a, n, -n, -a, n - 1]), rng.randint(-2, 3)
    series = Sum(i ** rng.randint(0, 2) * binomial(n, i) * (u + k) ** i, (i, rng.randint(0, 2), n))
    ratios = [gamma(u + k) / gamma(u), sp.factorial(n + k) / gamma(n), binomial(u, k), (-1) ** (k * n)]
    return rng.choice([series, *ratios, Integral(y ** (u + k) * log(y), (y, 0, a))]), None


def two_sums(rng):
    """A sum, and the same after a change of range that may be off by one."""

    def slip():
        return rng.choice([0, 0, 0, 0, 1, -1])

    def f(k):
        return [x[k], k * x[k], log(x[k] ** 2), 1 / (k + 2), x[k] * x[n - k]][form]

    form, low = rng.randrange(5), rng.randint(0, 2)
    triangle = Sum(f(i) * x[j] ** 2, (j, 1, i + slip()), (i, 1, n))
    return rng.choice(
        [
            (Sum(f(i), (i, low, n)), Sum(f(n + low - i + slip()), (i, low + slip(), n))),
            (Sum(f(i + n), (i, low, n)), Sum(f(i), (i, n + low + slip(), 2 * n + slip()))),
            (Sum(f(i + 1) - f(i), (i, low, n)), f(n + 1 + slip()) - f(sp.S(low + slip()))),
            (triangle, Sum(f(i) * x[j] ** 2, (i, j + slip(), n), (j, 1, n))),
        ]
    )


def two_integrals(rng):
    """An integral that has no antiderivative, and the same after a change of range that may be wrong."""
    f, (low, middle, high) = sp.Lambda(y, t * exp(sin(y)) * piece(rng)), rng.sample([0, 1, -1, t, a, -a], 3)
    slope, shift = rng.choice([1, -1, 2, a, -a]), rng.choice([0, 1, t])
    moved = Integral(f(slope * y + shift), (y, (low - shift) / sp.S(slope), (high - shift) / sp.S(slope)))
    parts = Integral(f(y), (y, low, middle)) + Integral(f(y), (y, *rng.sample([middle, high], 2)))
    return Integral(f(y), (y, low, high)), rng.choice([parts, rng.choice([slope, slope, abs(slope), 1]) * moved])


def _kernels_value(term):
    with suppress(Refusal, OutOfTime), time_limit(2):
        claim = state(Eq(term, 0, evaluate=False), [], None)
        algebra = evaluated(using(map(assume, claim.conditions)), claim.goal.poly).algebra
        if not (poly := algebra.simplify(claim.goal.poly)).height:  # No total is left.
            return Writer(algebra=algebra).term(poly)
    return sp.nan


def trial(seed, with_search=True):
    """Say how far the claim of this seed could be compared, and fail if a verdict on it is wrong."""
    rng = Random(seed)
    kinds = [a_limit, a_limit, an_integral, a_case, a_special_value, two_sums, two_integrals]
    lhs, rhs = kinds[seed % len(kinds)](rng)
    rhs = _kernels_value(lhs) if rhs is None else rhs
    if sp.Tuple(lhs, rhs).has(sp.nan, sp.zoo, sp.I) or lhs == rhs:
        return "unread"
    with mp.workdps(20):
        if with_search and (found := check(lhs, rhs, seconds=1).counterexample):
            at = POINTS[0] | {name: found[name] for name in (t, a, n) if name in found}
            with suppress(NoValue):
                assert lhs.has(x) or not mp.almosteq(value(lhs, at), value(rhs, at), 1e-15, 1e-15), (lhs, rhs, at)
        if not (verdict := prove(Eq(lhs, rhs, evaluate=False), seconds=2)):
            return "not proved"
        stated = [each.formula for each in verdict.conditions if each.formula is not None and not each.ranges]
        outcome = "proved, but not compared"
        for at in POINTS:
            with suppress(NoValue):
                if all(holds(condition, at) for condition in stated):
                    assert mp.almosteq(value(lhs, at), value(rhs, at), 1e-7, 1e-7), (lhs, rhs, at, str(verdict))
                    outcome = "proved and compared"
    return outcome


if __name__ == "__main__":
    print(Counter(map(trial, range(int(sys.argv[1])))))

"""The search by itself: it finds what is false, never refutes what is true, and reports real values."""

import pickle
import time

import pytest
import sympy as sp
from sympy import Abs, Derivative, Eq, Ge, Gt, Integral, Le, Ne, Rational, Sum, exp, log, oo, pi, sqrt

from maxent_sym.proof.definitions import unfold
from maxent_sym.proof.refuter.search import Search
from tests.proof.identities import IDENTITIES

n, i, j = sp.symbols("n i j", integer=True, positive=True)
t, u, y = sp.symbols("t u y", real=True)
a, b = sp.symbols("a b", positive=True)
x, p = sp.IndexedBase("x", real=True), sp.IndexedBase("p", positive=True)
v, w = sp.symbols("v w", cls=sp.IndexedBase, real=True)
f, rho = sp.Function("f"), sp.Function("rho", positive=True)
index = sp.Idx("r", (1, n))
TINY = 1 + Rational(1, 10**40)


def total(term):
    return Sum(term, (i, 1, n))


def eq(lhs, rhs):
    return Eq(lhs, rhs, evaluate=False)


def run(claim, *hypotheses, attempts=400):
    search = Search(claim, hypotheses)
    trial = search.run(attempts, time.monotonic() + 30)
    return search, trial and trial.arena.counterexample(trial.arena.simplest(trial))


LAW, ENTROPY = Eq(total(p[i]), 1), -total(p[i] * log(p[i]))
TILTED = total(x[i] * exp(t * x[i])) / total(exp(t * x[i]))
SOFTMAX = Eq(p[j], exp(x[j]) / total(exp(x[i])))

VALUES = {
    "half a Gaussian": (Integral(exp(-a * y**2), (y, 0, oo)), sqrt(pi / a) / 2),
    "a shifted Gaussian": (Integral(exp(-((y - t) ** 2) / 2), (y, -oo, oo)), sqrt(2 * pi)),
    "a gamma integral": (Integral(y ** (a - 1) * exp(-y), (y, 0, oo)), sp.gamma(a)),
    "a logarithm at one end": (Integral(y * log(y), (y, 0, 1)), Rational(-1, 4)),
    "singular at both ends": (Integral(1 / sqrt(y * (1 - y)), (y, 0, 1)), pi),
    "a slow tail": (Integral(1 / (1 + y**2), (y, -oo, oo)), pi),
    "a kink": (Integral(exp(-Abs(y)), (y, -oo, oo)), 2),
    "a Fermi integral": (Integral(1 / (exp(y) + 1), (y, 0, oo)), log(2)),
    "reversed limits": (Integral(exp(y), (y, 0, -oo)), -1),
    "a moving limit": (
        Derivative(Integral(exp(t * y), (y, 0, t)), t),
        Integral(y * exp(t * y), (y, 0, t)) + exp(t**2),
    ),
    "a derivative past a tail": (Derivative(Integral(exp(-a * y), (y, 0, oo)), a), -1 / a**2),
    "a geometric series": (Sum(exp(-a * i), (i, 0, oo)), 1 / (1 - exp(-a))),
    "a sum of sums": (Sum(x[j], (j, 1, i), (i, 1, n)), total((n + 1 - i) * x[i])),
    "a product": (log(sp.Product(p[i], (i, 1, n))), total(log(p[i]))),
    "a sixth derivative": (Derivative(log(a), (a, 6)), -120 / a**6),
    "a derivative by an entry": (Derivative(total(p[i] ** 2), p[i]), 2 * p[i]),
    "an Idx": (Derivative(Sum(x[index] ** 2, index), x[index]), 2 * x[index]),
    "a function": (Derivative(f(t) ** 2, t), 2 * f(t) * Derivative(f(t), t)),
    "a maximum": (sp.Max(t, u) + sp.Min(t, u), t + u),
    "inverse functions": (sp.tanh(sp.atanh(t / 4)) + sp.sin(sp.asin(t / 4)), t / 2),
}


@pytest.mark.parametrize("name", VALUES)
def test_a_value_survives_and_a_relative_error_of_1e_40_does_not(name):
    lhs, rhs = VALUES[name]
    search, example = run(eq(lhs, rhs), attempts=8)
    assert example is None and search.tried
    assert run(eq(lhs, rhs * TINY))[1] is not None


FALSE = {
    "a negative value": (eq(sqrt(t**2), t),),
    "only at zero": (eq(sp.sign(t) ** 2, 1),),
    "only at one point": (Gt((t - 7) ** 2, 0),),
    "only at n = 1": (Gt(total(p[i]) ** 2, total(p[i] ** 2)),),
    "only from n = 4": (eq(total((i - 1) * (i - 2) * (i - 3) * x[i]), 0),),
    "only for large n": (Le(ENTROPY, 2), LAW),
    "only at repeated points": (Gt(total(x[i] ** 2) * n, total(x[i]) ** 2), Ge(n, 2)),
    "equal transcendental sides": (Gt(log(n), ENTROPY), LAW, Ge(n, 2)),
    "only on a boundary": (Gt(t, u**3 + 5), Ge(t, u**3 + 5)),
    "only far out": (Le(t, 5000), Gt(t, 100)),
    "in a narrow dip": (Ge(a**2 - Rational(37, 5) * a + Rational(1368, 100), 0),),
    "with a mean fixed": (eq(total(p[i] * x[i] ** 2), 4), LAW, Eq(total(p[i] * x[i]), 2)),
    "with an equation to solve": (Gt(t, 1), Eq(t * exp(t), 1)),
    "with a multiplier to find": (eq(t, 0), Eq(TILTED, Rational(9, 2)), Eq(x[i], i), Eq(n, 6)),
    "with a redundant hypothesis": (eq(p[1], x[1]), SOFTMAX, LAW),
    "with rising points": (Le(x[n], 0), Gt(x[i + 1], x[i]), Ge(n, 4)),
    "with spins": (eq(total(x[i]), n), Eq(x[i] ** 2, 1)),
    "with a density": (eq(Integral(y * rho(y), (y, -oo, oo)), 0), Eq(Integral(rho(y), (y, -oo, oo)), 1)),
    "with either case": (Gt(t, 0), sp.Or(t > 1, t < -1)),
    "a difference": (Ne(t**2, 4),),
    "a double integral": (eq(Integral(y * u, (y, 0, 1), (u, 0, 1)), Rational(1, 2)),),
}


@pytest.mark.parametrize("name", FALSE)
def test_what_is_false_is_found(name):
    assert run(*FALSE[name], attempts=2500)[1] is not None


NEVER_REFUTED = {
    "cancellation": (eq((exp(t) + 10**60) - 10**60 * (sp.sin(t) ** 2 + sp.cos(t) ** 2), exp(t)),),
    "a side that is undefined": (eq(log(t**2), 2 * log(t)),),
    "a derivative of what is undefined": (Gt(Derivative(log(t), t), 0),),
    "a derivative at a kink": (eq(Derivative(Abs(t), t) ** 2, 1),),
    "an index past the array": (eq(Derivative(total(x[i]), x[j]), 1),),
    "a rule that fails past a tail": (eq(Derivative(Integral(t**3 * exp(-(t**2) * y), (y, 0, oo)), t), 1),),
    "a divergent integral": (eq(Integral(1 / y, (y, -1, 1)), 5),),
    "a divergent tail": (eq(Integral(1 / y, (y, 1, oo)), 5),),
    "a distant peak": (Gt(Integral(exp(-((y - 1000) ** 2)), (y, -oo, oo)), 1, evaluate=False),),
    "a hypothesis on every index": (eq(x[3], 4 * x[1]), Eq(x[i + 1], 2 * x[i])),
    "a hypothesis on every argument": (eq(Derivative(f(t), t), 2 * t), Eq(f(t), t**2)),
    "a hypothesis on every moment": (
        eq(total(p[i] * x[i] ** 2), 0),
        Eq(total(p[i] * x[i] ** j), w[j]),
        Eq(w[j], 0),
    ),
    "a chain of hypotheses": (eq(w[3], 0), Eq(x[i], p[i] - 1), Eq(p[i], v[i]), Eq(v[i], 1), Eq(w[i], x[i])),
    "an irrational root": (eq(t**4, 4), Eq(t**2, 2)),
    "hypotheses that nearly agree": (eq(t, 5), Eq(t, exp(u)), Eq(t, exp(u) * (1 + Rational(1, 10**200)))),
    "hypotheses with no solution": (eq(t, 5), Eq(exp(u), -(u**2), evaluate=False)),
    "a sign that was assumed": (Gt(a, 1), Eq(a**2, 4)),
    "an even number": (eq(sp.floor(sp.Symbol("k", even=True) / 2 + Rational(1, 3)), sp.Symbol("k", even=True) / 2),),
}


@pytest.mark.parametrize("name", NEVER_REFUTED)
def test_no_false_alarm(name):
    assert run(*NEVER_REFUTED[name], attempts=60)[1] is None


def written_out(formula, example):
    """SymPy's own value of a formula, after its sums are expanded and its derivatives taken."""
    integers = {name: value for name, value in example.items() if getattr(name, "is_integer", False) is True}

    def expand(term, counters):
        if isinstance(term, Sum):
            *inner, (counter, low, high) = term.limits
            body = Sum(term.function, *inner) if inner else term.function
            return sum(expand(body, counters | {counter: sp.S(at)}) for at in range(low, high.xreplace(counters) + 1))
        if term.is_Atom or isinstance(term, sp.Indexed):
            return term.xreplace(counters)
        return term.func(*(expand(arg, counters) for arg in term.args))

    return expand(formula, integers).doit().xreplace(dict(example)).evalf(30)


@pytest.mark.parametrize("identity", IDENTITIES, ids=lambda identity: identity.name)
def test_everyday_identities(identity):
    true, false, *hypotheses = (
        unfold(each, identity.definitions) for each in (identity.true, identity.false, *identity.hypotheses)
    )
    search, example = run(true, *hypotheses, attempts=40)
    assert example is None and search.tried
    example = run(false, *hypotheses)[1]
    assert not false.func(example.difference.evalf(30, chop=True), 0)
    if not false.has(Integral, sp.core.function.AppliedUndef):
        for side, value in zip(false.args, (example.lhs, example.rhs)):
            assert abs(written_out(side, example) - value.evalf(30)) < 1e-20


def test_a_counterexample_meets_its_hypotheses_exactly_and_pickles():
    example = run(*FALSE["with a mean fixed"])[1]
    entries = range(1, example[n] + 1)
    assert sum(example[p[at]] for at in entries) == 1
    assert sum(example[p[at]] * example[x[at]] for at in entries) == 2
    assert pickle.loads(pickle.dumps(example)) == example


def test_a_solved_value_is_right():
    assert abs(run(*FALSE["with an equation to solve"])[1][t] - sp.LambertW(1).evalf(40)) < 1e-30


def test_a_tiny_difference_is_shown():
    assert "they differ by" in str(run(eq(exp(t), exp(t) * TINY))[1])

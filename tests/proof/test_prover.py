"""What the prover proves, with which conditions, and what it must never prove."""

import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sympy
from sympy import (
    Abs,
    Derivative,
    Eq,
    Function,
    Ge,
    Gt,
    Idx,
    IndexedBase,
    Integral,
    KroneckerDelta,
    Le,
    Ne,
    Product,
    Rational,
    Subs,
    Sum,
    Symbol,
    exp,
    factorial,
    log,
    oo,
    pi,
    sqrt,
)

from maxent_sym.errors import InputError
from maxent_sym.proof.check import check
from maxent_sym.proof.definitions import unfold
from maxent_sym.proof.prover import prove
from maxent_sym.proof.verdict import Status
from tests.proof.identities import IDENTITIES
from tests.proof.mutants import mutants

n, m, i, j, k = sympy.symbols("n m i j k", integer=True, positive=True)
size, whole = Symbol("N", integer=True, nonnegative=True), Symbol("d", integer=True)
t, u, c, y = sympy.symbols("t u c y", real=True)
a, b = sympy.symbols("a b", positive=True)
x, z, A = (IndexedBase(name, real=True) for name in "xzA")
p, q, P = (IndexedBase(name, positive=True) for name in "pqP")
f, rho = Function("f"), Function("rho", positive=True)
HALF = Rational(1, 2)


def total(term, index=i, upper=n):
    return Sum(term, (index, 1, upper))


def same(lhs, rhs):
    return Eq(lhs, rhs, evaluate=False)


def conditions(claim, *hypotheses, **options):
    verdict = prove(claim, hypotheses=hypotheses, **options)
    assert verdict.status is Status.PROVED, verdict
    return [str(condition) for condition in verdict.conditions]


def by_name(identity):
    return identity.name


@pytest.mark.parametrize("identity", IDENTITIES, ids=by_name)
def test_the_mutants_of_an_identity_are_not_proved(identity):
    """The tests of `check` prove the identity itself."""
    given = {"hypotheses": identity.hypotheses, "definitions": identity.definitions}
    assert not prove(identity.false, **given, seconds=0.1)
    relation, (lhs, rhs) = identity.true.func, identity.true.args
    if sympy.count_ops(rhs) >= sympy.count_ops(lhs):  # The longer side has more ways to go wrong.
        claims = [relation(lhs, each, evaluate=False) for each in mutants(rhs, 1)]
    else:
        claims = [relation(each, rhs, evaluate=False) for each in mutants(lhs, 1)]
    # A mutant may happen to be true, above all of an inequality. Then no counterexample exists.
    survivors = [claim for claim in claims if prove(claim, **given, seconds=0.05)]
    assert all(check(claim, **given).status is not Status.REFUTED for claim in survivors)
    assert len(survivors) <= (2 if relation is Eq else len(claims) - 1)


NORMALISED = Eq(total(p[i]), 1)
MARGINALS = {p[i]: total(P[i, k], k, m), q[j]: total(P[k, j], k, n)}
BELL = exp(-((y - u) ** 2) / (2 * a**2)) / sqrt(2 * pi * a**2)
FERMI = 1 / (exp(x[i] - u) + 1)
TRUE = {
    "shifted range": (same(Sum(x[whole + 1], (whole, 0, n - 1)), total(x[i])),),
    "term at 0": (same(Sum(x[whole] * t**whole, (whole, 0, m)), x[0] + total(x[k] * t**k, k, m)),),
    "split range": (same(total(x[i], i, n + m), total(x[i]) + Sum(x[i], (i, n + 1, n + m))),),
    "telescope": (same(total(x[i + 1] - x[i]), x[n + 1] - x[1]),),
    "squares": (same(total(i**2), n * (n + 1) * (2 * n + 1) / 6),),
    "finite geometric": (same(Sum(t**whole, (whole, 0, n)), (1 - t ** (n + 1)) / (1 - t)),),
    "geometric mean": (same(Sum(whole * a**whole, (whole, 0, oo)), a / (1 - a) ** 2), a < 1),
    "Poisson": (same(Sum(whole**2 * a**whole / factorial(whole), (whole, 0, oo)), exp(a) * a * (a + 1)),),
    "normal entropy": (same(-Integral(BELL * log(BELL), (y, -oo, oo)), log(2 * pi * sympy.E * a**2) / 2),),
    "half Gaussian": (same(Integral(y**2 * exp(-a * y**2), (y, 0, oo)), sqrt(pi / a**3) / 4),),
    "gamma": (same(Integral(y ** (a - 1) * exp(-b * y), (y, 0, oo)), sympy.gamma(a) / b**a),),
    "Pareto": (same(Integral(a * y ** (-a - 1), (y, 1, oo)), 1),),
    "isothermal work": (same(Integral(1 / y, (y, a, b)), log(b / a)),),
    "Langevin": (same(Integral(y * exp(a * y), (y, -1, 1)), 2 * sympy.cosh(a) / a - 2 * sympy.sinh(a) / a**2),),
    "moving limit": (same(Derivative(Integral(f(y), (y, 0, t**2)), t), 2 * t * f(t**2)),),
    "variation": (same(Derivative(Integral(rho(y) * log(rho(y)), (y, -oo, oo)), rho(u)), log(rho(u)) + 1),),
    "order by induction": (same(Subs(Derivative(total(exp(t * x[i])), (t, k)), t, 0), total(x[i] ** k)),),
    "Fermi variance": (same(Derivative(total(log(1 + exp(u - x[i]))), u, 2), total(FERMI * (1 - FERMI))),),
    "Hessian of entropy": (same(Derivative(total(p[i] * log(p[i])), p[j], p[k]), KroneckerDelta(j, k) / p[k]),),
    "symmetric form": (
        same(Derivative(total(total(A[i, j] * x[i] * x[j], j)), x[k]), 2 * total(A[k, j] * x[j], j)),
        Eq(A[i, j], A[j, i]),
    ),
    "spin": (same(exp(t * u), sympy.cosh(t) + u * sympy.sinh(t)), Eq(u**2, 1)),
    "products": (same(Product(x[i] * z[i], (i, 1, n)), Product(x[i], (i, 1, n)) * Product(z[i], (i, 1, n))),),
    "log of a product": (same(log(Product(p[i] ** x[i], (i, 1, n))), total(x[i] * log(p[i]))),),
    "a float is its decimal": (same(sympy.Add(0.1 * t, 0.2 * t, evaluate=False), 3 * t / 10),),
    "entropy is not negative": (Le(total(p[i] * log(p[i])), 0), NORMALISED),
    "Cauchy-Schwarz": (Le(total(x[i] * z[i]) ** 2, total(x[i] ** 2) * total(z[i] ** 2)),),
    "triangle": (Le(Abs(total(x[i])), total(Abs(x[i]))),),
    "means": (Le(total(log(p[i])) / n, log(total(p[i]) / n)),),
    "Bhattacharyya": (Le(total(sqrt(p[i] * q[i])), 1), NORMALISED, Eq(total(q[i]), 1)),
    "soft maximum": (Le(x[j], log(total(exp(x[i])))),),
    "binary entropy": (Le(-a * log(a) - (1 - a) * log(1 - a), log(2)),),
    "sorted points": (Gt(x[3], x[1]), Gt(x[i + 1], x[i])),
    "a constant": (Le(log(2), Rational(7, 10), evaluate=False),),
}


@pytest.mark.parametrize("name", TRUE)
def test_further_algebra(name):
    claim, *hypotheses = TRUE[name]
    assert prove(claim, hypotheses=hypotheses, seconds=60)
    wrong = Gt(*claim.args, evaluate=False) if isinstance(claim, Le) else same(claim.lhs, 2 * claim.rhs)
    assert not prove(wrong, hypotheses=hypotheses, seconds=0.1)


def test_mutual_information_is_not_negative():
    information = total(total(P[i, j] * log(P[i, j] / (p[i] * q[j])), j, m))
    joint = Eq(total(total(P[i, j], j, m)), 1)
    verdict = prove(Ge(information, 0), hypotheses=[joint], definitions=MARGINALS, seconds=60)
    assert [lemma.name for lemma in verdict.lemmas] == ["Tangent to the logarithm"]


def power(base, exponent):
    return sympy.Pow(base, exponent, evaluate=False)


FALSE = {
    "root of a square": (same(power(t**2, HALF), t),),
    "root of an even power": (same(power(t ** (2 * k), HALF), t**k),),
    "inverse of a real power": (same(power(t**c, 1 / c), t),),
    "peeling term 0 off an empty sum": (Ge(Sum(p[whole], (whole, 0, size - 1)), p[0], evaluate=False),),
    "power of a power": (same(power(t**c, u), t ** (c * u)),),
    "root of a product": (same(power(t * u, HALF), power(Abs(t), HALF) * power(Abs(u), HALF) * sympy.sign(t)),),
    "a real power may be negative": (Gt(t**c, 0),),
    "or zero": (Gt(Symbol("w", nonnegative=True) ** a, 0),),
    "log of a square": (same(log(t**2), 2 * log(Abs(t)) + log(sympy.sign(t) + 2)),),
    "empty sum of positives": (Gt(total(p[i], i, size), 0, evaluate=False),),
    "empty range vouches for nothing": (Gt(t + total(log(t * p[i]), i, size) ** 2, 0, evaluate=False),),
    "peeling an empty sum": (same(total(x[i], i, size), x[1] + Sum(x[i], (i, 2, size + 1))),),
    "delta outside the range": (same(total(KroneckerDelta(i, n + 1) * x[i]), x[n + 1]),),
    "delta of a free index": (same(total(KroneckerDelta(i, j)), 1),),
    "delta on another range": (same(total(total(KroneckerDelta(i, j), j, m)), n),),
    "delta at even points": (same(total(KroneckerDelta(2 * i, j) * x[i]), x[j / 2]),),
    "derivative is the whole sum": (same(Derivative(total(p[i] ** 2), p[i]), total(2 * p[i])),),
    "captured index": (same(Subs(total(x[i] * t), t, z[i]), total(x[i] * z[i])),),
    "term lifted out of a sum": (same(total(exp(x[i]) * x[i]), exp(x[i]) * total(x[i])),),
    "swapped subscripts": (same(total(total(A[i, j] * x[i], j)), total(total(A[j, i] * x[i], j))),),
    "triangular range": (same(total(total(A[i, j], j, i)), total(total(A[i, j], j))),),
    "namesakes": (same(Symbol("s", positive=True), Symbol("s", real=True)),),
    "a hypothesis holds at a point only": (same(Derivative(f(t), t, 2), 0), Eq(Derivative(f(t), t), 0)),
    "nor does a value fix a slope": (same(Derivative(t**2, t), 0), Eq(t, 1)),
    "a size is no general index": (same(x[1], 0), Eq(x[n] + total(z[i]), total(z[i]))),
    "a positive index says nothing of 0": (Gt(x[0], 0), Gt(x[i], 0)),
    "even indices only": (same(x[1], 0), Eq(x[Symbol("e", even=True)], 0)),
    "a parameter's declaration": (same(Subs(Abs(a + 1, evaluate=False), a, -3), -2),),
    "reversed integral": (Ge(Integral(rho(y), (y, t, u)), 0, evaluate=False),),
    "pole inside": (same(Integral(y**-2, (y, -1, 1)), -2),),
    "odd power of a modulus": (same(Integral(Abs(y) ** k, (y, -1, 1)), (1 + (-1) ** k) / (k + 1)),),
    "jump under an integral": (same(Derivative(Integral(sympy.sign(y - t), (y, -1, 1)), t), 0),),
    "kink under an integral": (same(Derivative(Integral(Abs(y - t), (y, -oo, oo)), t, 2), 0),),
    "growing geometric series": (same(Sum(a**whole, (whole, 0, oo)), 1 / (1 - a)), a > 1),
    "growing exponential": (same(Integral(exp(a * y), (y, 0, oo)), -1 / a),),
    "a real symbol that is also a bound index": (same(total(x[t], t) + power(-1, 2 * t), total(x[i]) + 1),),
    "complex symbol": (Ge(Symbol("w", complex=True) ** 2, 0, evaluate=False),),
    "tiny error": (same(exp(t) * (1 + Rational(1, 10**40)), exp(t)),),
    "strict Gibbs": (Gt(total(p[i] * log(p[i] / q[i])), 0), NORMALISED, Eq(total(q[i]), 1)),
}


@pytest.mark.parametrize("name", FALSE)
def test_a_trap_is_not_proved(name):
    claim, *hypotheses = FALSE[name]
    assert prove(claim, hypotheses=hypotheses, seconds=0.5).status is Status.UNDECIDED


def test_sympys_quartic_integral_is_never_trusted():
    integral = Integral(exp(-(y**4) + t * y**2), (y, -oo, oo))
    assert not prove(same(integral, integral.xreplace({t: -t})))
    assert prove(same(Derivative(integral, t), Integral(y**2 * integral.function, (y, -oo, oo))))


def test_conditions_are_collected_before_anything_cancels():
    assert conditions(same(sympy.Mul(t, 1 / t, evaluate=False), 1)) == ["Ne(t, 0)"]
    assert conditions(same((t**2 - 1) / (t - 1), t + 1)) == ["Ne(t, 1)"]
    assert conditions(same(x[j] / z[j], t), definitions={x[i]: t * z[i]}) == ["Ne(z[j], 0)"]
    assert conditions(same(log(t**2), 2 * log(t))) == ["t > 0"]
    assert conditions(same(log(t**2), 2 * log(Abs(t)))) == ["t**2 > 0"]
    assert conditions(same(sqrt(t * u), sqrt(t) * sqrt(u))) == ["t >= 0", "u >= 0"]
    assert conditions(same(Derivative(Abs(t), t), sympy.sign(t))) == ["Ne(t, 0)"]
    assert conditions(same(Derivative(Abs(t) ** 3, t), 3 * t * Abs(t))) == ["Ne(t, 0)"]
    assert conditions(same(log(a * b), log(a) + log(b))) == []
    assert conditions(same(log(t**2), 2 * log(t)), t > 1) == []


def test_conditions_on_ranges_and_indices():
    slope = Derivative(total(p[i] ** 2), p[j])
    assert conditions(same(slope, 2 * p[j])) == ["n >= j"]
    assert conditions(same(slope, 2 * p[j]), j <= n) == []
    assert conditions(same(total(1, i, Symbol("M")), Symbol("M"))) == ["M is an integer", "M >= 0"]
    assert conditions(same(total(1 / size, i, size), 1)) == ["Ne(N, 0)"]
    first, second = Idx("i", (1, n)), Idx("j", (1, n))
    assert conditions(same(Derivative(Sum(p[first] ** 2, first), p[second]), 2 * p[second])) == []
    (condition,) = prove(same(total(log(2 * x[i])), n * log(2) + total(log(x[i])))).conditions
    assert (condition.formula.rel_op, condition.ranges) == (">", ((i, 1, n),))


def test_an_integral_is_split_only_under_a_stated_condition():
    verdict = prove(same(Integral(f(y) + rho(y), (y, 0, 1)), Integral(f(y), (y, 0, 1)) + Integral(rho(y), (y, 0, 1))))
    assert {str(condition) for condition in verdict.conditions} == {
        f"Integral({name}(y), (y, 0, 1)) converges absolutely" for name in ("f", "rho")
    }
    assert [lemma.name for lemma in verdict.lemmas] == ["Linearity and Fubini's theorem"]


@pytest.mark.parametrize(
    ("claim", "hypotheses"),
    [
        (same(t, u), [t > 0, t < 0]),
        (same(t, 7), [Eq(t, 1), Eq(t, 2)]),
        (same(t, u), [Eq(total(p[i]), -1, evaluate=False)]),
        (same(log(t), log(-t)), []),
        (same(Derivative(total(p[i] ** 2), p[j]), 2 * p[j]), [j > n]),
    ],
)
def test_contradictions_prove_nothing(claim, hypotheses):
    verdict = prove(claim, hypotheses=hypotheses)
    assert verdict.status is Status.UNDECIDED
    assert "rule out" in verdict.hint


def test_definitions_capture_no_index():
    definitions = {p[i]: x[i] / total(x[j], j), c: z[i]}
    assert prove(same(total(p[j], j), 1), definitions=definitions)
    assert prove(same(total(c), n * z[i]), definitions=definitions)
    assert not prove(same(total(c), total(z[i])), definitions=definitions)
    assert unfold(total(p[j] * c, j), definitions).subs(n, 2).doit().simplify() == z[i]


def test_a_defined_function_is_differentiated_before_its_argument_goes_in():
    slope = Function("slope")
    definitions = {f(t): t**3, slope(t): Derivative(f(t), t)}
    assert prove(same(slope(2 * t), 12 * t**2), definitions=definitions)
    assert unfold(slope(2 * t), definitions).doit() == 12 * t**2


@pytest.mark.parametrize(
    ("claim", "definitions", "complaint"),
    [
        (same(t, u), {t: u + 1, u: 2 * t}, "circular"),
        (same(t, u), {x[1]: 0}, "Cannot define"),
        (same(t, u), {t: "u"}, "Give a SymPy expression"),
        (same(x[i, j], 0), {x[i]: 0}, "has 2 arguments"),
        (same(Integral(c, (y, 0, 1)), c), {c: y}, "as a function of y"),
        (same(Derivative(u, t), 0), {t: 1 / a}, "is defined"),
        (t + 1, None, "not a relation"),
    ],
)
def test_bad_input_is_named(claim, definitions, complaint):
    with pytest.raises(InputError, match=complaint):
        prove(claim, definitions=definitions)


def test_an_undecided_claim_shows_what_remains():
    assert prove(same(total((x[i] + 1) ** 2), total(x[i] ** 2) + n)).remainder == 2 * total(x[i])
    assert "quotient of smooth terms" in prove(Ne(sympy.Limit(f(t), t, oo), 1, evaluate=False)).hint


@pytest.mark.parametrize(
    "expression",
    [
        power(sum(sympy.symbols("v:12")), 40),
        power(2, 10**12),
        power(t + 1, 10**9),
        Derivative(log(total(exp(t * x[i] + f(t)))), t, 60),
        total(total(total(A[i, j] * A[j, k], k, 120), j, 120), i, 120),
    ],
)
def test_it_returns_in_any_thread_however_large_the_claim(expression):
    with ThreadPoolExecutor(1) as pool:
        started = time.monotonic()
        verdict = pool.submit(prove, same(expression, u), seconds=0.2).result()
    assert verdict.status is Status.UNDECIDED
    assert time.monotonic() - started < 20  # Without a limit, each of these takes hours.


def test_verdicts_pickle():
    verdict = prove(
        same(Derivative(Integral(f(y) * exp(t * y), (y, 0, 1)), t), Integral(y * f(y) * exp(t * y), (y, 0, 1)))
    )
    assert verdict and pickle.loads(pickle.dumps(verdict)) == verdict

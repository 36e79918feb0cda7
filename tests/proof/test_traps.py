"""Claims that tempt the kernel to prove a falsehood, or the search to refute a truth."""

import pytest
import sympy
from sympy import (
    Abs,
    Derivative,
    Eq,
    Function,
    IndexedBase,
    Integral,
    KroneckerDelta,
    Ne,
    Piecewise,
    Product,
    Rel,
    Subs,
    Sum,
    Symbol,
    asin,
    cos,
    exp,
    log,
    oo,
    sin,
    sqrt,
)

from maxent_sym.errors import InputError
from maxent_sym.proof.check import check
from maxent_sym.proof.definitions import unfold
from maxent_sym.proof.prover import prove
from maxent_sym.proof.refuter.search import Search

i, j, k, n = sympy.symbols("i j k n", integer=True, positive=True)
t, u, y, Z = sympy.symbols("t u y Z", real=True)
a, other_t = Symbol("a", positive=True), Symbol("t", positive=True)
other_n = Symbol("n", integer=True, nonnegative=True)
x, A, p = (IndexedBase(name, real=True) for name in "xAp")
f, h = Function("f", real=True), Function("h", positive=True)


def total(summand, low=1, high=n):
    return Sum(summand, (i, low, high))


def case(name, lhs, relation, rhs, *hypotheses, definitions=None):
    claim = Rel(lhs, rhs, relation, evaluate=False)
    return pytest.param(claim, {"hypotheses": hypotheses, "definitions": definitions}, id=name)


def at_ones(expression):
    return Subs(expression, (t, u), (1, 1))


BOLTZMANN = {p[i]: exp(t * x[i]) / Z, Z: total(exp(t * x[i]))}
RISING = x[i + 1] > x[i]

FALSE = [
    case(
        "ranges spelt alike", Sum(A[i, j], (i, 1, n), (j, 1, other_n)), "==", Sum(A[j, i], (i, 1, n), (j, 1, other_n))
    ),
    case("merged variables", at_ones(Derivative(t**2 * u, t)), "==", at_ones(Derivative(t**2 * u, u))),
    case("points spelt alike", Subs(f(u), u, t), "==", Subs(f(u), u, other_t)),
    case("a defined parameter", f(u), "==", 4, definitions={t: 2, f(t): t**2}),
    case("a moving kink", Derivative(Integral(Abs(y - x[1]) * h(y), (y, -oo, oo)), x[1], 2), "==", 0),
    case("a kink in a known function", Derivative(Integral(Abs(sin(y) - t), (y, 0, 7)), t, 2), "==", 0),
    case("a smooth kink", Derivative(t * Abs(t), t), ">", 0),
    case("a factor of 0", Derivative(Product(x[i], (i, 1, n)), x[j]) ** 2, ">", 0),
    case("no domination", Subs(Derivative(Integral(t**3 * y / (t**2 + y**2) ** 2, (y, 0, 1)), t), t, 0), "==", 0),
    case("a divergent constant", Integral(1 / log(1 + y), (y, 0, 1)), ">=", 0),
    case("a growing integrand", Integral(exp(a * y), (y, 0, oo)), ">", 0),
    case("a growing summand", total((1 + a) ** i, 0, oo), ">", 0),
    case("a pole at an end", Integral(y**-2, (y, 0, a)), ">", 0),
    case("a complex constant", asin(2) ** 2, ">=", 0),
    case("a first term that is undefined", total(1 / x[i], 2) * KroneckerDelta(x[1], 0), "==", 0),
    case("a first term that is missing", total(log(i - 1), 2), "==", total(log(i))),
    case("two angles", sin(t) ** 2 + cos(u) ** 2, "==", 1),
    case("two entries compared", x[j], "==", x[k], x[j] >= x[k]),
    case("falling", x[1], ">", x[2], RISING),
]

TRUE = [
    case("a chain of steps", x[n], ">=", x[1], RISING),
    case("a recurrence", x[6], "==", x[1] + 5, Eq(x[i + 1], x[i] + 1)),
    case("doubling", x[8], "==", 8 * x[1], Eq(x[2 * i], 2 * x[i])),
    case("every entry of a definition", p[2], ">", 0, p[i] > 0, definitions={p[i]: t + u * i}),
    case("every value of a definition", Integral(f(y), (y, 0, 1)), ">=", 0, f(y) >= 0, definitions={f(y): t + u * y}),
    case("an integral in a hypothesis", t, ">=", 0, f(y) >= 0, Eq(Integral(f(y), (y, 0, 1)), t)),
    case("a bound at every point", t, ">=", 1, f(y) >= 1, Eq(Integral(f(y), (y, 0, 1)), t)),
    case("a scaled argument", Integral(f(2 * y), (y, 0, 1)), ">=", 0, f(2 * y) >= 0),
    case("a piece that is one point", Derivative(Piecewise((0, Eq(t, 0)), (t, True)), t), "==", 1),
    case("weak and strict", t, ">", 0, t >= 0, Ne(t, 0)),
    case("weak for all, strict for one", total(x[i]), ">", 0, x[n] > 0, x[i] >= 0),
    case(
        "hypotheses that SymPy confuses",
        t,
        "==",
        0,
        *(Eq(at_ones(Derivative(f(t, u), v)), w) for v, w in ((t, 0), (u, 0))),
        Eq(t, at_ones(Derivative(f(t, u), u))),
    ),
]

PROVABLE = [
    case("the first term", total(x[i] * t**i), "==", x[1] * t + total(x[i] * t**i, 2)),
    case("the last term", total(x[i] * t**i), "==", x[n] * t**n + total(x[i] * t**i, 1, n - 1)),
    case("the first quotient", total(log(x[i]) / i), "==", log(x[1]) + total(log(x[i]) / i, 2)),
    case("a variance", total(p[i] * x[i] ** 2), ">=", total(p[i] * x[i]) ** 2, definitions=BOLTZMANN),
    case("the circle", total(sin(x[i]) ** 2 + cos(x[i]) ** 2), "==", n),
    case("two entries compared", exp(x[j]), ">", exp(x[k]), x[j] > x[k]),
    case("symmetry", total(A[j, i]) + A[j, k], "==", total(A[i, j]) + A[k, j], Eq(A[j, k], A[k, j])),
    case("rising", x[j + 2], ">", x[j], RISING),
    case("a defined parameter", f(u), "==", u**2, definitions={t: 2, f(t): t**2}),
    case("a strict slope", Derivative(sqrt(a) + log(t), a), ">", 0),
]


@pytest.mark.parametrize(("claim", "given"), FALSE)
def test_the_kernel_does_not_prove(claim, given):
    assert not prove(claim, **given)


@pytest.mark.parametrize(("claim", "given"), TRUE)
def test_the_search_does_not_refute(claim, given):
    assert Search(claim, **given).run(60, float("inf")) is None


@pytest.mark.parametrize(("claim", "given"), PROVABLE)
def test_proved(claim, given):
    assert check(claim, **given)


def test_a_function_that_is_positive_by_hypothesis_can_be_a_counterexample():
    assert check(Integral(y * f(y), (y, -1, 1)) >= 0, hypotheses=[f(y) > 0]).status == "refuted"


def test_a_hypothesis_that_compares_two_entries_says_nothing_of_others():
    assert check(total(x[i]), n * x[j] + x[j] - x[k], hypotheses=[Eq(x[j], x[k])]).status == "refuted"


def test_a_condition_does_not_hide_an_empty_sum():
    assert check(total(1 / other_n, 1, other_n), 1).counterexample[other_n] == 0


@pytest.mark.parametrize("integrand", [Z, Derivative(Z, t)])
def test_an_integral_over_a_symbol_in_a_definition_is_an_error(integrand):
    claim = Eq(Integral(integrand, (t, 0, 1)), 7)
    for attempt in (prove, unfold):
        with pytest.raises(InputError, match="Define it as a function of t"):
            attempt(claim, definitions={Z: t**2})

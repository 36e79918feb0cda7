"""Each closed form is integrated or summed numerically, with nothing taken from the table that gave it."""

import pickle
from dataclasses import replace

import mpmath
import pytest
import sympy
from sympy import Interval, Rational, S, Symbol, cos, exp, log, oo, pi, sin, symbols

from maxent_sym.model.problem import Problem
from maxent_sym.symbolic.closed_forms.families import families
from maxent_sym.symbolic.closed_forms.recognition import closed_form, is_consistent

x, a, b = symbols("x a b")
sigma = Symbol("sigma", positive=True)
HALF_LINE = Interval(0, oo)
AT = {a: Rational(3, 10), b: Rational(1, 2), sigma: Rational(7, 5)}

FORMS = [
    ("uniform", Problem(Interval(a, b))),
    ("uniform", Problem(range(7), prior=3)),
    ("two-state", Problem([0, 1], moments=[a])),
    ("two-state", Problem([1, -1], {exp(x): 1 + a}, prior=[2, 5])),
    ("saturated", Problem([-1, 0, 1], moments=[a, b], prior="2^x")),
    ("geometric", Problem(S.Naturals0, moments=[a])),
    ("geometric", Problem(sympy.Range(3, oo), {2 * x + 1: 7 + b})),
    ("Poisson", Problem(S.Naturals0, moments=[sigma], prior="1/factorial(x)")),
    ("Poisson", Problem(S.Naturals0, moments=[3], prior="exp(-2)*2^x/gamma(x + 1)")),
    ("binomial", Problem(range(9), moments=[sigma], prior="binomial(8, x)")),
    ("exponential", Problem(HALF_LINE, moments=[sigma])),
    ("exponential", Problem(Interval(a, oo), moments=[b], prior="3*exp(-x)")),
    ("exponential", Problem(Interval(-oo, 1), moments=[a])),
    ("half-normal", Problem(HALF_LINE, {x**2: sigma})),
    ("gamma", Problem(HALF_LINE, moments=[sigma], prior=x**3)),
    ("Rayleigh", Problem(HALF_LINE, {x**2: b}, prior=x)),
    ("chi", Problem(HALF_LINE, {x**2: sigma}, prior=x**4)),
    ("Poisson", Problem(sympy.Range(2, oo), moments=[3], prior="1/factorial(x - 2)")),
    ("Maxwell-Boltzmann", Problem(HALF_LINE, {x**2 / 2: sigma}, prior=4 * pi * x**2)),
    ("normal", Problem(S.Reals, {x**2: a**2 + sigma**2, x: a})),
    ("normal", Problem(S.Reals, {x + x**2: 3, (x - 1) ** 2: sigma}, prior="exp(-x^2)")),
    ("normal", Problem(S.Reals, {(x - 3) ** 2: b})),
    ("Laplace", Problem(S.Reals, {abs(x): b})),
    ("Laplace", Problem(S.Reals, {abs(-2 * x): b, x: a / 2})),
    ("log-normal", Problem(HALF_LINE, {log(x) ** 2: b, log(x**2): a})),
    ("Pareto", Problem(Interval(sigma, oo), {log(x): b})),
    ("Pareto", Problem(Interval(2, oo), {log(x / 2): a}, prior="1/x")),
    ("gamma", Problem(HALF_LINE, {log(x): a, x: sigma + a})),
    ("gamma", Problem(Interval(1, oo), {log(x - 1): a, x: 3}, prior="x - 1")),
    ("beta", Problem(Interval(0, 1), {log(1 - x): -b, log(x): -sigma + a})),
    ("beta", Problem(Interval(-1, 2), {log(2 - x): b, log(x + 1): 0})),
    ("von Mises", Problem(Interval(-pi, pi), {sin(x): -a, cos(x): b})),
    ("truncated exponential", Problem(Interval(0, 2), moments=[b])),
]


def total(problem, term):
    context = mpmath.MPContext()
    if problem.is_finite:
        return float(sum(term.subs(x, point) for point in problem.support))
    support, function = problem.support.subs(AT), sympy.lambdify(x, term, "mpmath")
    if isinstance(support, sympy.Range):
        return float(sum(function(context.mpf(point)) for point in support[:120]))
    kinks = [0] if support == S.Reals else []
    return float(context.quad(function, [float(support.start), *kinks, float(support.end)]))


@pytest.mark.parametrize(("name", "problem"), FORMS, ids=[name for name, _ in FORMS])
def test_a_closed_form_meets_the_constraints_and_is_exponential(name, problem):
    form = closed_form(problem)
    assert form.name == name
    assert all(condition.subs(AT) for condition in form.conditions)
    values = dict(AT)
    if form.unknowns:
        start = [-2 if name.startswith("truncated") else 2] * len(form.unknowns)
        equations = [(each.lhs - each.rhs).subs(AT) for each in form.equations]
        values.update(zip(form.unknowns, sympy.nsolve(equations, form.unknowns, start)))
    prior, law = problem.prior or S.One, form.density.subs(values)
    if isinstance(law, sympy.Tuple):
        law = sympy.interpolate(list(zip(problem.support, law)), x)
    if not isinstance(prior, sympy.Expr):
        prior = sympy.interpolate(list(zip(problem.support, prior)), x)
    exponent = sum(each * c.observable for each, c in zip(form.multipliers, problem.constraints))
    log_ratio = (exponent - form.log_partition).subs(values)

    def close(value):
        return pytest.approx(float(sympy.sympify(value).subs(values).doit(deep=False).evalf()), abs=1e-7)

    assert total(problem, law) == close(1)
    for constraint in problem.constraints:
        assert total(problem, law * constraint.observable) == close(constraint.low)
    assert total(problem, (law - prior * exp(log_ratio)) ** 2) == close(0)
    assert total(problem, -law * log_ratio) == close(form.objective)
    entropy = form.entropy.subs(values).replace(
        lambda each: isinstance(each, sympy.Sum | sympy.Integral), lambda each: total(problem, each.function)
    )
    assert total(problem, -law * (log_ratio + log(prior))) == close(entropy)


def test_the_normal_law_reads_as_in_a_textbook():
    speed = Symbol("speed", real=True)
    form = closed_form(Problem(S.Reals, {speed**2: a**2 + sigma**2, speed: a}, variables=[speed]))
    assert form.multipliers == (-1 / (2 * sigma**2), a / sigma**2)
    assert form.entropy == (log(2 * pi * sigma**2) + 1) / 2
    assert form.density.free_symbols == {speed, a, sigma}
    assert form.conditions == ()
    assert pickle.loads(pickle.dumps(form)) == form


def test_a_file_may_name_parameters(tmp_path):
    path = tmp_path / "problem.toml"
    path.write_text('support = "Reals"\nparameters = ["a", "b"]\nmoments = ["a", "b"]\n')
    assert closed_form(Problem.from_file(path)).conditions == (b > a**2,)


def test_an_unknown_takes_no_name_of_the_problem():
    alpha = Symbol("alpha")
    form = closed_form(Problem(HALF_LINE, {x: alpha, log(x): 0}))
    assert [unknown.name for unknown in form.unknowns] == ["a"]


def test_labelled_states_have_a_closed_form():
    form = closed_form(Problem(["up", "down"], {(1, 0): "1/3"}))
    assert (form.multipliers, form.density) == ((-log(2),), (Rational(1, 3), Rational(2, 3)))


@pytest.mark.parametrize(
    "problem",
    [
        Problem(range(1, 7), moments=[4.5]),
        Problem(S.Reals),
        Problem(S.Reals, moments=[0]),
        Problem(S.Reals, moments=[1, 1]),
        Problem(S.Reals, moments=[0, 1, 0, 4]),
        Problem(S.Reals, {x: 0, 2 * x: 0}),
        Problem(HALF_LINE, moments=[-1]),
        Problem(HALF_LINE, moments=[1, 3]),
        Problem(HALF_LINE, moments=[(1, 2)]),
        Problem(HALF_LINE, moments=[1], prior="1/(1 + x)"),
        Problem(HALF_LINE, moments=[1], prior="-exp(-x)"),
        Problem(HALF_LINE, {log(x): 1}),
        Problem(HALF_LINE, {x: 1, log(x): 0}),
        Problem(HALF_LINE, {(x + 1) ** 100_000: 2}),
        Problem(Interval(2, oo), {log(x / 2): "1e-12"}),
        Problem(Interval(0, pi), {cos(x): 0.1, sin(x): 0.5}),
        Problem(S.Integers, moments=[0, 1]),
        Problem([0, 1], moments=[1]),
        Problem([0, 1], moments=[0.5], prior=[0, 1]),
        Problem([-1, 1], {x**2: 1}),
    ],
    ids=repr,
)
def test_no_closed_form_is_claimed_where_none_holds(problem):
    assert closed_form(problem) is None


def test_a_mistake_in_the_table_is_caught():
    y = sympy.Dummy(positive=True)
    for family in families(HALF_LINE, y, [], S.One):
        assert is_consistent(family)
        assert not is_consistent(replace(family, density=2 * family.density))
        doubled = {name: 2 * value for name, value in family.parameters.items()}
        assert not is_consistent(replace(family, parameters=doubled))

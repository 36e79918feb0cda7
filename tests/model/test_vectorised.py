"""Quick values of observables, against the rigorous ones."""

import random

import numpy as np
import pytest
from flint import arb

from maxent_sym import InputError, Problem
from maxent_sym.model.evaluation import balls
from maxent_sym.model.precision import precision
from maxent_sym.model.tabulation import approximate, tabulate

GRID = [(a / 10, b) for a in range(-6, 7) for b in range(-3, 4)]
FORMS = [
    *("({} + {})", "({} - {})", "({} * {})", "({})^3", "Max({}, {})", "Abs({})", "sin({})", "exp(-({})^2)"),
    *("({} < {})", "({} >= {})", "floor({})", "sign({})", "Piecewise(({}, x + y > 0.3), ({}, True))"),
    *("KroneckerDelta({}, {})", "log(1 + ({})^2)", "sqrt(Abs({}))"),
]


def expression(rng, depth):
    if not depth:
        return rng.choice(["x", "y", "x", "y", "0.1", "0.3", "(3*x)", "(10*x)", "(y/10)", "2"])
    return rng.choice(FORMS).format(expression(rng, depth - 1), expression(rng, rng.randrange(depth)))


@pytest.mark.parametrize("kind", [np.float64, np.longdouble])
def test_stated_errors_hold_even_at_ties(kind):
    rng, checked = random.Random(0), 0
    for _ in range(40):
        try:
            problem = Problem(GRID, {expression(rng, 2 + checked % 2): 0})
            observable = problem.constraints[0].observable
            with precision(200):
                truths = balls(tabulate(problem, observable))
        except (InputError, IndexError):
            continue
        values, errors = approximate(problem, observable, kind)
        with precision(200):
            for value, error, truth in zip(values, errors, truths):
                top, bottom = value.as_integer_ratio()
                assert not abs(arb(top) / bottom - truth) > 2 * float(error), observable
        checked += 1
    assert checked > 25


def test_an_underflow_does_not_decide_a_comparison():
    problem = Problem(range(100), {"exp(-x^2) > exp(-x^2 - 1)*sin(x)": 1})
    assert approximate(problem, problem.constraints[0].observable).values.tolist() == [1] * 100


def test_masked_values_are_refused():
    with pytest.raises(InputError, match="masked"):
        Problem(range(3), moments=[1], prior=np.ma.array([1.0, 2.0, 3.0], mask=[0, 1, 0]))


@pytest.mark.parametrize("inner", ["50*sign(3*x - 0.3)", "10^20*(3*x - 0.3)"])
def test_a_flat_function_does_not_hide_a_doubtful_argument(inner):
    """In floats, 3 * 0.1 exceeds 0.3."""
    problem = Problem([k / 10 for k in range(100)], {f"tanh({inner})": 0.5})
    assert approximate(problem, problem.constraints[0].observable).values[:3].tolist() == [-1, 0, 1]

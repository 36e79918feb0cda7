import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import pytest
import sympy
from sympy import Integral, Interval, Rational, S, Sum, exp, log, oo, symbols

from maxent_sym import solve
from maxent_sym.errors import InputError
from maxent_sym.model.problem import Problem
from maxent_sym.symbolic.derivation import derive

x, y = symbols("x y")
DIE = Problem(range(1, 7), moments=[4.5])


def gaps(equations, values):
    return [float((each.lhs - each.rhs).subs(values).doit()) for each in equations]


def test_the_die_is_written_out():
    derivation = derive(DIE)
    (multiplier,) = derivation.multipliers
    assert derivation.partition_function == sum(exp(face * multiplier) for face in range(1, 7))
    assert derivation.dual == log(derivation.partition_function) - Rational(9, 2) * multiplier
    assert sympy.nsolve(derivation.triple, [multiplier], [0.3])[0] == pytest.approx(0.371048938081)


def test_the_first_order_conditions_are_the_derivatives_of_the_primal():
    derivation = derive(Problem([1, 2, 5], {log(x): 1}, moments=[3], prior=[1, 2, 3]))
    in_p, *in_multipliers = derivation.first_order_conditions
    (index,) = derivation.probability.indices
    for place in (1, 2, 3):
        slope = derivation.primal.diff(derivation.probability.subs(index, place))
        assert sympy.expand(slope - in_p.lhs.subs(index, place)) == 0
    unknowns = (derivation.mass_multiplier, *derivation.multipliers)
    assert [derivation.primal.diff(v) for v in unknowns] == [each.lhs - each.rhs for each in in_multipliers]


@pytest.mark.parametrize(
    "problem",
    [
        DIE,
        Problem(np.linspace(0.01, 2, 90), {log(x): -0.2}, moments=[1], prior="x^2"),
        Problem(range(-20, 21), {x > 3: 0.2, tuple(range(41)): 22}, prior=[0, *range(40)]),
        Problem([(0, 0), (0, 1), (1, 0), (1, 1)], {x: (0.2, 0.4), x * y: (0.1, oo)}),
        Problem(["a", "b", "c"], {(1, 2, 4): 2}, prior=[1, 0, 3]),
    ],
    ids=repr,
)
def test_the_expressions_agree_with_the_lambdified_functions(problem):
    derivation = derive(problem)
    point = [-0.4, 0.3][-len(derivation.multipliers) :]
    at, functions = dict(zip(derivation.multipliers, point)), derivation.lambdify("numpy")
    assert float(log(derivation.partition_function).subs(at)) == pytest.approx(functions.log_partition(point))
    assert float(derivation.dual.subs(at)) == pytest.approx(functions.dual(point))
    if not problem.constraints[0].is_range:
        assert gaps(derivation.triple, at) == pytest.approx(list(functions.gradient(point)))
        slopes = [float(derivation.dual.diff(each).subs(at)) for each in derivation.multipliers]
        assert slopes == pytest.approx(list(functions.gradient(point)))


def test_a_long_sum_is_not_cut_off_at_a_small_term():
    derivation = derive(Problem(range(-100, 101), {x**2: 9}))
    omega = derivation.partition_function.subs(derivation.multipliers[0], -1)
    assert float(omega) == pytest.approx(np.exp(-(np.arange(-100, 101) ** 2)).sum())


def test_the_size_of_the_expressions_does_not_grow_with_the_points():
    small, large = (derive(Problem(np.arange(n) / 4, moments=[1, 2, 5])) for n in (50, 1_000_000))
    for name in "primal", "dual", "triple", "partition_function":
        assert len(str(getattr(large, name))) == len(str(getattr(small, name)).replace("50)", "1000000)"))
    assert pickle.loads(pickle.dumps(small.dual)) == small.dual


def test_many_indicators_stay_one_sum():
    derivation = derive(Problem(range(100), {x > k: 1 - k / 50 for k in range(1, 40)}))
    assert len(derivation.dual.atoms(sympy.Piecewise)) == 39


def test_a_range_holds_the_mean_at_the_end_that_binds():
    derivation = derive(Problem(range(1, 7), {x: (4.5, 5), x**2: (10, 40)}))
    first, second = derivation.multipliers
    assert derivation.dual.coeff(abs(first)) == Rational(1, 4)
    assert gaps(derivation.triple, {first: 0.37104893808103, second: 0}) == pytest.approx([0, 0], abs=1e-12)
    assert gaps(derivation.triple, {first: 0, second: 0})[0] == pytest.approx(-1)


def test_a_one_sided_range_forbids_one_sign():
    derivation = derive(Problem(range(1, 7), {x: (None, 3)}))
    assert derivation.dual.subs(derivation.multipliers[0], 1) is oo


@pytest.mark.parametrize(
    ("problem", "kind", "omega"),
    [
        (Problem(S.Naturals0, moments=[2], prior="1/factorial(x)"), Sum, exp(exp(-1))),
        (Problem(Interval(0, oo), moments=[2], prior="x^3"), Integral, 6),
        (Problem(Interval(0, 1) * Interval(0, oo), {x + y: 2}), Integral, 1 - exp(-1)),
    ],
)
def test_infinite_supports_give_series_and_integrals(problem, kind, omega):
    derivation = derive(problem)
    assert isinstance(derivation.partition_function, kind)
    value = derivation.partition_function.subs(derivation.multipliers[0], -1).doit()
    assert float(value) == pytest.approx(float(omega))
    assert derivation.primal.has(derivation.probability)


def test_the_problems_names_are_not_captured():
    target = sympy.Symbol("lambda_1")
    derivation = derive(Problem(range(40), {"i": target}, variables="i"))
    assert derivation.dual.free_symbols == {target, *derivation.multipliers}
    assert derivation.multipliers[0].name == "theta_1"


def test_the_general_case_has_symbolic_sizes():
    assert {"n", "m"} <= set(map(str, derive().dual.free_symbols))
    assert derive(continuous=True, prior=True, powers=False).triple.has(Integral)
    assert derive().closed_form is None


def test_a_derivation_is_immutable_and_picklable():
    derivation = derive(DIE)
    assert pickle.loads(pickle.dumps(derivation)).dual == derivation.dual
    assert pickle.loads(pickle.dumps(derivation)) == derivation
    with pytest.raises(FrozenInstanceError):
        derivation.dual = 0


def test_bad_input_is_named():
    with pytest.raises(InputError, match="Give a Problem"):
        derive("die.toml")
    with pytest.raises(InputError, match="leave them out"):
        derive(DIE, prior=True)
    with pytest.raises(InputError, match="log"):
        _ = derive(Problem([0, 1, 2], {log(x): 0})).dual


@pytest.mark.parametrize(
    "problem",
    [Problem(range(1, 7), moments=[7]), Problem(range(1, 7), moments=[3.5, 12.3]), Problem(S.Reals, moments=[1, 0.5])],
)
def test_infeasible_targets_are_not_taken_for_feasible(problem):
    derivation = derive(problem)
    assert derivation.prove().conditions
    for words in str(derivation.prove()), derivation.text():
        assert "does not show that any distribution meets these targets" in " ".join(words.split())


def test_a_certified_solution_discharges_the_interior_condition():
    problem = Problem(range(1, 7), {x: 3, log(x): 1})
    derivation, solution = derive(problem), solve(problem, digits=10)
    assert derivation.prove().conditions and not derivation.prove(solution).conditions
    assert "No condition remains." in " ".join(derivation.text(solution).split())

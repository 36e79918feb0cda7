"""Products of intervals, against closed forms, the certified solver on an interval, and independent quadrature."""

import math
import pickle
from itertools import combinations_with_replacement, product

import mpmath
import numpy as np
import pytest
import sympy
from sympy import Abs, Interval, Matrix, Rational, S, digamma, exp, log, oo, pi, sqrt
from typer.testing import CliRunner

from maxent_sym import InfeasibleError, InputError, NoMaximizerError, Problem, UndecidedError, solve
from maxent_sym.certify.checker import refutes
from maxent_sym.certify.witness import Combination
from maxent_sym.cli.main import app

x, y, z = sympy.symbols("x y z")
LINE, HALF, UNIT = S.Reals, Interval(0, oo), Interval(0, 1)
PLANE, QUADRANT, SQUARE = LINE**2, HALF**2, UNIT**2
STANDARD = {x: 0, y: 0, x**2: 1, y**2: 1}
TEN = sympy.Integer(10)


def agrees(found, expected, digits=9):
    return list(found) == pytest.approx([float(each) for each in expected], rel=10.0**-digits, abs=0)


def normal(mean, covariance):
    """The constraints, the multipliers and the entropy of a normal law."""
    variables, mean, covariance = (x, y, z)[: len(mean)], Matrix(mean), Matrix(covariance)
    inverse, pairs = covariance.inv(), list(combinations_with_replacement(range(len(mean)), 2))
    constraints = dict(zip(variables, mean))
    constraints |= {variables[j] * variables[k]: covariance[j, k] + mean[j] * mean[k] for j, k in pairs}
    multipliers = [*inverse * mean, *(-inverse[j, k] / (1 + (j == k)) for j, k in pairs)]
    return constraints, multipliers, log((2 * pi * sympy.E * covariance).det()) / 2


@pytest.mark.parametrize(
    ("support", "mean", "covariance"),
    [
        (PLANE, [1, 2], [[2, 1], [1, 3]]),
        (PLANE, [0, 0], [[1, 0], [0, 4]]),
        (PLANE, [10**9, -3 * 10**7], [[2, 1], [1, 3]]),
        (PLANE, [TEN**-30, 5], [[TEN**-60, TEN**-31], [TEN**-31, 1]]),
        (PLANE, [1, 2], [[1, 1 - TEN**-12], [1 - TEN**-12, 1]]),
        (QUADRANT, [100, 90], [[1, 1 - TEN**-4], [1 - TEN**-4, 1]]),
        (SQUARE, [S(1) / 3, S(1) / 2], [[TEN**-10, 0], [0, TEN**-8]]),
        (LINE**3, [1, 2, 3], [[2, 1, 0], [1, 3, 1], [0, 1, 2]]),
    ],
)
def test_two_moments_give_the_normal_law(support, mean, covariance):
    constraints, multipliers, entropy = normal(mean, covariance)
    solution = solve(Problem(support, constraints))
    assert agrees([*solution.multipliers, solution.entropy], [*multipliers, entropy])
    assert agrees([solution.log_partition], [entropy + Matrix(multipliers).dot(list(constraints.values()))])
    assert agrees([solution.density(*mean)], [exp(Rational(len(mean), 2) - entropy)])
    assert not solution.certified


def dirichlet(*shapes):
    return dict(zip((log(x), log(y), log(1 - x - y)), (digamma(a) - digamma(sum(shapes)) for a in shapes)))


@pytest.mark.parametrize(
    ("support", "constraints", "prior", "multipliers"),
    [
        (QUADRANT, {x: 3, log(x): digamma(3), y: 0.5, log(y): digamma(S.Half)}, None, [-1, 2, -1, -0.5]),
        (HALF * UNIT, {x: 1, log(y): -log(4), log(1 - y): -log(4)}, None, [-1, -0.5, -0.5]),
        (SQUARE, dirichlet(2, 3, S.Half), "x + y < 1", [1, 2, -0.5]),
        (QUADRANT, {log(x) ** 2: 1, log(y) ** 2: 1, log(x) * log(y): 0.5}, 1 / (x * y), [-2 / 3, -2 / 3, 2 / 3]),
        (PLANE, {Abs(x): 2, Abs(y - x): 0.001}, None, [-0.5, -1000]),
        (PLANE, {sqrt(x**2 + y**2): 4}, None, [-0.5]),
        (PLANE, {x**2 + y**2: 2e-12}, None, [-5e11]),
        (LINE * Interval(1, oo), {Abs(x): 10**5, log(y): 0.5}, None, [-1e-5, -3]),
        (PLANE, {x**2 + y**2: 2e12}, None, [-5e-13]),
        (PLANE, {x**4: 1, (y - 2 * x) ** 4: 2}, None, [-1 / 4, -1 / 8]),
        (PLANE, {log(1 + x**2 + y**2): "2/3"}, None, [-2.5]),
        (Interval(1, oo) * HALF, {log(x): 2, y: 1}, None, [-1.5, -1]),
        (PLANE, {y: 2}, exp(-((x - 10**5) ** 2 + y**2) / 2), [2]),
        (PLANE, {x**2: 1, y**2: 2, x**2 + y**2: 3}, None, [-0.5, -0.25, 0]),
        (PLANE, {x: (1, 2), y: (-1, 1), x**2: (0, 5), y**2: (None, 2)}, None, [0.25, 0, -0.125, -0.25]),
        (QUADRANT, {x: 2, y: 4, x * y: 8}, None, [-0.5, -0.25, 0]),
        (PLANE, STANDARD | {x * y: 0, x**4: 3, x**2 * y**2: 1}, None, [0, 0, -0.5, -0.5, 0, 0, 0]),
    ],
)
def test_closed_forms(support, constraints, prior, multipliers):
    assert agrees(solve(Problem(support, constraints, prior=prior)).multipliers, multipliers)


def test_independent_coordinates_match_the_certified_solver():
    first, second = {x: 0, x**2: 1, x**3: 0.3, x**4: 2}, {y: 0.3, sympy.erf(y): 0.3}
    parts = [solve(Problem(LINE, first), digits=15), solve(Problem(UNIT, second, variables=y), digits=15)]
    solution = solve(Problem(LINE * UNIT, first | second))
    assert agrees(solution.multipliers, [*parts[0].multipliers, *parts[1].multipliers])
    assert agrees([solution.entropy], [parts[0].entropy + parts[1].entropy])


@pytest.mark.parametrize(
    ("side", "size", "order"), [(LINE, 2, 4), (LINE, 2, 6), (Interval(-1, 1), 2, 6), (Interval(-1, 1), 3, 4)]
)
def test_mixed_moments_recover_a_random_exponent(side, size, order):
    rng, variables = np.random.default_rng(0), (x, y, z)[:size]
    powers = [each for each in product(range(order + 1), repeat=size) if 0 < sum(each) <= order]
    monomials = [math.prod(map(pow, variables, each)) for each in powers]
    exponent = -(sum(each**2 for each in variables) ** (order // 2)) / 4
    exponent += sum(rng.uniform(0.02, 0.04) * rng.choice([-1, 1]) * each for each in monomials)
    nodes, weights = (
        (np.linspace(-6, 6, 241), np.full(241, 0.05)) if side == LINE else np.polynomial.legendre.leggauss(24)
    )
    moments = np.exp(sympy.lambdify(variables, exponent)(*np.meshgrid(*[nodes] * size, indexing="ij")))
    for _ in variables:
        moments = np.tensordot(moments, weights[:, None] * nodes[:, None] ** np.arange(order + 1), (0, 0))
    targets = [moments[each] / moments.flat[0] for each in powers]
    solution = solve(Problem(side**size, dict(zip(monomials, targets))))
    assert agrees(solution.multipliers, map(sympy.Poly(exponent).coeff_monomial, monomials), digits=8)
    assert agrees([solution.log_partition], [math.log(moments.flat[0])])


@pytest.mark.parametrize(("place", "width"), [(50, 1), (1, TEN**-3)])
def test_a_second_mode_of_the_prior_is_not_missed(place, width):
    prior = exp(-(x**2)) + exp(-(((x - place) / width) ** 2)) / width
    assert agrees([solve(Problem(LINE * UNIT, {y: 0.5}, prior=prior)).log_partition], [log(4 * pi) / 2])


def test_a_zero_that_algebra_does_not_show_has_a_bound():
    solution = solve(Problem(PLANE, {x: 0, x**2: 1, y**2: 1, x * y: 0.5}))
    assert solution.multipliers[0] == 0
    assert 0 < solution.errors.multipliers[0] < 1e-12
    assert "shown as 0" in str(solution)


@pytest.mark.parametrize(
    ("support", "constraints"),
    [
        (PLANE, STANDARD | {x * y: 2}),
        (PLANE, {x**2: 1, y**2: 1, x * y: 1 + TEN**-40}),
        (PLANE, {x: 0, y: 0, x**2: 0, y**2: 1, x * y: 0.1}),
        (LINE**3, {x**2: 1, y**2: 1, z**2: 1, x * y: 0.9, y * z: 0.9, x * z: -0.9}),
        (PLANE, {x: (2, 3), x**2: (0, 1), y**2: 1}),
        (PLANE, {x**2: 1, y**2: 1, x**2 + y**2: 3}),
        (PLANE, {(x - y) ** 2: -1}),
        (SQUARE, {x: 2, y: 0.5}),
        (SQUARE, {x: 0.5, y: 0.5, x * y: 0.6}),
        (SQUARE, {sympy.cos(x + y): 0.99, x: 0.5}),
        (QUADRANT, {x: 1, log(x): 1, y: 1}),
    ],
)
def test_infeasible_targets_have_a_witness(support, constraints):
    problem = Problem(support, constraints)
    with pytest.raises(InfeasibleError) as caught:
        solve(problem)
    assert caught.value.combination.greatest_mean(problem) < 0
    grid = np.meshgrid(*(np.linspace(float(max(s.inf, -9)), float(min(s.sup, 9)), 31) + 1e-12 for s in support.sets))
    assert np.min(sympy.lambdify(problem.variables, caught.value.witness)(*grid)) > -1e-9


@pytest.mark.parametrize(
    ("support", "observable"),
    [
        (PLANE, x * y),
        (PLANE, x**2 + y**2 - 2.001 * x * y),
        (QUADRANT, (x - y) ** 2 - TEN**-9),
        (SQUARE, (x - 0.3) ** 2 + sympy.sin(y - 0.7) ** 2 - TEN**-9),
        (QUADRANT, 10**12 - x * y**3),
    ],
)
def test_the_checker_rejects_false_witnesses(support, observable):
    assert not refutes(Problem(support, {observable: -1}), Combination(S.Zero, (S.One,)))


@pytest.mark.parametrize(
    ("support", "constraints", "supremum"),
    [
        (PLANE, {x: 0, x**2: 1}, math.inf),
        (PLANE, {x: 0, y: 1, x * y: 3}, math.inf),
        (PLANE, {Abs(x - y): 1}, math.inf),
        (UNIT * HALF, {}, math.inf),
        (PLANE, STANDARD | {x * y: 1}, -math.inf),
        (SQUARE, {x: 0}, -math.inf),
        (QUADRANT, {x: 1, y: 1, x * y: 1 + TEN**-30}, 2),
        (PLANE, STANDARD | {x * y: 0, x**4: 4}, math.log(2 * math.pi * math.e)),
        (PLANE, STANDARD | {x * y: 0, x**2 * y: 0.001}, math.log(2 * math.pi * math.e)),
    ],
)
def test_no_maximiser(support, constraints, supremum):
    with pytest.raises(NoMaximizerError) as caught:
        solve(Problem(support, constraints))
    assert caught.value.supremum == pytest.approx(supremum)


@pytest.mark.parametrize("kurtosis", [4, 3 + TEN**-9, 3 + TEN**-30])
def test_no_density_rests_on_a_cut_off(kurtosis):
    with pytest.raises((NoMaximizerError, UndecidedError)):
        solve(Problem(PLANE, {x**2: 1, x**4: kurtosis, (y - x) ** 2: 1}))


def test_expectations():
    solution = solve(Problem(PLANE, normal([1, 2], [[2, 1], [1, 3]])[0]))
    observables = ["x*y + 1", (x - 1) ** 4, exp(x), Abs(y - x - 1), "x > 1", (x - 1) ** 3]
    assert agrees(map(solution.expectation, observables), [4, 12, exp(2), sqrt(6 / pi), 0.5, 0])
    with pytest.raises(UndecidedError, match="may not exist"):
        solution.expectation(exp(x**4 / 10**6))
    heavy = solve(Problem(Interval(1, oo) * UNIT, {log(x): "2/3"}))
    assert agrees([heavy.expectation(x), heavy.density(4, 0.5), heavy.density(0, 0)], [3, 1.5 / 32, 0])
    with pytest.raises(UndecidedError, match="may not exist"):
        heavy.expectation(x**2)


@pytest.mark.parametrize("formulation", ["primal", "triple"])
def test_formulations(formulation):
    assert agrees(solve(Problem(QUADRANT, {x: 2, y: 4}), formulation=formulation).multipliers, [-0.5, -0.25])


def test_digits():
    problem = Problem(QUADRANT, {x: 3, y: 4})
    solution = solve(problem, digits=12)
    assert isinstance(solution.entropy, mpmath.mpf)
    assert agrees(solution.multipliers, [-1 / 3, -1 / 4], digits=12)
    assert not solution.certified
    for options in {"digits": 13}, {"digits": 50}, {"backend": "flint"}:
        with pytest.raises(InputError, match="solved in floats"):
            solve(problem, **options)


def test_bad_functions():
    with pytest.raises(InputError, match="no real value"):
        solve(Problem(PLANE, {log(x): 1, y**2: 1}))
    with pytest.raises(InputError, match="prior is negative"):
        solve(Problem(SQUARE, {x: 0.5}, prior=x - y))
    with pytest.raises(UndecidedError, match="only along planes"):
        solve(Problem(PLANE, {x: 0.1}, prior="x**2 + y**2 < 1"))


def test_pickling_and_the_command(tmp_path):
    path = tmp_path / "plane.toml"
    path.write_text('support = "Reals^2"\n[constraints]\n"x^2" = 1\n"y^2" = 4\n')
    solution = pickle.loads(pickle.dumps(solve(Problem.from_file(path))))
    assert agrees([solution.density(0, 0)], [1 / (4 * pi)])
    result = CliRunner().invoke(app, ["solve", str(path)])
    assert result.exit_code == 0
    assert "-0.125000000" in result.output
    assert "Not certified" in result.output

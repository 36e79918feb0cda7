import math
import pickle
from pathlib import Path

import mpmath
import numpy as np
import pytest
import sympy
from sympy import Interval, S, log, oo

from maxent_sym import InfeasibleError, InputError, Problem, grade, solve

COIN = Problem([0, 1], moments=["1/3"])  # The multiplier is -ln 2, and Omega is 3/2.
LN2 = math.log(2)
CASES = Path(__file__).parents[1] / "cases"


@pytest.mark.parametrize("sign", [1, -1])
def test_every_figure_for_a_coin_in_either_convention(sign):
    theirs = -LN2 * (1 + 1e-4)
    heads = 1 / (1 + math.exp(-theirs))
    mark = grade(COIN, [sign * theirs])
    assert mark.sign == sign
    assert mark.digits == pytest.approx(4, abs=1e-6)
    assert mark.probability_digits == pytest.approx(-math.log10(1 - 3 * heads))
    assert mark.distance == pytest.approx(1 / 3 - heads) == mark.residual == -mark.residuals[0]
    assert mark.relative_residual == pytest.approx((1 / 3 - heads) * math.sqrt(3))
    divergence = heads * math.log(3 * heads) + (1 - heads) * math.log(1.5 * (1 - heads))
    assert mark.divergence == pytest.approx(divergence, rel=1e-5)
    assert mark.condition == pytest.approx(1)
    assert mark.sensitivity == pytest.approx((1 / 3) / (2 / 9) / LN2)
    assert mark.residual_digits == pytest.approx(4, abs=1e-3)
    assert str(pickle.loads(pickle.dumps(mark))) == str(mark)


def test_a_stated_sign_is_kept():
    assert grade(COIN, [LN2], sign=1).digits == 0
    assert grade(COIN, np.array([LN2]), sign=-1).digits > 15


@pytest.mark.parametrize("normaliser", [math.log(1.5), math.log(1.5) - 1])
def test_a_leading_normaliser_is_graded_apart(normaliser):
    mark = grade(COIN, [normaliser * (1 + 1e-3), LN2])
    assert (mark.sign, mark.digits > 15, round(mark.normaliser_digits, 3)) == (-1, True, 3)


def test_the_reference_has_more_digits_than_the_answer():
    with mpmath.workdps(90):
        theirs = -mpmath.log(2) * (1 + mpmath.mpf(10) ** -70)
    assert grade(solve(COIN, digits=20), [theirs]).digits == pytest.approx(70)
    assert "at least" in str(grade(COIN, [-log(2)]))


def test_probabilities_are_taken_as_they_are():
    mark = grade(COIN, probabilities=[0.67, 0.34])
    assert mark.digits == pytest.approx(-math.log10(0.02))
    assert (mark.distance, mark.residual) == (pytest.approx(0.005), pytest.approx(0.01))
    assert grade(Problem([0, 1], moments={0: 3, 1: 1}), probabilities=[2, 1]).digits > 25


def test_on_a_boundary_and_with_redundancy_the_law_is_graded():
    edge = Problem([0, 1], moments=[1])
    assert grade(edge, probabilities=[-1e-9, 1]).digits == pytest.approx(9)
    assert grade(edge, [-20.0]).digits == pytest.approx(20 / math.log(10))
    twice = grade(Problem([0, 1], moments=["1/3", "1/3"]), [5 - LN2, -5])
    assert twice.multiplier_digits is None
    assert twice.digits > 14


def test_zero_multipliers_and_zero_priors():
    problem = Problem(range(-3, 4), {"x": 0, "x^2": 1, "x^4": (0, 50)}, prior=[0, 1, 1, 1, 1, 1, 0])
    mark = grade(problem, [1e-7, solve(problem).multipliers[1], 0])
    assert mark.multiplier_digits[0] == pytest.approx(7)
    assert mark.multiplier_digits[2] == mark.reference.digits
    assert mark.residuals[2] == 0


def test_the_condition_agrees_with_numpy():
    problem = Problem(range(1, 7), moments=[3.2, 13, 60])
    solution, powers = solve(problem), np.arange(1.0, 7) ** np.arange(1, 4)[:, None]
    covariance = np.cov(powers, aweights=solution.probabilities, bias=True)
    assert grade(problem, solution.multipliers).condition == pytest.approx(np.linalg.cond(covariance, 1))


def test_rounded_multipliers_that_cancel_are_right_though_their_law_is_not():
    problem = Problem.from_file(CASES / "finite-bimodal-32.toml")
    mark = grade(problem, [-float(each) for each in solve(problem, digits=20).multipliers])
    assert (mark.sign, mark.digits > 15, mark.distance > 0.01) == (-1, True, True)


def test_densities():
    rate = 1.01
    mark = grade(Problem(Interval(0, oo), moments=[1]), [rate])
    crossing = math.log(rate) / (rate - 1)
    assert (mark.sign, round(mark.digits, 6)) == (-1, 2)
    assert mark.residual == pytest.approx(1 - 1 / rate)
    assert mark.divergence == pytest.approx(math.log(rate) + 1 / rate - 1)
    assert mark.distance == pytest.approx(math.exp(-crossing) - math.exp(-rate * crossing), rel=0.01)
    assert grade(Problem(S.Naturals0, moments=[1]), [-LN2]).digits > 15
    assert grade(Problem(S.Reals, moments=[0, 1, 0, 3]), [0, -0.5, 0, 1e-12], sign=1).distance == mpmath.inf


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either"),
        ({"multipliers": [1], "probabilities": [0, 1]}, "either"),
        ({"multipliers": [1, 2, 3]}, "3 multipliers were given"),
        ({"multipliers": [math.nan]}, "nan"),
        ({"multipliers": 0.5}, "Give a list"),
        ({"multipliers": [1], "sign": 2}, "sign is 2"),
    ],
)
def test_bad_answers(arguments, message):
    with pytest.raises(InputError, match=message):
        grade(COIN, **arguments)


def test_an_answer_to_an_infeasible_problem():
    with pytest.raises(InfeasibleError):
        grade(Problem([0, 1], moments=[2]), [1e9])


def test_on_a_box_the_reference_is_said_to_be_an_estimate():
    mark = grade(Problem("Reals^2", {"x^2": 1, "y^2": 2}), [0.5, 0.25025])
    assert (mark.sign, round(mark.digits, 3), mark.distance) == (-1, 3, None)
    assert "estimate" in str(mark)


@pytest.mark.parametrize("matrix", [sympy.Matrix, np.array, np.transpose])
def test_a_row_or_a_column_is_a_list(matrix):
    normal = Problem("Reals", moments=[1, 3])
    assert grade(normal, matrix([[0.5], [-0.2500025]])).digits == pytest.approx(5)

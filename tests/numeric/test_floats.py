"""Problems that plain Newton in float64 cannot finish, and that should still not need balls."""

from fractions import Fraction

import numpy as np
import pytest

from maxent_sym import Problem, solve
from maxent_sym.numeric.refine import Route
from maxent_sym.solution.assemble import Request
from maxent_sym.solution.finite.rough import along_path, in_floats

DEFAULT = Route("dual", "numpy")


def peaks(count, order, *parts):
    law = [
        sum(Fraction(2.0 ** -min(200, ((k - centre) / width) ** 2)) for centre, width in parts) for k in range(count)
    ]
    return [sum(p * k**j for k, p in enumerate(law)) / sum(law) for j in range(1, order + 1)]


def assert_agree(problem):
    quick, certified = solve(problem), solve(problem, digits=15)
    for value, truth, bound in zip(quick.multipliers, certified.multipliers, quick.errors.multipliers):
        assert abs(value - truth) <= min(bound + 1e-15 * abs(truth), 1e-8 * abs(truth))
    assert quick.probabilities == pytest.approx([float(p) for p in certified.probabilities], rel=1e-8, abs=1e-300)


def test_an_ill_conditioned_problem_is_finished_in_orthogonal_polynomials():
    problem = Problem(range(200), moments=peaks(200, 12, (60, 12), (140, 12)))
    rough = in_floats(Request(problem, None, DEFAULT), problem)
    assert rough.adapted.estimate and rough.enclosure
    assert_agree(problem)


@pytest.mark.parametrize("prior", [None, "1/(1 + x)"])
def test_the_barrier_reaches_what_newton_crawls_to(prior):
    problem = Problem(range(200), moments=peaks(200, 12, (40, 2.4), (46, 3.6)), prior=prior)
    request = Request(problem, None, DEFAULT)
    rough = in_floats(request, problem)
    assert not rough.is_interior and along_path(request, rough).is_interior
    assert_agree(problem)


def test_a_face_does_not_look_interior_in_orthogonal_polynomials():
    law = {k: Fraction(1, 6) for k in (20, 21, 50, 51, 70, 71)}
    problem = Problem(range(100), moments=[sum(p * k**j for k, p in law.items()) for j in range(1, 7)])
    assert not in_floats(Request(problem, None, DEFAULT), problem).is_interior
    assert solve(problem).status == "boundary"


@pytest.mark.skipif(np.finfo(np.longdouble).eps == np.finfo(float).eps, reason="no longer floats on this machine")
def test_extended_floats_finish_nearly_dependent_observables():
    x = np.linspace(0.1, 1, 300)
    law = np.exp(3 * np.sin(5 * x))
    targets = {f"x^{k}": law @ x**k / law.sum() for k in (0.5, 1.5, 2.5, 3.5, 4.5)}
    problem = Problem(x, targets, prior="1 + x")
    rough = in_floats(Request(problem, None, DEFAULT), problem)
    assert rough.estimate.inverse.trace() > 1e7 and rough.enclosure
    assert_agree(problem)

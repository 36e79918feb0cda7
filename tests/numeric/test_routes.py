"""The tuned sums, and each formulation's equations, against the lambdified derivation."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb

from maxent_sym import Problem, derive
from maxent_sym.certify.tables import Tables, basis_for
from maxent_sym.model.balls import to_mpf
from maxent_sym.numeric import newton
from maxent_sym.numeric.arithmetic import FLOATS, Backend, working
from maxent_sym.numeric.grid import finite_grid
from maxent_sym.symbolic.equations import Formulation

PROBLEMS = [
    Problem(range(-3, 40), moments=[Fraction(9, 2) ** k for k in range(1, 8)]),
    Problem([0.5, 1, 2, 3.25, 7], {"log(x)": 1, "sqrt(x)": "1.5"}, prior="1 + x"),
]


@pytest.mark.parametrize("backend", Backend)
@pytest.mark.parametrize("problem", PROBLEMS)
def test_each_backend_agrees_with_the_lambdified_derivation(problem, backend):
    basis, functions = basis_for(problem), derive(problem).lambdify("mpmath")
    coefficients = [arb(each) for each in np.random.default_rng(0).normal(size=len(problem.constraints)).tolist()]
    with working(backend, 300, basis.guard) as arithmetic, mpmath.workprec(400):
        arithmetic = FLOATS if backend == Backend.NUMPY else arithmetic
        grid = finite_grid(problem, Tables(problem, basis), arithmetic, 300)
        system, start = newton.system(grid, Formulation.DUAL, grid.lows), arithmetic.from_balls(coefficients)
        weights, sums = newton.weigh(grid, newton.exponents_at(grid, start))
        first, second = grid.features.sums(weights, 2)
        state = sums._replace(first=first, second=second), start, grid.lows
        gradient, hessian = system.equations.residual(*state), system.equations.jacobian(*state)

        multipliers = [to_mpf(each) for each in basis.multipliers(coefficients)]
        change = mpmath.matrix([[to_mpf(each) for each in row] for row in basis.matrix.tolist()])
        pairs = [
            (np.array([system.equations.potential(*state)]), [functions.dual(multipliers)]),
            (gradient, change * functions.gradient(multipliers)),
            (hessian.ravel(), change * functions.hessian(multipliers) * change.T),
        ]
        for ours, derived in pairs:
            gaps = [abs(to_mpf(a) - b) for a, b in zip(arithmetic.to_balls(ours), derived, strict=True)]
            assert max(gaps) < (1e-12 if backend == Backend.NUMPY else 1e-75)


def test_the_formulations_take_different_paths_to_one_point():
    problem = Problem(range(1, 7), moments=[5, 26])
    with working(Backend.FLINT, 64, 0):
        grid = finite_grid(problem, Tables(problem, basis_for(problem)), FLOATS, 53)
    systems = {each: newton.system(grid, each, grid.lows) for each in Formulation}
    assert [len(newton.jacobian_at(system, np.zeros(2))) for system in systems.values()] == [3, 2, 2]
    assert [system.equations.potential is None for system in systems.values()] == [False, False, True]
    early, late = (
        {name: newton.newton(system, np.zeros(2), 1e-9, steps).coefficients for name, system in systems.items()}
        for steps in (2, 50)
    )
    assert abs(early["primal"] - early["dual"]).max() > 1e-3
    assert late["primal"] == pytest.approx(late["dual"]) and late["triple"] == pytest.approx(late["dual"])


@pytest.mark.parametrize("backend", ["numpy", "mpmath"])
def test_lambdified_functions_do_not_overflow(backend):
    functions = derive(Problem(range(1, 7), moments=[4.5])).lambdify(backend)
    assert float(functions.log_partition([1e6])) == 6e6
    assert float(functions.dual([-1e6])) == 3.5e6
    assert float(functions.gradient([1e6])[0]) == 1.5
    assert float(functions.hessian([0])[0, 0]) == pytest.approx(35 / 12)


def test_the_general_case_takes_its_data_as_arguments():
    gradient = derive().lambdify("numpy").gradient
    assert gradient([np.log(3)], [[0, 1, 5]], [0.5], prior=[1, 1, 0]) == pytest.approx([0.25])

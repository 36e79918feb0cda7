"""The front door of the solver."""

from enum import StrEnum
from numbers import Integral
from typing import TypeVar

from sympy import ProductSet

from maxent_sym.certify.witness import whole
from maxent_sym.errors import InputError
from maxent_sym.model.problem import Problem
from maxent_sym.model.text import quoted
from maxent_sym.numeric.arithmetic import Backend
from maxent_sym.numeric.refine import Route
from maxent_sym.solution.assemble import Request
from maxent_sym.solution.finite.solve import solve_finite
from maxent_sym.solution.solution import Solution
from maxent_sym.symbolic.equations import Formulation

MAX_DIGITS = 100_000
MAX_NUMPY_DIGITS = 15

_Choice = TypeVar("_Choice", bound=StrEnum)


def solve(
    problem: Problem, *, digits: int | None = None, formulation: str = "dual", backend: str | None = None
) -> Solution:
    """The distribution of greatest entropy that meets the problem's targets.

    Without `digits` the answer is in floats, with at least 8 correct digits. With `digits` it is in mpmath
    numbers, certified by ball arithmetic. `formulation` is "primal", "dual" or "triple". `backend` searches:
    "numpy" (the default without `digits`; it hands over to FLINT where floats fall short), "mpmath" or "flint".

    Raises `InfeasibleError` if no distribution meets the targets, `NoMaximizerError` if none of those that do
    has the greatest entropy, and `UndecidedError` if a stated cap is reached first.

    >>> solve(Problem(range(1, 7), moments=[4.5])).multipliers.round(8)
    array([0.37104894])
    """
    if not isinstance(problem, Problem):
        raise InputError(f"solve needs a Problem, not {quoted(problem)}. For a file, use Problem.from_file.")
    if problem.parameters:
        names = ", ".join(sorted(map(quoted, problem.parameters)))
        raise InputError(f"The problem depends on {names}. solve needs numbers; derive accepts symbols.")
    if digits is not None:
        if isinstance(digits, bool) or not isinstance(digits, Integral) or not 1 <= digits <= MAX_DIGITS:
            raise InputError(f"digits is {quoted(digits)}. Give a whole number from 1 to {MAX_DIGITS:,}.")
        digits = int(digits)
    default = Backend.NUMPY if digits is None else Backend.FLINT
    route = Route(
        _choice(Formulation, formulation, "formulation"),
        default if backend is None else _choice(Backend, backend, "backend"),
    )
    if isinstance(problem.support, ProductSet):
        from maxent_sym.solution.box.solve import solve_box

        return solve_box(Request(problem, digits, route), backend)
    if route.backend == Backend.NUMPY and (digits or 0) > MAX_NUMPY_DIGITS:
        raise InputError(f'Floats hold {MAX_NUMPY_DIGITS} digits, not {digits}. Use the backend "flint" or "mpmath".')
    request = Request(problem, digits, route)
    if problem.is_finite:
        return solve_finite(request, whole(problem))
    from maxent_sym.solution.infinite.solve import solve_infinite

    return solve_infinite(request)


def _choice(options: type[_Choice], given: object, what: str) -> _Choice:
    for option in options:
        if isinstance(given, str) and given == option:
            return option
    raise InputError(f"The {what} is {quoted(given)}. Choose one of: {', '.join(options)}.")

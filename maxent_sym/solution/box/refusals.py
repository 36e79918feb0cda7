"""Telling the user why a problem on a box has no solution, or why none was found."""

import math

import sympy

from maxent_sym.certify.box.terms import Span
from maxent_sym.certify.box.witness import is_nonnegative, marginal
from maxent_sym.certify.checker import refutes
from maxent_sym.certify.signs import sign
from maxent_sym.certify.witness import Combination
from maxent_sym.errors import InfeasibleError, InputError, MaxEntError, NoMaximizerError, UndecidedError
from maxent_sym.model.support import describe
from maxent_sym.model.text import quoted
from maxent_sym.numeric.box.known import is_unconfined
from maxent_sym.numeric.box.moments import bounds, candidates
from maxent_sym.numeric.box.search import Unsettled
from maxent_sym.solution.assemble import Request
from maxent_sym.solution.infinite.solve import solve_infinite
from maxent_sym.solution.refusals import infeasible, unbounded


def check_moments(span: Span) -> None:
    """Raise if a moment matrix, or the sign of an observable, shows that no density meets the targets."""
    problem, null = span.problem, None
    for witness in (*candidates(span), *bounds(span)):
        if refutes(problem, witness):
            raise infeasible(problem, witness)
        if null is None and sign(witness.greatest_mean(problem)) == 0:
            null = witness if _vanishes_only_on_a_surface(span, witness) else None
    if null is not None:
        expression = quoted(sympy.factor(null.expression(problem)), 200)
        raise NoMaximizerError(
            f"No density on {describe(problem.support)} has {problem.describe_targets()}.\n{expression} is never "
            "negative there, and these targets give it the mean 0, so a law could only sit where it is 0.\n"
            "Eliminate a variable with that equation, or give ranges.",
            -math.inf,
        )


def _vanishes_only_on_a_surface(span: Span, witness: Combination) -> bool:
    expression = witness.expression(span.problem)
    return (
        bool(expression.is_polynomial(*span.problem.variables))
        and sympy.expand(expression) != 0
        and is_nonnegative(span.problem, witness)
    )


def why_unsettled(request: Request, failure: Unsettled, kept: list[int]) -> MaxEntError:
    problem = request.problem
    if failure.feasible and is_unconfined(problem):
        return unbounded(problem)
    if failure.witness:
        return infeasible(problem, failure.witness.among(kept, len(problem.constraints)))
    for axis in range(len(problem.variables)):
        if verdict := _on_one_side(request, axis, failure.feasible):
            return verdict
    return UndecidedError(
        f"On {describe(problem.support)} with {problem.describe_targets()}, the search found no maximiser to the "
        f"digits asked for, and no proof that there is none: {failure.reason}"
    )


def _on_one_side(request: Request, axis: int, feasible: bool) -> MaxEntError | None:
    """What the constraints on one variable show by themselves."""
    problem, variable = request.problem, request.problem.variables[axis]
    line, kept = marginal(problem, axis)
    is_alone = sum(variable in each.observable.free_symbols for each in problem.constraints) == len(kept)
    if not (is_alone and problem.prior is None) if feasible else line.orders is not None:
        return None  # Moment matrices have already judged whether powers are feasible.
    try:
        solve_infinite(request._replace(problem=line, digits=None))
    except InfeasibleError as error:
        witness = error.combination and error.combination.among(kept, len(problem.constraints))
        return infeasible(problem, witness) if witness and refutes(problem, witness) else None
    except NoMaximizerError as error:
        if feasible:
            if error.supremum == math.inf:
                return unbounded(problem)
            return NoMaximizerError(
                f"Nothing ties {variable} to the other variables, and it has no maximiser.\n{error}"
            )
    except (InputError, UndecidedError):
        pass
    return None

"""The density and the means of a solution on a box."""

from weakref import WeakKeyDictionary

import sympy
from flint import arb
from sympy import Expr

from maxent_sym.certify.basis import column
from maxent_sym.certify.box.terms import Span
from maxent_sym.certify.finite import with_constraints
from maxent_sym.errors import UndecidedError
from maxent_sym.model.constraint import Constraint
from maxent_sym.model.evaluation import ball
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.support import as_support
from maxent_sym.model.tabulation import tabulate
from maxent_sym.model.text import quoted
from maxent_sym.numeric.box.refine import Estimate
from maxent_sym.numeric.box.rule import to_ball
from maxent_sym.numeric.box.search import Unsettled, estimates
from maxent_sym.solution.box.solve import reportable
from maxent_sym.solution.solution import Solution
from maxent_sym.symbolic.equations import Formulation

_LAWS: WeakKeyDictionary[Solution, Estimate] = WeakKeyDictionary()


def density(solution: Solution, point: tuple[Expr, ...]) -> arb:
    """From the well-conditioned features, which a solution does not keep, so the first call finds them again."""
    if any(side.contains(each) != sympy.true for side, each in zip(solution.problem.support.sets, point)):
        return arb(0)
    solved = _solved(solution)
    if solution not in _LAWS:
        for estimate in estimates(Span.of(solved), Formulation(solution.formulation)):
            if estimate.is_last or estimate.drift * 10 ** (solution.digits + 4) < 1:
                _LAWS[solution] = estimate
                break
    law, at = _LAWS[solution], solved.with_parts(support=as_support([point], {}))
    with precision(law.basis.loss):
        weight = arb(1 if at.prior is None else tabulate(at, at.prior)[0])
        if weight.is_zero():
            return weight
        features = law.basis.image([arb(tabulate(at, each.observable)[0]) for each in at.constraints])
        terms = zip(map(to_ball, law.coefficients), features, map(to_ball, law.means))
        return weight * sum((c * (g - mean) for c, g, mean in terms), -to_ball(law.dual)).exp()


def mean(solution: Solution, function: Expr) -> arb:
    """The function joins the problem with a range that never binds, so the rule adapts to it too."""
    solved = _solved(solution)
    free = Constraint(function, -sympy.oo, sympy.oo)
    span = Span.of(solved.with_parts(constraints=(*solved.constraints, free)))
    last = len(solved.constraints)
    if last in span.relations:
        *weights, _ = (-each for each in span.relations[last].coefficients)
        constant, span = -span.relations[last].constant, Span.of(solved)
        if not any(weight != 0 and each.is_range for weight, each in zip(weights, solved.constraints)):
            with precision(128):
                return ball(sum((w * c.low for w, c in zip(weights, solved.constraints) if w != 0), constant))
    else:
        constant, weights = sympy.S.Zero, [sympy.S.Zero] * last + [sympy.S.One]
    try:
        found = estimates(span, Formulation(solution.formulation))
        while (value := _combined(next(found), constant, weights, solution.digits)) is None:
            pass
    except Unsettled as failure:
        raise UndecidedError(
            f"The mean of {quoted(function)} could not be estimated, and may not exist: {failure.reason}"
        ) from None
    return arb(0) if value.contains(0) else value


def _combined(estimate: Estimate, constant: Expr, weights: list[Expr], digits: int) -> arb | None:
    basis = estimate.basis
    with precision(basis.loss):
        slopes = basis.matrix.transpose().solve(column(list(map(ball, weights)))).entries()
        means = map(arb, map(to_ball, estimate.means), estimate.mean_errors.tolist())
        terms = (slope * (mean - offset) for slope, mean, offset in zip(slopes, means, basis.offsets))
        unit = sum((abs(each) for each in slopes), arb(0))
        return reportable(sum(terms, ball(constant)), unit, estimate, digits)


def _solved(solution: Solution) -> Problem:
    left_out = {*solution.redundant, *solution.proposal.implied}
    count = len(solution.problem.constraints)
    return with_constraints(solution.problem, [k for k in range(count) if k not in left_out])

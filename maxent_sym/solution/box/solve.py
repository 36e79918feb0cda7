"""Solving on a product of two or three intervals, in floats. The digits are estimated, and never certified."""

from typing import cast

from flint import arb, arb_mat

from maxent_sym.certify.basis import Basis
from maxent_sym.certify.box.terms import Span
from maxent_sym.certify.enclosure import Enclosure, Proposal
from maxent_sym.certify.finite import with_constraints
from maxent_sym.certify.minimum import Neighbourhood
from maxent_sym.certify.witness import Face, spread
from maxent_sym.errors import InputError
from maxent_sym.model.balls import to_mpf
from maxent_sym.model.evaluation import ball
from maxent_sym.model.precision import precision
from maxent_sym.numeric.arithmetic import Backend
from maxent_sym.numeric.box.known import escapes, is_unconfined, lower_problems
from maxent_sym.numeric.box.refine import Estimate
from maxent_sym.numeric.box.rule import to_ball
from maxent_sym.numeric.box.search import Unsettled, estimates
from maxent_sym.solution.accuracy import FLOAT_DIGITS
from maxent_sym.solution.assemble import Request, assemble
from maxent_sym.solution.box.refusals import check_moments, why_unsettled
from maxent_sym.solution.refusals import check_relations, not_attained
from maxent_sym.solution.solution import Solution

MAX_DIGITS = 12
_SETTLED = 1e-14
"""Once `ln p` is known this well, a number that cannot be told from 0 is reported as 0."""


def solve_box(request: Request, backend: str | None = None) -> Solution:
    """`backend` is the one that the user named, if any."""
    if (request.digits or 0) > MAX_DIGITS or backend not in (None, Backend.NUMPY):
        asked = f'the backend "{backend}"' if (request.digits or 0) <= MAX_DIGITS else f"{request.digits} digits"
        raise InputError(
            f"A product of intervals is solved in floats, to at most {MAX_DIGITS} estimated digits, so {asked} "
            'cannot be had. Ask for fewer digits or none, with the backend "numpy". A finite grid of points can be '
            "certified to any number of digits."
        )
    request = request._replace(route=request.route._replace(backend=Backend.NUMPY))
    problem, count = request.problem, len(request.problem.constraints)
    span = Span.of(problem)
    check_relations(problem, span.relations)
    check_moments(span)
    kept = [k for k in range(count) if k not in span.relations]
    try:
        kept, solved = _reduced(request, kept, span)
        found = estimates(solved, request.route.formulation, is_unconfined(problem))
        while (enclosure := _enclosure(next(found), request.digits or FLOAT_DIGITS)) is None:
            pass
    except Unsettled as failure:
        raise why_unsettled(request, failure, kept) from None
    multipliers = spread(enclosure.multipliers, kept, count, arb(0))
    implied = tuple(k for k in range(count) if k not in kept and k not in span.relations)
    proposal = Proposal(tuple(map(to_mpf, multipliers)), 0, (), tuple(span.relations.items()), implied)
    return assemble(request, Face(problem, None), proposal, enclosure._replace(multipliers=multipliers), proved=False)


def _reduced(request: Request, kept: list[int], span: Span) -> tuple[list[int], Span]:
    """Without the constraints that the maximiser of the others is known to meet."""
    if len(kept) < len(span.terms) or span.problem is not request.problem:
        span = Span.of(with_constraints(request.problem, kept))
    for lower in lower_problems(span):
        excess = lower.excess(span.problem)
        if not excess:
            return _reduced(request, [kept[k] for k in lower.kept], span)
        if escapes(span, lower) and not is_unconfined(smaller := with_constraints(span.problem, lower.kept)):
            culprit = min(excess)
            with precision(64):
                mean = ball(lower.means[culprit])
            limit = solve_box(request._replace(problem=smaller))
            raise not_attained(request.problem, limit, span.problem.constraints[culprit], mean)
    return kept, span


def _enclosure(estimate: Estimate, digits: int) -> Enclosure | None:
    """Balls whose radii are estimates, or None if a finer rule is needed for these digits."""
    basis, size = estimate.basis, len(estimate.coefficients)
    with precision(basis.loss):
        coefficients = list(map(arb, map(to_ball, estimate.coefficients), estimate.errors.tolist()))
        objective, entropy = (arb(to_ball(each), estimate.value_error) for each in (estimate.dual, estimate.entropy))
        terms = zip(coefficients, map(to_ball, estimate.means), basis.offsets)
        log_partition = sum((each * (mean - offset) for each, mean, offset in terms), objective)
        numbers = [*basis.multipliers(coefficients), log_partition, objective, entropy]
        units = [frame.scale for frame in basis.frames] + [arb(1)] * 3
        shown = [reportable(number, unit, estimate, digits) for number, unit in zip(numbers, units)]
    balls = [each for each in shown if each is not None]
    if len(balls) < len(shown) or not estimate.drift * 4 * 10**digits <= 1:
        return None
    near = Neighbourhood([], arb(0), arb_mat(size, size, estimate.inverse.ravel().tolist()))
    *multipliers, log_partition, objective, entropy = balls
    drift, own = arb(estimate.drift), cast(Basis, basis)  # It has all that `assemble` asks of a basis.
    return Enclosure(multipliers, log_partition, objective, entropy, drift, own, near, is_rigorous=False)


def reportable(number: arb, unit: arb, estimate: Estimate, digits: int) -> arb | None:
    """The ball if it has the digits or is settled at 0, and otherwise None.

    Where floats can do no more, a number below `10**-digits` of its natural `unit` is 0 within a wider ball.
    """
    if number.rad() * 4 * 10**digits <= abs(number.mid()):
        return number
    if number.contains(0):
        return number if estimate.is_last or estimate.drift < _SETTLED else None
    if estimate.is_last and abs(number) * 10**digits < unit:
        return arb(number.mid(), number.abs_upper())
    return None

"""Search, check, and raise the precision until the checker's balls are narrow enough."""

from collections.abc import Callable

from flint import arb

from maxent_sym.certify.basis import Basis
from maxent_sym.certify.enclosure import Enclosure, Proposal
from maxent_sym.errors import UndecidedError
from maxent_sym.model.precision import bits_for, precision
from maxent_sym.numeric.arithmetic import Arithmetic
from maxent_sym.numeric.grid import Grid
from maxent_sym.numeric.refine import Candidate, refine
from maxent_sym.solution.accuracy import (
    FLOAT_DIGITS,
    MAX_PROVED_EXTRA,
    SPARE_DIGITS,
    extra_digits,
    missing_bits,
)
from maxent_sym.solution.assemble import Request

MAX_ATTEMPTS = 6


def search_and_check(
    request: Request,
    basis: Basis,
    candidate: Candidate,
    grid_at: Callable[[Arithmetic, int], Grid],
    check: Callable[[list[arb], int], tuple[Proposal, Enclosure | None]],
    *,
    reports_multipliers: bool = True,
    spare_bits: int = 0,
) -> tuple[Proposal, Enclosure]:
    """`check` is given multipliers and a precision, and returns its proposal with the checker's answer."""
    digits = request.digits or FLOAT_DIGITS + 2
    candidate = refine(grid_at, basis.guard, request.route, candidate, 20)
    extra = extra_digits(basis, multipliers_of(basis, candidate)) if reports_multipliers and request.digits else 0
    extra = extra if extra <= MAX_PROVED_EXTRA else 0
    goal, failures = bits_for(digits + SPARE_DIGITS + extra) + candidate.guard - 24 + spare_bits, 0.0
    while failures < MAX_ATTEMPTS:
        candidate = refine(grid_at, basis.guard, request.route, candidate, goal)
        proposal, enclosure = check(multipliers_of(basis, candidate), goal + candidate.guard // 2)
        if enclosure is None:
            goal, failures = 2 * goal, failures + 1.0
            continue
        missing = missing_bits(request.problem, enclosure, digits, extra if reports_multipliers else None)
        if not missing:
            return proposal, enclosure
        goal, failures = goal + missing + 32, failures + 0.5
    raise UndecidedError(
        f"The answer could not be certified with {goal:,} bits. This happens when observables are dependent in a "
        "way that algebra does not show, or when the targets leave part of an infinite support without mass. "
        "Remove a redundant constraint, or narrow the support."
    )


def multipliers_of(basis: Basis, candidate: Candidate) -> list[arb]:
    with precision(int(candidate.accuracy) + candidate.guard + basis.loss + basis.guard):
        return [each.mid() for each in basis.multipliers(candidate.coefficients)]

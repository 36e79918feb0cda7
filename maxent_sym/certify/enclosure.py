"""What a search proposes, and the balls that the checker returns for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from flint import arb, ctx

from maxent_sym.certify.basis import AnyBasis, Basis
from maxent_sym.certify.minimum import Neighbourhood
from maxent_sym.certify.witness import Combination
from maxent_sym.model.balls import from_mpf
from maxent_sym.model.evaluation import ball
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem


@dataclass(frozen=True)
class Proposal:
    """All that the checker needs to enclose the solution without searching. None of it is trusted."""

    multipliers: tuple[Any, ...]
    """Near the true multipliers: one exact `mpf` per constraint."""
    bits: int
    """A precision at which the check succeeds."""
    witnesses: tuple[Combination, ...] = ()
    """In turn, they expose the face on which the solution lives."""
    relations: tuple[tuple[int, Combination], ...] = ()
    """For each redundant constraint, its index and a combination that involves it and is 0 on the face."""
    implied: tuple[int, ...] = ()
    """On an infinite support, the constraints that the maximiser of the others already meets."""


class Enclosure(NamedTuple):
    """Balls that hold the true values."""

    multipliers: list[arb]
    log_partition: arb
    objective: arb
    entropy: arb
    drift: arb
    """How far the solution can be from the proposal: in `ln p` at any point, if features are bounded."""
    basis: AnyBasis
    near: Neighbourhood
    probabilities: Any = None
    is_rigorous: bool = True
    """False if a tail could only be estimated."""


def side_signs(problem: Problem, multipliers: Sequence[arb]) -> list[int]:
    """Which end of each target binds: 1 for the low or an exact target, -1 for the high, 0 for neither."""
    return [
        1 if not c.is_range or each > 0 else -1 if each < 0 else 0
        for c, each in zip(problem.constraints, multipliers, strict=True)
    ]


def exact_multipliers(proposal: Proposal) -> list[arb]:
    return [from_mpf(each) for each in proposal.multipliers]


def enclose_dual(
    problem: Problem,
    multipliers: Sequence[arb],
    log_partition: arb,
    basis: Basis,
    near: Neighbourhood,
    bounds: Any,
) -> tuple[list[arb], arb, arb]:
    """The true multipliers, `ln Omega` and optimal value, from their values at the proposal.

    `bounds[k]` must bound `|E g_k|` everywhere between the proposal and the minimiser.
    """
    with precision(ctx.prec + basis.loss):
        ends = (c.high if side < 0 else c.low for c, side in zip(problem.constraints, side_signs(problem, multipliers)))
        terms = (each * ball(end) for each, end in zip(multipliers, ends) if not each.is_zero())
        dual = log_partition - sum(terms, arb(0))
        moves = basis.multipliers([arb(0, error) for error in near.errors])
        # The gradient of ln Omega in the coefficients is E[g] - offsets.
        offsets = basis.image([arb(0)] * len(multipliers))
        slopes = (bound + abs(offset) for bound, offset in zip(bounds, offsets, strict=True))
        reach = sum((error * slope for error, slope in zip(near.errors, slopes)), arb(0))
        return (
            [each + move for each, move in zip(multipliers, moves, strict=True)],
            log_partition + arb(0, reach.upper()),
            dual + arb(0, near.gap),
        )

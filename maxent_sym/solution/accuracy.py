"""How many digits an answer needs, has and keeps."""

import math
from collections.abc import Iterator, Sequence
from operator import mul

from flint import arb, arb_mat
from sympy import S

from maxent_sym.certify.basis import AnyBasis, Polynomials, column
from maxent_sym.certify.enclosure import Enclosure
from maxent_sym.model.balls import log2
from maxent_sym.model.evaluation import ball
from maxent_sym.model.precision import bits_for, precision
from maxent_sym.model.problem import Problem

FLOAT_DIGITS = 8
SPARE_DIGITS = 2
"""Proved beyond those asked for, so that rounding them for display stays within the promise."""
MAX_PROVED_EXTRA = 100
"""If more digits than this cancel among the multipliers, they are carried but not proved."""


def extra_digits(basis: AnyBasis, multipliers: Sequence[arb]) -> int:
    """The digits that cancel in `sum lambda_k f_k(x)`, which the multipliers must carry to rebuild `p`."""
    with precision(32):
        if isinstance(basis, Polynomials):
            reach = abs(basis.frame.centre) + 1 / basis.frame.scale
            sizes = [reach**order for order in basis.orders]
        else:
            sizes = [abs(frame.centre) + 1 / frame.scale for frame in basis.frames]
        total = sum(map(mul, map(abs, multipliers), sizes), arb(1))
        return math.ceil(log2(total) * math.log10(2) - 0.01)


def missing_bits(problem: Problem, enclosure: Enclosure, digits: int, extra: int | None) -> int:
    """How much narrower the balls must get. `extra` is None if the multipliers are not reported.

    A ball that still holds 0 is accepted once the answer is known to twice the digits, plus as many as the
    targets have, so that a target a hair from a symmetric one is not mistaken for it.
    """
    wanted = bits_for(digits + SPARE_DIGITS)

    def shortfalls() -> Iterator[float]:
        yield wanted + log2(enclosure.drift)
        numbers = [(enclosure.objective, wanted), (enclosure.entropy, wanted)]
        if enclosure.probabilities is not None:
            yield wanted - min(each.rel_accuracy_bits() for each in enclosure.probabilities)
        if extra is not None:
            numbers += [(each, wanted + bits_for(extra)) for each in (*enclosure.multipliers, enclosure.log_partition)]
        for number, bits in numbers:
            if number.is_exact():
                continue
            if not number.contains(0):
                yield bits - number.rel_accuracy_bits()
                continue
            noise = max(log2(enclosure.drift), log2(enclosure.objective.rad()))
            yield noise + 2 * wanted + 64 + _target_bits(problem) + enclosure.basis.loss

    return math.ceil(max(0, *shortfalls()))


def _target_bits(problem: Problem) -> int:
    """Twice the length of the longest target: near the prior's own means, the objective is quadratic."""
    ends = (end for each in problem.constraints for end in (each.low, each.high))
    return 2 * max((max(abs(e.p), e.q).bit_length() for end in ends for e in end.atoms() if e.is_Rational), default=0)


def surviving_digits(problem: Problem, basis: AnyBasis, inverse: arb_mat, multipliers: Sequence[arb]) -> int | None:
    """To first order, the digits of the multipliers that stay put as decimal targets move by their rounding.

    The multipliers respond to the targets through the inverse covariance of the observables, `C' H^-1 C`.
    """
    if all(each.rounding is S.Zero for each in problem.constraints):
        return None
    with precision(128):
        change = basis.matrix * 1
        response = (change.transpose() * (inverse * change)).entries()
        roundings = column([ball(each.rounding) for each in problem.constraints])
        moves = (arb_mat(len(multipliers), len(multipliers), list(map(abs, response))) * roundings).entries()
        ratios = [log2(move / each) for move, each in zip(moves, multipliers) if not each.contains(0)]
    return max(0, math.floor(-max(ratios) * math.log10(2))) if ratios and max(ratios) > -math.inf else None

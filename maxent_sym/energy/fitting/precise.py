"""Newton's method in high precision, for targets so near a face that floats cannot fix the parameters."""

import logging
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat, fmpq

from maxent_sym.energy.fitting.face import Face
from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.targets import Targets
from maxent_sym.model.precision import precision

MAX_SPINS = 20
_BITS = 320
_LONGEST_STEP = 4


class Polished(NamedTuple):
    theta: np.ndarray
    log_partition: float
    entropy: float


def polish(face: Face, targets: Targets, start: np.ndarray) -> Polished | None:
    """The minimum, if the steps come to rest where the bound of `newton.is_interior` holds.

    With slack, the parameters that are 0 stay so, and the others must keep their signs.
    """
    free, n = face.free, face.n
    excluded = np.zeros(2**n, bool)
    for witness in face.witnesses:
        excluded |= ~witness.allows(quadratic.cube(n))
    with precision(_BITS):
        goal = np.array([arb(fmpq(m.numerator, m.denominator)) for m in targets.exact])
        if targets.slack is not None:
            free = free[start[free] != 0]
            goal -= np.array([arb(str(s)) for s in targets.slack * np.sign(start)])
        sets = quadratic.spin_sets(np.arange(n))[free]

        def dual(theta: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray]:
            weights = _weights(theta)
            weights[excluded] = arb(0)
            return weights.sum().log() - theta @ goal, theta, weights

        value, theta, weights = dual(np.array([arb(t) for t in start]))
        for count in range(1, min(40 * 2 ** (MAX_SPINS - n), 400)):
            logging.getLogger(__name__).info("step %d in high precision", count)
            known, sums = _walsh(weights, n)
            averages = sums / sums[0]
            means = averages[np.searchsorted(known, sets)]
            covariance = averages[np.searchsorted(known, sets[:, None] ^ sets)] - np.outer(means, means)
            gradient, d = means - goal[free], len(free)
            try:
                solved = arb_mat(covariance.tolist()).solve(
                    arb_mat(np.column_stack([-gradient, np.eye(d)]).tolist()), algorithm="approx"
                )
            except ZeroDivisionError:
                return None
            step, inverse = np.split(np.array(solved.entries()).reshape(d, d + 1), [1], axis=1)
            length, inverse_norm = float(np.abs(step.astype(float)).max()), float(inverse.trace())
            if value < 0 or not 0 < inverse_norm < 2 ** (_BITS - 60):
                return None
            if length < 1e-10 and 8 * (d * (gradient @ gradient).abs_upper()).sqrt() * inverse_norm < 1:
                found = theta.astype(float)
                kept_signs = targets.slack is None or (found * start >= 0).all()
                return Polished(found, float(sums[0].log()), float(value)) if kept_signs else None

            direction = np.full(len(theta), arb(0))
            direction[free] = step[:, 0] * min(1, _LONGEST_STEP / length)
            value, theta, weights = _line_search(dual, value, theta, direction, lengthen=length > 0.05)
    return None


def _line_search(dual: Any, value: Any, theta: np.ndarray, direction: np.ndarray, lengthen: bool) -> Any:
    def at(t: float) -> Any:
        return dual(np.array([x.mid() for x in theta + direction * t]))

    t, best = 1.0, at(1)
    while best[0] > value:
        t, best = t / 2, at(t / 2)
    while lengthen and 1 <= t < 8 and (further := at(2 * t))[0] < best[0]:
        t, best = 2 * t, further
    return best


def _weights(theta: np.ndarray) -> np.ndarray:
    """`exp(theta . f)` over the cube, spin by spin, by products alone."""
    up, down = (np.exp(sign * quadratic.to_matrix(theta, arb(0))) for sign in (1, -1))
    weights = np.array([arb(1)])
    for k in range(1, len(up)):
        field = up[0, k : k + 1]
        for j in range(1, k):
            field = np.outer(field, [down[j, k], up[j, k]]).ravel()
        # Complementing a state's other spins inverts the factor that they give this one.
        weights = np.column_stack([weights * (field[::-1] * down[0, k] ** 2), weights * field]).ravel()
    return weights


def _walsh(weights: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The sets of at most four spins, as sorted bit masks, and the weighted sum of the product of each."""
    sets, sums = np.zeros(1, int), weights[None]
    for k in range(n):
        down, up = np.split(sums, 2, axis=1)
        small = np.bitwise_count(sets) < 4
        sets, sums = np.append(sets, sets[small] | 1 << k), np.vstack([up + down, up[small] - down[small]])
    return sets, sums[:, 0]

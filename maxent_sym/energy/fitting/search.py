"""Finding the smallest face that holds the targets. Newton's method proposes, and integers decide."""

import logging
import math
from collections.abc import Iterator

import numpy as np

from maxent_sym.energy.fitting.face import MAX_LISTED_STATES, MAX_TABULATED_SPINS, Face
from maxent_sym.energy.fitting.newton import Iterate, is_interior, iterates
from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.local import linear_relations, local_witnesses
from maxent_sym.energy.spins.span import Span, span_of
from maxent_sym.energy.spins.targets import Targets, from_patterns
from maxent_sym.energy.spins.witness import Witness
from maxent_sym.energy.sums.split import OutOfWork

_ROUNDING_BITS = (0, 1, 2, 3, 5, 8, 12, 20, 40)


class Unfinished(Exception):
    """The limit on work was reached on this `face`, after the iterate `at` if there was one."""

    def __init__(self, face: Face, at: Iterate | None) -> None:
        self.face, self.at = face, at


def face_of_data(targets: Targets) -> tuple[Face, bool]:
    """The face, and whether it is known to be the smallest. Only which patterns occur matters.

    Patterns that span a face have their mean in its interior, so most data need no sum at all.
    """
    assert targets.patterns is not None
    n = targets.n
    # A quadratic that is not 0 everywhere is 0 on at most three quarters of the cube.
    if 4 * len(targets.patterns) > 3 * 2**n or not len((seen := span_of(targets.patterns)).dependent):
        return Face.of(n, ()), True
    face = Face.of(n, [*local_witnesses(targets), *linear_relations(targets.patterns)])
    if face.span.rank == seen.rank:
        return face, True
    # Any further witness is 0 on the patterns, so it involves only the spins of such quadratics.
    unexplained = np.isin(seen.dependent, face.span.independent)
    involved = (seen.null_basis()[:, unexplained] != 0).any(axis=1) | (face.cover != 0)
    spins = np.union1d(quadratic.spins_of(involved), [k for w in face.witnesses for k in w.spins]).astype(int)
    if len(spins) == n or len(spins) > MAX_TABULATED_SPINS:
        return smallest_face(face, from_patterns(targets.patterns), seen)
    try:
        inner, settled = face_of_data(targets.of_spins(spins))
    except Unfinished as stop:
        inner, settled = stop.face, False
    found = (witness.among(spins) for witness in inner.witnesses)
    return face.narrowed([witness for witness in found if witness not in face.witnesses]), settled


def smallest_face(face: Face, targets: Targets, seen: Span | None = None) -> tuple[Face, bool]:
    """Narrow the face until the dual has a minimum on it, or no witness is found. `seen` spans the data."""
    while seen is None or face.span.rank > seen.rank:
        logging.getLogger(__name__).info("looking for patterns that the data exclude")
        at = None
        try:
            for at, floors in _checkpoints(face, targets):
                if at.decrement < 1e-8 and is_interior(at, targets.rounding):
                    return face, True
                smaller = next(filter(None, (_narrow(face, targets, at, floor, seen) for floor in floors)), None)
                if smaller:
                    break
            else:
                return face, False
        except OutOfWork:
            raise Unfinished(face, at) from None
        face = smaller
        face.check_holds(targets)
    return face, True


def check_dual(face: Face, targets: Targets, at: Iterate) -> None:
    """The dual of possible targets is never negative. Where it is, `max theta.f - theta.f` is a witness."""
    if at.value > -1e-9 - targets.rounding * np.abs(at.theta).sum():
        return
    scale = np.abs(at.theta).max()
    for bits in _ROUNDING_BITS:
        whole, unit = np.rint(at.theta / scale * 2**bits), scale / 2**bits
        log_partition = face.sums.averages(whole * unit)[0]
        # The likeliest state has a probability of 2**-n at least. Try for a short list first.
        for depth in (1, 4, 9, 16, face.n * math.log(2) + 1):
            top = face.sums.above(whole * unit, log_partition - depth, MAX_LISTED_STATES)
            if top is not None and len(top):
                vector = -whole.astype(np.int64).astype(object)
                vector[0] = -int(quadratic.exact_values(vector, top).min())
                _refute(face, targets, vector)
                break


def _refute(face: Face, targets: Targets, vector: np.ndarray) -> None:
    contradiction = face.contradiction(vector)
    if contradiction.witness.sign(targets) < 0:
        raise contradiction


def _checkpoints(face: Face, targets: Targets) -> Iterator[tuple[Iterate, tuple[float, ...]]]:
    """Each iterate, now and then with probabilities that may part the face from the rest.

    On the way to a boundary, the states off the face have about the decrement as their total probability.
    """
    due = 1e-2
    for at in iterates(face, targets):
        check_dual(face, targets, at)
        ready = at.decrement < due
        due = at.decrement / 100 if ready else due
        yield at, (max(3 * at.decrement, 1e-14),) if ready else ()
    yield at, (1e-13, 1e-11, 1e-9, 1e-7, 1e-5, 1e-3)


def _narrow(face: Face, targets: Targets, at: Iterate, floor: float, seen: Span | None) -> Face | None:
    """Take the states above `floor` for the face, and the part of `-theta` that is 0 there as witness."""
    likely = face.sums.above(at.theta, at.log_partition + math.log(floor), MAX_LISTED_STATES)
    if likely is None:
        likely = face.sums.sample(at.theta, 20 * len(at.theta), np.random.default_rng(0))
    if targets.patterns is not None:
        likely = np.concatenate([targets.patterns, likely])
    if not len(likely):
        return None
    span = span_of(likely)
    new = np.isin(span.dependent, face.free)
    if not new.any():
        return None
    basis = span.null_basis()[:, new]
    weights = np.zeros(len(new))
    weights[new] = np.linalg.lstsq(basis[1:], -at.theta[1:])[0]
    scale = np.abs(weights).max()
    if not scale:
        return None

    def proposal(bits: int) -> tuple[np.ndarray, np.ndarray | None] | None:
        whole = np.rint(weights / scale * 2**bits)
        return _verified(face, span.null_vector(whole.astype(np.int64)), basis @ whole[new] * scale / 2**bits)

    if proposal(_ROUNDING_BITS[-1]) is None:
        return None
    vector, zeros = next(filter(None, map(proposal, _ROUNDING_BITS)))
    witness = Witness.of(vector)
    if targets.patterns is not None:
        holds = bool(witness.allows(targets.patterns).all())
    else:
        _refute(face, targets, vector)
        holds = witness.sign(targets) == 0
    return face.narrowed([witness], zeros) if holds else None


def _verified(face: Face, vector: np.ndarray, scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray | None] | None:
    """The integer vector if it is never negative on the face, and its zeros if they are worth listing.

    `scaled` is a positive multiple of it in floats. Their error is far below 1/2, so only the states where
    `scaled` is at most 1/2 need integer arithmetic.
    """
    witness = Witness.of(vector)
    if len(witness.spins) <= min(face.n - 4, 16) and witness.values(quadratic.cube(len(witness.spins))).min() >= 0:
        return vector, None
    if np.abs(scaled).sum() > 1e9 or face.sums.averages(-scaled)[0] > face.n:
        return None  # Unless it is negative somewhere, ln Z is at most n ln 2.
    low = face.sums.above(-scaled, -0.5, MAX_LISTED_STATES)
    if low is None or (values := quadratic.exact_values(vector, low)).min() < 0:
        return None
    zeros = low[values == 0]
    listed = len(witness.spins) > MAX_TABULATED_SPINS or len(zeros) < 2**14
    return vector, zeros if listed else None

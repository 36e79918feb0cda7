"""The exact fit: find the face, minimise the dual on it, and vouch for the parameters."""

import math
from contextlib import suppress

import numpy as np

from maxent_sym.energy.fitting import newton
from maxent_sym.energy.fitting.face import Face
from maxent_sym.energy.fitting.law import Law, independent_entropy, touched
from maxent_sym.energy.fitting.pseudo import fit_pseudo
from maxent_sym.energy.fitting.search import Unfinished, check_dual, face_of_data, smallest_face
from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.local import local_witnesses, moment_relations
from maxent_sym.energy.spins.targets import Targets
from maxent_sym.energy.sums.listed import Listed
from maxent_sym.energy.sums.split import OutOfWork, Split
from maxent_sym.errors import UndecidedError

MAX_SPINS = 36
ACCURACY = 1e-7
_MAX_MISS = 1e-8
_MAX_SHOWN_ERROR = 1e-2


def fit_exactly(targets: Targets) -> Law:
    try:
        return _fit(targets)
    except Unfinished as stop:
        if stop.at is not None:
            return _unfinished(stop.face, targets, stop.at)
    except OutOfWork:
        pass
    return _on_a_wider_face(targets)


def _fit(targets: Targets) -> Law:
    n = targets.n
    if targets.slack is not None:
        # Data mixed with a little of the uniform law stay within the slack, and exclude nothing.
        face, settled = Face.of(n, ()), targets.patterns is not None
    elif targets.patterns is not None:
        face, settled = face_of_data(targets)
    else:
        face, settled = Face.of(n, [*local_witnesses(targets), *moment_relations(targets)]), False
        face.check_holds(targets)
    at = _minimum(face, targets, settled)
    if not settled and targets.patterns is None and targets.slack is None:
        settled = newton.is_interior(at, targets.rounding)
        if not settled:
            smaller, settled = smallest_face(face, targets)
            face, at = smaller, at if smaller is face else _minimum(smaller, targets, settled)
    return _law(face, targets, at, settled or newton.is_interior(at))


def _on_a_wider_face(targets: Targets) -> Law:
    """For when one sum over the known face is too much work. Witnesses of two spins add none."""
    known = local_witnesses(targets) if targets.slack is None else ()
    face = Face.of(targets.n, [witness for witness in known if len(witness.spins) == 2])
    with suppress(OutOfWork):  # The first iterate, of independent spins, is always within the allowance.
        for at in newton.iterates(face, targets, prove=False):
            check_dual(face, targets, at)
    return _unfinished(face, targets, at)


def _minimum(face: Face, targets: Targets, settled: bool) -> newton.Iterate:
    start = _guess(face, targets) if face.sums.costly and not face.witnesses else None
    at = None
    try:
        for at in newton.iterates(face, targets, start, prove=not settled):
            check_dual(face, targets, at)
    except OutOfWork:
        raise Unfinished(face, at) from None
    assert at is not None
    return at


def _guess(face: Face, targets: Targets) -> np.ndarray | None:
    """By pseudo-likelihood or mean-field theory, if that is better than independent spins."""
    moments = quadratic.to_matrix(targets.means, 1)
    m = np.clip(moments[0, 1:], -0.9999, 0.9999)
    if targets.patterns is not None:
        theta, loose = fit_pseudo(targets)
        if loose.any():
            return None
    else:
        couplings = -np.linalg.pinv(moments[1:, 1:] - np.outer(m, m), hermitian=True).clip(-1, 1)
        np.fill_diagonal(couplings, 0)
        theta = np.concatenate([[0], np.arctanh(m) - couplings @ m, couplings[np.triu_indices(len(m), 1)]])
    return theta if face.sums.averages(theta)[0] - theta @ targets.means < independent_entropy(m) else None


def _law(face: Face, targets: Targets, at: newton.Iterate, settled: bool) -> Law:
    theta, error, free = at.theta.copy(), np.zeros(len(at.theta)), face.free
    error[free] = newton.errors(at, (theta[free] != 0) | (targets.slack is None))
    log_partition, entropy = at.log_partition, at.value
    if np.abs(at.step).max(initial=0) * at.left < ACCURACY:
        theta[free] += at.step
        log_partition += at.means[free] @ at.step + at.decrement / 2
        entropy -= at.decrement / 2
    loose = np.zeros((2, len(theta)), bool)
    if face.witnesses:
        weights = np.random.default_rng(0).integers(1, 2**60, len(face.span.dependent))
        loose = touched(face.span.null_vector(weights))
    worst = error[~loose.all(axis=0)].max(initial=0)
    # What the last digit of moments in floats can do, however precisely those decimals are then fitted.
    inherited = error * bool(targets.rounding)
    if not settled or worst > ACCURACY / 10:
        from maxent_sym.energy.fitting import precise

        if face.n <= precise.MAX_SPINS and (polished := precise.polish(face, targets, theta)):
            (theta, log_partition, entropy), settled, error = polished, True, np.full(len(theta), 1e-10)
        elif np.abs(at.gradient).max() > max(_MAX_MISS, 100 * targets.rounding):
            if face.n > precise.MAX_SPINS:
                return _unfinished(face, targets, at)
            raise UndecidedError(
                f"The exact fit of {face.n} spins did not converge. The targets lie on or very near a boundary "
                'that involves many spins. Give a tolerance, such as "auto", or choose fewer columns.'
            )
        # Unless the face is settled, a parameter that floats barely fix may be on its way to infinity.
        doubtful = (error > (_MAX_SHOWN_ERROR if settled else ACCURACY)) | (inherited > _MAX_SHOWN_ERROR)
        loose = loose | doubtful | touched(np.where(doubtful, np.random.default_rng(0).random(len(theta)), 0))
    worst = float(np.maximum(error, inherited)[~loose[0]].max(initial=0))
    return Law(
        theta, _unlimited(face), face.witnesses, face.cover, settled, loose, log_partition, max(entropy, 0), worst
    )


def _unfinished(face: Face, targets: Targets, at: newton.Iterate) -> Law:
    """The law at the last iterate, which says by how much it misses, and vouches for no parameter."""
    loose = np.ones((2, len(at.theta)), bool)
    miss = math.sqrt(np.mean((at.means - targets.means)[1:] ** 2))
    return Law(at.theta, _unlimited(face), face.witnesses, face.cover, False, loose, at.log_partition, miss=miss)


def _unlimited(face: Face) -> Listed | Split:
    if isinstance(face.sums, Split):
        face.sums.allowance = math.inf
    return face.sums

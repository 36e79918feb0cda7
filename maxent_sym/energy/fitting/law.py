"""What a fit found, before it is given the user's names: a law of the spins that copy no other."""

from dataclasses import dataclass

import numpy as np

from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.local import Copies
from maxent_sym.energy.spins.witness import Witness, total
from maxent_sym.energy.sums.gibbs import Gibbs
from maxent_sym.energy.sums.listed import Listed
from maxent_sym.energy.sums.split import Split


@dataclass(frozen=True, eq=False)
class Law:
    """`exp(theta . f) / Z` on the states that the witnesses allow. `theta` is finite.

    `settled` says that there is evidence that no further state is excluded. `loose` marks the parameters
    that the targets do not fix, for spins (row 0) and for the coding by 0 and 1 (row 1). `cover` is a sum of
    witnesses, which `theta` leaves along on its way to the limit. `error` estimates that of the others.
    `miss` is the root-mean-square error of the averages, if an exact fit had to stop short.
    """

    theta: np.ndarray
    sampler: Listed | Split | Gibbs
    witnesses: tuple[Witness, ...]
    cover: np.ndarray
    settled: bool
    loose: np.ndarray
    log_partition: float | None = None
    entropy: float | None = None
    error: float | None = None
    miss: float | None = None


def to_binary(theta: np.ndarray) -> np.ndarray:
    """The same quadratic, up to a constant, in `s = (x + 1) / 2`."""
    n = quadratic.spin_count(theta)
    binary = 4 * theta
    binary[1 : n + 1] = 2 * (theta[1 : n + 1] - quadratic.to_matrix(theta)[1:, 1:].sum(axis=1))
    return binary


def touched(null_vector: np.ndarray) -> np.ndarray:
    """The parameters that a generic null vector moves, in each coding."""
    return np.array([null_vector != 0, to_binary(null_vector) != 0])


def independent_entropy(means: np.ndarray) -> float:
    return entropy_of(np.append(1 + means, 1 - means) / 2)


def entropy_of(probabilities: np.ndarray) -> float:
    p = probabilities[probabilities > 0]
    return float(-p @ np.log(p))


def parameters(law: Law, copies: Copies, own: np.ndarray, binary: bool) -> np.ndarray:
    """The law's `own` parameters in one coding, set among those of all spins.

    One that is not fixed is infinite if the way to the limit along the witnesses moves it, and else NaN.
    """
    n = len(copies.source) - 1
    at = quadratic.positions(copies.originals, n)
    theta, loose = np.zeros(quadratic.size(n), own.dtype), np.zeros(quadratic.size(n), bool)
    theta[at], loose[at] = own, law.loose[int(binary)]
    if not law.witnesses and len(at) == len(theta):
        return np.where(loose, np.nan, theta)
    cover = total(copies.witnesses(), n)
    cover[at] += law.cover
    # Where the fit stopped short, witnesses that it did not find may outweigh these.
    direction = -(to_binary(cover) if binary else cover) * (law.miss is None)
    loose |= touched(_copy_null_vector(copies))[int(binary)]
    return np.where(loose, np.select([direction > 0, direction < 0], [np.inf, -np.inf], np.nan), theta)


def _copy_null_vector(copies: Copies) -> np.ndarray:
    """A generic quadratic that is 0 where the copies hold: each `x_k - sign x_source` times a linear form."""
    size = len(copies.source)
    forms = np.random.default_rng(0).integers(1, 2**30, (size, size))
    forms[copies.source == np.arange(size)] = 0
    products = forms.copy()
    np.subtract.at(products, copies.source, copies.sign[:, None] * forms)
    return quadratic.to_vector(products + products.T)

"""Fits for more spins than can be summed over: by pseudo-likelihood, and by Monte Carlo gradients."""

import logging
import math
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

from maxent_sym.energy.fitting.law import Law
from maxent_sym.energy.fitting.pseudo import fit_pseudo, unfixed
from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.local import linear_relations, local_witnesses
from maxent_sym.energy.spins.span import gram_of, has_full_rank, some_of
from maxent_sym.energy.spins.targets import Targets
from maxent_sym.energy.spins.witness import Witness, total
from maxent_sym.energy.sums.gibbs import BURN_IN, CHAINS, Gibbs
from maxent_sym.energy.sums.listed import Listed
from maxent_sym.errors import UndecidedError

_MAX_SPINS_RANKED = 50
_STEPS = 400


class MomentError(NamedTuple):
    """Root-mean-square figures over all means and second moments."""

    error: float
    """Of the model's averages against the targets. It includes `monte_carlo`."""
    sampling_noise: float | None
    """The targets' own standard error. A fit can be no better known than this."""
    monte_carlo: float
    """The noise in the model's averages, which were drawn to measure `error`."""


def fit_approximately(targets: Targets, refine: bool, rng: np.random.Generator) -> Law:
    n, patterns = targets.n, targets.patterns
    spanning = patterns is not None and n <= _MAX_SPINS_RANKED and _spans_all(patterns)
    settled = spanning or (patterns is not None and targets.slack is not None)
    witnesses = [] if spanning or targets.slack is not None else _witnesses(targets)
    if witnesses is None:
        return _resampled(targets, rng)
    cover = total(witnesses, n)
    walls = cover.astype(float) if witnesses else None
    if patterns is not None:
        theta, loose = fit_pseudo(targets, walls)
        starts = patterns[rng.choice(len(patterns), 4 * CHAINS, p=targets.shares)]
    else:
        theta, loose = np.zeros(len(cover)), np.zeros((2, len(cover)), bool)
        theta[1 : n + 1] = np.arctanh(np.clip(targets.means[1 : n + 1], -0.999, 0.999))
        if walls is None:
            starts = _independent_draws(targets.means[1 : n + 1], rng)
        else:
            starts = _allowed_draws(walls, rng)
            loose = unfixed(starts, walls)
    gibbs = Gibbs(starts, walls)
    if refine and n:
        theta = _ascend(theta, gibbs, targets, rng)
    return Law(theta, gibbs, tuple(witnesses), cover, settled, loose)


def moment_error(law: Law, targets: Targets, rng: np.random.Generator) -> MomentError:
    """Two independent halves of the chains give the noise of their average."""
    errors = targets.standard_errors()
    noise = None if errors is None else _root_mean(errors[1:] ** 2)
    if law.miss is not None:
        return MomentError(law.miss, noise, 0.0)
    assert isinstance(law.sampler, Gibbs)
    rounds = math.ceil(min(max(2 * (targets.samples or 0), 40_000), 200_000) / (2 * CHAINS))
    halves = np.zeros((2, len(targets.means)))
    for number, states in enumerate(islice(law.sampler.rounds(law.theta, 2 * CHAINS, rng), rounds), 1):
        logging.getLogger(__name__).info("measuring the moment error, round %d of %d", number, rounds)
        halves += [quadratic.weighted_sums(np.ones(CHAINS), half) for half in np.split(states, 2)]
    first, second = (halves / (rounds * CHAINS) - targets.means)[:, 1:]
    return MomentError(_root_mean((first + second) ** 2) / 2, noise, _root_mean((first - second) ** 2) / 2)


def _root_mean(squares: np.ndarray) -> float:
    return math.sqrt(squares.sum() / max(len(squares), 1))


def _spans_all(patterns: np.ndarray) -> bool:
    width = quadratic.size(patterns.shape[1])
    return len(patterns) >= width and has_full_rank(gram_of(some_of(patterns, 2 * width)))


def _witnesses(targets: Targets) -> list[Witness] | None:
    """None if the rows obey so many linear relations, or such long ones, that no spin is free to move."""
    patterns = targets.patterns
    if patterns is None:
        return list(local_witnesses(targets))
    if len(patterns) > targets.n:
        relations = linear_relations(patterns)
        if all(max(map(abs, witness.coefficients)) < 2**30 for witness in relations):
            return [*local_witnesses(targets), *relations]
    return None


def _resampled(targets: Targets, rng: np.random.Generator) -> Law:
    """Where each spin follows from the others, pseudo-likelihood fixes nothing, and only the rows are left."""
    assert targets.patterns is not None and targets.shares is not None
    picks = np.searchsorted(targets.shares.cumsum(), (np.arange(4 * CHAINS) + rng.random()) / (4 * CHAINS))
    rows, width = targets.patterns.take(picks, axis=0, mode="clip"), len(targets.means)
    miss = _root_mean((quadratic.weighted_sums(np.ones(len(rows)), rows) / len(rows) - targets.means)[1:] ** 2)
    return Law(np.zeros(width), Listed(rows), (), np.zeros(width, int), False, np.ones((2, width), bool), miss=miss)


def _independent_draws(means: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(2 * rng.random((4 * CHAINS, len(means))) - 1 < means, 1, -1).astype(np.int8)


def _allowed_draws(cover: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """States where the cover is 0, found by cooling chains that have it as their energy."""
    free = Gibbs(_independent_draws(np.zeros(quadratic.spin_count(cover)), rng), None)
    chains = free.begin(4 * CHAINS, rng)
    for coldness in np.geomspace(0.1, 5, 12):
        free.advance(-coldness * cover, chains, 3, rng)
    states = chains[1:].T.astype(np.int8)
    if not (allowed := quadratic.values(cover, states) == 0).any():
        raise UndecidedError(
            "These moments exclude so many patterns that Monte Carlo found no allowed state to start from. "
            "They may be impossible. Fit the data themselves, or give a tolerance."
        )
    return states[allowed]


def _ascend(theta: np.ndarray, gibbs: Gibbs, targets: Targets, rng: np.random.Generator) -> np.ndarray:
    """Stochastic ascent of the likelihood with persistent chains. The later steps are averaged."""
    steps = _STEPS * (1 if targets.patterns is not None else 2)
    chains = gibbs.begin(2 * CHAINS, rng)
    gibbs.advance(theta, chains, BURN_IN, rng)
    precondition = _preconditioner(targets)
    probe, rate = rng.standard_normal(len(theta)), math.inf
    kept = 3 * steps // 4
    mean, mean_gradient = np.zeros((2, len(theta)))
    for number in range(steps):
        logging.getLogger(__name__).info("Monte Carlo, step %d of %d", number + 1, steps)
        gibbs.advance(theta, chains, 2, rng)
        x = chains.T

        def centred_values(vector: np.ndarray, x: np.ndarray = x) -> np.ndarray:
            values = np.einsum("ij,ij->i", x @ quadratic.to_matrix(vector / 2).astype(x.dtype), x)
            return values - values.mean()

        # Power iteration follows the stiffest direction, which limits the rate.
        for _ in range(1 if number else 10):
            probe /= np.linalg.norm(probe) or 1
            probe = precondition(quadratic.to_vector(((chains * centred_values(probe)) @ x).astype(float)) / len(x))
        rate = min(1.1 * rate if number > 9 else 0.3, 0.3, 1 / max(float(np.linalg.norm(probe)), 1))
        gradient = targets.means - quadratic.to_vector((chains @ x).astype(float)) / len(x)
        step = rate * precondition(gradient)
        if targets.slack is not None:
            threshold = rate * precondition(targets.slack)
            step -= np.clip(theta + step, -threshold, threshold)
        # The chains must still represent the law after the step.
        theta = theta + step / max(1, centred_values(step).std(), 4 * np.abs(step).max())
        if number >= steps - kept:
            mean += theta / kept
            mean_gradient += gradient / kept
    if targets.slack is not None:
        # Noise keeps every parameter astir. Those that a step along the mean gradient sends to 0 are 0.
        mean[np.abs(mean + mean_gradient) <= targets.slack] = 0
    return mean


def _preconditioner(targets: Targets) -> Callable[[np.ndarray], np.ndarray]:
    """The inverse covariance of the features as if the spins were Gaussian. With slack, the identity."""
    n, moments = targets.n, quadratic.to_matrix(targets.means, 1)
    if targets.slack is not None:
        return lambda gradient: np.append(0, gradient[1:])
    m = moments[0, 1:]
    covariance = moments[1:, 1:] - np.outer(m, m)
    inverse = np.linalg.inv(covariance + np.diag(0.1 * covariance.diagonal() + 1e-3))

    def precondition(gradient: np.ndarray) -> np.ndarray:
        fields = gradient[1 : n + 1]
        centred = quadratic.to_matrix(gradient)[1:, 1:] - np.outer(fields, m) - np.outer(m, fields)
        np.fill_diagonal(centred, 0)
        couplings = np.triu(inverse @ centred @ inverse, 1)
        step = np.zeros((n + 1, n + 1))
        step[0, 1:], step[1:, 1:] = inverse @ fields - (couplings + couplings.T) @ m, couplings
        return quadratic.to_vector(step)

    return precondition

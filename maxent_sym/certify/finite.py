"""The checker for finite supports: it proves that the maximiser exists, and encloses every number in it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from flint import arb

from maxent_sym.certify.basis import Scaled
from maxent_sym.certify.enclosure import Enclosure, Proposal, enclose_dual, exact_multipliers, side_signs
from maxent_sym.certify.minimum import covariance, for_bounded_features, subgradient
from maxent_sym.certify.signs import sign
from maxent_sym.certify.tables import Tables, basis_for, target_box
from maxent_sym.certify.witness import Combination, Face, signs
from maxent_sym.model.balls import midpoint
from maxent_sym.model.constraint import Constraint
from maxent_sym.model.numbers import from_rational
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem


def enclose(face: Face, proposal: Proposal, tables: Tables | None = None) -> Enclosure | None:
    """Enclose the solution on a face, or return None if the proposal proves nothing.

    The independent constraints are solved alone, and the redundant ones are then shown to hold. Their
    multipliers are 0. `tables` only save time, and are used if they are for the independent constraints.
    """
    redundant = dict(proposal.relations)
    kept = [k for k in range(len(face.problem.constraints)) if k not in redundant]
    problem = with_constraints(face.problem, kept)
    if tables is None or tables.problem != problem:
        tables = Tables(problem, basis_for(problem))
    given = exact_multipliers(proposal)
    with precision(proposal.bits + tables.basis.guard):
        found = _enclose(tables, [given[k] for k in kept])
        if found is None:
            return None
        enclosure, known = found
        constraints = list(face.problem.constraints)
        for k, constraint in zip(kept, known):
            constraints[k] = constraint
        solved = face.problem.with_parts(constraints=tuple(constraints))
        for k, relation in redundant.items():
            if signs(solved, relation).any() or not implies(solved, k, relation, set(kept)):
                return None
    multipliers = dict(zip(kept, enclosure.multipliers))
    return enclosure._replace(multipliers=[multipliers.get(k, arb(0)) for k in range(len(constraints))])


def with_constraints(problem: Problem, indices: Sequence[int]) -> Problem:
    if list(indices) == list(range(len(problem.constraints))):
        return problem
    return problem.with_parts(constraints=tuple(problem.constraints[k] for k in indices))


def _enclose(tables: Tables, multipliers: list[arb]) -> tuple[Enclosure, list[Constraint]] | None:
    """Also returns each constraint, with its range cut down to where the solution's mean is known to lie."""
    problem, basis, (table, log_q) = tables.problem, tables.basis, tables.at_working_precision()
    exponents = tables.exponents(multipliers)
    shift = exponents.max().mid()
    weights = np.exp(exponents - shift)
    total = weights.sum()
    probabilities = weights / total
    means, second = table.sums(probabilities, 2)
    (lows, highs), bounds = target_box(problem, basis), table.bounds()
    gradient = subgradient(means, side_signs(problem, multipliers), lows, highs)
    near = for_bounded_features(gradient, covariance(means, second), bounds)
    if near is None:
        return None

    # Moving the coefficients moves ln p by at most the oscillation of the change in the exponent.
    drift = 2 * sum((error * bound for error, bound in zip(near.errors, bounds)), arb(0))
    factor = 1 + arb(0, drift.expm1().upper())
    enclosed, log_partition, objective = enclose_dual(problem, multipliers, shift + total.log(), basis, near, bounds)
    entropy = objective
    if log_q is not None:
        entropy -= probabilities @ log_q + (factor - 1) * (probabilities @ abs(log_q))

    known = list(problem.constraints)
    for k, constraint in enumerate(known):
        if constraint.is_range:
            assert isinstance(basis, Scaled)
            mean = means[k] + (factor - 1) * bounds[k]
            if lows[k] < mean < highs[k]:
                enclosed[k] = arb(0)  # Complementary slackness.
            known[k] = _cut(constraint, enclosed[k], mean / basis.frames[k].scale + basis.frames[k].centre)
    return Enclosure(enclosed, log_partition, objective, entropy, drift, basis, near, probabilities * factor), known


def _cut(constraint: Constraint, multiplier: arb, mean: arb) -> Constraint:
    if not multiplier.contains(0):
        end = constraint.low if multiplier > 0 else constraint.high
        return replace(constraint, low=end, high=end)
    low, high = (from_rational(midpoint(end)) for end in (mean.lower(), mean.upper()))
    return replace(
        constraint,
        low=low if sign(low - constraint.low) > 0 else constraint.low,
        high=high if sign(high - constraint.high) < 0 else constraint.high,
    )


def implies(problem: Problem, index: int, relation: Combination, solved: set[int]) -> bool:
    """Whether a true relation and the `solved` targets put the mean of observable `index` in its target."""
    own, constraint = relation.coefficients[index], problem.constraints[index]
    involved = {k for k, coefficient in enumerate(relation.coefficients) if coefficient != 0}
    if not involved <= solved | {index} or sign(own) == 0:
        return False
    others = tuple(0 * own if k == index else -each / own for k, each in enumerate(relation.coefficients))
    value = Combination(-relation.constant / own, others)
    least, greatest = -(-value).greatest_mean(problem), value.greatest_mean(problem)
    return sign(least - constraint.low) >= 0 and sign(greatest - constraint.high) <= 0

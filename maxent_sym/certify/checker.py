"""The checker's two entry points, for any support. Neither searches, and neither trusts what it is given."""

import sympy
from flint import arb

from maxent_sym.certify import finite, witness
from maxent_sym.certify.enclosure import Enclosure, Proposal, exact_multipliers
from maxent_sym.certify.infinite.implied import exact_mean, is_balanced
from maxent_sym.certify.infinite.maximiser import enclose_maximiser
from maxent_sym.certify.infinite.mesh import NotIntegrable
from maxent_sym.certify.infinite.setting import Setting, setting
from maxent_sym.certify.infinite.witness import as_polynomial, is_nonnegative, is_zero, whole_zeros
from maxent_sym.certify.infinite.zeros import narrowed
from maxent_sym.certify.signs import sign
from maxent_sym.certify.witness import Combination, Face
from maxent_sym.model.constraint import Constraint
from maxent_sym.model.evaluation import ball
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.support import as_support


def enclose_solution(problem: Problem, proposal: Proposal) -> Enclosure | None:
    """Balls around the true solution, which thereby exists, or None if the proposal shows nothing."""
    face = face_of(problem, proposal)
    if face is None:
        return None
    if face.problem.is_finite:
        return finite.enclose(face, proposal)
    return None if isinstance(problem.support, sympy.ProductSet) else enclose_density(face.problem, proposal)


def refutes(problem: Problem, combination: Combination) -> bool:
    """Whether the combination is never negative on the support, and has a negative mean under the targets."""
    if problem.is_finite:
        return witness.refutes(witness.whole(problem).problem, combination)
    if sign(combination.greatest_mean(problem)) >= 0:
        return False
    if isinstance(problem.support, sympy.ProductSet):
        from maxent_sym.certify.box import witness as box_witness

        return box_witness.is_nonnegative(problem, combination)
    return is_nonnegative(problem, combination)


def face_of(problem: Problem, proposal: Proposal) -> Face | None:
    """Where the proposal's witnesses show that the solution lives, or None if one of them is false."""
    face: Face | None = witness.whole(problem) if problem.is_finite else Face(problem, None)
    for each in proposal.witnesses:
        face = face and (witness.narrow(face, each) if face.problem.is_finite else infinite_face(face.problem, each))
    return face


def infinite_face(problem: Problem, combination: Combination) -> Face | None:
    """The part of an infinite support that a witness with greatest mean 0 leaves."""
    if isinstance(problem.support, sympy.ProductSet):
        return None
    if face := lattice_face(problem, combination):
        return face
    part = narrowed(problem, combination)
    return None if part is None else Face(part, None, (combination,), True)


def lattice_face(problem: Problem, combination: Combination) -> Face | None:
    """The finitely many whole numbers that a polynomial witness with greatest mean 0 leaves."""
    polynomial = as_polynomial(problem, combination)
    if not polynomial or isinstance(problem.support, sympy.Interval | sympy.ProductSet):
        return None
    if sign(combination.greatest_mean(problem)) != 0 or not is_nonnegative(problem, combination):
        return None
    if not (zeros := whole_zeros(problem, polynomial)):
        return None
    return Face(witness.whole(problem.with_parts(support=as_support(zeros, {}))).problem, None, (combination,), True)


def enclose_density(problem: Problem, proposal: Proposal, ready: Setting | None = None) -> Enclosure | None:
    """Solve without the redundant and implied constraints, then show that they hold. `ready` saves time."""
    constraints, redundant = problem.constraints, dict(proposal.relations)
    kept = [k for k in range(len(constraints)) if k not in redundant and k not in proposal.implied]
    solved = finite.with_constraints(problem, kept)
    exact = {k: exact_mean(solved, constraints[k].observable) for k in proposal.implied}
    measured = [k for k, mean in exact.items() if mean is None]
    where = ready if ready and not measured else setting(solved, [constraints[k].observable for k in measured])
    given = exact_multipliers(proposal)
    try:
        found = enclose_maximiser(where, [given[k] for k in kept], proposal.bits)
    except NotIntegrable:
        return None
    if found is None:
        return None
    means = exact | {
        k: sympy.S.Zero if is_balanced(solved, constraints[k].observable) else mean
        for k, mean in zip(measured, found.extras, strict=True)
    }
    with precision(proposal.bits):
        holds = [_meets(mean, constraints[k]) for k, mean in means.items()]
    holds += [
        is_zero(problem, relation) and finite.implies(problem, k, relation, {*kept, *proposal.implied})
        for k, relation in redundant.items()
    ]
    multipliers = dict(zip(kept, found.enclosure.multipliers))
    everything = [multipliers.get(k, arb(0)) for k in range(len(constraints))]
    return found.enclosure._replace(multipliers=everything) if all(holds) else None


def _meets(mean: sympy.Expr | arb, constraint: Constraint) -> bool:
    if isinstance(mean, arb):
        return bool(ball(constraint.low) < mean < ball(constraint.high))
    return sign(mean - constraint.low) >= 0 and sign(constraint.high - mean) >= 0

"""Targets on the boundary of what an infinite support allows."""

import math
from collections.abc import Callable
from dataclasses import replace

import sympy

from maxent_sym.certify.checker import infinite_face, lattice_face, refutes
from maxent_sym.certify.finite import with_constraints
from maxent_sym.certify.infinite.charts import by_residue, charts, typical
from maxent_sym.certify.signs import sign
from maxent_sym.certify.witness import Combination, Face, whole
from maxent_sym.errors import InfeasibleError, InputError, NoMaximizerError, UndecidedError
from maxent_sym.model.constraint import show
from maxent_sym.model.problem import Problem
from maxent_sym.model.support import as_support, describe
from maxent_sym.model.text import quoted
from maxent_sym.numeric.hull import locate
from maxent_sym.numeric.infinite.contact import contact
from maxent_sym.solution.assemble import Request
from maxent_sym.solution.finite.solve import solve_finite
from maxent_sym.solution.refusals import infeasible
from maxent_sym.solution.solution import Solution, Status

_MAX_LATTICE_WINDOW = 4000


def on_contact(request: Request, solve_infinite: Callable[[Request], Solution]) -> Solution | None:
    """Solve or refuse, if a witness confines the law to part of the support.

    None if there is no such witness, or if that part cannot meet the targets: the search will then refute them.
    """
    problem = request.problem
    if (found := contact(problem)) is None:
        return None
    (witness, zeros), support = found, problem.support
    if face := infinite_face(problem, witness):
        part = request._replace(problem=face.problem)
        try:
            inner = solve_finite(part, whole(face.problem)) if face.problem.is_finite else solve_infinite(part)
        except InfeasibleError:
            return None
        return _as_boundary(problem, witness, inner)
    stated = f"on {describe(support)} has {problem.describe_targets()}."
    reason = f"{quoted(witness.expression(problem))} is never negative there, and these targets give it the mean 0."
    if not isinstance(support, sympy.Interval) or not isinstance(zeros, sympy.FiniteSet):
        raise UndecidedError(
            f"The targets lie on a boundary. {reason}\nThe mass must lie on {quoted(zeros)}: "
            "make that the support, and drop the constraint that says so."
        )
    points = sorted(zeros, key=float)
    shown = ", ".join(map(show, points[:8])) + ", ..." * (len(points) > 8)
    if not (inside := [point for point in points if support.contains(point) != sympy.false]):
        raise InfeasibleError(
            f"No distribution {stated}\n{reason}\nSo a law would have to sit on {shown}, but the support leaves out "
            "its end.",
            witness.expression(problem),
        )
    if _can_meet(problem.with_parts(support=as_support(inside, {}), prior=None)):
        raise NoMaximizerError(
            f"No density {stated}\n{reason}\nOnly a law with atoms at {shown} meets them. "
            "Use those points as a finite support, or give ranges.",
            -math.inf,
            tuple(map(float, inside)),
        )
    return None


def check_residues(problem: Problem) -> None:
    """Refuse a periodic observable at its extreme, as for `E[Mod(x, 2)] = 0`: no support holds the numbers left."""
    runs = [run for chart in charts(problem) for run in by_residue(chart, problem.variables[0])]
    for constraint, *values in zip(problem.constraints, *(run.observables for run in runs)):
        if len(set(values)) > 1 and all(value.is_number for value in values):
            below, above = ([sign(value - end) for value in values] for end in (constraint.high, constraint.low))
            if min(below) == 0 or max(above) == 0:
                raise UndecidedError(
                    f"{constraint} confines the law to some residue classes. State the problem in a variable that "
                    "counts their members, as k does in x = 2*k."
                )


def _as_boundary(problem: Problem, witness: Combination, inner: Solution) -> Solution:
    return replace(
        inner,
        problem=problem,
        status=Status.BOUNDARY,
        multipliers=None,
        log_partition=None,
        probabilities=None,
        surviving_digits=None,
        errors=inner.errors._replace(multipliers=None, log_partition=None, probabilities=None),
        proposal=replace(inner.proposal, witnesses=(witness, *inner.proposal.witnesses)),
    )


def _can_meet(finite: Problem) -> bool:
    try:
        return not isinstance(locate(whole(finite)), Combination)
    except InputError:  # An observable is undefined at one of the points.
        return False


def exposed_face(problem: Problem) -> Face | None:
    """The face that the lowest moments expose, if any. Candidates come from finite windows of the lattice."""
    assert problem.orders
    (centre, width), count = typical(problem), len(problem.constraints)
    by_order = sorted(range(count), key=problem.orders.__getitem__)
    reach = int(8 * width) + 2 * count + 8
    while 2 * reach < _MAX_LATTICE_WINDOW:
        start = int(max(problem.support.inf, centre - reach))
        window = problem.with_parts(support=as_support(range(start, start + 2 * reach), {}), prior=None)
        located = locate(whole(window))
        if not isinstance(located, Combination) and not located.face.is_boundary:
            return None
        for kept in (by_order[:size] for size in range(1, count + 1)):
            located = locate(whole(with_constraints(window, kept)))
            found = [located] if isinstance(located, Combination) else located.face.witnesses[:1]
            for witness in (each.among(kept, count) for each in found):
                if refutes(problem, witness):
                    raise infeasible(problem, witness)
                if face := lattice_face(problem, witness):
                    return face
        reach *= 4
    return None


def solve_on_face(request: Request, face: Face) -> Solution:
    try:
        return solve_finite(request, face)
    except InfeasibleError as error:
        witness = face.witnesses[0].expression(request.problem)
        raise InfeasibleError(
            f"These targets give {sympy.factor(witness)} the mean 0, so the law must lie on its roots.\n{error}",
            witness,
        ) from None

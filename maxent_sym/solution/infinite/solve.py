"""Solving on an interval, a half-line, the line, or an endless run of whole numbers."""

from functools import partial

import sympy
from flint import arb, fmpq

from maxent_sym.certify.checker import enclose_density
from maxent_sym.certify.enclosure import Enclosure, Proposal
from maxent_sym.certify.infinite.charts import typical
from maxent_sym.certify.infinite.mesh import NotIntegrable
from maxent_sym.certify.infinite.setting import setting
from maxent_sym.certify.tables import has_all_powers
from maxent_sym.certify.witness import Combination, Face, spread
from maxent_sym.errors import InputError, UndecidedError
from maxent_sym.model.balls import to_mpf
from maxent_sym.model.evaluation import evaluate
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.text import quoted
from maxent_sym.numeric.floats.estimate import Estimate
from maxent_sym.numeric.floats.grid import FloatGrid
from maxent_sym.numeric.floats.search import to_refine
from maxent_sym.numeric.infinite.density import grid_for
from maxent_sym.numeric.infinite.dependence import identities
from maxent_sym.numeric.infinite.hankel import Atoms, examine
from maxent_sym.numeric.infinite.interval import on_gauss_rule
from maxent_sym.numeric.refine import Diverged
from maxent_sym.solution.assemble import Request, assemble, estimated_enclosure
from maxent_sym.solution.certified import search_and_check
from maxent_sym.solution.infinite.edges import Approached, Attained, Refuted, decide
from maxent_sym.solution.infinite.faces import check_residues, exposed_face, on_contact, solve_on_face
from maxent_sym.solution.refusals import check_relations, infeasible, not_attained, only_atoms, unbounded
from maxent_sym.solution.solution import Solution


def solve_infinite(request: Request) -> Solution:
    problem, is_interval = request.problem, isinstance(request.problem.support, sympy.Interval)
    is_bounded = problem.support.inf.is_finite and problem.support.sup.is_finite
    if has_all_powers(problem):
        if is_bounded and problem.prior is None and (quick := on_gauss_rule(problem, request.route.formulation)):
            return _from_floats(request, *quick)
        verdict = examine(problem)
        if isinstance(verdict, Combination):
            raise infeasible(problem, verdict)
        if isinstance(verdict, Atoms) and is_interval:
            raise only_atoms(problem, *verdict)
    if not is_interval:
        _check_prior_is_endless(problem)
        check_residues(problem)
    if problem.orders and not is_interval and (face := exposed_face(problem)):
        return solve_on_face(request, face)
    is_examined = has_all_powers(problem) and problem.prior is None
    if not is_examined and (on_boundary := on_contact(request, solve_infinite)):
        return on_boundary

    relations = identities(problem)
    kept = tuple(k for k in range(len(problem.constraints)) if k not in relations)
    check_relations(problem, relations)
    try:
        outcome = decide(problem, kept, request.route)
        if isinstance(outcome, Attained):
            return _certified(request, outcome, relations)
        raise _refusal(request, outcome)
    except (Diverged, NotIntegrable):
        raise UndecidedError(
            "The targets lie too near the edge of those for which Omega is finite. Remove the highest moment, "
            "or use a bounded support."
        ) from None


def _check_prior_is_endless(problem: Problem) -> None:
    if problem.prior is None:
        return
    start = int(typical(problem)[0])
    far = [fmpq(start + 10**7 + 10**k + k) for k in range(16)]
    with precision(128):
        if all(weight == 0 for weight in evaluate(problem.prior, {problem.variables[0]: far}, len(far))):
            raise InputError(
                f"The prior {quoted(problem.prior)} is 0 at all large points. Give the support as a finite Range."
            )


def _from_floats(request: Request, rule: FloatGrid, estimate: Estimate) -> Solution:
    """Floats have shown that the targets are interior. Their answer is returned, or is the start of a better one."""
    problem = request.problem
    if request.is_default and (enclosure := estimated_enclosure(rule.basis, estimate)):
        proposal = Proposal(tuple(map(to_mpf, enclosure.multipliers)), 0)
        return assemble(request, Face(problem, None), proposal, enclosure, proved=False)
    start = to_refine(rule.grid, request.route.formulation, estimate)
    return _certified(request, Attained(tuple(range(len(problem.constraints))), setting(problem), start), {})


def _certified(request: Request, found: Attained, relations: dict[int, Combination]) -> Solution:
    problem, count = request.problem, len(request.problem.constraints)
    implied = tuple(k for k in range(count) if k not in found.kept and k not in relations)

    def check(multipliers: list[arb], bits: int) -> tuple[Proposal, Enclosure | None]:
        exact = tuple(map(to_mpf, spread(multipliers, found.kept, count, arb(0))))
        proposal = Proposal(exact, bits, (), tuple(relations.items()), implied)
        return proposal, enclose_density(problem, proposal, found.setting)

    grid_at = partial(grid_for, found.setting, found.candidate.coefficients)
    proposal, enclosure = search_and_check(request, found.setting.basis, found.candidate, grid_at, check)
    return assemble(request, Face(problem, None), proposal, enclosure, proved=enclosure.is_rigorous)


def _refusal(request: Request, outcome: Approached | Refuted) -> Exception:
    problem = request.problem
    if isinstance(outcome, Refuted):
        return infeasible(problem, outcome.witness.among(outcome.kept, len(problem.constraints)))
    if outcome.limit is None or outcome.culprit is None:
        return unbounded(problem)
    lower = outcome.limit.setting.problem
    limit = _certified(
        request._replace(problem=lower), outcome.limit._replace(kept=tuple(range(len(lower.constraints)))), {}
    )
    return not_attained(problem, limit, problem.constraints[outcome.culprit], outcome.mean)

"""The theorem that the primal, the dual and the triple coincide for every n and m, checked by the kernel."""

from dataclasses import replace
from functools import cache

from maxent_sym.model.problem import Problem
from maxent_sym.proof.verdict import Result, Verdict
from maxent_sym.symbolic.theorem.consequences import consequences
from maxent_sym.symbolic.theorem.convexity import convexity
from maxent_sym.symbolic.theorem.duality import duality_gap, equivalence
from maxent_sym.symbolic.theorem.form import dual, exponential_form
from maxent_sym.symbolic.theorem.generating import generating_function
from maxent_sym.symbolic.theorem.instance import findings, limits_of
from maxent_sym.symbolic.theorem.proposition import verdict_of
from maxent_sym.symbolic.theorem.setting import INTERVAL, POINTS, Page, Setting

__all__ = ["prove_for", "prove_theorem"]


def prove_theorem(*, powers: bool, prior: bool, continuous: bool) -> Verdict:
    """The seven results, for powers or any observables, with or without a prior, for sums or integrals.

    >>> [result.key for result in prove_theorem(powers=True, prior=False, continuous=False).results][:3]
    ['exponential-form', 'dual', 'convexity']
    """
    setting = Setting(powers, prior, INTERVAL if continuous else POINTS)
    *first, last = _results(setting)
    return verdict_of((*first, _generating_function(replace(setting, powers=True)), last))


def prove_for(problem: Problem, *, interior: bool | None = None) -> Verdict:
    """The theorem on the problem's kind of support, without the conditions that the problem is seen to meet.

    `interior` is what a certified solution established: whether finite multipliers meet the targets.
    The hint says how each condition was discharged, or that it fails.

    >>> prove_for(Problem(range(1, 7), moments=[4.5])).conditions
    ()
    """
    in_order = problem.orders == tuple(range(1, len(problem.constraints) + 1))
    setting = Setting(in_order, problem.prior is not None, limits_of(problem))
    *first, last = _results(setting)
    results = (*first, *([_generating_function(setting)] if in_order else []), last)
    found = list(findings(problem, setting, interior))
    met = {finding.condition for finding in found if finding.holds}
    results = tuple(replace(r, conditions=tuple(c for c in r.conditions if c not in met)) for r in results)
    return replace(verdict_of(results), hint=" ".join(finding.reason for finding in found) or None)


@cache
def _results(setting: Setting) -> tuple[Result, ...]:
    page = Page(setting, setting.definitions)
    convex = convexity(page.overleaf())
    return (
        exponential_form(page),
        dual(page.overleaf()),
        convex.result,
        duality_gap(page.overleaf()),
        equivalence(page.overleaf(), convex),
        consequences(page.overleaf(), convex),
    )


@cache
def _generating_function(setting: Setting) -> Result:
    return generating_function(Page(setting, setting.definitions))

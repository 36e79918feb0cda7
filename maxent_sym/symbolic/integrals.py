"""A problem on an infinite support as a weighted finite one, which is right near the multipliers given."""

from functools import lru_cache
from typing import Any

from flint import arb, ctx

from maxent_sym.certify.finite import with_constraints
from maxent_sym.certify.infinite.integrand import Integrand
from maxent_sym.certify.infinite.mesh import NotIntegrable, mesh
from maxent_sym.certify.infinite.setting import Setting, rule, setting
from maxent_sym.model.balls import largest, log2
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem


def weighted_nodes(problem: Problem, multipliers: list[arb], order: int) -> tuple[Any, list[Any]] | None:
    """`ln(w q) + lambda . f` and, unless `order` is 0, each observable, at the nodes of a rule of weights `w`.

    The rule is good to the working precision for the moments up to `order`. None if one of them has no bound.
    """
    kept = tuple(k for k, each in enumerate(multipliers) if each != 0)
    where, active, bits = _setting(problem, kept, order), [multipliers[k] for k in kept], ctx.prec
    with precision(bits + where.basis.guard + where.basis.loss + int(log2(largest([arb(1), *active]))) + 32):
        try:
            nodes = rule(where, mesh(Integrand(where, active), bits, arb(0)).panels)
        except NotIntegrable:
            return None
        return nodes.table.exponents(active) + nodes.log_weights, nodes.extras[: len(multipliers)]


@lru_cache(16)
def _setting(problem: Problem, kept: tuple[int, ...], order: int) -> Setting:
    observables: list[Any] = [each.observable for each in problem.constraints]
    wanted = [each**power for power in range(1, order + 1) for each in observables]
    return setting(with_constraints(problem, kept), wanted)

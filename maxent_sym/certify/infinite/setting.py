"""A problem on an infinite support, made ready for integration: its charts, its basis and its nodes."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy
from flint import arb, arb_mat, ctx, fmpq
from sympy import Expr, Symbol

from maxent_sym.certify.basis import Basis, Chebyshev, Frame, Scaled
from maxent_sym.certify.infinite.charts import Chart, by_residue, charts, typical
from maxent_sym.certify.tables import PowerTable, Table, ValueTable, has_all_powers
from maxent_sym.errors import InputError
from maxent_sym.model.balls import largest, objects
from maxent_sym.model.evaluation import ball, balls
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.support import as_support
from maxent_sym.model.tabulation import positive_points, tabulate

Array = Any


class Setting(NamedTuple):
    problem: Problem
    extras: tuple[Expr, ...]
    charts: list[Chart]
    basis: Basis


class Panel(NamedTuple):
    """The stretch `low <= v < high` of a chart, with a rule of `order` nodes. A tail has no `high`."""

    chart: int
    low: Any
    high: Any
    order: int = 0
    """On a lattice, an order of `high - low` means every point."""


class Rule(NamedTuple):
    """A quadrature rule is a finite support with weights."""

    table: Table
    log_weights: Array
    log_prior: Array
    extras: list[Array]


def setting(problem: Problem, extras: Sequence[Expr] = (), *, in_order: bool = False) -> Setting:
    """With `in_order`, charts follow one another. Otherwise they may interleave, where that makes sums smooth."""
    atlas = charts(problem, extras)
    if not in_order:
        atlas = [run for chart in atlas for run in by_residue(chart, problem.variables[0])]
    if not atlas:
        raise InputError("The prior is 0 everywhere. Give it a positive value somewhere on the support.")
    with precision(1024):
        return Setting(problem, tuple(extras), atlas, _basis(problem, atlas))


def _basis(problem: Problem, atlas: list[Chart]) -> Basis:
    """One in which the features are of order 1 where the mass probably lies."""
    if has_all_powers(problem):
        assert problem.orders
        low, high = ball(problem.support.inf), ball(problem.support.sup)
        if not (low.is_finite() and high.is_finite()):
            centre, spread = map(ball, typical(problem))
            start, end = centre - 4 * spread, centre + 4 * spread
            low, high = low if start < low < end else start, high if start < high < end else end
        return Chebyshev(Frame.around(low.lower(), high.upper()), problem.orders)
    spread = int(typical(problem)[1]) + 1
    samples: list[list[arb]] = [[] for _ in problem.constraints]
    for chart in atlas:
        v = [fmpq(k * spread if chart.is_lattice else k, 1 if chart.is_lattice else 7) for k in range(1, 7)]
        for values, found in zip(samples, chart.values(chart.observables, problem.variables[0], v)):
            values += [each for each in balls(found) if each.is_finite()]
    targets = [[ball(end) for end in (c.low, c.high) if end.is_finite][:1] or [arb(0)] for c in problem.constraints]
    reaches = [largest(each - target for each in values) for values, (target,) in zip(samples, targets)]
    return Scaled(tuple(Frame.around(target - reach, target + reach) for (target,), reach in zip(targets, reaches)))


def rule(where: Setting, panels: Sequence[Panel]) -> Rule:
    """The nodes of these panels, as balls at the working precision."""
    basis = where.basis
    frames = [basis.frame] if isinstance(basis, Chebyshev) else list(basis.frames)
    columns: list[list[Any]] = [[] for _ in range(2 + len(frames) + len(where.extras))]
    with precision(ctx.prec + 8 + math.ceil(max((frame.remoteness for frame in frames), default=0))):
        for panel in panels:
            if panel.order:
                for column, values in zip(columns, _columns(where, panel)):
                    column += values
        log_weights, log_prior, *rest = (objects(map(arb, column)) for column in columns)
        rows = [((values - frame.centre) * frame.scale).tolist() for frame, values in zip(frames, rest)]
    table = PowerTable(basis, rows[0]) if isinstance(basis, Chebyshev) else ValueTable(basis, rows, len(log_prior))
    return Rule(table, log_weights, log_prior, rest[len(frames) :])


def _columns(where: Setting, panel: Panel) -> list[list[Any]]:
    """The log weights, the log prior, then the point or each observable, then each extra."""
    problem, chart, x = where.problem, where.charts[panel.chart], where.problem.variables[0]
    in_powers = isinstance(where.basis, Chebyshev)
    if chart.is_lattice and panel.order >= panel.high - panel.low:
        start, stop = (int(chart.origin + chart.stretch * int(end)) for end in (panel.low, panel.high))
        part = problem.with_parts(support=as_support(range(start, stop, int(chart.stretch)), {}))
        functions = [x] if in_powers else [c.observable for c in problem.constraints]
        weights = tabulate(part, problem.prior or sympy.S.One)
        if all(weight == 0 for weight in weights):
            return []
        if not all(weight > 0 for weight in weights) and (kept := positive_points(part)) is not None:
            part, weights = part.restricted_to(kept), [weights[i] for i in kept]
        logs = [arb(q).log() for q in weights]
        return [logs, logs, *(tabulate(part, each) for each in (*functions, *where.extras))]

    with precision(ctx.prec + chart.cancellation(panel.high)):
        return _on_nodes(chart, panel, x, [x] if in_powers else chart.observables)


def _on_nodes(chart: Chart, panel: Panel, x: Symbol, observables: Sequence[Expr]) -> list[list[Any]]:
    half = arb(panel.high - panel.low) / 2
    middle = arb(panel.low + panel.high - chart.is_lattice) / 2
    nodes, log_weights = (
        _lattice_rule(panel.order, int(panel.high - panel.low)) if chart.is_lattice else gauss(panel.order)
    )
    v = (middle + half * nodes).tolist()
    functions = [chart.log_prior, chart.log_weight - chart.log_prior, *observables, *chart.extras]
    log_prior, jacobian, *values = chart.values(functions, x, v)
    return [(log_weights + half.log() + objects(log_prior) + objects(jacobian)).tolist(), log_prior, *values]


def gauss(order: int) -> tuple[Array, Array]:
    """The Gauss-Legendre nodes on [-1, 1], and the logs of their weights."""
    return _gauss(order, _shared_precision())


def _shared_precision() -> int:
    """One of few precisions, at least the working one, so that tables are reused."""
    return 1 << (ctx.prec - 1).bit_length() if ctx.prec < 1024 else -(-ctx.prec // 512) * 512


@lru_cache(512)
def _gauss(order: int, bits: int) -> tuple[Array, Array]:
    with precision(bits):
        upper = [arb.legendre_p_root(order, k, weight=True) for k in range((order + 1) // 2)]
        upper = [(node, weight.log()) for node, weight in upper]
        pairs = [(-node, weight) for node, weight in upper[: order // 2]] + upper[::-1]
    return objects(node for node, _ in pairs), objects(weight for _, weight in pairs)


def _lattice_rule(order: int, count: int) -> tuple[Array, Array]:
    """Weights on the Gauss nodes that sum any polynomial of degree below `order` over `count` midpoints.

    The sum of each Legendre polynomial is exact by Euler and Maclaurin. A weight that is not positive has no
    logarithm, which fails the certificate: the panel's error bound assumes positive weights.
    """
    nodes, log_weights = gauss(order)
    factors, responses = _euler_maclaurin(order, _shared_precision())
    step_squared = arb(4) / count**2
    powers = np.multiply.accumulate(objects([step_squared] * len(factors)))
    corrections = objects((arb_mat([(factors * powers).tolist()]) * responses).entries())
    return nodes, log_weights + np.log(1 + corrections)


@lru_cache(64)
def _euler_maclaurin(order: int, bits: int) -> tuple[Array, arb_mat]:
    """The factors of `step**(2r)` in the midpoint formula, and their relative effects on each weight.

    Term r weighs derivative `2r - 1` at the ends. By parity only even Legendre polynomials contribute.
    """
    terms, degrees = range(1, order // 2 + 1), range(0, order, 2)
    with precision(bits + 2 * order):
        factors = objects(2 * arb.bernoulli(2 * r) * (arb((1, 1 - 2 * r)) - 1) / arb.fac_ui(2 * r) for r in terms)
        at_one = [
            [arb((math.comb(k + j, j) * math.perm(k, j), -j)) * (k + 0.5) for k in degrees]
            for j in (2 * r - 1 for r in terms)
        ]
        nodes = gauss(order)[0]
        legendre = [objects([arb(1)] * order), nodes]
        for k in range(2, order):
            legendre.append(((2 * k - 1) * nodes * legendre[-1] - (k - 1) * legendre[-2]) / k)
        return factors, arb_mat(at_one) * arb_mat([row.tolist() for row in legendre[:order:2]])

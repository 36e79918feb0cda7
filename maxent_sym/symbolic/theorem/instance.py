"""Which of the theorem's conditions a particular problem meets. Exact or ball arithmetic settles each finding."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import sympy
from flint import arb_mat, fmpq, fmpq_mat
from sympy import Expr, Interval, ProductSet, Symbol, oo

from maxent_sym.model.evaluation import Scalar, evaluate
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.support import Points, Support
from maxent_sym.model.tabulation import positive_points, tabulate
from maxent_sym.proof.prover import prove
from maxent_sym.proof.refuter.balls import sign
from maxent_sym.proof.verdict import Condition
from maxent_sym.symbolic.formulations import i, point
from maxent_sym.symbolic.theorem.proposition import ATTAINED, INDEPENDENT, INTERIOR, positive_prior
from maxent_sym.symbolic.theorem.setting import INTERVAL, POINTS, Limits, Setting

_MAX_ENTRIES = 4000  # points times constraints, in a table of exact values
_MAX_COMPARISONS = 200_000  # the same, for a single target
_BITS = 512
_SECONDS = 0.5  # for each question put to the prover


class Finding(NamedTuple):
    condition: Condition
    holds: bool
    reason: str


def limits_of(problem: Problem) -> Limits:
    """The kind of total that the support needs. An endless run of integers is enumerated from 1."""
    support = problem.support
    if isinstance(support, Points):
        return POINTS
    if not isinstance(support, Interval | ProductSet):
        return ((i, sympy.S.One, oo),)
    if isinstance(support, Interval):
        return (_limits(point, support, *INTERVAL[0][1:]),)
    names = (sympy.symbols(f"x_{at} a_{at} b_{at}", real=True) for at in range(1, len(support.sets) + 1))
    return tuple(_limits(x, side, low, high) for side, (x, low, high) in zip(support.sets, names))


def _limits(name: Symbol, side: Interval, low: Expr, high: Expr) -> tuple[Symbol, Expr, Expr]:
    return name, -oo if side.start is -oo else low, oo if side.end is oo else high


def findings(problem: Problem, setting: Setting, interior: bool | None) -> Iterator[Finding]:
    if problem.prior is not None and _prior_is_positive(problem):
        yield Finding(positive_prior(setting), True, "The prior is positive.")
    if (independence := _independence(problem)) is not None:
        yield independence
    if any(constraint.is_range for constraint in problem.constraints):
        return  # Then `mu` is a choice within the ranges, and not a given.
    if interior is not None:
        fate = "has finite multipliers" if interior else "has no finite multipliers, so that condition fails"
        yield Finding(INTERIOR if problem.is_finite else ATTAINED, interior, f"The certified solution {fate}.")
    elif problem.is_finite and (found := _interior(problem)) is not None:
        yield found


def _prior_is_positive(problem: Problem) -> bool:
    support = problem.support
    if isinstance(support, Points):
        return not _is_symbolic(support) and positive_points(problem) is None
    sides, is_discrete = _sides(support), not isinstance(support, Interval | ProductSet)
    names = [sympy.Dummy(integer=True) if is_discrete else sympy.Dummy(real=True) for _ in sides]
    inside = sympy.Le if is_discrete else sympy.Lt
    ends = [inside(*pair) for x, side in zip(names, sides) for pair in ((side.inf, x), (x, side.sup))]
    prior = sympy.S(problem.prior).xreplace(dict(zip(problem.variables, names)))
    verdict = prove(sympy.Gt(prior, 0, evaluate=False), hypotheses=ends, seconds=_SECONDS)
    return bool(verdict) and not verdict.conditions


def _independence(problem: Problem) -> Finding | None:
    m, support, orders = len(problem.constraints), problem.support, problem.orders
    size = len(support) if isinstance(support, Points) else oo
    if size <= m:
        return Finding(INDEPENDENT, False, f"Independence fails: {size} points are too few for {m} observables.")
    if _is_symbolic(support) and size != oo:
        return None  # The points may coincide.
    if orders is not None and len(set(orders)) == m and size > max(orders, default=0):
        return Finding(INDEPENDENT, True, "The powers are independent: there are more points than their degree.")
    if (m + 1) ** 2 > _MAX_ENTRIES or _is_symbolic(support):
        return None
    with precision(_BITS):
        rows = _table(problem, _MAX_ENTRIES // (m + 1))
        if _is_rational(rows) and fmpq_mat(rows).rank() <= m:
            is_whole = len(rows[0]) == size
            return (
                Finding(INDEPENDENT, False, "Independence fails: the observables are redundant.") if is_whole else None
            )
        if _is_rational(rows) or (arb_mat(rows) * arb_mat(rows).transpose()).det() > 0:
            return Finding(INDEPENDENT, True, "The observables are independent: their values have full rank.")
    return None


def _interior(problem: Problem) -> Finding | None:
    size, m = len(problem.support), len(problem.constraints)
    if problem.parameters or size * (m + 1) > (_MAX_ENTRIES if m > 1 else _MAX_COMPARISONS):
        return None
    with precision(_BITS):
        rows = _table(problem, size)
        targets = [fmpq(1), *(evaluate(constraint.low, {})[0] for constraint in problem.constraints)]
        if m == 1:
            sides = {sign(value - targets[1]) for value in rows[1]}
            if sides >= {-1, 1} or sides == {0}:
                return Finding(INTERIOR, True, "The target lies strictly within the observable's values.")
            failure = "The target does not lie strictly within the observable's values, so that condition fails."
            return None if None in sides else Finding(INTERIOR, False, failure)
    if not m or (_is_rational([*rows, targets]) and _has_positive_solution(rows, targets)):
        return Finding(INTERIOR, True, "A distribution with no zero was found that meets the targets exactly.")
    return None


def _has_positive_solution(rows: list[list[fmpq]], targets: list[fmpq]) -> bool:
    """A linear programme proposes the solution with the greatest least entry; exact arithmetic corrects it."""
    from scipy.optimize import linprog

    reduced, rank = fmpq_mat([[*row, target] for row, target in zip(rows, targets)]).rref()
    system = reduced.tolist()[:rank]
    scales = [max(map(abs, row)) for row in system]
    floats = np.array([[float(value / scale) for value in row] for row, scale in zip(system, scales)])
    left = np.column_stack([floats[:, :-1], floats[:, :-1].sum(axis=1)])
    found = linprog([0] * len(rows[0]) + [-1], A_eq=left, b_eq=floats[:, -1])
    if not found.success or not all(any(row[:-1]) for row in system):
        return False
    weights = [fmpq(*float(each + found.x[-1]).as_integer_ratio()) for each in found.x[:-1]]
    for *row, target in system:  # No other row involves this one's pivot.
        pivot = next(at for at, value in enumerate(row) if value)
        weights[pivot] += target - sum(value * weight for value, weight in zip(row, weights))
    return all(weight > 0 for weight in weights)


def _table(problem: Problem, count: int) -> list[list[Scalar]]:
    """The constant 1 and each observable, at up to `count` points of the support."""
    support, observables = problem.support, [constraint.observable for constraint in problem.constraints]
    if isinstance(support, Points):
        count = min(count, len(support))
        part = problem.restricted_to(np.linspace(0, len(support) - 1, count).round().astype(int))
        return [
            [fmpq(1)] * count,
            *(tabulate(part, constraint.observable) for constraint in part.constraints),
        ]
    sides = _sides(support)
    points = list(product(*(_inside(side, 2 * len(observables) + 2 if len(sides) == 1 else 5) for side in sides)))
    columns = {x: [evaluate(point[at], {})[0] for point in points] for at, x in enumerate(problem.variables)}
    return [evaluate(each, columns, len(points)) for each in (sympy.S.One, *observables)]


def _inside(side: sympy.Set, count: int) -> list[Expr]:
    low, high, steps = side.inf, side.sup, map(sympy.Integer, range(1, count + 1))
    if low is -oo:
        return [(count // 2 if high is oo else high) - step for step in steps]
    return [low + (step if high is oo else (high - low) * step / (count + 1)) for step in steps]


def _sides(support: sympy.Set) -> tuple[sympy.Set, ...]:
    return support.sets if isinstance(support, ProductSet) else (support,)


def _is_symbolic(support: Support) -> bool:
    return any(part.free_symbols for part in (support.columns if isinstance(support, Points) else [support]))


def _is_rational(rows: list[list[Scalar]]) -> bool:
    return all(isinstance(value, fmpq) for row in rows for value in row)

"""Which of the theorem's conditions a particular problem meets. Each finding is settled in exact arithmetic."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
import sympy
from flint import fmpq, fmpq_mat
from sympy import Expr, Interval, ProductSet, Range, Symbol, oo

from maxent_sym.model.column import Column
from maxent_sym.model.numbers import rational
from maxent_sym.model.problem import Observable, Problem
from maxent_sym.model.support import Points
from maxent_sym.proof.prover import prove
from maxent_sym.proof.verdict import Condition
from maxent_sym.symbolic.formulations import i, point
from maxent_sym.symbolic.theorem.proposition import ATTAINED, INDEPENDENT, INTERIOR, positive_prior
from maxent_sym.symbolic.theorem.setting import INTERVAL, POINTS, Limits, Page

_MAX_ENTRIES = 4000  # points times constraints, in a table of exact values
_MAX_SYMBOLIC = 4  # constraints, in a determinant that is not rational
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


def findings(problem: Problem, page: Page, interior: bool | None) -> Iterator[Finding]:
    if problem.prior is not None and _prior_is_positive(problem):
        yield Finding(positive_prior(page), True, "The prior is positive.")
    if (independence := _independence(problem)) is not None:
        yield independence
    existence = INTERIOR if problem.is_finite else ATTAINED
    if any(constraint.is_range for constraint in problem.constraints):
        return  # Then `mu` is a choice within the ranges, and not a given.
    if interior is not None:
        fate = "has finite multipliers" if interior else "has no finite multipliers, so that condition fails"
        yield Finding(existence, interior, f"The certified solution {fate}.")
    elif problem.is_finite and (found := _interior(problem)) is not None:
        yield found


def _prior_is_positive(problem: Problem) -> bool:
    prior, support = problem.prior, problem.support
    if isinstance(prior, Column):
        return bool(np.all(prior.floats > 0)) if prior.is_machine else all(value.is_positive for value in prior)
    if isinstance(support, Points) and len(support) <= _MAX_ENTRIES:
        return all(value.is_positive for value in _values(problem, prior, _sample(problem, len(support))))
    if isinstance(support, Points):
        return bool(prior.is_positive)
    sides = support.sets if isinstance(support, ProductSet) else [support]
    is_discrete = not isinstance(sides[0], Interval)
    names = [sympy.Dummy(integer=True) if is_discrete else sympy.Dummy(real=True) for _ in sides]
    inside = sympy.Le if is_discrete else sympy.Lt
    ends = [inside(*pair) for x, side in zip(names, sides) for pair in ((side.inf, x), (x, side.sup))]
    claim = sympy.Gt(prior.xreplace(dict(zip(problem.variables, names))), 0, evaluate=False)
    verdict = prove(claim, hypotheses=ends, seconds=_SECONDS)
    return bool(verdict) and not verdict.conditions


def _independence(problem: Problem) -> Finding | None:
    m, support = len(problem.constraints), problem.support
    if isinstance(support, Points) and len(support) <= m:
        return Finding(INDEPENDENT, False, f"Independence fails: {len(support)} points are too few for {m} observables.")
    orders = problem.orders
    if orders is not None and len(set(orders)) == m and not problem.parameters & _symbols_of(support):
        if not isinstance(support, Points) or len(support) > max(orders, default=0):
            return Finding(INDEPENDENT, True, "The powers are independent: there are more points than the degree.")
    points = _sample(problem, _MAX_ENTRIES // (m + 1) if isinstance(support, Points) else 3 * (m + 1))
    rows = _table(problem, points)
    if rows is None:
        return None
    if all(value.is_Rational for row in rows for value in row):
        is_full = _matrix(rows).rank() == m + 1
        if not is_full and isinstance(support, Points) and len(points) == len(support):
            return Finding(INDEPENDENT, False, "Independence fails: the observables are redundant.")
    else:
        is_full = m <= _MAX_SYMBOLIC and any(_is_regular(rows, first) for first in (0, len(points) - m - 1))
    reason = "The observables are independent: their values at some points have full rank."
    return Finding(INDEPENDENT, True, reason) if is_full else None


def _is_regular(rows: list[list[Expr]], first: int) -> bool:
    """Whether a square block's determinant is seen not to be 0, in ball arithmetic."""
    block = sympy.Matrix([row[first : first + len(rows)] for row in rows])
    return block.is_square and not block.free_symbols and _sign(block.det(method="berkowitz")) in (-1, 1)


def _interior(problem: Problem) -> Finding | None:
    size, m = len(problem.support), len(problem.constraints)
    targets = [sympy.S.One, *(constraint.low for constraint in problem.constraints)]
    if problem.parameters or size * (m + 1) > _MAX_ENTRIES:
        return None
    if (rows := _table(problem, _sample(problem, size))) is None:
        return None
    if m == 1:
        sides = {_sign(value - targets[1]) for value in rows[1]}
        if sides >= {-1, 1} or sides == {0}:
            return Finding(INTERIOR, True, "The target lies strictly within the observable's values.")
        failure = "The target does not lie strictly within the observable's values, so that condition fails."
        return None if None in sides else Finding(INTERIOR, False, failure)
    if all(value.is_Rational for row in (*rows, targets) for value in row) and _has_positive_solution(rows, targets):
        return Finding(INTERIOR, True, "A distribution with no zero was found that meets the targets exactly.")
    return None


def _has_positive_solution(rows: list[list[Expr]], targets: list[Expr]) -> bool:
    """A linear programme proposes the solution with the greatest least entry; exact arithmetic corrects it."""
    from scipy.optimize import linprog

    reduced, rank = _matrix([[*row, target] for row, target in zip(rows, targets)]).rref()
    system = reduced.tolist()[:rank]
    scales = [max(map(abs, row)) for row in system]
    floats = np.array([[float(value / scale) for value in row] for row, scale in zip(system, scales)])
    left, size = floats[:, :-1], len(rows[0])
    found = linprog([0] * size + [-1], A_eq=np.column_stack([left, left.sum(axis=1)]), b_eq=floats[:, -1])
    if not found.success:
        return False
    weights = [fmpq(*float(each + found.x[-1]).as_integer_ratio()) for each in found.x[:-1]]
    for *row, target in system:  # Each row alone has its pivot's column.
        if not any(row):
            return False
        weights[next(at for at, value in enumerate(row) if value)] += target - sum(map(fmpq.__mul__, row, weights))
    return all(weight > 0 for weight in weights)


def _sample(problem: Problem, count: int) -> Sequence[Any]:
    """Some points: positions on a finite support, and otherwise coordinates strictly inside it."""
    support = problem.support
    if isinstance(support, Points):
        return range(min(count, len(support)))
    sides = support.sets if isinstance(support, ProductSet) else [support]
    per_side = count if len(sides) == 1 else 4
    return list(islice(product(*(_inside(side, per_side) for side in sides)), 64 + count))


def _inside(side: sympy.Set, count: int) -> list[Expr]:
    low, high, steps = side.inf, side.sup, map(sympy.Integer, range(1, count + 1))
    if low is -oo:
        return [(count // 2 if high is oo else high) - step for step in steps]
    return [low + (step if high is oo else (high - low) * step / (count + 1)) for step in steps]


def _table(problem: Problem, points: Sequence[Any]) -> list[list[Expr]] | None:
    """The constant 1 and each observable at the points, if they are defined at all of them."""
    rows = [_values(problem, each, points) for each in (sympy.S.One, *(c.observable for c in problem.constraints))]
    return rows if all(value.is_Rational or value.is_real for row in rows for value in row) else None


def _values(problem: Problem, observable: Observable, points: Sequence[Any]) -> list[Expr]:
    if isinstance(observable, Column):
        return [observable[at] for at in points]
    support = problem.support
    coordinates = ([c[at] for c in support.columns] for at in points) if isinstance(support, Points) else points
    return [observable.xreplace(dict(zip(problem.variables, each))) for each in coordinates]


def _matrix(rows: list[list[Expr]]) -> fmpq_mat:
    return fmpq_mat([list(map(rational, row)) for row in rows])

"""Averages of observables over data: exact wherever the exact value is short enough to work with."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import gmpy2
import numpy as np
import sympy
from flint import arb, fmpq
from sympy import Expr, Rational, S

from maxent_sym.errors import InputError
from maxent_sym.model.arguments import MAX_ORDER
from maxent_sym.model.balls import log2, midpoint, objects
from maxent_sym.model.column import Column
from maxent_sym.model.data.observations import Exact, to_sympy
from maxent_sym.model.evaluation import Scalar, evaluate
from maxent_sym.model.numbers import from_rational
from maxent_sym.model.precision import bits_for, precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.support import Points
from maxent_sym.model.tabulation import check_magnitude, tabulate, value_at
from maxent_sym.model.text import quoted

MAX_SYMBOLIC_TERMS = 50
"""Up to this many distinct rows, an irrational average is kept as a sum such as `log(2)/3 + log(3)/3`."""
MAX_RATIONAL_BITS = 1 << 16
"""The mean of `1/x` has a denominator as long as the data. Past this length it is rounded."""
_MAX_EXPANDED_TERMS = 2000
_CHUNK = 2048  # Rows at a time: their powers stay in the cache, and memory does not grow with the order.

Monomial = tuple[int, ...]


class Average(NamedTuple):
    value: Expr
    error: Expr = S.Zero
    """A proved bound on the distance to the true average."""


def averages(problem: Problem, values: Sequence[Exact], weights: Exact, positions: Any, digits: int) -> list[Average]:
    """The weighted mean of each of the problem's observables over the rows whose coordinates are `values`.

    `positions` are the rows' indices in the support, if it is finite.
    """
    observables = [each.observable for each in problem.constraints]
    polynomials = [_terms(each, problem.variables) for each in observables]
    sums = _power_sums(values, weights, sorted({key for terms in polynomials for key in terms or ()}))
    total = to_sympy(weights.sum())

    def average(observable: Any, terms: dict[Monomial, Expr] | None) -> Average:
        if terms is not None:
            return Average(sympy.Add(*(factor * to_sympy(sums[key]) for key, factor in terms.items())) / total)
        if isinstance(observable, Column):
            return Average(_symbolic_sum(list(observable.take(positions)), weights) / total)
        return _general_average(problem, observable, values, weights, total, digits)

    return list(map(average, observables, polynomials))


def _terms(observable: Any, variables: Sequence[sympy.Symbol]) -> dict[Monomial, Expr] | None:
    """The coefficients of a polynomial that is small enough to expand, and None for anything else."""
    if isinstance(observable, Column) or not variables or (degree := _degree(observable)) > MAX_ORDER:
        return None
    if observable.has(sympy.Add) and math.comb(int(degree) + len(variables), len(variables)) > _MAX_EXPANDED_TERMS:
        return None
    if len(variables) == 1 and observable.as_base_exp()[0].is_Symbol:
        return {(int(degree),): S.One}
    return dict(sympy.Poly(observable, *variables).terms())


def _degree(expression: Expr) -> float:
    """A bound on the total degree, found without expanding. It is infinite unless this is a polynomial."""
    if expression.is_Symbol or expression.is_number:
        return int(expression.is_Symbol)
    if expression.is_Add or expression.is_Mul:
        degrees = list(map(_degree, expression.args))
        return max(degrees) if expression.is_Add else sum(degrees)
    if expression.is_Pow and expression.exp.is_Integer and 0 < expression.exp.p <= MAX_ORDER:
        return _degree(expression.base) * expression.exp.p
    return math.inf


def _chunks(count: int, task: str) -> Iterator[slice]:
    for start in range(0, count, _CHUNK):
        if start % (32 * _CHUNK) == 0:
            logging.getLogger(__name__).info("averaging %s, %d%%", task, 100 * start // count)
        yield slice(start, start + _CHUNK)


def _power_sums(values: Sequence[Exact], weights: Exact, monomials: list[Monomial]) -> dict[Monomial, Any]:
    """The weighted sum of each monomial, in integers over a common denominator. `monomials` are sorted."""
    sums: dict[Monomial, Any] = defaultdict(int)
    for rows in _chunks(len(weights), "powers") if monomials else ():
        (start, scale), *columns = (_cleared(each[rows]) for each in (weights, *values))
        # products[j] is the weight times the current monomial's first j factors, so that each monomial
        # costs one multiplication more than the one before it.
        products, previous = [start] * (len(columns) + 1), (0,) * len(columns)
        for monomial in monomials:
            first = next((j for j, power in enumerate(monomial) if power != previous[j]), len(columns))
            for j in range(first, len(columns)):
                base, gap = (products[j + 1], monomial[j] - previous[j]) if j == first else (products[j], monomial[j])
                numerators = columns[j][0]
                products[j + 1] = base * (numerators if gap == 1 else numerators**gap) if gap else base
            denominator = math.prod((each[1] ** power for each, power in zip(columns, monomial)), start=scale)
            sums[monomial] += gmpy2.mpq(products[-1].sum(), denominator)
            previous = monomial
    return sums


def _cleared(values: Exact) -> tuple[Exact, Any]:
    """Integers, and the denominator that they share."""
    numerators, denominators = (objects(map(attrgetter(part), values)) for part in ("numerator", "denominator"))
    common = gmpy2.lcm(1, *set(denominators))
    return numerators if common == 1 else numerators * (np.array(common, object) // denominators), common


def _general_average(
    problem: Problem, observable: Expr, values: Sequence[Exact], weights: Exact, total: Rational, digits: int
) -> Average:
    """Sum in rationals for as long as they stay short, and in balls after that."""
    with precision(bits_for(digits) + 64):
        running: Scalar = fmpq(0)
        for rows in _chunks(len(weights), quoted(observable)):
            results = _evaluated(problem, observable, [each[rows] for each in values])
            running = sum(map(lambda result, weight: result * weight, results, _flint(weights[rows])), running)
            if isinstance(running, fmpq) and running.height_bits() > MAX_RATIONAL_BITS:
                running = arb(running)
        if isinstance(running, fmpq):
            return Average(from_rational(running) / total)
        check_magnitude(observable, running)
        if len(weights) > MAX_SYMBOLIC_TERMS:
            return _rounded(running * total.q / total.p, digits)
    at_rows = _on_rows(problem, values)
    terms = [value_at(at_rows, observable, row) for row in range(len(weights))]
    return Average(_symbolic_sum(terms, weights) / total)


def _evaluated(problem: Problem, observable: Expr, values: Sequence[Exact]) -> list[Scalar]:
    used = {name: _flint(each) for name, each in zip(problem.variables, values) if observable.has(name)}
    results = evaluate(observable, used, len(values[0]))
    unsettled = [row for row, each in enumerate(results) if isinstance(each, arb) and not each.is_finite()]
    if unsettled:
        try:
            settled = tabulate(_on_rows(problem, [each[unsettled] for each in values]), observable)
        except InputError as error:
            raise InputError(f"The data cannot be averaged: {error}") from None
        for row, each in zip(unsettled, settled):
            results[row] = each
    return results


def _flint(values: Exact) -> list[fmpq]:
    return [fmpq(int(each.numerator), int(each.denominator)) for each in values]


def _on_rows(problem: Problem, values: Sequence[Exact]) -> Problem:
    return problem.with_parts(support=Points(tuple(Column(objects(map(to_sympy, each))) for each in values)))


def _symbolic_sum(terms: Sequence[Expr], weights: Exact) -> Expr:
    return sympy.Add(*(term * to_sympy(weight) for term, weight in zip(terms, weights, strict=True)))


def _rounded(mean: arb, digits: int) -> Average:
    """A decimal with `digits` significant digits, or as many as the ball determines."""
    if mean.is_zero():
        return Average(S.Zero)
    place = max(log2(mean) * math.log10(2) - digits - 1, (log2(mean.rad()) + 1) * math.log10(2))
    unit = Rational(10) ** math.ceil(place)
    # Rounding moves the midpoint by at most half a unit, and the radius is at most the other half.
    return Average(sympy.floor(from_rational(midpoint(mean)) / unit + S.Half) * unit, unit)

"""The derived `ln Omega`, dual, gradient and Hessian as ordinary functions of the multipliers."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import mpmath
import numpy as np
from flint import arb
from sympy import ProductSet

from maxent_sym.errors import InputError
from maxent_sym.model.balls import objects, to_mpf
from maxent_sym.model.evaluation import balls
from maxent_sym.model.numbers import exact
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import approximate, positive_points, tabulate
from maxent_sym.model.text import quoted
from maxent_sym.symbolic.equations import Array, Formula, Formulation, Sums, equations, log_partition

_ORDERS = 0, 0, 1, 2
"""The moments that each function needs."""


class Lambdified(NamedTuple):
    """For a problem, each is a function of the multipliers. Under mpmath it works at the caller's precision.

    In the general case each takes `(multipliers, values, targets, prior=None)`, with `values[k][i] = f_k(x_i)`.
    A range contributes the end that the sign of its multiplier selects.
    """

    log_partition: Callable[..., Any]
    dual: Callable[..., Any]
    gradient: Callable[..., Any]
    hessian: Callable[..., Any]


class _Data(NamedTuple):
    values: Array
    log_prior: Array
    lows: Array
    highs: Array


def lambdify(problem: Problem | None, backend: str) -> Lambdified:
    if backend not in ("numpy", "mpmath"):
        raise InputError(f'The backend is {quoted(backend)}. lambdify takes "numpy" or "mpmath".')
    if problem is not None and (problem.parameters or isinstance(problem.support, ProductSet)):
        raise InputError("lambdify needs numbers as targets, and a support that is not a box.")
    if problem is not None and not problem.is_finite:
        return _on_infinite_support(problem, in_floats=backend == "numpy")
    in_floats = backend == "numpy"
    exp, log = (np.exp, np.log) if in_floats else (mpmath.exp, mpmath.log)

    def vector(numbers: Any) -> Array:
        if in_floats:
            return np.array(numbers, dtype=float, ndmin=1)
        with precision(mpmath.mp.prec + 16):
            return objects(map(to_mpf, balls([exact(each) for each in np.array(numbers, dtype=object, ndmin=1)])))

    @cache  # The points are read at the first call, and again only at another precision.
    def tabulated(bits: int) -> _Data:
        assert problem is not None
        return _tabulated(problem, bits, in_floats=in_floats)

    def given(values: Any, targets: Any, prior: Any = None) -> _Data:
        table, means = np.array([vector(row) for row in values]), vector(targets)
        if prior is None:
            return _Data(table, 0, means, means)
        weights = vector(prior)
        return _Data(table[:, weights > 0], vector([log(q) for q in weights[weights > 0]]), means, means)

    def function(formula: Formula, order: int) -> Callable[..., Any]:
        def call(multipliers: Any, *arguments: Any, **keywords: Any) -> Any:
            bits = 64 if in_floats else mpmath.mp.prec + 16
            data = given(*arguments, **keywords) if problem is None else tabulated(bits)
            unknowns = vector(multipliers)
            if unknowns.shape != data.lows.shape:
                raise InputError(f"{len(unknowns)} multipliers were given for {len(data.lows)} constraints.")
            exponents = unknowns @ data.values + data.log_prior
            result = _apply(
                formula, order, unknowns, exponents, data, np.exp if in_floats else np.frompyfunc(exp, 1, 1)
            )
            return result if in_floats or not order else mpmath.matrix(result.tolist())

        return call

    return Lambdified(*map(function, _formulas(exp, log), _ORDERS))


def _formulas(exp: Any, log: Any) -> tuple[Formula, ...]:
    dual = equations(Formulation.DUAL, exp, log)
    assert dual.potential is not None
    return log_partition(exp, log), dual.potential, dual.residual, dual.jacobian


def _apply(formula: Formula, order: int, unknowns: Array, exponents: Array, data: _Data, exp: Any) -> Any:
    shift = exponents.max()
    weights = exp(exponents - shift)
    total, first = weights.sum(), data.values @ weights
    sums = Sums(shift, total, first)
    if order == 2:  # The Hessian ignores a shift of the observables, and about their means it does not cancel.
        centred = data.values - (first / total)[:, None]
        sums = Sums(shift, total, centred @ weights, (centred * weights) @ centred.T)
    nearest = np.clip(first / total, data.lows, data.highs)
    return formula(sums, unknowns, np.where(unknowns > 0, data.lows, np.where(unknowns < 0, data.highs, nearest)))


def _on_infinite_support(problem: Problem, *, in_floats: bool) -> Lambdified:
    """Each call fits a quadrature rule to its multipliers, and works in balls."""
    from maxent_sym.symbolic.integrals import weighted_nodes

    def number(value: arb) -> Any:
        return float(value) if in_floats else +to_mpf(value) if value.is_finite() else mpmath.mpf(float(value))

    def function(formula: Formula, order: int) -> Callable[..., Any]:
        def call(multipliers: Any) -> Any:
            given, count = np.array(multipliers, dtype=object, ndmin=1), len(problem.constraints)
            if given.shape != (count,):
                raise InputError(f"{len(given)} multipliers were given for {count} constraints.")
            bits = (53 if in_floats else mpmath.mp.prec) + 16
            with precision(4 * bits):
                unknowns = objects(each.mid() for each in balls([exact(each) for each in given]))
                lows, highs = (
                    objects(balls([getattr(c, end) for c in problem.constraints])) for end in ("low", "high")
                )
                with precision(bits):
                    nodes = weighted_nodes(problem, unknowns.tolist(), order)
                if nodes is None and order:
                    raise InputError("At these multipliers Omega, or a moment of the observables, is infinite.")
                if nodes is None:
                    return number(arb("inf"))
                values = np.array(nodes[1]) if order else np.zeros((count, len(nodes[0])), dtype=int)
                result = _apply(formula, order, unknowns, nodes[0], _Data(values, 0, lows, highs), np.exp)
                result = np.frompyfunc(number, 1, 1)(result)
            return result if not order else result.astype(float) if in_floats else mpmath.matrix(result.tolist())

        return call

    return Lambdified(*map(function, _formulas(np.exp, np.log), _ORDERS))


def _tabulated(problem: Problem, bits: int, *, in_floats: bool) -> _Data:
    if (points := positive_points(problem)) is not None:
        problem = problem.restricted_to(points)

    def vector(values: list[Any]) -> Array:
        if in_floats:
            return np.array([float(value) for value in balls(values)])
        return objects(to_mpf(value) if value.is_finite() else mpmath.mpf(float(value)) for value in balls(values))

    with precision(bits):
        rows = [
            approximate(problem, each.observable).values if in_floats else vector(tabulate(problem, each.observable))
            for each in problem.constraints
        ]
        weights = None if problem.prior is None else balls(tabulate(problem, problem.prior))
        return _Data(
            np.array(rows).reshape(len(rows), len(problem.support)),
            0 if weights is None else vector([weight.log() for weight in weights]),
            vector([each.low for each in problem.constraints]),
            vector([each.high for each in problem.constraints]),
        )

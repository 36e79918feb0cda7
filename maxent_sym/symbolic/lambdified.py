"""The derived `ln Omega`, dual, gradient and Hessian as ordinary functions of the multipliers."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import mpmath
import numpy as np

from maxent_sym.errors import InputError
from maxent_sym.model.balls import objects, to_mpf
from maxent_sym.model.evaluation import balls
from maxent_sym.model.numbers import exact
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import approximate, positive_points, tabulate
from maxent_sym.model.text import quoted
from maxent_sym.symbolic.equations import Array, Formula, Formulation, Sums, equations, log_partition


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
    if problem is not None and (not problem.is_finite or problem.parameters):
        raise InputError("lambdify needs a finite support and numbers as targets. For a density, use solve.")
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
            shift = exponents.max()
            weights = np.exp(exponents - shift) if in_floats else objects(map(exp, exponents - shift))
            total, first = weights.sum(), data.values @ weights
            # The Hessian ignores a shift of the observables, and about their means it does not cancel.
            centred = data.values - (first / total)[:, None] if order == 2 else None
            sums = Sums(shift, total, first)
            if centred is not None:
                sums = Sums(shift, total, centred @ weights, (centred * weights) @ centred.T)
            nearest = np.clip(first / total, data.lows, data.highs)
            result = formula(
                sums, unknowns, np.where(unknowns > 0, data.lows, np.where(unknowns < 0, data.highs, nearest))
            )
            return result if in_floats or not order else mpmath.matrix(result.tolist())

        return call

    dual = equations(Formulation.DUAL, exp, log)
    assert dual.potential is not None
    formulas = log_partition(exp, log), dual.potential, dual.residual, dual.jacobian
    return Lambdified(*map(function, formulas, (0, 0, 1, 2)))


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

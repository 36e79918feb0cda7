"""Observables and priors at the points of a finite support: rigorously, or quickly in floats."""

from typing import Any

import numpy as np
import sympy
from flint import arb, fmpq
from numpy.typing import NDArray
from sympy import Expr

from maxent_sym.errors import InputError
from maxent_sym.model import vectorised
from maxent_sym.model.balls import log2
from maxent_sym.model.column import Column
from maxent_sym.model.constraint import Observable
from maxent_sym.model.evaluation import Scalar, ball, balls, evaluate
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.text import quoted
from maxent_sym.model.vectorised import Approximation

Floats = NDArray[np.float64]
EPSILON = float(np.finfo(float).eps)
MAX_MAGNITUDE_BITS = 400_000


def tabulate(problem: Problem, observable: Observable) -> list[Scalar]:
    """The observable at each point, as an exact rational or a finite ball at the working precision."""
    if isinstance(observable, Column):
        return _scalars(observable)
    coordinates = {
        variable: _scalars(column)
        for variable, column in zip(problem.variables, problem.support.columns)
        if observable.has(variable)
    }
    values = evaluate(observable, coordinates, len(problem.support))
    return [
        value if isinstance(value, fmpq) or _is_settled(value) else _settle(problem, observable, index)
        for index, value in enumerate(values)
    ]


def value_at(problem: Problem, observable: Observable, index: int) -> Expr:
    """The observable at one point, exactly."""
    if isinstance(observable, Column):
        return observable[index]
    point = {variable: column[index] for variable, column in zip(problem.variables, problem.support.columns)}
    with precision(64):  # SymPy would write out any power or factorial, however long.
        at = {variable: [ball(value)] for variable, value in point.items()}
        for part in observable.atoms(sympy.Pow, sympy.factorial, sympy.gamma, sympy.binomial):
            value = arb(evaluate(part, at)[0])
            check_magnitude(observable, value.mid() if value.is_finite() else arb(0))
            if part.is_Pow and part.base != -1 and abs(arb(evaluate(part.exp, at)[0])) > MAX_MAGNITUDE_BITS:
                raise _too_large(observable)
    return observable.subs(point)


def _scalars(column: Column) -> list[Scalar]:
    values = column.scalars
    return values if column.is_machine else [ball(each) if isinstance(each, Expr) else each for each in values]


def _is_settled(value: arb) -> bool:
    return value.is_finite() and (value.is_exact() or value.rel_accuracy_bits() > 8)


def _settle(problem: Problem, observable: Expr, index: int) -> Scalar:
    """Where balls cannot tell, as for `floor(sqrt(x))` at 4, substitute exactly first."""
    try:
        value = value_at(problem, observable, index)
    except (TypeError, ZeroDivisionError):  # SymPy refuses to compare what is undefined.
        value = sympy.nan
    if value.is_Rational:
        return fmpq(value.p, value.q)
    if value.has(sympy.nan, sympy.zoo, sympy.I) or not (enclosure := ball(value)).is_finite():
        raise InputError(
            f"{quoted(observable)} has no finite real value at the point {quoted(problem.support[index])}. "
            "Remove the point, or define the value there with Piecewise."
        )
    return enclosure


def check_magnitude(observable: Observable, largest: arb) -> None:
    if not largest.is_zero() and not abs(log2(largest)) <= MAX_MAGNITUDE_BITS:
        raise _too_large(observable)


def _too_large(observable: Observable) -> InputError:
    return InputError(f"{quoted(observable)} takes values of more than 100,000 digits. Rescale it.")


def approximate(problem: Problem, observable: Observable, kind: Any = np.float64) -> Approximation:
    """The observable at each point in floats of this `kind`, which may overflow or underflow.

    A large support is evaluated by NumPy. Points at which that loses many digits, through cancellation, a jump
    or an undefined value, are evaluated rigorously instead.
    """
    if isinstance(observable, Column):
        return observable.approximately(kind)
    size, unit = len(problem.support), vectorised.epsilon(kind)
    values, errors, doubtful = np.zeros(size, kind), np.zeros(size, kind), np.arange(size)
    if size > 64 and vectorised.can_evaluate(observable):
        pairs = zip(problem.variables, problem.support.columns)
        columns = {variable: column.approximately(kind) for variable, column in pairs if observable.has(variable)}
        with np.errstate(all="ignore"):
            values[:], errors[:] = vectorised.evaluate(observable, columns, kind)
            sizes = abs(values)
            typical = np.where(sizes < 1e300, sizes, 0)[:: size // 64].mean()
            doubtful = np.flatnonzero(~((sizes < 1e300) & (errors <= 1024 * unit * np.maximum(sizes, typical))))
    if len(doubtful):
        with precision(192):
            exact = balls(tabulate(problem.restricted_to(doubtful), observable))
            values[doubtful] = vectorised.from_balls(exact, kind)
            errors[doubtful] = unit * abs(values[doubtful]) + [float(value.rad()) for value in exact]
    return Approximation(values, errors)


def positive_points(problem: Problem) -> NDArray[np.intp] | None:
    """The points with a positive prior, or None if all have one. The others get probability 0."""
    if problem.prior is None or isinstance(problem.prior, sympy.exp):
        return None
    values, errors = approximate(problem, problem.prior)
    keep = values > 4 * errors
    doubtful = np.flatnonzero(~keep)
    if len(doubtful):
        part = problem.restricted_to(doubtful)
        with precision(192):
            for index, weight in zip(doubtful, tabulate(part, part.prior)):
                keep[index] = weight > 0
                if not (keep[index] or weight == 0):
                    raise InputError(
                        f"The prior is {'negative' if weight < 0 else 'too close to 0 to tell'} at the point "
                        f"{quoted(problem.support[index])}. Weights must be 0 or more."
                    )
    if not keep.any():
        raise InputError("The prior is 0 everywhere. Give at least one point a positive weight.")
    return None if keep.all() else np.flatnonzero(keep)

"""Each formulation's derived equations, lambdified for any arithmetic.

The points enter every formula only through the weighted sums of 1, `f_k` and `f_k f_l`. Those sums become
arguments, so building costs the same for any number of points, and the formulas serve any basis of the
observables. A common factor `exp(shift)` is taken out of the sums and cancelled, so nothing overflows.
"""

from collections.abc import Callable
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy import Expr, Sum

from maxent_sym.symbolic.formulations import derivative, f, formulations, i, j, k, l, lam, lam0, mu

Array = Any
"""A NumPy array of floats, or of mpmath's or FLINT's numbers."""


class Formulation(StrEnum):
    PRIMAL = "primal"
    DUAL = "dual"
    TRIPLE = "triple"


class Sums(NamedTuple):
    """With `w = q exp(lambda . f - shift)`: the sums of `w`, and where needed of `w f_k` and `w f_k f_l`."""

    shift: Any
    total: Any
    first: Array = None
    second: Array = None


Formula = Callable[[Sums, Array, Array], Any]
"""A function of the sums, the unknowns and the targets."""


class Equations(NamedTuple):
    residual: Formula
    jacobian: Formula
    potential: Formula | None
    """The function whose gradient is the residual. The triple is a pure root, and has none."""
    has_mass_multiplier: bool
    """Whether `lambda_0` leads the unknowns."""


_SHIFT, _LAMBDA_MU, _MU = sympy.symbols("shift lambda_mu mu_k", real=True)
_TOTAL = sympy.Symbol("total", positive=True)
_SUMS = dict(zip((f[k, i], f[l, i], f[k, i] * f[l, i]), sympy.symbols("first_k first_l second", real=True)))


@cache
def equations(formulation: Formulation, exp: Callable[..., Any], log: Callable[..., Any]) -> Equations:
    """The equations of `formulation`, over the arithmetic that has this `exp` and `log`."""
    general = formulations()

    def formula(expression: Expr) -> Formula:
        return _bind(expression, exp, log, mass_leads=formulation == Formulation.PRIMAL)

    if formulation == Formulation.DUAL:
        return Equations(formula(general.dual_gradient), formula(general.dual_hessian), formula(general.dual), False)
    if formulation == Formulation.TRIPLE:
        gap = general.tangency.lhs - general.tangency.rhs
        return Equations(formula(gap), formula(derivative(gap, lam[l])), None, False)

    mass, moment = general.primal_conditions
    top, bottom = formula(mass), formula(moment)
    corner, edge = formula(derivative(mass, lam0)), formula(derivative(moment, lam0))
    body = formula(derivative(moment, lam[l]))

    def residual(*state: Any) -> Array:
        return np.append(top(*state), bottom(*state))

    def jacobian(*state: Any) -> Array:
        side = edge(*state)
        return np.vstack([np.append(corner(*state), side), np.column_stack([side, body(*state)])])

    return Equations(residual, jacobian, formula(general.primal_merit), True)


@cache
def log_partition(exp: Callable[..., Any], log: Callable[..., Any]) -> Formula:
    return _bind(sympy.log(formulations().partition_function), exp, log, mass_leads=False)


def _bind(expression: Expr, exp: Any, log: Any, *, mass_leads: bool) -> Formula:
    compiled, uses_multipliers = _lambdified(expression), expression.has(mu[j])

    def formula(sums: Sums, unknowns: Array, targets: Array) -> Any:
        mass_multiplier, multipliers = (unknowns[0], unknowns[1:]) if mass_leads else (None, unknowns)
        shift, total, first, second = sums
        column = None if first is None else first[:, None]
        lambda_mu = multipliers @ targets if uses_multipliers else None
        return compiled(exp, log, shift, total, first, column, second, mass_multiplier, lambda_mu, targets)

    return formula


@cache
def _lambdified(expression: Expr) -> Callable[..., Any]:
    reduced = expression.xreplace({mu[k]: _MU, **{each: _reduce(each) for each in _outer_sums(expression)}})
    reduced = sympy.powsimp(sympy.expand_log(reduced))
    # As arguments, `exp` and `log` leave the choice of arithmetic to the caller.
    arguments = (*sympy.symbols("exp log"), _SHIFT, _TOTAL, *_SUMS.values(), lam0, _LAMBDA_MU, _MU)
    return sympy.lambdify(arguments, reduced, modules=[{}], docstring_limit=0)


def _outer_sums(expression: Expr) -> list[Sum]:
    if isinstance(expression, Sum):
        return [expression]
    return [total for argument in expression.args for total in _outer_sums(argument)]


def _reduce(total: Sum) -> Expr:
    """One sum in terms of the arguments. A sum of any other form is refused with a `KeyError`."""
    (index,) = total.variables
    if index != i:
        return total.function / (lam[index] * mu[index]) * _LAMBDA_MU
    ratio = sympy.powsimp(total.function / formulations().weight)
    factor, monomial = ratio.as_independent(i, as_Add=False)
    return factor * sympy.exp(_SHIFT) * {sympy.S.One: _TOTAL, **_SUMS}[monomial]

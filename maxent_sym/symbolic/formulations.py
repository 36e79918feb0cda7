"""The primal, the dual and the triple for symbolic n and m, each obtained by differentiating.

Only the Lagrangian is written down. Everything else follows from it through SymPy, which proposes;
`symbolic.theorem` has the proof kernel check the same steps.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import sympy
from sympy import Eq, Expr, Function, IndexedBase, Integral, KroneckerDelta, Sum, Symbol, exp, log

n, m, i, j, k, l = sympy.symbols("n m i j k l", integer=True, positive=True)
x = IndexedBase("x", real=True)
f = IndexedBase("f", real=True)
p = IndexedBase("p", positive=True)
q = IndexedBase("q", positive=True)
lam = IndexedBase("lambda", real=True)
mu = IndexedBase("mu", real=True)
lam0 = Symbol("lambda_0", real=True)
Omega = Symbol("Omega", positive=True)

# On an interval [a, b], a point takes the place of an index.
point, a, b = sympy.symbols("x a b", real=True)
density = Function("p", positive=True)
prior_density = Function("q", positive=True)
observable = Function("f", real=True)


def derivative(expression: Expr, variable: Expr) -> Expr:
    """Differentiate by a symbol, or by an indexed variable whose index no sum in `expression` binds."""

    def collapse(total: Sum) -> Expr:
        *inner, (index, low, high) = total.limits
        body = Sum(total.function, *inner).replace(_has_delta, collapse) if inner else total.function
        terms = []
        for term in sympy.Add.make_args(sympy.expand_mul(body, deep=False)):
            deltas = [each for each in sympy.Mul.make_args(term) if _is_delta_of(each, index)]
            if deltas:
                (other,) = set(deltas[0].args) - {index}
                terms.append((term / deltas[0]).xreplace({index: other}))
            elif term != 0:
                terms.append(Sum(term, (index, low, high)))
        return sympy.Add(*terms)

    return expression.diff(variable).replace(_has_delta, collapse)


def _has_delta(expression: Expr) -> bool:
    return isinstance(expression, Sum) and (expression.function == 0 or expression.has(KroneckerDelta))


def _is_delta_of(factor: Expr, index: Symbol) -> bool:
    return isinstance(factor, KroneckerDelta) and index in factor.args


@dataclass(frozen=True)
class Formulations:
    """The three formulations on n points. `i` and `j` are summed over; `k` and `l` are free.

    With `powers`, observable k is `x[i]**k`, and otherwise `f[k, i]`. Without `prior`, `q[i]` is 1.
    """

    powers: bool
    prior: bool

    def observable(self, index: Expr) -> Expr:
        return x[i] ** index if self.powers else f[index, i]

    @cached_property
    def objective(self) -> Expr:
        return -Sum(p[i] * log(p[i] / q[i] if self.prior else p[i]), (i, 1, n))

    @cached_property
    def lagrangian(self) -> Expr:
        gap = Sum(p[i] * self.observable(j), (i, 1, n)) - mu[j]
        return self.objective + lam0 * (Sum(p[i], (i, 1, n)) - 1) + Sum(lam[j] * gap, (j, 1, m))

    @cached_property
    def stationarity(self) -> Expr:
        """The Lagrangian's derivative in `p[i]`."""
        return derivative(self.lagrangian, p[l]).xreplace({l: i})

    @cached_property
    def stationary_point(self) -> Expr:
        """The `p[i]` at which `stationarity` vanishes. It is linear in `ln p[i]`."""
        unknown = sympy.Dummy()
        linear = sympy.expand_log(self.stationarity).xreplace({log(p[i]): unknown})
        return exp(-linear.xreplace({unknown: 0}) / linear.diff(unknown))

    @cached_property
    def weight(self) -> Expr:
        """The stationary point without its constant factor."""
        return self.stationary_point.xreplace({lam0: 1})

    @cached_property
    def partition_function(self) -> Expr:
        return Sum(self.weight, (i, 1, n))

    @cached_property
    def primal_merit(self) -> Expr:
        """The Lagrangian at its stationary point: `L - sum p dL/dp`, in which the logarithms cancel."""
        linear_part = self.lagrangian.xreplace({p[i]: 0, self.objective: 0}).replace(_has_delta, lambda _: 0)
        summand = -self.objective.args[1].function - p[i] * derivative(self.objective, p[l]).xreplace({l: i})
        return Sum(sympy.expand_mul(summand).xreplace({p[i]: self.stationary_point}), (i, 1, n)) + linear_part

    @cached_property
    def primal_conditions(self) -> tuple[Expr, Expr]:
        """The Lagrangian's derivatives in `lambda_0` and `lambda[k]`, at its stationary point."""
        at_point = {p[i]: self.stationary_point}
        mass, moment = (derivative(self.lagrangian, each).xreplace(at_point) for each in (lam0, lam[k]))
        return mass, moment

    @cached_property
    def dual(self) -> Expr:
        """The Lagrangian at the stationary point whose mass is 1, where `lambda_0 = 1 - ln Omega`."""
        mass = self.primal_conditions[0] + 1
        return self.primal_merit.xreplace({mass: 1}).xreplace({lam0: 1 - log(self.partition_function)})

    @cached_property
    def dual_gradient(self) -> Expr:
        return derivative(self.dual, lam[k])

    @cached_property
    def dual_hessian(self) -> Expr:
        return derivative(self.dual_gradient, lam[l])

    @cached_property
    def tangency(self) -> Eq:
        """The triple: the plane of slope `mu` touches `ln Omega`."""
        return Eq(derivative(log(self.partition_function), lam[k]), mu[k], evaluate=False)


@cache
def formulations(*, powers: bool = False, prior: bool = True) -> Formulations:
    return Formulations(powers, prior)


def on_interval(expression: Expr) -> Expr:
    """The same formula for a density on `[a, b]`: sums over the points become integrals."""
    pointwise = expression.xreplace({x[i]: point, p[i]: density(point), q[i]: prior_density(point)}).replace(
        lambda each: each.is_Indexed and each.base == f, lambda each: observable(each.indices[0], point)
    )
    return pointwise.replace(
        lambda each: isinstance(each, Sum) and each.variables == [i],
        lambda each: Integral(each.function, (point, a, b)),
    )

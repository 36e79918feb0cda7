"""Cutting an interval at the kinks and singularities that algebra can find, and resolving the cases between.

A kink that is missed here is still handled rigorously, by bisection, only more slowly.
"""

import math
from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

import sympy
from sympy import Abs, Expr, Piecewise, Symbol, atan, exp, log, loggamma, sqrt
from sympy.core.relational import Relational

from maxent_sym.certify.signs import sign
from maxent_sym.errors import InputError
from maxent_sym.model.evaluation import evaluate
from maxent_sym.model.precision import precision
from maxent_sym.model.text import quoted

_MAX_DEGREE = 8


class Piece(NamedTuple):
    low: Expr
    high: Expr
    expressions: tuple[Expr, ...]

    @property
    def inside(self) -> Expr:
        """A point of the piece that is unlikely to be special."""
        step = sympy.Rational(37, 89)
        if self.low.is_finite:
            return self.low + step * (self.high - self.low if self.high.is_finite else 1)
        return self.high - step if self.high.is_finite else step


_REWRITES: dict[Any, Any] = {
    sympy.Max: lambda *values: reduce(lambda u, v: (u + v + Abs(u - v)) / 2, values),
    sympy.Min: lambda *values: reduce(lambda u, v: (u + v - Abs(u - v)) / 2, values),
    sympy.sign: lambda u: Piecewise((1, u > 0), (-1, u < 0), (0, True)),
    sympy.Heaviside: lambda u, at_zero: Piecewise((1, u > 0), (0, u < 0), (at_zero, True)),
    sympy.KroneckerDelta: lambda u, v: Piecewise((1, sympy.Eq(u, v)), (0, True)),
    sympy.ceiling: lambda u: -sympy.floor(-u, evaluate=False),
    sympy.cot: lambda u: sympy.cos(u) / sympy.sin(u),
    sympy.sinh: lambda u: (exp(u) - exp(-u)) / 2,
    sympy.cosh: lambda u: (exp(u) + exp(-u)) / 2,
    sympy.tanh: lambda u: 1 - 2 / (exp(2 * u) + 1),
    sympy.coth: lambda u: 1 + 2 / (exp(2 * u) - 1),
    sympy.asin: lambda u: 2 * atan(u / (1 + sqrt(1 - u**2))),
    sympy.acos: lambda u: sympy.pi / 2 - 2 * atan(u / (1 + sqrt(1 - u**2))),
    sympy.asinh: lambda u: Piecewise((log(sqrt(u**2 + 1) + u), u > 0), (-log(sqrt(u**2 + 1) - u), True)),
    sympy.acosh: lambda u: log(u + sqrt(u**2 - 1)),
    sympy.atanh: lambda u: (log(1 + u) - log(1 - u)) / 2,
    sympy.erfc: lambda u: 1 - sympy.erf(u),
    sympy.gamma: lambda u: exp(loggamma(u)),
    sympy.factorial: lambda u: exp(loggamma(u + 1)),
    sympy.binomial: lambda n, k: exp(loggamma(n + 1) - loggamma(k + 1) - loggamma(n - k + 1)),
}


def elementary(expression: Expr) -> Expr:
    """The expression in the few functions that `taylor` and `growth` know. Gamma needs `u > 0`."""
    return expression.replace(
        lambda node: node.func in _REWRITES and not node.is_number,
        lambda node: _REWRITES[node.func](*node.args),
    )


def pieces(whole: Piece, x: Symbol) -> Iterator[Piece]:
    """In increasing order. Inside each piece, the expressions agree with the given ones."""
    cuts: list[Expr] = []

    def resolve(node: Any) -> Any:
        switch = _switch(node)
        roots = None if switch is None or not switch.has(x) else _real_roots(switch, x)
        if switch is None or roots is None:
            return node
        inner = [root for root in roots if sign(root - whole.low) > 0 and sign(whole.high - root) > 0]
        cuts.extend(inner)
        if inner or not isinstance(node, Abs | Relational):
            return node
        side = sign(switch.subs(x, whole.inside))
        return side * switch if isinstance(node, Abs) else node.func(side, 0)

    resolved = tuple(each.replace(lambda node: not node.is_Atom, resolve) for each in whole.expressions)
    if not cuts:
        yield whole._replace(expressions=resolved)
        return
    cut = cuts[len(cuts) // 2]
    yield from pieces(Piece(whole.low, cut, resolved), x)
    yield from pieces(Piece(cut, whole.high, resolved), x)


def between_zeros(whole: Piece, product: Expr, x: Symbol) -> list[Piece]:
    """The piece, cut wherever a rational factor of the product vanishes."""
    bases = (factor.as_base_exp()[0] for factor in sympy.Mul.make_args(product))
    kinks = tuple(Abs(base, evaluate=False) for base in bases if base.has(x))
    parts = pieces(whole._replace(expressions=kinks), x)
    return [part._replace(expressions=whole.expressions) for part in parts]


def _switch(node: Any) -> Expr | None:
    """What must not vanish for the node to be analytic."""
    if isinstance(node, Relational):
        return node.lhs - node.rhs
    if isinstance(node, Abs | log) or (node.is_Pow and not (node.exp.is_Integer and node.exp > 0)):
        return node.args[0]
    return None


def _real_roots(switch: Expr, x: Symbol) -> list[Expr] | None:
    """All real zeros and poles of a rational function, if they can be written exactly."""
    if not switch.is_rational_function(x) or any(abs(p.exp) > _MAX_DEGREE for p in switch.atoms(sympy.Pow) if p.has(x)):
        return None
    roots = []
    for part in sympy.together(switch).as_numer_denom():
        for factor, _ in sympy.factor_list(part, x)[1]:
            coefficients = sympy.Poly(factor, x).all_coeffs()
            if len(coefficients) == 2:
                roots.append(-coefficients[1] / coefficients[0])
            elif len(coefficients) == 3:
                a, b, c = coefficients
                if sign(discriminant := b**2 - 4 * a * c) >= 0:
                    roots += [(-b + side * sqrt(discriminant)) / (2 * a) for side in (-1, 1)]
            elif len(coefficients) > 3 and not (
                all(c.is_Rational for c in coefficients) and not sympy.count_roots(factor)
            ):
                return None
    return roots


def logarithm(prior: Expr, x: Symbol, inside: Expr) -> Expr:
    """`ln prior` as a sum, so that no factor overflows.

    Each factor is taken with the sign that it has at `inside`. So wherever the sum is defined, it is right.
    """

    def refuse(fault: str) -> InputError:
        return InputError(f"The prior {quoted(prior)} is {fault} at {quoted(inside)}. It must be 0 or more.")

    def sign_and_log(factor: Expr) -> tuple[int, Expr]:
        if isinstance(factor, exp):
            return 1, factor.args[0]
        if factor.is_Mul:
            sides, logs = zip(*map(sign_and_log, factor.args))
            return math.prod(sides), sympy.Add(*logs)
        if factor.is_Pow:
            side, size = sign_and_log(factor.base)
            if side < 0 and not factor.exp.is_Integer:
                raise refuse("a power of a negative number")
            return 1 if factor.exp.is_even else side, factor.exp * size
        with precision(128):
            side = -1 if evaluate(factor, {x: evaluate(inside, {})})[0] < 0 else 1
        return side, log(side * factor)

    side, size = sign_and_log(prior)
    if side < 0:
        raise refuse("negative")
    return size

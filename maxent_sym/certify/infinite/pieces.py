"""Cutting an interval at the kinks and singularities that algebra can find, and resolving the cases between.

A kink that is missed here is still handled rigorously, by bisection, only more slowly.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

import sympy
from sympy import Abs, Expr, Piecewise, Symbol, atan, exp, log, loggamma, pi, sqrt
from sympy.core.relational import Relational

from maxent_sym.certify.infinite.taylor import LogErfc
from maxent_sym.certify.signs import sign
from maxent_sym.errors import InputError
from maxent_sym.model.evaluation import ball, evaluate
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.text import quoted

UNRESOLVED = Abs, Piecewise, sympy.floor, sympy.Mod, sympy.tan
"""What may still hide a kink or a pole after `elementary`."""
_ANALYTIC = exp, log, atan, sympy.sin, sympy.cos, sympy.erf
_MAX_DEGREE = 8
_MAX_PERIODS = 32
_PREIMAGES: dict[Any, Any] = {
    exp: lambda c: [log(c)] if sign(c) > 0 else [],
    log: lambda c: [exp(c)],
    sympy.sin: lambda c: [sympy.asin(c), pi - sympy.asin(c)] if sign(1 - c**2) >= 0 else [],
    sympy.cos: lambda c: [sympy.acos(c), -sympy.acos(c)] if sign(1 - c**2) >= 0 else [],
}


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
    if not expression.has(*_REWRITES):
        return expression
    return _with_polynomials(expression).replace(
        lambda node: node.func in _REWRITES and not node.is_number,
        lambda node: _REWRITES[node.func](*node.args),
    )


def _with_polynomials(expression: Expr) -> Expr:
    """With `binomial(u, k)` written out for a small whole `k`, which is right for every `u`."""
    return expression.replace(
        lambda node: isinstance(node, sympy.binomial) and node.args[1].is_Integer and 0 < node.args[1] <= 64,
        lambda node: sympy.Mul(*(node.args[0] - j for j in range(node.args[1]))) / sympy.factorial(node.args[1]),
    )


def is_analytic(function: Expr, x: Symbol, low: Expr, high: Expr) -> bool:
    """Whether it is shown to have no kink, jump or pole strictly between the ends."""
    nodes = [node for node in sympy.preorder_traversal(function) if node.has(x)]
    if not all(node == x or node.is_Add or node.is_Mul or node.is_Pow or node.func in _ANALYTIC for node in nodes):
        return False
    switches = (switch for switch in map(_switch, nodes) if switch is not None and switch.has(x))
    return all(real_zeros(switch, x, low, high) == [] for switch in switches)


def is_power(expression: Expr, x: Symbol) -> bool:
    base, exponent = expression.as_base_exp()
    return bool(base == x and exponent.is_Integer and exponent.p > 0)


def weighted_pieces(problem: Problem, functions: Sequence[Expr]) -> list[Piece]:
    """The pieces of an interval on which the prior is not 0. Each holds the functions, then the log of the prior."""
    given: tuple[Expr, ...] = (*functions, sympy.S.One if problem.prior is None else problem.prior)
    (x,), whole, found = problem.variables, Piece(problem.support.start, problem.support.end, given), []
    is_smooth = all(each.is_number or is_power(each, x) for each in given)
    for piece in [whole] if is_smooth else _pieces(whole._replace(expressions=tuple(map(elementary, given))), x):
        *resolved, prior = piece.expressions
        for part in [] if prior == 0 else _between_zeros(piece, prior, x):
            found.append(part._replace(expressions=(*resolved, logarithm(prior, x, part.inside))))
    return found


def smooth_parts(problem: Problem, functions: Sequence[Expr]) -> list[Piece]:
    """Pieces that cover the support, with the functions' kinks resolved as far as they can be located.

    Those on which the prior is seen to be 0 are left out. On whole numbers, each whole end of a piece is also a
    piece of its own, on which the functions are numbers.
    """
    (x,), low, high = problem.variables, problem.support.inf, problem.support.sup
    if isinstance(problem.support, sympy.Interval):
        return [part._replace(expressions=part.expressions[:-1]) for part in weighted_pieces(problem, functions)]
    prior: Expr = sympy.S.One if problem.prior is None else problem.prior
    given = map(_with_polynomials, (*functions, prior if prior.has(Piecewise) else sympy.S.One))
    plain = tuple(each if each.has(sympy.binomial) else elementary(each) for each in given)
    parts = [Piece(_as_whole(start), _as_whole(end), rest) for start, end, rest in _pieces(Piece(low, high, plain), x)]
    ends = sorted({end for part in parts for end in part[:2] if end.is_Integer})
    with precision(128):
        empty = [end for end in ends if evaluate(prior, {x: evaluate(end, {})})[0] == 0]
    points = [Piece(end, end, tuple(each.xreplace({x: end}) for each in functions)) for end in ends if end not in empty]
    holding = (part for part in parts if not part.low.is_finite or sign(part.high - sympy.floor(part.low) - 1) > 0)
    return [*points, *(Piece(start, end, tuple(rest)) for start, end, (*rest, weight) in holding if weight != 0)]


def _as_whole(number: Expr) -> Expr:
    """A whole number in disguise, such as `log(8) / log(2)`, as an `Integer`."""
    if number.is_Rational or number.is_infinite:
        return number
    nearest = sympy.floor(number + sympy.S.Half)
    return nearest if sign(number - nearest) == 0 else number


def _pieces(whole: Piece, x: Symbol) -> Iterator[Piece]:
    """In increasing order. Inside each piece, the expressions agree with the given ones."""
    cuts: list[Expr] = []

    def resolve(node: Any) -> Any:
        switch = _switch(node)
        roots = None if switch is None or not switch.has(x) else real_zeros(switch, x, whole.low, whole.high)
        if switch is None or roots is None:
            return node
        cuts.extend(roots)
        if roots or not isinstance(node, Abs | Relational):
            return node
        side = sign(switch.subs(x, whole.inside))
        return side * switch if isinstance(node, Abs) else node.func(side, 0)

    resolved = tuple(each.replace(lambda node: not node.is_Atom, resolve) for each in whole.expressions)
    if not cuts:
        yield whole._replace(expressions=resolved)
        return
    cut = cuts[len(cuts) // 2]
    yield from _pieces(Piece(whole.low, cut, resolved), x)
    yield from _pieces(Piece(cut, whole.high, resolved), x)


def _between_zeros(whole: Piece, product: Expr, x: Symbol) -> list[Piece]:
    """The piece, cut wherever `real_zeros` finds that a factor of the product vanishes."""
    bases = (factor.as_base_exp()[0] for factor in sympy.Mul.make_args(product))
    kinks = tuple(Abs(base, evaluate=False) for base in bases if base.has(x))
    parts = _pieces(whole._replace(expressions=kinks), x)
    return [part._replace(expressions=whole.expressions) for part in parts]


def _switch(node: Any) -> Expr | None:
    """What must not vanish for the node to be analytic."""
    if isinstance(node, Relational):
        return node.lhs - node.rhs
    if isinstance(node, Abs | log) or (node.is_Pow and not (node.exp.is_Integer and node.exp > 0)):
        return node.args[0]
    return None


def real_zeros(function: Expr, x: Symbol, low: Expr, high: Expr) -> list[Expr] | None:
    """All zeros and poles strictly between the ends, or None unless they can be written exactly.

    The function must be rational in `x`, or in one exponential, logarithm, sine or cosine of a linear function.
    """
    inner = [node for node in function.atoms(sympy.Function) if node.has(x)]
    roots = _through(inner[0], function, x, low, high) if len(inner) == 1 else _rational_roots(function, x)
    return roots and [root for root in roots if sign(root - low) > 0 and sign(high - root) > 0]


def _through(inner: Any, function: Expr, x: Symbol, low: Expr, high: Expr) -> list[Expr] | None:
    """Solve for the value of `inner`, and then for its argument."""
    value = sympy.Dummy(real=True)
    outer = function.xreplace({inner: value})
    if inner.func not in _PREIMAGES or outer.has(x) or not inner.args[0].is_polynomial(x):
        return None
    slope, values = inner.args[0].diff(x), _rational_roots(outer, value)
    if slope.has(x) or slope == 0 or values is None:
        return None
    offset, arguments = inner.args[0].subs(x, 0), [u for each in values for u in _PREIMAGES[inner.func](each)]
    if arguments and isinstance(inner, sympy.sin | sympy.cos):
        with precision(128):
            first, last = sorted(float(ball(slope * end + offset)) / math.tau for end in (low, high))
        if not (last - first <= _MAX_PERIODS and abs(first) < 1e12):
            return None
        arguments = [u + 2 * pi * k for k in range(math.floor(first) - 1, math.ceil(last) + 2) for u in arguments]
    return [(u - offset) / slope for u in arguments]


def _rational_roots(switch: Expr, x: Symbol) -> list[Expr] | None:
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
        constant, rest = factor.as_independent(x, as_Add=True)
        scale, function = rest.as_independent(x, as_Add=False)
        if isinstance(function, sympy.erf) and constant in (scale, -scale):  # It would cancel on one tail.
            return sign(constant), log(abs(constant)) + LogErfc(-scale / constant * function.args[0])
        with precision(128):
            side = -1 if evaluate(factor, {x: evaluate(inside, {})})[0] < 0 else 1
        return side, log(side * factor)

    side, size = sign_and_log(prior)
    if side < 0:
        raise refuse("negative")
    return size

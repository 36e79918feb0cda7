"""Values of SymPy expressions and of normal forms by plain loops, sharing no code with the kernel's algebra."""

import random
from fractions import Fraction
from itertools import product

import mpmath
import sympy
from sympy.core.function import AppliedUndef

from maxent_sym.proof.kernel.statements import Fact, Property
from maxent_sym.proof.kernel.terms import Kind

mp = mpmath.MPContext()
mp.dps = 120
TINY = mp.mpf(10) ** -90
STEP = mp.mpf(10) ** -30
VALUES = [Fraction(text) for text in ["-2", "-1", "-1/2", "0", "0", "1/3", "1/2", "1", "1", "3/2", "2", "3"]]


class Undefined(Exception):
    pass


class TooLarge(Exception):
    pass


class Point(dict):
    """Symbols and entries get values when first asked for, within what is declared about them."""

    def __init__(self, seed):
        super().__init__()
        self.rng, self.met_empty_range = random.Random(seed), False

    def __missing__(self, key):
        entry = key[0][key[1:]] if isinstance(key, tuple) else key
        pool = [Fraction(k) for k in (-1, 0, 1, 1, 2, 2, 3)] if entry.is_integer else VALUES
        allowed = [v for v in pool if (v > 0 or not entry.is_positive) and (v >= 0 or not entry.is_nonnegative)]
        value = self.rng.choice(allowed)
        self[key] = mp.mpf(value.numerator) / value.denominator
        return self[key]


def sign(value):
    return 0 if abs(value) < TINY else 1 if value > 0 else -1


def whole(value):
    if sign(value - mp.nint(value)):
        raise Undefined
    return int(mp.nint(value))


def power(base, exponent):
    if abs(exponent) > 200:
        raise TooLarge
    if not sign(base):
        if sign(exponent) < 0:
            raise Undefined
        return mp.mpf(not sign(exponent))
    return base ** (whole(exponent) if base < 0 else exponent)


def exp(value):
    if abs(value) > 40:
        raise TooLarge
    return mp.exp(value)


def span(low, high):
    if whole(high) < whole(low) - 1:
        raise Undefined
    return map(mp.mpf, range(whole(low), whole(high) + 1))


def unknown_function(arguments, orders):
    """Every undefined function is this one, whose derivatives are known."""
    value = mp.mpf(1)
    for rate, (argument, order) in enumerate(zip(arguments, orders), 1):
        value *= mp.sin(rate * argument + 1 + order * mp.pi / 2) * rate**order
    return value


def evaluate(expression, point, scope):
    def at(part):
        return evaluate(part, point, scope)

    if expression.is_Rational:
        return mp.mpf(expression.p) / expression.q
    if expression is sympy.E:
        return mp.e
    if expression.is_Atom and expression.is_number:
        raise Undefined
    if isinstance(expression, sympy.Indexed):
        key = expression.base, *(whole(at(index)) for index in expression.indices)
        return scope[key] if key in scope else point[key]
    if expression.is_Symbol:
        return scope[expression] if expression in scope else point[expression]
    if isinstance(expression, sympy.Sum | sympy.Product):
        *inner, (index, low, high) = expression.limits
        body = expression.func(expression.function, *inner) if inner else expression.function
        values = [evaluate(body, point, {**scope, index: k}) for k in span(at(low), at(high))]
        point.met_empty_range |= not values
        return mp.fsum(values) if isinstance(expression, sympy.Sum) else mp.fprod(values)
    args = [at(arg) for arg in expression.args]
    if isinstance(expression, AppliedUndef):
        return unknown_function(args, [0] * len(args))
    if expression.func is sympy.log and sign(args[0]) <= 0:
        raise Undefined
    return {
        sympy.Add: lambda *terms: mp.fsum(terms),
        sympy.Mul: lambda *factors: mp.fprod(factors),
        sympy.Pow: power,
        sympy.exp: exp,
        sympy.log: mp.log,
        sympy.Abs: abs,
        sympy.sign: lambda a: mp.mpf(sign(a)),
        sympy.cosh: lambda a: (exp(a) + exp(-a)) / 2,
        sympy.tanh: lambda a: 1 - 2 / (exp(2 * a) + 1),
        sympy.KroneckerDelta: lambda a, b: mp.mpf(not sign(a - b)),
    }[expression.func](*args)


def difference_quotient(expression, by, point):
    key = (by.base, *(whole(evaluate(index, point, {})) for index in by.indices)) if by.is_Indexed else by
    above, below = (evaluate(expression, point, {key: point[key] + step}) for step in (STEP, -STEP))
    return (above - below) / (2 * STEP)


def value_of(poly, point, scope):
    """The value of a normal form, by the meanings that `terms.Kind` gives."""
    return mp.fsum(
        _number(c) * mp.fprod(power(_atom(atom, point, scope), _number(e)) for atom, e in monomial)
        for monomial, c in poly.terms.items()
    )


def _number(value):
    return mp.mpf(int(value.numerator)) / int(value.denominator)


def _assignments(variables, point, scope):
    if not variables:
        yield scope
        return
    for value in span(*(value_of(end, point, scope) for end in variables[0].args)):
        yield from _assignments(variables[1:], point, {**scope, variables[0]: value})


def _atom(atom, point, scope):
    if atom.kind is Kind.VARIABLE:
        return scope[atom]
    if atom.kind in (Kind.TOTAL, Kind.PRODUCT):
        ranges = [list(span(*(value_of(end, point, scope) for end in v.args))) for v in atom.head]
        values = [value_of(atom.args[0], point, {**scope, **dict(zip(atom.head, at))}) for at in product(*ranges)]
        return mp.fsum(values) if atom.kind is Kind.TOTAL else mp.fprod(values)
    args = [value_of(arg, point, scope) for arg in atom.args]
    if atom.kind is Kind.APPLY:
        name, orders = atom.head
        if isinstance(name.symbol, sympy.IndexedBase):
            return point[(name.symbol, *map(whole, args))]
        return unknown_function(args, orders) if args else point[name.symbol]
    return {
        Kind.GROUP: lambda a: a,
        Kind.EXP: mp.exp,
        Kind.LOG: lambda a: mp.log(abs(a)) if sign(a) else mp.mpf(0),
        Kind.POWER: power,
        Kind.SIGN: lambda a: mp.mpf(sign(a)),
        Kind.DELTA: lambda a: mp.mpf(not sign(a)),
    }[atom.kind](*args)


def holds(clause, point):
    try:
        for scope in _assignments(clause.over, point, {}):
            if isinstance(clause, Fact) and sign(value_of(clause.poly, point, scope)) not in clause.signs:
                return False
            if not isinstance(clause, Fact) and clause.property is Property.POWER:
                power(*(value_of(part, point, scope) for part in clause.terms))
    except Undefined:
        return False
    return True

"""The table behind the lemma on standard sums and integrals. Each entry checks the signs that make it converge."""

from typing import NamedTuple

import sympy
from gmpy2 import mpq
from sympy.polys.appellseqs import bernoulli_poly

from maxent_sym.proof.kernel import powers
from maxent_sym.proof.kernel.algebra import Algebra
from maxent_sym.proof.kernel.calculus import derivative
from maxent_sym.proof.kernel.reading import Reader
from maxent_sym.proof.kernel.rules import Context, require
from maxent_sym.proof.kernel.statements import size
from maxent_sym.proof.kernel.terms import (
    BINOMIAL,
    FACTORIAL,
    INFINITE,
    INFINITY,
    NEGATIVE,
    NONNEGATIVE,
    NONZERO,
    ONE,
    PI,
    POSITIVE,
    ZERO,
    Atom,
    Kind,
    Name,
    Poly,
    Rational,
    add,
    constant,
    is_natural,
    symbol,
    term,
)

_MAX_DEGREE = 12
_UNKNOWN = "a total that is not in the table"


class Summand(NamedTuple):
    """`v**degree * |v|**s * ln|v|**logs * base**v * exp(b v + a v**2) * v!**factorial * C(high, v)**binomial`."""

    degree: Rational
    s: Poly
    base: Poly
    b: Poly
    a: Poly
    logs: Rational
    factorial: Rational
    binomial: Rational


def value(context: Context, v: Atom, body: Poly) -> Poly:
    """The total of a monomial over `v`."""
    form = summand(v, body)
    order = form.s + constant(form.degree + 1)
    if v.is_integer and v.args == (ONE, INFINITY) and form[2:] == (ONE, ZERO, ZERO, 0, 0, 0):
        require(context.sign(order) == NEGATIVE and abs(order.offset) <= _MAX_DEGREE, _UNKNOWN)
        return _special(sympy.zeta, ONE - order)
    if v.is_integer:
        require(form.degree in range(_MAX_DEGREE) and not (form.a or form.s or form.logs), _UNKNOWN)
        return _series(context, v, form)
    require(form.base == ONE and not (form.factorial or form.binomial), _UNKNOWN)
    if form.logs:
        return _of_logarithms(context, v, form, order)
    if not (form.a or form.b):
        return _of_power(context, v, order, not form.s and is_natural(form.degree))
    if v.args == (ZERO, INFINITY) and not (form.a and form.b):
        return _gamma(context, order, *((-form.a, 2) if form.a else (-form.b, 1)))
    require(form.degree in range(_MAX_DEGREE) and not form.s, _UNKNOWN)
    return _of_exponential(context, v, form)


def summand(v: Atom, body: Poly) -> Summand:
    require(list(body.terms.values()) == [1], _UNKNOWN)
    rest, base = dict(next(iter(body.terms))), ONE
    degree, factorial = rest.pop(v, 0), rest.pop(symbol(FACTORIAL, v.poly), 0)
    log = Atom(Kind.LOG, None, v.poly)
    logs, binomial = rest.pop(log, 0), rest.pop(symbol(BINOMIAL, v.args[1], v.poly), 0)
    parts = {(log, 1): ZERO, (v, 1): ZERO, (v, 2): ZERO}
    for atom, exponent in rest.items():
        if atom.kind is Kind.POWER and atom.args[1] == v.poly and exponent == 1 and v not in atom.args[0].free:
            base *= atom.args[0]
            continue
        require(atom.kind is Kind.EXP, _UNKNOWN)
        (monomial,) = atom.args[0].terms
        varying, *others = (power for power in monomial if v in power[0].free)
        require(varying in parts and not others, _UNKNOWN)
        parts[varying] += term(monomial - {varying}, exponent)
    s, b, a = parts.values()
    return Summand(degree, s, base, b, a, logs, factorial, binomial)


def _series(context: Context, v: Atom, form: Summand) -> Poly:
    """Bernoulli's polynomial, or the binomial, exponential or geometric series. A factor `v` is `z d/dz`."""
    (low, high), blind, z = v.args, Algebra(), symbol(Name(object()))
    ratio = form.base * powers.exp(context.algebra, form.b)
    if form.binomial:
        require((form.binomial, form.factorial) == (1, 0) and low in (ZERO, ONE) and high not in INFINITE, _UNKNOWN)
        require(context.sign(high) <= NONNEGATIVE and context.sign(ONE + ratio) <= NONZERO, _UNKNOWN)
        result = powers.power(blind, ONE + z.poly, high) - low
    elif form.factorial:
        require(form.factorial == -1 and low in (ZERO, ONE) and high == INFINITY, _UNKNOWN)
        result = powers.exp(blind, z.poly) - low
    elif ratio == ONE:
        require(size(v) is not None, _UNKNOWN)
        bernoulli = bernoulli_poly(int(form.degree) + 1, polys=True).quo_ground(int(form.degree) + 1)
        return add(((high + ONE) ** e - low**e).scaled(mpq(c.p, c.q)) for (e,), c in bernoulli.terms())
    else:
        margins = (ONE - ratio, ONE + ratio) if high in INFINITE else ()
        require(all(context.sign(margin) == POSITIVE for margin in margins), _UNKNOWN)
        require(low not in INFINITE and context.sign(low) <= NONNEGATIVE, _UNKNOWN)
        require(context.sign(ONE - ratio) <= NONZERO, _UNKNOWN)
        last = ZERO if high in INFINITE else powers.power(blind, z.poly, high + ONE)
        result = (powers.power(blind, z.poly, low) - last) * powers.inverse(blind, ONE - z.poly)
    for _ in range(int(form.degree)):
        result = z.poly * derivative(blind, result, z)
    return context.algebra.substitute(result, {z.head[0]: ratio})


def _of_power(context: Context, v: Atom, order: Poly, is_polynomial: bool) -> Poly:
    """The integral of `v**(order - 1)`."""
    (low, high), algebra, sign = v.args, context.algebra, context.sign(order)

    def antiderivative(end: Poly) -> Poly:
        if (end == INFINITY and sign == NEGATIVE) or (end == ZERO and sign == POSITIVE):
            return ZERO
        require(end not in INFINITE and (is_polynomial or context.sign(end) == POSITIVE), _UNKNOWN)
        require(not order or sign <= NONZERO, _UNKNOWN)
        return powers.power(algebra, end, order) * powers.inverse(algebra, order) if order else powers.log(algebra, end)

    return antiderivative(high) - antiderivative(low)


def _of_logarithms(context: Context, v: Atom, form: Summand, order: Poly) -> Poly:
    """The integral of a power from 0, with factors `ln v`. Each is the operator `d/d order`."""
    (low, high), blind, t = v.args, Algebra(), symbol(Name(object()))
    require(form.logs in range(_MAX_DEGREE) and not (low or form.a or form.b or high in INFINITE), _UNKNOWN)
    require(context.sign(order) == context.sign(high) == POSITIVE, _UNKNOWN)
    result = powers.exp(blind, t.poly * powers.log(context.algebra, high)) * powers.inverse(blind, t.poly)
    for _ in range(int(form.logs)):
        result = derivative(blind, result, t)
    return context.algebra.substitute(result, {t.head[0]: order})


def _gamma(context: Context, order: Poly, rate: Poly, degree: int) -> Poly:
    """The integral of `v**(order - 1) * exp(-rate * v**degree)` over the positive reals."""
    require(context.sign(order) == context.sign(rate) == POSITIVE and abs(order.offset) <= _MAX_DEGREE, _UNKNOWN)
    order = order.scaled(mpq(1, degree))
    return (_special(sympy.gamma, order) * powers.power(context.algebra, rate, -order)).scaled(mpq(1, degree))


def _special(function: type, argument: Poly) -> Poly:
    if (number := argument.number) is None:
        return symbol(Name(function), argument).poly
    return Reader().read(function(sympy.Rational(*map(int, number.as_integer_ratio())))).poly


def _of_exponential(context: Context, v: Atom, form: Summand) -> Poly:
    """The Gaussian integral, or that of an exponential. A factor `v` is the operator `d/db`."""
    (low, high), blind, b, sign = v.args, Algebra(), symbol(Name(object())), context.sign(form.b)
    if form.a:
        require((high, low) == INFINITE and context.sign(form.a) == NEGATIVE, _UNKNOWN)
        width = powers.inverse(blind, -form.a)
        root = powers.power(blind, symbol(PI).poly * width, constant(mpq(1, 2)))
        result = root * powers.exp(blind, (b.poly**2 * width).scaled(mpq(1, 4)))
    else:
        decays = (high not in INFINITE or sign == NEGATIVE) and (low not in INFINITE or sign == POSITIVE)
        require(decays and sign <= NONZERO, _UNKNOWN)
        first, last = (ZERO if end in INFINITE else powers.exp(blind, b.poly * end) for end in (low, high))
        result = (last - first) * powers.inverse(blind, b.poly)
    for _ in range(int(form.degree)):
        result = derivative(blind, result, b)
    return context.algebra.substitute(result, {b.head[0]: form.b})

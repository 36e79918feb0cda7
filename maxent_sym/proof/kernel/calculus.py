"""Derivatives of normal forms. Each rule notes, as a need of the algebra, the condition under which it holds."""

from collections.abc import Callable
from itertools import permutations
from typing import Any

from maxent_sym.proof.kernel import functions, powers
from maxent_sym.proof.kernel.algebra import Algebra
from maxent_sym.proof.kernel.factors import cancels, factorise
from maxent_sym.proof.kernel.statements import Fact, Property, Proviso, definedness, gaps, is_limit
from maxent_sym.proof.kernel.terms import (
    INFINITE,
    INFINITY,
    NONNEGATIVE,
    NONZERO,
    NULL,
    ONE,
    POSITIVE,
    ZERO,
    Atom,
    Kind,
    Name,
    Poly,
    Refusal,
    add,
    all_atoms,
    multiply,
    product,
    symbol,
    term,
    variable,
)

_MAX_ZERO = 7  # above the order of a denominator's zero

# The derivative of an atom that needs special treatment, or None for the usual rules.
Special = Callable[[Atom], Poly | None]


def derivative(algebra: Algebra, poly: Poly, by: Atom) -> Poly:
    """The derivative by a symbol or an entry of an array, or the variation by a function at a point."""
    if not algebra.blind:
        raise Refusal("a derivative of a term that facts have simplified")
    if by.is_integer or by.kind not in (Kind.APPLY, Kind.VARIABLE) or (by.kind is Kind.APPLY and any(by.head[1])):
        raise Refusal("a derivative by something other than a real variable")
    if by.kind is Kind.VARIABLE:
        return _chain(algebra, poly, by, lambda atom: ONE if atom == by else None)
    name = by.head[0]
    discrete = all(arg.is_integer for arg in by.args)
    if not discrete and any(a.kind is Kind.TOTAL and name in a.free for a in all_atoms(poly)):
        return _variation(algebra, poly, by, [])

    def entry(atom: Atom) -> Poly | None:
        if atom.kind is not Kind.APPLY or atom.head[0] != name:
            return None
        if atom != by and not (discrete and atom.head == by.head and all(arg.is_integer for arg in atom.args)):
            raise Refusal("a derivative by a function that also appears at another point")
        return multiply(powers.delta(algebra, mine - its) for mine, its in zip(atom.args, by.args))

    return _chain(algebra, poly, name, entry)


def repeated(algebra: Algebra, poly: Poly, by: Atom, order: Poly) -> Poly:
    """The derivative of symbolic order, by induction on the order from a guess."""
    k = variable(ZERO, order, True)
    guess = _guess(algebra, poly, by, k.poly)
    base = algebra.substitute(guess, {k: ZERO}) - poly
    step = algebra.substitute(guess, {k: k.poly + ONE}) - derivative(algebra, guess, by)
    if not (order.is_integer and cancels(base) and cancels(step)):
        raise Refusal("a derivative of symbolic order, other than of exponentials")
    algebra.need(Fact(order, NONNEGATIVE))
    return algebra.substitute(guess, {k: order})


def limit(algebra: Algebra, poly: Poly, name: Name, point: Poly) -> Poly:
    """The limit of a quotient of smooth terms. By Taylor's theorem it exists just when the numerator vanishes to
    the order of the denominator, and is then the quotient of their derivatives of that order."""
    there, (coefficient, factors), near = {name: point}, factorise(poly), Algebra()
    poles = {atom: -e for atom, e in factors if e < 0 and not algebra.substitute(atom.content, there)}
    above, below = product({atom: e for atom, e in factors if atom not in poles}, coefficient), product(poles)
    near.need(*definedness(above), *definedness(below))
    derivative(near, above, symbol(name))  # So that it is continuous, even if there is no pole.
    for _ in range(_MAX_ZERO):
        top, bottom = (algebra.substitute(part, there) for part in (above, below))
        if bottom:
            algebra.need(*(algebra.specialise(need, there) for need in near.needs), Fact(bottom, NONZERO))
            return top * powers.inverse(algebra, bottom)
        algebra.need(*[Fact(top, NULL)] * bool(top))
        above, below = (derivative(near, part, symbol(name)) for part in (above, below))
    raise Refusal("a limit whose denominator vanishes to a high order")


def from_infinity(algebra: Algebra, poly: Poly, name: Name) -> Poly:
    """The term along a path that rises to infinity as `name` falls to 0: `1/s`, or `-2 ln(s)/rate`."""
    s = variable(ZERO, INFINITY, False)
    rates = [rate for rate in growth_rates(poly, name, 1) if Algebra(()).sign(rate) == POSITIVE][:1]
    algebra.need(*(Fact(rate, POSITIVE) for rate in rates))
    above, below = (powers.log(algebra, s.poly).scaled(-2), *rates) if rates else (ONE, s.poly)
    path = above * powers.inverse(algebra, below)
    return algebra.substitute(algebra.substitute(poly, {name: path}), {s: symbol(name).poly})


def growth_rates(poly: Poly, name: Name, degree: int) -> list[Poly]:
    """Each `rate` of a factor `exp(c * rate * name**degree)`, for a number `c`."""
    exponents = (atom.args[0] for atom in all_atoms(poly) if atom.kind is Kind.EXP)
    return [rate for each in exponents if (rate := each * product({symbol(name): -degree})).free <= poly.free - {name}]


def _guess(algebra: Algebra, poly: Poly, by: Atom, order: Poly) -> Poly:
    """Each term times a power of its rate of growth."""
    parts = []
    for monomial, coefficient in poly.terms.items():
        varying = [(atom, e) for atom, e in monomial if by.head[0] in atom.free]
        if len(varying) == 1 and varying[0][0].kind is Kind.TOTAL and varying[0][1] == 1:
            bound, body = algebra.open(varying[0][0])
            inner = algebra.total(bound, _guess(algebra, body, by, order))
            parts.append(term(monomial.difference(varying), coefficient) * inner)
        else:
            rate = add(derivative(algebra, a.args[0], by).scaled(e) for a, e in varying if a.kind is Kind.EXP)
            parts.append(term(monomial, coefficient) * powers.power(algebra, rate, order))
    return add(parts)


def _chain(algebra: Algebra, poly: Poly, source: Any, special: Special) -> Poly:
    """The product and chain rules. Only atoms in which `source` is free can vary."""
    slopes: dict[Atom, Poly] = {}
    for atom in sorted((atom for atom in poly.atoms if source in atom.free), key=repr):
        slope = special(atom)
        slopes[atom] = (
            _of_atom(algebra, atom, lambda p: _chain(algebra, p, source, special)) if slope is None else slope
        )
    parts = []
    for monomial, coefficient in poly.terms.items():
        for atom, exponent in monomial:
            if slopes.get(atom):
                if exponent.denominator > 1 and atom.kind is not Kind.EXP:
                    algebra.need(Fact(atom.content, NONZERO))
                parts.append(product(dict(monomial) | {atom: exponent - 1}, coefficient * exponent) * slopes[atom])
    return add(parts)


def _of_atom(algebra: Algebra, atom: Atom, d: Callable[[Poly], Poly]) -> Poly:
    if atom.kind in (Kind.TOTAL, Kind.PRODUCT):
        return _of_binder(algebra, atom, d)
    slopes = [d(arg) for arg in atom.args] if atom.kind is not Kind.VARIABLE else []
    if not any(slopes):
        return ZERO
    inner = atom.args[0]
    match atom.kind:
        case Kind.GROUP:
            return slopes[0]
        case Kind.EXP:
            return atom.poly * slopes[0]
        case Kind.APPLY if (known := functions.slope(algebra, atom)) is not None:
            return known * slopes[0]
        case Kind.APPLY:
            name, orders = atom.head
            parts = []
            for at in (at for at, slope in enumerate(slopes) if slope):
                partial = Atom(Kind.APPLY, (name, (*orders[:at], orders[at] + 1, *orders[at + 1 :])), *atom.args)
                algebra.need(Proviso(Property.SMOOTH, (partial.poly,)))
                parts.append(partial.poly * slopes[at])
            return add(parts)
        case Kind.POWER if slopes[1]:
            algebra.need(Fact(inner, POSITIVE))
            rate = slopes[1] * powers.log(algebra, inner) + atom.args[1] * slopes[0] * powers.inverse(algebra, inner)
            return atom.poly * rate
        case Kind.POWER:
            algebra.need(Proviso(Property.POWER, (inner, atom.args[1] - ONE)))
            return atom.args[1] * powers.power(algebra, inner, atom.args[1] - ONE) * slopes[0]
    algebra.need(Fact(inner, NONZERO))
    return slopes[0] * powers.inverse(algebra, inner) if atom.kind is Kind.LOG else ZERO


def _of_binder(algebra: Algebra, atom: Atom, d: Callable[[Poly], Poly]) -> Poly:
    bound, body = algebra.open(atom)
    if atom.kind is Kind.PRODUCT:
        algebra.need(Fact(body, NONZERO))
        return atom.poly * algebra.total(bound, d(body) * powers.inverse(algebra, body))
    if is_limit(atom) and any(a.kind in (Kind.SIGN, Kind.DELTA) and d(a.args[0]) for a in all_atoms(body)):
        raise Refusal("a derivative of an integral whose integrand jumps")
    result = algebra.total(bound, d(body))
    if is_limit(atom) and result:
        algebra.need(Proviso(Property.DOMINATED, (result,)))
    for v in bound:  # Leibniz's rule
        for end, side in zip(v.args, (-1, 1)):
            if end not in INFINITE and (speed := d(end)):
                others = [u for u in bound if u != v]
                result += algebra.total(others, _at_end(algebra, body, v, end)) * speed.scaled(side)
                algebra.need(Proviso(Property.CONTINUOUS, (atom.poly,)))
    return result


def _variation(algebra: Algebra, poly: Poly, by: Atom, handled: list[Atom]) -> Poly:
    """The functional derivative, where the function appears only at the variables of one integral at a time."""
    name = by.head[0]

    def special(atom: Atom) -> Poly | None:
        if atom.kind is Kind.APPLY and atom.head[0] == name:
            if atom not in handled:
                raise Refusal("a variation by a function that appears outside its integral, or differentiated")
            return ZERO
        if atom.kind is not Kind.TOTAL:
            return None
        bound, body = algebra.open(atom)
        if any(name in v.free for v in bound):
            raise Refusal("a variation of the limits of an integral")
        points = list(permutations((v for v in bound if not v.is_integer), len(by.args)))
        uses = [Atom(Kind.APPLY, by.head, *(v.poly for v in point)) for point in points]
        result = algebra.total(bound, _variation(algebra, body, by, handled + uses))
        for point, use in zip(points, uses):
            if slope := _pointwise(algebra, body, use):
                for v, value in zip(point, by.args):
                    algebra.need(*(Fact(gap, POSITIVE) for gap in gaps(v.args, value)))
                slope = algebra.substitute(slope, dict(zip(point, by.args)))
                result += algebra.total([v for v in bound if v not in point], slope)
        if is_limit(atom):
            algebra.need(Proviso(Property.CONTINUOUS, (atom.poly,)), Proviso(Property.DOMINATED, (result,)))
        return result

    return _chain(algebra, poly, name, special)


def _pointwise(algebra: Algebra, poly: Poly, here: Atom) -> Poly:
    def special(atom: Atom) -> Poly | None:
        return (ONE if atom == here else ZERO) if atom.head == here.head else None

    return _chain(algebra, poly, here.head[0], special)


def _at_end(algebra: Algebra, body: Poly, v: Atom, end: Poly) -> Poly:
    """The integrand at an end of its range, where nothing yet says that it is defined."""
    for clause in definedness(body):
        algebra.need(algebra.specialise(clause, {v: end}))
    return algebra.substitute(body, {v: end})

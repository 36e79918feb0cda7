"""Real powers, exponentials and logarithms. A law that needs a sign is used only where the sign is known."""

from __future__ import annotations

from math import floor
from typing import TYPE_CHECKING

from maxent_sym.proof.kernel.factors import Factors, factorise, leading_coefficient, primes
from maxent_sym.proof.kernel.terms import (
    NEGATIVE,
    NONNEGATIVE,
    NONPOSITIVE,
    NONZERO,
    NULL,
    ONE,
    POSITIVE,
    ZERO,
    Atom,
    Kind,
    Monomial,
    Poly,
    Rational,
    Refusal,
    add,
    constant,
    group,
    multiply,
    product,
    term,
)

if TYPE_CHECKING:
    from maxent_sym.proof.kernel.algebra import Algebra

_MAX_DIVISIONS = 12


def factor(algebra: Algebra, poly: Poly) -> tuple[Rational, Factors]:
    """As `factorise`, with each bracket turned so that it is not known to be negative."""
    coefficient, found = factorise(poly)
    factors: Factors = {}
    for atom, exponent in found:
        if atom.kind is Kind.GROUP and exponent.denominator == 1 and len(atom.content.terms) > 1:
            signs = algebra.sign(atom.content)
            if signs <= NONPOSITIVE and -1 in signs:
                atom, coefficient = group(-atom.content), -coefficient if exponent % 2 else coefficient
        factors[atom] = factors.get(atom, 0) + exponent
    return coefficient, {atom: exponent for atom, exponent in factors.items() if exponent}


def inverse(algebra: Algebra, poly: Poly) -> Poly:
    return power(algebra, poly, -ONE)


def power(algebra: Algebra, base: Poly, exponent: Poly) -> Poly:
    """`base**exponent`, where that is real. So a negative base has an integer exponent."""
    number, whole = exponent.number, exponent.is_integer
    if number is not None and whole and number >= 0:
        return base ** int(number)
    if number is not None and base.atom is not None and base.atom.kind is not Kind.POWER:
        return product({base.atom: number})
    coefficient, factors = factor(algebra, base)
    if not coefficient:
        if algebra.sign(exponent) == NEGATIVE:
            raise Refusal("a division by 0")
        return _kept(algebra, ZERO, exponent)
    if number is not None and whole:
        return constant(coefficient) ** int(number) * product({a: e * number for a, e in factors.items()})
    # A base that is not negative is the product of the absolute values of its factors.
    absolute = not whole and (number is not None or algebra.sign(base) <= NONNEGATIVE)
    result, rest = ONE, ONE if absolute or coefficient > 0 else -ONE
    for atom, e in (*factors.items(), *primes(coefficient).items()):
        if absolute:
            atom, e = _magnitude(algebra, atom, e)
        if absolute or whole or algebra.sign(atom.content) == POSITIVE:
            result *= _raised(algebra, atom, exponent.scaled(e))
        else:
            rest *= product({atom: e})
    return result if rest == ONE else result * _kept(algebra, rest, exponent)


def _magnitude(algebra: Algebra, atom: Atom, exponent: Rational) -> tuple[Atom, Rational]:
    """`|atom**exponent|` as a power of something that is not negative."""
    signs = algebra.sign(atom.content)
    if exponent.denominator > 1 or signs <= NONNEGATIVE:
        return atom, exponent
    if signs <= NONPOSITIVE:
        return group(-atom.content), exponent
    return group(atom.content**2), exponent * ONE.offset / 2


def absolute(algebra: Algebra, poly: Poly) -> Poly:
    coefficient, factors = factor(algebra, poly)
    return multiply(product(dict([_magnitude(algebra, *item)])) for item in factors.items()).scaled(abs(coefficient))


def _raised(algebra: Algebra, atom: Atom, exponent: Poly) -> Poly:
    """A power of an atom that is not negative, or an integer power of any atom."""
    if atom.kind is Kind.POWER and (exponent.is_integer or algebra.sign(atom.args[0]) <= NONNEGATIVE):
        return power(algebra, atom.args[0], atom.args[1] * exponent)
    if exponent.number is not None:
        return product({atom: exponent.number})
    if algebra.sign(atom.content) == POSITIVE:
        return exp(algebra, exponent * log(algebra, atom.content))
    return _kept(algebra, atom.content, exponent)


def _kept(algebra: Algebra, base: Poly, exponent: Poly) -> Poly:
    """A power that stays one atom, but for whole powers of a bracket that can safely be split off."""
    exponent = divided(algebra, exponent)
    if not base and algebra.sign(exponent) == POSITIVE:
        return ZERO
    if base == -ONE and exponent.scaled(ONE.offset / 2).is_integer:
        return ONE
    whole = constant(floor(exponent.offset))
    if base and base.atom is None and whole:
        rest = exponent - whole
        if algebra.sign(base) <= NONZERO or (whole.offset > 0 and algebra.sign(rest) <= NONNEGATIVE):
            return _kept(algebra, base, rest) * power(algebra, base, whole)
    return product({Atom(Kind.POWER, None, base, exponent): 1})


def exp(algebra: Algebra, poly: Poly) -> Poly:
    result = ONE
    for monomial, coefficient in divided(algebra, poly).terms.items():
        inner = term(monomial).atom
        if inner is not None and inner.kind is Kind.LOG and algebra.sign(inner.args[0]) <= NONZERO:
            base, exponent = _magnitude(algebra, group(inner.args[0]), 1)
            result *= product({base: exponent * coefficient})
        else:
            result *= product({Atom(Kind.EXP, None, term(monomial)): coefficient})
    return result


def log(algebra: Algebra, poly: Poly) -> Poly:
    """`ln|poly|` wherever `poly` is not 0. Where it is, the result is still defined."""
    coefficient, factors = factor(algebra, poly)
    if not coefficient:
        return ZERO
    parts = []
    for atom, exponent in (*factors.items(), *primes(coefficient).items()):
        if atom.kind is Kind.EXP:
            part = atom.args[0]
        elif atom.kind is Kind.POWER:
            part = atom.args[1] * log(algebra, atom.args[0])
        elif atom.kind is Kind.PRODUCT:
            bound, body = algebra.open(atom)
            part = algebra.total(bound, log(algebra, body))
        elif atom.kind is Kind.GROUP and (exponent.denominator > 1 or len(atom.content.terms) == 1) and atom.free:
            part = log(algebra, atom.content)
        else:
            part = Atom(Kind.LOG, None, atom.content).poly
        parts.append(part.scaled(exponent))
    return add(parts)


def sign(algebra: Algebra, poly: Poly) -> Poly:
    signs = algebra.sign(poly)
    if len(signs) == 1:
        return constant(*signs)
    if signs == NONZERO:
        return poly * inverse(algebra, absolute(algebra, poly))
    lead = leading_coefficient(poly)
    return Atom(Kind.SIGN, None, poly.scaled(1 / lead)).poly.scaled(1 if lead > 0 else -1)


def delta(algebra: Algebra, poly: Poly) -> Poly:
    signs = algebra.sign(poly)
    if signs <= NONZERO or signs == NULL:
        return ONE if signs == NULL else ZERO
    return Atom(Kind.DELTA, None, poly.scaled(1 / leading_coefficient(poly))).poly


def divided(algebra: Algebra, poly: Poly, variable: Atom | None = None) -> Poly:
    """Long division by each bracket in a denominator, so that `t/(1 + t)` and `1 - 1/(1 + t)` look alike."""
    if not any(atom.kind is Kind.GROUP for atom in poly.atoms):
        return poly
    for _ in range(_MAX_DIVISIONS):
        poly, before = add(_divide(algebra, m, variable).scaled(c) for m, c in poly.terms.items()), poly
        if poly == before:
            break
    return poly


def _divide(algebra: Algebra, monomial: Monomial, variable: Atom | None) -> Poly:
    """If `t` is a term of the bracket `B`, then `m = m - (m/t) * (terms of B - B)` wherever `m/t` is defined."""
    powers = dict(monomial)
    for bracket in sorted((a for a, e in monomial if a.kind is Kind.GROUP and e < 0), key=repr):
        content = bracket.content
        if len(content.terms) < 2 or (variable is not None and variable not in bracket.free):
            continue
        main = max(content.atoms, key=lambda atom: (variable in atom.free, repr(atom)))
        degrees = {m: dict(m).get(main, 0) for m in content.terms}
        own, top = powers.get(main, 0), max(degrees.values())
        ends = [m for m, degree in degrees.items() if degree == (top if own >= top else 0)]
        if 0 <= own < top or len(ends) != 1:
            continue
        if all(powers.get(a, 0) >= e or algebra.sign(a.content) <= NONZERO for a, e in ends[0]):
            quotient = powers | {atom: powers.get(atom, 0) - e for atom, e in ends[0]}
            excess = product(quotient) * content - product(quotient | {bracket: quotient[bracket] + 1})
            return term(monomial) - excess.scaled(1 / content.terms[ends[0]])
    return term(monomial)

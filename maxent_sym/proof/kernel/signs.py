"""The signs that a term may have. Each test gives a superset of the truth, so their intersection does too."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from typing import TYPE_CHECKING, Any

from flint import arb, fmpq

from maxent_sym.model.precision import precision
from maxent_sym.proof.kernel import functions, powers
from maxent_sym.proof.kernel.factors import cancels, factorise
from maxent_sym.proof.kernel.statements import gaps, size
from maxent_sym.proof.kernel.terms import (
    ANY,
    GAMMA,
    NEGATIVE,
    NONNEGATIVE,
    NONZERO,
    NULL,
    ONE,
    PI,
    POSITIVE,
    Atom,
    Kind,
    Monomial,
    Name,
    Poly,
    Rational,
    Signs,
    term,
)

if TYPE_CHECKING:
    from maxent_sym.proof.kernel.algebra import Algebra

_MAX_TERMS_FOR_FACTS = 60
_BITS = 512
_ON_BALLS: dict[Any, Any] = {Kind.EXP: arb.exp, Kind.LOG: lambda ball: abs(ball).log(), Kind.GROUP: arb}
_ON_BALLS |= {name: getattr(arb, name.symbol.__name__) for name in (GAMMA, *map(Name, functions.TABULATED))}


def of_number(value: Rational) -> Signs:
    return frozenset({(value > 0) - (value < 0)})


def times(a: Signs, b: Signs) -> Signs:
    return frozenset(s * t for s in a for t in b)


def plus(a: Signs, b: Signs) -> Signs:
    return frozenset(u for s in a for t in b for u in (ANY if s * t < 0 else (s or t,)))


def raised(a: Signs, exponent: Rational) -> Signs:
    """The signs of a power that is known to be defined."""
    a = a & NONZERO if exponent < 0 else a
    return a & NONNEGATIVE if exponent.denominator > 1 else a if exponent % 2 else frozenset(map(abs, a))


def of_total(algebra: Algebra, summand: Signs, variable: Atom) -> Signs:
    """The signs of a sum or an integral, from those of what is summed."""
    length = size(variable)
    extent = POSITIVE if length is None else algebra.sign(length)
    if variable.is_integer:
        extent &= NONNEGATIVE  # Otherwise the sum is not defined.
    return times(plus(summand, summand), extent) | (extent & NULL)


def of_factors(algebra: Algebra, coefficient: Rational, factors: Monomial | tuple[tuple[Atom, Rational], ...]) -> Signs:
    return reduce(times, (raised(algebra.sign(a.content), e) for a, e in factors), of_number(coefficient))


def bounds(algebra: Algebra, poly: Poly) -> Iterator[Signs]:
    """Ever more costly bounds on the sign of a term that is not a number."""
    atom = poly.atom
    yield _termwise(algebra, poly) if atom is None else _of_atom(algebra, atom)
    if len(poly.terms) <= _MAX_TERMS_FOR_FACTS:
        yield from _by_facts(algebra, poly, depth=1 if len(poly.terms) <= 4 else 0)
    if poly.free <= {PI, *_ON_BALLS}:
        with precision(_BITS):
            ball = _enclosure(poly)
        yield ANY if ball is None else POSITIVE if ball > 0 else NEGATIVE if ball < 0 else ANY
    if len(poly.terms) > 1:
        yield NULL if cancels(poly) else ANY
        yield of_factors(algebra, *factorise(poly))
    kinds = {a.kind for each in (poly, *(fact.poly for fact in algebra.facts)) for a in each.atoms}
    if len(poly.terms) == 2 and kinds & {Kind.EXP, Kind.LOG}:
        # The logarithm is increasing.
        small, large = sorted((term(*item) for item in poly.terms.items()), key=lambda t: max(t.terms.values()))
        if algebra.sign(large) == algebra.sign(-small) == POSITIVE:
            yield algebra.sign(powers.log(algebra, large) - powers.log(algebra, small))


def _termwise(algebra: Algebra, poly: Poly) -> Signs:
    result = NULL
    for monomial, coefficient in poly.terms.items():
        if (result := plus(result, of_factors(algebra, coefficient, monomial))) == ANY:
            break
    return result


def _of_atom(algebra: Algebra, atom: Atom) -> Signs:
    match atom.kind:
        case Kind.APPLY:
            name, orders = atom.head
            declared = ANY if algebra.blind else name.signs
            return ANY if any(orders) else POSITIVE if functions.is_regular(algebra, atom) else declared
        case Kind.VARIABLE if size(atom) is not None:  # It is a weighted mean of its ends.
            low, high = map(algebra.sign, atom.args)
            return plus(low, high) | (low | high if atom.is_integer else frozenset())
        case Kind.EXP:
            return POSITIVE
        case Kind.DELTA:
            return NONNEGATIVE
        case Kind.SIGN | Kind.GROUP:
            return algebra.sign(atom.args[0])
        case Kind.LOG if algebra.sign(atom.args[0]) == POSITIVE:
            return algebra.sign(atom.args[0] - ONE)
        case Kind.POWER:
            base, exponent = atom.args
            signs = algebra.sign(base)
            even = signs <= NONNEGATIVE or exponent.scaled(ONE.offset / 2).is_integer
            return (POSITIVE if even else NONZERO) | (signs & NULL)
        case Kind.PRODUCT:
            signs = algebra.sign(atom.args[0])
            return signs | POSITIVE
        case Kind.TOTAL:
            return reduce(lambda signs, v: of_total(algebra, signs, v), atom.head, algebra.sign(atom.args[0]))
    return ANY


def _by_facts(algebra: Algebra, poly: Poly, depth: int) -> Iterator[Signs]:
    """Write the term as a multiple of one whose sign is known, plus a rest."""
    for monomial, coefficient in poly.terms.items():
        for known, signs in _known(algebra, monomial) if monomial else ():
            ratio = coefficient / known.terms[monomial]
            rest = poly - known.scaled(ratio)
            part = times(of_number(ratio), signs)
            if not rest or signs != NONZERO:
                yield plus(part, _termwise(algebra, rest))
                for deeper in _by_facts(algebra, rest, depth - 1) if depth and len(rest.terms) <= 4 else ():
                    yield plus(part, deeper)


def _known(algebra: Algebra, monomial: Monomial) -> Iterator[tuple[Poly, Signs]]:
    """Terms of known sign in which the monomial appears."""
    yield from algebra.instances(monomial)
    atom = term(monomial).atom
    if atom is not None and atom.kind is Kind.VARIABLE:
        if atom.is_integer or (length := size(atom)) is None or algebra.sign(length) <= NONNEGATIVE:
            inside = NONNEGATIVE if atom.is_integer else POSITIVE
            yield from ((gap, inside) for gap in gaps(atom.args, atom.poly))
    elif atom is not None and atom.is_integer and algebra.sign(atom.poly) == POSITIVE:
        yield atom.poly - ONE, NONNEGATIVE
    elif atom is not None and atom.kind is Kind.APPLY and atom.head[0] in functions.WAVES:
        yield from ((ONE + atom.poly.scaled(side), NONNEGATIVE) for side in (1, -1))


def _enclosure(poly: Poly) -> arb | None:
    """A ball that holds a constant."""
    total = arb(0)
    for monomial, coefficient in poly.terms.items():
        value = arb(fmpq(*map(int, coefficient.as_integer_ratio())))
        for atom, exponent in monomial:
            head = atom.head[0] if atom.kind is Kind.APPLY and not any(atom.head[1]) else atom.kind
            if head == PI:
                factor = arb.pi()
            elif head in _ON_BALLS and (inner := _enclosure(atom.args[0])) is not None:
                factor = _ON_BALLS[head](inner)
            else:
                return None
            value *= factor ** arb(fmpq(*map(int, exponent.as_integer_ratio())))
        total += value
    return total

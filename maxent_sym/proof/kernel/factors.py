"""A term as a product, over a common denominator. FLINT proposes factors, and multiplying them back decides."""

from collections import Counter
from functools import lru_cache
from math import lcm

from flint import fmpq, fmpq_mpoly_ctx
from gmpy2 import mpq
from sympy import factorint

from maxent_sym.proof.kernel.terms import (
    Atom,
    Kind,
    Poly,
    Rational,
    add,
    constant,
    group,
    multiply,
    order,
    product,
)

Factors = dict[Atom, Rational]

# FLINT cannot be interrupted, so it only gets polynomials that it factors in a moment.
_MAX_TERMS, _MAX_ATOMS, _MAX_DEGREE, _MAX_BITS = 200, 16, 24, 512


@lru_cache(maxsize=4096)
def factorise(poly: Poly) -> tuple[Rational, tuple[tuple[Atom, Rational], ...]]:
    """A coefficient and powers of atoms whose product is `poly`. The coefficient is 0 if `poly` cancels."""
    factors, numerator = _take_out_monomial(poly)
    if not numerator.atoms:
        return numerator.offset, tuple(factors.items()) if numerator else ()
    coefficient, parts = _irreducibles(numerator)
    for part, multiplicity in parts:
        lead = leading_coefficient(part)
        coefficient *= lead**multiplicity
        factors[group(part.scaled(1 / lead))] += multiplicity
    return coefficient, tuple((atom, exponent) for atom, exponent in factors.items() if exponent)


def cancels(poly: Poly) -> bool:
    return not _take_out_monomial(poly)[1]


def leading_coefficient(poly: Poly) -> Rational:
    return poly.terms[max(poly.terms, key=order)]


def primes(value: Rational) -> Factors:
    """The absolute value of a rational other than 0, as powers of primes and of numbers too large to split."""
    factors: Factors = {}
    for number, side in ((int(abs(value.numerator)), 1), (int(value.denominator), -1)):
        quick = {"limit": 2000, "use_rho": False, "use_pm1": False, "use_ecm": False}
        split = factorint(number, **quick) if number.bit_length() < _MAX_BITS else {number: 1}
        factors |= {group(constant(int(prime))): side * int(power) for prime, power in split.items()}
    return factors


def _take_out_monomial(poly: Poly) -> tuple[Counter[Atom], Poly]:
    """Divide by each atom's least power. Brackets expand as denominators clear, so repeat until none is left."""
    factors: Counter[Atom] = Counter()
    while True:
        rows = [(dict(monomial), coefficient) for monomial, coefficient in poly.terms.items()]
        least = {atom: low for atom in poly.atoms if (low := min(row.get(atom, 0) for row, _ in rows))}
        if not least:
            return factors, poly
        factors.update(least)
        poly = add(product(row | {a: row.get(a, 0) - low for a, low in least.items()}, c) for row, c in rows)


def _irreducibles(poly: Poly) -> tuple[Rational, list[tuple[Poly, int]]]:
    unfactored = mpq(1), [(poly, 1)]
    uses = Counter(atom for monomial in poly.terms for atom, _ in monomial)
    powers = [power for monomial in poly.terms for power in monomial]
    # An atom that appears once, to the first power, makes it irreducible.
    if any(uses[atom] == 1 and e == 1 and atom.kind is not Kind.EXP for atom, e in powers):
        return unfactored
    atoms = sorted(poly.atoms, key=repr)
    roots = {atom: lcm(*(int(e.denominator) for a, e in powers if a == atom)) for atom in atoms}
    if (
        len(poly.terms) > _MAX_TERMS
        or len(atoms) > _MAX_ATOMS
        or any(e * roots[atom] > _MAX_DEGREE for atom, e in powers)
        or any((c.numerator * c.denominator).bit_length() > _MAX_BITS for c in poly.terms.values())
    ):
        return unfactored
    rows = {
        tuple(int(dict(monomial).get(atom, 0) * roots[atom]) for atom in atoms): fmpq(*map(int, c.as_integer_ratio()))
        for monomial, c in poly.terms.items()
    }
    unit, found = fmpq_mpoly_ctx.get(("x", len(atoms))).from_dict(rows).factor()
    parts = [
        (
            add(
                product({a: mpq(int(e), roots[a]) for a, e in zip(atoms, row)}, mpq(int(c.p), int(c.q)))
                for row, c in factor.to_dict().items()
            ),
            int(multiplicity),
        )
        for factor, multiplicity in found
    ]
    coefficient = mpq(int(unit.p), int(unit.q))
    agrees = multiply(part**multiplicity for part, multiplicity in parts).scaled(coefficient) == poly
    return (coefficient, parts) if agrees else unfactored

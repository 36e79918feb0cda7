"""Sums and integrals in normal form: linear, with constants outside, deltas collapsed and canonical bound names.

For integrals and series these laws need absolute convergence, so each one that is formed is noted as a need.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, groupby, permutations
from itertools import product as choices
from typing import TYPE_CHECKING

from maxent_sym.proof.kernel import powers
from maxent_sym.proof.kernel.statements import convergence, definedness, free_in, is_limit, size
from maxent_sym.proof.kernel.terms import (
    INFINITE,
    NONNEGATIVE,
    NONZERO,
    ONE,
    POSITIVE,
    ZERO,
    Atom,
    Kind,
    Monomial,
    Poly,
    Refusal,
    add,
    constant,
    is_natural,
    like,
    multiply,
    term,
    variable,
    variables_in,
)

if TYPE_CHECKING:
    from maxent_sym.proof.kernel.algebra import Algebra

_MAX_WRITTEN_OUT = 128  # terms of a sum whose length is a number
_MAX_PEELED = 8  # terms taken off one end of a range
_MAX_VARIABLES = 6


def total(algebra: Algebra, bound: Atom, body: Poly) -> Poly:
    length = size(bound)
    if length is not None and (bound.is_integer or not length) and (count := length.number) is not None:
        if count < 0:
            raise Refusal("a sum whose limits are reversed")
        if count <= _MAX_WRITTEN_OUT:
            return add(_at(algebra, bound, body, bound.args[0] + constant(k)) for k in range(int(count)))
    if length is not None:  # On an infinite range, division would split a convergent term into divergent ones.
        body = powers.divided(algebra, body, bound)
    parts = []
    for monomial, coefficient in body.terms.items():
        inside, outside = _split(monomial, [bound])
        if length is not None and not algebra.sign(length) <= NONZERO:
            algebra.need(*definedness(outside))  # An empty range does not vouch for what leaves it.
        parts.append((outside * _of_monomial(algebra, bound, inside)).scaled(coefficient))
    return add(parts)


def product_over(algebra: Algebra, bound: Atom, body: Poly) -> Poly:
    length = size(bound)
    if length is None:
        raise Refusal("an infinite product")
    if length.number is not None and 0 <= length.number <= _MAX_WRITTEN_OUT:
        return multiply(_at(algebra, bound, body, bound.args[0] + constant(k)) for k in range(int(length.number)))
    if not algebra.sign(length) <= NONZERO:
        algebra.need(*definedness(body))
    if algebra.sign(body) == POSITIVE:
        return powers.exp(algebra, total(algebra, bound, powers.log(algebra, body)))
    if bound not in body.free:
        return powers.power(algebra, body, length)
    if len(body.terms) == 1 and body.atom is None:
        ((monomial, coefficient),) = body.terms.items()
        if all(exponent.denominator == 1 for _, exponent in monomial):
            parts = (powers.power(algebra, product_over(algebra, bound, a.content), constant(e)) for a, e in monomial)
            return multiply(parts) * powers.power(algebra, constant(coefficient), length)
    (canonical,), body = _renamed(algebra, [bound], body)
    return Atom(Kind.PRODUCT, (canonical,), body).poly


def subsets(bound: Sequence[Atom]) -> Iterator[tuple[list[Atom], list[Atom]]]:
    """Each way to do some of the sums first and the others after."""
    for count in range(1, len(bound)):
        for first in combinations(bound, count):
            yield list(first), [v for v in bound if v not in first]


def _at(algebra: Algebra, bound: Atom, body: Poly, value: Poly) -> Poly:
    return algebra.substitute(body, {bound: value})


def _split(monomial: Monomial, bound: Sequence[Atom]) -> tuple[Poly, Poly]:
    inside = {power for power in monomial if not power[0].free.isdisjoint(bound)}
    return term(inside), term(monomial - inside)


def _of_monomial(algebra: Algebra, bound: Atom, body: Poly) -> Poly:
    """The total of a monomial, each of whose atoms depends on the variable."""
    length = size(bound)
    if length is None and body.atoms <= {bound} and all(e >= -1 for m in body.terms for _, e in m):
        raise Refusal("a total that diverges, once it is split into its terms")
    if body == ONE:
        return length or ZERO
    if bound.is_integer and not algebra.blind and (moved := _from_one(algebra, bound, body)) is not None:
        return moved
    # Sums within it join this one, unless their range depends on it.
    variables, factors = [bound], []
    for atom, exponent in next(iter(body.terms)):
        if atom.kind is Kind.TOTAL and is_natural(exponent) and all(bound not in v.free for v in atom.head):
            if len(variables) + exponent * len(atom.head) > _MAX_VARIABLES:
                raise Refusal("too many sums within one another")
            for _ in range(int(exponent)):
                inner, factor = algebra.open(atom)
                variables += inner
                factors.append(factor)
        else:
            factors.append(term({(atom, exponent)}))
    return add(_joint(algebra, variables, m).scaled(c) for m, c in multiply(factors).terms.items())


def _joint(algebra: Algebra, bound: list[Atom], monomial: Monomial) -> Poly:
    """The total of a monomial over several variables, whose ranges do not depend on one another."""
    for delta in sorted((atom for atom, _ in monomial if atom.kind is Kind.DELTA), key=repr):
        for v in bound:
            if v.is_integer and (slope := delta.args[0].terms.get(frozenset({(v, 1)}))):
                value = v.poly - delta.args[0].scaled(1 / slope)
                if v not in value.free and algebra.within(v, value):
                    rest = _at(algebra, v, term(monomial - {(delta, 1)}), value)
                    return algebra.total([u for u in bound if u != v], rest)
    # An inner sum may cancel against its own reciprocal.
    if divisors := {atom for atom, exponent in monomial if atom.kind is Kind.TOTAL and exponent < 0}:
        for first, after in subsets(bound):
            inside, outside = _split(monomial, first)
            if divisors.isdisjoint(inside.atoms) and (inner := algebra.total(first, inside)).atoms & divisors:
                return algebra.total(after, inner * outside)
    canonical, body = _renamed(algebra, bound, term(monomial))
    parts = [(Atom(Kind.TOTAL, canonical, term(m)), c) for m, c in body.terms.items()]
    algebra.need(*(convergence(atom) for atom, _ in parts if is_limit(atom)))
    return add(atom.poly.scaled(c) for atom, c in parts)


def _renamed(algebra: Algebra, bound: list[Atom], body: Poly) -> tuple[tuple[Atom, ...], Poly]:
    """Canonical variables that are not free in the body, and the least way to write the body in them."""

    def span(v: Atom) -> tuple[bool, tuple[Poly, ...]]:
        return v.is_integer, v.args

    bound = sorted(bound, key=lambda v: repr(span(v)))  # Different ranges may be spelt alike.
    taken = {v.head[0][0] for v in variables_in(body.free.union(*(own.free for own in bound)))}
    height = 1 + max(body.height, *(v.height for v in bound))
    while height in taken:
        height += 1
    canonical = tuple(like(v, (height, at)) for at, v in enumerate(bound))
    orders = choices(*(permutations(alike) for _, alike in groupby(bound, span)))
    bodies = [
        algebra.substitute(body, {old: new.poly for old, new in zip(sum(each, ()), canonical)}) for each in orders
    ]
    return canonical, min(bodies, key=repr) if len(bodies) > 1 else bodies[0]


def _from_one(algebra: Algebra, bound: Atom, body: Poly) -> Poly | None:
    """The sum with plain subscripts and a range nearer to `1..n`, or None if it is as near as is safe."""
    low, high = bound.args

    def between(first: Poly, last: Poly, shift: Poly = ZERO) -> Poly:
        first, last = (end if end in INFINITE else end + shift for end in (first, last))
        index = variable(first, last, True)
        return total(algebra, index, _at(algebra, bound, body, index.poly - shift))

    shifts = [(arg - bound.poly).number for atom in body.atoms if atom.kind is Kind.APPLY for arg in atom.args]
    if (shift := min((s for s in shifts if s is not None), default=0)) and shift.denominator == 1:
        return between(low, high, constant(shift))
    if high in INFINITE or low in INFINITE:
        return None
    if algebra.sign(high - low) <= NONNEGATIVE:
        if low.number is not None and -_MAX_PEELED <= low.number < 1:
            return _at(algebra, bound, body, low) + between(low + ONE, high)
        if high.atoms and 0 < high.offset <= _MAX_PEELED:
            return between(low, high - ONE) + _at(algebra, bound, body, high)
    if low != ONE and algebra.sign(low - ONE) <= NONNEGATIVE and _is_defined(algebra, bound, body, ONE, high):
        return between(ONE, high) - between(ONE, low - ONE)
    if high.atoms and -_MAX_PEELED <= high.offset < 0 and _is_defined(algebra, bound, body, low, high + ONE):
        return between(low, high + ONE) - _at(algebra, bound, body, high + ONE)
    return None


def _is_defined(algebra: Algebra, bound: Atom, body: Poly, low: Poly, high: Poly) -> bool:
    """Whether a body that is defined on the variable's range is seen to be so from `low` to `high`."""
    wider = {bound: variable(low, high, True).poly}
    clauses = (clause for clause in definedness(body) if bound in free_in(clause))
    try:
        return all(free_in(c) <= body.free and algebra.holds(algebra.specialise(c, wider)) for c in clauses)
    except Refusal:
        return False

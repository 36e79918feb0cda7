"""What a theorem can say or assume, and what it takes for a term to be defined."""

from collections.abc import Iterator, Sequence
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple

from maxent_sym.proof.kernel.terms import (
    INFINITE,
    NONNEGATIVE,
    NONZERO,
    ONE,
    Atom,
    Kind,
    Name,
    Poly,
    Signs,
    is_natural,
    term,
)


class Fact(NamedTuple):
    """For all values of the variables `over`, `poly` is defined and has one of `signs`."""

    poly: Poly
    signs: Signs
    over: tuple[Atom, ...] = ()


class Property(Enum):
    """What the kernel cannot express by signs. Each is said of the terms of a `Proviso`."""

    POWER = "The first term to the power of the second is real."
    DEFINED = "The special function applied in the term is real there."
    CONVERGES = "The term, an integral or a series, converges absolutely."
    DOMINATED = "The term came from differentiating an integral or a series, and that step is valid."
    SMOOTH = "The function applied in the term has continuous derivatives up to that order."
    CONTINUOUS = "The term, and any integrand in it, is continuous in its real variables."
    INTERIOR = "The term is defined near the present values of its names."
    BRANCH = "The function applied in the term is the one that the implicit function theorem gives."
    ATTAINED = "The first term takes a least value as the array in the second varies."


class Proviso(NamedTuple):
    """For all values of the variables `over`, `terms` have `property`."""

    property: Property
    terms: tuple[Poly, ...]
    over: tuple[Atom, ...] = ()


class Schema(NamedTuple):
    """For all values of `names` that meet `premises`, `conclusion` holds if it is defined."""

    names: tuple[Name, ...]
    premises: frozenset[Fact | Proviso]
    conclusion: Fact


Clause = Fact | Proviso
Statement = Fact | Proviso | Schema


def terms_of(clause: Clause) -> tuple[Poly, ...]:
    return (clause.poly,) if isinstance(clause, Fact) else clause.terms


def free_in(statement: Statement) -> frozenset[Any]:
    if isinstance(statement, Schema):
        parts = (statement.conclusion, *statement.premises)
        return frozenset().union(*map(free_in, parts)).difference(statement.names)
    parts_free = (part.free for part in (*terms_of(statement), *(v.poly for v in statement.over)))
    return frozenset().union(*parts_free).difference(statement.over)


def is_about_signs(statement: Statement) -> bool:
    return isinstance(statement, Fact) or (isinstance(statement, Proviso) and statement.property is Property.POWER)


def size(variable: Atom) -> Poly | None:
    """The number of values of an index, or the signed length of an interval. None if it is infinite."""
    low, high = variable.args
    if low in INFINITE or high in INFINITE:
        return None
    return high - low + ONE if variable.is_integer else high - low


def gaps(ends: Sequence[Poly], value: Poly) -> list[Poly]:
    """How far a value lies within each finite end of a range."""
    low, high = ends
    return [value - low] * (low not in INFINITE) + [high - value] * (high not in INFINITE)


def is_limit(atom: Atom) -> bool:
    """Whether the atom is an integral or an infinite series."""
    return atom.kind is Kind.TOTAL and not all(map(is_finite, atom.head))


def is_finite(variable: Atom) -> bool:
    return variable.is_integer and size(variable) is not None


def convergence(total: Atom) -> Proviso:
    """A finite sum of integrals converges if each of them does, whatever constant multiplies it."""
    return Proviso(Property.CONVERGES, (_core(total),))


def continuity(poly: Poly, variable: Atom) -> Iterator[Proviso]:
    """Enough for the term to be continuous in the variable. Products and finite sums keep continuity."""
    for monomial in poly.terms:
        varying = {(atom, e) for atom, e in monomial if variable in atom.free}
        totals = {(atom, e) for atom, e in varying if atom.kind is Kind.TOTAL and is_natural(e)}
        for part in (term(varying - totals), *(_core(atom, variable) for atom, _ in totals)):
            yield Proviso(Property.CONTINUOUS, (part,))


def _core(total: Atom, *others: Atom) -> Poly:
    """One term of the total's finite sums, without the factors that are constant in `others` and in its limits."""
    endless = tuple(v for v in total.head if not is_finite(v))
    (monomial,) = total.args[0].terms
    body = term(power for power in monomial if not power[0].free.isdisjoint(endless + others))
    return Atom(Kind.TOTAL, endless, body).poly if endless else body


def definedness(poly: Poly) -> Iterator[Clause]:
    """What makes the term defined, innermost first. Each clause is meant for all values of its variables."""
    for atom, exponent in sorted({power for monomial in poly.terms for power in monomial}, key=repr):
        yield from _inside(atom)
        if exponent.denominator > 1 and atom.kind is not Kind.EXP:
            yield Fact(atom.content, NONNEGATIVE)
        if exponent < 0 and atom.kind is not Kind.EXP:
            yield Fact(atom.content, NONZERO)


@lru_cache(maxsize=4096)
def _inside(atom: Atom) -> tuple[Clause, ...]:
    clauses: list[Clause] = []
    for bound in atom.head if atom.kind in (Kind.TOTAL, Kind.PRODUCT) else ():
        clauses += _inside(bound)
        if bound.is_integer and (length := size(bound)) is not None:
            clauses.append(Fact(length, NONNEGATIVE))
    clauses += (clause for arg in atom.args for clause in definedness(arg))
    if atom.kind is Kind.POWER:
        clauses.append(Proviso(Property.POWER, atom.args))
    if is_limit(atom):
        clauses.append(convergence(atom))
    return tuple(dict.fromkeys(clauses))

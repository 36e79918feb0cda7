"""Terms in normal form: sums of rational multiples of monomials, which are products of powers of atoms.

Every operation keeps one promise: wherever its arguments are defined, its result is defined and has the right
real value. An atom to a negative power is defined where it is not 0, and to a fractional power where it is not
negative. `0**0` is 1.
"""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from enum import StrEnum
from functools import cached_property
from itertools import count
from math import floor, inf
from typing import Any, NamedTuple

from gmpy2 import mpq

Rational = Any  # an int or an mpq
Signs = frozenset[int]

POSITIVE, NEGATIVE, NULL = frozenset({1}), frozenset({-1}), frozenset({0})
NONNEGATIVE, NONPOSITIVE, NONZERO = POSITIVE | NULL, NEGATIVE | NULL, POSITIVE | NEGATIVE
ANY = NONZERO | NULL

MAX_TERMS = 50_000
MAX_BITS = 200_000

_deadline: ContextVar[float] = ContextVar("deadline", default=inf)
_serial = count(1)


class Refusal(Exception):
    """The kernel will not take this step. It says nothing about the truth of the claim."""


class OutOfTime(Exception):
    """The time limit has passed."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    token = _deadline.set(min(_deadline.get(), time.monotonic() + seconds))
    try:
        yield
    finally:
        _deadline.reset(token)


def tick() -> None:
    if time.monotonic() > _deadline.get():
        raise OutOfTime


class Name(NamedTuple):
    """A user's symbol, array or function, with what is declared about its values."""

    symbol: Any
    integer: bool = False
    signs: Signs = ANY


class Kind(StrEnum):
    APPLY = "a"  # head: a Name and the order of the derivative in each argument. A symbol has no arguments.
    DELTA = "d"  # 1 where its argument is 0, and otherwise 0
    EXP = "e"
    GROUP = "g"  # its argument, kept in brackets for the sake of a negative or fractional exponent
    LOG = "l"  # ln|argument|, and 0 at 0
    POWER = "p"  # a base that may be 0 or negative, and an exponent that is not a number
    PRODUCT = "r"  # head: the variable that it binds
    SIGN = "s"
    TOTAL = "t"  # head: the variables that it sums or integrates over. Its argument is one monomial.
    VARIABLE = "v"  # head: a label, and whether it is an integer. Arguments: the ends of its range.


class Atom:
    """An immutable node. `free` holds the names and the unbound variables in it."""

    __slots__ = ("_hash", "_key", "args", "free", "head", "height", "kind")

    def __init__(self, kind: Kind, head: Any, *args: "Poly") -> None:
        self.kind, self.head, self.args = kind, head, args
        self._hash, self._key = hash((kind, head, args)), ""
        self.free: frozenset[Any] = frozenset().union(*(arg.free for arg in args))
        self.height: int = max((arg.height for arg in args), default=0)  # of the binders nested in it
        if kind is Kind.APPLY:
            self.free |= {head[0]}
        elif kind is Kind.VARIABLE:
            self.free |= {self}
        elif kind in (Kind.TOTAL, Kind.PRODUCT):
            self.free = self.free.union(*(variable.free for variable in head)).difference(head)
            self.height = 1 + max(self.height, *(variable.height for variable in head))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Atom)
            and (self._hash, self.kind, self.head, self.args)
            == (other._hash, other.kind, other.head, other.args)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Atom, (self.kind, self.head, *self.args)

    def __repr__(self) -> str:
        """Also the key that orders atoms."""
        if not self._key:
            head = f"{_spelling(self.head[0])}{self.head[1] or ''}" if self.kind is Kind.APPLY else self.head
            self._key = f"{self.kind}:{head or ''}{list(self.args) or ''}"
        return self._key

    @property
    def poly(self) -> "Poly":
        return Poly({frozenset({(self, 1)}): mpq(1)})

    @property
    def content(self) -> "Poly":
        """The atom's value, with no brackets around it."""
        return self.args[0] if self.kind is Kind.GROUP else self.poly

    @property
    def is_integer(self) -> bool:
        if self.kind is Kind.APPLY:
            return self.head[0].integer and not any(self.head[1])
        return self.head[1] if self.kind is Kind.VARIABLE else self.kind in (Kind.DELTA, Kind.SIGN)


Monomial = frozenset[tuple[Atom, Rational]]


def _spelling(name: Name) -> str:
    return getattr(name.symbol, "name", None) or str(name.symbol)


def order(monomial: Monomial) -> list[tuple[str, Rational]]:
    return sorted(((repr(atom), exponent) for atom, exponent in monomial), reverse=True)


class Poly:
    """An immutable mapping from monomials to coefficients other than 0."""

    def __init__(self, terms: dict[Monomial, Rational]) -> None:
        self.terms = terms

    @cached_property
    def atoms(self) -> frozenset[Atom]:
        return frozenset(atom for monomial in self.terms for atom, _ in monomial)

    @cached_property
    def free(self) -> frozenset[Any]:
        return frozenset().union(*(atom.free for atom in self.atoms))

    @cached_property
    def height(self) -> int:
        return max((atom.height for atom in self.atoms), default=0)

    @cached_property
    def _hash(self) -> int:
        return hash(frozenset(self.terms.items()))

    @property
    def offset(self) -> Rational:
        return self.terms.get(frozenset(), mpq(0))

    @property
    def number(self) -> Rational | None:
        return None if self.atoms else self.offset

    @cached_property
    def atom(self) -> Atom | None:
        """The atom that this term is, if it is no more than that."""
        if len(self.terms) == len(self.atoms) == 1:
            (atom,) = self.atoms
            return atom if self.terms.get(frozenset({(atom, 1)})) == 1 else None
        return None

    @property
    def is_integer(self) -> bool:
        return all(
            coefficient.denominator == 1 and all(atom.is_integer and is_natural(e) for atom, e in monomial)
            for monomial, coefficient in self.terms.items()
        )

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Poly) and self.terms == other.terms

    def __reduce__(self) -> tuple[Any, ...]:
        return Poly, (self.terms,)

    def __repr__(self) -> str:
        terms = sorted((order(monomial), coefficient) for monomial, coefficient in self.terms.items())
        return "+".join(f"{c}" + "".join(f"*{atom}^{e}" for atom, e in powers) for powers, c in terms) or "0"

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: "Poly") -> "Poly":
        return add((self, other))

    def __neg__(self) -> "Poly":
        return self.scaled(-1)

    def __sub__(self, other: "Poly") -> "Poly":
        return self + -other

    def __mul__(self, other: "Poly") -> "Poly":
        return add(_times(a, b, c * d) for a, c in self.terms.items() for b, d in other.terms.items())

    def __pow__(self, exponent: int) -> "Poly":
        if (value := self.number) is not None:
            if exponent < 0 and not value:
                raise Refusal("a division by 0")
            if abs(exponent) * (max(abs(value.numerator), value.denominator).bit_length() - 1) > MAX_BITS:
                raise Refusal("a number that is too large")
            return constant(
                value ** (exponent if abs(value) != 1 else exponent % 2) if value else exponent == 0
            )
        if exponent < 2:
            return {0: ONE, 1: self}[exponent]
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def scaled(self, factor: Rational) -> "Poly":
        return Poly({monomial: c * factor for monomial, c in self.terms.items()} if factor else {})


def constant(value: Rational) -> Poly:
    return Poly({frozenset(): mpq(value)} if value else {})


def term(monomial: Iterable[tuple[Atom, Rational]], coefficient: Rational = 1) -> Poly:
    """Some of the factors of a monomial that is already in normal form."""
    return Poly({frozenset(monomial): mpq(coefficient)})


def symbol(name: Name, *arguments: Poly) -> Atom:
    return Atom(Kind.APPLY, (name, (0,) * len(arguments)), *arguments)


def variable(low: Poly, high: Poly, integer: bool, label: tuple[int, int] | None = None) -> Atom:
    """An integer from `low` to `high`, or a real strictly between them. It is fresh unless it is labelled."""
    return Atom(Kind.VARIABLE, (label or (0, next(_serial)), integer), low, high)


def variables_in(free: Iterable[Any]) -> list[Atom]:
    """The variables among `free`, each after those that its range mentions."""
    return sorted((v for v in free if isinstance(v, Atom)), key=lambda v: (len(v.free), repr(v.args), v.head))


def all_atoms(poly: Poly) -> Iterator[Atom]:
    """The atoms of the term at every depth."""
    for atom in sorted(poly.atoms, key=repr):
        yield atom
        for arg in atom.args:
            yield from all_atoms(arg)


def group(base: Poly) -> Atom:
    return base.atom or Atom(Kind.GROUP, None, base)


def is_natural(exponent: Rational) -> bool:
    return exponent >= 0 and exponent.denominator == 1


def add(parts: Iterable[Poly]) -> Poly:
    terms: dict[Monomial, Rational] = {}
    for part in parts:
        tick()
        for monomial, coefficient in part.terms.items():
            if total := terms.pop(monomial, 0) + coefficient:
                terms[monomial] = total
        if len(terms) > MAX_TERMS:
            raise Refusal("an expansion that is too long")
    return Poly(terms)


def multiply(parts: Iterable[Poly]) -> Poly:
    result = ONE
    for part in parts:
        result = part if result is ONE else result * part
    return result


def _times(a: Monomial, b: Monomial, coefficient: Rational) -> Poly:
    powers = dict(a)
    for atom, exponent in b:
        powers[atom] = powers.get(atom, 0) + exponent
    return product(powers, coefficient)


def product(powers: Mapping[Atom, Rational], coefficient: Rational = 1) -> Poly:
    """The normal form of a product of powers: whole brackets are expanded, and powers of one base merged."""
    kept: dict[Atom, Rational] = {}
    merged: dict[Poly, Poly] = {}
    expanded: list[Poly] = []
    for atom, exponent in powers.items():
        if atom.kind is Kind.GROUP and (exponent >= 1 or (exponent < 0 and not atom.args[0].atoms)):
            expanded.append(atom.args[0] ** int(floor(exponent)))
            exponent -= floor(exponent)
        elif atom.kind is Kind.POWER and exponent.denominator == 1:
            base, inner = atom.args
            merged[base], exponent = merged.get(base, ZERO) + inner.scaled(exponent), 0
        if exponent:
            kept[atom] = 1 if atom.kind is Kind.DELTA else exponent
    for base, total in merged.items():
        if base.atom in kept:
            total += constant(kept.pop(base.atom))
        if total.atoms:
            kept[Atom(Kind.POWER, None, base, total)] = kept.get(Atom(Kind.POWER, None, base, total), 0) + 1
        else:
            expanded.append(product({group(base): total.offset}))
    if coefficient.numerator.bit_length() + coefficient.denominator.bit_length() > 4 * MAX_BITS:
        raise Refusal("a number that is too large")
    result = term(kept.items(), coefficient)
    return multiply([result, *expanded]) if expanded else result


ZERO, ONE = constant(0), constant(1)
INFINITY = symbol(Name("oo")).poly  # Only ever the end of a range.
INFINITE = (INFINITY, -INFINITY)

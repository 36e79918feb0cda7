"""Terms in normal form: sums of rational multiples of monomials, which are products of powers of atoms.

Every operation keeps one promise: wherever its arguments are defined, its result is defined and has the right
real value. An atom to a negative power is defined where it is not 0, and to a fractional power where it is not
negative. `0**0` is 1.
"""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import StrEnum
from itertools import count
from math import floor, inf
from threading import RLock
from typing import Any
from weakref import WeakValueDictionary

import sympy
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
_atoms: "WeakValueDictionary[Any, Atom]" = WeakValueDictionary()
_lock = RLock()
_UNIT, _NOUGHT = mpq(1), mpq(0)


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


@dataclass(frozen=True)
class Name:
    """A user's symbol, array or function, with what is declared about its values."""

    symbol: Any
    integer: bool = False
    signs: Signs = ANY

    def __post_init__(self) -> None:
        # Hashing a SymPy function imports a module, which fails when atoms are released at exit.
        self.__dict__["_hash"] = hash(self.symbol)

    def __hash__(self) -> int:
        return self.__dict__["_hash"]

    def __reduce__(self) -> tuple[Any, ...]:
        return Name, (self.symbol, self.integer, self.signs)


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
    """An immutable node. Equal atoms are the same object. `free` holds its names and unbound variables."""

    __slots__ = ("__weakref__", "_key", "args", "free", "head", "height", "is_rigid", "kind", "poly")
    kind: Kind
    head: Any
    args: tuple["Poly", ...]
    poly: "Poly"
    free: frozenset[Any]
    height: int  # the greatest label of a variable that is bound in it
    is_rigid: bool  # whether its form owes nothing to the order of its variables
    _key: str

    def __new__(cls, kind: Kind, head: Any, *args: "Poly") -> "Atom":
        with _lock:
            if (self := _atoms.get((kind, head, args))) is None:
                self = super().__new__(cls)
                self._fill(kind, head, args)
                _atoms[kind, head, args] = self
        return self

    def _fill(self, kind: Kind, head: Any, args: tuple["Poly", ...]) -> None:
        bound = head if kind in (Kind.TOTAL, Kind.PRODUCT) else ()
        inner = [atom for arg in args for atom in arg.atoms]
        own = {head[0]} if kind is Kind.APPLY else {self} if kind is Kind.VARIABLE else set()
        self.kind, self.head, self.args, self._key = kind, head, args, ""
        self.poly = Poly({frozenset({(self, 1)}): _UNIT})
        self.free = frozenset(own.union(*[atom.free for atom in (*inner, *bound)]).difference(bound))
        self.height = max([0, *[atom.height for atom in (*inner, *bound)], *[v.head[0][0] for v in bound]])
        self.is_rigid = (
            kind in (Kind.APPLY, Kind.EXP, Kind.LOG, Kind.POWER, Kind.TOTAL, Kind.VARIABLE)
            and all(atom.is_rigid for atom in (*inner, *bound))
            and (kind in (Kind.APPLY, Kind.VARIABLE) or len(args[0].terms) == 1)
            and len({v.args for v in bound}) == len(bound)
            and not (kind is Kind.VARIABLE and len(variables_in(self.free)) > 1)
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

    __slots__ = ("_free", "_hash", "atoms", "terms")

    def __init__(self, terms: dict[Monomial, Rational]) -> None:
        self.terms = terms
        self.atoms = frozenset([atom for monomial in terms for atom, _ in monomial])
        self._free: frozenset[Any] | None = None
        self._hash = 0

    @property
    def free(self) -> frozenset[Any]:
        if self._free is None:
            self._free = frozenset().union(*[atom.free for atom in self.atoms])
        return self._free

    @property
    def height(self) -> int:
        return max((atom.height for atom in self.atoms), default=0)

    @property
    def offset(self) -> Rational:
        return self.terms.get(frozenset(), _NOUGHT)

    @property
    def number(self) -> Rational | None:
        return None if self.atoms else self.offset

    @property
    def atom(self) -> Atom | None:
        """The atom that this term is, if it is no more than that."""
        if len(self.terms) == len(self.atoms) == 1:
            (atom,) = self.atoms
            return atom if self.terms == atom.poly.terms else None
        return None

    @property
    def is_integer(self) -> bool:
        return all(
            coefficient.denominator == 1 and all(atom.is_integer and is_natural(e) for atom, e in monomial)
            for monomial, coefficient in self.terms.items()
        )

    def __hash__(self) -> int:
        self._hash = self._hash or hash(frozenset(self.terms.items()))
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
        if not self.atoms or not other.atoms:
            return self.scaled(other.offset) if self.atoms else other.scaled(self.offset)
        return add(_times(a, b, c * d) for a, c in self.terms.items() for b, d in other.terms.items())

    def __pow__(self, exponent: int) -> "Poly":
        if (value := self.number) is not None:
            if exponent < 0 and not value:
                raise Refusal("a division by 0")
            if abs(exponent) * (max(abs(value.numerator), value.denominator).bit_length() - 1) > MAX_BITS:
                raise Refusal("a number that is too large")
            return constant(value ** (exponent if abs(value) != 1 else exponent % 2) if value else exponent == 0)
        if exponent < 2:
            return {0: ONE, 1: self}[exponent]
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def scaled(self, factor: Rational) -> "Poly":
        if factor == 1:
            return self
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


def like(bound: Atom, label: tuple[int, int] | None = None) -> Atom:
    """Another variable with the same range."""
    return variable(bound.args[0], bound.args[1], bound.is_integer, label)


def variables_in(free: Iterable[Any]) -> list[Atom]:
    """The variables among `free`, each after those that its range mentions."""
    return sorted((v for v in free if isinstance(v, Atom)), key=lambda v: (len(v.free), repr(v.args), v.head))


def relabelled(atom: Atom, variables: Mapping[Atom, Atom]) -> Atom:
    """A rigid atom in other variables, none of which it mentions or binds."""
    if atom.kind is Kind.VARIABLE or atom.free.isdisjoint(variables):
        return variables.get(atom, atom)
    variables = {old: new for old, new in variables.items() if old in atom.free}
    args = (
        Poly({frozenset([(relabelled(a, variables), e) for a, e in m]): c for m, c in arg.terms.items()})
        for arg in atom.args
    )
    return Atom(atom.kind, atom.head, *args)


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
        if not terms:
            terms = part.terms.copy()
            continue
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
            expanded.append(atom.args[0] ** floor(exponent))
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
PI = Name(sympy.pi, signs=POSITIVE)
FACTORIAL = Name(sympy.factorial, integer=True, signs=POSITIVE)
GAMMA, BINOMIAL = Name(sympy.gamma), Name(sympy.binomial)

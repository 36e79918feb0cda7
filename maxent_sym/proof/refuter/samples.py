"""Where to look: small numbers first, then zeros, repeats, negatives, extremes and the claim's constants."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from random import Random
from typing import NamedTuple

from flint import fmpq
from sympy import Expr, Indexed

from maxent_sym.proof.refuter import balls
from maxent_sym.proof.refuter.balls import Number
from maxent_sym.proof.refuter.circuit import Node, Unsupported

SIMPLEST = tuple(map(fmpq, ("0", "1", "-1", "2", "1/2", "3", "1/3", "1/4")))

_PLAIN = tuple(map(fmpq, ("2", "3", "1/2", "1/3", "3/2", "2/3", "1/4", "-1/2", "-2", "1", "-1")))
_SHARES = tuple(map(fmpq, ("1/4", "1/5", "1/3", "1/6", "1/8", "1/10")))
_EDGES = tuple(map(fmpq, ("0", "0", "0", "1", "1", "-1", "2", "1/2")))
_NEGATIVE = tuple(map(fmpq, ("-1", "-2", "-3", "-1/2", "-1/3", "-5", "1")))
_SCALES = tuple(fmpq(10) ** power * sign for power in (-9, -3, -2, -1, 0, 1, 2, 3, 9) for sign in (1, -1))
_PATTERNS = (*[None] * 8, "equal", "equal", "rising", "falling")
_UNUSUAL = ("even", "odd", "prime", "composite", "irrational", "transcendental", "noninteger", "infinite")


class Domain(NamedTuple):
    """What the assumptions on a symbol allow. Entries of one array share a `family`."""

    signs: tuple[int, ...]
    integer: bool
    rational: bool
    family: Expr

    def holds(self, value: Number) -> bool:
        if self.rational and not (isinstance(value, fmpq) and (value.q == 1 or not self.integer)):
            return False
        return len(self.signs) == 3 or balls.sign(value) in self.signs

    def fit(self, value: fmpq) -> fmpq:
        """The value, or one like it that is allowed."""
        value = fmpq(value.floor()) if self.integer else value
        return next(near for near in (value, -value, fmpq(1), fmpq(-1), fmpq(0)) if self.holds(near))


def domain(name: Expr) -> Domain:
    """A symbol with no assumptions is real."""
    if (
        name.is_extended_real is False
        or not name.is_commutative
        or any(getattr(name, f"is_{fact}") for fact in _UNUSUAL)
    ):
        raise Unsupported(f"the assumptions on {name}")
    facts = {-1: name.is_extended_negative, 0: name.is_zero, 1: name.is_extended_positive}
    signs = tuple(sign for sign, holds in facts.items() if holds is not False)
    return Domain(
        signs, bool(name.is_integer), bool(name.is_rational), name.base if isinstance(name, Indexed) else name
    )


def sample(domains: Mapping[Node, Domain], turn: int, constants: Sequence[fmpq], rng: Random) -> dict[Node, fmpq]:
    """Values for the `turn`-th visit to an instance."""
    marks = [mark + step for mark in constants for step in (0, 0, 1, -1, fmpq(1, 1000), fmpq(-1, 1000))]
    spread = [fmpq(rng.randint(-60, 60), 12) for _ in range(8)]
    styles = [_PLAIN, _SHARES, _EDGES, _PLAIN, _NEGATIVE, _SHARES, marks or _PLAIN, _SCALES, spread]
    chosen: dict[Expr, Iterator[fmpq]] = {}
    values = {}
    for variable, allowed in domains.items():
        if allowed.family not in chosen:
            style = styles[turn] if turn < len(styles) else rng.choice(styles)
            pattern = {3: "equal", 4: "rising"}.get(turn) if turn < len(styles) else rng.choice(_PATTERNS)
            chosen[allowed.family] = _entries(style, pattern, rng)
        values[variable] = allowed.fit(next(chosen[allowed.family]))
    return values


def _entries(style: Sequence[fmpq], pattern: str | None, rng: Random) -> Iterator[fmpq]:
    first = rng.choice(style)
    step = abs(first) or fmpq(1)
    for at in count():
        yield {"equal": first, "rising": first + at * step, "falling": step / (at + 1)}.get(
            pattern or "", rng.choice(style)
        )


def nudged(values: Mapping[Node, fmpq], domains: Mapping[Node, Domain], rng: Random) -> dict[Node, fmpq]:
    """The values with one or two of those in `domains` moved."""
    moved = dict(values)
    for variable in rng.sample(list(domains), min(len(domains), rng.randint(1, 2))):
        value, step = values[variable], fmpq(rng.choice((1, -1)), rng.choice((1, 2, 10, 100)))
        other = rng.choice(list(values.values()))
        moved[variable] = domains[variable].fit(rng.choice((value + step, value + step, value * 2, value / 2, other)))
    return moved

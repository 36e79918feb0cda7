"""Guesses at the values that turn a pattern into a given monomial. The caller checks each by substituting it."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, product
from typing import Any

from maxent_sym.proof.kernel.terms import INFINITE, Atom, Kind, Monomial, Poly, term, variables_in

_MAX_GUESSES = 64


@lru_cache(maxsize=8192)
def shape(monomial: Monomial) -> frozenset[Any]:
    """What substituting for a variable usually leaves unchanged."""
    return frozenset((a.kind, a.head if a.kind is Kind.APPLY else None, e) for a, e in monomial)


def guesses(over: tuple[Atom, ...], pattern: Monomial, target: Monomial) -> Iterator[dict[Any, Poly]]:
    free = term(target).free
    found = [(slot, value) for slot, value in _slots(term(target)) if value.free <= free]
    wanted = _slots(term(pattern))
    options = []
    for v in over:
        slots = {slot for slot, value in wanted if value == v.poly}
        values = [value for slot, value in found if slot in slots]
        if not slots:
            ends = [end for end in v.args if end not in INFINITE and not end.free.intersection(over)]
            values = [u.poly for u in variables_in(free)] + [value for _, value in found] + ends
        options.append(dict.fromkeys(values))
    return (dict(zip(over, values)) for values in islice(product(*options), _MAX_GUESSES))


@lru_cache(maxsize=8192)
def _slots(poly: Poly) -> tuple[tuple[Any, Poly], ...]:
    """Each subscript, argument and exponent in the term, with the place where it stands."""
    slots: list[tuple[Any, Poly]] = []
    for atom in sorted(poly.atoms, key=repr):
        if atom.kind in (Kind.APPLY, Kind.POWER):
            slots += (((atom.head, at), arg) for at, arg in enumerate(atom.args))
        if atom.kind is not Kind.VARIABLE:
            slots += (slot for arg in atom.args for slot in _slots(arg))
    return tuple(dict.fromkeys(slots))

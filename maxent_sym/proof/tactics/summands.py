"""Undoing the normal form: the terms of a goal, put back under one summation sign."""

from collections.abc import Iterator, Sequence
from itertools import permutations

from maxent_sym.proof.kernel import powers
from maxent_sym.proof.kernel.rules import Context, Theorem
from maxent_sym.proof.kernel.statements import definedness
from maxent_sym.proof.kernel.terms import Atom, Kind, Poly, add, like, order, product, term


def totals(poly: Poly) -> list[Atom]:
    return sorted((atom for atom in poly.atoms if atom.kind is Kind.TOTAL), key=repr)


def terms(poly: Poly) -> list[Poly]:
    return [term(monomial, poly.terms[monomial]) for monomial in sorted(poly.terms, key=order)]


def span(v: Atom) -> tuple[object, ...]:
    return v.is_integer, *v.args


def probes(atoms: Sequence[Atom], several: bool = False) -> list[list[Atom]]:
    """A fresh variable for each range that the totals run over and, with `several`, one for each of theirs."""
    groups = [(v,) for atom in atoms for v in atom.head] + [atom.head for atom in atoms if several]
    distinct = {tuple(map(span, group)): group for group in groups}
    return [[like(v) for v in group] for group in distinct.values()]


def sections(context: Context, total: Atom, bound: Sequence[Atom]) -> list[Poly]:
    """Each summand in the variables `bound` whose total is this one."""
    own, body = context.algebra.open(total)
    found = []
    for chosen in permutations(own, len(bound)):
        if list(map(span, chosen)) == list(map(span, bound)):
            renamed = context.algebra.substitute(body, {old: new.poly for old, new in zip(chosen, bound)})
            found.append(context.algebra.total([v for v in own if v not in chosen], renamed))
    return list(dict.fromkeys(found))


def summands(context: Context, single: Poly, bound: Sequence[Atom]) -> Iterator[Poly]:
    """Each summand whose total is the single term given, from the most intricate of its totals first."""
    ((monomial, coefficient),) = single.terms.items()
    if not bound:
        yield single
    for atom, exponent in sorted(monomial, key=lambda power: (-len(repr(power[0])), repr(power[0]))):
        if bound and atom.kind is Kind.TOTAL and exponent >= 1:
            outside = product(dict(monomial) | {atom: exponent - 1}, coefficient)
            yield from (outside * section for section in sections(context, atom, bound))


def gather(context: Context, poly: Poly, bound: Sequence[Atom]) -> tuple[Poly, Poly]:
    """A summand, and the terms that are not totals over these variables."""
    pairs = [(single, next(summands(context, single, bound), None)) for single in terms(poly)]
    return add(s for _, s in pairs if s is not None), add(single for single, s in pairs if s is None)


def normalised(context: Context) -> list[Atom]:
    """The totals that an equation gives a value to, and which a goal therefore no longer shows."""
    heads = (term(head).atom for theorem, head in context.rewrites if not theorem.fact.over)
    return [atom for atom in heads if atom is not None and atom.kind is Kind.TOTAL]


def summed(context: Context, theorem: Theorem, bound: Sequence[Atom]) -> Theorem:
    for v in reversed(bound):
        theorem = context.total(theorem, v)
    return theorem


def quotient(context: Context, numerator: Poly, denominator: Poly) -> Poly | None:
    """Their ratio, after cancelling common factors, if it is defined wherever they are."""
    algebra = context.algebra
    (top, above), (bottom, below) = powers.factor(algebra, numerator), powers.factor(algebra, denominator)
    if not (top and bottom):
        return None
    ratio = product(above | {atom: above.get(atom, 0) - e for atom, e in below.items()}, top / bottom)
    known = {*definedness(numerator), *definedness(denominator)}
    return ratio if all(c in known or algebra.holds(c) for c in definedness(ratio)) else None

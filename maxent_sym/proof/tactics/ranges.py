"""Making different totals alike: splitting ranges, changing variables, and induction on a size."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import product

from maxent_sym.proof.kernel.lemmas import change, split, telescope
from maxent_sym.proof.kernel.rules import Context, Theorem, for_all, require
from maxent_sym.proof.kernel.statements import is_finite, size
from maxent_sym.proof.kernel.terms import INFINITE, ONE, ZERO, Atom, Kind, Name, Poly, Refusal, all_atoms, variable
from maxent_sym.proof.tactics.enrichment import all_totals, evaluated
from maxent_sym.proof.tactics.equations import coefficient_of, compound_first, rewriting
from maxent_sym.proof.tactics.integrals import assumes_signs
from maxent_sym.proof.tactics.summands import normalised, totals

_MAX_LENGTH = 3000  # characters of the term's normal form
_MAX_DETOURS = 4  # steps that gain nothing by themselves

Step = Callable[[Context], Theorem]


def joined(context: Context, poly: Poly) -> Context:
    """The context with rewrites that leave as few different totals in the term as can be found."""
    if len(repr(context.algebra.simplify(poly))) > _MAX_LENGTH:
        return context
    current = evaluated(context, poly)
    while _count(current, poly) and (better := _improved(current, poly)):
        context = current = better
    return context


def _improved(context: Context, poly: Poly) -> Context | None:
    count, detours = _count(context, poly), []
    for each in _rewritten(context, poly):
        if _count(each, poly) < count:
            return each
        detours.append(each)
    further = (each for detour in detours[:_MAX_DETOURS] for each in _rewritten(detour, poly))
    return next((each for each in further if _count(each, poly) < count), None)


def _count(context: Context, poly: Poly) -> int:
    return len({atom for atom in all_atoms(context.algebra.simplify(poly)) if atom.kind is Kind.TOTAL})


def _rewritten(context: Context, poly: Poly) -> Iterator[Context]:
    """The context with each equation that might help. One that does not leaves no condition behind."""
    poly = context.algebra.simplify(poly)
    known = list(dict.fromkeys([*all_totals(context, poly), *normalised(context)]))
    steps = [(total, step) for total in known if len(total.head) == 1 for step in _steps(context, total, known)]
    for total, step in [*_inductions(poly, known), *steps]:
        with suppress(Refusal):
            theorem = for_all(step(apart := Context(context.premises, context.rewrites)))
            if theorem.fact.poly and not assumes_signs(theorem, context):
                rewritten = rewriting(apart, theorem, partial(_preference, total))
                # A shift may bring an endless total into the table. A bounded one has had its antiderivative tried.
                yield rewritten if size(total.head[0]) is not None else evaluated(rewritten, poly)


def _preference(total: Atom, atom: Atom) -> object:
    return atom == total, compound_first(atom)


def _inductions(poly: Poly, known: list[Atom]) -> Iterator[tuple[Atom, Step]]:
    ends = [(total, v.args[1]) for total in known for v in total.head if is_finite(v)]
    sizes = {name: total for total, end in ends for name in _symbols(end)}
    for (name, total), start in product(sizes.items(), (0, 1)):
        yield total, partial(telescope, poly=poly, n=name, start=start)


def _symbols(poly: Poly) -> list[Name]:
    return [atom.head[0] for atom in all_atoms(poly) if atom.kind is Kind.APPLY and not atom.args]


def _steps(context: Context, total: Atom, known: list[Atom]) -> Iterator[Step]:
    """Split the total where another ends, make a linear term in it its variable, or reverse it."""
    (v,), body = context.algebra.open(total)
    cuts = [cut for other in known for u in other.head if u.is_integer == v.is_integer for cut in _cuts(u)]
    for point in dict.fromkeys(cuts):
        if point not in _cuts(v):
            yield partial(_split, v=v, body=body, point=point, known=known)
    for inner in dict.fromkeys(arg for atom in all_atoms(body) if atom.kind is not Kind.EXP for arg in atom.args):
        shift = inner - (slope := coefficient_of(inner, v)) * v.poly
        if slope and inner != v.poly and v not in slope.free | shift.free:
            yield partial(change, v=v, body=body, slope=slope, shift=shift)
    low, high = v.args
    if size(v) is not None:
        yield partial(change, v=v, body=body, slope=-ONE, shift=low + high)
    if not v.is_integer:
        yield partial(change, v=v, body=body, slope=-ONE, shift=ZERO)
    if size(v) is not None and not v.is_integer:
        yield partial(_reverse, v=v, body=body, known=known)


def _cuts(v: Atom) -> list[Poly]:
    """The points at which splitting a longer range gives this one."""
    steps = ONE if v.is_integer else ZERO, ZERO
    return [end - step for end, step in zip(v.args, steps) if end not in INFINITE]


def _reverse(context: Context, v: Atom, body: Poly, known: list[Atom]) -> Theorem:
    """The integral there and back again is 0."""
    low, high = v.args
    nowhere = variable(low, low, False)
    return _split(context, nowhere, context.algebra.substitute(body, {v: nowhere.poly}), high, known)


def _split(context: Context, v: Atom, body: Poly, point: Poly, known: list[Atom]) -> Theorem:
    """Outside the range, a piece may diverge unless the claim already holds it."""
    theorem = split(context, v, body, point)
    require(context.algebra.within(v, point) or set(totals(theorem.poly)) <= set(known), "a piece that may diverge")
    return theorem

"""Known inequalities that may account for part of a goal `poly >= 0`: tangents, squares and hypotheses."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from gmpy2 import mpq

from maxent_sym.proof.kernel import powers
from maxent_sym.proof.kernel.factors import cancels
from maxent_sym.proof.kernel.lemmas import log_bound
from maxent_sym.proof.kernel.rules import Context, Theorem, require
from maxent_sym.proof.kernel.statements import Fact, size
from maxent_sym.proof.kernel.terms import (
    NONNEGATIVE,
    NONPOSITIVE,
    NONZERO,
    ONE,
    POSITIVE,
    ZERO,
    Atom,
    Kind,
    Poly,
    Refusal,
    add,
    like,
    term,
)
from maxent_sym.proof.tactics.equations import coefficient_of
from maxent_sym.proof.tactics.summands import (
    gather,
    normalised,
    probes,
    quotient,
    sections,
    span,
    summands,
    summed,
    terms,
    totals,
)

# A proof that can be replayed in a context that the search has not touched.
Plan = Callable[[Context], Theorem]
Piece = tuple[Poly, Poly]  # a weight that is not negative, and the logarithm that it multiplies
Hints = Sequence[tuple[Atom, Poly]]  # summands as the user wrote them


def moves(context: Context, poly: Poly, hints: Hints) -> Iterator[Plan]:
    """Proofs that some term is not negative."""
    inner = [a.args[0].atom for a in poly.atoms if a.kind is Kind.LOG and a.args[0].atom]
    logged = [a for a in inner if a and a.kind is Kind.TOTAL]
    yield from _powers(context, poly, logged)
    for bound in (*probes(totals(poly) + logged, several=True), []):
        for pieces in (*_logarithms(context, poly, bound), *_logarithms_of_totals(context, poly, bound)):
            for balanced in (True, False) if bound or len(pieces) > 1 else (False,):
                yield partial(_log_sum, bound=bound, pieces=pieces, balanced=balanced)
        yield from _exponentials(context, poly, bound)
    yield from _cauchy_schwarz(context, poly, hints)
    yield from _squares(context, poly)
    yield from _hypotheses(context, poly)


def _log_sum(context: Context, bound: Sequence[Atom], pieces: Sequence[Piece], balanced: bool) -> Theorem:
    """Bound each logarithm by a tangent: at 1 or, if `balanced`, at the point that gives Jensen's inequality."""
    algebra, scale = context.algebra, ONE
    ratios = [powers.exp(algebra, -logarithm) for _, logarithm in pieces]
    if balanced:
        mass = algebra.simplify(algebra.total(bound, add(weight for weight, _ in pieces)))
        rival = algebra.simplify(algebra.total(bound, add(w * ratio for (w, _), ratio in zip(pieces, ratios))))
        require(context.sign(mass) == context.sign(rival) == POSITIVE, "a tangent at 0")
        scale = mass * powers.inverse(algebra, rival)
    parts = [(weight, log_bound(context, ONE, ratio * scale)) for (weight, _), ratio in zip(pieces, ratios)]
    return summed(context, combination(context, parts), bound)


def combination(context: Context, parts: Sequence[tuple[Poly, Theorem]]) -> Theorem:
    """The sum of multiples of inequalities, strict if it can be."""
    poly = add(factor * theorem.poly for factor, theorem in parts)
    strict = any(context.sign(factor) == theorem.fact.signs == POSITIVE for factor, theorem in parts)
    return context.deduce(Fact(poly, POSITIVE if strict else NONNEGATIVE), parts)


def _logarithms(context: Context, poly: Poly, bound: Sequence[Atom]) -> Iterator[list[Piece]]:
    """Ways to see weighted logarithms in the summand."""
    summand = gather(context, poly, bound)[0]
    logs = [a for a in sorted(summand.atoms, key=repr) if a.kind is Kind.LOG and _varies(a, bound)]
    whole = [coefficient_of(summand, a) for a in logs]
    weights = [_upright(context, single) for coefficient in whole for single in terms(coefficient)]
    by_weight = []
    for weight in filter(None, dict.fromkeys(weights)):
        shares = [_share(context, single, bound, weight) for single in terms(poly)]
        logarithm = add(
            s for s in shares if any(a.kind is Kind.LOG and _varies(a, bound) for a in s.atoms) and len(s.atoms) == 1
        )
        by_weight.append((weight, logarithm))
        yield [(weight, logarithm)]
        if (everything := add(s for s in shares if not s.free.isdisjoint(bound) or not bound)) != logarithm:
            yield [(weight, everything)]
    if len(by_weight) > 1:
        yield by_weight
    classes: dict[Poly, Poly] = {}
    for atom, coefficient in zip(logs, whole):
        if upright := _upright(context, coefficient):
            classes[upright] = classes.get(upright, ZERO) + (atom.poly if upright == coefficient else -atom.poly)
    if any(len(weight.terms) > 1 for weight in classes):
        yield list(classes.items())


def _share(context: Context, single: Poly, bound: Sequence[Atom], weight: Poly) -> Poly:
    """What the weight multiplies in a term of the goal, or 0 if it is no factor of its summand."""
    needed = {atom for atom in weight.atoms if _varies(atom, bound)}
    candidates = (quotient(context, s, weight) for s in summands(context, single, bound) if needed <= s.atoms)
    return next(filter(None, candidates), ZERO)


def _logarithms_of_totals(context: Context, poly: Poly, bound: Sequence[Atom]) -> Iterator[list[Piece]]:
    """The logarithm of a total is at least the mean of a logarithm, under any weights."""
    algebra = context.algebra
    for atom in sorted(poly.atoms, key=repr) if bound else ():
        total = atom.args[0].atom if atom.kind is Kind.LOG else None
        if total and total.kind is Kind.TOTAL and context.sign(factor := coefficient_of(poly, atom)) == POSITIVE:
            shown = gather(context, poly, bound)[0].terms
            weights = [
                term(p for p in m if _varies(p[0], bound) and algebra.sign(p[0].content) == POSITIVE) for m in shown
            ]
            for body in sections(context, total, bound):
                for weight in sorted(set(weights), key=repr) if context.sign(body) == POSITIVE else ():
                    if share := quotient(context, factor * weight, algebra.simplify(algebra.total(bound, weight))):
                        yield [(share, powers.log(algebra, weight) - powers.log(algebra, body))]


def _exponentials(context: Context, poly: Poly, bound: Sequence[Atom]) -> Iterator[Plan]:
    """Bound an exponential by its tangent: at the mean exponent, at another exponent of the goal, or at 0."""
    algebra = context.algebra

    def exponent(single: Poly, varying: Sequence[Atom]) -> Poly:
        (monomial,) = single.terms
        return add(a.args[0].scaled(e) for a, e in monomial if a.kind is Kind.EXP and _varies(a, varying))

    def tangent(context: Context, single: Poly, gap: Poly) -> Theorem:
        ratio = powers.exp(context.algebra, gap)
        weight = single * powers.inverse(context.algebra, ratio)
        return summed(context, combination(context, [(weight, log_bound(context, ONE, ratio))]), bound)

    for single in terms(gather(context, poly, bound)[0]):
        if (power := exponent(single, bound)) and context.sign(single) <= NONNEGATIVE:
            weight = single * powers.exp(algebra, -power)
            moments = (algebra.simplify(algebra.total(bound, part)) for part in (weight * power, weight))
            centres = [
                quotient(context, *moments) if bound else None,
                *(exponent(t, ()) for t in terms(poly)),
                ZERO,
            ]
            for centre in dict.fromkeys(centres):
                if centre is not None and centre != power:
                    yield partial(tangent, single=single, gap=power - centre)


def _powers(context: Context, poly: Poly, logged: list[Atom]) -> Iterator[Plan]:
    """Bound a power whose exponent is a symbol by its tangent, as the inequalities of Renyi and Tsallis do."""
    opened = [(*context.algebra.open(total), total in logged) for total in (*totals(poly), *logged)]
    for bound, single, is_logged in (*opened, *(([], single, False) for single in terms(poly))):
        exponent = add(a.args[0].scaled(e) for m in single.terms for a, e in m if a.kind is Kind.EXP)
        for order in sorted((a for a in exponent.atoms if a.kind is Kind.APPLY and not a.args), key=repr):
            logarithm = coefficient_of(exponent, order)
            if not all(atom.kind is Kind.LOG for atom in logarithm.atoms):
                continue
            weight = term(*single.terms) * powers.exp(context.algebra, -order.poly * logarithm)
            move = partial(_jensen, bound=bound, piece=(weight, logarithm), order=order.poly, is_logged=is_logged)
            with suppress(Refusal):
                for factor in _multiples(context, poly, context.algebra.simplify(move(context).poly)):
                    yield partial(lambda c, k, plan: combination(c, [(k, plan(c))]), k=factor, plan=move)


def _jensen(context: Context, bound: Sequence[Atom], piece: Piece, order: Poly, is_logged: bool) -> Theorem:
    """The total of `w t**order` against its value when each `t` is their mean, or the logarithms of the two.

    Of the exponents 0, 1 and `order`, one is a mean of the others. The tangent to `exp` there lies below both.
    """
    algebra, (weight, logarithm) = context.algebra, piece
    if bound:
        mass, first = (
            algebra.simplify(algebra.total(bound, weight * t)) for t in (ONE, powers.exp(algebra, logarithm))
        )
        require(context.sign(mass) == context.sign(first) == POSITIVE, "a tangent at 0")
        centre = powers.log(algebra, first) - powers.log(algebra, mass)
        weight, logarithm = weight * powers.exp(algebra, order * centre), logarithm - centre
    rising = ((ZERO, order, ONE), (ZERO, ONE, order), (order, ZERO, ONE))
    known = [(a, b, c) for a, b, c in rising if context.sign(b - a) | context.sign(c - b) <= NONNEGATIVE]
    require(known, "a power that may be convex or concave")
    low, middle, high = known[0]
    scale = weight * powers.exp(algebra, middle * logarithm)
    parts = [
        (scale * share, log_bound(context, ONE, powers.exp(algebra, (end - middle) * logarithm)))
        for end, share in ((low, high - middle), (high, middle - low))
    ]
    gap = summed(context, combination(context, parts), bound)
    if not is_logged:
        return gap
    pair = [algebra.simplify(algebra.total(bound, weight * t)) for t in (ONE, powers.exp(algebra, order * logarithm))]
    large, small = pair if middle == order else pair[::-1]
    over = powers.inverse(algebra, large)
    return combination(context, [(over, log_bound(context, large, small)), (over, gap)])


def _cauchy_schwarz(context: Context, poly: Poly, hints: Hints) -> Iterator[Plan]:
    """`sum(a) sum(b) >= sum(c)**2` where `a b = c**2`: the double sum of a square."""
    algebra = context.algebra
    atoms = totals(poly) + normalised(context)
    for (v,) in probes(atoms):
        bodies = [body for atom in atoms for body in sections(context, atom, [v])]
        bodies += [algebra.substitute(body, {own: v.poly}) for own, body in hints if span(own) == span(v)]
        bodies = list(dict.fromkeys([*map(algebra.simplify, bodies), *([ONE] if size(v) else [])]))
        for a, c in ((a, c) for a in bodies if context.sign(a) <= NONNEGATIVE for c in bodies if a != c):
            b = quotient(context, c * c, a)
            if b is None or not context.sign(b) <= NONNEGATIVE or (b not in bodies and len(b.terms) > 1):
                continue
            gap = algebra.simplify(algebra.total([v], a) * algebra.total([v], b) - algebra.total([v], c) ** 2)
            if algebra.simplify(algebra.total([v], b)).atoms <= poly.atoms:
                for factor in _multiples(context, poly, gap):
                    yield partial(_double_sum, v=v, bodies=(a, b, c), factor=factor.scaled(mpq(1, 2)))


def _double_sum(context: Context, v: Atom, bodies: tuple[Poly, Poly, Poly], factor: Poly) -> Theorem:
    u = like(v)
    (a, b, c), (a2, b2, c2) = bodies, (context.algebra.substitute(body, {v: u.poly}) for body in bodies)
    square = context.deduce(Fact(a * b2 + a2 * b - (c * c2).scaled(2), NONNEGATIVE))
    return combination(context, [(factor, summed(context, square, [v, u]))])


def _squares(context: Context, poly: Poly) -> Iterator[Plan]:
    """Complete the square in an atom."""
    for atom in sorted(poly.atoms, key=repr):
        lead, middle = coefficient_of(poly, atom, 2), coefficient_of(poly, atom)
        if middle and context.sign(lead) == POSITIVE:
            square = (lead.scaled(2) * atom.poly + middle) ** 2 * powers.inverse(context.algebra, lead.scaled(4))
            yield partial(Context.deduce, goal=Fact(square, NONNEGATIVE))


def _hypotheses(context: Context, poly: Poly) -> Iterator[Plan]:
    """A multiple of a known inequality that shares an atom with the goal."""
    known = [
        case for atom in sorted(poly.atoms, key=repr) for case in context.algebra.instances(frozenset({(atom, 1)}))
    ]
    known += [(fact.poly, fact.signs) for fact in context.algebra.facts if not fact.over]
    for gap, signs in dict.fromkeys(known):
        if len(gap.terms) > 1 and signs != NONZERO and gap.atoms & poly.atoms:
            gap = gap if signs <= NONNEGATIVE else -gap
            for factor in _multiples(context, poly, gap):
                yield partial(lambda c, k, g: combination(c, [(k, c.deduce(Fact(g, c.sign(g))))]), k=factor, g=gap)


def _multiples(context: Context, poly: Poly, gap: Poly) -> list[Poly]:
    """The few multipliers, none negative, with which `gap` cancels most of the goal."""
    pairs = [(poly, gap), *((mine, its) for mine in terms(poly)[:24] for its in terms(gap)[:24])]
    ratios = (quotient(context, *pair) for pair in pairs)
    upright = [ratio for ratio in dict.fromkeys(filter(None, ratios)) if context.sign(ratio) <= NONNEGATIVE]
    left = {ratio: 0 if cancels(poly - ratio * gap) else len((poly - ratio * gap).terms) for ratio in upright}
    return sorted((ratio for ratio in upright if left[ratio] <= len(poly.terms)), key=left.__getitem__)[:2]


def _upright(context: Context, poly: Poly) -> Poly | None:
    signs = context.sign(poly)
    return poly if signs <= NONNEGATIVE else -poly if signs <= NONPOSITIVE else None


def _varies(atom: Atom, bound: Sequence[Atom]) -> bool:
    return not atom.free.isdisjoint(bound) if bound else bool(atom.free)

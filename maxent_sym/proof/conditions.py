"""Which of a theorem's assumptions a reader must be told, and whether they can be met at all."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from sympy import Heaviside, Idx, IndexedBase, Mod, Symbol, ceiling, floor, frac, nan, sign
from sympy.core.function import FunctionClass, UndefinedFunction

from maxent_sym.proof.claims import Claim, facts_among, has_kinks
from maxent_sym.proof.kernel import powers
from maxent_sym.proof.kernel.algebra import Algebra
from maxent_sym.proof.kernel.factors import factorise, leading_coefficient
from maxent_sym.proof.kernel.lemmas import BUILT_IN, LEMMAS
from maxent_sym.proof.kernel.rules import Context, Theorem, assume
from maxent_sym.proof.kernel.standard import summand
from maxent_sym.proof.kernel.statements import (
    Clause,
    Fact,
    Property,
    Proviso,
    free_in,
    is_about_signs,
    is_limit,
    terms_of,
)
from maxent_sym.proof.kernel.terms import (
    FACTORIAL,
    INFINITE,
    INFINITY,
    NEGATIVE,
    NONNEGATIVE,
    NONPOSITIVE,
    NONZERO,
    NULL,
    ONE,
    POSITIVE,
    ZERO,
    Atom,
    Kind,
    Name,
    Poly,
    Refusal,
    all_atoms,
    constant,
    is_natural,
    symbol,
    variables_in,
)
from maxent_sym.proof.tactics.equations import using
from maxent_sym.proof.tactics.integrals import evaluation
from maxent_sym.proof.verdict import Lemma
from maxent_sym.proof.writing import Writer

_STEPS = (floor, ceiling, frac, Mod, Heaviside)


def lemmas_of(theorems: Iterable[Theorem]) -> tuple[Lemma, ...]:
    """The lemmas that the theorems applied, with those that their provisos stand for."""
    used: set[Lemma | None] = set()
    for theorem in theorems:
        used |= theorem.lemmas | {BUILT_IN.get(a.property) for a in theorem.assumptions if isinstance(a, Proviso)}
    return tuple(lemma for lemma in LEMMAS if lemma in used)


def discharged(clauses: Iterable[Clause], claim: Claim, standard: bool) -> list[Clause] | None:
    """The clauses that follow neither from the hypotheses nor from one another nor, if `standard`, from the
    values of totals.

    None if one of them is about signs, and may be more than the two sides need in order to be defined, or if
    one is the convergence of a total with no parameter. That is true or false, so it must be shown.
    """
    position = {clause: at for at, clause in enumerate(claim.conditions)}
    ordered = sorted(clauses, key=lambda clause: (position.get(clause, len(position)), repr(clause)))
    given = using(map(assume, claim.hypotheses))
    facts = facts_among(claim.hypotheses)
    remaining = [clause for clause in ordered if not given.algebra.holds(clause)]
    for clause in remaining[::-1]:
        others = [other for other in remaining if other != clause and isinstance(other, Fact)]
        if others and not _is_convergence(clause) and Algebra([*facts, *others]).holds(clause):
            remaining.remove(clause)
    if standard:
        known = Context(map(assume, [*facts, *facts_among(remaining)]))
        remaining = [clause for clause in remaining if not _is_standard(known, clause)]
    about_signs = list(filter(is_about_signs, remaining))
    if any(clause not in position for clause in about_signs) or (about_signs and _is_strict_at_a_kink(claim)):
        return None
    closed = (clause for clause in remaining if _is_convergence(clause) and not _unknowns(free_in(clause)))
    return remaining if all(_is_standard(Context(), clause) for clause in closed) else None


def _is_strict_at_a_kink(claim: Claim) -> bool:
    """`t |t|` has a derivative at 0, where the rules do not apply, and a strict inequality fails just there."""
    return 0 not in claim.goal.signs and has_kinks(claim.reader, claim.hypotheses)


def _unknowns(free: Iterable[object]) -> list[Name]:
    """The user's own symbols, arrays and functions, as opposed to constants and special functions."""
    return [
        n for n in free if isinstance(n, Name) and isinstance(n.symbol, Symbol | Idx | IndexedBase | UndefinedFunction)
    ]


def _is_convergence(clause: Clause) -> bool:
    return isinstance(clause, Proviso) and clause.property is Property.CONVERGES


def _is_standard(context: Context, clause: Clause) -> bool:
    if isinstance(clause, Fact) or not _is_convergence(clause):
        return False
    try:
        return _converges(context, *context.algebra.specialise(clause, {}).terms)
    except Refusal:
        return False


def _converges(context: Context, poly: Poly) -> bool:
    """Whether each total in the term has a value, or splits into totals that have."""
    totals = filter(is_limit, context.algebra.simplify(poly).atoms)
    return all(_converges(context, evaluation(context, total).poly - total.poly) for total in totals)


def vacuous(context: Context, claim: Claim, writer: Writer) -> str | None:
    """Why a proof would be worthless, if the hypotheses and the conditions are seen to be unsatisfiable."""
    algebra = context.algebra
    for clause in (*claim.hypotheses, *claim.conditions):
        if isinstance(clause, Fact):
            _, (poly,) = algebra.reopen(clause.over, [clause.poly], {})
            if not algebra.sign(poly) & context.sign(poly) & clause.signs:
                return f"The hypotheses and the definedness of both sides rule out {writer.condition(clause)}."
        elif _is_convergence(clause) and any(_diverges(context, total) for total in _totals(clause)):
            return f"It is not true that {writer.condition(clause)}."
        is_open = clause in claim.conditions and _is_suspect(clause)
        if is_absurd(clause, writer) or (is_open and not using(map(assume, claim.hypotheses)).algebra.holds(clause)):
            return f"The prover could not show that {writer.condition(clause)}."
    return None


def _totals(clause: Clause) -> list[Atom]:
    (poly,) = terms_of(Algebra().specialise(clause, {}))
    return [atom for atom in poly.atoms if is_limit(atom) and len(atom.head) == 1]


def with_convergent_signs(claim: Claim) -> Claim:
    """The claim with further conditions: the signs without which its standard totals would diverge."""
    found: list[Fact] = []
    for total in (total for clause in claim.conditions if _is_convergence(clause) for total in _totals(clause)):
        with suppress(Refusal):
            found += (Algebra().quantify(fact) for fact in _convergent_signs(total) if _unknowns(fact.poly.free))
    return replace(claim, conditions=tuple(dict.fromkeys((*found, *claim.conditions))))


def _convergent_signs(total: Atom) -> Iterator[Fact]:
    algebra = Algebra(())
    (v,), body = algebra.open(total)
    form = summand(v, algebra.simplify(body))
    (low, high), order = v.args, form.s + constant(form.degree + 1)
    from_zero = not v.is_integer and low == ZERO and (high == INFINITY or algebra.sign(high) == POSITIVE)
    if form.factorial or form.binomial or form.logs:
        return
    if from_zero:
        yield Fact(order, POSITIVE)
    if high != INFINITY:
        return
    if not (form.a or form.b or form.base != ONE):
        yield Fact(order, NEGATIVE)
    elif from_zero or (is_natural(form.degree) and not form.s):  # The power alone would diverge.
        if form.base != ONE and not form.a:
            ratio = form.base * powers.exp(algebra, form.b)
            yield from (Fact(margin, POSITIVE) for margin in (ONE - ratio, ONE + ratio))
        elif form.base == ONE and (low in INFINITE or not (form.a and form.b)):
            rate = form.a or form.b
            yield Fact(rate.scaled(1 / abs(leading_coefficient(rate))), NEGATIVE)


def _diverges(context: Context, total: Atom) -> bool:
    """Whether a total of powers and exponentials is seen to diverge at one of its ends."""
    (v,), body = Algebra().open(total)
    try:
        form = summand(v, Algebra(()).simplify(body))
    except Refusal:
        return False
    if form.factorial or form.binomial or form.logs < 0 or context.sign(form.base) != POSITIVE:
        return False
    (low, high), order = v.args, form.s + constant(form.degree + 1)
    rate = form.b + powers.log(context.algebra, form.base)
    for side in [1] * (high in INFINITE) + [-1] * (low in INFINITE):
        fastest = form.a or rate.scaled(side)
        if context.sign(fastest) == POSITIVE if fastest else context.sign(order) <= NONNEGATIVE:
            return True
    return not (v.is_integer or low) and context.sign(order) <= NONPOSITIVE


def is_absurd(clause: Clause, writer: Writer) -> bool:
    """Whether SymPy sees a pole, a jump or a zero that the kernel does not. Its word only ever withholds a proof."""
    poly = terms_of(clause)[0]
    calls = [a for a in all_atoms(poly) if a.kind is Kind.APPLY and isinstance(a.head[0].symbol, FunctionClass)]
    calls = [call for call in calls if not _unknowns(call.head[:1]) and call.head[0] != FACTORIAL]
    if clause[0] is Property.SMOOTH and any(call.head[0].symbol in _STEPS and any(call.head[1]) for call in calls):
        return True
    if not calls or poly.height or variables_in(poly.free):
        return False
    values = [writer.term(symbol(call.head[0], *call.args).poly) for call in calls]
    if any(value.is_real is False or value is nan for value in values):
        return True
    value = writer.term(poly)
    return isinstance(clause, Fact) and value.is_Rational and int(sign(value)) not in clause.signs


def _is_suspect(clause: Clause) -> bool:
    """Whether it must be shown: it has no parameter, is an equation, or puts a pole at a point of an integral."""
    points, is_closed = {v for v in clause.over if not v.is_integer}, not _unknowns(free_in(clause))
    if isinstance(clause, Proviso):
        return is_closed and (clause.property is Property.POWER or bool(points and clause.property is Property.DEFINED))
    factors = (atom.content for atom, _ in factorise(clause.poly)[1])

    def is_explicit(factor: Poly) -> bool:
        """Whether it varies with the point, but through no unknown function that could keep it from 0."""
        calls = [a for a in all_atoms(factor) if a.kind is Kind.APPLY and not a.free.isdisjoint(points)]
        return not factor.free.isdisjoint(points) and not _unknowns(call.head[0] for call in calls)

    return is_closed or clause.signs == NULL or (clause.signs == NONZERO and any(map(is_explicit, factors)))

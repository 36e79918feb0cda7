"""Which of a theorem's assumptions a reader must be told, and whether they can be met at all."""

from collections.abc import Iterable, Sequence

from maxent_sym.proof.claims import Claim
from maxent_sym.proof.kernel.algebra import Algebra
from maxent_sym.proof.kernel.factors import factorise
from maxent_sym.proof.kernel.lemmas import BUILT_IN, LEMMAS, standard_total
from maxent_sym.proof.kernel.rules import Context, Theorem, assume
from maxent_sym.proof.kernel.statements import Clause, Fact, Property, Proviso, free_in, is_limit
from maxent_sym.proof.kernel.terms import NONZERO, Kind, Refusal
from maxent_sym.proof.tactics.equations import using
from maxent_sym.proof.verdict import Lemma
from maxent_sym.proof.writing import Writer


def lemmas_of(theorems: Iterable[Theorem]) -> tuple[Lemma, ...]:
    """The lemmas that the theorems applied, with those that their provisos stand for."""
    used: set[Lemma | None] = set()
    for theorem in theorems:
        used |= theorem.lemmas | {BUILT_IN.get(a.property) for a in theorem.assumptions if isinstance(a, Proviso)}
    return tuple(lemma for lemma in LEMMAS if lemma in used)


def discharged(clauses: Iterable[Clause], claim: Claim, standard: bool) -> list[Clause] | None:
    """The clauses that follow neither from the hypotheses nor from one another nor, if `standard`, from the
    lemma on standard totals.

    None if one of them is about signs, and is more than the two sides need in order to be defined.
    """
    position = {clause: at for at, clause in enumerate(claim.conditions)}
    ordered = sorted(clauses, key=lambda clause: (position.get(clause, len(position)), repr(clause)))
    given = using(map(assume, claim.hypotheses))
    facts = _facts(claim.hypotheses)
    remaining = [clause for clause in ordered if not given.algebra.holds(clause)]
    for clause in remaining[::-1]:
        others = [other for other in remaining if other != clause and isinstance(other, Fact)]
        if others and _is_about_signs(clause) and Algebra([*facts, *others]).holds(clause):
            remaining.remove(clause)
    if standard:
        known = Context(map(assume, [*facts, *_facts(remaining)]))
        remaining = [clause for clause in remaining if not _is_standard(known, clause)]
    return None if any(_is_about_signs(c) and c not in position for c in remaining) else remaining


def _is_standard(context: Context, clause: Clause) -> bool:
    if isinstance(clause, Fact) or clause.property is not Property.CONVERGES:
        return False
    total = context.algebra.simplify(*context.algebra.specialise(clause, {}).terms)
    try:
        return all(standard_total(context, atom) for atom in total.atoms if is_limit(atom))
    except Refusal:
        return False


def _is_about_signs(clause: Clause) -> bool:
    return isinstance(clause, Fact) or clause.property is Property.POWER


def vacuous(context: Context, claim: Claim, writer: Writer) -> str | None:
    """Why a proof would be worthless, if the hypotheses and the conditions are seen to be unsatisfiable."""
    algebra = context.algebra
    for clause in (*claim.hypotheses, *claim.conditions):
        if not isinstance(clause, Fact):
            continue
        _, (poly,) = algebra.reopen(clause.over, [clause.poly], {})
        if not algebra.sign(poly) & context.sign(poly) & clause.signs:
            return f"The hypotheses and the definedness of both sides rule out {writer.condition(clause)}."
        if clause in claim.conditions and _is_suspect(clause) and not Algebra(_facts(claim.hypotheses)).holds(clause):
            return f"The prover could not show that {writer.condition(clause)}."
    return None


def _facts(clauses: Sequence[Clause]) -> list[Fact]:
    return [clause for clause in clauses if isinstance(clause, Fact)]


def _is_suspect(fact: Fact) -> bool:
    """Whether the fact is plainly true or false, or puts a singularity at a point of an integral."""
    points = {v for v in fact.over if not v.is_integer}
    factors = (atom.content for atom, _ in factorise(fact.poly)[1])
    moving = any(f.atoms & points and all(a.kind is not Kind.APPLY or not a.args for a in f.atoms) for f in factors)
    return not free_in(fact) or (moving and fact.signs == NONZERO)

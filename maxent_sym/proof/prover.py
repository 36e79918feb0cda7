"""Proving a claim that is stated in ordinary SymPy."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce

import sympy
from sympy import Basic

from maxent_sym.errors import InputError
from maxent_sym.model.text import quoted
from maxent_sym.proof.claims import Claim, state
from maxent_sym.proof.conditions import discharged, lemmas_of, vacuous
from maxent_sym.proof.definitions import Definitions
from maxent_sym.proof.kernel.lemmas import STANDARD_TOTALS
from maxent_sym.proof.kernel.rules import Context, Theorem, assume
from maxent_sym.proof.kernel.statements import Schema
from maxent_sym.proof.kernel.terms import NULL, OutOfTime, Poly, Refusal, time_limit
from maxent_sym.proof.tactics import enrichment
from maxent_sym.proof.tactics.equations import compound_first, rewriting, simple_first, using
from maxent_sym.proof.tactics.search import Search
from maxent_sym.proof.verdict import Condition, Prose, Status, Verdict
from maxent_sym.proof.writing import Writer

_MAX_REMAINDER = 60  # terms
_MAX_NESTING = 3


def prove(
    claim: Basic,
    *,
    hypotheses: Iterable[Basic] = (),
    definitions: Definitions | None = None,
    seconds: float = 5,
) -> Verdict:
    """Prove an equation or an inequality over the reals, or leave it undecided within about `seconds`.

    `definitions` maps symbols, and patterns such as `p[i]` or `Z(beta)`, to expressions. In a hypothesis, a free
    subscript means "for all".

    >>> from sympy import Derivative, Eq, IndexedBase, Sum, log, symbols
    >>> (i, j, n), p = symbols("i j n", integer=True, positive=True), IndexedBase("p")
    >>> print(prove(Eq(Derivative(Sum(p[i] * log(p[i]), (i, 1, n)), p[j]), log(p[j]) + 1)))
    proved
      provided: p[i] > 0 for i from 1 to n
      provided: n >= j
    """
    hypotheses = [hypothesis for hypothesis in hypotheses if hypothesis not in (True, sympy.true)]
    for formula in (claim, *hypotheses):
        if not isinstance(formula, sympy.logic.boolalg.Boolean) or formula.is_Symbol:
            raise InputError(f"{quoted(formula)} is not a relation. Write Eq(lhs, rhs) or an inequality.")
    if sympy.false in hypotheses:
        return Verdict(Status.UNDECIDED, hint="A hypothesis is false, so anything would follow from it.")
    if claim in (sympy.true, sympy.false):
        return Verdict(Status.UNDECIDED, hint=f"SymPy reduced the claim to {claim}. Pass evaluate=False.")
    remainder = None
    try:
        with time_limit(seconds):
            stated = state(claim, hypotheses, definitions)
            premises = list(map(assume, dict.fromkeys((*stated.hypotheses, *stated.conditions))))
            writer = Writer((v, name) for v, _, name in stated.reader.summands)
            context = using(premises)
            if (reason := vacuous(context, stated, writer)) is not None:
                return Verdict(Status.UNDECIDED, hint=reason)
            remainder = context.algebra.simplify(stated.goal.poly)
            for theorem in _proofs(context, stated):
                if (verdict := _verdict(theorem, stated, writer)) is not None:
                    return verdict
        hint = None
    except Refusal as refusal:
        hint = f"The prover stopped at {refusal}."
    except OutOfTime:
        hint = f"The prover stopped after {seconds:g} s."
    except RecursionError:
        hint = "The claim is nested too deeply for the prover."
    is_short = remainder is not None and len(remainder.terms) <= _MAX_REMAINDER
    return Verdict(Status.UNDECIDED, remainder=writer.term(remainder) if is_short else None, hint=hint)


def _proofs(context: Context, claim: Claim) -> Iterator[Theorem]:
    """Proofs of the goal, from ever richer contexts."""
    goal, premises = claim.goal, context.premises
    hints = [(v, body) for v, body, _ in claim.reader.summands]
    has_equations = bool(context.rewrites)
    for preference in (compound_first, simple_first)[: 1 + has_equations]:
        if preference is simple_first:
            sums = enrichment.summed_equations(context, premises, goal.poly)
            context = using([*premises, *sums], preference)
        if context.algebra.holds(goal):
            yield context.deduce(goal)
        context = _evaluating(context, goal.poly)
        if goal.signs != NULL:
            poly = context.algebra.simplify(goal.poly)
            extra = [*enrichment.signs_as_written(context, hints), *enrichment.single_terms(context, poly)]
            context = Context([*context.premises, *extra], context.rewrites)
        if plan := Search(hints).plan(context, goal):
            with suppress(Refusal):
                yield plan(Context(context.premises, context.rewrites))


def _evaluating(context: Context, poly: Poly) -> Context:
    """The context with the values of standard totals as rewrites. They may be nested."""
    for _ in range(_MAX_NESTING):
        values = list(enrichment.standard_values(context, context.algebra.simplify(poly)))
        if not values:
            break
        context = reduce(rewriting, values, context)
    return context


def _verdict(theorem: Theorem, claim: Claim, writer: Writer) -> Verdict | None:
    """The verdict, unless the theorem says less than the claim or assumes more than a condition may."""
    assumed = theorem.assumptions.difference(claim.hypotheses)
    clauses = [clause for clause in assumed if not isinstance(clause, Schema)]
    if theorem.statement != claim.goal or theorem.variables or len(clauses) < len(assumed):
        return None
    if (remaining := discharged(clauses, claim, STANDARD_TOTALS in theorem.lemmas)) is None:
        return None
    conditions = [Condition(Prose("{} is an integer", (symbol,))) for symbol in claim.integers]
    conditions += map(writer.condition, remaining)
    return Verdict(Status.PROVED, tuple(dict.fromkeys(conditions)), lemmas_of([theorem]))

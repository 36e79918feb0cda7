"""Proving a claim that is stated in ordinary SymPy."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

import sympy
from sympy import Basic

from maxent_sym.errors import InputError
from maxent_sym.model.text import quoted
from maxent_sym.proof.claims import Claim, state
from maxent_sym.proof.conditions import discharged, is_absurd, lemmas_of, vacuous, with_convergent_signs
from maxent_sym.proof.definitions import Definitions
from maxent_sym.proof.kernel.lemmas import FUNDAMENTAL, RANGES, STANDARD_TOTALS
from maxent_sym.proof.kernel.rules import Context, Theorem, assume
from maxent_sym.proof.kernel.statements import Fact, Schema
from maxent_sym.proof.kernel.terms import NULL, OutOfTime, Refusal, time_limit
from maxent_sym.proof.tactics import enrichment, ranges
from maxent_sym.proof.tactics.equations import on_the_circle, simple_first, using
from maxent_sym.proof.tactics.moves import Hints
from maxent_sym.proof.tactics.search import MAX_DEPTH, Search
from maxent_sym.proof.verdict import Condition, Prose, Status, Verdict
from maxent_sym.proof.writing import Writer

_MAX_REMAINDER = 20_000  # characters of its normal form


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
    verdict = Verdict(Status.UNDECIDED)
    try:
        with time_limit(seconds):
            for verdict in _verdicts(with_convergent_signs(state(claim, hypotheses, definitions))):
                if verdict:
                    break
    except Refusal as refusal:
        return replace(verdict, hint=f"The prover stopped at {refusal}.")
    except OutOfTime:
        return replace(verdict, hint=f"The prover stopped after {seconds:.3g} s.")
    except RecursionError:
        return replace(verdict, hint="The claim is nested too deeply for the prover.")
    return verdict


def _verdicts(claim: Claim) -> Iterator[Verdict]:
    """Ever better answers."""
    context = using(map(assume, dict.fromkeys((*claim.hypotheses, *claim.conditions))))
    writer = Writer(((v, name) for v, _, name in claim.reader.summands), context.algebra)
    if (reason := vacuous(context, claim, writer)) is not None:
        yield Verdict(Status.UNDECIDED, hint=reason)
        return
    remainder = context.algebra.simplify(claim.goal.poly)
    if len(repr(remainder)) <= _MAX_REMAINDER:
        yield Verdict(Status.UNDECIDED, remainder=writer.term(remainder))
    for theorem in _proofs(context, claim):
        if (verdict := _verdict(theorem, claim, writer)) is not None:
            yield verdict


def _proofs(context: Context, claim: Claim) -> Iterator[Theorem]:
    """Proofs of the goal, shallowest first, with the equations solved one way or the other."""
    goal, hints = claim.goal, [(v, body) for v, body, _ in claim.reader.summands]
    if context.algebra.holds(goal):
        yield context.deduce(goal)
    contexts = [context]
    if context.rewrites:
        with suppress(Refusal):
            sums = enrichment.summed_equations(context, context.premises, goal.poly)
            contexts.append(using([*context.premises, *sums], simple_first))
    yield from _searched(contexts, goal, hints)
    if goal.signs == NULL and (joined := ranges.joined(context, goal.poly)) is not context:
        yield from _searched([joined], goal, hints)


def _searched(contexts: list[Context], goal: Fact, hints: Hints) -> Iterator[Theorem]:
    searches = [(Search(hints), richer) for each in contexts for richer in _enriched(each, goal, hints)]
    for depth, (search, context) in product(range(MAX_DEPTH + 1), searches):
        if plan := search.plan(context, goal, [depth]):
            with suppress(Refusal):
                yield plan(Context(context.premises, context.rewrites))


def _enriched(context: Context, goal: Fact, hints: Hints) -> Iterator[Context]:
    """Contexts to search in. An inequality may be easier with its totals left as they are."""
    plain = on_the_circle(context, goal.poly)
    evaluated = enrichment.evaluated(plain, goal.poly)
    if goal.signs == NULL:
        yield evaluated
        return
    for each in dict.fromkeys((evaluated, plain)):
        poly = each.algebra.simplify(goal.poly)
        extra = [*enrichment.signs_as_written(each, hints), *enrichment.single_terms(each, poly)]
        yield Context([*each.premises, *extra], each.rewrites)


def _verdict(theorem: Theorem, claim: Claim, writer: Writer) -> Verdict | None:
    """The verdict, unless the theorem says less than the claim or assumes more than a condition may."""
    assumed = theorem.assumptions.difference(claim.hypotheses)
    clauses = [clause for clause in assumed if not isinstance(clause, Schema)]
    if theorem.statement != claim.goal or theorem.variables or len(clauses) < len(assumed):
        return None
    remaining = discharged(clauses, claim, bool(theorem.lemmas & {STANDARD_TOTALS, FUNDAMENTAL, RANGES}))
    if remaining is None or any(is_absurd(clause, writer) for clause in remaining):
        return None
    conditions = [Condition(Prose("{} is an integer", (symbol,))) for symbol in claim.integers]
    conditions += map(writer.condition, remaining)
    return Verdict(Status.PROVED, tuple(dict.fromkeys(conditions)), lemmas_of([theorem]))

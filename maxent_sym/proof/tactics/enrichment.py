"""Facts worth knowing before the search starts: values of standard totals, and signs of sums as written."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce

from maxent_sym.proof.kernel.functions import TABULATED
from maxent_sym.proof.kernel.lemmas import special_value
from maxent_sym.proof.kernel.rules import Context, Theorem, for_all
from maxent_sym.proof.kernel.statements import Fact, is_limit
from maxent_sym.proof.kernel.sums import subsets
from maxent_sym.proof.kernel.terms import (
    ANY,
    NONNEGATIVE,
    NONZERO,
    NULL,
    Atom,
    Kind,
    Poly,
    Refusal,
    all_atoms,
    variables_in,
)
from maxent_sym.proof.tactics.equations import rewriting
from maxent_sym.proof.tactics.integrals import evaluation
from maxent_sym.proof.tactics.moves import Hints
from maxent_sym.proof.tactics.summands import normalised, probes

_MAX_NESTING = 4


def evaluated(context: Context, poly: Poly) -> Context:
    """The context with the values of standard totals as rewrites. They may be nested."""
    for _ in range(_MAX_NESTING):
        values = list(_standard_values(context, context.algebra.simplify(poly)))
        if not values:
            break
        context = reduce(rewriting, values, context)
    return context


def _standard_values(context: Context, poly: Poly) -> Iterator[Theorem]:
    """The value of each total in the term that has a known one, and of each function at a special point."""
    for total in dict.fromkeys(all_totals(context, poly)):
        with suppress(Refusal):
            yield for_all(evaluation(context, total))
    for call in dict.fromkeys(all_atoms(poly)):
        if call.kind is Kind.APPLY and call.head[0].symbol in TABULATED:
            with suppress(Refusal):
                if (value := special_value(call)).poly:
                    yield value


def signs_as_written(context: Context, hints: Hints) -> Iterator[Theorem]:
    """Expanding a sum of squares hides its sign."""
    for v, body in hints:
        if len(body.terms) > 1 and (signs := context.sign(body)) not in (ANY, NONZERO):
            with suppress(Refusal):
                yield for_all(context.total(context.deduce(Fact(body, signs)), v))


def single_terms(context: Context, poly: Poly) -> Iterator[Theorem]:
    """No term of a sum of positive terms exceeds it. So a probability is at most 1."""
    for total in dict.fromkeys((*normalised(context), *all_totals(context, poly))):
        (v, *others), body = context.algebra.open(total)
        if not (others or is_limit(total)) and (signs := context.sign(body)) <= NONNEGATIVE:
            yield for_all(context.one_term(context.deduce(Fact(body, signs)), v))


def summed_equations(context: Context, equations: Sequence[Theorem], poly: Poly) -> Iterator[Theorem]:
    """An equation for every marginal also says something about the whole."""
    for equation in equations:
        fact = equation.statement
        if isinstance(fact, Fact) and fact.signs == NULL and len(fact.over) == 1:
            for (v,) in probes([*all_totals(context, poly), *normalised(context)]):
                with suppress(Refusal):
                    if not variables_in(v.free - {v}):
                        yield context.total(context.instance(equation, v.poly), v)


def all_totals(context: Context, poly: Poly) -> Iterator[Atom]:
    """The totals in the term at any depth, with the inner sums of each multiple one."""
    for atom in sorted(poly.atoms, key=repr):
        parts = list(atom.args) if atom.kind not in (Kind.VARIABLE, Kind.PRODUCT) else []
        if atom.kind is Kind.TOTAL:
            yield atom
            bound, body = context.algebra.open(atom)
            parts = [
                body,
                *(context.algebra.total(first, body) for first, _ in subsets(bound) if len(first) == 1),
            ]
        for part in parts:
            yield from all_totals(context, part)

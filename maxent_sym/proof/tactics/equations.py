"""Turning equations into rewrites: which atom to solve each one for."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from maxent_sym.proof.kernel import powers
from maxent_sym.proof.kernel.functions import COSINE, WAVES
from maxent_sym.proof.kernel.lemmas import pythagoras
from maxent_sym.proof.kernel.rules import Context, Theorem, for_all, generalise
from maxent_sym.proof.kernel.statements import Fact
from maxent_sym.proof.kernel.terms import (
    ANY,
    INFINITY,
    NEGATIVE,
    NONZERO,
    NULL,
    ONE,
    POSITIVE,
    Atom,
    Kind,
    Poly,
    Rational,
    Refusal,
    add,
    all_atoms,
    order,
    symbol,
    term,
    variable,
)

# Of the atoms that an equation can be solved for, the greatest is chosen.
Preference = Callable[[Atom], Any]


def compound_first(atom: Atom) -> Any:
    is_derivative = atom.kind is Kind.APPLY and any(atom.head[1])
    return (
        atom.kind is Kind.TOTAL,
        is_derivative,
        atom.kind is Kind.LOG,
        not atom.is_integer,
        len(repr(atom)),
        repr(atom),
    )


def simple_first(atom: Atom) -> Any:
    return atom.kind is Kind.APPLY, not atom.is_integer, -len(repr(atom)), repr(atom)


def using(premises: Iterable[Theorem], preference: Preference = compound_first) -> Context:
    """A context in which each equation among the premises is a rewrite. General ones come first."""
    context = Context(premises)
    equations = [t for t in context.premises if isinstance(t.statement, Fact) and t.statement.signs == NULL]
    for equation in sorted(equations, key=lambda theorem: not theorem.fact.over):
        context = rewriting(context, equation, preference)
    return context


def extended(context: Context, premise: Theorem) -> Context:
    wider = Context([*context.premises, premise], context.rewrites)
    if premise.fact.signs == NULL:
        return rewriting(wider, premise)
    if premise.poly.atom and premise.fact.signs in (POSITIVE, NEGATIVE):
        with suppress(Refusal):  # With its sign known, an atom whose square is 1 has one value.
            square = wider.deduce(Fact(premise.poly**2 - ONE, NULL))
            value = Fact(premise.poly - ONE.scaled(*premise.fact.signs), NULL)
            return rewriting(wider, Context([premise, square]).deduce(value))
    return wider


def on_the_circle(context: Context, poly: Poly) -> Context:
    """If the term has both sines and cosines, the context with a rewrite for each squared cosine."""
    if not poly.free.issuperset(WAVES):
        return context
    angle = variable(-INFINITY, INFINITY, False).poly
    square = frozenset({(symbol(COSINE, angle), 2)})
    return Context(context.premises, [*context.rewrites, (for_all(pythagoras(angle)), square)])


def opened(context: Context, theorem: Theorem) -> tuple[list[Atom], Theorem]:
    """Fresh variables, and the case of a general fact at them."""
    bound, _ = context.algebra.reopen(theorem.fact.over, [], {})
    return bound, context.instance(theorem, *(v.poly for v in bound)) if bound else theorem


def rewriting(context: Context, equation: Theorem, preference: Preference = compound_first) -> Context:
    bound, case = opened(context, equation)
    algebra = context.algebra
    poly = algebra.simplify(case.poly)
    options = list(_solvable(context, poly, bound))
    if not options:
        if bound or not poly.atoms:
            return context
        head = max(poly.terms, key=lambda monomial: (sum(e for _, e in monomial), order(monomial)))
        return Context(context.premises, [*context.rewrites, (context.deduce(Fact(poly, NULL), [(ONE, case)]), head)])
    atom, degree, coefficient = max(options, key=lambda option: (option[1] == 1, preference(option[0])))
    scale, lead = powers.inverse(algebra, coefficient), term({(atom, degree)})
    value = (coefficient * lead - poly) * scale
    solved = context.deduce(Fact(lead - value, NULL), [(scale, case)])
    if atom.kind is Kind.LOG and degree == 1 and atom.args[0].atom and context.sign(atom.args[0]) == POSITIVE:
        with suppress(Refusal):  # Solving for what is under the logarithm says more.
            inner = Context([*context.premises, solved], context.rewrites)
            solved, lead = inner.deduce(Fact(atom.args[0] - powers.exp(algebra, value), NULL)), atom.args[0]
    # What is known of the atom passes to its value.
    known = [context.deduce(Fact(lead, signs))] if (signs := algebra.sign(lead)) not in (ANY, NULL) else []
    if degree > 1 and algebra.sign(value) == POSITIVE:
        known.append(Context([context.deduce(Fact(lead, POSITIVE), [(ONE, solved)])]).deduce(Fact(atom.poly, NONZERO)))
    (head,) = lead.terms
    premises = [*context.premises, *(generalise(theorem, *bound) for theorem in known)]
    return Context(premises, [*context.rewrites, (generalise(solved, *bound), head)])


def _solvable(context: Context, poly: Poly, bound: list[Atom]) -> Iterator[tuple[Atom, Rational, Poly]]:
    """Each atom that appears to one power only, with that power and its coefficient, which is not 0."""
    nested = {inner for atom in poly.atoms for arg in atom.args for inner in all_atoms(arg)}
    for atom in poly.atoms - nested:
        degrees = {e for monomial in poly.terms for a, e in monomial if a == atom}
        is_unknown = (atom.free or atom.kind is Kind.TOTAL) and atom not in bound
        if len(degrees) == 1 and min(degrees) > 0 and atom.free.issuperset(bound) and is_unknown:
            coefficient = coefficient_of(poly, atom, min(degrees))
            if atom.kind is not Kind.GROUP and context.algebra.sign(coefficient) <= NONZERO:
                yield atom, min(degrees), coefficient


def coefficient_of(poly: Poly, atom: Atom, degree: Rational = 1) -> Poly:
    return add(term(m - {(atom, degree)}, c) for m, c in poly.terms.items() if (atom, degree) in m)

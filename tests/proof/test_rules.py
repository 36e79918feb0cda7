"""Each rule and lemma of the kernel refuses a use that would be unsound."""

from dataclasses import replace

import pytest
from sympy import Abs, Eq, IndexedBase, Sum, Symbol, exp, log, symbols

from maxent_sym.proof.kernel import lemmas
from maxent_sym.proof.kernel.algebra import Algebra, Family
from maxent_sym.proof.kernel.calculus import derivative
from maxent_sym.proof.kernel.reading import Reader
from maxent_sym.proof.kernel.rules import Context, Theorem, abstract, assume, cut, for_all, generalise
from maxent_sym.proof.kernel.statements import Fact, Property, Proviso, Schema
from maxent_sym.proof.kernel.terms import (
    NEGATIVE,
    NONNEGATIVE,
    NONZERO,
    NULL,
    ONE,
    POSITIVE,
    ZERO,
    Refusal,
    variable,
)

n, i = symbols("n i", integer=True, positive=True)
size = Symbol("N", integer=True, nonnegative=True)
t, c = symbols("t c", real=True)
x, y, u = (IndexedBase(name, real=True) for name in "xyu")
READER = Reader()
INDEX = variable(ONE, READER.read(n).poly, True)


def poly(expression):
    return READER.read(expression, {i: INDEX}).poly


def fact(expression, signs):
    return Fact(poly(expression), signs)


def test_only_rules_make_theorems():
    with pytest.raises(TypeError):
        Theorem(Fact(ONE, NULL), frozenset(), frozenset(), frozenset())
    with pytest.raises((TypeError, ValueError)):
        replace(assume(Fact(ONE, NULL)), assumptions=frozenset())


def test_a_conclusion_carries_its_premises_and_its_definedness():
    positive = assume(fact(t, POSITIVE))
    assert Context([positive]).deduce(fact(t**3, POSITIVE)).assumptions == {positive.statement}
    assert Context().deduce(fact(t**-2, POSITIVE)).assumptions == {fact(t, NONZERO)}
    assert cut(Context([positive]).deduce(fact(t, NONZERO)), positive).assumptions == {positive.statement}


def test_parts_must_add_up_with_the_right_signs():
    known = assume(fact(t - c, NONNEGATIVE))
    assert Context().deduce(fact(2 * t - 2 * c + 1, POSITIVE), [(ONE + ONE, known)])
    for goal, factor in (
        (fact(t - c, POSITIVE), ONE),
        (fact(c - t, NONNEGATIVE), -ONE),
        (fact(t, NONNEGATIVE), ONE),
    ):
        with pytest.raises(Refusal):
            Context().deduce(goal, [(factor, known)])


def test_a_variable_with_an_assumption_cannot_be_bound():
    one_case = assume(fact(x[i], POSITIVE))
    for rule in (generalise, Context().total, Context().one_term):
        with pytest.raises(Refusal, match="assumed"):
            rule(one_case, INDEX)


def test_a_range_that_may_be_empty_is_remembered():
    index = variable(ONE, poly(size), True)
    bounds = [Context().deduce(Fact(gap, NONNEGATIVE)) for gap in (index.poly - ONE, poly(size) - index.poly)]
    inhabited = Context().deduce(fact(size - 1, NONNEGATIVE), [(ONE, bound) for bound in bounds])
    assert inhabited.variables == {index}
    with pytest.raises(Refusal):
        Context([for_all(inhabited)]).deduce(fact(size, POSITIVE))
    assert Context().total(Context().deduce(Fact(index.poly, POSITIVE)), index).fact.signs == NONNEGATIVE


def test_an_instance_lies_in_its_range():
    general = assume(Fact(poly(x[i]), POSITIVE, (INDEX,)))
    assert Context().instance(general, poly(n)).statement == fact(x[n], POSITIVE)
    for value in (ZERO, poly(n + 1), ONE + ONE, poly(t)):
        with pytest.raises(Refusal):
            Context().instance(general, value)


def test_cases_must_cover_every_sign():
    goal = fact(Abs(t) - t, NONNEGATIVE)
    branches = {s: Context([assume(fact(t, s))]).deduce(goal) for s in (NEGATIVE, NULL, POSITIVE)}
    assert not Context().cases(poly(t), branches).assumptions
    del branches[NULL]
    with pytest.raises(Refusal, match="missing"):
        Context().cases(poly(t), branches)


def test_a_schema_keeps_its_premises_and_its_declarations():
    cube = abstract(Context([assume(fact(t, POSITIVE))]).deduce(fact(t**3, POSITIVE)), READER.name(t))
    assert not Context().apply(cube, {READER.name(t): poly(exp(c))}).assumptions
    assert Context().apply(cube, {READER.name(t): poly(c)}).assumptions == {fact(c, POSITIVE)}
    declared = abstract(Context().deduce(fact(n, POSITIVE)), READER.name(n))
    with pytest.raises(Refusal, match="declarations"):
        Context().apply(declared, {READER.name(n): -ONE})


def test_a_simplified_term_is_not_differentiated():
    with pytest.raises(Refusal):
        derivative(Algebra([fact(t, NULL)]), poly(t), poly(t).atom)


def test_the_logarithms_lemmas_check_their_hypotheses():
    with pytest.raises(Refusal):
        lemmas.log_bound(Context(), ONE, poly(t))
    bound = lemmas.log_bound(Context(), ONE, poly(exp(t)))
    assert (bound.statement, bound.lemmas) == (fact(exp(t) - 1 - t, NONNEGATIVE), {lemmas.LOG_BOUND})
    with pytest.raises(Refusal):
        lemmas.log_equality(Context(), ONE, poly(exp(t)), bound)


def test_terms_vanish_only_if_they_have_one_sign_and_their_total_is_zero():
    square = Context().deduce(fact(x[i] ** 2, NONNEGATIVE))
    zero, other = (assume(READER.relation(Eq(Sum(term, (i, 1, n)), 0))[0]) for term in (x[i] ** 2, x[i]))
    assert lemmas.vanishing(Context(), square, INDEX, zero).statement == fact(x[i] ** 2, NULL)
    with pytest.raises(Refusal):
        lemmas.vanishing(Context(), square, INDEX, other)


def test_fermats_theorem_needs_a_minimum_of_that_function_inside_its_domain():
    here, there = READER.name(x[i]), READER.name(y[i])
    squares, roots = (poly(Sum(x[i] ** power, (i, 1, n))) for power in (2, 1.5))
    least = assume(lemmas.least_at(squares, here, there))
    assert lemmas.fermat(Context(), squares, poly(x[i]).atom, least).assumptions == {least.statement}
    with pytest.raises(Refusal):
        lemmas.fermat(Context(), roots, poly(x[i]).atom, least)
    with pytest.raises(Refusal):
        lemmas.fermat(Context(), squares, poly(x[i]).atom, assume(Schema((there,), frozenset(), Fact(ONE, POSITIVE))))
    at_edge = lemmas.fermat(Context(), roots, poly(x[i]).atom, assume(lemmas.least_at(roots, here, there)))
    assert Proviso(Property.INTERIOR, (roots,)) in at_edge.assumptions


def test_a_function_that_is_bounded_on_one_side_only_is_not_coercive():
    outer, form = poly(log(Sum(exp(u[i]), (i, 1, n)))), Family((READER.name(i),), READER.read(x[i]).poly)
    names = READER.name(u[i]), form, READER.name(x[i]), READER.name(c)
    trivial = for_all(Context().deduce(fact(x[i] ** 2, NONNEGATIVE)))
    supposed = (assume(Fact(poly(each), NONNEGATIVE, (INDEX,))) for each in (x[i] + 1, 1 - x[i]))
    for bounds in ((trivial, trivial), tuple(supposed)):
        with pytest.raises(Refusal):
            lemmas.coercive(outer, *names, bounds)

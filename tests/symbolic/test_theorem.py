"""The theorem: every variant is proved, says what it assumes, and survives no mistake in its steps."""

import pickle
from itertools import product

import pytest
import sympy
from sympy import Interval, ProductSet, Rational, S, Symbol, log, oo

from maxent_sym.model.problem import Problem
from maxent_sym.proof.calculation import Calculation
from maxent_sym.proof.kernel import lemmas
from maxent_sym.proof.kernel.rules import Theorem, abstract
from maxent_sym.proof.kernel.statements import Property
from maxent_sym.proof.kernel.terms import Refusal
from maxent_sym.proof.verdict import Prose, Status, Step
from maxent_sym.symbolic import theorem
from maxent_sym.symbolic.formulations import Omega, i, k, lam
from maxent_sym.symbolic.theorem import prove_for, prove_theorem
from maxent_sym.symbolic.theorem.attainment import attainment
from maxent_sym.symbolic.theorem.proposition import ATTAINED, INDEPENDENT, INTERIOR, proposition
from maxent_sym.symbolic.theorem.setting import INTERVAL, POINTS, D, Page, Setting, equal, eta
from tests.proof.mutants import mutants

KEYS = [
    "exponential-form",
    "dual",
    "convexity",
    "duality-gap",
    "equivalence",
    "generating-function",
    "consequences",
]
x, y = Symbol("x"), Symbol("y")


@pytest.mark.parametrize(("powers", "prior", "continuous"), list(product([False, True], repeat=3)))
def test_every_variant_has_the_seven_results(powers, prior, continuous):
    verdict = prove_theorem(powers=powers, prior=prior, continuous=continuous)
    assert verdict.status is Status.PROVED
    assert [result.key for result in verdict.results] == KEYS
    for chain in (chain for result in verdict.results for chain in result.chains):
        assert isinstance(chain.theorem, Theorem) and not chain.theorem.variables
        lines = sympy.Tuple(chain.start, *(step.expression for step in chain.steps))
        assert not (continuous and lines.has(i))
    if continuous:
        assert {ATTAINED, INDEPENDENT} < set(verdict.conditions)
        assert {lemmas.LEIBNIZ, lemmas.LINEARITY} < set(verdict.lemmas)
    else:
        assert verdict.conditions[prior:] == (INDEPENDENT, INTERIOR)
        assert lemmas.COERCIVE in verdict.lemmas and lemmas.LEIBNIZ not in verdict.lemmas


def test_the_theorem_pickles():
    verdict = prove_theorem(powers=True, prior=True, continuous=True)
    assert pickle.loads(pickle.dumps(verdict)) == verdict


def test_the_dual_is_least_exactly_where_the_triple_holds():
    """The two directions are theorems about the very same pair of statements."""
    setting = Setting(powers=False, prior=True)
    page = Page(setting, setting.definitions)
    least = lemmas.least_at(page.poly(D), page.name(lam[k]), page.name(eta[k]))
    triple = page.general(setting.form.tangency)
    chains = prove_theorem(powers=False, prior=True, continuous=False).results[4].chains
    forwards, backwards = chains[2].theorem, chains[3].theorem
    assert forwards.assumptions == {triple}
    assert abstract(forwards, page.name(eta[k])).statement == least
    assert backwards.assumptions == {least}
    assert page.knowing(backwards).deduce(triple)


def test_a_positive_feasible_distribution_is_all_that_attainment_assumes():
    setting = Setting(powers=False, prior=True)
    existence = attainment(Page(setting, setting.definitions))
    assert existence.attained.statement.property is Property.ATTAINED
    assert existence.attained.assumptions == {each.statement for each in existence.interior}


def test_a_result_cannot_hide_an_assumption():
    setting = Setting(powers=True, prior=False)
    page = Page(setting, setting.definitions)
    cheat = page.assume(equal(log(Omega), 0))
    chain = page.start(log(Omega)).then("=", 0, "by fiat", by=cheat).chain()
    with pytest.raises(Refusal, match="assumes more"):
        proposition(page, "key", "Title", Prose(""), [chain])
    assert proposition(page, "key", "Title", Prose(""), [chain], supposing=[cheat]).conditions == ()


@pytest.mark.parametrize("setting", [Setting(False, True, POINTS), Setting(True, False, INTERVAL)])
def test_no_mutant_of_a_step_is_accepted(setting, monkeypatch):
    taken, step = [], Calculation.step

    def record(calculation, line, context, parts=()):
        taken.append((calculation, line, context, parts))
        return step(calculation, line, context, parts)

    monkeypatch.setattr(Calculation, "step", record)
    theorem._results.__wrapped__(setting)
    theorem._generating_function.__wrapped__(Setting(True, setting.prior, setting.limits))
    accepted, tried = [], 0
    for calculation, line, context, parts in taken:
        opposite = {"=": "<", "<=": ">", ">=": "<"}[line.relation]
        wrong = [Step(opposite, line.expression, line.reason)]
        wrong += [Step("=", each, line.reason) for each in mutants(line.expression, 1)]
        for mutant in wrong:
            tried += 1
            try:
                accepted.append(step(calculation, mutant, context, parts).steps[-1])
            except Refusal:
                continue
    assert tried > 300
    # In a covariance it is enough to centre one factor, so a change to the other's centre is still true.
    assert [str(each.expression) for each in accepted if str(each.reason) != "the total mass is 1"] == []


@pytest.mark.parametrize(
    ("problem", "left"),
    [
        (Problem(range(1, 7), moments=[4.5]), set()),
        (Problem(range(1, 7), moments=[4.5, 22.5], prior="x"), set()),
        (Problem(range(1, 7), {log(x): 1}), set()),
        (Problem(["a", "b", "c"], {(0, 1, 1): "1/2"}), set()),
        (Problem(range(1, 7), moments=[6]), {INTERIOR}),
        (Problem(range(1, 7), moments=[7]), {INTERIOR}),
        (Problem(range(1, 7), moments=[3.5, 12.5]), {INTERIOR}),
        (Problem(range(1, 7), moments=[3.5, Rational(25, 2) - Rational(1, 10**30)]), {INTERIOR}),
        (Problem(range(1, 7), moments=[Symbol("a")]), {INTERIOR}),
        (Problem([0, 1], moments=[0.5, 0.5]), {INDEPENDENT}),
        (Problem([-1, 0, 1], {x: 0, x**3: 0}), {INDEPENDENT}),
        (Problem([-1, 1], {x**2: 1}), {INDEPENDENT}),
        (Problem(range(1, 7), {log(x): 1, log(x**2): 2}), {INDEPENDENT, INTERIOR}),
    ],
)
def test_a_finite_problem_discharges_only_the_conditions_that_it_meets(problem, left):
    assert set(prove_for(problem).conditions) == left


def test_a_prior_with_a_zero_stays_a_condition():
    (condition,) = prove_for(Problem(range(4), moments=[2], prior=[0, 1, 1, 1])).conditions
    assert str(condition) == "the prior q[i] is positive"


def test_a_caller_may_say_what_a_certified_solution_established():
    problem = Problem(Interval(0, oo), {x: 2, log(x): "0.42"}, prior=x)
    assert ATTAINED in prove_for(problem).conditions and INDEPENDENT not in prove_for(problem).conditions
    assert ATTAINED not in prove_for(problem, interior=True).conditions
    assert "fails" in prove_for(problem, interior=False).hint


@pytest.mark.parametrize(
    ("problem", "limits"),
    [
        (Problem(S.Naturals0, moments=[2]), [(1, oo)]),
        (
            Problem(ProductSet(Interval(0, oo), S.Reals), {x * y: 1}, variables=[x, y]),
            [(Symbol("a_1", real=True), oo), (-oo, oo)],
        ),
    ],
)
def test_the_proof_is_run_again_on_other_supports(problem, limits):
    partition_function = prove_for(problem).results[0].definitions[1].rhs
    assert [tuple(limit[1:]) for limit in partition_function.limits] == limits

"""`check`, as users call it."""

import itertools
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import flint
import pytest
import sympy as sp
from sympy import Derivative, Eq, Sum, exp, log

from maxent_sym import InputError, check
from maxent_sym.proof.deadline import latest
from tests.proof.identities import IDENTITIES

n, i = sp.symbols("n i", integer=True, positive=True)
t, u = sp.symbols("t u", real=True)
x = sp.IndexedBase("x", real=True)


@pytest.mark.parametrize("identity", IDENTITIES, ids=lambda identity: identity.name)
def test_everyday_identities(identity):
    given = {"hypotheses": identity.hypotheses, "definitions": identity.definitions, "seconds": 20}
    assert check(identity.true, **given).status == "proved"
    assert check(identity.false, **given).status == "refuted"


def test_symbols_with_no_assumptions():
    size, index, y = sp.symbols("n i y")
    w = sp.IndexedBase("w")
    total = Sum(w[index] + y, (index, 1, size))
    assert check(total, Sum(w[index], (index, 1, size)) + size * y)
    assert check(total, Sum(w[index], (index, 1, size)) + y).counterexample[size] == 2


def test_no_condition_is_assumed_silently():
    assert [str(condition) for condition in check(log(t**2), 2 * log(t)).conditions] == ["t > 0"]
    assert check(sp.sqrt(t**2), t).counterexample[t] < 0


def test_hypotheses_as_sympy_writes_them():
    assert check(sp.sqrt(t**2), t, hypotheses=t > 0)
    assert check(sp.sqrt(t**2), t, hypotheses=[sp.Contains(t, sp.Interval(0, 1))])


def test_a_float_is_the_decimal_that_it_prints_as():
    assert check(0.1 * t, t / 10) and check(0.5, Fraction(1, 2))
    assert check(0.3333333333333333 * t, t / 3).status == "refuted"


@pytest.mark.parametrize(
    ("claim", "clause"),
    [
        (Eq(Derivative(exp(-t), t), exp(-t)), "the sign of the right side is flipped"),
        (Eq(Derivative(t**3, t), 2 * t**2), "the right side is multiplied by 3/2"),
        (Eq((t - u) ** 2, t**2 + 2 * t * u + u**2), "the sign of the term 2*t*u on the right is flipped"),
        (Eq((t + u) ** 2, t**2 + t * u + u**2), "the term t*u on the right is multiplied by 2"),
        (Eq(Sum(t, (i, 1, n)), t), "the right side is multiplied by n"),
        (exp(t) <= 1 + t, "the inequality is reversed"),
        (exp(t) > 1 + t, "equality is allowed"),
    ],
)
def test_hints(claim, clause):
    assert check(claim).hint == f"The claim is proved if {clause}."


def test_namesakes_are_pointed_out():
    assert "different assumptions" in check(t, sp.Symbol("t")).hint


def test_undecided_says_what_remains_and_why():
    verdict = check(sp.besselj(0, t) + t, t + sp.besselj(0, -t) ** 3)
    assert verdict.status == "undecided" and "cannot evaluate besselj" in verdict.hint


def test_hypotheses_that_nothing_meets_do_not_pass_unremarked():
    verdict = check(t + t, 2 * t, hypotheses=[Eq(exp(u), u)])
    assert "No values were found" in verdict.hint


def test_from_threads_and_with_flint_left_as_found():
    before = flint.ctx.prec
    with ThreadPoolExecutor(4) as pool:
        verdicts = list(pool.map(lambda c: check(Sum(2 * x[i], (i, 1, n)), c * Sum(x[i], (i, 1, n))), [1, 2, 3, 2]))
    assert [verdict.status for verdict in verdicts] == ["refuted", "proved"] * 2
    assert flint.ctx.prec == before
    assert pickle.loads(pickle.dumps(verdicts)) == verdicts


def test_work_that_never_ends_is_stopped_and_its_last_answer_kept():
    workers = []

    def answers():
        workers.append(threading.current_thread())
        yield "so far"
        for _ in itertools.count():
            pass

    assert latest(answers(), 0.5) == "so far"
    workers[0].join(30)
    assert not workers[0].is_alive()


def test_running_out_of_time_is_undecided():
    high = Derivative(log(Sum(exp(t * x[i]), (i, 1, n))), (t, 60))
    assert check(high, 0, seconds=0.3).status == "undecided"


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        (("t", "t"), {}, "text"),
        ((t,), {}, "two sides"),
        ((True,), {}, "reduced"),
        ((t, sp.nan), {}, "has a value"),
        ((t, t), {"relation": "~"}, "relation"),
        ((t, t), {"hypotheses": [t == 1]}, "Eq"),
        ((t, t), {"hypotheses": [t]}, "relation"),
        ((t, t), {"definitions": [t > 1]}, "mapping"),
        ((t, t), {"definitions": [Eq(t, 1), Eq(t, 2)]}, "twice"),
        ((t, t), {"definitions": {t: u, u: t}}, "circular"),
        ((t, t), {"seconds": 0}, "positive"),
    ],
)
def test_bad_input(arguments, keywords, message):
    with pytest.raises(InputError, match=message):
        check(*arguments, **keywords)

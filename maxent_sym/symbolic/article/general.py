"""The document of a derivation: the problem, the three formulations, the theorem, and the answer."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import sympy
from sympy import Eq, log

from maxent_sym.model.problem import Problem
from maxent_sym.notation.display import card
from maxent_sym.notation.typeset import statement
from maxent_sym.notation.typeset.document import (
    Block,
    Display,
    Document,
    Heading,
    Items,
    Paragraph,
    Row,
    joined,
    run_on,
    say,
)
from maxent_sym.notation.typeset.proofs import basis, proposition, tidy, tidy_display, tidy_prose
from maxent_sym.proof.verdict import Prose, Result, Verdict
from maxent_sym.symbolic.article import particular
from maxent_sym.symbolic.closed_forms.recognition import ClosedForm
from maxent_sym.symbolic.formulations import Omega, i, k, lam, lam0, m, mu, n, p, x
from maxent_sym.symbolic.specialised import Specialised
from maxent_sym.symbolic.theorem.setting import D, H_p, L, Setting, over_points, slope

_TITLE = "Maximum entropy: primal, dual and triple"
_SECTIONS = {
    "primal": ("exponential-form",),
    "dual": ("dual", "convexity"),
    "triple": ("duality-gap", "generating-function"),
}
_EACH_K = r"k = 1, \ldots, m"
_TANGENCY = Row(slope(log(Omega), k), "=", mu[k])


class Case(NamedTuple):
    problem: Problem
    positive: Problem
    """The same, without the points whose prior is 0."""
    closed_form: ClosedForm | None


def article(setting: Setting, verdict: Verdict, case: Case | None, solution: Any) -> Document:
    if case is None:
        blocks = [*_general_problem(setting, None), *_proofs(verdict, {})]
    else:
        problem, positive, form = case
        if not any(each.is_range for each in problem.constraints):
            verdict = keeping(verdict, [each for each in verdict.results if each.key != "consequences"])
        blocks = list(particular.stated(problem))
        if positive is not problem:
            blocks.append(Paragraph(Prose("The points whose prior is 0 have probability 0, and are left out.")))
        blocks += [*_general_problem(setting, positive), *_proofs(verdict, particular.formulas(positive))]
        if form is not None:
            blocks += [Heading("The closed form"), *particular.closed(problem, form)]
            blocks.append(Paragraph(Prose(form.verification)))
        if solution is not None:
            multipliers = Specialised(problem).multipliers
            blocks += [Heading("The solution"), *statement.solution_blocks(solution, multipliers)]
    whole = [Heading("The problem"), *blocks, Heading("What this rests on"), *basis(verdict)]
    return Document(_TITLE, tuple(run_on(whole)))


def summary(setting: Setting, problem: Problem | None) -> str:
    """The three formulations as one formula."""
    parts = particular.formulas(problem) if problem is not None else {}
    rows = [row for _, display in parts.values() for row in display.rows]
    if not rows:
        form = setting.form
        sides = [
            (L, form.lagrangian),
            (Omega, form.partition_function),
            (D, setting.short(form.dual)),
        ]
        rows = [Row(name, "=", tidy(setting.lift(value))) for name, value in sides]
        rows.append(_TANGENCY)
    return card([say("The primal's Lagrangian {}, the dual {}, and the triple:", L, D), rows])


def keeping(verdict: Verdict, results: list[Result]) -> Verdict:
    """The verdict on some of its results."""
    conditions = (each for each in verdict.conditions if any(each in result.conditions for result in results))
    lemmas = (each for each in verdict.lemmas if any(each in result.lemmas for result in results))
    return replace(verdict, results=tuple(results), conditions=tuple(conditions), lemmas=tuple(lemmas))


def _general_problem(setting: Setting, problem: Problem | None) -> Iterator[Block]:
    lift = setting.lift
    if setting.is_continuous:
        ranges = joined((say("{} from {} to {}", *each) for each in setting.limits), ", ")
        support = joined([say("Let {} be a density, for ", lift(p[i])), ranges, "."])
    else:
        points = r"x_1, \ldots, x_n" if setting.is_finite else r"x_1, x_2, \ldots"
        support = say("Let {} be the probability of {}, among the distinct points {}.", p[i], x[i], points)
    given = [say("the targets {}", r"\mu_1, \ldots, \mu_m")]
    if not setting.powers:
        given.insert(0, say("the values {} of {} observables", lift(setting.f()), m))
    if setting.prior:
        given.insert(0, say("a prior {} (of any total mass)", lift(setting.q)))
    sentences = [support, joined(["Given ", _series(given), ", the problem is to maximise"])]
    if problem is not None:
        sizes = [Eq(n, len(problem.support), evaluate=False)] if problem.is_finite else []
        sizes.append(Eq(m, len(problem.constraints), evaluate=False))
        case = joined((say("{}", each) for each in sizes), " and ")
        sentences.insert(0, joined(["This is the case ", case, " of a general problem."]))
    yield Paragraph(tidy_prose(joined(sentences, " ")))
    yield tidy_display(Display((Row(H_p, "=", lift(setting.form.objective)),)))
    nonnegative = sympy.Ge(lift(p[i]), 0, evaluate=False)
    yield Paragraph(say("subject to {} and, for {},", nonnegative, _EACH_K))
    mass, moment = (lift(over_points(each)) for each in (p[i], p[i] * setting.f()))
    yield tidy_display(Display((Row(mass, "=", sympy.S.One), Row(moment, "=", mu[k])), end="."))


def _series(items: list[Prose]) -> Prose:
    return joined([joined(items[:-1], ", "), items[-1]], " and ") if len(items) > 1 else items[0]


def _proofs(verdict: Verdict, formulas: dict[str, tuple[Prose, Display]]) -> Iterator[Block]:
    results, numbers = {}, count(1)
    for result in verdict.results:  # The problem's statement has defined `H_p`.
        results[result.key] = replace(result, definitions=tuple(e for e in result.definitions if e.lhs != H_p))
    for name, keys in _SECTIONS.items():
        yield Heading(f"The {name}")
        yield from _INTRODUCTIONS[name]
        for key in keys:
            if key in results:
                yield from proposition(results.pop(key), f"Proposition {next(numbers)}")
        if name in formulas:
            words, display = formulas[name]
            yield from (Paragraph(words, "This problem."), display)
    yield Heading("The theorem")
    yield from proposition(results.pop("equivalence"), "Theorem", conditions(verdict))
    if results:
        yield Heading("Consequences")
    for result in results.values():
        yield from proposition(result, f"Proposition {next(numbers)}")


def conditions(verdict: Verdict) -> Iterator[Block]:
    found = f"{verdict.hint} " if verdict.hint else ""
    if not verdict.conditions:
        yield Paragraph(Prose(f"{found}No condition remains."), "Conditions.")
        return
    yield Paragraph(Prose(f"{found}The results hold provided that"), "Conditions.")
    ends = [";"] * (len(verdict.conditions) - 1) + ["."]
    yield Items(tuple(tidy_prose(joined([each.text, end])) for each, end in zip(verdict.conditions, ends)))


_PRIMAL = say(
    "The primal attaches a multiplier {} to the total mass and a multiplier {} to each target, and seeks a "
    "stationary point of the Lagrangian {}.",
    *(lam0, lam[k], L),
)
_DUAL = say(
    "The dual eliminates the distribution and {}. What is left is a function {} of {} multipliers, to be "
    "minimised without constraints.",
    *(lam0, D, m),
)
_TRIPLE = say(
    "The triple, so named by R. A. Collins (2004), optimises nothing. It seeks the multipliers at which a "
    "plane of slope {} is tangent to the graph of {}: for {},",
    *(mu, log(Omega), _EACH_K),
)
_INTRODUCTIONS: dict[str, tuple[Block, ...]] = {
    "primal": (Paragraph(_PRIMAL),),
    "dual": (Paragraph(_DUAL),),
    "triple": (Paragraph(_TRIPLE), Display((_TANGENCY,), end=".")),
}

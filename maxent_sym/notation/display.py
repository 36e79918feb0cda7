"""Problems, verdicts and solutions as single formulas, for Jupyter and `sympy.latex`."""

from collections.abc import Iterable
from typing import Any

from sympy import Symbol

from maxent_sym.model.problem import Problem
from maxent_sym.notation.typeset import statement
from maxent_sym.notation.typeset.document import Display, Row, Verbatim, joined, say
from maxent_sym.notation.typeset.markdown import aligned, stacked, wrapped
from maxent_sym.proof.verdict import Prose, Verdict

_SHOWN_ROWS = 40


def problem_latex(problem: Problem) -> str:
    objective = "entropy" if problem.prior is None else "entropy relative to the prior"
    aim = f"Maximise the {objective} on {{}}" + (", subject to" if problem.constraints else ".")
    rows = [*statement.constraint_rows(problem), *statement.listed_rows(problem)]
    return card([say(aim, statement.support_set(problem.support)), rows])


def solution_latex(solution: Any) -> str:
    report, problem = solution.report, solution.problem
    multipliers = tuple(Symbol(f"lambda_{k}") for k in range(1, len(problem.constraints) + 1))
    probabilities = [
        Row(Verbatim(f"p({statement.point(name, problem)._latex()})"), "=", statement.number(digits))
        for name, digits in report.probabilities
    ]
    title = say(f"Maximum entropy on {{}}: {solution.status}.", statement.support_set(problem.support))
    rows = [*statement.value_rows(solution, multipliers)]
    return card([title, Prose(report.trust), rows, probabilities, *map(Prose, report.notes)])


def verdict_latex(verdict: Verdict) -> str:
    parts = [Prose(f"{verdict.status.capitalize()}.")]
    parts += [joined([f"{result.title}. ", result.statement]) for result in verdict.results]
    parts += [joined(["Provided that ", condition.text, "."]) for condition in verdict.conditions]
    if verdict.lemmas:
        parts.append(Prose(f"Lemmas used: {', '.join(lemma.name for lemma in verdict.lemmas)}."))
    if (example := verdict.counterexample) is not None:
        values = joined((say("{}", each) for each in example.equations()), ", ")
        outcome = example.outcome()
        parts.append(joined(["At ", values, f", {outcome}."]) if values.formulas else Prose(f"Here {outcome}."))
    if verdict.remainder is not None:
        parts.append(say("What remains of the difference is {}.", verdict.remainder))
    if verdict.hint is not None:
        parts.append(Prose(verdict.hint))
    return card(parts)


def card(parts: Iterable[Prose | list[Row]]) -> str:
    """Sentences and groups of aligned rows, one under the other."""
    lines = []
    for part in parts:
        if isinstance(part, Prose):
            lines += wrapped(part)
        elif part:
            dots = Row(None, "", Verbatim(r"\vdots"))
            rows = part if len(part) <= _SHOWN_ROWS else [*part[: _SHOWN_ROWS - 6], dots, *part[-5:]]
            lines.append(r"\quad " + aligned(Display(tuple(rows))).replace("\n", " "))
    return stacked(lines)

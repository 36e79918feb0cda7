"""Problems and solutions, as parts of a document."""

from collections.abc import Iterator
from typing import Any

import sympy
from sympy import Basic, Expr, S

from maxent_sym.model.column import Column
from maxent_sym.model.constraint import Constraint, show
from maxent_sym.model.problem import Problem
from maxent_sym.model.support import Points, Support
from maxent_sym.notation.printer import bracket, to_latex
from maxent_sym.notation.typeset.breaking import breakable
from maxent_sym.notation.typeset.document import Block, Display, Label, Paragraph, Row, Table, Verbatim, say
from maxent_sym.proof.verdict import Prose

_LISTED = 8  # points or values in a row, before dots replace some
_ROOM = 17  # ems


def number(given: Expr | str) -> Basic:
    """Decimal text as it is, and an exact number as messages show it: in full, or cut off with dots."""
    text = given if isinstance(given, str) else show(given) if given.is_Rational else "/"
    if "/" in text:
        return given
    digits, _, exponent = text.replace("...", r"\ldots").partition("e")
    return Verbatim(rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits)


def support_set(support: Support) -> Basic:
    if isinstance(support, Points):
        return Verbatim(rf"\{{{_listed(support)}\}}")
    if isinstance(support, sympy.Range):
        return Verbatim(rf"\{{{', '.join(to_latex(support.start + step) for step in range(3))}, \ldots\}}")
    if isinstance(support, sympy.ProductSet):
        return Verbatim(r" \times ".join(to_latex(side, room=_ROOM) for side in support.sets))
    return support


def observable(given: Expr | Column, name: Basic) -> Basic:
    """An expression stands for itself, and a list of values goes by its `name`."""
    return name if isinstance(given, Column) else with_indicators(given)


def with_indicators(term: Basic) -> Basic:
    """The term, with `1{condition}` for each function that is 1 where a condition holds and 0 elsewhere."""
    return term.xreplace(
        {
            each: Verbatim(rf"\mathbf{{1}}\{{{to_latex(each.args[0].cond, room=_ROOM)}\}}")
            for each in term.atoms(sympy.Piecewise)
            if [case.expr for case in each.args] == [1, 0] and each.args[1].cond is S.true
        }
    )


def function_name(place: int) -> Basic:
    return Verbatim(to_latex(sympy.Symbol(f"f_{place}")))


def mean_of(constraint: Constraint, place: int) -> Basic:
    name = function_name(place) if constraint.label is None else Label(constraint.label)
    latex = breakable(observable(constraint.observable, name), _ROOM)
    return Verbatim(r"\mathrm{E}" + bracket(latex, "[]"))


def constraint_rows(problem: Problem) -> Iterator[Row]:
    return (bound(mean_of(each, place), each) for place, each in enumerate(problem.constraints, 1))


def bound(mean: Basic, constraint: Constraint) -> Row:
    """What the constraint asks of a mean."""
    low, high = number(constraint.low), number(constraint.high)
    if not constraint.is_range:
        return Row(mean, "=", low)
    if high is S.Infinity or low is S.NegativeInfinity:
        return Row(mean, ">=", low) if high is S.Infinity else Row(mean, "<=", high)
    ends = ", ".join(to_latex(end, room=_ROOM) for end in (low, high))
    return Row(mean, r"\in", Verbatim(bracket(ends, "[]")))


def listed_rows(problem: Problem) -> Iterator[Row]:
    """The prior, and each observable that was given by its values."""
    for place, constraint in enumerate(problem.constraints, 1):
        if isinstance(constraint.observable, Column):
            name = function_name(place) if constraint.label is None else Label(constraint.label)
            yield Row(name, "=", Verbatim(bracket(_listed(constraint.observable))))
    if isinstance(problem.prior, Column):
        yield Row(Verbatim("q"), "=", Verbatim(bracket(_listed(problem.prior))))
    elif problem.prior is not None:
        yield Row(
            Verbatim("q" + bracket(variables(problem).name) * bool(problem.variables)),
            "=",
            with_indicators(problem.prior),
        )


def variables(problem: Problem) -> Verbatim:
    return Verbatim(", ".join(map(to_latex, problem.variables)))


def value_rows(solution: Any, multipliers: tuple[Basic, ...]) -> Iterator[Row]:
    """The numbers of a `Solution` but for its probabilities, to the digits that its report gives."""
    for symbol, (_, digits) in zip(multipliers, solution.report.multipliers):
        yield Row(symbol, "=", number(digits))
    names = {"ln Omega": r"\ln \Omega", "Entropy": r"\text{entropy}", "Objective": r"\text{objective}"}
    for name, digits in solution.report.values:
        yield Row(Verbatim(names[name]) if name in names else Label(name), "=", number(digits))


def solution_blocks(solution: Any, multipliers: tuple[Basic, ...]) -> Iterator[Block]:
    report = solution.report
    order = " The multipliers follow the order of the constraints." if len(report.multipliers) > 1 else ""
    yield Paragraph(Prose(report.trust + order))
    yield Display(tuple(value_rows(solution, multipliers)), numbered=False)
    if report.probabilities:
        rows = tuple((point(name, solution.problem), number(digits)) for name, digits in report.probabilities)
        yield Table((Label("Point"), Label("Probability")), rows)
    if report.notes:
        yield Paragraph(Prose(" ".join(report.notes)))


def point(text: str, problem: Problem) -> Basic:
    """A point as the report names it: as math if it is plain numbers, and otherwise as text."""
    return Verbatim(text) if problem.variables and set(text) <= set("0123456789-/(), ") else Label(text)


def support_sentence(problem: Problem) -> Prose:
    support = support_set(problem.support)
    if not problem.variables:
        return say("The possible outcomes are {}.", support)
    if len(problem.variables) == 1:
        return say("The variable {} takes its values in {}.", variables(problem), support)
    return say("The point {} takes its values in {}.", bracket(variables(problem).name), support)


def value(given: Any) -> str:
    """The LaTeX of a number, a label or a tuple of them."""
    if isinstance(given, tuple):
        return bracket(", ".join(map(value, given)))
    return to_latex(number(given) if isinstance(given, Expr) else Label(str(given)), room=_ROOM)


def _listed(values: Points | Column) -> str:
    if len(values) <= _LISTED:
        return ", ".join(map(value, values))
    return ", ".join([*(value(values[place]) for place in range(3)), r"\ldots", value(values[-1])])

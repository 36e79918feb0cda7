"""The parts of a derivation's document that speak of one problem: its statement, formulas and closed form."""

from collections.abc import Iterator
from dataclasses import replace

import sympy
from sympy import Basic, Eq, Expr, log

from maxent_sym.model.column import Column
from maxent_sym.model.problem import Problem
from maxent_sym.notation.printer import to_latex
from maxent_sym.notation.typeset import statement
from maxent_sym.notation.typeset.document import Block, Display, Paragraph, Row, Verbatim, joined, say
from maxent_sym.notation.typeset.statement import number
from maxent_sym.notation.width import width
from maxent_sym.proof.verdict import Prose
from maxent_sym.symbolic import formulations as general
from maxent_sym.symbolic.closed_forms.recognition import ClosedForm
from maxent_sym.symbolic.specialised import Specialised

MAX_SPELT_CONSTRAINTS = 4
_WRITTEN_TERMS = 8
_LONG_NUMBER, _LONG_TERM = 8, 14  # ems
OMEGA = general.Omega
_RANGES = "A multiplier is positive only at the lower end of its range, and negative only at the upper end. "


def stated(problem: Problem) -> Iterator[Block]:
    law = "density" if isinstance(problem.support, sympy.Interval | sympy.ProductSet) else "distribution"
    objective = "entropy" if problem.prior is None else "entropy relative to a prior {}"
    aim = say(f"We seek the {law} of greatest {objective}", *["q"] * (problem.prior is not None))
    ending = ", subject to" if problem.constraints else ", with no constraint but its mass."
    yield Paragraph(joined([statement.support_sentence(problem), " ", aim, ending]))
    if problem.constraints:
        is_short = len(problem.constraints) <= MAX_SPELT_CONSTRAINTS
        yield Display(tuple(statement.constraint_rows(problem)), numbered=is_short, end=".")
    if listed := tuple(statement.listed_rows(problem)):
        has_lists = any(isinstance(each, Column) for each in (problem.prior, *_observables(problem)))
        yield Paragraph(Prose("Here, point by point," if has_lists else "The prior is"))
        yield Display(listed, end=".")
    if any(each.is_range for each in problem.constraints):
        yield Paragraph(Prose("The theorem has exact targets; the last proposition admits ranges."))
    if problem.mass != 1:
        yield Paragraph(say("The targets have been divided by the total mass, {}.", number(problem.mass)))


def formulas(problem: Problem) -> dict[str, tuple[Prose, Display]]:
    """What each formulation comes to for this problem. With many constraints the general form is best."""
    if not 0 < len(problem.constraints) <= MAX_SPELT_CONSTRAINTS:
        return {}
    here = Specialised(_with_short_targets(problem), written_points=0)
    form = general.formulations(powers=False, prior=problem.prior is not None)
    abbreviated = {form.partition_function: OMEGA}
    omega = here(form.partition_function)
    primal = [
        Row(Verbatim("L"), "=", here(form.lagrangian) + here.range_cost),
        Row(here.probability, "=", here(form.weight) / OMEGA),
        Row(OMEGA, "=", omega),
    ]
    if problem.is_finite and len(problem.support) * len(problem.constraints) <= _WRITTEN_TERMS:
        primal.append(Row(None, "=", Verbatim(" + ".join(to_latex(each, room=_LONG_TERM) for each in omega.terms()))))
    dual = Row(Verbatim("D"), "=", here(form.dual.xreplace(abbreviated)) + here.range_cost)
    tangency = Eq(form.tangency.lhs.xreplace(abbreviated), form.tangency.rhs, evaluate=False)
    means = (each.lhs for each in here.for_each_constraint(tangency))
    triple = Display(tuple(map(statement.bound, means, here.problem.constraints)), end=".")
    has_ranges = any(each.is_range for each in problem.constraints)
    parts = {
        "primal": (Prose("The Lagrangian and the exponential form are"), Display(tuple(primal), end=".")),
        "dual": (Prose("The dual is"), Display((dual,), end=".")),
        "triple": (Prose(_RANGES * has_ranges + "The tangency is"), triple),
    }
    return {name: (words, _with_indicators(display)) for name, (words, display) in parts.items()}


def closed(problem: Problem, form: ClosedForm) -> Iterator[Block]:
    conditions = joined((say("{}", each) for each in form.conditions), " and ")
    opening = joined(["If ", conditions, ", the"]) if form.conditions else Prose("The")
    yield Paragraph(joined([opening, f" maximiser is the {form.name} law:"]))
    if isinstance(form.density, sympy.Tuple):
        rows = [Row(Verbatim(f"p({statement.value(at)})"), "=", p) for at, p in zip(problem.support, form.density)]
    else:
        variables = statement.variables(problem).name
        rows = [Row(Verbatim(f"p({variables})" if variables else "p_i"), "=", form.density)]
    rows += [Row(name, "=", value) for name, value in zip(Specialised(problem).multipliers, form.multipliers)]
    rows += [Row(log(OMEGA), "=", form.log_partition), Row(Verbatim(r"\text{entropy}"), "=", form.entropy)]
    if problem.prior is not None:
        rows.append(Row(Verbatim(r"\text{objective}"), "=", form.objective))
    yield Display(tuple(rows), end=".")
    if form.equations:
        unknowns = joined((say("{}", each) for each in form.unknowns), " and ")
        yield Paragraph(joined(["Here ", unknowns, " solves" if len(form.unknowns) == 1 else " solve"]))
        yield Display(tuple(Row(each.lhs, "=", each.rhs) for each in form.equations), end=".")
    shown = sympy.Tuple(form.density, form.entropy, *form.equations)
    yield from (Paragraph(text) for function, text in _SPECIAL.items() if shown.has(function))


_SPECIAL = {
    sympy.polygamma: say("The digamma function is {}.", r"\psi^{(0)} = \Gamma' / \Gamma"),
    sympy.besseli: say("{} is the modified Bessel function of the first kind.", r"\operatorname{I}_\nu"),
}


def _with_indicators(display: Display) -> Display:
    short = statement.with_indicators
    rows = (Row(None if left is None else short(left), sign, short(right)) for left, sign, right, _ in display.rows)
    return replace(display, rows=tuple(rows))


def _observables(problem: Problem) -> list[Basic]:
    return [each.observable for each in problem.constraints]


def _with_short_targets(problem: Problem) -> Problem:
    """A target that is long to write goes by its name."""

    def short(end: Expr, place: int) -> Expr:
        return general.mu[place] if width(to_latex(end)) > _LONG_NUMBER else end

    constraints = tuple(
        each if each.is_range else replace(each, low=short(each.low, k), high=short(each.high, k))
        for k, each in enumerate(problem.constraints, 1)
    )
    return problem.with_parts(constraints=constraints)

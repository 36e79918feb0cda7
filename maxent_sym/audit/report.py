"""A report as text, as JSON, and as a document for Markdown, LaTeX or PDF."""

import json
from collections.abc import Iterator
from typing import Any

from sympy import Basic, Float, Rel

from maxent_sym.audit.steps import Kind, Report, Step
from maxent_sym.errors import InputError
from maxent_sym.notation.printer import to_latex
from maxent_sym.notation.typeset.document import (
    Block,
    Display,
    Document,
    Heading,
    Items,
    Paragraph,
    Row,
    joined,
    say,
)
from maxent_sym.notation.typeset.latex import as_latex
from maxent_sym.notation.typeset.markdown import as_markdown
from maxent_sym.notation.typeset.pdf import compile_latex
from maxent_sym.proof.verdict import Prose

SUFFIXES = (".txt", ".json", ".md", ".tex", ".pdf")


def render(report: Report, suffix: str) -> str | bytes:
    """The report in the format of a file with this suffix."""
    match require_format(suffix):
        case ".txt":
            return as_text(report) + "\n"
        case ".json":
            return json.dumps(as_record(report), indent=2) + "\n"
        case ".md":
            return as_markdown(as_document(report))
        case ".tex":
            return as_latex(as_document(report))
    return compile_latex(as_latex(as_document(report))).pdf


def require_format(suffix: str) -> str:
    if suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot write a report as {suffix!r}. End the file's name in one of {', '.join(SUFFIXES)}.")
    return suffix.lower()


def as_text(report: Report) -> str:
    """Each line that starts a step is `file:line: status: formula`, as editors and CI logs expect."""
    lines = []
    for step in report.steps:
        if step.kind is Kind.SECTION:
            lines += ["", f"== {step.text}"]
        elif step.kind is Kind.NOTE:
            lines.append(step.text)
        else:
            place = f"{step.line}:{step.column}" if step.kind is Kind.UNREAD else step.line
            lines.append(f"{report.name}:{place}: {step.status}: {step.text or _plain(step.formula)}")
            lines += [f"    {finding.render(str, _plain)}" for finding in _findings(step)]
    return "\n".join([*lines, "", report.summary()]).lstrip("\n")


def as_record(report: Report) -> dict[str, Any]:
    return {"file": report.name, "counts": report.counts, "steps": [_record(step) for step in report.steps]}


def _record(step: Step) -> dict[str, Any]:
    record: dict[str, Any] = {"line": step.line, "column": step.column, "status": step.status}
    if step.text:
        record["reason" if step.kind is Kind.UNREAD else "text"] = step.text
    if step.formula is not None:
        record |= {"formula": _plain(step.formula), "latex": to_latex(step.formula)}
    if (verdict := step.verdict) is not None:
        example = verdict.counterexample
        record |= {
            "conditions": [str(condition) for condition in verdict.conditions],
            "lemmas": [lemma.name for lemma in verdict.lemmas],
            "counterexample": None
            if example is None
            else {
                "values": {str(name): str(value) for name, value in example.items()},
                **{side: str(getattr(example, side)) for side in ("lhs", "rhs", "difference")},
            },
            "remainder": None if verdict.remainder is None else str(verdict.remainder),
            "hint": verdict.hint,
            "remarks": list(step.remarks),
        }
    return record


def as_document(report: Report) -> Document:
    blocks: list[Block] = [Paragraph(Prose(f"{report.summary()}. Each formula is shown as it was understood."))]
    for step in report.steps:
        blocks += _blocks(step)
    return Document(f"Check of {report.name}", tuple(blocks))


def _blocks(step: Step) -> Iterator[Block]:
    if step.kind is Kind.SECTION:
        yield Heading(step.text)
        return
    column = f", column {step.column}" if step.kind is Kind.UNREAD else ""
    lead = "" if step.kind is Kind.NOTE else f"Line {step.line}{column}: {step.status}."
    yield Paragraph(Prose(step.text), lead, claim=step.kind in (Kind.CLAIM, Kind.UNREAD))
    if isinstance(formula := step.formula, Rel):
        yield Display((Row(formula.lhs, _sign(formula), formula.rhs),), numbered=False)
    elif formula is not None:
        yield Display((Row(None, "", formula),), numbered=False)
    if findings := tuple(_findings(step)):
        yield Items(findings)


def _findings(step: Step) -> Iterator[Prose]:
    if (verdict := step.verdict) is None:
        return
    for condition in verdict.conditions:
        yield joined(["Provided that ", condition.text, "."])
    if verdict.lemmas:
        yield Prose(f"Lemmas used: {', '.join(lemma.name for lemma in verdict.lemmas)}.")
    if (example := verdict.counterexample) is not None:
        values = joined((say("{} (rounded)" if each.has(Float) else "{}", each) for each in example.equations()), ", ")
        yield joined(["At ", values, f", {example.outcome()}."] if example else [f"Here {example.outcome()}."])
    if verdict.remainder is not None:
        yield say("What remains of the difference is {}.", verdict.remainder)
    yield from map(Prose, filter(None, (verdict.hint, *step.remarks)))


def _sign(relation: Rel) -> str:
    return "=" if relation.rel_op == "==" else relation.rel_op


def _plain(formula: Basic | None) -> str:
    return f"{formula.lhs} {_sign(formula)} {formula.rhs}" if isinstance(formula, Rel) else str(formula)

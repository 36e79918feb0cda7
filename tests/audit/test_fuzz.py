"""Whatever a file holds, reading it ends in steps or an InputError."""

import re
from pathlib import Path
from random import Random

import pytest

from maxent_sym.audit.reading import read_steps
from maxent_sym.audit.report import as_record, as_text
from maxent_sym.audit.steps import Kind, Report
from tests.notation.test_reader import LAYOUTS, READINGS, REFUSALS

ROOT = Path(__file__).parents[2]
PIECE = re.compile(r"\\[A-Za-z]+|[A-Za-z]+|.", re.DOTALL)
FORMULAS = [f"$${latex.replace('‸', '')}$$" for latex in (*READINGS, *REFUSALS, *LAYOUTS)]
SAMPLES = {
    "text": (ROOT / "derivations/audit/ma-2021.txt").read_text().split("\n\n"),
    "latex": [*FORMULAS, *[(ROOT / "docs/examples/canonical.tex").read_text()] * 5],
    "markdown": [*FORMULAS, *[(ROOT / "docs/examples/slip.md").read_text()] * 5],
}


def mutant(rng, samples):
    pieces, donor = (PIECE.findall(rng.choice(samples)) for _ in range(2))
    for _ in range(rng.randint(1, 3)):
        at, start = rng.randrange(len(pieces) + 1), rng.randrange(len(donor))
        pieces[at : at + rng.randrange(3)] = donor[start : start + rng.randrange(5)]
    return "".join(pieces)


@pytest.mark.parametrize("language", SAMPLES)
def test_mutants(language):
    rng, kinds = Random(0), set()
    for _ in range(100 if language == "text" else 500):
        source = mutant(rng, SAMPLES[language])
        report = Report("mutant", tuple(read_steps(source, language)))
        assert all(1 <= step.line <= source.count("\n") + 1 for step in report.steps)
        assert as_text(report) and as_record(report)
        kinds |= {step.kind for step in report.steps}
    assert {Kind.CLAIM, Kind.UNREAD} <= kinds


EXCESSES = {
    "brackets": ("latex", "$$" + "(" * 5000 + "a" + ")" * 5000 + "$$"),
    "fractions": ("latex", "$$" + r"\frac" * 5000 + "ab$$"),
    "logarithms": ("latex", "$$" + r"\ln" * 5000 + " a$$"),
    "sums": ("latex", "$$" + r"\sum_i" * 3000 + " a$$"),
    "a long display": ("latex", "$$" + "a+" * 400_000 + "a$$"),
    "a long chain": ("latex", "$$" + "a=" * 5000 + "a$$"),
    "a long number": ("latex", "$$" + "9" * 150_000 + "$$"),
    "a tower": ("text", "9^9^9^9 = 1"),
    "a factorial": ("text", "factorial(10^9) = 1"),
    "plain brackets": ("text", "(" * 5000 + "a" + ")" * 5000),
    "a long line": ("text", "a+" * 400_000 + "a"),
    "a plain chain": ("text", "a=" * 5000 + "a"),
}


@pytest.mark.parametrize("name", EXCESSES)
def test_excess_is_refused(name):
    language, source = EXCESSES[name]
    (step,) = read_steps(source, language)
    assert step.kind is Kind.UNREAD and re.search("more than|longer than|up to", step.text) and len(step.text) < 300

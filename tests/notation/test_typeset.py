import re

import pytest
import sympy

from maxent_sym.errors import InputError
from maxent_sym.notation.escape import latex_text, markdown_text, math_text
from maxent_sym.notation.typeset.breaking import breakable, lines_of
from maxent_sym.notation.typeset.document import (
    Display,
    Document,
    Heading,
    Items,
    Label,
    Paragraph,
    Row,
    Table,
    say,
)
from maxent_sym.notation.typeset.latex import as_latex
from maxent_sym.notation.typeset.markdown import as_markdown
from maxent_sym.notation.typeset.pdf import compile_latex
from maxent_sym.notation.typeset.proofs import tidy
from maxent_sym.notation.typeset.text import as_text
from maxent_sym.notation.width import width
from maxent_sym.proof.verdict import Prose
from tests.notation.tex import faults, in_article, needs_tex

x, j, k, m = sympy.symbols("x j k m")
POLYNOMIAL = sum(sympy.Symbol(f"lambda_{order}") * x**order for order in range(1, 33))
LONG = [
    POLYNOMIAL,
    sympy.log(sympy.Integral(sympy.exp(POLYNOMIAL), (x, 0, 1))),
    POLYNOMIAL / (1 + abs(POLYNOMIAL)),
    sympy.sqrt(POLYNOMIAL) * 2**POLYNOMIAL,
    sympy.prod(x - root for root in range(40)),
    sympy.Rational(3**400, 7**300),
    sympy.binomial(POLYNOMIAL, 2) + sympy.floor(POLYNOMIAL) + sympy.Piecewise((POLYNOMIAL, x > 0), (1, True)),
    sympy.Symbol("a_very_long_name_" * 6) + sympy.Symbol("W" * 70),
]
AWKWARD = [
    "\\relax{x}",
    "50% & $5 #1 a_b^c ~",
    "[a]",
    "a|b `c` <b>",
    "\x1b[31m\n\n",
    "中文😀" * 9,
    "W" * 300,
    "",
]


def awkward_document():
    labels = [Label(text) for text in AWKWARD]
    return Document(
        AWKWARD[1],
        (
            Heading(AWKWARD[0]),
            *(Paragraph(Prose(text), text) for text in AWKWARD),
            Items(tuple(say("{}", label) for label in labels)),
            Display(tuple(Row(label, "=", label, say("{}", label)) for label in labels)),
            Table((labels[0], labels[1]), tuple(zip(labels, reversed(labels))) * 12),
        ),
    )


@pytest.mark.parametrize("term", LONG, ids=range(len(LONG)))
def test_breaking_fits_the_room_and_loses_nothing(term):
    def bare(latex):
        return re.sub(r"\{\}|\\times|\\(left|right|biggl|biggr)\b|\s", "", latex)

    lines = lines_of(term, 25)
    assert max(map(width, lines)) <= 26
    assert bare("".join(lines)) == bare(breakable(term, 23))


@needs_tex
def test_long_formulas_and_awkward_text_stay_on_the_page():
    displays = [Display((Row(term, "<=", term, say("since {}", x > 0)),)) for term in LONG]
    inline = [Paragraph(say("Take {} here.", term)) for term in LONG]
    document = Document("Long", (*inline, *displays, *awkward_document().blocks))
    assert faults(as_latex(document)) == []
    assert faults(in_article(as_latex(document, fragment=True))) == []


@needs_tex
def test_every_character_can_be_set():
    points = [*range(0x400), *range(0x2000, 0x2270), 0xD800, 0xFB01, 0x1F600]
    pieces = (f"{latex_text(chr(point))} ${math_text(chr(point))}$\\par\n" for point in points)
    assert faults(in_article("".join(pieces))) == []


def test_no_ligature_changes_a_label():
    assert latex_text("a--b") == "a-{}-b"
    assert math_text("a--b") == r"\text{a-}\text{-b}"


def test_markdown_keeps_its_structure_whatever_the_labels():
    text = as_markdown(awkward_document())
    table = [line for line in text.splitlines() if line.startswith("| ")]
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in table} == {3}
    assert text.count("```") == 2
    assert "<b>" not in text
    assert "中文" in text
    assert markdown_text("[a](b) *c*") == r"\[a\](b) \*c\*"


def test_no_control_character_reaches_a_terminal():
    assert all(line.isprintable() for line in as_text(awkward_document()).split("\n"))


def test_tidying_captures_no_index():
    total = sympy.Sum(x**j, (j, 1, m))
    assert tidy(total).variables == [k]
    assert tidy(k * total) == k * total
    assert tidy(j * total) == j * total


def test_a_missing_tex_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="needs pdflatex"):
        compile_latex("")


@needs_tex
def test_a_failure_of_tex_is_reported():
    with pytest.raises(InputError, match="Undefined control sequence"):
        compile_latex(in_article(r"\undefined"))

import re
from fractions import Fraction
from functools import cache

import pytest
import sympy
from sympy import Interval, S, log, oo, symbols
from typer.testing import CliRunner

from maxent_sym.cli.main import app
from maxent_sym.errors import InputError
from maxent_sym.model.problem import Problem
from maxent_sym.notation.typeset.document import Display
from maxent_sym.notation.typeset.proofs import tidy
from maxent_sym.solution.solve import solve
from maxent_sym.symbolic.derivation import derive
from tests.notation.tex import faults, in_article, needs_tex

x, y, a = symbols("x y a")
DIE = Problem(range(1, 7), moments=[4.5])
WEIGHTS = [1 + (point * 7) % 5 for point in range(60)]
MOMENTS = [Fraction(sum(w * point**k for point, w in enumerate(WEIGHTS)), sum(WEIGHTS)) for k in range(1, 33)]
LABELS = ["a_b", "50% & $5", "\\relax}", "中文|`", "long " * 40]
SOLVED = {
    "32 moments": (Problem(range(60), moments=MOMENTS), 50),
    "many digits": (DIE, 400),
    "labels": (
        Problem(LABELS, {"#^{cost}": {"values": [1, 2, 3, 4, 9], "target": 3}}, prior=[1, 2, 0, 1, 1]),
        20,
    ),
    "ranges": (Problem(range(1, 7), {x: (4.4, 4.6), x**2: (10, oo), x > 3: (None, 0.9)}), 20),
    "boundary": (Problem(range(1, 7), moments=[6]), 20),
    "floats": (
        Problem([(0, 0), (0, 1), (1, 0), (1, 1)], {"p": "1/3", "größe_2": "1/4"}, variables="p größe_2"),
        None,
    ),
}
UNSOLVED = {
    "gamma": Problem(Interval(0, oo), {x: a, log(x): "0." + "42" * 60}),
    "Poisson": Problem(S.Naturals0, moments=[a], prior="1/factorial(x)"),
    "box": Problem(Interval(0, 1) * S.Reals, {x * y: 0, y**2: 1}),
    "no constraint": Problem(range(1000)),
}


@cache
def case(name):
    if name in UNSOLVED:
        return derive(UNSOLVED[name]), None
    problem, digits = SOLVED[name]
    return derive(problem), solve(problem, digits=digits)


def test_the_general_document_is_written_as_authors_write():
    latex = derive().latex()
    for expected in r"p_i \ln p_i", r"\lambda_k x_i^k", r"\begin{align}", "relative interior", "Theorem":
        assert expected in latex
    assert re.findall(r"\\section\{The (primal|dual|triple)\}", latex) == ["primal", "dual", "triple"]
    assert r"\log" not in latex


def test_the_steps_shown_are_exactly_the_steps_checked():
    derivation = derive()
    displays = [block for block in derivation.document().blocks if isinstance(block, Display)]
    shown = [[row.right for row in each.rows] for each in displays if each.rows[0].reason]
    checked = [
        list(tidy(sympy.Tuple(chain.start, *(step.expression for step in chain.steps))))[1:]
        for result in derivation.prove().results
        for chain in result.chains
    ]
    assert sorted(map(str, shown)) == sorted(map(str, checked))


def test_the_die_comes_with_its_certified_digits():
    derivation, solution = derive(DIE), solve(DIE, digits=30)
    for text in derivation.latex(solution), derivation.markdown(solution), derivation.text(solution):
        assert "0.37104893808103333816561026538" in text
        assert "Certified" in text
        assert "No condition" in text


def test_an_indicator_takes_one_line():
    derivation, solution = case("ranges")
    assert r"\mathrm{E}[\mathbf{1}\{x > 3\}] &\le 0.9" in derivation.latex(solution)


def test_floats_are_not_called_certified():
    derivation, solution = case("floats")
    assert "Not certified" in derivation.markdown(solution)


def test_a_boundary_keeps_the_condition_that_it_fails():
    derivation, solution = case("boundary")
    assert "relative interior" in derivation.markdown(solution)
    assert "fails" in derivation.markdown(solution)


def test_another_problems_solution_is_refused():
    with pytest.raises(InputError, match="not a solution of this problem"):
        derive(Problem(range(1, 7), moments=[4])).latex(solve(DIE))


def test_a_fragment_has_no_preamble():
    assert not re.search(r"^\\(documentclass|usepackage|begin\{document)", derive().latex(fragment=True), re.M)


@needs_tex
@pytest.mark.parametrize("name", [*SOLVED, *UNSOLVED])
def test_documents_compile_without_an_overfull_box(name):
    derivation, solution = case(name)
    assert faults(derivation.latex(solution)) == []


@needs_tex
@pytest.mark.parametrize("name", ["32 moments", "labels", "box"])
def test_a_fragment_fits_a_narrow_page(name):
    derivation, solution = case(name)
    assert faults(in_article(derivation.latex(solution, fragment=True))) == []


@pytest.mark.parametrize("name", ["ranges", "gamma", "32 moments"])
def test_terminal_text_holds_no_latex(name):
    derivation, solution = case(name)
    assert "\\" not in derivation.text(solution)


def test_terminal_text_shows_labels_as_given():
    assert "{m^2, 水, 20°}" in derive(Problem(["m^2", "水", "20°"], {(1, 2, 3): 2})).text()


@needs_tex
def test_everything_renders_as_one_formula():
    derivations, solutions = zip(*map(case, ["labels", "ranges", "boundary", "box", "32 moments"]))
    things = [derive(), derive().prove(), *derivations, *solutions, *(each.problem for each in derivations)]
    formulas = [thing._repr_latex_() for thing in things if thing is not None]
    assert sympy.latex(things[0]) in formulas[0]
    assert "Missing" not in "".join(faults(in_article("\n\n".join(formulas))))


def test_the_command_solves_a_box_in_floats(tmp_path):
    path = tmp_path / "box.toml"
    path.write_text('support = "Interval(0, 1) * Interval(0, 2)"\nvariables = ["x", "y"]\n[constraints]\n"x*y" = 0.6\n')
    result = CliRunner().invoke(app, ["derive", str(path)])
    assert result.exit_code == 0 and "Not certified" in result.output

"""Problems with known answers. The answers come from closed forms or from a separate Newton at 110 digits."""

import itertools
import json
from pathlib import Path

import mpmath
import pytest

import maxent_sym
from maxent_sym import Problem, solve
from maxent_sym.certify.checker import enclose_solution, refutes

CASES = Path(__file__).parent.parent / "cases"
ANSWERS = json.loads((CASES / "answers.json").read_text())
FINITE = [name for name in ANSWERS if name.startswith("finite")]
mp = mpmath.MPContext()
mp.dps = 70


def assert_answer(name, **options):
    problem, answer = Problem.from_file(CASES / f"{name}.toml"), ANSWERS[name]
    if "error" in answer:
        with pytest.raises(getattr(maxent_sym, answer["error"])) as refusal:
            solve(problem, **options)
        assert answer["error"] != "InfeasibleError" or refutes(problem, refusal.value.combination)
        return None
    solution = solve(problem, **options)
    assert solution.status == answer["status"]
    assert solution.certified == ("digits" in options)
    assert (solution.multipliers is None) == (answer["status"] == "boundary")
    for key in answer.keys() - {"status"}:
        ours, known = getattr(solution, key), answer[key]
        for value, text in zip(ours, known, strict=True) if isinstance(known, list) else [(ours, known)]:
            assert abs(mp.mpf(value) - mp.mpmathify(text)) <= abs(mp.mpmathify(text)) / 10**solution.digits
    return solution


@pytest.mark.parametrize("name", ANSWERS)
def test_floats_have_eight_digits(name):
    assert_answer(name)


@pytest.mark.parametrize("name", ANSWERS)
def test_digits_are_certified(name):
    solution = assert_answer(name, digits=48)
    assert solution is None or enclose_solution(solution.problem, solution.proposal) is not None


ROUTES = list(itertools.product(["primal", "dual", "triple"], ["numpy", "mpmath", "flint"]))


@pytest.mark.parametrize(("formulation", "backend"), ROUTES)
@pytest.mark.parametrize("name", [*FINITE, "continuous-line-5", "countable-mean-variance"])
def test_all_nine_routes_give_one_answer(name, formulation, backend):
    assert_answer(name, formulation=formulation, backend=backend, digits=15 if backend == "numpy" else 30)


@pytest.mark.parametrize("formulation", ["primal", "triple"])
@pytest.mark.parametrize("name", [name for name in ANSWERS if name not in FINITE])
def test_every_formulation_solves_infinite_supports(name, formulation):
    assert_answer(name, formulation=formulation)

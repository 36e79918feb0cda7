import json
import random
import subprocess
import sys
from contextlib import suppress

import pytest
import sympy

from maxent_sym import InputError, Problem
from maxent_sym.model import expression
from maxent_sym.model.expression import parse
from maxent_sym.model.spelling import spell
from tests.model import fuzzing


@pytest.mark.parametrize(("reader", "count"), [("expression", 900), ("problem", 1000), ("reference", 400)])
def test_each_input_ends_in_a_result_or_an_input_error(reader, count):
    command = [sys.executable, "-m", fuzzing.__name__, reader, "0", str(count)]
    run = subprocess.run(command, cwd=fuzzing.TESTS.parent, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stderr
    outcomes = json.loads(run.stdout)
    assert outcomes["faults"] == 0, run.stderr
    assert min(outcomes["results"], outcomes["refusals"]) > count / 20


def test_what_is_spelled_reads_back():
    values = []
    for seed in range(700):
        with suppress(InputError):
            values.append(parse(fuzzing.expression(random.Random(seed), 2), fuzzing.NAMES))
    finite = [each for each in values if isinstance(each, sympy.Expr) and not each.has(sympy.I, sympy.oo, -sympy.oo)]
    finite = [each for each in finite if len(spell(each)) < 1000]
    assert len(finite) > 250
    assert [each for each in finite if parse(spell(each), fuzzing.NAMES) != each] == []


@pytest.mark.skipif(sys.gettrace() is not None, reason="There is no cap under a debugger.")
def test_sympy_is_stopped_when_it_takes_too_long(monkeypatch):
    monkeypatch.setattr(expression, "MAX_SECONDS", 0.2)
    with pytest.raises(InputError, match="SymPy works on it"):
        parse(f"2*({'+'.join(f'(x < {k}*y)' for k in range(20))} > 3)", fuzzing.NAMES)
    assert sys.gettrace() is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a" + ".a" * 100_000 + " = 1", "too many dots"),
        ('support = "FiniteSet(pi, True)"', "no order"),
        ('support = [1]\nprior = "2^1e-99999"', "fraction of more than"),
        ('support = [1]\nprior = "1/Piecewise((True, x < -1), (x, True))"', "cannot take these arguments"),
        ('support = [1]\nprior = "Piecewise((x >= 2, x > 0), (5, True)) >= 1"', "compares a condition"),
    ],
    ids=range(5),
)
def test_what_fuzzing_found(text, message, tmp_path):
    (path := tmp_path / "problem.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        Problem.from_file(path)


def test_names_are_real():
    assert parse("Abs(exp(x))", fuzzing.NAMES) == sympy.exp(fuzzing.NAMES["x"])


def test_a_product_of_finite_sets_is_listed_in_order():
    assert list(Problem("Range(2) * FiniteSet(5, 3)").support) == [(0, 3), (0, 5), (1, 3), (1, 5)]
    assert len(Problem("Range(1000)^2").support) == 10**6

import json
import subprocess
import sys
from decimal import Context, Decimal
from fractions import Fraction
from operator import attrgetter
from pathlib import Path

import mpmath
import numpy as np
import pytest
import sympy
from sympy import Interval, Rational, S, Symbol, log, oo

from maxent_sym import InfeasibleError, InputError, Problem, load, solve
from maxent_sym.solution.references.layout import read
from maxent_sym.solution.references.saving import save
from maxent_sym.solution.references.verification import verify

TESTS = Path(__file__).parents[1]
STORED = sorted((TESTS / "solution" / "format1").glob("*.json"))
x, positive, energy = Symbol("x"), Symbol("x", positive=True), Symbol("E")
theta = Symbol(r"\theta_{1}", real=True)
DIE = Problem(range(1, 7), moments=[4.5])
WIDE = Context(prec=500)

PROBLEMS = {
    "labels": Problem(["a", 'b "quoted"\n', "é"], {"cost": {"values": [1, "5/2", 4], "target": 2}}),
    "tuple labels": Problem([("a", 1), ("a", 2), ("b", 1.5)], {(0, 1, 1): 0.6}, prior=[1, 2, "pi"]),
    "two variables": Problem([(0, 0), (0, 1), (1, 0), (1, 1)], {"a*b": 0.2, "a": 0.5}, variables="a b"),
    "ranges": Problem(range(1, 7), {"x": (4.4, 4.6), "x^2": (None, 40), "ln(x)": (0, None)}),
    "one observable twice": Problem(range(1, 7), {"x": (4, 5)}, moments=[4.5]),
    "mass": Problem(range(1, 7), moments={0: 2, 1: 9.25}),
    "zero prior": Problem(range(6), moments=[3], prior="x*(x != 2)"),
    "irrational": Problem(["0", "sqrt(2)", "pi", 1e-300, 1e22], {"atan(x)": "1/sqrt(3)"}),
    "conditions": Problem(range(9), {"2 <= x < 5": 0.5, "Or(x == 0, x > 7)": 0.1, "Max(x, 3)": 4.1}),
    "special functions": Problem(range(2, 9), {"digamma(x)": 1.3, sympy.zeta(x): 1.2}),
    "assumptions": Problem(range(1, 7), {log(positive): 1, positive: 3}),
    "odd name": Problem(range(1, 7), {theta**2: 20}, variables=[theta]),
    "E and e": Problem(range(4), {energy * sympy.E: 2}, variables=[energy]),
    "brackets": Problem(range(1, 5), {sympy.Mul(-1, x + 1, 1 / (x + 2)) / 2: -0.38}),
    "long numbers": Problem(range(1, 7), moments=[Rational(4 * 10**5000 + 1, 10**5000)]),
    "no constraints": Problem(range(3)),
    "one point": Problem([5], moments=[5]),
    "underflow": Problem([0, 1, 5000], moments=["1/4"]),
    "endless exponent": Problem([0, 1, 10**30], moments=["1/4"]),
    "interval": Problem(Interval(0, 1), moments=["7/12", "5/12"]),
    "half-line": Problem(Interval.open(0, oo), {x: 2, log(x): "0.42"}),
    "implied": Problem(S.Reals, moments=[0, 1, 0, 3]),
    "naturals": Problem(S.Naturals, moments=[3]),
    "integers": Problem(S.Integers, moments=["1/2", 2]),
    "lattice boundary": Problem(S.Naturals0, moments=[2.5, 6.5]),
    **{
        path.stem: Problem.from_file(path)
        for path in sorted(TESTS.glob("cases/finite-*.toml"))
        if "infeasible" not in path.stem
    },
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "answer.json"


def tampered(path, answer, change):
    save(answer, path)
    record = json.loads(path.read_text())
    change(record)
    path.write_text(json.dumps(record))
    return path


def setting(*keys, to):
    def change(record):
        for key in keys[:-1]:
            record = record[key]
        record[keys[-1]] = to(record[keys[-1]]) if callable(to) else to

    return change


def every_number(solution):
    vectors = (each for each in (solution.multipliers, solution.probabilities) if each is not None)
    return [
        solution.log_partition,
        solution.entropy,
        solution.objective,
        *(v for each in vectors for v in each),
    ]


@pytest.mark.parametrize("digits", [None, 25])
@pytest.mark.parametrize("name", PROBLEMS)
def test_a_solution_verifies_and_loads_whole(name, digits, path):
    solution = solve(PROBLEMS[name], digits=digits)
    solution.save(path)
    assert verify(read(path)).status == "verified"
    loaded = load(path, verify=False)
    facts = attrgetter("problem", "status", "digits", "certified", "surviving_digits", "redundant", "backend")
    assert facts(loaded) == facts(solution)
    for new, old in zip(every_number(loaded), every_number(solution), strict=True):
        assert type(new) is type(old)
        assert new == old or (digits and abs(new - old) <= abs(old) * 10**-digits)
    loaded.save(again := path.with_name("again.json"))
    assert verify(read(again)).status == "verified"
    assert read(again).claim.digits == solution.digits


@pytest.mark.parametrize("digits", [None, 30])
def test_bounds_hold_against_the_closed_form(digits, path):
    solve(Problem([0, 1], moments=["1/3"]), digits=digits).save(path)
    record, loaded = json.loads(path.read_text()), load(path)
    error = abs(WIDE.add(Decimal(record["multipliers"][0]), WIDE.ln(2)))
    assert 0 < error <= Decimal(record["errors"]["multipliers"][0]) < 10 ** -record["digits"] * 0.69
    for text, true in zip(record["probabilities"], [Fraction(2, 3), Fraction(1, 3)]):
        assert abs(Fraction(text) - true) <= Fraction(record["errors"]["probabilities"]) * Fraction(text)
    with mpmath.workdps(200):
        assert abs(loaded.multipliers[0] + mpmath.log(2)) <= loaded.errors.multipliers[0]


def test_more_digits_than_python_converts(path):
    solve(DIE, digits=5000).save(path)
    assert load(path).digits == 5000
    assert len(json.loads(path.read_text())["entropy"]) == 5002


@pytest.mark.parametrize("digits", [None, 10])
def test_the_multipliers_in_a_file_rebuild_the_law(digits, path):
    problem = PROBLEMS["finite-bimodal-32"]
    solve(problem, digits=digits).save(path)
    record = json.loads(path.read_text())
    with mpmath.workdps(100):
        polynomial = [*map(mpmath.mpf, reversed(record["multipliers"])), -mpmath.mpf(record["log_partition"])]
        rebuilt = [float(mpmath.exp(mpmath.polyval(polynomial, int(point)))) for point in problem.support]
    np.testing.assert_allclose(rebuilt, list(map(float, record["probabilities"])), rtol=1e-8)


@pytest.mark.parametrize(
    "problem",
    [
        Problem(range(1, 7), moments=[3.5, 12.3]),
        Problem(range(1, 7), {"ln(x)": (2, None)}),
        Problem(range(4), moments=[2.5], prior=[1, 1, 1, 0]),
        Problem(Interval(0, 1), moments=[0.5, 0.3, 0.1]),
    ],
)
def test_a_witness_verifies_and_loads_whole(problem, path):
    with pytest.raises(InfeasibleError) as raised:
        solve(problem)
    save(raised.value, path)
    loaded = load(path)
    assert (loaded.problem, loaded.witness, str(loaded)) == (problem, raised.value.witness, str(raised.value))
    for constant in "-1000", "1000":
        change = setting("witness", "constant", to=constant)
        assert verify(read(tampered(path, raised.value, change))).status == "failed"


def last_digit(text):
    return text[:-1] + str((int(text[-1]) + 2) % 10)


LIES = {
    "multiplier": setting("multipliers", 0, to=last_digit),
    "multiplier of 0": lambda r: (
        r["multipliers"].__setitem__(0, "0"),
        r["errors"].update(multipliers=["1"]),
    ),
    "ln Omega": setting("log_partition", to=last_digit),
    "entropy": setting("entropy", to=last_digit),
    "objective": setting("objective", to=last_digit),
    "probability": setting("probabilities", 5, to=lambda text: text[:-2] + last_digit(text[-2]) + text[-1]),
    "probability of 0": setting("probabilities", 0, to="0"),
    "bound": setting("errors", "entropy", to="1e-60"),
    "negative bound": setting("errors", "probabilities", to="-1"),
    "digits": setting("digits", to=35),
    "target": setting("problem", "constraints", 0, "target", to="4.50000000000000000000000000001"),
    "infeasible target": setting("problem", "constraints", 0, "target", to="7"),
    "point": setting("problem", "support", "coordinates", 0, 0, to="0"),
    "prior": setting("problem", "prior", to="2"),
    "proposal": setting("proposal", "multipliers", 0, to="0x1p0"),
    "precision": setting("proposal", "bits", to=20),
    "status": lambda r: [
        r.update(status="boundary"),
        *(each.update(multipliers=None, log_partition=None) for each in (r, r["errors"])),
    ],
    "false witness": setting("proposal", "witnesses", to=[{"constant": "9/2", "coefficients": ["-1"]}]),
    "false relation": setting(
        "proposal", "relations", to=[{"constraint": 0, "constant": "-9/2", "coefficients": ["1"]}]
    ),
}


@pytest.mark.parametrize("lie", LIES)
def test_every_lie_fails(lie, path):
    tampered(path, solve(DIE, digits=30), LIES[lie])
    assert verify(read(path)).status == "failed"
    with pytest.raises(InputError, match="fails verification"):
        load(path)


def test_an_assumption_cannot_change_what_the_text_says(path):
    def change(record):
        record["problem"]["constraints"][0]["observable"] = "Abs(x)"
        record["problem"]["symbols"] = [{"name": "x", "assumptions": {"positive": True}}]

    solution = solve(Problem([-1, 1, 2], moments=[1.5]), digits=10)
    assert verify(read(tampered(path, solution, change))).status == "failed"


def test_an_uncertified_file_is_undecided_without_a_proof_and_fails_if_wrong(path):
    useless = setting("proposal", "multipliers", 0, to="0x1p0")
    assert verify(read(tampered(path, solve(DIE), useless))).status == "undecided"
    wrong = setting("entropy", to="1.6135812")
    assert verify(read(tampered(path, solve(DIE), wrong))).status == "failed"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (setting("version", to=2), "later maxent-sym"),
        (lambda record: record.pop("errors"), "errors is missing"),
        (setting("entropy", to=1.6), "entropy is 1.6, and must be a string"),
        (setting("entropy", to="[1 +/- 5]"), "must be a decimal"),
        (setting("probabilities", 2, to="nan"), r"probabilities\[2\] is 'nan'"),
        (setting("probabilities", to=["1"]), "has 1 entries, and must have 6"),
        (setting("digits", to=10**9), "digits is 1000000000"),
        (setting("proposal", "bits", to=10**12), "proposal.bits"),
        (setting("proposal", "multipliers", 0, to="0x1p9999999"), "hexadecimal"),
        (setting("problem", "prior", to="__import__('os')"), "__import__"),
        (setting("problem", "prior", to="9**9**9**9"), "more than 100,000 digits"),
        (setting("problem", "support", "coordinates", 0, 0, to="2"), "repeated"),
        (setting("problem", "support", "coordinates", to=[]), "empty"),
        (setting("problem", "mass", to="-1"), "mass"),
    ],
)
def test_a_malformed_file_is_refused_by_name(change, message, path):
    with pytest.raises(InputError, match=message):
        load(tampered(path, solve(DIE, digits=10), change))


def test_an_estimate_on_a_box_is_saved_but_never_called_verified(path):
    solution = solve(Problem("Interval(0, 1)^2", {"x": 0.4, "x*y": 0.22}))
    solution.save(path)
    assert (str(load(path)), verify(read(path)).status) == (str(solution), "undecided")
    assert verify(read(tampered(path, solution, setting("certified", to=True)))).status == "failed"


def test_a_repeated_key_is_refused(path):
    solve(DIE, digits=10).save(path)
    path.write_text(path.read_text().replace('"entropy"', '"entropy": "7", "entropy"', 1))
    with pytest.raises(InputError, match="'entropy' is repeated"):
        load(path)


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    def interrupted(self, content):
        self.write_text("half")
        raise KeyboardInterrupt

    path.write_text("old")
    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        solve(DIE).save(path)
    assert [(each, each.read_text()) for each in path.parent.iterdir()] == [(path, "old")]


def test_files_of_format_1_verify_without_the_search():
    """These files were written once. They are never regenerated."""
    program = (
        "import sys, maxent_sym\n"
        "from maxent_sym.solution.references.layout import read\n"
        "from maxent_sym.solution.references.verification import verify\n"
        "for path in sys.argv[1:]: print(verify(read(path)).status); maxent_sym.load(path, verify=False)\n"
        "print([name for name in sys.modules if name.startswith('maxent_sym.numeric')])"
    )
    run = subprocess.run([sys.executable, "-c", program, *STORED], capture_output=True, text=True, timeout=120)
    assert len(STORED) >= 8
    assert run.stdout.splitlines() == ["verified"] * len(STORED) + ["[]"], run.stderr

"""Classic and hard problems with certified answers: one reference file each, and an index."""

import json
from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from math import comb
from pathlib import Path
from typing import NamedTuple

from maxent_sym import InfeasibleError, MaxEntError, Problem, Solution, load, solve
from maxent_sym.model.support import describe
from maxent_sym.solution.references.saving import reference_text
from maxent_sym.solution.report import decimal

DIGITS = 100
FOLDER = Path(__file__).parent / "catalogue"
DIE = range(1, 7)
INDEX = """\
# Catalogue of reference solutions

Each file holds an exact problem and its answer to {digits} certified digits, or a witness that it has none.
FLINT found the answers. On finite supports the mpmath backend found the same digits from the primal
equations. [The format](../../docs/formats.md) is plain JSON.

| File | Problem | Support | Status | Entropy, in nats |
| --- | --- | --- | --- | --- |
{rows}

Prove them again with `maxent-sym verify derivations/catalogue/*.json`, or
[grade a solver](../../docs/references.md) against one. `python -m derivations.regenerate` writes this folder.
"""


class Entry(NamedTuple):
    name: str
    about: str
    problem: Problem


def two_peaks(points: int, order: int) -> Problem:
    """The exact moments of two binomial peaks over a flat floor, on equally spaced points of [0, 1]."""
    n = points - 1
    weights = [
        Fraction(comb(n, i) * (6 * 3**i * 7 ** (n - i) + 3 * 8**i * 2 ** (n - i)), 10 ** (n + 1))
        + Fraction(1, 10 * points)
        for i in range(points)
    ]
    grid = [Fraction(i, n) for i in range(points)]
    return Problem(grid, moments=[sum(w * x**k for w, x in zip(weights, grid)) for k in range(1, order + 1)])


def entries() -> list[Entry]:
    spins = {"a": "1/5", "b": 0, "c": "-1/10", "a*b": "1/2", "b*c": "3/10", "a*c": "-1/10"}
    line = [Fraction(1, k + 2) + Fraction(1, 2 * k + 2) for k in range(1, 6)]
    return [
        Entry("die", "Jaynes's die, with mean 4.5", Problem(DIE, moments=["9/2"])),
        Entry(
            "die-with-prior",
            "The same mean, nearest to a prior that favours the five",
            Problem(DIE, moments=["9/2"], prior=[0.1, 0.1, 0.1, 0.1, 0.5, 0.1]),
        ),
        Entry(
            "die-ranges",
            "One range binds, and one is slack",
            Problem(DIE, {"x": (4.4, 4.6), "x^2": (10, 40)}),
        ),
        Entry(
            "kangaroos",
            "Two traits with known shares come out independent",
            Problem("Range(2)^2", {"blue": "1/3", "left": "1/4"}, variables="blue left"),
        ),
        Entry(
            "rotor",
            "Boltzmann's law for the levels of a rigid rotor",
            Problem(range(21), {"j*(j + 1)": 30}, prior="2*j + 1", variables="j"),
        ),
        Entry("zipf", "A power law on 100 ranks", Problem(range(1, 101), {"log(x)": 2})),
        Entry(
            "three-spins",
            "A frustrated Ising triangle",
            Problem(list(product((-1, 1), repeat=3)), spins, variables="a b c"),
        ),
        Entry("symmetric", "The odd multipliers are 0", Problem(range(-5, 6), moments=[0, 4, 0, 40])),
        Entry("near-the-edge", "A mean 1e-40 below the largest point", Problem(DIE, moments=["6 - 1e-40"])),
        Entry("two-peaks-32", "32 moments of two peaks", two_peaks(101, 32)),
        Entry("least-variance", "No multipliers exist", Problem(DIE, moments=["7/2", "25/2"])),
        Entry("too-little-variance", "Only the lattice forbids it", Problem(DIE, moments=["7/2", "123/10"])),
        Entry("discrete-normal", "Mean 3 and variance 4", Problem("Naturals0", moments=[3, 13])),
        Entry("line", "5 moments of the density x + 1/2", Problem("Interval(0, 1)", moments=line)),
        Entry(
            "ramp-16",
            "16 moments of the density 2x, which vanishes at an end",
            Problem("Interval(0, 1)", moments=[Fraction(2, k + 2) for k in range(1, 17)]),
        ),
        Entry(
            "von-mises",
            "A direction, with its mean cosine and sine",
            Problem("Interval(-pi, pi)", {"cos(x)": "1/2", "sin(x)": "1/4"}),
        ),
        Entry(
            "gamma",
            "Shape 1/2 and rate 2: the density is unbounded at 0",
            Problem("Interval(0, oo)", {"x": "1/4", "log(x)": "-EulerGamma - 3*log(2)"}),
        ),
        Entry("cauchy", "Tails too heavy for a mean", Problem("Reals", {"log(1 + x^2)": "2*log(2)"})),
        Entry("skew-kurtosis", "Skewness 1/2 and kurtosis 7/2", Problem("Reals", moments=[0, 1, "1/2", "7/2"])),
        Entry(
            "normal-as-quartic",
            "The top multiplier is 0, at the edge of its domain",
            Problem("Reals", moments=[0, 1, 0, 3]),
        ),
        Entry(
            "impossible-moments",
            "Each moment is possible alone",
            Problem("Interval(0, 1)", moments=["1/2", "3/10", "1/10"]),
        ),
    ]


def documents() -> Iterator[tuple[str, str]]:
    answers = [(entry, _answer(entry.problem)) for entry in entries()]
    for entry, answer in answers:
        yield (
            f"{FOLDER.name}/{entry.name}.json",
            _settled(FOLDER / f"{entry.name}.json", reference_text(answer)),
        )
    yield f"{FOLDER.name}/README.md", index(answers)


def index(answers: list[tuple[Entry, Solution | InfeasibleError]]) -> str:
    return INDEX.format(digits=DIGITS, rows="\n".join(_row(*pair) for pair in answers))


def _row(entry: Entry, answer: Solution | InfeasibleError) -> str:
    result = [answer.status, decimal(answer.entropy, 15)] if isinstance(answer, Solution) else ["infeasible", ""]
    cells = [
        f"[{entry.name}]({entry.name}.json)",
        entry.about,
        f"`{describe(entry.problem.support)}`",
        *result,
    ]
    return f"| {' | '.join(cells)} |"


def _answer(problem: Problem) -> Solution | InfeasibleError:
    try:
        solution = solve(problem, digits=DIGITS)
    except InfeasibleError as error:
        return error
    if not solution.certified:
        raise AssertionError(f"{problem} has no certificate.")
    if problem.is_finite:
        other = solve(problem, digits=DIGITS, backend="mpmath", formulation="primal")
        if _digits(other) != _digits(solution):
            raise AssertionError(f"The backends disagree on {problem}.")
    return solution


def _digits(solution: Solution) -> list[str]:
    numbers = [*(solution.multipliers or ()), *solution.probabilities, solution.entropy, solution.objective]
    return [decimal(each, DIGITS) for each in numbers]


def _settled(path: Path, text: str) -> str:
    """The stored text, if it is as good: a search's last bits, and so its bounds, vary between machines."""

    def facts(text: str) -> dict[str, object]:
        varying = ("errors", "proposal", "remarks", "witness")
        return {key: value for key, value in json.loads(text).items() if key not in varying}

    try:
        load(path)
    except MaxEntError:
        return text
    stored = path.read_text(encoding="utf-8")
    return stored if facts(stored) == facts(text) else text

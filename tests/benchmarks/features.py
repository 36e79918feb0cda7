"""Every other feature, through Python and the command line, at two sizes to show how its cost grows.

python -m tests.benchmarks.features [commands] [library]
"""

import subprocess
import sys
import tempfile
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import numpy as np

from maxent_sym import InfeasibleError, Problem, derive, load, solve
from tests.benchmarks.finite import bumps, moments_of
from tests.benchmarks.harness import best_time, duration, report

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def commands(folder):
    rows = np.random.default_rng(0).gamma(3, 10, 1_000_000).round(3)
    np.savetxt(folder / "large.csv", rows, "%.3f", header="minutes", comments="")
    for line in [
        "--help",
        f"solve {EXAMPLES}/die.toml --digits 50 -o {folder}/die.json",
        f"verify {folder}/die.json",
        f"derive -o {folder}/theorem.tex",
        f"check {EXAMPLES}/canonical.tex",
        f"fit {EXAMPLES}/commutes.csv --column minutes --order 8",
        f"fit {folder}/large.csv --order 8",
        f"fit {EXAMPLES}/ballots.csv --ising --columns A:F --plot {folder}/b.png -o {folder}/b.json",
    ]:
        call = [sys.executable, "-m", "maxent_sym", *line.split()]
        seconds, _ = best_time(lambda call=call: subprocess.run(call, capture_output=True, check=True), 2)
        report("maxent-sym " + line.replace(f"{EXAMPLES}/", "").replace(f"{folder}/", ""), seconds)


def refuse(problem):
    with suppress(InfeasibleError):
        solve(problem)
        raise AssertionError("the targets are infeasible")


def round_trip(size, folder):
    solution = solve(Problem(range(size), moments=moments_of(range(size), 4)))
    return lambda: (solution.save(folder / "saved.json"), load(folder / "saved.json"))


def library(folder):
    def solving(support, constraints=None, prior=None, order=0, shape=bumps, **options):
        moments = moments_of(support, order, shape) if order else None
        return lambda: solve(Problem(support, constraints, moments=moments, prior=prior), **options)

    def waves(count):
        return {f"cos({k}*x)": Fraction(1, 10 * k * k) for k in range(1, count + 1)}

    def steps():
        return {f"x < {k}/10": Fraction(k * k, 100) for k in range(1, 10)}

    def peaks(u):
        return np.exp(-200 * (u - 0.3) ** 2) + np.exp(-200 * (u - 0.7) ** 2) / 2

    def pair(n):
        return [Fraction(2 * n + 1, 2), Fraction(n * n + (n + 1) ** 2, 2)]

    rng, points = np.random.default_rng(0), (10_000, 100_000)
    for title, sizes, work in [
        ("distinct observables on 2,000 points", (20, 200), lambda m: solving(np.linspace(0, 6, 2000), waves(m))),
        ("log-normal points, order 4", points, lambda n: solving(rng.lognormal(0, 0.5, n), order=4)),
        ("points, two narrow peaks, order 24", points, lambda n: solving(rng.random(n), order=24, shape=peaks)),
        (
            "points, order 4, two multipliers near 1e-16",
            points,
            lambda n: solving(rng.random(n), order=4, shape=lambda u: np.exp(-20 * (u - 0.4) ** 2)),
        ),
        ("points, 9 quantiles", points, lambda n: solving(rng.random(n), steps())),
        ("points with a prior, order 8", points, lambda n: solving(range(n), prior="1/(100 + x)", order=8)),
        (
            "points with 3 ranges",
            points,
            lambda n: solving(range(n), {f"x^{k}": (0, (n // 3) ** k) for k in (1, 2, 3)}),
        ),
        ("points, boundary", points, lambda n: lambda: solve(Problem(range(n), moments=pair(n // 3)))),
        ("points, infeasible", points, lambda n: lambda: refuse(Problem(range(n), moments=[n // 3, 1]))),
        ("points, order 8, 30 digits", points, lambda n: solving(range(n), order=8, digits=30)),
        (
            "points, order 8, 30 digits, mpmath",
            (1000, 10_000),
            lambda n: solving(range(n), order=8, digits=30, backend="mpmath"),
        ),
        ("points, saved and verified", points, lambda n: round_trip(n, folder)),
        (
            "moments in LaTeX",
            (10, 100),
            lambda m: lambda: derive(Problem("Interval(0, 1)", moments=[Fraction(1, k + 2) for k in range(m)])).latex(),
        ),
        (
            "distinct floats averaged to order 8",
            (100_000, 1_000_000),
            lambda n: lambda: Problem.from_samples(rng.normal(size=n), 8),
        ),
    ]:
        small, large = (best_time(work(size), 1)[0] for size in sizes)
        print(f"{sizes[0]:,} and {sizes[1]:,} {title}".ljust(66), duration(small), "and", duration(large), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or ["commands", "library"]:
            {"commands": commands, "library": library}[part](Path(scratch))

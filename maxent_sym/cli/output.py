"""Printing a solution, and writing it to the files that a command was asked for."""

import csv
import io
import os
import shutil
from collections.abc import Callable, Collection, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from maxent_sym.cli.console import echo, echo_json
from maxent_sym.errors import InputError
from maxent_sym.model.files import write_atomically

if TYPE_CHECKING:
    from maxent_sym.solution.solution import Solution


def check_destinations(output: Path | None, plot: Path | None, formats: Collection[str] = ()) -> None:
    """Refuse, before any long work, a path that `write` could not use, or one outside `formats`."""
    if output is not None:
        _check_path(output, formats or _WRITERS, "-o")
        if output.suffix.lower() == ".pdf" and not shutil.which("pdflatex"):
            raise InputError(f"-o {output} needs pdflatex, which is not installed. Write a .tex file instead.")
    if plot is not None:
        from maxent_sym.solution.plots.figures import FORMATS as PLOT_FORMATS

        _check_path(plot, PLOT_FORMATS, "--plot")
        if not find_spec("matplotlib"):
            raise InputError('--plot needs Matplotlib. Install it with: pip install "maxent-sym[plot]"')


def present(
    solution: "Solution",
    *,
    as_json: bool = False,
    output: Path | None = None,
    plot: Path | None = None,
    extras: Mapping[str, Any] | None = None,
) -> None:
    """Print the solution, and then write its files. `extras` are further keys for the JSON."""
    if as_json:
        echo_json({**solution_record(solution), **(extras or {})})
    else:
        echo(str(solution))
    write(solution, output, plot)


def write(solution: "Solution", output: Path | None, plot: Path | None) -> None:
    if output is not None:
        _WRITERS[output.suffix.lower()](solution, output)
    if plot is not None:
        solution.plot(plot)


def solution_record(solution: "Solution") -> dict[str, Any]:
    from maxent_sym.model.spelling import spell
    from maxent_sym.solution.references.record import results

    return {
        **results(solution),
        "observables": [each.name for each in solution.problem.constraints],
        "mass": spell(solution.mass),
        "unique": solution.unique,
    }


def _check_path(path: Path, formats: Collection[str], option: str) -> None:
    if path.suffix.lower() not in formats:
        raise InputError(f"{option} {path} names no format. End it in one of: {', '.join(formats)}.")
    if not os.path.isdir(path.parent):
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    if os.path.isdir(path) or not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: it is a folder, or its folder is read-only. Choose another.")


def _write_table(solution: "Solution", path: Path) -> None:
    """One row per point of a finite support, and otherwise one per multiplier."""
    from maxent_sym.model.spelling import spell_column
    from maxent_sym.solution.references.record import decimals

    problem, numbers = solution.problem, decimals(solution)
    if numbers.probabilities is None:
        header = ["observable", "multiplier"]
        columns = [[inert(each.name) for each in problem.constraints], numbers.multipliers or []]
    else:
        header = [*(map(str, problem.variables) if problem.variables else ["label"]), "probability"]
        points = [*map(spell_column, problem.support.columns)] or [[*map(inert, problem.support.labels)]]
        columns = [*points, numbers.probabilities]
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([header, *zip(*columns)])
    write_atomically(path, table.getvalue())


def inert(label: object) -> str:
    """Spreadsheets run a cell that starts like a formula, unless a quote comes first."""
    return f"'{label}" if str(label).lstrip().startswith(("=", "+", "-", "@")) else str(label)


def _write_derivation(solution: "Solution", path: Path) -> None:
    from maxent_sym.symbolic.derivation import derive

    derive(solution.problem).save(path, solution)


_WRITERS: dict[str, Callable[["Solution", Path], None]] = {
    ".json": lambda solution, path: solution.save(path),
    ".csv": _write_table,
    ".txt": lambda solution, path: write_atomically(path, f"{solution}\n"),
    **dict.fromkeys((".tex", ".md", ".pdf"), _write_derivation),
}

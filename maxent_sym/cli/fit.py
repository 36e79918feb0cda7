"""`maxent-sym fit`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from maxent_sym.cli.console import echo, progress, reporting_errors
from maxent_sym.cli.output import check_destinations, present
from maxent_sym.errors import InputError, MaxEntError

if TYPE_CHECKING:
    from maxent_sym.model.empirical import Empirical
    from maxent_sym.model.problem import Problem

_SPARE_DIGITS = 100  # An average that must be rounded keeps this many digits more than the answer.


def command(
    data: Annotated[Path, typer.Argument(help="A CSV file with one row per observation.", readable=False)],
    column: Annotated[
        list[str] | None,
        typer.Option(
            "--column",
            "--columns",
            "-c",
            metavar="NAME",
            help="The column to fit. For several, repeat it, or give lists and ranges: a,b,V1:V16.",
        ),
    ] = None,
    order: Annotated[
        int | None, typer.Option("--order", "--moments", "-m", metavar="M", help="Fit all moments up to M.")
    ] = None,
    observable: Annotated[
        list[str] | None,
        typer.Option(metavar="EXPR", help="Fit this average too, as in 'log(x)'. It may be repeated."),
    ] = None,
    support: Annotated[
        str | None,
        typer.Option(
            metavar="SET",
            help="Such as '[0, 10]', '[0, oo)', Reals, Naturals0, 'Range(1, 7)', or observed for the values "
            "seen. Without it: the range of the data.",
        ),
    ] = None,
    prior: Annotated[str | None, typer.Option(metavar="EXPR", help="The prior q, as in '1/x'.")] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column that holds each row's count or weight.")
    ] = None,
    digits: Annotated[
        int | None, typer.Option(metavar="N", help="Certify N digits. Without it: floats, about 8 digits.")
    ] = None,
    ising: Annotated[bool, typer.Option("--ising", help="Fit a pairwise model to columns of two values each.")] = False,
    tolerance: Annotated[
        str | None, typer.Option(metavar="T", help="With --ising: let each average miss by T, or by auto.")
    ] = None,
    coding: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --ising: spin (-1 and +1) or binary (0 and 1).")
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --ising: exact, pseudolikelihood or montecarlo.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Also write a reference file (.json), a table (.csv) or the report (.txt).",
        ),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the law over the data (.png, .pdf or .svg).")
    ] = None,
) -> None:
    """Fit a distribution, or an Ising model, to data."""
    density_options = {"order": order, "observable": observable, "support": support, "prior": prior}
    ising_options = {"tolerance": tolerance, "coding": coding, "method": method}
    with reporting_errors(as_json=as_json):
        _protect(data, output, plot)
        if ising:
            _refuse(density_options, "does not go with --ising")
        else:
            _refuse(ising_options, "needs --ising")
            check_destinations(output, plot)
    if ising:
        from maxent_sym.cli.fit_ising import fit_ising

        return fit_ising(
            data,
            columns=column,
            weights=weights,
            digits=digits,
            as_json=as_json,
            output=output,
            plot=plot,
            **ising_options,
        )
    from maxent_sym.model.problem import Problem
    from maxent_sym.model.samples import MAX_ROUNDED_DIGITS, ROUNDED_DIGITS

    kept = min(max(ROUNDED_DIGITS, (digits or 0) + _SPARE_DIGITS), MAX_ROUNDED_DIGITS)
    with reporting_errors(as_json=as_json), progress(f"Reading {data}"):
        problem = Problem.from_samples(
            data,
            order,
            observables=observable,
            support=support,
            column=column,
            weights=weights,
            prior=prior,
            digits=kept,
        )
    return _fit(problem, digits, as_json, output, plot)


def _protect(data: Path, *destinations: Path | None) -> None:
    for path in destinations:
        if path is not None and os.path.exists(path) and os.path.exists(data) and path.samefile(data):
            raise InputError(f"Writing {path} would replace the data. Choose another name.")


def _refuse(options: dict[str, Any], fault: str) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"--{name} {fault}.")


def _fit(problem: "Problem", digits: int | None, as_json: bool, output: Path | None, plot: Path | None) -> None:
    from maxent_sym.solution.solve import solve

    assert problem.sample is not None
    extras = _record(problem, problem.sample) if as_json else {}
    with reporting_errors(as_json=as_json, extras=extras), progress("Solving"):
        try:
            solution = solve(problem, digits=digits)
        except MaxEntError:
            if not as_json:  # An error depends on the support as much as an answer does.
                echo("\n".join(problem.sample.notes) + "\n")
            raise
    with reporting_errors():  # If a file cannot be written, the JSON that was printed is already whole.
        present(solution, as_json=as_json, output=output, plot=plot, extras=extras)


def _record(problem: "Problem", sample: "Empirical") -> dict[str, Any]:
    from maxent_sym.model.spelling import spell
    from maxent_sym.model.support import describe

    return {
        "support": describe(problem.support),
        "targets": [spell(each.low) for each in problem.constraints],
        "columns": sample.names,
        "rows": sample.rows,
        "missing": sample.missing,
        "notes": sample.notes,
    }

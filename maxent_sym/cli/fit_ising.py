"""`maxent-sym fit DATA --ising`."""

import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from maxent_sym.cli.console import echo, echo_json, progress, reporting_errors
from maxent_sym.cli.output import check_destinations, inert
from maxent_sym.model.files import write_atomically

if TYPE_CHECKING:
    from maxent_sym.energy.ising import Ising


def fit_ising(
    path: Path,
    *,
    columns: Sequence[str] | None = None,
    weights: str | None = None,
    tolerance: str | None = None,
    digits: int | None = None,
    coding: str | None = None,
    method: str | None = None,
    as_json: bool = False,
    output: Path | None = None,
    plot: Path | None = None,
) -> None:
    """Fit, print and save. The seed is fixed, so that a command gives the same answer each time."""
    from maxent_sym.energy.ising import Ising
    from maxent_sym.energy.options import Coding, choice
    from maxent_sym.energy.reporting import report

    with reporting_errors(as_json=as_json):
        check_destinations(output, plot, (".json", ".csv", ".txt"))
        coding = choice(Coding, coding or Coding.SPIN, "coding")
        with progress(f"Fitting {path}"):
            model = Ising.fit(
                path,
                columns=columns or None,
                weights=weights,
                tolerance=tolerance,
                digits=digits,
                method=method or "auto",
                rng=0,
            )
            shown = report.record(model, coding) if as_json else report.text(model, coding)
        if isinstance(shown, str):
            echo(shown)
        else:
            echo_json(shown)
    with reporting_errors():  # The JSON on standard output is already whole.
        if output is not None:
            write_atomically(output, _content(model, coding, output.suffix.lower()))
        if plot is not None:
            model.plot(plot, coding=coding)


def _content(model: "Ising", coding: str, suffix: str) -> str:
    from maxent_sym.energy.reporting import report

    if suffix == ".json":
        return json.dumps(report.record(model, coding), indent=2) + "\n"
    if suffix == ".txt":
        return report.text(model, coding, whole=True) + "\n"
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(["parameter", "first", "second", "value"])
    for kind, first, second, value in report.parameter_rows(model, coding):
        writer.writerow([kind, inert(first), inert(second), report.full_number(model, value)])
    return table.getvalue()

"""`maxent-sym check FILE`."""

from pathlib import Path
from typing import Annotated

import typer

from maxent_sym.cli.console import Exit, echo, echo_json, progress, reporting_errors
from maxent_sym.errors import InputError


def command(
    file: Annotated[Path, typer.Argument(help="A derivation: LaTeX (.tex), Markdown (.md) or plain text.")],
    seconds: Annotated[float, typer.Option(help="The time allowed for each step.")] = 10.0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Also write the report to a .txt, .json, .md, .tex or .pdf file."),
    ] = None,
) -> None:
    """Prove or refute each step of a derivation.

    The exit status is 1 if a step is refuted, else 2 if a formula is unread, else 3 if a step is undecided.
    """
    from maxent_sym.audit.checking import check_file
    from maxent_sym.audit.report import as_record, as_text, render, require_format
    from maxent_sym.model.files import write_atomically

    with reporting_errors(as_json=as_json):
        if output:
            require_format(output.suffix)
            if output.exists() and file.exists() and output.samefile(file):
                raise InputError(f"{output} is the derivation itself. Write the report to another file.")
        with progress(f"Checking {file.name}"):
            report = check_file(file, seconds=seconds)
        counts = report.counts
        if not any(counts.values()):
            raise InputError(
                f"{file} holds no claim to check. Write one as an equation on its own line, or in LaTeX and "
                "Markdown as a displayed formula. An equation for a new name is a definition."
            )
        if output:
            write_atomically(output, render(report, output.suffix))
    if as_json:
        echo_json(as_record(report))
    else:
        echo(as_text(report))
    statuses = {"refuted": Exit.NO, "unread": Exit.BAD_INPUT, "undecided": Exit.UNDECIDED}
    raise typer.Exit(next((code for status, code in statuses.items() if counts[status]), Exit.YES))

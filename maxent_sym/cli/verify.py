"""`maxent-sym verify`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from maxent_sym.cli.console import Exit, echo, echo_json, error_record, exit_status, progress, reporting_errors
from maxent_sym.errors import InputError, MaxEntError
from maxent_sym.solution.references.caps import Caps

_EXITS = {"verified": Exit.YES, "failed": Exit.NO, "undecided": Exit.UNDECIDED}
_NUMBERS = "a file of numbers, or numbers separated by commas"


class Job(NamedTuple):
    file: Path
    caps: Caps | None


def command(
    files: Annotated[
        list[Path],
        typer.Argument(help="Reference files. To grade, one such or a problem file.", readable=False),
    ],
    multipliers: Annotated[
        str | None, typer.Option(metavar="VALUES", help=f"Grade these multipliers: {_NUMBERS}.")
    ] = None,
    probabilities: Annotated[
        str | None, typer.Option(metavar="VALUES", help=f"Grade these probabilities: {_NUMBERS}.")
    ] = None,
    sign: Annotated[
        int | None,
        typer.Option(metavar="+1|-1", help="The multipliers' sign convention. Without it: the better."),
    ] = None,
    digits: Annotated[
        float | None, typer.Option(metavar="N", help="When grading, exit with 1 unless N digits are right.")
    ] = None,
    trusted: Annotated[bool, typer.Option("--trusted", help="Lift the caps on time and memory.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON: an object, or for several files a list of them.")
    ] = False,
) -> None:
    """Prove every number in a reference file again, or grade another solver's answer."""
    with reporting_errors(as_json=as_json):
        if multipliers is not None or probabilities is not None:
            if len(files) > 1:
                raise InputError("An answer is graded against one problem. Give one file.")
            raise typer.Exit(_grade(files[0], multipliers, probabilities, sign, digits, trusted, as_json))
        if sign is not None or digits is not None:
            raise InputError("--sign and --digits are for grading. Add --multipliers or --probabilities.")
    raise typer.Exit(_verify_all([Job(file, None if trusted else Caps.of(file)) for file in files], as_json))


def _verify_all(work: list[Job], as_json: bool) -> Exit:
    """Each file is checked in a worker process, because only a process can be stopped at a cap."""
    from maxent_sym.cli.workers import as_finished

    records, worst = [], Exit.YES
    with closing(as_finished(_verify, work, 1)) as results:
        for job in work:
            with progress(f"Verifying {job.file}"):
                status, record = next(results)[1] or _past_the_caps(job)
            records.append({"file": str(job.file), **record})
            worst = max(worst, status)
            if status == Exit.BAD_INPUT:
                echo(record["message"], err=True)
            elif not as_json:
                echo(f"{job.file}: {record['status']}\n{record['message']}")
    if as_json:
        echo_json(records if len(records) > 1 else records[0])
    return worst


def _verify(job: Job) -> tuple[Exit, dict[str, Any]]:
    from maxent_sym.cli.workers import cap
    from maxent_sym.solution.references.layout import read
    from maxent_sym.solution.references.verification import verify

    if job.caps:
        cap(*job.caps)
    try:
        status, message = verify(read(job.file))
    except MemoryError:
        return _past_the_caps(job)
    except MaxEntError as error:
        return exit_status(error), error_record(error)
    return _EXITS[status], {"status": str(status), "message": message}


def _past_the_caps(job: Job) -> tuple[Exit, dict[str, Any]]:
    message = "The check stopped before it had an answer."
    if job.caps:
        seconds, size = job.caps
        message += f" It may take {seconds:,.0f} seconds and {size / 2**30:.0f} GB; --trusted lifts those caps."
    return Exit.UNDECIDED, {"status": "undecided", "message": message}


def _grade(
    file: Path,
    multipliers: str | None,
    probabilities: str | None,
    sign: int | None,
    digits: float | None,
    trusted: bool,
    as_json: bool,
) -> Exit:
    from maxent_sym.model.data.answer_file import read_numbers
    from maxent_sym.model.problem import Problem
    from maxent_sym.solution.grading.grade import grade
    from maxent_sym.solution.references.saving import load

    theirs = {"multipliers": multipliers, "probabilities": probabilities}
    numbers = {name: read_numbers(given, name) for name, given in theirs.items() if given is not None}
    with progress("Grading"):
        reference = load(file, trusted=trusted) if file.suffix.lower() == ".json" else Problem.from_file(file)
        if isinstance(reference, MaxEntError):
            raise reference
        mark = grade(reference, sign=sign, **numbers)
    if as_json:
        echo_json(mark.record())
    else:
        echo(str(mark))
    return Exit.YES if mark.digits >= (digits or 0) else Exit.NO

"""`maxent-sym solve`."""

import os
import traceback
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from maxent_sym.cli.console import Exit, echo, echo_json, error_record, exit_status, progress, reporting_errors
from maxent_sym.cli.output import check_destinations, solution_record, write
from maxent_sym.errors import InfeasibleError, InputError, MaxEntError, UndecidedError


class Job(NamedTuple):
    file: Path
    options: dict[str, Any]
    as_json: bool
    output: Path | None
    plot: Path | None


class Outcome(NamedTuple):
    """What is left to print of a job. A solution whose file could not be written has a complaint too."""

    status: Exit
    text: str = ""
    record: dict[str, Any] | None = None
    complaint: str = ""


def command(
    files: Annotated[list[Path], typer.Argument(help="Problem files, in TOML.", readable=False)],
    digits: Annotated[
        int | None, typer.Option(metavar="N", help="Certify N digits. Without it: floats, about 8 digits.")
    ] = None,
    formulation: Annotated[str, typer.Option(metavar="NAME", help="primal, dual or triple.")] = "dual",
    backend: Annotated[str | None, typer.Option(metavar="NAME", help="What searches: numpy, mpmath or flint.")] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON: an object, or for several files a list of them.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Also write a reference file (.json), a table (.csv), the report (.txt) or the derivation "
            "(.tex, .md, .pdf). {} stands for each problem file's name; a folder means FOLDER/{}.json.",
        ),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the law (.png, .pdf or .svg). {} as in -o.")
    ] = None,
    jobs: Annotated[int, typer.Option("--jobs", "-j", metavar="N", min=1, help="Solve N files at once.")] = 1,
) -> None:
    """Solve problems, in floats or to certified digits."""
    options = {"digits": digits, "formulation": formulation, "backend": backend}
    with reporting_errors(as_json=as_json):
        work = [Job(file, options, as_json, _for(file, output, ".json"), _for(file, plot, ".png")) for file in files]
        _check(work)
    if len(work) == 1:
        with progress(f"Solving {files[0]}"):
            outcome = _run(work[0])
        _print(outcome)
        if as_json:
            echo_json(outcome.record)
        raise typer.Exit(outcome.status)
    raise typer.Exit(_print_all(work, jobs, as_json))


def _for(file: Path, pattern: Path | None, default_format: str) -> Path | None:
    if pattern is None:
        return None
    if os.path.isdir(pattern):
        return pattern / f"{file.stem}{default_format}"
    return Path(str(pattern).replace("{}", file.stem))


def _check(work: Sequence[Job]) -> None:
    for job in work:
        check_destinations(job.output, job.plot)
    inputs = {os.path.realpath(job.file) for job in work}
    targets = Counter(os.path.realpath(path) for job in work for path in (job.output, job.plot) if path)
    for path, count in targets.items():
        if path in inputs:
            raise InputError(f"Writing {path} would replace a problem file. Choose another name.")
        if count > 1:
            raise InputError(
                f"{count} results would be written to {path}. Give a folder, or put {{}} in the name, "
                "where it stands for each problem file's own; those names must differ."
            )


def _run(job: Job) -> Outcome:
    try:
        return _solve(job)
    except MaxEntError as error:
        return _failure(error, job)
    except MemoryError:
        return _failure(UndecidedError("Memory ran out. Ask for fewer digits, or use fewer jobs."), job)
    except Exception:  # A fault of ours must not cost the other files their results, nor read as a no.
        return _failure(UndecidedError(f"This is a fault in maxent-sym.\n{traceback.format_exc()}"), job)


def _solve(job: Job) -> Outcome:
    from maxent_sym.model.problem import Problem
    from maxent_sym.solution.solve import solve

    try:
        solution = solve(Problem.from_file(job.file), **job.options)
    except InfeasibleError as error:
        if job.output and job.output.suffix.lower() == ".json":
            from maxent_sym.solution.references.saving import save

            try:
                save(error, job.output)
            except InputError as unwritten:
                return _failure(error, job)._replace(complaint=f"{error}\n{unwritten}")
        raise
    outcome = Outcome(Exit.YES, *(("", solution_record(solution)) if job.as_json else (str(solution), None)))
    try:
        write(solution, job.output, job.plot)
    except MaxEntError as error:
        return outcome._replace(status=exit_status(error), complaint=str(error))
    return outcome


def _failure(error: MaxEntError, job: Job) -> Outcome:
    return Outcome(exit_status(error), "", error_record(error) if job.as_json else None, str(error))


def _print(outcome: Outcome, heading: str = "") -> None:
    if outcome.text:
        echo(f"{heading}\n{outcome.text}\n" if heading else outcome.text)
    if outcome.complaint:
        echo(f"{heading}\n{outcome.complaint}\n" if heading else outcome.complaint, err=True)


def _print_all(work: Sequence[Job], jobs: int, as_json: bool) -> Exit:
    """Print the results in the order given, and return the greatest status. Ctrl-C loses none."""
    done: dict[int, Outcome] = {}
    printed = 0
    try:
        with closing(_outcomes(work, jobs)) as outcomes:
            while len(done) < len(work):
                with progress(f"Solving, with {len(done)} of {len(work)} files done"):
                    place, done[place] = next(outcomes)
                while printed in done:
                    printed += 1
                    _print(done[printed - 1], f"== {work[printed - 1].file}")
    finally:
        places = sorted(done)
        for place in places[printed:]:
            _print(done[place], f"== {work[place].file}")
        if as_json:
            echo_json([{"file": str(work[place].file), **(done[place].record or {})} for place in places])
    return max(outcome.status for outcome in done.values())


def _outcomes(work: Sequence[Job], jobs: int) -> Generator[tuple[int, Outcome]]:
    from maxent_sym.cli.workers import as_finished

    if jobs == 1:
        yield from enumerate(map(_run, work))
        return
    died = UndecidedError("The process that solved it was killed, perhaps for memory. Use fewer jobs.")
    with closing(as_finished(_run, work, jobs)) as results:
        for place, outcome in results:
            yield place, outcome or _failure(died, work[place])

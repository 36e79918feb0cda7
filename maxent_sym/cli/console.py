"""What every command shares: exit statuses, error reports and the progress display."""

import json
import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

import typer

from maxent_sym.errors import InfeasibleError, InputError, MaxEntError, NoMaximizerError, UndecidedError
from maxent_sym.model.text import printable


class Exit(IntEnum):
    YES = 0
    NO = 1
    BAD_INPUT = 2
    UNDECIDED = 3


def exit_status(error: MaxEntError) -> Exit:
    if isinstance(error, InputError):
        return Exit.BAD_INPUT
    return Exit.UNDECIDED if isinstance(error, UndecidedError) else Exit.NO


def echo(text: str, *, err: bool = False) -> None:
    """Print lines as plain text: no markup is read and no control character reaches the terminal."""
    typer.echo("\n".join(map(printable, text.split("\n"))), err=err)


def echo_json(record: object) -> None:
    typer.echo(json.dumps(record, indent=2))


def error_record(error: MaxEntError) -> dict[str, Any]:
    record = {"status": "undecided", "error": type(error).__name__, "message": str(error)}
    if isinstance(error, InfeasibleError):
        from maxent_sym.model.spelling import spell

        return {**record, "status": "infeasible", "witness": spell(error.witness)}
    if isinstance(error, NoMaximizerError):
        supremum = None if error.supremum is None else str(error.supremum)
        return {**record, "status": "no maximizer", "supremum": supremum}
    return {**record, "status": "bad input"} if isinstance(error, InputError) else record


@contextmanager
def reporting_errors(*, as_json: bool = False, extras: Mapping[str, Any] | None = None) -> Iterator[None]:
    """Turn this package's errors into a message and an exit status. `extras` are further keys for the JSON."""
    try:
        yield
    except MaxEntError as error:
        if as_json:
            echo_json({**error_record(error), **(extras or {})})
        echo(str(error), err=True)
        raise typer.Exit(exit_status(error)) from None


@contextmanager
def progress(title: str) -> Iterator[None]:
    """In a terminal, show a spinner with the latest message that the package logged at level INFO."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.text import Text

    logger = logging.getLogger("maxent_sym")
    with Console(stderr=True).status(Text(printable(title))) as status:

        class Latest(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                status.update(Text(printable(f"{title}: {record.getMessage()}")))

        handler, level = Latest(), logger.level
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        try:
            yield
        finally:
            logger.removeHandler(handler)
            logger.setLevel(level)

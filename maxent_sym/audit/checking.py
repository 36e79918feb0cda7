"""Checking every claim of a derivation."""

import logging
from dataclasses import replace
from pathlib import Path

from maxent_sym.audit.reading import LANGUAGES, read_steps
from maxent_sym.audit.steps import Kind, Report, Step
from maxent_sym.errors import InputError
from maxent_sym.model.files import PathLike, read_text
from maxent_sym.model.text import quoted
from maxent_sym.proof.check import SECONDS, check, time_limit
from maxent_sym.proof.verdict import Status, Verdict

MAX_BYTES = 1_000_000

_LANGUAGE_OF = {".tex": "latex", ".ltx": "latex", ".md": "markdown", ".markdown": "markdown"}
_INCOMPLETE = "It fails as read, but it may rest on a declaration, definition or hypothesis that was not read."


def check_file(path: PathLike, *, seconds: float = SECONDS) -> Report:
    """Check a derivation: LaTeX if its name ends in .tex, Markdown if in .md, and otherwise plain text."""
    language = _LANGUAGE_OF.get(Path(path).suffix.lower(), "text")
    return check_text(read_text(path, max_bytes=MAX_BYTES), language, name=Path(path).name, seconds=seconds)


def check_text(source: str, language: str = "text", *, name: str = "derivation", seconds: float = SECONDS) -> Report:
    """Check each claim within `seconds`.

    >>> check_text("positive t\\nlog(t^2) = 2*log(t) = log(2*t)").summary()
    '1 proved, 1 refuted, 0 undecided, 0 unread'
    """
    if language not in LANGUAGES:
        raise InputError(f"The language is {quoted(language)}. Choose one of {', '.join(LANGUAGES)}.")
    seconds = time_limit(seconds)
    return Report(name, tuple(_checked(step, seconds) for step in read_steps(source, language)))


def _checked(step: Step, seconds: float) -> Step:
    if step.kind is not Kind.CLAIM:
        return step
    logging.getLogger(__name__).info("line %d", step.line)
    try:
        verdict = check(step.formula, hypotheses=step.hypotheses, definitions=dict(step.definitions), seconds=seconds)
    except InputError as error:
        return replace(step, kind=Kind.UNREAD, text=str(error).rstrip("."), remarks=())
    if verdict.status is Status.REFUTED and not step.is_complete:
        verdict = Verdict(Status.UNDECIDED, hint=_INCOMPLETE)
    return replace(step, verdict=verdict, remarks=() if verdict else step.remarks)

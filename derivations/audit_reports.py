"""The reports on the derivations in audit/."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from maxent_sym.audit.checking import check_file
from maxent_sym.audit.report import as_document
from maxent_sym.audit.steps import Report
from maxent_sym.notation.typeset.markdown import as_markdown

# Ample, so that a report does not depend on the speed of the machine.
_SECONDS = 300


@cache
def reports() -> tuple[Report, ...]:
    sources = sorted((Path(__file__).parent / "audit").glob("*.txt"))
    return tuple(check_file(source, seconds=_SECONDS) for source in sources)


def documents() -> Iterator[tuple[str, str]]:
    """The path of each report, relative to derivations/, and its text."""
    for report in reports():
        yield f"audit/{Path(report.name).stem}.md", as_markdown(as_document(report))

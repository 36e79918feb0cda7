"""The layout of a CSV file as people save it: its separator, title lines, header and number format."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from maxent_sym.errors import InputError
from maxent_sym.model.text import quoted

MISSING = frozenset({"", "na", "n/a", "nan", "null", "<na>", "#n/a", "?", ".", "-", "--", "–", "—"})
_SAMPLE_ROWS = 200
_SPACERS = " '’\u00a0\u202f\u2009"


def _number(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_SPACERS}]\d{{3}})+)"
    return re.compile(rf"[-+−]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][-+]?\d+)?", re.ASCII)


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
"""A number, by its decimal mark. The other mark may group thousands."""

TO_PLAIN = {
    mark: str.maketrans({mark: ".", "−": "-"} | dict.fromkeys(other + _SPACERS)) for mark, other in (".,", ",.")
}


class Grid(NamedTuple):
    """The cells below the header, by column, and the line of the file on which each row ends."""

    header: list[str]
    columns: list[list[str]]
    lines: list[int]
    separator: str


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in NUMBER.values())


def split(text: str, source: str) -> Grid:
    """The table in `text`. Empty rows and title lines are skipped, and absent names are empty."""
    sample = list(islice((line for line in io.StringIO(text) if line.strip()), _SAMPLE_ROWS))
    try:
        return _grid(text, _separator(sample), source)
    except csv.Error as error:
        raise InputError(f"{source} is not valid CSV: {error}. Look for an unclosed quote.") from None


def _separator(sample: list[str]) -> str:
    """The mark that splits most lines into the same number of cells."""
    lines = [line.strip(" \n") for line in sample if not line.startswith("#")]
    if _is_one_column(lines):
        return "\t"

    def agreement(mark: str) -> int:
        widths = Counter(map(len, csv.reader(lines, delimiter=mark, skipinitialspace=True)))
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max("\t;|,", key=agreement)
    if 3 * agreement(best) > len(lines):
        return best
    return " " if 2 * agreement(" ") > len(lines) else ","


def _is_one_column(lines: list[str]) -> bool:
    """Whether this is a single name above numbers, whose commas and spaces then separate no cells."""
    start = next((i for i, line in enumerate(lines) if is_number(line)), 0)
    name, body = lines[start - 1] if start else "", lines[start:]
    if not all(is_number(line) or line.lower() in MISSING for line in body):
        return False
    return not re.search("[,;\t|]", name) and (start > 0 or not all(re.search("[, ]", x) for x in body))


def _grid(text: str, separator: str, source: str) -> Grid:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    filled = ((reader.line_num, row) for row in reader if "".join(row).strip())
    top = list(islice(filled, _SAMPLE_ROWS))
    if not top:
        raise InputError(f"{source} is empty. It needs one row for each observation.")
    header, start = _header([(line, [cell.strip() for cell in row]) for line, row in top])
    width = len(header)
    cells: list[str] = []
    lines = []
    for rows in (top[start:], filled):
        for line, row in rows:
            if len(row) != width:
                if row[0].startswith(("#", "```")):
                    continue
                if "".join(row[width:]).strip():
                    raise InputError(
                        f"Line {line} of {source} has {len(row)} cells, but the table has {width} columns. "
                        f"Put quotes around any cell that contains {quoted(separator)}."
                    )
                row = (row + [""] * width)[:width]
            cells += row
            lines.append(line)
    if lines and re.fullmatch(r"(grand )?totals?:?|sum:?", cells[-width].strip().lower()):
        raise InputError(f"Line {lines[-1]} of {source} holds totals, not an observation. Delete that line.")
    return Grid(header, [cells[j::width] for j in range(width)], lines, separator)


def _header(top: list[tuple[int, list[str]]]) -> tuple[list[str], int]:
    """The names of the columns, and the index of the first row of data."""
    rows = [row for _, row in top]
    used = sorted(sum(map(bool, row)) for row in rows)[len(rows) // 2]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    for i, row in enumerate(rows):
        below = rows[i + 1 :]
        if not _names_columns(row, below):
            if not row[0].startswith("#") and (2 * len(row) > width or _repeats(row[0], 0, below)):
                return [""] * max(width, len(row)), i
            continue
        # In a single column a title and a name look alike, but a faulty first value is no name.
        is_name = used == 1 and bool(below) and re.fullmatch(r"(?!inf)[^\W\d](?!.* [\d.,]+$).*", below[0][0], re.I)
        set_apart = is_name or (bool(below) and (top[i + 1][0] > top[i][0] + 1 or row[0].startswith("#")))
        if set_apart and _names_columns(below[0], below[1:]):
            continue
        if row[0] == "#" and len(row) > width:
            row = row[1:]
        if 2 * (sum(map(bool, row)) + (not row[0])) > used:
            # R leaves out the name of its column of row labels, and NumPy writes the header as a comment.
            labels = [""] if len(row) == width - 1 and all(r[-1] for r in below) else []
            names = [*labels, row[0].removeprefix("# "), *row[1:]]
            return names + [""] * (width - len(names)), i + 1
    return [""] * width, len(rows)


def _repeats(cell: str, j: int, below: Sequence[list[str]]) -> bool:
    return any(row[j : j + 1] == [cell] for row in below)


def _names_columns(row: list[str], below: Sequence[list[str]]) -> bool:
    """Whether the row is unlike those below it: words above numbers, or words that never come again."""
    numbering = [cell for cell in row if cell]
    if len(numbering) > 2 and numbering == [str(j) for j in range(len(numbering))]:
        return True
    words = [(j, cell) for j, cell in enumerate(row) if cell.lower() not in MISSING and not is_number(cell)]
    novel = [j for j, cell in words if not _repeats(cell, j, below)]
    if 2 * len(novel) > len(numbering):
        return True
    columns = ([r[j] for r in below if j < len(r) and r[j].lower() not in MISSING] for j in novel)
    return any(2 * sum(map(is_number, column)) > len(column) for column in columns)

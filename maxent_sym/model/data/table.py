"""Users' data as named columns, from a CSV file, an array, a mapping of columns or a DataFrame."""

import io
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from operator import length_hint
from typing import Any

import numpy as np

from maxent_sym.errors import InputError
from maxent_sym.model.data.delimited import MISSING, NUMBER, TO_PLAIN, is_number, split
from maxent_sym.model.files import read_text
from maxent_sym.model.text import quoted

MAX_FILE_BYTES = 500_000_000
_PLAIN = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)


@dataclass(frozen=True, eq=False)
class Column:
    """Row `i` holds `levels[codes[i]]`, and is missing where `codes[i]` is -1.

    Levels are the cells as given, each once: text from a file, numbers or labels from memory.
    """

    name: str
    levels: Sequence[Any]
    codes: np.ndarray
    lines: np.ndarray | None = None
    separator: str = ","

    def place(self, level: int) -> str:
        """Where a level first occurs, for a message."""
        row = int(np.argmax(self.codes == level))
        where = f"row {row} (counting from 0)" if self.lines is None else f"line {self.lines[row]}"
        return f"{where} of column {quoted(self.name)}"

    @cached_property
    def numbers(self) -> Sequence[Any]:
        """The levels with nothing rounded: text as plain decimals such as `"-1234.5"`, numbers as given."""
        texts = [level for level in self.levels if isinstance(level, str)]
        if all(map(_PLAIN.fullmatch, texts)) and not (self.separator == ";" and self._either_mark(texts)):
            return self.levels
        table = TO_PLAIN[self._decimal_mark(texts)]
        return [level.translate(table) if isinstance(level, str) else level for level in self.levels]

    def floats(self) -> np.ndarray:
        """One finite float for each row, or NaN where the cell is missing."""
        numbers = self.numbers
        try:
            values = np.fromiter(map(float, numbers), float, len(numbers))
        except (TypeError, ValueError, OverflowError):
            values = np.array(list(map(_float, numbers)))
        for level in np.flatnonzero(~np.isfinite(values))[:1]:
            raise self._not_a_number(int(level))
        return np.append(values, np.nan)[self.codes]

    def take(self, rows: np.ndarray) -> "Column":
        """The column at these rows, with only the levels that still occur."""
        codes = self.codes[rows]
        kept = np.flatnonzero(np.bincount(codes + 1, minlength=len(self.levels) + 1)[1:])
        renumber = np.full(len(self.levels) + 1, -1)
        renumber[kept] = np.arange(len(kept))
        lines = None if self.lines is None else self.lines[rows]
        return replace(self, levels=[self.levels[k] for k in kept.tolist()], codes=renumber[codes], lines=lines)

    @staticmethod
    def _either_mark(texts: list[str]) -> str | None:
        """A cell such as 1,234 whose value depends on a decimal mark that no cell settles."""
        if all(pattern.fullmatch(text) for text in texts for pattern in NUMBER.values()):
            return next((text for text in texts if "." in text or "," in text), None)
        return None

    def _decimal_mark(self, texts: list[str]) -> str:
        usual = "," if self.separator == ";" else "."
        doubtful = self._either_mark(texts)
        if doubtful is not None and usual not in doubtful:
            raise InputError(
                f"{quoted(doubtful)} on {self.place(self.levels.index(doubtful))} could be a decimal or a "
                "number of thousands. Save the file without thousands separators, and with decimal "
                f"{'commas' if usual == ',' else 'points'}."
            )
        misfits = []
        for mark in sorted(NUMBER, key=usual.__ne__):
            misfits.append([text for text in texts if not NUMBER[mark].fullmatch(text)])
            if not misfits[-1]:
                return mark
        raise self._not_a_number(self.levels.index(min(misfits, key=len)[0]))

    def _not_a_number(self, level: int) -> InputError:
        cell = self.levels[level]
        mixed = isinstance(cell, str) and is_number(cell) and "e" not in cell.lower()
        fault = "has another decimal mark than the rest" if mixed else "is not a finite number"
        return InputError(f"{quoted(cell)} on {self.place(level)} {fault}. Correct it, or leave the cell empty.")


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length. `named` is false if the data had no names, and they are x1, x2, ...

    `row_labels` is the index of a DataFrame or a Series.
    """

    names: tuple[str, ...]
    cells: tuple[Any, ...]
    named: bool = True
    lines: np.ndarray | None = None
    separator: str = ","
    row_labels: Any = None

    def __len__(self) -> int:
        return len(self.cells[0])

    def index(self, key: object) -> int:
        """The position of the column with this name, whatever its case. Other integers count from 0."""
        name = str(key).strip()
        for fold in (str, str.casefold):
            found = [j for j, other in enumerate(self.names) if fold(other) == fold(name)]
            if len(found) > 1:
                raise InputError(f"{len(found)} columns are named {quoted(name)}. Give each its own name.")
            if found:
                return found[0]
        if isinstance(key, int | np.integer) and not isinstance(key, bool) and 0 <= key < len(self.names):
            return int(key)
        hint = "".join(f" Did you mean {quoted(near)}?" for near in get_close_matches(name, self.names, 1))
        raise InputError(f"There is no column {quoted(key)}. The columns are {quoted(list(self.names), 300)}.{hint}")

    def positions(self, keys: Any) -> list[int]:
        """The columns meant by one key or several."""
        listed = keys if np.iterable(keys) and not isinstance(keys, str) else [keys]
        return [j for key in listed for j in self._meant_by(key)]

    def _meant_by(self, key: Any) -> list[int]:
        """A name, a position, a list `a,b` or a range `a:b` that includes both ends."""
        is_name = not isinstance(key, str) or key.strip().casefold() in map(str.casefold, self.names)
        if is_name or not {",", ":"} & set(key):
            return [self.index(key)]
        if "," in key:
            return self.positions(filter(str.strip, key.split(",")))
        first, last = map(self.index, key.split(":", 1))
        step = 1 if first <= last else -1
        return list(range(first, last + step, step))

    def all_but(self, position: int | None) -> list[int]:
        """The other columns. A nameless one among named ones holds row labels, and is left out too."""
        return [j for j, name in enumerate(self.names) if name and j != position]

    def column(self, key: object) -> Column:
        return self.at(self.index(key))

    def at(self, position: int) -> Column:
        levels, codes = _factor(self.cells[position])
        return Column(self.names[position], levels, codes, self.lines, self.separator)

    def weights_position(self, weights: Any) -> int | None:
        """The column that holds the weights, if they are given by its name, or as a Series taken from it."""
        if isinstance(weights, str):
            return self.index(weights)
        name = getattr(weights, "name", None)
        if not isinstance(name, str) or name not in self.names or len(self.names) == 1:
            return None
        own, given = self.cells[self.names.index(name)], _array(_aligned(weights, self.row_labels, "the weights"))
        (levels, codes), (given_levels, given_codes) = _factor(own), _factor(given)
        same = np.asarray(own).dtype == given.dtype and levels == given_levels and np.array_equal(codes, given_codes)
        return self.names.index(name) if same else None

    def weights(self, weights: Any) -> Column:
        """The weights of the rows, given as a column's name or as one number for each row."""
        if isinstance(weights, str):
            column = self.column(weights)
        else:
            cells = _array(_aligned(weights, self.row_labels, "the weights"))
            if cells.ndim != 1:
                raise InputError(f"The weights are {quoted(weights)}. Give a column's name, or a list of numbers.")
            if len(cells) != len(self):
                raise InputError(f"There are {len(cells)} weights for {len(self)} rows. Give one for each.")
            column = Column("weights", *_factor(cells))
        for row in np.flatnonzero(column.floats() < 0)[:1]:
            level = column.codes[row]
            raise InputError(
                f"The weight {quoted(column.levels[level])} on {column.place(level)} is negative. "
                "Weights count observations, so they must be 0 or more."
            )
        return column


def complete(columns: Sequence[Column]) -> tuple[list[Column], int]:
    """The columns at the rows where none is missing, and the number of rows left out."""
    present = np.logical_and.reduce([column.codes >= 0 for column in columns])
    if not present.any():
        emptiest = min(columns, key=lambda column: np.count_nonzero(column.codes >= 0))
        raise InputError(
            f"Every row has a missing value, most often in column {quoted(emptiest.name)}. Choose other columns."
        )
    left_out = len(present) - int(np.count_nonzero(present))
    return [column.take(present) if left_out else column for column in columns], left_out


def read_table(data: Any) -> Table:
    """The table in a CSV file (given by its path), a sequence or array, a mapping of columns or a DataFrame.

    >>> table = read_table({"price": ["1,5", "", "2,25", "1,5"]})
    >>> (price,), left_out = complete([table.column("price")])
    >>> price.numbers, price.codes.tolist(), left_out
    (['1.5', '2.25'], [0, 1, 0], 1)
    """
    if isinstance(data, Table):
        return data
    table = _from_file(data) if isinstance(data, str | os.PathLike) else _from_memory(data)
    lengths = {len(cells) for cells in table.cells}
    if len(lengths) > 1:
        raise InputError(f"The columns have different lengths, {quoted(sorted(lengths))}. Make them equal.")
    if not any(lengths):
        raise InputError("The data have no rows. Give one row for each observation.")
    return table


def _from_file(path: Any) -> Table:
    grid = split(read_text(path, max_bytes=MAX_FILE_BYTES), str(path))
    named = any(grid.header)
    # A column with neither a name nor a value is only a spreadsheet's margin.
    kept = [(name, cells) for name, cells in zip(grid.header, grid.columns) if name or any(map(str.strip, cells))]
    names = tuple(name or ("" if named else f"x{j + 1}") for j, (name, _) in enumerate(kept))
    return Table(names, tuple(cells for _, cells in kept), named, np.array(grid.lines), grid.separator)


def _from_memory(data: Any) -> Table:
    if isinstance(data, io.IOBase):
        raise InputError("The data are an open file. Give its path instead.")
    if hasattr(data, "columns"):
        data = {name: data[name] for name in data.columns}
    elif getattr(data, "ndim", None) == 1 and isinstance(getattr(data, "name", None), str):
        data = {data.name: data}
    elif getattr(getattr(data, "dtype", None), "names", None):
        data = {name: data[name] for name in data.dtype.names}
    if hasattr(data, "items") and not hasattr(data, "ndim"):
        labels = max((_row_labels(cells) for _, cells in data.items()), key=length_hint, default=None)
        columns = tuple(_array(_aligned(cells, labels, f"column {quoted(name)}")) for name, cells in data.items())
        for name, cells in zip(data, columns):
            if cells.ndim != 1:
                raise InputError(f"Column {quoted(name)} is not one list of values, or its name is used twice.")
        return Table(tuple(str(name).strip() for name in data), columns, row_labels=labels)
    array = _array(data)
    ragged = array.dtype == object and any(isinstance(x, list | tuple | np.ndarray) for x in array.flat[:1])
    if array.ndim not in (1, 2) or ragged:
        raise InputError(
            f"Cannot read {quoted(data)} as a table. Give a CSV file's path, rows of equal length, "
            "a mapping of columns or a DataFrame."
        )
    columns = tuple(array.T) if array.ndim == 2 else (array,)
    return Table(tuple(f"x{j + 1}" for j in range(len(columns))), columns, named=False, row_labels=_row_labels(data))


def _row_labels(cells: Any) -> Any:
    return cells.index if hasattr(cells, "reindex") and hasattr(cells, "index") else None


def _aligned(cells: Any, labels: Any, what: str) -> Any:
    """A Series in the order of the data's index, as pandas itself would match them."""
    own = _row_labels(cells)
    if own is None or labels is None or own.equals(labels):
        return cells
    if not own.is_unique or (rows := own.get_indexer(labels)).min(initial=0) < 0:
        raise InputError(
            f"The index of {what} does not match that of the data. "
            "Give them the same index or, to match rows by position, pass .to_numpy()."
        )
    return cells.take(rows)


def _array(cells: Any) -> np.ndarray:
    """An array that rounds nothing: Python's own numbers stay objects, and masked cells become `None`."""
    if isinstance(cells, np.ma.MaskedArray):
        return np.array(cells.tolist(), dtype=object)
    if hasattr(cells, "toarray"):
        return cells.toarray()
    if hasattr(cells, "__array__"):
        array = np.asarray(cells)
        # pandas turns whole numbers into floats if one is missing.
        rounded = array.dtype.kind == "f" and getattr(getattr(cells, "dtype", None), "kind", "f") in "iu"
        return np.asarray(cells, dtype=object) if rounded else array
    return np.array(list(cells) if isinstance(cells, Iterable) else cells, dtype=object)


def _factor(cells: Any) -> tuple[list[Any], np.ndarray]:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        values, codes = np.unique(cells, return_inverse=True)
        if len(values) and np.isnan(values[-1]):
            values, codes = values[:-1], np.where(codes == len(values) - 1, -1, codes)
        if values.dtype.kind == "f" and values.itemsize < 8:
            values = values.astype(str).astype(float)  # A float32 means the short decimal that it prints as.
        return values.tolist(), codes
    cells = cells.tolist() if isinstance(cells, np.ndarray) else cells
    try:
        code_of = dict.fromkeys(cells, -1)
    except TypeError:
        raise InputError("A cell holds a list or the like. Give rows of equal length, of plain values.") from None
    missing = MISSING - {"-"} if "+" in code_of else MISSING
    levels: dict[Any, int] = {}
    for cell in code_of:
        if isinstance(cell, str):
            if (text := cell.strip()).lower() not in missing:
                code_of[cell] = levels.setdefault(text, len(levels))
        elif cell is not None and str(cell != cell) == "False":  # Neither NaN nor pandas's NA.
            level = float(str(cell)) if isinstance(cell, np.float32 | np.float16) else cell
            code_of[cell] = levels.setdefault(level, len(levels))
    return list(levels), np.fromiter(map(code_of.__getitem__, cells), np.intp, len(cells))


def _float(number: Any) -> float:
    try:
        return float(number)
    except (TypeError, ValueError, OverflowError):
        return np.nan

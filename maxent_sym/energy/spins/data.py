"""Users' two-valued data as patterns of spins."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxent_sym.energy.spins.quadratic import codes, cube
from maxent_sym.errors import InputError
from maxent_sym.model.data.delimited import is_number
from maxent_sym.model.data.table import Column, Table, complete, read_table
from maxent_sym.model.text import quoted

MAX_SPINS = 1000
_DOWN = frozenset({"n", "no", "nay", "f", "false", "off", "down", "absent", "against", "fail", "low", "-"})
_UP = frozenset({"y", "yes", "yea", "aye", "t", "true", "on", "up", "present", "for", "pass", "high", "+"})
_COUNT_NAMES = frozenset({"count", "counts", "weight", "weights", "freq", "frequency"})

Labels = tuple[Any, Any]
"""The values coded as -1 and +1. One is `None` if the data never show it."""


@dataclass(frozen=True, eq=False)
class SpinData:
    """The distinct complete rows of positive weight. Kept row `k` is `patterns[pattern_of[k]]`."""

    names: tuple[str, ...]
    labels: tuple[Labels, ...]
    patterns: np.ndarray
    pattern_of: np.ndarray
    weights: Column | None
    left_out: int
    unused_counts: str | None = None


def check_spin_count(n: int) -> None:
    if n > MAX_SPINS:
        raise InputError(
            f"There are {n:,} spins, and the limit is {MAX_SPINS:,}. "
            "Give one row for each observation and one column for each spin, or choose fewer columns."
        )


def read_spins(data: Any, columns: Any = None, weights: Any = None) -> SpinData:
    """Code each chosen column as -1 and +1, and leave out the rows with a missing value."""
    table = read_table(data)
    counts = None if weights is None else table.weights(weights)
    skipped = table.weights_position(weights)
    chosen = _chosen(table, columns, skipped)
    names = tuple(table.names[j] for j in chosen)
    check_spin_count(len(names))
    plain = _plain(data) if columns is None and skipped is None else None
    if plain and (counts is None or counts.codes.min() >= 0):
        (up, labels), left_out = plain, 0
    else:
        kept = [table.at(j) for j in chosen]
        labels, ups = _coding(kept)
        up = np.transpose([np.append(is_up, False)[column.codes] for is_up, column in zip(ups, kept)])
        kept += [] if counts is None else [counts]
        left_out = complete(kept)[1]
        present = np.logical_and.reduce([column.codes >= 0 for column in kept])
        up, counts = up[present], counts and counts.take(present)
    if counts is not None:
        positive = counts.floats() > 0
        if not positive.any():
            raise InputError("Every weight is 0. Give some row a positive weight.")
        up, counts = up[positive], counts.take(positive)
    patterns, pattern_of = distinct(up)
    unused = (name for j, name in enumerate(table.names) if j not in chosen and name.lower() in _COUNT_NAMES)
    forgotten = next(unused, None) if weights is None else None
    return SpinData(names, labels, patterns, pattern_of, counts, left_out, forgotten)


def distinct(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, as spins, and which of them each row is."""
    n = states.shape[1]
    if 2**n <= min(8 * len(states), 2**16):  # To count is quicker than to sort.
        keys = codes(states)
        seen = np.bincount(keys, minlength=2**n) > 0
        return cube(n)[seen], (np.cumsum(seen) - 1).take(keys)
    if n <= 62:
        keys = codes(states)
    else:
        packed = np.ascontiguousarray(np.packbits(states > 0, axis=1))
        keys = packed.view(f"V{packed.shape[1]}").ravel()
    unique, inverse = np.unique(keys, return_inverse=True)
    example = np.empty(len(unique), np.intp)
    example[inverse] = np.arange(len(keys))
    return 2 * (states[example] > 0).astype(np.int8) - 1, inverse


def in_order(values: Any, names: Sequence[str], *, rows: bool = False) -> Any:
    """A Series, or a DataFrame's columns or `rows`, in the order of `names` if they are its labels."""
    if not hasattr(values, "axes") or not hasattr(values, "take"):
        return values
    axis = 0 if rows else values.ndim - 1
    own = list(map(str, values.axes[axis]))
    return values.take([own.index(name) for name in names], axis=axis) if sorted(own) == sorted(names) else values


def as_spins(states: Any, labels: Sequence[Labels]) -> np.ndarray:
    """States given as -1 and +1, as 0 and 1, or in the data's own values. The last axis runs over spins."""
    array = np.asarray(states)
    if array.shape[-1:] != (len(labels),):
        raise InputError(f"The states have shape {array.shape}. Give {len(labels)} values for each state.")
    rows = array.reshape(-1, len(labels))
    if rows.dtype.kind not in "biuf":
        rows = np.frompyfunc(_key, 1, 1)(rows)
    own = np.frompyfunc(_key, 1, 1)(np.array(labels, object).T)
    for low, high in ((own[0], own[1]), (-1, 1), (0, 1)):
        up = rows == high
        if (up | (rows == low)).all():
            return (2 * up.astype(np.int8) - 1).reshape(array.shape)
    raise InputError(f"Cannot read {quoted(states)} as states. Use -1 and 1, 0 and 1, or the data's own values.")


def _chosen(table: Table, columns: Any, skipped: int | None) -> list[int]:
    chosen = table.all_but(skipped) if columns is None else table.positions(columns)
    if not chosen:
        raise InputError("No column is left for the spins. Choose at least one.")
    if skipped in chosen:
        raise InputError(f"Column {quoted(table.names[skipped])} holds the weights, so it cannot be a spin.")
    names = [table.names[j] for j in chosen]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"Column {quoted(twice)} occurs twice. Give each spin its own name, and choose it once.")
    return chosen


def _plain(data: Any) -> tuple[np.ndarray, tuple[Labels, ...]] | None:
    """The coding of a numeric array that holds just two values, without a look at each column."""
    if type(data) is not np.ndarray or data.ndim != 2 or data.dtype.kind not in "biuf":
        return None
    some = data[:: len(data) // 500 + 1]
    low, high = some.min(), some.max()
    up = data == high
    if -np.inf < low < high < np.inf and (up | (data == low)).all():
        return up, ((low.item(), high.item()),) * data.shape[1]
    return None


def _key(value: Any) -> Any:
    """What makes two cells the same value: 1, "1" and "1.0" are one, and so are "Yes" and "yes"."""
    if not isinstance(value, str):
        return value.item() if isinstance(value, np.generic) else value
    text = value.strip().replace("−", "-")
    if is_number(text):
        with suppress(ValueError):  # Digits in groups stay a label.
            number = float(text.replace(",", "."))
            return int(number) if number.is_integer() else number
    return text.casefold()


def _coding(columns: list[Column]) -> tuple[tuple[Labels, ...], list[list[bool]]]:
    """Each column's labels, and which of its levels are +1."""
    keys = [list(map(_key, column.levels[:100])) for column in columns]
    faulty = [(column, own) for column, own in zip(columns, keys) if not _is_binary(column, own)]
    if faulty:
        raise _not_binary(*faulty[0], [c.name for c in columns if all(c is not other for other, _ in faulty)])
    seen = [frozenset(own) for own in keys]
    pairs = {pair for pair in {*seen, frozenset().union(*seen)} if len(pair) == 2 and _one_kind(pair)}
    spelling = {
        key: level for c, own in zip(columns, keys) for key, level in zip(own, c.levels) if isinstance(key, str)
    }
    labels, ups = [], []
    for own in keys:
        # A constant column borrows its other value from the rest, if they agree on one.
        partners = [pair for pair in pairs if pair.issuperset(own)]
        low, high = _ordered(partners[0] if len(partners) == 1 else frozenset(own))
        labels.append((spelling.get(low, low), spelling.get(high, high)))
        ups.append([key == high for key in own])
    return tuple(labels), ups


def _one_kind(keys: Iterable[Any]) -> bool:
    return len({isinstance(key, str) for key in keys}) < 2


def _is_binary(column: Column, keys: list[Any]) -> bool:
    values = {*keys}
    numbers = {key for key in values if not isinstance(key, str)}
    counts = column.name.lower() in _COUNT_NAMES and not numbers <= {-1, 0, 1}
    few = len(values) <= 2 and len(keys) == len(column.levels)
    return few and _one_kind(values) and not counts and not numbers & {np.inf, -np.inf}


def _ordered(values: frozenset[Any]) -> Labels:
    """The smaller number, the negative word or else the first in the alphabet is -1."""
    ranked = sorted(values, key=lambda v: ((v in _UP) - (v in _DOWN), v))
    if len(ranked) == 2:
        return ranked[0], ranked[1]
    only = ranked[0] if ranked else None
    return (only, None) if only in _DOWN or only in (0, -1) else (None, only)


def _not_binary(column: Column, keys: list[Any], good: list[str]) -> InputError:
    values = list(dict.fromkeys(keys))
    shown = ", ".join(map(quoted, values[:4])) + (", ..." if len(values) > 4 else "")
    tally = np.bincount(column.codes + 1)[1 : len(keys) + 1]
    if column.name.lower() in _COUNT_NAMES:
        remedy = f"If it counts the rows, pass weights={quoted(column.name)} (--weights)."
    else:
        rarest = int(tally.argmin())
        remedy = f"Correct it (see {quoted(column.levels[rarest])} on {column.place(rarest)})"
        choice = f", or leave it out with columns={quoted(','.join(good), 200)} (--columns)."
        remedy += choice if good else "."
    return InputError(
        f"Column {quoted(column.name)} holds {shown}, but a spin takes two numbers or two labels. {remedy}"
    )

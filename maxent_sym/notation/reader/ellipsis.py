r"""Sums written with dots, as in `a_1 + a_2 + \dots + a_n`. Every term shown must fit the pattern."""

from collections.abc import Sequence

from sympy import Add, Expr, Integer, Sum, Symbol, default_sort_key

from maxent_sym.errors import InputError

_SHOWN = range(-1, 10)


def fill(before: Sequence[Expr], last: Expr, taken: set[str]) -> list[Expr]:
    """The terms of `before + ... + last`, with a Sum for the run. Its index avoids the names `taken`."""
    taken = taken | {symbol.name for term in (*before, last) for symbol in term.atoms(Symbol)}
    sizes = [symbol for symbol in last.free_symbols if isinstance(symbol, Symbol) and symbol.is_integer]
    readings = []
    for size in sorted(sizes, key=default_sort_key):
        letters = ("ijabcrs" if size.name == "n" else "klabcrs") + "uvw"
        index = Symbol(next((name for name in letters if name not in taken), f"i_{len(taken)}"), integer=True)
        cases = {value: last.xreplace({size: Integer(value)}) for value in _SHOWN}
        places = {at: value for at, term in enumerate(before) for value, case in cases.items() if same(term, case)}
        values = list(places.values())
        if len(before) - 1 in places and values == list(range(values[0], values[-1] + 1)):
            # A term numbered 0 stays outside, so that the sum has its usual range.
            first = 1 if values[0] < 1 <= values[-1] else values[0]
            others = [term for at, term in enumerate(before) if places.get(at, first - 1) < first]
            readings.append([*others, Sum(last.xreplace({size: index}), (index, first, size))])
    if len(readings) != 1:
        raise InputError(r"the terms around these dots do not show one pattern. Write a \sum")
    return readings[0]


def same(first: Expr, second: Expr) -> bool:
    return first == second or Add(first, -second) == 0

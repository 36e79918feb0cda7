"""How a formula uses its letters, found before any of them is given a meaning."""

from dataclasses import dataclass
from itertools import pairwise

from maxent_sym.notation.reader.syntax import Chain, Item, Signature, row_of, rows_in, signature
from maxent_sym.notation.reader.vocabulary import Vocabulary


@dataclass(frozen=True)
class Usage:
    plain: frozenset[str]  # somewhere outside an average, it has no subscript and no bracket after it
    indexed: frozenset[str]  # somewhere, it has an index in its subscript
    subscripts: frozenset[str]  # somewhere, it stands in a subscript
    operands: frozenset[str]  # somewhere, it is more than the whole of an argument
    calls: frozenset[tuple[str, Signature]]  # each name that has a round bracket, with what is in it
    first_places: dict[str, int]


def usage(chain: Chain, vocabulary: Vocabulary) -> Usage:
    rows = list(chain.walk())
    items = [item for row in rows for item in row]
    indices = {name for name, symbol in vocabulary.scalars.items() if symbol.is_integer}
    indices = indices.union(*(_below(item) for item in items if item.is_("OPERATOR", "sum", "prod")))
    hidden = {id(row) for item in items if item.is_("OPEN", r"\langle") for row in item.walk()}
    hidden |= {id(row_of(item.below)) for item in items}
    plain = (
        item.value
        for row in rows
        for item, following in zip(row, [*row[1:], None])
        if item.is_name and not item.below and id(row) not in hidden and not (following and following.is_bracket)
    )
    calls = [(a.value, b.parts[0]) for row in rows for a, b in pairwise(row) if a.is_name and b.is_("OPEN", "(")]
    alone = {id(row) for _, group in calls for each in group if len(row := row_of([each])) == 1}
    return Usage(
        frozenset(plain),
        frozenset(item.value for item in items if item.is_name and _below(item) & indices),
        frozenset().union(*map(_below, items)),
        frozenset(item.value for row in rows if id(row) not in alone for item in row if item.is_name),
        frozenset((name, signature(group)) for name, group in calls),
        {item.value: item.token.offset for item in sorted(items, key=lambda item: -item.token.offset)},
    )


def _below(item: Item) -> set[str]:
    return {each.value for row in rows_in(item.below) for each in row if each.is_("NAME")}

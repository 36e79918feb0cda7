"""A subscript holds indices, as in `x_i` and `J_{ij}`, or is part of a name, as in `k_B`."""

from typing import TYPE_CHECKING

from sympy import Expr, Integer, Symbol

from maxent_sym.errors import InputError
from maxent_sym.notation.reader.syntax import Item, row_of, rows_in

if TYPE_CHECKING:
    from maxent_sym.notation.reader.formula import Reader

_WORDS = ("in", "kin", "lin", "min", "lim")  # labels that the standard indices and sizes spell


def split(reader: "Reader", item: Item) -> tuple[str, list[Expr]]:
    """The name, with any subscript that is only a label, and the indices."""
    if not item.below:
        return item.value, []
    row = row_of(item.below)
    if len(row) == 1 and row[0].is_bracket:
        raise InputError("a subscript in brackets may mark a rank or a label, not an index")
    if row and all(each.is_bare and (each.is_name or each.is_("NUMBER")) for each in row):
        name = _labelled(reader, item.value, row)
        _require_one_member(reader, item.value, name)
        if name:
            return name, []
        if len(row) > 1 and _is_list(reader, item.value, row):
            return item.value, [_index(reader, each) for each in row]
    for each in (each for row in rows_in(item.below) for each in row):
        if each.is_("NAME") and each.is_bare:
            _index(reader, each)
    indices = reader.values(item.below)
    if not all(index.is_integer for index in indices):
        raise InputError(f"the subscript of {item.value} is neither a whole number nor a label")
    return item.value, indices


def whole_name(reader: "Reader", item: Item) -> str:
    """The name of an item whose subscript can only be a label, such as a variable of integration."""
    vocabulary, row = reader.vocabulary, row_of(item.below)
    if item.above or (item.below and not (row and all(each.is_bare and not each.parts for each in row))):
        raise InputError("this must be a plain name")
    name = item.value
    if label := "".join(each.value for each in row):
        known = [each for each in (f"{name}_{label}", name + label) if each in vocabulary.scalars | vocabulary.arrays]
        if not known and name in vocabulary.vectors | reader.usage.indexed:
            raise InputError(f"an entry of the array {name} cannot stand here")
        name = known[0] if known else f"{name}_{label}"
    return name + "_prime" * item.primes


def _labelled(reader: "Reader", stem: str, row: list[Item]) -> str | None:
    """The name that stem and subscript make together, unless the subscript holds indices."""
    vocabulary, label = reader.vocabulary, "".join(each.value for each in row)
    spellings = [f"{stem}_{label}", *[stem + label] * label.isdecimal()]
    for name in spellings:
        if name in vocabulary.scalars or name in vocabulary.functions:
            if any(each.value in reader.bound and reader.bound[each.value].is_integer for each in row):
                raise InputError(f"{name} was a name, but here {label} is an index. Declare {stem}[{label}]")
            return name
    has_room = stem in vocabulary.arrays and len(row) in (1, vocabulary.arities.get(vocabulary.arrays[stem]))
    is_word = label in _WORDS and not any(each.value in reader.bound for each in row)
    if all(_is_index(reader, each, has_room) for each in row) and not is_word:
        return None
    if any(each.is_name and _is_index(reader, each, False) for each in row):
        raise InputError(rf"the subscript {label} mixes indices with other letters. Put a label in \mathrm")
    return spellings[0]


def _require_one_member(reader: "Reader", stem: str, name: str | None) -> None:
    r"""After `H_\alpha` is defined in terms of alpha, `H_2` is surely not an unrelated name."""
    for left, right in reader.vocabulary.definitions.items():
        other = getattr(left, "name", "")
        if other != name and other.startswith(f"{stem}_") and name not in reader.vocabulary.declared:
            parameter = other.removeprefix(f"{stem}_")
            if parameter in {symbol.name for symbol in right.atoms(Symbol)}:
                raise InputError(f"{other} was defined for one {parameter}. Define {stem}({parameter}) instead")


def _is_index(reader: "Reader", item: Item, is_on_array: bool) -> bool:
    if known := reader.bound.get(item.value) or reader.vocabulary.scalars.get(item.value):
        return bool(known.is_integer)
    is_letter = item.is_("NAME") and len(item.value) == 1 and item.value.islower()
    return item.is_("NUMBER") or (is_letter and is_on_array)


def _is_list(reader: "Reader", stem: str, row: list[Item]) -> bool:
    """Whether a subscript such as `ij` or `2i` is several indices, and not a product."""
    vocabulary = reader.vocabulary
    arity = vocabulary.arities.get(
        vocabulary.arrays.get(stem), 1 if (stem, 0) in vocabulary.axes | vocabulary.usual else None
    )
    if arity == len(row) or not any(each.is_("NUMBER") for each in row):
        return True
    if arity != 1:
        raise InputError("this subscript may be one index or several. Separate indices by commas")
    return False


def _index(reader: "Reader", item: Item) -> Expr:
    if item.is_("NUMBER"):
        return Integer(item.value)
    return reader.bound.get(item.value) or reader.vocabulary.index(item.value)

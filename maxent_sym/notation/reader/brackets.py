"""A bracket after a name holds a factor, as in `a(b + c)`, or arguments, as in `f(x)`.

Where neither the declarations nor the rest of the formula settle which is meant, the formula is not read.
"""

from typing import TYPE_CHECKING

from sympy import Indexed, Symbol

from maxent_sym.errors import InputError
from maxent_sym.notation.reader.syntax import Item, row_of, signature

if TYPE_CHECKING:
    from maxent_sym.notation.reader.formula import Reader

KNOWN = ("Gamma", "zeta")  # functions, unless they are declared otherwise
_ALWAYS_NUMBERS = ("e", "pi", "n", "m")


def recalled(reader: "Reader", item: Item, name: str, bracket: Item) -> str | None:
    r"""The name that is meant, if the bracket only recalls what it depends on, as in `\Omega(\lambda)` or `H(X)`.

    Another such bracket makes another name, as `H(p, q)` beside `H(p)`. But `H(q)` is that H at other values.
    """
    vocabulary, group = reader.vocabulary, bracket.parts[0]
    rows = [row_of([chain]) for chain in group]
    if not bracket.is_("OPEN", "(") or name in (*vocabulary.functions, *KNOWN) or any(len(row) != 1 for row in rows):
        return None
    items = [row[0] for row in rows if not row[0].is_("DOTS")]
    if not items or not all(each.is_name and not each.above and not each.primes for each in items):
        return None
    letters, has_dots = [each.value for each in items], len(items) < len(rows)
    ends = ["".join(each.value for each in row_of(each.below)) for each in items]
    has_subscripts, are_labels = any(each.below for each in items), _are_labels(reader, item, letters)
    is_recalled = are_labels or set(letters) <= _reminders(reader, name)
    if has_dots:
        if ends[0] not in ("0", "1") or not set(ends) <= set("0123nm"):
            return None
    elif name not in vocabulary.signatures and (has_subscripts or not is_recalled):
        return None
    written = tuple(dict.fromkeys(letters)) if has_dots else signature(group)
    first = vocabulary.signatures.setdefault(name, written)
    if has_dots or not has_subscripts:
        if written == first:
            return name
        other = "_".join((name, *written))
        is_new = reader.may_define(item) and (are_labels or len(written) != len(first))
        if are_labels or is_new or vocabulary.definition_of(other):
            return other
    raise InputError(f"{name} stands for its value at {', '.join(first)}. Write out this other value")


def _are_labels(reader: "Reader", item: Item, letters: list[str]) -> bool:
    """Whether they name random variables: capitals that are no numbers, after H or I."""
    vocabulary = reader.vocabulary
    numbers = {*vocabulary.scalars, *vocabulary.declared, *reader.bound, *reader.usage.operands}
    is_measure = item.value in ("H", "I") and not item.primes
    return is_measure and all(letter.isupper() and letter not in numbers for letter in letters)


def _reminders(reader: "Reader", name: str) -> set[str]:
    """The names in its definition, or if it has none, those of whole arrays."""
    vocabulary = reader.vocabulary
    if definition := vocabulary.definition_of(name):
        return {symbol.name for symbol in definition[1].atoms(Symbol)} - set(reader.bound)
    return (vocabulary.vectors | reader.usage.indexed) - {*vocabulary.scalars, *reader.bound}


def holds_arguments(reader: "Reader", item: Item, name: str, has_indices: bool, bracket: Item) -> bool:
    vocabulary, group = reader.vocabulary, bracket.parts[0]
    row, is_round = row_of(group), bracket.is_("OPEN", "(")
    starts_simply = bool(row) and (row[0].is_name or row[0].is_("NUMBER"))
    # Nobody brackets a lone name to multiply by it.
    is_lone = starts_simply and len(row) == 1 and not row[0].above and row[0].value != "delta"
    is_list = len(group) > 1 or is_lone
    if has_indices:
        is_number = name in vocabulary.arrays or (name in reader.usage.indexed and not is_list)
    else:
        is_number = name in {*vocabulary.scalars, *reader.bound, *reader.usage.plain, *_ALWAYS_NUMBERS}
    is_declared = name in vocabulary.declared or name in _ALWAYS_NUMBERS

    if is_round and name in vocabulary.functions:
        # With both p_i and p(x) in use, p_i (a + b) is a product.
        return not (is_number and has_indices and vocabulary.arities.get(vocabulary.functions[name]) == len(group))
    if is_round and name in KNOWN and not is_number:
        return True
    is_undefined = not (is_declared or has_indices or vocabulary.definition_of(name))
    if is_round and is_list and is_undefined and reader.may_define(item):
        return True
    if bracket.token.spaced or (is_number and item.above and not is_list):
        return False
    if is_round and is_list and not is_number and item.is_("NAME") and not item.primes:
        return True
    is_factor = is_declared or not starts_simply or bracket.above
    if is_number and is_factor and not is_list and not _may_vary(reader, name, bracket):
        return False
    raise InputError(rf"{name} may be a function or a factor here. Declare the function, or write \cdot")


def _may_vary(reader: "Reader", name: str, bracket: Item) -> bool:
    r"""Whether `Z(\beta + t)` could mean Z at another value of a symbol in its definition, or Omega of lambda."""
    definition = reader.vocabulary.definition_of(name)
    if definition and isinstance(definition[0], Indexed):
        return False
    free = {symbol.name for symbol in definition[1].free_symbols if isinstance(symbol, Symbol)} if definition else set()
    free |= {"lambda"} if name == "Omega" else set()
    return any(term.items[0].value in free for term in bracket.parts[0][0].sides[0])

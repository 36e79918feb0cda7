r"""What a letter with its scripts stands for: a scalar, an entry of an array, or a function's value.

`a(b + c)` is a product and `f(x)` is not. Where neither the declarations nor the rest of the formula settle which
is meant, the formula is not read.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import sympy
from sympy import Derivative, Dummy, Expr, Indexed, Subs, Symbol
from sympy.core.function import AppliedUndef

from maxent_sym.errors import InputError
from maxent_sym.model.operations import FUNCTIONS
from maxent_sym.notation.reader.syntax import Chain, Group, Item, row_of
from maxent_sym.notation.reader.vocabulary import Vocabulary

if TYPE_CHECKING:
    from maxent_sym.notation.reader.formula import Reader

_CONSTANTS = {"e": sympy.E, "pi": sympy.pi, "oo": sympy.oo, "gamma_E": sympy.EulerGamma}
_INCREMENTS = ("d", "delta", "Delta")
_BRACKETS = ("(", "[", r"\{", r"\lbrace")


class Names:
    def __init__(self, reader: "Reader", chain: Chain) -> None:
        self.reader = reader
        self.vocabulary: Vocabulary = reader.vocabulary
        self.bound: dict[str, Symbol] = {}
        self.averaged: Symbol | None = None
        self.plain: set[str] = set()  # names that stand somewhere with no subscript and no bracket after them
        self.indexed: set[str] = set()  # names that have a subscript of lower-case letters somewhere
        rows = list(chain.walk())
        inside = {
            id(row) for items in rows for item in items if item.is_("OPEN", r"\langle") for row in item.walk()
        }
        labels = {id(row_of(item.below)) for items in rows for item in items}
        indices = {
            item.token.value
            for items in rows
            for head in items
            if head.is_("OPERATOR", "sum", "prod")
            for row in head.walk()
            for item in row
        }
        indices |= {name for name, symbol in self.vocabulary.scalars.items() if symbol.is_integer}
        hidden = inside | labels
        for row in rows:
            for item, following in zip(row, [*row[1:], None]):
                if item.is_name and item.below:
                    if any(
                        each.is_("NAME", *indices)
                        for chain in item.below
                        for inner in chain.walk()
                        for each in inner
                    ):
                        self.indexed.add(item.token.value)
                elif item.is_name and not _is_bracket(following) and id(row) not in hidden:
                    self.plain.add(item.token.value)

    def read(self, item: Item, following: Item | None) -> tuple[Expr, Item]:
        """The value, and the last item that it uses, whose exponent is yet to be applied."""
        vocabulary = self.vocabulary
        name, indices = self.split(item)
        bracket = following if following and _is_bracket(following) else None
        if name == "delta" and len(indices) == 2 and name not in vocabulary.arrays:
            return sympy.KroneckerDelta(*indices), item
        if bracket and self.is_decoration(name, bracket):
            return self.plain_value(item, name, indices), self.with_exponent(item, bracket)
        if bracket and self.is_applied(item, name, bool(indices), bracket):
            arguments = [*indices, *self.reader.values(bracket.parts[0])]
            if name == "Gamma" and name not in vocabulary.functions:
                return FUNCTIONS["gamma"](*arguments), self.with_exponent(item, bracket)
            return _derived(vocabulary.function(name), arguments, item.primes), self.with_exponent(
                item, bracket
            )
        if (
            name in _INCREMENTS
            and name not in vocabulary.declared
            and not indices
            and (following or name == "d")
        ):
            raise InputError(f"{name} may mark an increment here. If it is a number, declare it")
        return self.plain_value(item, name, indices), item

    @contextmanager
    def binding(self, variable: Symbol) -> Iterator[None]:
        outer, self.bound = self.bound, self.bound | {variable.name: variable}
        yield
        self.bound = outer

    def counter(self, name: str) -> Symbol:
        """The index of a sum. Its letter may stand for something else outside the sum."""
        known = self.vocabulary.scalars.get(name)
        is_size = known is not None and known.is_positive and name in ("n", "m")
        return (
            Symbol(name, integer=True)
            if is_size or (known and not known.is_integer)
            else self.vocabulary.index(name)
        )

    def outside(self, heading: Chain) -> list[Symbol]:
        r"""The indices that have a value before a sum's heading, so that `j \ne i` sums over j alone."""
        first = heading.sides[0][0].items[0].token.offset
        earlier = (item for row in self.reader.chain.walk() for item in row if item.token.offset < first)
        return [self.vocabulary.scalars.get(item.token.value) for item in earlier if item.is_name]

    def label(self, item: Item) -> str:
        """The name of an item whose subscript is part of it."""
        letters = row_of(item.below)
        if item.above or (
            item.below and not (letters and all(each.is_bare and not each.parts for each in letters))
        ):
            raise InputError("this must be a plain name")
        name, label = item.token.value, "".join(each.token.value for each in letters)
        if (
            label
            and (name in self.vocabulary.vectors | self.indexed)
            and f"{name}_{label}" not in self.vocabulary.scalars | self.vocabulary.arrays
        ):
            raise InputError(f"an entry of the array {name} cannot stand here")
        joined = (
            name + label
            if name + label in self.vocabulary.scalars | self.vocabulary.arrays
            else f"{name}_{label}"
        )
        return (joined if label else name) + "_prime" * item.primes

    def with_exponent(self, item: Item, bracket: Item) -> Item:
        """f^2(x) is the square of f(x)."""
        row = row_of(item.above)
        if item.above and (bracket.above or len(row) != 1 or not (row[0].is_("NUMBER") or row[0].is_name)):
            raise InputError("this exponent on a function may not be a power. Put it after the bracket")
        if bracket.below or bracket.primes or item.factorial:
            raise InputError("a mark on the bracket of a function is not supported")
        return replace(bracket, above=bracket.above or item.above)

    def split(self, item: Item) -> tuple[str, list[Expr]]:
        """The name, with any subscript that is only a label, and the indices."""
        vocabulary, name, row = self.vocabulary, item.token.value, row_of(item.below)
        if not item.below:
            return name, []
        if row and all(each.is_bare and (each.is_name or each.is_("NUMBER")) for each in row):
            letters = [each.token.value for each in row]
            label = "".join(letters)
            names = [f"{name}_{label}", *([name + label] if label.isdecimal() else [])]
            known = next(
                (each for each in names if each in vocabulary.scalars or each in vocabulary.functions), None
            )
            if known and any(
                letter in self.bound
                for letter in letters
                if letter in vocabulary.scalars and vocabulary.scalars[letter].is_integer
            ):
                raise InputError(
                    f"{known} was a name of its own, but here {label} is an index. Declare {name}[{label}]"
                )
            if known or not all(self.is_index(each, name) for each in row):
                if any(each.is_name and self.is_index(each, "") for each in row) and not known:
                    raise InputError(
                        rf"the subscript {label} mixes indices with other letters. Write a label with \mathrm"
                    )
                return known or names[0], []
            if len(row) > 1:
                has_digits = any(each.is_("NUMBER") for each in row)
                arity = vocabulary.arities.get(vocabulary.arrays.get(name))
                if not has_digits or arity == len(row):
                    return name, [self.index(each) for each in row]
                if arity != 1 and not (
                    len(row) == 2 and row[0].is_("NUMBER") and (name, 0) in vocabulary.axes and arity is None
                ):
                    raise InputError(
                        f"the subscript {label} may be one index or several. Separate indices by commas"
                    )
        for each in (each for chain in item.below for inner in chain.walk() for each in inner):
            if each.is_("NAME") and each.is_bare and each.token.value not in self.bound:
                vocabulary.index(each.token.value)
        indices = self.reader.values(item.below)
        if not all(index.is_integer for index in indices):
            raise InputError(f"the subscript of {name} is neither a whole number nor a label")
        return name, indices

    def is_index(self, item: Item, array: str) -> bool:
        letter, scalars = item.token.value, self.vocabulary.scalars
        if item.is_("NUMBER") or letter in self.bound or letter in scalars:
            return item.is_("NUMBER") or bool((self.bound.get(letter) or scalars[letter]).is_integer)
        return item.is_("NAME") and len(letter) == 1 and letter.islower() and array in self.vocabulary.arrays

    def index(self, item: Item) -> Expr:
        value = item.token.value
        return (
            sympy.Integer(value)
            if item.is_("NUMBER")
            else self.bound.get(value) or self.vocabulary.index(value)
        )

    def plain_value(self, item: Item, name: str, indices: list[Expr]) -> Expr:
        vocabulary = self.vocabulary
        name += "_prime" * item.primes
        if name in self.bound and not indices:
            return self.bound[name]
        definition = vocabulary.definition_of(name)
        if (
            definition
            and isinstance(definition[0], AppliedUndef)
            and name not in vocabulary.arrays | vocabulary.scalars
        ):
            return definition[0].func(*indices, *definition[0].args[len(indices) :])
        function = vocabulary.functions.get(name)
        if (
            self.averaged is not None
            and function
            and vocabulary.arities.get(function) == len(indices) + 1
            and name not in vocabulary.arrays
        ):
            return function(*indices, self.averaged)
        is_array = name in vocabulary.arrays or name in self.indexed
        if self.averaged is not None and is_array and name not in self.bound:
            arity = vocabulary.arities.get(vocabulary.arrays.get(name), 2 if name == "f" and indices else 1)
            is_scalar = not indices and name in vocabulary.scalars and name in vocabulary.declared
            if (
                self.averaged.is_integer
                and len(indices) == arity - 1
                and not is_scalar
                and self.averaged not in indices
            ):
                indices = [*indices, self.averaged]
        is_fixed = name in vocabulary.declared or name in ("lambda", "mu") or vocabulary.definition_of(name)
        if (
            indices
            and self.averaged is not None
            and self.averaged not in indices
            and not is_fixed
            and not any(i in self.bound.values() for i in indices)
        ):
            raise InputError(
                f"it is not clear whether {name} varies in this average. Show its index or argument, or declare it"
            )
        if indices:
            if not all(index.is_Integer for index in indices):
                vocabulary.vectors.add(name)
            return vocabulary.array(name)[indices]
        if name == "e" and item.is_("NAME"):
            return sympy.E
        if name in vocabulary.scalars and (name in vocabulary.declared or name not in _CONSTANTS):
            if name not in vocabulary.declared and name in self.indexed:
                raise InputError(_both(name))
            return vocabulary.scalars[name]
        if name in _CONSTANTS and name != "e":
            return _CONSTANTS[name]
        if name in vocabulary.vectors | self.indexed:
            raise InputError(_both(name))
        if name in vocabulary.functions:
            raise InputError(f"{name} is a function elsewhere. Give its arguments")
        if item.is_("WORD") and not self.reader.may_define(item):
            raise InputError(f"{name} is not known. If it is a number or a function, declare it")
        if self.averaged is not None and name not in self.plain:
            raise InputError(
                f"it is not clear whether {name} varies in this average. Declare {name} or {name}[i]"
            )
        return vocabulary.scalar(name)

    def is_decoration(self, name: str, bracket: Item) -> bool:
        r"""Whether the bracket only recalls what a name depends on, as in `\Omega(\lambda_1, \dots, \lambda_m)`.

        It must then always be the same, for H(q) is not H(p).
        """
        vocabulary, rows = self.vocabulary, [row_of([chain]) for chain in bracket.parts[0]]
        if not bracket.is_("OPEN", "(") or name in vocabulary.functions or any(len(row) != 1 for row in rows):
            return False
        items = [row[0] for row in rows if not row[0].is_("DOTS")]
        if not items or not all(item.is_name and not item.above and not item.primes for item in items):
            return False
        letters, definition = [item.token.value for item in items], vocabulary.definition_of(name)
        if len(items) < len(rows):
            ends = ["".join(each.token.value for each in row_of(item.below)) for item in items]
            if not all(end in ("0", "1", "2", "3", "n", "m") for end in ends) or ends[0] not in "01":
                return False
            letters = list(dict.fromkeys(letters))
        else:
            whole = (vocabulary.vectors | self.indexed) - vocabulary.scalars.keys() - self.bound.keys()
            if definition:
                whole = {symbol.name for symbol in definition[1].atoms(Symbol)} - self.bound.keys()
            if name not in vocabulary.signatures and not all(
                item.is_bare and item.token.value in whole for item in items
            ):
                return False
        signature = ", ".join(letters)
        if vocabulary.signatures.setdefault(name, signature) != signature or (
            len(items) == len(rows) and any(item.below for item in items)
        ):
            raise InputError(
                f"{name} stands for its value at {vocabulary.signatures[name]}. Write out this other value"
            )
        return True

    def is_applied(self, item: Item, name: str, has_indices: bool, bracket: Item) -> bool:
        vocabulary, group = self.vocabulary, bracket.parts[0]
        is_round, row = bracket.is_("OPEN", "("), row_of(group)
        is_arguments = len(group) > 1 or (
            len(row) == 1 and (row[0].is_name or row[0].is_("NUMBER")) and not row[0].above
        )
        is_arguments &= not (bool(row) and row[0].is_("NAME", "delta") and bool(row[0].below))
        known = (
            vocabulary.arrays
            if has_indices
            else vocabulary.scalars.keys() | self.bound.keys() | _CONSTANTS.keys()
        )
        is_number = name in known or (
            name in self.indexed and not is_arguments if has_indices else name in self.plain
        )
        if name in vocabulary.functions and is_round:
            arity = vocabulary.arities.get(vocabulary.functions[name])
            if not (is_number and has_indices and arity == len(group)):
                return True
        is_open = name not in vocabulary.declared and not has_indices and not vocabulary.definition_of(name)
        if is_round and (
            (name == "Gamma" and not is_number) or (is_arguments and is_open and self.reader.may_define(item))
        ):
            return True
        if bracket.token.spaced or (item.above and is_number and not is_arguments):
            return False
        if (
            is_arguments
            and is_round
            and not is_number
            and not item.primes
            and (item.is_("NAME") or self.reader.may_define(item))
        ):
            return True
        is_sum = len(group) == 1 and (
            not row or bracket.above or not (row[0].is_name or row[0].is_("NUMBER"))
        )
        if (
            is_number
            and not is_arguments
            and (is_sum or name in vocabulary.declared or name in ("n", "m"))
            and not self.may_vary(name, group)
        ):
            return False
        raise InputError(
            rf"{name} before a bracket may be a function or a factor. Declare the function, or write \, or \cdot"
        )

    def may_vary(self, name: str, group: Group) -> bool:
        r"""Whether `Z(\beta + t)` could mean Z at another value of a symbol in its definition."""
        definition = self.vocabulary.definition_of(name)
        if not definition or isinstance(definition[0], Indexed):
            return False
        free = {symbol.name for symbol in definition[1].free_symbols if isinstance(symbol, Symbol)}
        return any(item.token.value in free for term in group[0].sides[0] for item in term.items[:1])


def _is_bracket(item: Item | None) -> bool:
    return item is not None and item.is_("OPEN", *_BRACKETS)


def _both(name: str) -> str:
    return f"{name} stands both with and without an index. Add the index, or declare the scalar {name}"


def _derived(function: type, arguments: list[Expr], order: int) -> Expr:
    if not order:
        return function(*arguments)
    if len(arguments) != 1:
        raise InputError("a prime marks a derivative only on a function of one argument")
    if isinstance(arguments[0], Symbol):
        return Derivative(function(*arguments), (arguments[0], order))
    y = Dummy("y", real=True)
    return Subs(Derivative(function(y), (y, order)), y, arguments[0])

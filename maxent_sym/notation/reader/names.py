"""What a letter with its scripts stands for: a scalar, an entry of an array, or a function's value."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import sympy
from sympy import Derivative, Dummy, Expr, Subs, Symbol
from sympy.core.function import AppliedUndef

from maxent_sym.errors import InputError
from maxent_sym.model.operations import FUNCTIONS
from maxent_sym.notation.reader import brackets, distributions, subscripts
from maxent_sym.notation.reader.syntax import Group, Item, row_of, signature

if TYPE_CHECKING:
    from maxent_sym.notation.reader.formula import Reader

_CONSTANTS = {"pi": sympy.pi, "oo": sympy.oo, "gamma_E": sympy.EulerGamma}
_CONSTANTS |= {"Catalan": sympy.Catalan, "GoldenRatio": sympy.GoldenRatio}
_SPECIAL = {
    "delta": "Dirac's delta, which is not supported",
    "Theta": "the step function, which is not supported",
    "psi": r"the digamma function, which is written \psi^{(0)}",
}
_INCREMENTS = ("d", "delta", "Delta")


def read(reader: "Reader", item: Item, following: Item | None) -> tuple[Expr, Item]:
    """The value, and the last item that it uses, whose exponent is yet to be applied."""
    vocabulary = reader.vocabulary
    name, indices = subscripts.split(reader, item)
    if name == "delta" and len(indices) == 2 and name not in vocabulary.arrays:
        return sympy.KroneckerDelta(*indices), item
    if following and following.is_bracket:
        if name == "psi" and name not in vocabulary.functions and (order := _order(item)):
            return FUNCTIONS["polygamma"](reader.value(order), reader.value(following.parts[0])), following
        if recalled := brackets.recalled(reader, item, name, following):
            return _value(reader, item, recalled, indices), _with_exponent(item, following)
        if brackets.holds_arguments(reader, item, name, bool(indices), following):
            if name in _SPECIAL and name not in vocabulary.functions and not reader.may_define(item):
                raise InputError(f"{name} may be {_SPECIAL[name]}. If it is not, declare it")
            is_own = name == "zeta" and reader.may_define(item) and all(signature(following.parts[0]))
            if name in brackets.KNOWN and not (name in vocabulary.functions or indices or is_own):
                function, arguments = FUNCTIONS[name.lower()], reader.values(following.parts[0])
            else:
                function, arguments = distributions.applied(reader, item, name, following)
            return _derived(reader, function, [*indices, *arguments], item.primes), _with_exponent(item, following)
    if not indices and name not in {*vocabulary.declared, *reader.bound}:
        if name in _INCREMENTS and (following or name == "d"):
            raise InputError(f"{name} may mark an increment here. If it is a number, declare it")
        if name == "i" and name not in reader.usage.subscripts:
            raise InputError("i may be the imaginary unit, which is not supported. If it is an index, declare it")
    if (
        [each.is_bare and each.value for each in row_of(item.above)] == ["T"]
        and "T" not in vocabulary.declared
        and name != "e"
    ):
        raise InputError("this T may mark a transpose. Write components, or if it is a number, declare it")
    if len(indices) > 1 and _is_minus_one(item.above):
        raise InputError(rf"this may be an entry of the inverse of {name}. If it is not, write \frac")
    if name != "e" and _may_be_label(reader, name, row_of(item.above)):
        raise InputError(
            f"this superscript on {name} may be a label. Make it a subscript, or if it is a power, bracket {name}"
        )
    return _value(reader, item, name, indices), item


def _order(item: Item) -> Group | None:
    r"""The order in `\psi^{(1)}`, if that is the item's only script."""
    row = [] if item.below or item.primes or item.factorial else row_of(item.above)
    return row[0].parts[0] if len(row) == 1 and row[0].is_("OPEN", "(") and row[0].is_bare else None


def _is_minus_one(script: Group | None) -> bool:
    terms = [term for chain in script or () for side in chain.sides for term in side]
    return [(term.is_negative, [item.value for item in term.items]) for term in terms] == [(True, ["1"])]


def _may_be_label(reader: "Reader", name: str, above: list[Item]) -> bool:
    """As in `p^0`, `p^{eq}` or `delta_i^j`. The powers of x start at 0, and known letters multiply."""
    if not all(each.is_bare for each in above):
        return False
    if len(above) == 1:
        is_index = name == "delta" and above[0].value in {*reader.bound, *"ijkl"}
        return is_index or (above[0].is_("NUMBER", "0") and name != "x")
    known = {*reader.vocabulary.scalars, *reader.bound}
    letters = [each.value for each in above if each.is_("NAME") and len(each.value) == 1]
    is_word = len(letters) == len(above) and all(b.token.offset - a.token.offset < 2 for a, b in pairwise(above))
    return is_word and not known.issuperset(letters)


def _with_exponent(item: Item, bracket: Item) -> Item:
    """f^2(x) is the square of f(x)."""
    row = row_of(item.above)
    if item.above and (bracket.above or len(row) != 1 or not (row[0].is_("NUMBER") or row[0].is_name)):
        raise InputError("this exponent on a function may not be a power. Put it after the bracket")
    if bracket.below or bracket.primes or item.factorial:
        raise InputError("a mark on the bracket of a function is not supported")
    return replace(bracket, above=bracket.above or item.above)


def _derived(reader: "Reader", function: Callable[..., Expr], arguments: list[Expr], order: int) -> Expr:
    if not order:
        return function(*arguments)
    if len(arguments) != 1:
        raise InputError("a prime marks a derivative only on a function of one argument")
    if (
        isinstance(arguments[0], Symbol)
        and not arguments[0].is_integer
        and arguments[0] not in reader.vocabulary.definitions
    ):
        return Derivative(function(*arguments), (arguments[0], order))
    y = Dummy("y", real=True)
    return Subs(Derivative(function(y), (y, order)), y, arguments[0])


def _value(reader: "Reader", item: Item, name: str, indices: list[Expr]) -> Expr:
    """A name with no arguments after it."""
    vocabulary, name = reader.vocabulary, name + "_prime" * item.primes
    if not indices and name in reader.bound:
        return reader.bound[name]
    if not indices and name == "e" and item.is_("NAME"):
        return sympy.E
    if reader.averaged is not None:
        function = vocabulary.functions.get(name)
        if function and vocabulary.arities.get(function) == len(indices) + 1 and name not in vocabulary.arrays:
            return function(*indices, reader.averaged)
        indices = _in_average(reader, name, indices, reader.averaged)
    pattern, _ = vocabulary.definition_of(name) or (None, None)
    if isinstance(pattern, AppliedUndef) and name not in vocabulary.arrays | vocabulary.scalars:
        return pattern.func(*indices, *pattern.args[len(indices) :])
    if not indices:
        return _scalar(reader, item, name)
    if not all(index.is_Integer for index in indices):
        vocabulary.vectors.add(name)
    return vocabulary.array(name)[indices]


def _in_average(reader: "Reader", name: str, indices: list[Expr], variable: Symbol) -> list[Expr]:
    """The indices, with the one that an average leaves unwritten."""
    vocabulary = reader.vocabulary
    is_array = name in vocabulary.arrays or name in reader.usage.indexed
    is_scalar = not indices and name in vocabulary.scalars and name in vocabulary.declared
    arity = vocabulary.arities.get(vocabulary.arrays.get(name), 2 if name == "f" and indices else 1)
    if is_array and not is_scalar and variable.is_integer and len(indices) == arity - 1 and variable not in indices:
        return [*indices, variable]
    if indices:
        is_clear = name in ("lambda", "mu") or any(index in reader.bound.values() for index in indices)
    else:
        is_clear = name in {*vocabulary.scalars, *reader.usage.plain, *_CONSTANTS}
    if not (is_clear or name in vocabulary.declared or vocabulary.definition_of(name)):
        raise InputError(f"it is not clear whether {name} varies in this average. Show its index, or declare it")
    return indices


def _scalar(reader: "Reader", item: Item, name: str) -> Expr:
    vocabulary = reader.vocabulary
    if name in vocabulary.scalars and (name in vocabulary.declared or name not in reader.usage.indexed):
        return vocabulary.scalars[name]
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    if name in vocabulary.vectors | reader.usage.indexed:
        raise InputError(f"{name} stands both with and without an index. Add the index, or declare the scalar")
    if name in vocabulary.functions:
        raise InputError(f"{name} is a function elsewhere. Give its arguments")
    if item.is_("WORD") and not reader.may_define(item):
        raise InputError(f"{name} is not known. If it is a number or a function, declare it")
    return vocabulary.scalar(name)

"""In probability, `p(x)`, `p(y)`, `p(x, y)` and `p(x | y)` are four functions, told apart by their letters."""

from typing import TYPE_CHECKING, Any

from sympy import Expr

from maxent_sym.errors import InputError
from maxent_sym.notation.reader.syntax import GIVEN, Item, Signature, letter, signature

if TYPE_CHECKING:
    from maxent_sym.notation.reader.formula import Reader

_LAWS = ("p", "q", "P", "Q")


def applied(reader: "Reader", stem: str, name: str, bracket: Item) -> tuple[Any, list[Expr]]:
    """The function that a name with this bracket stands for, and its arguments.

    Letters count once the name has had a bar or, if it is p or q, different numbers of arguments. They never
    do for a function that was declared, whose bar is a comma.
    """
    vocabulary, group = reader.vocabulary, bracket.parts[0]
    own, plain = _sorted(signature(group)), vocabulary.calls.get(name, frozenset())
    forms = {*plain, *(form for each, form in reader.usage.calls if each == stem)}
    has_bar = any(GIVEN in form for form in forms)
    has_several = stem in _LAWS and len(set(map(len, forms))) > 1
    if name in vocabulary.declared or not (has_bar or has_several or name in vocabulary.laws):
        vocabulary.calls[name] = plain | {signature(group)}
        return vocabulary.function(name), reader.values(group)
    if "" in own or own.count(GIVEN) > 1 or len(plain) > 1:
        raise InputError(f"it is not clear which distribution this {name} is. Give each its own name, or declare it")
    vocabulary.laws.add(name)
    first = next(iter(plain), ())
    if own == _sorted(first):  # It was read before the letters were known to count.
        return vocabulary.function(name), _in_order(reader, bracket, first)
    return vocabulary.function("_".join((name, *own)), name), _in_order(reader, bracket, own)


def _sorted(form: Signature) -> Signature:
    """`p(y, x)` is `p(x, y)`."""
    at = form.index(GIVEN) if GIVEN in form else len(form)
    return (*sorted(form[:at]), *form[at : at + 1], *sorted(form[at + 1 :]))


def _in_order(reader: "Reader", bracket: Item, form: Signature) -> list[Expr]:
    return reader.values(sorted(bracket.parts[0], key=lambda chain: form.index(letter(chain))))

"""In probability, `p(x)`, `p(y)`, `p(x, y)` and `p(x | y)` are four functions, told apart by their letters."""

from typing import TYPE_CHECKING, Any

from sympy import Expr

from maxent_sym.errors import InputError
from maxent_sym.notation.reader.syntax import GIVEN, Item, Signature, letter, signature

if TYPE_CHECKING:
    from maxent_sym.notation.reader.formula import Reader

_LAWS = ("p", "q", "P", "Q")


def applied(reader: "Reader", item: Item, name: str, bracket: Item) -> tuple[Any, list[Expr]]:
    """The function that a name with this bracket stands for, and its arguments.

    Letters count once the name has had a bar or, if it is p or q, different numbers of arguments. They never
    do for a function that was declared, whose bar is a comma.
    """
    vocabulary, group = reader.vocabulary, bracket.parts[0]
    own, plain = _sorted(signature(group)), vocabulary.calls.get(name, frozenset())
    forms = {*plain, *(form for each, form in reader.usage.calls if each == item.value)}
    has_bar = any(GIVEN in form for form in forms)
    has_several = item.value in _LAWS and len(set(map(len, forms))) > 1
    known = {form: meaning for (each, form), meaning in vocabulary.laws.items() if each == name}
    if name in vocabulary.declared or not (has_bar or has_several or known):
        vocabulary.calls[name] = plain | {signature(group)}
        return vocabulary.function(name), reader.values(group)
    first = next(iter(plain), ())  # It was read before the letters were known to count.
    known |= {_sorted(form): name for form in plain}
    meaning = known.get(own, "_".join((name, *own)))
    # Once p(x) has a formula, p(y) may be that formula at y.
    defined = [form for form, each in known.items() if _shape(form) == _shape(own) and vocabulary.definition_of(each)]
    is_instance = defined and own not in defined and not reader.may_define(item)
    if "" in own or own.count(GIVEN) > 1 or len(plain) > 1 or is_instance:
        raise InputError(f"it is not clear which distribution this {name} is. Give each its own name, or declare it")
    vocabulary.laws[name, own] = meaning
    order = first if meaning == name else own
    return vocabulary.function(meaning, name), reader.values(sorted(group, key=lambda each: order.index(letter(each))))


def _shape(form: Signature) -> list[bool]:
    return [word == GIVEN for word in form]


def _sorted(form: Signature) -> Signature:
    """`p(y, x)` is `p(x, y)`."""
    at = form.index(GIVEN) if GIVEN in form else len(form)
    return (*sorted(form[:at]), *form[at : at + 1], *sorted(form[at + 1 :]))

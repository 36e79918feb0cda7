r"""Derivatives, as `\frac{dA}{dt}`, `\frac{d}{dt} A`, `dA/dt` or `\partial_t A`, and values at a point."""

from collections.abc import Callable
from dataclasses import replace
from itertools import dropwhile, takewhile
from typing import TYPE_CHECKING

from sympy import Derivative, Expr, Indexed, S, Subs, Symbol

from maxent_sym.errors import InputError
from maxent_sym.notation.reader.syntax import Group, Item, row_of

if TYPE_CHECKING:
    from maxent_sym.notation.reader.formula import Reader

_REACH = "it is not clear how far this derivative reaches. Add brackets"


def read(reader: "Reader", items: list[Item], at: int) -> tuple[Expr, int] | None:
    """The derivative that starts at `items[at]`, if one does, and where it ends."""
    item = items[at]
    if item.is_("OPERATOR", "partial") and item.below:
        if at + 1 == len(items) or (found := reader.factor(items, at + 1))[1] < len(items):
            raise InputError(_REACH)
        return Derivative(found[0], (_variable(reader.value(item.below)), _order(reader, item))), len(items)
    if is_fraction(reader, item):
        return _quotient(reader, item, (row_of(item.parts[0]), row_of(item.parts[1])), items, at + 1)
    if is_d(reader, item):
        slash = next((place for place in range(at, len(items)) if items[place].is_("TIMES")), len(items))
        end = slash + 1
        while end + 1 < len(items) and is_d(reader, items[end]):
            end += 2
        if end > slash + 1 and items[slash].value == "/":
            return _quotient(reader, Item(item.token), (items[at:slash], items[slash + 1 : end]), items, end)
    return None


def is_d(reader: "Reader", item: Item) -> bool:
    is_letter = item.is_("NAME", "d") and "d" not in reader.vocabulary.declared
    return not item.below and (is_letter or item.is_("OPERATOR", "partial", "d"))


def is_fraction(reader: "Reader", item: Item) -> bool:
    return item.is_("FRACTION", "frac") and all(row and is_d(reader, row[0]) for row in map(row_of, item.parts))


def _quotient(
    reader: "Reader", head: Item, rows: tuple[list[Item], list[Item]], items: list[Item], end: int
) -> tuple[Expr, int]:
    (d, *operand), bottom = rows
    ds, names = bottom[::2], bottom[1::2]
    if len(ds) != len(names) or not all(is_d(reader, each) and each.is_bare for each in ds):
        raise InputError("each variable below a derivative needs its own differential")
    variables = [_variable(reader.product([replace(name, above=None)])) for name in names]
    orders = [_order(reader, name) for name in names]
    if _order(reader, d) != sum(orders):
        raise InputError("the orders above and below this derivative differ")
    if head.below or head.primes or (head.above and not operand):
        raise InputError("a script on a derivative is not supported. What is not varied is held fixed")
    if operand:
        return reader.raised(Derivative(reader.product(operand), *zip(variables, orders)), head), end
    _require_clear_reach(reader, items[end:])
    return Derivative(reader.product(items[end:]), *zip(variables, orders)), len(items)


def _require_clear_reach(reader: "Reader", rest: list[Item]) -> None:
    """An operator takes the rest of its term, unless a bracket, a dot or a second derivative may end it."""
    operand = dropwhile(lambda item: is_fraction(reader, item) and len(row_of(item.parts[0])) == 1, rest)
    plain = list(takewhile(lambda item: not item.is_binder, operand))
    is_bracketed = any(first.is_bracket and first is not rest[-1] for first in plain[:1])
    if is_bracketed or any(is_fraction(reader, item) or item.is_("TIMES", "*") for item in plain[1:]):
        raise InputError(_REACH)


def _variable(value: Expr) -> Expr:
    if not isinstance(value, Symbol | Indexed) or value.is_integer:
        raise InputError(f"{value} is not a real variable, so nothing can be differentiated by it")
    return value


def _order(reader: "Reader", item: Item) -> Expr:
    order = reader.value(item.above) if item.above else S.One
    if not order.is_integer:
        raise InputError(f"the order {order} of this derivative is not a whole number")
    return order


def evaluated_at(reader: "Reader", items: list[Item]) -> Expr:
    """A term that ends with a bar such as `|_{t=0}`."""
    *body, bar = items
    if not bar.below or bar.above or (body and reader.factor(body, 0)[1] < len(body)):
        raise InputError(r"it is not clear what this bar applies to. Write \left. ... \right|_{t=0}")
    return substituted(reader, lambda: reader.product(body), bar.below)


def substituted(reader: "Reader", body: Callable[[], Expr], below: Group) -> Expr:
    if any([sign.value for sign in chain.relations] != ["="] for chain in below):
        raise InputError("the subscript of this bar must give values, as in t=0")
    variables = [_variable(reader.total(chain.sides[0])) for chain in below]
    return Subs(body(), variables, [reader.total(chain.sides[1]) for chain in below])

"""Reading the operators that bind or vary a symbol: sums, products, integrals, derivatives and evaluation."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

import sympy
from sympy import Derivative, Expr, Indexed, Integral, KroneckerDelta, Subs, Symbol

from maxent_sym.errors import InputError
from maxent_sym.notation.reader.syntax import Chain, Group, Item, row_of

if TYPE_CHECKING:
    from maxent_sym.notation.reader.formula import Reader

Found = tuple[Expr, int]  # a factor, and the place in its row where it ends


def read(reader: "Reader", items: list[Item], at: int) -> Found | None:
    """The factor that starts at `items[at]`, if an operator starts it."""
    item = items[at]
    if item.is_("OPERATOR", "sum", "prod", "int") and (item.primes or item.factorial):
        raise InputError("a mark on a sum or an integral is not supported")
    if item.is_("OPERATOR", "sum", "prod"):
        return _sum(reader, item, items[at + 1 :]), len(items)
    if item.is_("OPERATOR", "int"):
        return _integral(reader, items, at)
    if item.is_("OPERATOR", "partial") and item.below:
        order = reader.value(item.above) if item.above else 1
        operand, end = reader.factor(items, at + 1) if at + 1 < len(items) else (reader.product([]), 0)
        if end < len(items):
            raise InputError("it is not clear how far this derivative reaches. Add brackets")
        return Derivative(operand, (_variable(reader.value(item.below)), order)), end
    if _is_derivative(reader, item):
        return _derivative(reader, item, *map(row_of, item.parts), items, at + 1)
    slash = (
        next((place for place in range(at, len(items)) if items[place].is_("TIMES")), len(items))
        if _is_d(reader, item)
        else len(items)
    )
    if slash + 2 < len(items) and items[slash].is_("TIMES", "/") and _is_d(reader, items[slash + 1]):
        end = slash + 1
        while end + 1 < len(items) and _is_d(reader, items[end]):
            end += 2
        return _derivative(reader, Item(item.token), items[at:slash], items[slash + 1 : end], items, end)
    if item.is_("OPERATOR"):
        raise InputError(
            "this differential or bar belongs to no integral or derivative. Put a sum under an integral in brackets"
        )
    return None


def ends_argument(reader: "Reader", items: list[Item], at: int) -> bool:
    r"""Whether `items[at]` plainly starts a new factor after `\ln x`."""
    item = items[at]
    return (
        item.is_("FUNCTION")
        or item.is_("TIMES", "*")
        or item.is_("OPERATOR", "sum", "prod", "int")
        or _is_derivative(reader, item)
    )


def _is_d(reader: "Reader", item: Item) -> bool:
    return not item.below and (
        item.is_("OPERATOR", "partial", "d")
        or (item.is_("NAME", "d") and "d" not in reader.vocabulary.declared)
    )


def _is_derivative(reader: "Reader", item: Item) -> bool:
    return item.is_("FRACTION", "frac") and all(
        row and _is_d(reader, row[0]) for row in map(row_of, item.parts)
    )


def _variable(value: Expr) -> Expr:
    if not isinstance(value, Symbol | Indexed) or value.is_integer:
        raise InputError(f"{value} is not a real variable, so nothing can be differentiated by it")
    return value


def _derivative(
    reader: "Reader", head: Item, top: list[Item], bottom: list[Item], items: list[Item], end: int
) -> Found:
    if len(bottom) % 2 or not all(
        _is_d(reader, d) and d.is_bare and v.is_name for d, v in zip(bottom[::2], bottom[1::2])
    ):
        raise InputError(
            "the denominator of a derivative must list its variables, each after its own differential"
        )
    variables = [
        (
            _variable(reader.product([replace(name, above=None)])),
            reader.value(name.above) if name.above else 1,
        )
        for name in bottom[1::2]
    ]
    order = reader.value(top[0].above) if top[0].above else 1
    if order != sum(count for _, count in variables) or not all(sympy.S(c).is_integer for _, c in variables):
        raise InputError("the orders above and below this derivative differ, or are not whole numbers")
    if head.below or head.primes or (head.above and not top[1:]):
        raise InputError("a script on a derivative is not supported. What is not varied is held fixed")
    if top[1:]:
        return reader.raised(Derivative(reader.product(top[1:]), *variables), head), end
    rest = items[end:]
    after_bracket = len(rest) > 1 and rest[0].is_("OPEN", "(", "[", r"\{")
    plain = rest[
        : next((at for at, item in enumerate(rest) if item.is_("OPERATOR", "sum", "prod", "int")), None)
    ]
    later = next(
        (item for item in plain if not _is_derivative(reader, item) or len(row_of(item.parts[0])) > 1), None
    )
    second = later and any(
        _is_derivative(reader, item) or item.is_("TIMES", "*") for item in plain[plain.index(later) + 1 :]
    )
    if after_bracket or second:
        raise InputError("it is not clear how far this derivative reaches. Add brackets")
    return Derivative(reader.product(rest), *variables), len(items)


def _sum(reader: "Reader", head: Item, body: list[Item]) -> Expr:
    if not head.below:
        raise InputError(r"this sum does not name its index. Write \sum_i")
    high = reader.value(head.above) if head.above else None
    headings = [_heading(reader, chain, high) for chain in head.below]
    limits = [limit for heading in headings for limit in heading[0]]
    if (
        len({(low, high) for _, low, high in limits}) == 2
        and limits[-1][1] is not None
        and limits[0][1] is None
    ):
        limits = [(index, *limits[-1][1:]) for index, _, _ in limits]  # as in \sum_{i,j=1}^n
    with ExitStack() as stack:
        for index, _, _ in limits:
            stack.enter_context(reader.names.binding(index))
        value = reader.product(body)
    for _, excluded in headings:
        if excluded is not None and head.is_("OPERATOR", "prod"):
            raise InputError("a product that skips an index is not supported")
        value *= 1 if excluded is None else 1 - KroneckerDelta(*excluded)
    for index, low, high in reversed(limits):
        if high is None:
            usual = reader.vocabulary.range_of(index, value)
            low, high = usual[0] if low is None else low, usual[1]
        kind = sympy.Sum if head.is_("OPERATOR", "sum") else sympy.Product
        value = reader.vocabulary.bind(kind, value, (index, sympy.S.One if low is None else low, high))
    return value


def _heading(
    reader: "Reader", chain: Chain, high: Expr | None
) -> tuple[list[tuple[Symbol, Expr | None, Expr | None]], tuple[Expr, Expr] | None]:
    r"""The limits in `i`, `ij`, `i=1`, `i \ge 0`, `1 \le i \le n` or `j \ne i`, and the case that it skips."""
    signs = [sign.value for sign in chain.relations]
    row = row_of([Chain([chain.sides[len(signs) == 2]], [])])
    if not row or not all(item.is_name and item.is_bare for item in row) or (signs and len(row) > 1):
        raise InputError("the index of this sum must be a letter")
    indices = [reader.names.counter(item.token.value) for item in row]
    if not signs:
        return [(index, None, high) for index in indices], None
    if signs == ["<=", "<="] and high is None:
        return [(indices[0], reader.total(chain.sides[0]), reader.total(chain.sides[2]))], None
    if signs == ["="] or (signs == [">="] and high is None):
        return [(indices[0], reader.total(chain.sides[1]), sympy.oo if signs == [">="] else high)], None
    if signs == ["!="] and (other := reader.total(chain.sides[1])) in reader.names.outside(chain):
        return [(indices[0], None, high)], (indices[0], other)
    raise InputError("the range of this sum has more than one reading. Give the limits of each index")


def _integral(reader: "Reader", items: list[Item], at: int) -> Found:
    head, depth = items[at], 0
    for place in range(at, len(items) - 1):
        is_differential = _is_d(reader, items[place]) and not items[place].is_("OPERATOR", "partial")
        depth += items[place].is_("OPERATOR", "int") - is_differential
        if not depth:
            break
    else:
        raise InputError(
            "this integral has no differential in its term. Put a sum under an integral in brackets"
        )
    name = items[place + 1]
    if not (items[place].is_bare and name.is_name) or name.above or name.factorial:
        raise InputError("the differential of this integral must be of one variable")
    body, end = (items[place + 2 :], len(items)) if place == at + 1 else (items[at + 1 : place], place + 2)
    variable = reader.vocabulary.scalar(reader.names.label(name))
    if variable.is_integer:
        raise InputError(
            f"{variable} is an integer elsewhere. Integrate over another letter, or declare it real"
        )
    with reader.names.binding(variable):
        value = reader.product(body) if body else sympy.S.One
    if bool(head.below) != bool(head.above):
        raise InputError("this integral has one limit. Give both, or none and declare its range")
    limits = (
        map(reader.value, (head.below, head.above))
        if head.below and head.above
        else reader.vocabulary.range_of(variable, value)
    )
    return reader.vocabulary.bind(Integral, value, (variable, *limits)), end


def evaluated_at(reader: "Reader", items: list[Item]) -> Expr:
    """A term that ends with a bar such as `|_{t=0}`."""
    *body, bar = items
    if not bar.below or bar.above or (body and reader.factor(body, 0)[1] < len(body)):
        raise InputError(r"it is not clear what this bar applies to. Write \left. ... \right|_{t=0}")
    return substituted(reader, lambda: reader.product(body), bar.below)


def substituted(reader: "Reader", body: Callable[[], Expr], below: Group) -> Expr:
    if any([sign.value for sign in chain.relations] != ["="] for chain in below):
        raise InputError("the subscript of this bar must give values, as in t=0")
    variables, values = zip(*((_variable(reader.total(c.sides[0])), reader.total(c.sides[1])) for c in below))
    return Subs(body(), variables, values)

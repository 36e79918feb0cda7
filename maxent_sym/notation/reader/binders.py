"""Sums, products, integrals and averages."""

from typing import TYPE_CHECKING, NamedTuple

from sympy import Expr, Indexed, Integral, KroneckerDelta, Product, S, Sum, Symbol, oo

from maxent_sym.errors import InputError
from maxent_sym.notation.reader import derivatives, subscripts
from maxent_sym.notation.reader.syntax import Chain, Group, Item, row_of

if TYPE_CHECKING:
    from maxent_sym.notation.reader.formula import Reader


class _Limits(NamedTuple):
    """What the heading of a sum says of one index."""

    counter: Symbol
    low: Expr | None = None
    high: Expr | None = None
    skipped: Expr | None = None


def read(reader: "Reader", items: list[Item], at: int) -> tuple[Expr, int]:
    """The sum, product or integral that starts at `items[at]`, and where it ends."""
    head = items[at]
    if head.primes or head.factorial:
        raise InputError("a mark on a sum or an integral is not supported")
    return (
        _integral(reader, items, at)
        if head.value == "int"
        else (_sum(reader, head, items[at + 1 :]), len(items))
    )


def _sum(reader: "Reader", head: Item, body: list[Item]) -> Expr:
    if not head.below:
        raise InputError(r"this sum does not name its index. Write \sum_i")
    top = reader.value(head.above) if head.above else None
    limits = [each for chain in head.below for each in _heading(reader, chain, top)]
    last = limits[-1]
    if last.low is not None:  # \sum_{i,j=1}^n gives both indices the same limits.
        limits = [
            each._replace(low=last.low, high=last.high) if each.low is None else each for each in limits
        ]
    with reader.binding(*(each.counter for each in limits)):
        value = reader.product(body)
    for index, low, high, skipped in reversed(limits):
        if high is None:
            usual, high = reader.vocabulary.range_of(index, value)
            low = usual if low is None else low
        if skipped is not None and head.value == "prod":
            raise InputError("a product that skips an index is not supported")
        value *= 1 if skipped is None else 1 - KroneckerDelta(index, skipped)
        kind = Sum if head.value == "sum" else Product
        value = reader.vocabulary.bind(kind, value, (index, S.One if low is None else low, high))
    return value


def _heading(reader: "Reader", chain: Chain, top: Expr | None) -> list[_Limits]:
    r"""One of `i`, `ij`, `i=1`, `i \ge 0`, `1 \le i \le n` and `j \ne i`."""
    signs = [sign.value for sign in chain.relations]
    row = row_of([Chain([chain.sides[len(signs) == 2]], [])])
    if not row or not all(item.is_name and item.is_bare for item in row) or (signs and len(row) > 1):
        raise InputError("the index of this sum must be a letter")
    index, *others = (_counter(reader, item.value) for item in row)
    match signs:
        case []:
            return [_Limits(each, None, top) for each in (index, *others)]
        case ["="]:
            return [_Limits(index, reader.total(chain.sides[1]), top)]
        case [">="] if top is None:
            return [_Limits(index, reader.total(chain.sides[1]), oo)]
        case ["<=", "<="] if top is None:
            return [_Limits(index, reader.total(chain.sides[0]), reader.total(chain.sides[2]))]
        case ["!="]:
            # Unless the other index has appeared already, the sum may run over both.
            other, start = reader.total(chain.sides[1]), row[0].token.offset
            if reader.usage.first_places.get(str(other), start) < start:
                return [_Limits(index, None, top, other)]
    raise InputError("the range of this sum has more than one reading. Give the limits of each index")


def _counter(reader: "Reader", name: str) -> Symbol:
    """The index of a sum. Its letter may stand for a size or a real number outside the sum."""
    known = reader.vocabulary.scalars.get(name)
    is_taken = known is not None and (name in ("n", "m") or not known.is_integer)
    return Symbol(name, integer=True) if is_taken else reader.vocabulary.index(name)


def _integral(reader: "Reader", items: list[Item], at: int) -> tuple[Expr, int]:
    head, depth, vocabulary = items[at], 0, reader.vocabulary
    for place in range(at, len(items) - 1):
        depth += items[place].is_("OPERATOR", "int")
        depth -= derivatives.is_d(reader, items[place]) and items[place].value == "d"
        if not depth:
            break
    else:
        raise InputError("this integral has no differential in its term. Put the integrand in brackets")
    name = items[place + 1]
    if not (items[place].is_bare and name.is_name) or name.factorial:
        raise InputError("the differential of this integral must be of one variable")
    variable = vocabulary.scalar(subscripts.whole_name(reader, name))
    if variable.is_integer:
        raise InputError(f"{variable} is an integer. Integrate over another letter, or declare it real")
    body, end = (items[place + 2 :], len(items)) if place == at + 1 else (items[at + 1 : place], place + 2)
    with reader.binding(variable):
        value = reader.product(body) if body else S.One
    if head.below and head.above:
        low, high = reader.value(head.below), reader.value(head.above)
    elif head.below or head.above:
        raise InputError("this integral has one limit. Give both, or none and declare its range")
    else:
        low, high = vocabulary.range_of(variable, value)
    return vocabulary.bind(Integral, value, (variable, low, high)), end


def average(reader: "Reader", group: Group, below: Group | None) -> Expr:
    row = row_of(below)
    if below and not (row and all(item.is_bare and not item.parts for item in row)):
        raise InputError("the subscript of an average must be a label")
    label = "".join(item.value for item in row)
    variable = reader.vocabulary.weight(label)[1]
    outer, reader.averaged = reader.averaged, variable
    with reader.binding(variable):
        body = reader.value(group)
    reader.averaged = outer
    if body.has(Indexed) and variable not in body.free_symbols:
        raise InputError(
            f"nothing in this average depends on {variable}, which it runs over. Show what varies"
        )
    return reader.vocabulary.average(body, label)

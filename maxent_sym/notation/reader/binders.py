"""Sums, products, integrals, limits and averages."""

from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from sympy import Add, Expr, Indexed, Integral, KroneckerDelta, Limit, Mul, Product, S, Sum, Symbol, oo

from maxent_sym.errors import InputError
from maxent_sym.notation.reader import derivatives, subscripts
from maxent_sym.notation.reader.syntax import Chain, Group, Item, Term, letter, row_of, rows_in
from maxent_sym.proof.definitions import substitute

if TYPE_CHECKING:
    from maxent_sym.notation.reader.formula import Reader

_UNCLEAR_RANGE = "the range of this sum has more than one reading. Give the limits of each index"


class _Limits(NamedTuple):
    """What the heading of a sum says of one index."""

    counter: Symbol
    low: Expr | None = None
    high: Expr | None = None
    skipped: Expr | None = None
    values: tuple[Expr, ...] = ()  # if it lists them
    after: Expr | None = None  # what it is greater than
    before: Expr | None = None  # what it is less than


def read(reader: "Reader", items: list[Item], at: int) -> tuple[Expr, int]:
    """The sum, product or integral that starts at `items[at]`, and where it ends."""
    head = items[at]
    if head.primes or head.factorial:
        raise InputError("a mark on a sum or an integral is not supported")
    if head.value == "int":
        return _integral(reader, items, at)
    return (_limit if head.value == "lim" else _sum)(reader, head, items[at + 1 :]), len(items)


def _limit(reader: "Reader", head: Item, body: list[Item]) -> Expr:
    chain, *others = head.below or [Chain([], [])]
    if others or head.above or len(chain.relations) != 1 or not chain.relations[0].value.startswith("to"):
        raise InputError(r"this limit does not give its point. Write \lim_{t \to 0}")
    variable, point = map(reader.total, chain.sides)
    if not isinstance(variable, Symbol):
        raise InputError("the variable of this limit must be a letter")
    return Limit(reader.product(body), variable, point, chain.relations[0].value.removeprefix("to") or "+-")


def _sum(reader: "Reader", head: Item, body: list[Item]) -> Expr:
    if not head.below:
        raise InputError(r"this sum does not name its index. Write \sum_i")
    top = reader.value(head.above) if head.above else None
    limits = _merged([each for chain in head.below for each in _heading(reader, chain, top)])
    last = limits[-1]
    if last.low is not None or last.values:  # \sum_{i,j=1}^n gives both indices the same limits.
        shared: dict[str, Any] = {"low": last.low, "high": last.high, "values": last.values}
        limits = [each._replace(**shared) if each.low is None and not each.values else each for each in limits]
    if any(each.counter.name in reader.paired and not _mentions(body, {each.counter.name}) for each in limits):
        raise InputError(_UNCLEAR_RANGE)
    if head.value == "prod":
        _require_clear_end(body, {each.counter.name for each in limits})
    with reader.binding(*(each.counter for each in limits)):
        value = reader.product(body)
    for index, low, high, skipped, values, after, before in reversed(limits):
        if values:
            if skipped is not None:
                raise InputError(f"this sum both lists and skips values of {index}. Give its limits")
            value = (Add if head.value == "sum" else Mul)(*(substitute(value, {index: each}) for each in values))
            continue
        if high is None and (before is None or low is None):
            usual, high = reader.vocabulary.range_of(index, value)
            low = usual if low is None else low
        elif high is not None:
            reader.vocabulary.learn(index, (S.One if low is None else low, high), value)
        if skipped is not None and head.value == "prod":
            raise InputError("a product that skips an index is not supported")
        low, high = low if after is None else after + 1, high if before is None else before - 1
        value *= 1 if skipped is None else 1 - KroneckerDelta(index, skipped)
        kind = Sum if head.value == "sum" else Product
        value = reader.vocabulary.bind(kind, value, (index, S.One if low is None else low, high))
    return value


def _merged(headings: list[_Limits]) -> list[_Limits]:
    r"""One entry for each index, since `j=1, j \ne i` is a single sum."""
    limits: dict[Symbol, _Limits] = {}
    for each in headings:
        if first := limits.get(each.counter):
            if first.skipped is not None or each.skipped is None:
                raise InputError(f"this sum restricts {each.counter} twice. Give its limits once")
            each = first._replace(skipped=each.skipped)
        limits[each.counter] = each
    return list(limits.values())


def _require_clear_end(body: list[Item], indices: set[str]) -> None:
    r"""In `\prod_i a_i / \prod_i b_i` or `\prod_i a_i \cdot c`, the product may end before its term does."""
    # Past a sum that takes the same letter as its index, the letter is no longer this product's.
    rebinding = (at for at, item in enumerate(body) if item.is_binder and _opens_with(item.below, indices))
    last = next(rebinding, len(body))
    uses = [at for at in range(last) if _mentions([body[at]], indices)]
    if not uses or any(item.is_binder for item in body[: uses[-1] + 1]):
        return
    if any(item.is_("TIMES") or item.is_binder for item in body[uses[-1] + 1 :]):
        raise InputError("it is not clear where this product ends. Add brackets")


def _opens_with(heading: Group | None, names: set[str]) -> bool:
    return any(chain.sides[0][0].items[0].value in names for chain in heading or ())


def _mentions(items: list[Item], names: set[str]) -> bool:
    rows = [items, *(row for item in items for row in item.walk())]
    return any(item.is_name and item.value in names for row in rows for item in row)


def _heading(reader: "Reader", chain: Chain, top: Expr | None) -> list[_Limits]:
    r"""One of `i`, `ij`, `i=1`, `i \ge 0`, `1 \le i \le n`, `j \ne i`, `i < j` and `s \in \{-1, 1\}`."""
    signs = [sign.value for sign in chain.relations]
    if signs in (["<"], [">"], ["<=", "<", "<="]):
        return _ordered(reader, chain, top)
    row = row_of([Chain([chain.sides[len(signs) == 2]], [])])
    if not row or not all(item.is_name and item.is_bare for item in row) or (signs and len(row) > 1):
        raise InputError("the index of this sum must be a letter")
    index, *others = (_counter(reader, item.value) for item in row)
    match signs:
        case []:
            return [_Limits(each, None, top) for each in (index, *others)]
        case ["="] if (low := reader.total(chain.sides[1])).is_number or top is not None:
            return [_Limits(index, low, top)]
        case [">="] if top is None and (low := reader.total(chain.sides[1])).is_number:
            return [_Limits(index, low, oo)]
        case ["<=", "<="] if top is None:
            return [_Limits(index, reader.total(chain.sides[0]), reader.total(chain.sides[2]))]
        case ["in"] if top is None and len(members := row_of([Chain([chain.sides[1]], [])])) == 1:
            if members[0].is_("OPEN", r"\{", r"\lbrace") and members[0].is_bare:
                return [_listed(reader, index, members[0].parts[0])]
        case ["!="]:
            # Unless the other index has appeared already, the sum may run over both.
            other, start = reader.total(chain.sides[1]), row[0].token.offset
            if reader.usage.first_places.get(str(other), start) < start:
                return [_Limits(index, None, top, other)]
    raise InputError(_UNCLEAR_RANGE)


def _ordered(reader: "Reader", chain: Chain, top: Expr | None) -> list[_Limits]:
    r"""`i < j` runs over `i` if an outer sum binds `j`, and otherwise over pairs, as `1 \le i < j \le n` does."""
    has_ends = len(chain.sides) > 2
    letters = [letter(Chain([side], [])) for side in (chain.sides[1:3] if has_ends else chain.sides)]
    if not all(map(str.isalpha, letters)) or any(side[0].items[0].below for side in chain.sides):
        raise InputError(_UNCLEAR_RANGE)
    first, second = (_counter(reader, each) for each in letters)
    low, high = (reader.total(chain.sides[0]), reader.total(chain.sides[3])) if has_ends else (None, top)
    inner = _Limits(first, low, high)._replace(**{"after" if chain.relations[0].value == ">" else "before": second})
    if first.name in reader.bound:
        raise InputError(f"an outer sum binds {first}. Write the index of this one first")
    if second.name in reader.bound and not has_ends:
        return [inner]
    if not has_ends:
        if second.name in ("n", "m") or second.name.isupper() or second.is_positive:  # It may be a size.
            raise InputError(_UNCLEAR_RANGE)
        reader.paired |= {first.name, second.name}
    return [_Limits(second, low, high), inner]


def _listed(reader: "Reader", index: Symbol, members: Group) -> _Limits:
    r"""The values in `\{0, 1\}`, or the limits in `\{1, \dots, n\}` or `\{1, 2, \dots, n\}`."""
    has_dots = len(members) > 2 and [item.value for item in row_of(members[-2:-1])] == ["..."]
    values = reader.values(members[:-2] if has_dots else members)
    if not all(value.is_Integer for value in values) or len(set(values)) < len(values):
        raise InputError(f"the values listed for {index} must be different whole numbers")
    if not has_dots:
        return _Limits(index, values=tuple(values))
    if any(second != first + 1 for first, second in pairwise(values)):
        raise InputError(f"the values listed for {index} must go up by 1")
    return _Limits(index, values[0], reader.value(members[-1:]))


def _counter(reader: "Reader", name: str) -> Symbol:
    """The index of a sum. Its letter may stand for a size or a real number outside the sum."""
    known = reader.vocabulary.scalars.get(name)
    is_taken = known is not None and (name in ("n", "m") or not known.is_integer)
    return Symbol(name, integer=True) if is_taken else reader.vocabulary.index(name)


def _integral(reader: "Reader", items: list[Item], at: int) -> tuple[Expr, int]:
    head, depth, vocabulary = items[at], 0, reader.vocabulary
    if hoisted := _differential_first(reader, items[at + 1 :]):
        return _integral(reader, [head, *hoisted], 0)[0], len(items)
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
    if any(_is_measure(item, place > at + 1) for item in items[place + 2 : place + 3]):
        raise InputError(rf"d{variable}(...) may be a measure. Write its density, or put \, before the bracket")
    body, end = (items[place + 2 :], len(items)) if place == at + 1 else (items[at + 1 : place], place + 2)
    rest = items[end:]
    is_rebound = any(derivatives.is_d(reader, d) and then.value == name.value for d, then in pairwise(rest))
    if _mentions(rest, {name.value}) and not is_rebound:
        raise InputError(
            f"{variable} follows its differential, and may be in the integrand. Put d{variable} first or last"
        )
    with reader.binding(variable):
        value = reader.product(body) if body else S.One
    if head.below and head.above:
        low, high = reader.value(head.below), reader.value(head.above)
    elif head.below or head.above:
        raise InputError("this integral has one limit. Give both, or none and declare its range")
    else:
        low, high = vocabulary.range_of(variable, value)
    return vocabulary.bind(Integral, value, (variable, low, high)), end


def _differential_first(reader: "Reader", rest: list[Item]) -> list[Item] | None:
    r"""`\frac{a \, dy}{b} c` as `dy \, \frac{a}{b} c`, if the integrand starts with such a fraction."""
    if not (rest and rest[0].is_("FRACTION", "frac") and rest[0].is_bare) or derivatives.is_fraction(reader, rest[0]):
        return None
    above = row_of(rest[0].parts[0])
    places = [at for at, item in enumerate(above) if derivatives.is_d(reader, item) and item.value == "d"]
    if places != [len(above) - 2] or any(item.is_binder for item in above):
        return None
    one = Item(replace(rest[0].token, type="NUMBER", value="1"))
    numerator = [Chain([[Term(False, above[:-2] or [one])]], [])]
    return [*above[-2:], replace(rest[0], parts=(numerator, rest[0].parts[1])), *rest[1:]]


def _is_measure(following: Item, has_integrand: bool) -> bool:
    r"""Whether what follows a differential may be its argument, as in `d\mu(x)`."""
    if not following.is_("OPEN", "(") or following.token.spaced:
        return False
    return has_integrand or len(following.parts[0]) > 1 or len(row_of(following.parts[0])) == 1


def average(reader: "Reader", group: Group, below: Group | None) -> Expr:
    row = row_of(below)
    if below and not (row and all(item.is_bare and not item.parts for item in row)):
        raise InputError("the subscript of an average must be a label")
    label = "".join(item.value for item in row)
    variable = reader.vocabulary.weight(label)[1]
    is_taken = variable.is_integer and variable.name in reader.bound and reader.averaged != variable
    if is_taken and any(_mentions(row, {variable.name}) for row in rows_in(group)):
        raise InputError(f"this average is over {variable}, which a sum around it also uses. Declare 'average'")
    outer, reader.averaged = reader.averaged, variable
    with reader.binding(variable):
        body = reader.value(group)
    reader.averaged = outer
    if body.has(Indexed) and variable not in body.free_symbols:
        raise InputError(f"nothing in this average depends on {variable}, which it runs over. Show what varies")
    return reader.vocabulary.average(body, label)

r"""Named functions such as `\ln`, with or without brackets, and definitions by cases."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import sympy
from sympy import Basic, Expr

from maxent_sym.errors import InputError
from maxent_sym.model.operations import FUNCTIONS, power
from maxent_sym.notation.reader import derivatives
from maxent_sym.notation.reader.syntax import Chain, Group, Item, row_of

if TYPE_CHECKING:
    from maxent_sym.notation.reader.formula import Reader

_FUNCTIONS: dict[str, Callable[..., Expr]] = {
    **FUNCTIONS,
    "pow": power,
    "sech": lambda a: 1 / FUNCTIONS["cosh"](a),
    "csch": lambda a: 1 / FUNCTIONS["sinh"](a),
}
_CONNECTIVES = {"and": sympy.And, "or": sympy.Or}
_OF_SEVERAL = ("min", "max", "pow", "Mod", "Heaviside")


def relation(left: Expr, sign: str, right: Expr) -> Basic:
    """The relation as written, even if SymPy could decide it."""
    return sympy.Rel(left, right, {"=": "==", ":=": "=="}.get(sign, sign), evaluate=False)


def read(reader: "Reader", items: list[Item], at: int) -> tuple[Expr, int]:
    """The value of the function at `items[at]`, and where its argument ends."""
    head, name = items[at], items[at].value
    if head.primes or head.factorial or (head.below and name not in ("log", "besseli")):
        raise InputError(f"a subscript or a mark on {name} is not supported")
    if at + 1 == len(items):
        raise InputError(f"{name} has no argument. Put it in brackets")
    first = items[at + 1]
    if (first.is_bracket or first.is_("OPEN", "{")) and not first.below:
        if not first.is_bare:
            raise InputError(f"the exponent may apply to {name} or to its argument. Add brackets")
        arguments, end = reader.values(first.parts[0]), at + 2
        is_touched = any(item.is_bracket and not item.token.spaced for item in items[end : end + 1])
        if name in ("ln", "log") and is_touched and first.token.value == items[end].token.value:
            raise InputError(rf"the second bracket may be inside {name} or a factor. Add brackets, or write \cdot")
    else:
        argument, end = reader.factor(items, at + 1)
        arguments = [argument]
        if not _ends_clearly(reader, argument, items[at + 1 : end], items[end:]):
            raise InputError(f"it is not clear where the argument of {name} ends. Add brackets")
    if (len(arguments) > 1) != (name in _OF_SEVERAL):
        raise InputError(f"{name} takes {'several arguments' if name in _OF_SEVERAL else 'one argument'}")
    if name == "besseli":
        if not (head.below and (order := reader.value(head.below)).is_Integer):
            raise InputError("this may be a Bessel function, whose order must be a whole number")
        arguments.insert(0, order)
    value = _FUNCTIONS[name](*arguments)
    if head.below and name == "log":
        value /= sympy.log(reader.value(head.below))
    if head.above:
        if not (exponent := reader.value(head.above)).is_Integer or exponent < 1:
            raise InputError(f"this exponent on {name} may not be a power. Add brackets")
        value = power(value, exponent)
    return value, end


def _ends_clearly(reader: "Reader", value: Expr, argument: list[Item], rest: list[Item]) -> bool:
    r"""Not in `\ln x y`, `\ln \sum_i a_i / n` or `\ln \sum_i a_i \ln \sum_j b_j`."""
    if isinstance(value, sympy.Sum | sympy.Product):
        logarithms = [factor for factor in sympy.Mul.make_args(value.function) if isinstance(factor, sympy.log)]
        apart = any(each.has(sympy.Sum) and each.free_symbols.isdisjoint(value.variables) for each in logarithms)
        return not apart and not any(item.is_("TIMES", "/") for item in argument)
    return all(
        item.is_("FUNCTION") or item.is_("TIMES", "*") or item.is_binder or derivatives.is_fraction(reader, item)
        for item in rest[:1]
    )


def cases(reader: "Reader", group: Group) -> Expr:
    if len(group) % 2:
        raise InputError("each case needs a value and a condition")
    pieces = zip(group[::2], group[1::2])
    return sympy.Piecewise(*((reader.value([value]), _condition(reader, chain)) for value, chain in pieces))


def _condition(reader: "Reader", chain: Chain) -> Basic:
    signs, row = [sign.value for sign in chain.relations], row_of([chain])
    if joints := [at for at, sign in enumerate(signs) if sign in _CONNECTIVES]:
        if len({signs[at] for at in joints}) > 1:
            raise InputError("this condition mixes 'and' with 'or'. Add brackets")
        spans = zip([0, *(at + 1 for at in joints)], [*joints, len(signs)])
        parts = (Chain(chain.sides[start : end + 1], chain.relations[start:end]) for start, end in spans)
        return _CONNECTIVES[signs[joints[0]]](*(_condition(reader, part) for part in parts))
    if signs:
        sides = list(map(reader.total, chain.sides))
        return sympy.And(*map(relation, sides, signs, sides[1:]))
    if [item.value for item in row] in (["otherwise"], ["else"]):
        return sympy.true
    if len(row) == 1 and row[0].is_bracket and row[0].is_bare and len(row[0].parts[0]) == 1:
        return _condition(reader, row[0].parts[0][0])
    raise InputError("the condition of a case must be a relation or 'otherwise'")

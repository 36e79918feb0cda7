r"""Named functions such as `\ln`, with or without brackets, and definitions by cases."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import sympy
from sympy import Basic, Expr

from maxent_sym.errors import InputError
from maxent_sym.model.operations import FUNCTIONS, power
from maxent_sym.notation.reader import derivatives
from maxent_sym.notation.reader.syntax import Group, Item, row_of

if TYPE_CHECKING:
    from maxent_sym.notation.reader.formula import Reader

_FUNCTIONS: dict[str, Callable[..., Expr]] = {
    **FUNCTIONS,
    "pow": power,
    "coth": lambda a: 1 / FUNCTIONS["tanh"](a),
    "sech": lambda a: 1 / FUNCTIONS["cosh"](a),
}
_OF_SEVERAL = ("min", "max", "pow", "Mod")


def relation(left: Expr, sign: str, right: Expr) -> Basic:
    """The relation as written, even if SymPy could decide it."""
    return sympy.Rel(left, right, {"=": "==", ":=": "=="}.get(sign, sign), evaluate=False)


def read(reader: "Reader", items: list[Item], at: int) -> tuple[Expr, int]:
    """The value of the function at `items[at]`, and where its argument ends."""
    head, name = items[at], items[at].value
    if head.primes or head.factorial or (head.below and name != "log"):
        raise InputError(f"a subscript or a mark on {name} is not supported")
    if at + 1 == len(items):
        raise InputError(f"{name} has no argument. Put it in brackets")
    first = items[at + 1]
    if (first.is_bracket or first.is_("OPEN", "{")) and not first.below:
        if not first.is_bare:
            raise InputError(f"the exponent may apply to {name} or to its argument. Add brackets")
        arguments, end = reader.values(first.parts[0]), at + 2
    else:
        argument, end = reader.factor(items, at + 1)
        arguments = [argument]
        if not _ends_clearly(reader, argument, items[at + 1 : end], items[end:]):
            raise InputError(f"it is not clear where the argument of {name} ends. Add brackets")
    if (len(arguments) > 1) != (name in _OF_SEVERAL):
        raise InputError(f"{name} takes {'several arguments' if name in _OF_SEVERAL else 'one argument'}")
    value = _FUNCTIONS[name](*arguments)
    if head.below:
        value /= sympy.log(reader.value(head.below))
    if head.above:
        if not (exponent := reader.value(head.above)).is_Integer or exponent < 1:
            raise InputError(f"this exponent on {name} may not be a power. Add brackets")
        value = power(value, exponent)
    return value, end


def _ends_clearly(reader: "Reader", value: Expr, argument: list[Item], rest: list[Item]) -> bool:
    r"""Not in `\ln x y`, `\ln \sum_i a_i / n` or `\ln \sum_i a_i \ln \sum_j b_j`."""
    if isinstance(value, sympy.Sum | sympy.Product):
        logarithms = [
            factor for factor in sympy.Mul.make_args(value.function) if isinstance(factor, sympy.log)
        ]
        apart = any(
            each.has(sympy.Sum) and each.free_symbols.isdisjoint(value.variables) for each in logarithms
        )
        return not apart and not any(item.is_("TIMES", "/") for item in argument)
    return all(
        item.is_("FUNCTION")
        or item.is_("TIMES", "*")
        or item.is_binder
        or derivatives.is_fraction(reader, item)
        for item in rest[:1]
    )


def cases(reader: "Reader", group: Group) -> Expr:
    if len(group) % 2:
        raise InputError("each case needs a value and a condition")
    pieces = []
    for value, chain in zip(group[::2], group[1::2]):
        if [item.value for item in row_of([chain])] in (["otherwise"], ["else"]):
            condition = sympy.true
        elif chain.relations:
            sides, signs = list(map(reader.total, chain.sides)), [sign.value for sign in chain.relations]
            condition = sympy.And(*map(relation, sides, signs, sides[1:]))
        else:
            raise InputError("the condition of a case must be a relation or 'otherwise'")
        pieces.append((reader.value([value]), condition))
    return sympy.Piecewise(*pieces)

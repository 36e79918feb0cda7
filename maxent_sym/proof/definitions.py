"""Definitions, and the scopes of the symbols in a SymPy formula. SymPy's own `subs` captures indices."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import sympy
from sympy import Basic, Derivative, Dummy, Expr, Idx, Indexed, Integral, Limit, Product, Subs, Sum, Symbol
from sympy.core.function import AppliedUndef

from maxent_sym.errors import InputError
from maxent_sym.model.text import quoted

Definitions = Mapping[Expr, Expr]
BINDERS = (Sum, Product, Integral)


class Definition(NamedTuple):
    parameters: tuple[Expr, ...]
    body: Expr


def head_and_arguments(expression: Basic) -> tuple[Any, tuple[Expr, ...]] | None:
    """`p[i]` as `(p, (i,))`, `Z(b)` as `(Z, (b,))` and a symbol as `(s, ())`. Anything else gives None."""
    if isinstance(expression, Indexed):
        return expression.base, tuple(expression.indices)
    if isinstance(expression, AppliedUndef):
        return expression.func, expression.args
    return (expression, ()) if isinstance(expression, Symbol | Idx) else None


def by_head(definitions: Definitions | None) -> dict[Any, Definition]:
    """The definitions under the names that they define, each after those that it uses."""
    table: dict[Any, Definition] = {}
    for pattern, body in (definitions or {}).items():
        head, parameters = head_and_arguments(pattern) or (None, ())
        if head is None or len({p for p in parameters if isinstance(p, Symbol | Idx)}) < len(parameters):
            raise InputError(
                f"Cannot define {quoted(pattern)}. Define a symbol, or a pattern in distinct symbols "
                "such as p[i] or Z(beta). State a single value as a hypothesis."
            )
        if head in table:
            raise InputError(f"{quoted(head)} is defined twice. Keep one definition.")
        try:
            table[head] = Definition(parameters, sympy.sympify(body, strict=True))
        except sympy.SympifyError:
            raise InputError(f"{quoted(pattern)} is defined as {quoted(body)}. Give a SymPy expression.") from None
    for head, (parameters, body) in table.items():  # A parameter hides a definition of the same symbol.
        fresh = {name: _like(name) for name in parameters if name in table}
        table[head] = Definition(tuple(fresh.get(name, name) for name in parameters), substitute(body, fresh))
    uses = {head: [used for used in table if used in _heads(definition)] for head, definition in table.items()}
    try:
        return {head: table[head] for head in TopologicalSorter(uses).static_order()}
    except CycleError as error:
        circle = " uses ".join(map(str, reversed(error.args[1])))
        raise InputError(f"The definitions are circular: {circle}. State one as a hypothesis.") from None


def _heads(definition: Definition) -> set[Any]:
    body = definition.body
    families = {entry.base for entry in body.atoms(Indexed)} | {call.func for call in body.atoms(AppliedUndef)}
    return families | (free_symbols(body) - set(definition.parameters))


def approach(limit: Limit) -> int:
    """The side on which the variable lies, from a finite point or from 0: 1, -1, or 0 for both."""
    _, moving, point, side = limit.args
    if point.is_infinite:
        return 1 if point is sympy.oo else -1
    return {"+": 1, "-": -1}.get(side.name, 1 if point == 0 and moving.is_nonnegative else 0)


def free_symbols(formula: Basic) -> set[Basic]:
    """The free scalar symbols. SymPy also lists entries and array names, and misses the limits of an Idx."""
    if isinstance(formula, Symbol | Idx):
        return {formula}.union(*map(free_symbols, formula.args[1:]))
    if isinstance(formula, Subs):
        return (free_symbols(formula.expr) - set(formula.variables)) | free_symbols(formula.point)
    if isinstance(formula, Limit):
        return (free_symbols(formula.args[0]) - {formula.args[1]}) | free_symbols(formula.args[2])
    if isinstance(formula, BINDERS):
        free = free_symbols(formula.function)
        for name, *ends in formula.limits:
            free = (free - {name}).union(*map(free_symbols, ends)) if ends else free | {name}
        return free
    return set().union(*map(free_symbols, formula.indices if isinstance(formula, Indexed) else formula.args))


def require_arity(use: Basic, parameters: tuple[Expr, ...]) -> None:
    count = len(use.indices if isinstance(use, Indexed) else use.args if isinstance(use, AppliedUndef) else ())
    if count != len(parameters):
        raise InputError(f"{quoted(use)} has {count} arguments, but its definition has {len(parameters)}.")


def hidden_variable(name: Basic) -> InputError:
    return InputError(
        f"A definition mentions {quoted(name)}, and is used in an integral over {quoted(name)}. "
        f"Define it as a function of {quoted(name)}, so that it is clear whether it varies."
    )


def confusion(formula: Basic) -> str | None:
    """Two different substitutions that SymPy takes for equal, if there are any. It compares their points by
    spelling, and merges variables that are given one value, so no cache or set can be trusted with them."""
    seen: dict[Subs, tuple[Subs, Any]] = {}
    for each in (node for node in sympy.preorder_traversal(formula) if isinstance(node, Subs)):
        meaning = each.expr.xreplace({v: Symbol(f"#{at}") for at, v in enumerate(each.variables)}), each.point
        first, expected = seen.setdefault(each, (each, meaning))
        if meaning != expected:
            return f"{quoted(first)} and {quoted(each)}, which SymPy confuses (give the point by hypotheses)"
    return None


def unfold(formula: Basic, definitions: Definitions | None) -> Basic:
    """The formula with every defined name written out. No index is captured, and nothing cancels.

    A derivative, a limit or `Subs` reaches the symbols inside a definition; a sum does not, and an integral may not.

    >>> from sympy import IndexedBase, symbols
    >>> (i, j, n), w, p = symbols("i j n", integer=True), IndexedBase("w"), IndexedBase("p")
    >>> unfold(p[j], {p[i]: w[i] * Sum(w[j], (j, 1, n))})
    w[j]*Sum(w[_j], (_j, 1, n))
    """
    table: dict[Any, Definition] = {}
    for head, (parameters, body) in by_head(definitions).items():
        table[head] = Definition(parameters, _replace(body, table, unfolding=True))
    return _replace(formula, table, unfolding=True)


def substitute(formula: Basic, values: Mapping[Basic, Expr]) -> Basic:
    """The formula with `values` in place of free symbols, all at once and without capture."""
    return _replace(formula, {name: Definition((), value) for name, value in values.items() if name != value})


def _replace(formula: Basic, table: Mapping[Any, Definition], unfolding: bool = False) -> Basic:
    def visit(part: Basic) -> Basic:
        return _replace(part, table, unfolding)

    def clashes(name: Basic) -> bool:
        return name in table or any(name in free_symbols(d.body) - set(d.parameters) for d in table.values())

    if not table:
        return formula
    if (named := head_and_arguments(formula)) is not None:
        head, arguments = named[0], [visit(argument) for argument in named[1]]
        if head in table:
            require_arity(formula, table[head].parameters)
            return substitute(table[head].body, dict(zip(table[head].parameters, arguments)))
        return head[arguments] if isinstance(formula, Indexed) else head(*arguments) if arguments else head
    if isinstance(formula, BINDERS) and len(formula.limits[-1]) == 3:
        *inner, (name, low, high) = formula.limits
        body = formula.func(formula.function, *inner) if inner else formula.function
        fresh = _like(name) if clashes(name) else name
        body = visit(substitute(body, {name: fresh}))
        if unfolding and isinstance(formula, Integral) and fresh != name and name in free_symbols(body):
            raise hidden_variable(name)
        return formula.func(body, (fresh, visit(low), visit(high)))
    if isinstance(formula, Subs):
        renamed = {v: _like(v) if v in table or (clashes(v) and not unfolding) else v for v in formula.variables}
        return Subs(visit(_rename(formula.expr, renamed)), tuple(renamed.values()), visit(formula.point))
    if isinstance(formula, Limit):
        body, name, point, side = formula.args
        fresh = _like(name) if name in table or (clashes(name) and not unfolding) else name
        return Limit(visit(_rename(body, {name: fresh})), fresh, visit(point), side)
    if isinstance(formula, Derivative):
        held = [v for v, _ in formula.variable_count if isinstance(v, Symbol) and clashes(v)]
        if held and not unfolding:
            renamed = {v: _like(v) for v in held}
            return Subs(visit(_rename(formula, renamed)), tuple(renamed.values()), tuple(map(visit, renamed)))
        for name, _ in formula.variable_count:
            if (named := head_and_arguments(name)) is not None and named[0] in table:
                raise InputError(f"{quoted(name)} is defined, so nothing can be differentiated by it.")
    args = tuple(map(visit, formula.args))
    if args == formula.args:
        return formula
    lazy = isinstance(formula, sympy.Add | sympy.Mul | sympy.Pow | sympy.Function | sympy.Rel)
    return formula.func(*args, evaluate=False) if lazy else formula.func(*args)


def _rename(formula: Basic, names: Mapping[Basic, Basic]) -> Basic:
    """Free and bound occurrences alike, which is safe because the new names are fresh."""
    return formula.xreplace({old: new for old, new in names.items() if old != new})


def _like(name: Basic) -> Dummy:
    return Dummy(str(name), **({"integer": True} if isinstance(name, Idx) else name.assumptions0))

"""A claim and its hypotheses for one choice of sizes and indices, smallest choices first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import sympy
from sympy import Basic, Expr, Idx, Indexed, Integer, KroneckerDelta, default_sort_key
from sympy.core.function import AppliedUndef

from maxent_sym.proof.claims import compared
from maxent_sym.proof.definitions import confusion, free_symbols
from maxent_sym.proof.refuter import circuit
from maxent_sym.proof.refuter.balls import Undefined
from maxent_sym.proof.refuter.circuit import ZERO, Node, Unsupported
from maxent_sym.proof.refuter.concrete import SIGNS, Builder, TooLarge

_SIZES = (2, 1, 3, 0, 4, 5, 8, 20)
_INDICES = (1, 2, 3, 0, 4, -1, -2)
_MAX_CHOICES = 5000
_MAX_ORDER = 100

Constraint = tuple[Node, tuple[int, ...]]  # a circuit, and the signs that it may have


@dataclass(frozen=True)
class Instance:
    integers: dict[Basic, int]
    lhs: Node
    rhs: Node
    constraints: list[Constraint]
    builder: Builder

    def build(self, formula: Basic) -> Node:
        return self.builder.build(formula, _scope(self.integers))


def instances(claim: sympy.Rel, hypotheses: Sequence[Basic], general: Sequence[set[Basic]]) -> Iterator[Instance]:
    """Each way to fix the integers that keeps free indices in the range of their arrays.

    Each hypothesis is meant for all values of its `general` symbols.
    """
    if pair := confusion(sympy.Tuple(claim, *hypotheses)):
        raise Unsupported(pair)
    positive = {hypothesis: call.func for hypothesis in hypotheses if (call := _positive_call(hypothesis))}
    meant = {hypothesis: names for hypothesis, names in zip(hypotheses, general) if hypothesis not in positive}
    for hypothesis, names in meant.items():
        if unseen := names & free_symbols(hypothesis) - _indices(hypothesis):
            raise Unsupported(f"the hypothesis {hypothesis} for every {_sorted(unseen)[0]}")
    hypotheses = list(meant)
    _require_pointwise(claim, hypotheses)
    sizes = _sizes(claim)
    fixed = {hypothesis: sizes | (compared(hypothesis, claim) - names) for hypothesis, names in meant.items()}
    quantified = {each: _sorted((_indices(each) & free_symbols(each)) - fixed[each]) for each in hypotheses}
    formulas = [claim, *hypotheses]
    sizes = sizes.union(*map(_sizes, hypotheses))
    free = free_symbols(claim).union(*(free_symbols(h).difference(names) for h, names in quantified.items()))
    counted = sizes.union(*map(_indices, formulas))
    integers = _sorted({symbol for symbol in free if symbol.is_integer or symbol in counted})
    literals = sorted({int(value) for f in formulas for value in f.atoms(Integer) if 3 < abs(value) <= 1000})
    nearby = [value + step for value in literals[:4] for step in (0, 1, -1)]
    pools = [_pool(symbol, _SIZES if symbol in sizes else _INDICES, nearby) for symbol in integers]
    families = (False, True) if any(f.has(AppliedUndef) for f in formulas) else (False,)
    screens = [h for h in hypotheses if free_symbols(h) <= set(integers) and not h.has(Indexed, AppliedUndef)]
    screener = Builder(False)
    for values in islice(_by_rank(pools), _MAX_CHOICES):
        chosen = dict(zip(integers, values))
        for decaying in families:
            with suppress(Undefined, TooLarge):
                if all(screener.build(screen, _scope(chosen)) is not ZERO for screen in screens):
                    yield _instance(claim, quantified, chosen, sizes, Builder(decaying, set(positive.values())))


def _positive_call(hypothesis: Basic) -> AppliedUndef | None:
    """The call in `f(y) > 0` or `f(y) >= 0`. A positive function meets that at every argument."""
    if isinstance(hypothesis, sympy.Gt | sympy.Ge | sympy.Lt | sympy.Le) and hypothesis.lts == 0:
        call = hypothesis.gts
        return call if isinstance(call, AppliedUndef) and all(arg.is_Symbol for arg in call.args) else None
    return None


def _instance(
    claim: sympy.Rel,
    quantified: dict[Basic, list[Basic]],
    integers: dict[Basic, int],
    sizes: set[Basic],
    builder: Builder,
) -> Instance:
    scope = _scope(integers)
    for index, value in integers.items():
        if (span := _declared_range(index, builder, scope)) is not None and value not in span:
            raise Undefined
    lhs, rhs = builder.build(claim.lhs, scope), builder.build(claim.rhs, scope)
    constraints = [c for h, names in quantified.items() if not names for c in _constraints(h, builder, scope)]
    free_indices = {axis: set(used) for axis, used in builder.indices.items()}
    # One hypothesis may mention entries that another must then cover.
    orders = [*integers.values(), *(int(order) for order in claim.atoms(Integer) if 0 < order <= _MAX_ORDER)]
    cases: dict[tuple[Any, ...], list[Constraint]] = {}
    for _ in range(sum(min(len(names), 2) for names in quantified.values())):
        for hypothesis, names in quantified.items():
            for inner in list(_assignments(hypothesis, names, builder, scope, orders)) if names else ():
                key = hypothesis, *(inner[name].data for name in names)
                cases[key] = _constraints(hypothesis, builder, inner)
    for axis, used in free_indices.items():
        summed = {value for index, value in builder.indices[axis] if index is None}
        free = {value for index, value in used if index is not None and free_symbols(index) - sizes}
        if summed and free and not min(summed) <= min(free) <= max(free) <= max(summed):
            raise Undefined
    return Instance(integers, lhs, rhs, sum(cases.values(), constraints), builder)


def _constraints(hypothesis: Basic, builder: Builder, scope: dict[Basic, Node]) -> list[Constraint]:
    if isinstance(hypothesis, sympy.And):
        return [constraint for part in hypothesis.args for constraint in _constraints(part, builder, scope)]
    if isinstance(hypothesis, sympy.Rel):
        sides = (builder.build(side, scope) for side in hypothesis.args)
        return [(circuit.subtract(*sides), SIGNS[hypothesis.rel_op])]
    return [(builder.build(hypothesis, scope), (1,))]


def _assignments(
    hypothesis: Basic, names: Sequence[Basic], builder: Builder, scope: dict[Basic, Node], orders: list[int]
) -> Iterator[dict[Basic, Node]]:
    """The cases of a hypothesis about all indices that bear on the entries met so far.

    An index that is also a number in it, as k is in a moment, can bear on the claim through any of `orders`.
    """
    if not names:
        yield scope
        return
    name, axes = names[0], defaultdict[Expr, set[int]](set)
    for entry in hypothesis.atoms(Indexed):
        for at, index in enumerate(entry.indices):
            if index.has(name):
                axes[index] |= {value for _, value in builder.indices.get((entry.base, at), ())}
    met = set().union(*axes.values()) or {1}
    if _has_outside_subscripts(hypothesis, name):
        met |= {1, max(orders, default=1)}
    values = set(_declared_range(name, builder, scope) or ())
    if not values:
        plain = set(axes) == {name}
        reach = 0 if plain else max(map(abs, met)) + 10
        values = {value for value in range(min(met) - reach, max(met) + reach + 1) if _admits(name, value)}
        if not plain and all(free_symbols(index) == {name} for index in axes):
            span = range(min(met), max(met) + 1)  # A recurrence links entries through all that lie between.
            values = {v for v in values if any(index.xreplace({name: Integer(v)}) in span for index in axes)}
    for value in sorted(values):
        yield from _assignments(hypothesis, names[1:], builder, {**scope, name: circuit.number(value)}, orders)


def _has_outside_subscripts(formula: Basic, name: Basic) -> bool:
    if isinstance(formula, Indexed):
        return False
    return formula == name or any(_has_outside_subscripts(arg, name) for arg in formula.args)


def _declared_range(index: Basic, builder: Builder, scope: dict[Basic, Node]) -> range | None:
    if not isinstance(index, Idx) or index.lower is None:
        return None
    return range(builder.integer(index.lower, scope), builder.integer(index.upper, scope) + 1)


def _require_pointwise(claim: Basic, hypotheses: Sequence[Basic]) -> None:
    """A hypothesis on f(y) may be meant for every y, so the claim must not look at f anywhere else."""

    def views(formula: Basic, functions: set[Any]) -> set[Basic]:
        if not any(call.func in functions for call in formula.atoms(AppliedUndef)):
            return set()
        if isinstance(formula, AppliedUndef | sympy.Derivative | sympy.Integral | sympy.Sum | sympy.Subs | sympy.Limit):
            return {formula}
        return set().union(*(views(arg, functions) for arg in formula.args))

    for hypothesis in hypotheses:
        calls = hypothesis.atoms(AppliedUndef)
        functions = {call.func for call in calls if free_symbols(hypothesis).intersection(call.args)}
        if not views(claim, functions) <= set().union(*(views(h, functions) for h in hypotheses)):
            raise Unsupported(f"the hypothesis {hypothesis}, which may be meant for every argument")


def _sizes(formula: Basic) -> set[Basic]:
    ends = [end for total in formula.atoms(sympy.Sum, sympy.Product) for limit in total.limits for end in limit[1:]]
    ends += [end for index in formula.atoms(Idx) for end in index.args[1:]]
    ends += [order for slope in formula.atoms(sympy.Derivative) for _, order in slope.variable_count]
    return set().union(*map(free_symbols, ends)) & free_symbols(formula)


def _indices(formula: Basic) -> set[Basic]:
    indices = [index for entry in formula.atoms(Indexed) for index in entry.indices]
    indices += [index for delta in formula.atoms(KroneckerDelta) for index in delta.args]
    return set().union(*({index} if isinstance(index, Idx) else free_symbols(index) for index in indices))


def _pool(symbol: Expr, usual: Sequence[int], nearby: list[int]) -> list[int]:
    """A size is 0 only if it is declared as nonnegative."""
    values = dict.fromkeys([*usual[:4], *nearby, *usual[4:]])
    lowest = -1000 if usual is _INDICES else 0 if symbol.is_nonnegative else 1
    return [value for value in values if value >= lowest and _admits(symbol, value)]


def _admits(symbol: Expr, value: int) -> bool:
    facts = (symbol.label if isinstance(symbol, Idx) else symbol).assumptions0
    return all(getattr(Integer(value), f"is_{fact}") == holds for fact, holds in facts.items())


def _by_rank(pools: list[list[int]]) -> Iterator[tuple[int, ...]]:
    """Every choice from the pools, in order of the sum of the positions chosen."""

    def with_rank(pools: list[list[int]], rank: int) -> Iterator[tuple[int, ...]]:
        if not pools:
            yield from [] if rank else [()]
            return
        for at, value in enumerate(pools[0][: rank + 1]):
            yield from ((value, *rest) for rest in with_rank(pools[1:], rank - at))

    for rank in range(sum(map(len, pools)) + 1):
        yield from with_rank(pools, rank)


def _scope(integers: dict[Basic, int]) -> dict[Basic, Node]:
    return {symbol: circuit.number(value) for symbol, value in integers.items()}


def _sorted(symbols: set[Basic]) -> list[Basic]:
    return sorted(symbols, key=default_sort_key)

"""What a claim and its hypotheses mean, as statements of the kernel. This file is trusted, like the kernel."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import sympy
from sympy import Basic, Expr, Idx, Indexed, default_sort_key, oo
from sympy.core.function import AppliedUndef

from maxent_sym.proof.definitions import BINDERS, Definitions, free_symbols
from maxent_sym.proof.kernel.algebra import Algebra
from maxent_sym.proof.kernel.reading import FACTORIAL, Reader
from maxent_sym.proof.kernel.statements import Clause, Fact, free_in, gaps
from maxent_sym.proof.kernel.terms import (
    NONNEGATIVE,
    Kind,
    Name,
    Poly,
    all_atoms,
    symbol,
    variable,
    variables_in,
)


@dataclass(frozen=True)
class Claim:
    """`goal` is claimed wherever `hypotheses` hold. Its sides are defined where `conditions` hold, and where
    `integers`, which are not declared as such, are integers."""

    goal: Fact
    hypotheses: tuple[Clause, ...]
    conditions: tuple[Clause, ...]
    integers: tuple[Basic, ...]
    reader: Reader


def state(claim: Basic, hypotheses: Sequence[Basic], definitions: Definitions | None) -> Claim:
    hypotheses = [part for hypothesis in hypotheses for part in sympy.And.make_args(hypothesis)]
    defining = [part for pair in (definitions or {}).items() for part in pair if isinstance(part, Basic)]
    formulas = [claim, *hypotheses, *defining]
    sizes = _symbols(_ends(formulas))
    integers = sizes | _symbols(
        index for f in formulas for entry in f.atoms(Indexed) for index in entry.indices
    )
    reader = Reader(definitions, integers)
    points = {limit[0] for f in formulas for integral in f.atoms(sympy.Integral) for limit in integral.limits}
    counters = {limit[0] for f in formulas for total in f.atoms(*BINDERS) for limit in total.limits} - points
    goal, conditions = reader.relation(claim)
    given: list[Clause] = []
    for hypothesis in hypotheses:
        free = free_symbols(hypothesis)
        indices = _symbols(index for entry in hypothesis.atoms(Indexed) for index in entry.indices)
        arguments = _symbols(arg for call in hypothesis.atoms(AppliedUndef) for arg in call.args)
        general = (indices | (arguments & (points | counters))) & free - sizes
        given += _hypothesis(reader, hypothesis, sorted(general, key=default_sort_key), counters)
    names = {n for c in (goal, *conditions, *given) for n in free_in(c) if isinstance(n, Name)}
    for index in sorted((n.symbol for n in names if isinstance(n.symbol, Idx)), key=default_sort_key):
        ends = [(index.lower, index), (index, index.upper)] if index.lower is not None else []
        given += (
            reader.relation(sympy.Le(*pair, evaluate=False))[0] for pair in ends if oo not in map(abs, pair)
        )
    undeclared = (n.symbol for n in names if n.symbol in integers and not n.symbol.is_integer)
    ranges = _in_range(reader, goal, {n for n in names if n.integer and n.symbol not in sizes})
    unique = tuple(dict.fromkeys((*conditions, *ranges)))
    return Claim(goal, tuple(given), unique, tuple(sorted(undeclared, key=default_sort_key)), reader)


def _symbols(expressions: Iterable[Expr]) -> set[Basic]:
    return set().union(*({e} if isinstance(e, Idx) else free_symbols(e) for e in expressions))


def _ends(formulas: Sequence[Basic]) -> Iterator[Expr]:
    """The limits of sums and of indices, and the orders of derivatives, where they are not bound themselves."""
    for formula in formulas:
        ends = [
            end for t in formula.atoms(sympy.Sum, sympy.Product) for limit in t.limits for end in limit[1:]
        ]
        ends += [end for index in formula.atoms(Idx) for end in index.args[1:]]
        ends += [order for slope in formula.atoms(sympy.Derivative) for _, order in slope.variable_count]
        yield from _symbols(ends) & free_symbols(formula)


def _hypothesis(
    reader: Reader, hypothesis: Basic, general: list[Basic], counters: set[Basic]
) -> list[Clause]:
    """The hypothesis, and that its sides are defined, for all the values that each general symbol may have."""
    fact, conditions = reader.relation(hypothesis)
    algebra, values = Algebra(), {}
    for each in general:
        name = reader.name(each)
        integer = name.integer or each in counters
        least = sympy.S.One if integer and 0 not in name.signs else sympy.S.Zero
        ends = -oo if -1 in name.signs else least, oo if 1 in name.signs else -least
        if isinstance(each, Idx) and each.lower is not None:
            ends = each.lower, each.upper
        low, high = (reader.end(algebra, end, {}) for end in ends)
        values[name] = variable(low, high, integer).poly
    return [algebra.quantify(algebra.specialise(clause, values)) for clause in (*conditions, fact)]


def _in_range(reader: Reader, goal: Fact, indices: set[Name]) -> Iterator[Fact]:
    """An array that is summed over one range has entries only there, so a free subscript lies in it."""
    spans = defaultdict(set)
    for bound, body, _ in reader.summands:
        for axis, subscript in _subscripts(body):
            if bound.is_integer and bound in subscript.free:
                spans[axis].add(bound.args if subscript.atom == bound else None)
    for axis, subscript in sorted(
        {pair for poly in (goal.poly, *reader.varied) for pair in _subscripts(poly)}, key=repr
    ):
        if (
            subscript in {symbol(name).poly for name in indices}
            and len(spans[axis]) == 1
            and None not in spans[axis]
        ):
            ((low, high),) = spans[axis]
            if not variables_in(low.free | high.free):
                yield from (Fact(gap, NONNEGATIVE) for gap in gaps(low, high, subscript))


def _subscripts(poly: Poly) -> Iterator[tuple[tuple[Name, int], Poly]]:
    for atom in all_atoms(poly):
        if atom.kind is Kind.APPLY and atom.head[0] != FACTORIAL:
            yield from (((atom.head[0], at), subscript) for at, subscript in enumerate(atom.args))

"""What a claim and its hypotheses mean, as statements of the kernel. This file is trusted, like the kernel."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import sympy
from sympy import Basic, Expr, Function, Idx, Indexed, Le, default_sort_key, oo
from sympy.core.function import AppliedUndef

from maxent_sym.model.text import quoted
from maxent_sym.proof.definitions import BINDERS, Definitions, confusion, free_symbols
from maxent_sym.proof.kernel.algebra import Algebra
from maxent_sym.proof.kernel.reading import Reader
from maxent_sym.proof.kernel.statements import Clause, Fact, free_in, gaps
from maxent_sym.proof.kernel.terms import (
    FACTORIAL,
    NONNEGATIVE,
    NONZERO,
    Kind,
    Name,
    Poly,
    Refusal,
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
    formulas = _together(claim, hypotheses, definitions)
    if pair := confusion(formulas):
        raise Refusal(pair)
    sizes = _free_at(formulas, _sizes)
    reader = Reader(definitions, sizes | _free_at(formulas, _indices))
    goal, conditions = reader.relation(claim)
    meanings = {
        hypothesis: _hypothesis(reader, hypothesis, sorted(general, key=default_sort_key), _integrated(formulas))
        for hypothesis, general in zip(hypotheses, general_symbols(claim, hypotheses, definitions))
    }
    if reader.kinks:
        _require_no_kinks(meanings, definitions, reader.integers)
    given = [clause for clauses in meanings.values() for clause in clauses]
    names = {n for clause in (goal, *conditions, *given) for n in free_in(clause) if isinstance(n, Name)}
    for index in sorted((n.symbol for n in names if isinstance(n.symbol, Idx)), key=default_sort_key):
        ends = [(index.lower, index), (index, index.upper)] if index.lower is not None else []
        given += (reader.relation(Le(*pair, evaluate=False))[0] for pair in ends if oo not in map(abs, pair))
    ranges = _in_range(reader, goal, {symbol(n).poly for n in names if n.integer and n.symbol not in sizes})
    undeclared = [n.symbol for n in names if n.symbol in reader.integers and not n.symbol.is_integer]
    undeclared.sort(key=default_sort_key)
    return Claim(goal, tuple(given), tuple(dict.fromkeys((*conditions, *ranges))), tuple(undeclared), reader)


def general_symbols(claim: Basic, hypotheses: Sequence[Basic], definitions: Definitions | None) -> list[set[Basic]]:
    """For each hypothesis, the symbols for all of whose values it is meant."""
    if not hypotheses:
        return []
    formulas = _together(claim, hypotheses, definitions)
    sizes, bound = _free_at(formulas, _sizes), _integrated(formulas).keys()
    found = (_free_at(each, _indices) | (_free_at(each, _arguments) & bound) for each in hypotheses)
    return [names - sizes - compared(each, claim) for each, names in zip(hypotheses, found)]


def compared(hypothesis: Basic, claim: Basic) -> set[Basic]:
    """The claim's own subscripts in a hypothesis like `x[j] >= x[k]`. For all of them, it would make `x` constant."""
    own = free_symbols(hypothesis) & free_symbols(claim)
    places = [(e.base, at, i) for e in hypothesis.atoms(Indexed) for at, i in enumerate(e.indices) if i in own]
    together = [set(entry.indices) for entry in hypothesis.atoms(Indexed)]
    pairs = ({a[2], b[2]} for a, b in combinations(set(places), 2) if a[:2] == b[:2])
    return set().union(*(pair for pair in pairs if not any(pair <= indices for indices in together)))


def _together(claim: Basic, hypotheses: Sequence[Basic], definitions: Definitions | None) -> Basic:
    defining = [part for pair in (definitions or {}).items() for part in pair if isinstance(part, Basic)]
    return sympy.Tuple(claim, *hypotheses, *defining)


def _integrated(formulas: Basic) -> dict[Basic, bool]:
    """Each bound symbol, and whether it is only ever integrated over."""
    limits = [(limit[0], isinstance(t, sympy.Integral)) for t in formulas.atoms(*BINDERS) for limit in t.limits]
    return {name: (name, False) not in limits for name, _ in limits}


def _free_at(formula: Basic, places: Callable[[Basic], Iterable[Expr]]) -> set[Basic]:
    """The free symbols that stand at such places in the formula, alone or in a polynomial."""
    found = set().union(*(_free_at(arg, places) for arg in formula.args))
    for place in places(formula):
        found |= {place} if isinstance(place, Idx) else set() if place.has(Function) else free_symbols(place)
    return found & free_symbols(formula) if isinstance(formula, (*BINDERS, sympy.Subs, sympy.Limit)) else found


def _sizes(node: Basic) -> Iterable[Expr]:
    if isinstance(node, sympy.Sum | sympy.Product):
        return [end for limit in node.limits for end in limit[1:]]
    if isinstance(node, sympy.Derivative):
        return [order for _, order in node.variable_count]
    return node.args[1] if isinstance(node, Idx) and node.lower is not None else ()


def _indices(node: Basic) -> Iterable[Expr]:
    return node.indices if isinstance(node, Indexed) else ()


def _arguments(node: Basic) -> Iterable[Expr]:
    return node.args if isinstance(node, AppliedUndef) else ()


def _hypothesis(
    reader: Reader, hypothesis: Basic, general: list[Basic], integrated: Mapping[Basic, bool]
) -> list[Clause]:
    """The hypothesis, and that its sides are defined, for all the values that each general symbol may have."""
    fact, conditions = reader.relation(hypothesis)
    algebra, values = Algebra(), {}
    for each in general:
        name = reader.name(each)
        if name.signs == NONZERO or any((each.is_even, each.is_odd, each.is_prime, each.is_composite)):
            raise Refusal(f"a hypothesis for every {each}, whose values are not a range")
        integer = name.integer or not integrated[each]
        least = sympy.S.One if integer and 0 not in name.signs else sympy.S.Zero
        ends = -oo if -1 in name.signs else least, oo if 1 in name.signs else -least
        if isinstance(each, Idx) and each.lower is not None:
            ends = each.lower, each.upper
        low, high = (reader.end(algebra, end, {}) for end in ends)
        values[name] = variable(low, high, integer).poly
    return [algebra.quantify(algebra.specialise(clause, values)) for clause in (*conditions, fact)]


def _require_no_kinks(
    meanings: Mapping[Basic, list[Clause]], definitions: Definitions | None, integers: Iterable[Basic]
) -> None:
    """The rules need `t != 0` to differentiate `t |t|`, but a hypothesis about that derivative does not say so."""
    readers = {hypothesis: Reader(definitions, integers) for hypothesis in meanings}
    for hypothesis, reader in readers.items():
        reader.relation(hypothesis)
    plain = [clause for hypothesis, reader in readers.items() if not reader.kinks for clause in meanings[hypothesis]]
    for hypothesis, reader in readers.items():
        if has_kinks(reader, plain):
            raise Refusal(f"{quoted(hypothesis)}, whose derivative or limit may be at a kink")


def has_kinks(reader: Reader, given: Sequence[Clause]) -> bool:
    """Whether the rule for a derivative or a limit needed a sign that is not seen to hold."""
    return not all(Algebra(facts_among([*given, *defined])).holds(need) for need, defined in reader.kinks)


def facts_among(clauses: Iterable[Clause]) -> list[Fact]:
    return [clause for clause in clauses if isinstance(clause, Fact)]


def _in_range(reader: Reader, goal: Fact, indices: set[Poly]) -> Iterator[Fact]:
    """An array that is summed over one range has entries only there, so a free subscript lies in it."""
    spans = defaultdict(list)
    for bound, body, _ in reader.summands:
        for axis, subscript in _subscripts(body):
            if bound.is_integer and bound in subscript.free:
                is_plain = subscript.atom == bound and variables_in(bound.free) == [bound]
                spans[axis].append(bound.args if is_plain else None)
    for poly in (goal.poly, *reader.varied):
        for axis, subscript in _subscripts(poly):
            if subscript in indices and len(set(spans[axis])) == 1 and (span := spans[axis][0]):
                yield from (Fact(gap, NONNEGATIVE) for gap in gaps(span, subscript))


def _subscripts(poly: Poly) -> Iterator[tuple[tuple[Name, int], Poly]]:
    for atom in all_atoms(poly):
        if atom.kind is Kind.APPLY and atom.head[0] != FACTORIAL:
            yield from (((atom.head[0], at), subscript) for at, subscript in enumerate(atom.args))

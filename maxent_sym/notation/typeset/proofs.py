"""Checked results, as parts of a document. Only notation is changed on the way: no step is."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import sympy
from sympy import Basic, Eq, Sum
from sympy.core.function import AppliedUndef

from maxent_sym.notation.printer import canonical_order, is_in_authors_order, to_latex
from maxent_sym.notation.typeset.document import (
    Block,
    Display,
    Items,
    Paragraph,
    Row,
    calculation,
    joined,
    run_on,
)
from maxent_sym.notation.width import width
from maxent_sym.proof.verdict import Chain, Prose, Result, Verdict

_INLINE = 14  # ems
_EVALUATING = (sympy.Add, sympy.Mul, sympy.Pow, sympy.Rel, sympy.log, sympy.exp, sympy.Abs, sympy.Derivative)


def proposition(result: Result, name: str, conditions: Iterable[Block] = ()) -> Iterator[Block]:
    """A result under a `name` such as "Proposition 2". Each symbol is defined where it is first needed."""
    pending = list(result.definitions)
    first, *later = [list(_formulas(chain)) for chain in result.chains] or [[]]
    unused = set(pending) - {each for formulas in later for each in _needed(formulas, pending)}
    yield from _defining("Define", [*_needed([*result.statement.formulas, *first], pending), *unused], pending)
    yield Paragraph(tidy_prose(result.statement), f"{name} ({result.title}).", claim=True)
    yield from conditions
    proof: list[Block] = []
    for chain in result.chains:
        proof.append(Paragraph(tidy_prose(chain.before or Prose("We have")), "" if proof else "Proof."))
        proof.append(tidy_display(calculation(chain)))
        proof += _defining("Here", _needed(_formulas(chain), pending), pending)
        proof += [Paragraph(tidy_prose(chain.after))] if chain.after else []
    yield from run_on(proof)


def tidy(formula: Basic) -> Basic:
    """`f(k, x)` as `f_k(x)`, a minus outside its sum, and `k` for a `j` up to `m` where `k` is unused.

    >>> from sympy.abc import j, m, t
    >>> tidy(Sum(-(t**j), (j, 1, m)))
    -Sum(t**k, (k, 1, m))
    """
    limits = {limit for total in formula.atoms(Sum) for limit in total.limits if str(limit[0]) == "j"}
    if {str(limit[2]) for limit in limits} != {"m"} or "k" in _names(formula):
        return _rebuilt(formula, {})
    bound = {index for index, _, _ in limits} - formula.free_symbols
    return _rebuilt(formula, {index: sympy.Symbol("k", **index.assumptions0) for index in bound})


def tidy_prose(prose: Prose) -> Prose:
    return Prose(prose.template, tuple(map(tidy, prose.formulas)))


def tidy_display(display: Display) -> Display:
    """The sides of a row are tidied together, so that they agree on an index."""
    sides = [side for row in display.rows for side in (row.left, row.right) if side is not None]
    if any(row.left is None for row in display.rows):
        tidied = iter(tidy(sympy.Tuple(*sides)))
    else:
        tidied = (side for row in display.rows for side in tidy(sympy.Tuple(row.left, row.right)))
    rows = (
        Row(
            None if row.left is None else next(tidied),
            row.relation,
            next(tidied),
            row.reason and tidy_prose(row.reason),
        )
        for row in display.rows
    )
    return replace(display, rows=tuple(rows))


def basis(verdict: Verdict) -> Iterator[Block]:
    """What the reader of a proved verdict has to take on trust."""
    checked = "The proof kernel of maxent_sym checked every step that has a reason beside it."
    if not verdict.lemmas:
        yield Paragraph(Prose(checked))
        return
    yield Paragraph(Prose(f"{checked} Besides algebra, it took these textbook facts as known."))
    yield Items(
        tuple(joined([f"{capitalised(lemma.name)}. ", tidy_prose(lemma.statement)]) for lemma in verdict.lemmas)
    )


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _rebuilt(term: Basic, renamed: dict[Basic, Basic]) -> Basic:
    """The term tidied from the leaves up. Nothing is evaluated, so it keeps the shape that was checked."""
    if not term.args or isinstance(term, sympy.IndexedBase):
        return renamed.get(term, term)
    arguments = [_rebuilt(argument, renamed) for argument in term.args]
    if isinstance(term, AppliedUndef) and len(arguments) > 1 and arguments[0].is_Symbol and arguments[0].is_integer:
        return sympy.Function(f"{term.name}_{arguments[0]}")(*arguments[1:])
    if isinstance(term, Sum) and arguments[0].is_Mul and arguments[0].args[0] == -1:
        return -Sum(-arguments[0], *arguments[1:])
    if tuple(arguments) == term.args:
        return term
    if term.is_Add and not is_in_authors_order(term):
        return sympy.Add(*sorted(arguments, key=canonical_order), evaluate=False)
    return term.func(*arguments, **({"evaluate": False} if isinstance(term, _EVALUATING) else {}))


def _formulas(chain: Chain) -> list[Basic]:
    said = (*(step.reason for step in chain.steps), chain.before, chain.after)
    inline = (formula for prose in said if prose for formula in prose.formulas)
    return [chain.start, *(step.expression for step in chain.steps), *inline]


def _names(formula: Basic) -> set[str]:
    return {each.name for each in formula.atoms(sympy.Symbol, AppliedUndef)}


def _needed(formulas: Iterable[Basic], definitions: list[Eq]) -> list[Eq]:
    """The definitions of the symbols in the formulas, and of the symbols in those."""
    names = set().union(*map(_names, formulas))
    direct = [each for each in definitions if getattr(each.lhs, "base", each.lhs).name in names]
    rest = [each for each in definitions if each not in direct]
    return direct and [*direct, *_needed((each.rhs for each in direct), rest)]


def _defining(opening: str, needed: list[Eq], pending: list[Eq]) -> list[Block]:
    """The `needed` definitions in their order, which are struck from those `pending`."""
    taken = [each for each in pending if each in needed]
    pending[:] = [each for each in pending if each not in needed]
    if len(taken) == 1 and width(to_latex(taken[0])) < _INLINE:
        return [Paragraph(tidy_prose(Prose(f"{opening} {{}}.", tuple(taken))))]
    rows = tuple(Row(each.lhs, "=", each.rhs) for each in taken)
    return [Paragraph(Prose(opening)), tidy_display(Display(rows, end="."))] if rows else []

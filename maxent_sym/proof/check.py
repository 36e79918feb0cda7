"""`check`: a proof from the kernel, a counterexample from the search, or neither, within a stated time."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Real
from typing import Any

import sympy
from sympy import Basic, Expr, Rel, Symbol
from sympy.core.function import UndefinedFunction
from sympy.logic.boolalg import Boolean, BooleanAtom

from maxent_sym.errors import InputError
from maxent_sym.model.numbers import exact, without_floats
from maxent_sym.model.text import quoted
from maxent_sym.proof.deadline import latest
from maxent_sym.proof.definitions import Definitions, free_symbols, unfold
from maxent_sym.proof.prover import prove
from maxent_sym.proof.refuter.repairs import repairs
from maxent_sym.proof.refuter.search import Search, Trial
from maxent_sym.proof.verdict import Status, Verdict

SECONDS = 10.0

_RELATIONS = ("=", "==", "!=", "<", "<=", ">", ">=")
_FIRST_LOOK, _SHORT_LOOK, _LONG_LOOK = 12, 200, 2500  # attempts by the search


def check(
    lhs: Any,
    rhs: Any = None,
    *,
    relation: str = "=",
    hypotheses: Iterable[Basic] = (),
    definitions: Mapping[Any, Any] | Iterable[Basic] | None = None,
    seconds: float = SECONDS,
) -> Verdict:
    """Decide whether `lhs relation rhs` holds for all real values that meet the hypotheses.

    `lhs` may instead be one SymPy relation. In a hypothesis, a free index of an array means "for all".
    `definitions` maps a symbol, or a pattern such as `p[i]` or `Z(beta)`, to an expression, or a function to a
    `Lambda`. It may also be a list of equations.

    >>> from sympy import IndexedBase, Sum, symbols
    >>> (i, n), x = symbols("i n", integer=True, positive=True), IndexedBase("x", real=True)
    >>> print(check(Sum(x[i] - 1, (i, 1, n)), Sum(x[i], (i, 1, n)) - n))
    proved
    >>> check(Sum(x[i] - 1, (i, 1, n)), Sum(x[i], (i, 1, n)) - 1).counterexample[n]
    2
    """
    seconds = time_limit(seconds)
    deadline = time.monotonic() + 0.9 * seconds

    def verdicts() -> Iterator[Verdict]:
        question = _Question(_claim(lhs, rhs, relation), _hypotheses(hypotheses), _definitions(definitions))
        yield from question.verdicts(deadline)

    try:
        verdict = latest(verdicts(), 0.97 * seconds)
    except RecursionError:
        raise InputError("The claim is nested too deeply. Split it into steps, or use definitions.") from None
    return (
        Verdict(Status.UNDECIDED, hint=f"The limit of {seconds:g} seconds was reached.") if verdict is None else verdict
    )


def time_limit(seconds: float) -> float:
    if not isinstance(seconds, Real) or not 0 < seconds <= 1e6:
        raise InputError(f"The time limit is {quoted(seconds)}. Give a positive number of seconds, up to a million.")
    return float(seconds)


@dataclass(frozen=True)
class _Question:
    claim: Rel
    hypotheses: tuple[Basic, ...]
    definitions: Definitions

    def verdicts(self, deadline: float) -> Iterator[Verdict]:
        """Ever better answers, so that the latest can be given when time runs out."""
        search = self.search()
        trial = search.run(_FIRST_LOOK, _part_way(deadline, 0.15))
        if trial is None:
            verdict = self.prove(_part_way(deadline, 0.7))
            yield verdict
            if not verdict:
                trial = search.run(_LONG_LOOK, _part_way(deadline, 0.9))
            elif not (search.tried or search.obstacle):
                trial = search.run(_SHORT_LOOK, _part_way(deadline, 0.2))
            elif any(condition.formula is not None for condition in verdict.conditions):
                # The sides may have values that a condition leaves out, as an empty sum of `1/n` has.
                trial = search.run(_SHORT_LOOK, _part_way(deadline, 0.02))
        if trial is None:
            yield replace(verdict, hint=_why_not_refuted(search, verdict))
            return
        search.deadline = deadline
        verdict = Verdict(Status.REFUTED, counterexample=trial.arena.counterexample(trial.arena.simplest(trial)))
        yield verdict
        yield replace(verdict, hint=self.namesakes() or self.repair(trial, _part_way(deadline, 0.15)))

    def unfold(self, formula: Basic) -> Basic:
        return unfold(formula, self.definitions)

    def search(self) -> Search:
        return Search(self.claim, self.hypotheses, self.definitions)

    def prove(self, deadline: float) -> Verdict:
        seconds = max(deadline - time.monotonic(), 0.001)
        return prove(self.claim, hypotheses=self.hypotheses, definitions=self.definitions, seconds=seconds)

    def repair(self, trial: Trial, deadline: float) -> str | None:
        for clause, claim in islice(repairs(self.claim, trial, self.unfold), 8):
            repaired = replace(self, claim=claim)
            search = repaired.search()
            if search.run(_SHORT_LOOK, _part_way(deadline, 0.3)) is None and search.tried:
                if repaired.prove(deadline):
                    return f"The claim is proved if {clause}."
                return f"No counterexample was found if {clause}."
        return None

    def namesakes(self) -> str | None:
        symbols = self.unfold(sympy.Tuple(self.claim, *self.hypotheses)).atoms(Symbol)
        free = free_symbols(self.unfold(self.claim))
        names = Counter(symbol.name for symbol in symbols if not symbol.is_Dummy and symbol in free)
        twice = sorted(name for name, count in names.items() if count > 1)
        return f"Two symbols named {twice[0]} have different assumptions, so they are different." if twice else None


def _why_not_refuted(search: Search, verdict: Verdict) -> str | None:
    if search.obstacle:
        said = None if verdict else f"The search for a counterexample cannot evaluate {search.obstacle}."
    elif not search.tried:
        said = "No values were found at which the hypotheses hold and both sides can be evaluated."
    else:
        said = None if verdict else f"No counterexample was found at {search.tried} points."
    return " ".join(filter(None, (verdict.hint, said))) or None


def _part_way(deadline: float, share: float) -> float:
    now = time.monotonic()
    return now + share * (deadline - now)


def _claim(lhs: Any, rhs: Any, relation: str) -> Rel:
    if relation not in _RELATIONS:
        raise InputError(f"The relation is {quoted(relation)}. Choose one of {', '.join(_RELATIONS)}.")
    if rhs is None and isinstance(lhs, bool | BooleanAtom):
        raise InputError(f"The claim was reduced to {lhs} before it got here. Give its two sides: check(lhs, rhs).")
    if rhs is None:
        if not isinstance(lhs, Rel) or relation != "=":
            raise InputError(f"The claim is {quoted(lhs)}. Give two sides, or one SymPy relation such as Eq(a, b).")
        (lhs, rhs), relation = lhs.args, lhs.rel_op
    sides = _expression(lhs, "The left side"), _expression(rhs, "The right side")
    return Rel(*sides, "==" if relation == "=" else relation, evaluate=False)


def _expression(value: Any, what: str) -> Expr:
    if isinstance(value, str):
        raise InputError(f"{what} is the text {quoted(value)}. Give a SymPy expression, or use `maxent-sym check`.")
    if not isinstance(value, Basic):
        return exact(value, what)
    if not isinstance(value, Expr) or value.is_Matrix or value.has(sympy.nan, sympy.zoo):
        raise InputError(f"{what} is {quoted(value)}. Give a scalar expression that has a value.")
    return without_floats(value)


def _hypotheses(hypotheses: Any) -> tuple[Basic, ...]:
    found: list[Basic] = []
    for hypothesis in (
        hypotheses if isinstance(hypotheses, Iterable) and not isinstance(hypotheses, str) else [hypotheses]
    ):
        if isinstance(hypothesis, sympy.Contains) and isinstance(hypothesis.args[1], sympy.Interval):
            found += _hypotheses(hypothesis.args[1].as_relational(hypothesis.args[0]))
        elif isinstance(hypothesis, sympy.And):
            found += _hypotheses(hypothesis.args)
        elif isinstance(hypothesis, Rel):
            found.append(_claim(hypothesis, None, "="))
        elif hypothesis is False or hypothesis is sympy.false:
            raise InputError(
                "A hypothesis is False. Write an equation as Eq(a, b), not a == b, and check its assumptions."
            )
        elif not isinstance(hypothesis, bool | Boolean) or isinstance(hypothesis, Symbol):
            raise InputError(f"A hypothesis is {quoted(hypothesis)}. Give a SymPy relation, such as Eq(a, b) or a > 0.")
        elif not isinstance(hypothesis, bool | BooleanAtom):
            found.append(without_floats(hypothesis))
    return tuple(found)


def _definitions(definitions: Any) -> Definitions:
    if isinstance(definitions, Mapping):
        definitions = definitions.items()
    elif not isinstance(definitions, Iterable) or isinstance(definitions, str):
        definitions = [] if definitions is None else [definitions]
    found: dict[Expr, Expr] = {}
    for name, body in map(_definition, definitions):
        if name in found:
            raise InputError(f"{quoted(name)} is defined twice. Keep one definition.")
        found[name] = _expression(body, f"The definition of {quoted(name)}")
    return found


def _definition(given: Any) -> tuple[Expr, Any]:
    pair = given.args if isinstance(given, sympy.Eq) else given
    if not isinstance(pair, tuple) or len(pair) != 2 or not isinstance(pair[0], Basic | UndefinedFunction):
        raise InputError(
            f"A definition is {quoted(given)}. Give a mapping such as {{Z: Sum(...)}}, or Eq(Z, Sum(...))."
        )
    name, body = pair
    if isinstance(body, sympy.Lambda) and isinstance(name, UndefinedFunction | sympy.IndexedBase):
        return name[body.variables] if isinstance(name, sympy.IndexedBase) else name(*body.variables), body.expr
    return name, body

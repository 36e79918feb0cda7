"""Statements in the expression language of problem files, with sums, integrals, derivatives and averages."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import sympy
from sympy import Derivative, Expr, Indexed, Symbol

from maxent_sym.errors import InputError
from maxent_sym.model.expression import MAX_LENGTH, NAME, NUMBER, parse
from maxent_sym.model.operations import CONSTANTS, FUNCTIONS, as_number
from maxent_sym.model.text import quoted
from maxent_sym.notation.escape import GREEK
from maxent_sym.notation.reader.formula import MAX_SIDES, Formula
from maxent_sym.notation.reader.vocabulary import Vocabulary

RELATION = re.compile(r":=|[<>!=]=|[<>=≤≥≠]")

_SIGNS = {"==": "=", "≤": "<=", "≥": ">=", "≠": "!="}
_USE = re.compile(rf"{NUMBER}|({NAME})\s*([\[(]?)|([\[\]])")
_SPLIT = re.compile(rf"[(\[]|[)\]]|{RELATION.pattern}")


def lines(source: str) -> Iterator[tuple[int, str]]:
    """Each statement with its offset. One goes on past a line break that has an operator beside it."""
    start, parts = 0, list[str]()
    for line in re.finditer(r"(?m)^[ \t]*(\S.*)", source):
        is_prose = re.match(r"(note|section)\s", line[1])
        text = (line[1] if is_prose else line[1].partition("#")[0]).strip()
        is_open = parts and parts[-1][-1] in "+-*/^,([=<>" and not re.match(r"(note|section)\s", parts[0])
        goes_on = text[:1] in tuple("+*/)]") or (text[:1] == "-" and not RELATION.search(text))
        if text and parts and not (is_open or goes_on):
            yield start, " ".join(parts)
            parts = []
        if text:
            start = start if parts else line.start(1)
            parts.append(text)
    if parts:
        yield start, " ".join(parts)


def read(text: str, offset: int, vocabulary: Vocabulary) -> Formula:
    """A chain of relations, or one expression."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"it is longer than {MAX_LENGTH:,} characters")
    depth, signs = 0, []
    for mark in _SPLIT.finditer(text):
        depth += (mark[0] in "([") - (mark[0] in ")]")
        if not depth and mark[0] not in "([)]":
            signs.append(mark)
    if len(signs) >= MAX_SIDES:
        raise InputError(f"the chain has more than {MAX_SIDES} steps")
    starts, ends = [0, *(sign.end() for sign in signs)], [*(sign.start() for sign in signs), len(text)]
    names, functions = _meanings(text, vocabulary)
    sides = [parse(text[start:end].strip(), names, functions) for start, end in zip(starts, ends)]
    if any(not isinstance(side, Expr) for side in sides) or any(map(_has_bare_array, sides)):
        raise InputError("each side must be a number: give every array its index, and put no list or condition there")
    return Formula(
        vocabulary.finish(sides),
        tuple(_SIGNS.get(sign[0], sign[0]) for sign in signs),
        (offset,) * len(signs),
    )


def _has_bare_array(term: sympy.Basic) -> bool:
    parts = term.indices if isinstance(term, Indexed) else term.args
    return isinstance(term, sympy.IndexedBase) or any(map(_has_bare_array, parts))


def _meanings(text: str, vocabulary: Vocabulary) -> tuple[dict[str, Any], dict[str, Callable[..., Any]]]:
    """The names in the text, each taken as its use suggests."""
    operators = _operators(vocabulary)
    names: dict[str, Any] = {}
    functions, depth = {}, 0
    for use in _USE.finditer(text):
        written, after, bracket = use.groups()
        name = GREEK.get(written, written)
        if after == "(":
            is_letter = len(name) == 1 or name in GREEK.values()
            is_new = (is_letter and name not in vocabulary.scalars) or (
                not use.start() and name not in vocabulary.declared
            )
            if name in vocabulary.functions or (is_new and name not in FUNCTIONS and name not in operators):
                functions[written] = vocabulary.function(name)
        elif after == "[":
            names[written] = vocabulary.array(name)
            vocabulary.vectors.add(name)
        elif written and written not in names:
            names[written] = _scalar(name, vocabulary, is_index=depth > 0)
        depth += (after == "[") + (bracket == "[") - (bracket == "]")
    return names, operators | functions


def _scalar(name: str, vocabulary: Vocabulary, *, is_index: bool) -> Any:
    stem, _, label = name.partition("_")
    if name not in vocabulary.scalars:
        if (stem in vocabulary.arrays and label.isdecimal()) or (
            label in vocabulary.scalars and vocabulary.scalars[label].is_integer
        ):
            raise InputError(f"{quoted(name)} looks like an entry of an array. Write {stem}[{label}]")
        if name in CONSTANTS and name != "E":
            return CONSTANTS[name]
        if (definition := vocabulary.definition_of(name)) and name in vocabulary.functions:
            return definition[0]
        if name in vocabulary.averages:
            return Symbol(name)
        if name in vocabulary.vectors or name in vocabulary.functions:
            raise InputError(f"{name} is an array or a function elsewhere. Add its brackets, or declare the scalar")
    return vocabulary.index(name) if is_index else vocabulary.scalar(name)


def _operators(vocabulary: Vocabulary) -> dict[str, Callable[..., Any]]:
    def binder(kind: Any) -> Callable[..., Expr]:
        def bind(body: Any, first: Any, *others: Any) -> Expr:
            body = as_number(body)
            for limits in first, *others:
                variable, *ends = limits if isinstance(limits, sympy.Tuple) else (limits,)
                if not isinstance(variable, Symbol) or len(ends) not in (0, 2):
                    raise TypeError("limits are written (variable, low, high)")
                if kind is sympy.Integral and variable.is_integer:
                    raise TypeError(f"{variable} is an integer")
                if kind is not sympy.Integral and not variable.is_integer:
                    index = Symbol(variable.name, integer=True)
                    body, variable = body.xreplace({variable: index}), index
                if ends and kind is not sympy.Integral:
                    vocabulary.learn(variable, (ends[0], ends[1]), body)
                body = vocabulary.bind(kind, body, (variable, *(ends or vocabulary.range_of(variable, body))))
            return body

        return bind

    def differentiate(body: Any, first: Any, *others: Any) -> Expr:
        for each in first, *others:
            variable, order = each if isinstance(each, sympy.Tuple) else (each, sympy.S.One)
            if not variable.is_Integer and (
                not isinstance(variable, Symbol | Indexed) or variable.is_integer or not order.is_integer
            ):
                raise TypeError(f"{variable} is not a real variable, or its order is not a whole number")
        return Derivative(as_number(body), first, *others)

    def limit(body: Any, variable: Any, point: Any) -> Expr:
        if not isinstance(variable, Symbol):
            raise TypeError(f"{variable} is not a variable")
        return sympy.Limit(as_number(body), variable, as_number(point), "+-")

    def mean(body: Any, label: Symbol | None = None) -> Expr:
        return vocabulary.average(as_number(body), "" if label is None else label.name)

    return {
        **dict.fromkeys(("Sum", "sum"), binder(sympy.Sum)),
        **dict.fromkeys(("Product", "prod"), binder(sympy.Product)),
        **dict.fromkeys(("Integral", "integrate"), binder(sympy.Integral)),
        **dict.fromkeys(("Derivative", "diff"), differentiate),
        "Subs": lambda body, variable, value: sympy.Subs(as_number(body), variable, value),
        **dict.fromkeys(("Limit", "limit"), limit),
        "mean": mean,
    }

"""A problem as plain data for JSON, and back, with every number exact."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from sympy import Expr, Symbol

from maxent_sym.errors import InputError
from maxent_sym.model.column import Column
from maxent_sym.model.constraint import Constraint, Observable
from maxent_sym.model.expression import NAME
from maxent_sym.model.fields import Field
from maxent_sym.model.numbers import exact
from maxent_sym.model.operations import CONSTANTS
from maxent_sym.model.problem import MAX_CONSTRAINTS, MAX_TABLE, Problem
from maxent_sym.model.spelling import spell, spell_column
from maxent_sym.model.support import MAX_POINTS, Points, Support, as_support, checked

_MAX_LABEL_DEPTH = 8


def problem_record(problem: Problem) -> dict[str, Any]:
    """Variables get plain names. Where the user's symbols are more than those, `symbols` has them."""
    plain = with_variables(problem, _plain_variables(problem.variables))
    record = {
        "variables": [each.name for each in plain.variables],
        "support": _support_record(plain.support),
        "constraints": [_constraint_record(each) for each in plain.constraints],
        "prior": None if plain.prior is None else _spelled(plain.prior),
        "mass": spell(plain.mass),
    }
    if plain.variables != problem.variables:
        record["symbols"] = [{"name": each.name, "assumptions": each._assumptions_orig} for each in problem.variables]
    return record


def problem_from(record: Field) -> Problem:
    """The problem in plain symbols, so that no assumption in a file can change what its text says."""
    support, variables = _support(record["support"]), record["variables"].texts(most=MAX_CONSTRAINTS)
    prior = None if record["prior"].value is None else _observable(record["prior"])
    bare = Problem(support, {"1": record["mass"].of(str)}, prior=prior, variables=variables)
    most = min(MAX_CONSTRAINTS + 1, MAX_TABLE // len(support) if isinstance(support, Points) else MAX_TABLE)
    constraints = tuple(_constraint(each, bare) for each in record["constraints"].items(most=most))
    return bare.with_parts(constraints=constraints)


def symbols_from(record: Field, problem: Problem) -> tuple[Symbol, ...]:
    """The variables as the user gave them."""
    if "symbols" not in record:
        return problem.variables
    symbols = []
    for each in record["symbols"].items(len(problem.variables)):
        facts = {key: each["assumptions"][key].of(bool) for key in each["assumptions"].of(dict)}
        try:
            symbols.append(Symbol(each["name"].of(str), **facts))
        except (TypeError, ValueError):
            each.refuse("a name and consistent assumptions")
    if len(set(symbols)) < len(symbols) or not all(each.is_commutative for each in symbols):
        record["symbols"].refuse("distinct symbols for numbers")
    return tuple(symbols)


def with_variables(problem: Problem, variables: tuple[Symbol, ...]) -> Problem:
    if variables == problem.variables:
        return problem
    swaps = dict(zip(problem.variables, variables, strict=True))

    def swapped(observable: Any) -> Any:
        return observable.xreplace(swaps) if isinstance(observable, Expr) else observable

    constraints = tuple(replace(each, observable=swapped(each.observable)) for each in problem.constraints)
    return problem.with_parts(variables=variables, constraints=constraints, prior=swapped(problem.prior))


def _plain_variables(variables: tuple[Symbol, ...]) -> tuple[Symbol, ...]:
    names = [each.name for each in variables]
    reserved = CONSTANTS.keys() - {"E", "e"}  # Euler's number is spelled exp(1).
    if not all(re.fullmatch(NAME, name) and name not in reserved for name in names):
        names = [f"x{k}" for k in range(1, len(names) + 1)]
    return tuple(map(Symbol, names))


def _spelled(observable: Observable) -> str | list[str]:
    return spell_column(observable) if isinstance(observable, Column) else spell(observable)


def _observable(record: Field) -> str | Column:
    return record.value if isinstance(record.value, str) else _column(record)


def _column(record: Field, count: int | None = None) -> Column:
    texts = record.texts(count, most=MAX_POINTS)
    with suppress(ValueError, InputError):  # Most columns are floats, which are far quicker to read.
        column = Column.of(np.array(list(map(float, texts))), record.place)
        if spell_column(column) == texts:
            return column
    return Column.of(texts, f"A number in {record.place}")


def _support_record(support: Support) -> dict[str, Any]:
    if not isinstance(support, Points):
        return {"set": spell(support)}
    if support.labels:
        return {"labels": list(map(_label_record, support.labels))}
    return {"coordinates": list(map(spell_column, support.columns))}


def _support(record: Field) -> Support:
    if len(record.of(dict).keys() & {"set", "labels", "coordinates"}) != 1:
        record.refuse('one with a single key of "set", "labels" and "coordinates"')
    if "set" in record:
        return as_support(record["set"].of(str), {})
    if "labels" in record:
        return checked(Points(labels=tuple(map(_label, record["labels"].items(most=MAX_POINTS)))))
    columns = record["coordinates"].items(most=MAX_CONSTRAINTS)
    size = len(columns[0].of(list)) if columns else 0
    return checked(Points(tuple(_column(each, size) for each in columns)))


def _label_record(label: Any) -> Any:
    """A label that JSON has no type for is kept as its text."""
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, tuple):
        return list(map(_label_record, label))
    is_plain = isinstance(label, str | int | None) or (isinstance(label, float) and math.isfinite(label))
    return label if is_plain else str(label)


def _label(record: Field, depth: int = 0) -> Any:
    if isinstance(record.value, dict) or depth > _MAX_LABEL_DEPTH:
        record.refuse("a string, a number or a list of them")
    if isinstance(record.value, list):
        return tuple(_label(each, depth + 1) for each in record.items())
    return record.value


def _constraint_record(constraint: Constraint) -> dict[str, Any]:
    low, high = spell(constraint.low), spell(constraint.high)
    return {
        **({} if constraint.label is None else {"label": constraint.label}),
        "observable": _spelled(constraint.observable),
        "target": [low, high] if constraint.is_range else low,
        **({} if constraint.rounding == 0 else {"rounding": spell(constraint.rounding)}),
    }


def _constraint(record: Field, bare: Problem) -> Constraint:
    """`Problem` checks each alone, since its mapping could not hold one observable twice."""
    target = record["target"].texts(2) if isinstance(record["target"].value, list) else record["target"].of(str)
    stated = {record.place: {"values": _observable(record["observable"]), "target": target}}
    constraints = Problem(bare.support, stated, variables=bare.variables).constraints
    if not constraints:
        record["observable"].refuse("other than 1, whose mean is the mass")
    return replace(
        constraints[0],
        rounding=exact(record["rounding"].of(str) if "rounding" in record else 0, record.place),
        label=record["label"].of(str) if "label" in record else None,
    )

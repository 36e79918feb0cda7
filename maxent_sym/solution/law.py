"""The solved law itself: its density, its means, and the stretches that carry its mass."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import sympy
from flint import arb

from maxent_sym.certify import checker
from maxent_sym.certify.enclosure import exact_multipliers
from maxent_sym.certify.finite import with_constraints
from maxent_sym.certify.infinite.integrand import Integrand
from maxent_sym.certify.infinite.maximiser import enclose_maximiser, tilt_for
from maxent_sym.certify.infinite.mesh import NotIntegrable, mesh
from maxent_sym.certify.infinite.setting import Panel, Setting, rule, setting
from maxent_sym.errors import InputError, UndecidedError
from maxent_sym.model.balls import from_mpf, largest, log2, objects, to_mpf
from maxent_sym.model.evaluation import ball, balls
from maxent_sym.model.numbers import exact
from maxent_sym.model.precision import bits_for, precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.support import as_support
from maxent_sym.model.tabulation import Floats, tabulate
from maxent_sym.model.text import quoted
from maxent_sym.solution.box import law as box_law
from maxent_sym.solution.solution import Solution
from maxent_sym.solution.solve import solve

MAX_MORE_DIGITS = 400


class Patch(NamedTuple):
    """A stretch of the support, with a coordinate `v` that rises from -1 to 1 and in which the density is smooth."""

    point: Callable[[Floats], Floats]
    """It takes complex `v` too, so that a complex step gives its derivative."""
    coordinate: Callable[[Floats], Floats]
    log_density: Callable[[Floats], Floats]
    """In `v`. On a lattice, the log of the probability of `point(v)`, which must be a whole number."""
    whole_numbers: range | None
    """On a lattice, the points that the patch holds."""


class _Law(NamedTuple):
    setting: Setting
    multipliers: list[arb]
    panels: list[Panel]
    log_partition: arb
    bits: int


_LAWS: WeakKeyDictionary[Solution, _Law] = WeakKeyDictionary()


def on_atoms(solution: Solution) -> Solution:
    face = checker.infinite_face(solution.problem, solution.proposal.witnesses[0])
    assert face is not None
    inner = solve(face.problem, digits=None if _in_floats(solution) else solution.digits)
    return inner.atoms or inner


def density(solution: Solution, coordinates: tuple[Any, ...]) -> Any:
    solution = solution.atoms or solution
    problem = solution.problem
    if len(coordinates) != max(1, len(problem.variables)):
        raise InputError(f"density takes one point, not {quoted(coordinates)}. For arrays, use `distribution`.")
    point = tuple(exact(each, "A coordinate") for each in coordinates) if problem.variables else coordinates
    if problem.is_finite:
        is_near = np.ones(len(problem.support), dtype=bool)
        for column, coordinate in zip(problem.support.columns, point):
            is_near &= column.floats == float(coordinate) if column.is_machine else True
        places = (i for i in np.flatnonzero(is_near) if problem.support[i] == (point if len(point) > 1 else point[0]))
        return next((solution.probabilities[i] for i in places), _number(solution, arb(0)))
    if isinstance(problem.support, sympy.ProductSet):
        return _number(solution, box_law.density(solution, point))
    if not problem.support.contains(point[0]) == sympy.true:  # noqa: SIM201 - the test may stay symbolic
        return _number(solution, arb(0))
    value, reach = _density(_law(solution), point)
    if reach > 50 and not (
        _in_floats(solution) and log2(value) < -1200
    ):  # Large features magnify the multipliers' errors.
        value, _ = _density(_law(solve(problem, digits=solution.digits + math.ceil(log2(reach) * 0.31))), point)
    return _number(solution, value)


def _density(law: _Law, point: tuple[Any, ...]) -> tuple[arb, arb]:
    """Also returns the largest feature at the point."""
    at = law.setting.problem.with_parts(support=as_support(point, {}))
    with precision(law.bits):
        values = [arb(tabulate(at, each.observable)[0]) for each in at.constraints]
        weight = 1 if at.prior is None else tabulate(at, at.prior)[0]
        exponent = sum(map(operator.mul, law.multipliers, values), -law.log_partition)
        return weight * exponent.exp(), largest(law.setting.basis.image(values))


def expectation(solution: Solution, observable: Any) -> Any:
    """Where the mean cancels or lies far out on a tail, the problem is solved again with more digits.

    The result is 0 if it is below `10**-(2 digits + 20)` of the mean absolute value, or below `10**-MAX_MORE_DIGITS`.
    """
    solution = solution.atoms or solution
    problem = solution.problem
    probe = Problem(problem.support, {observable: 1}, variables=problem.variables or None)
    function = probe.constraints[0].observable if probe.constraints else sympy.S.One
    if isinstance(function, sympy.Expr):
        function = function.xreplace(dict(zip(probe.variables, problem.variables)))
    if isinstance(problem.support, sympy.ProductSet):
        return _number(solution, box_law.mean(solution, function))
    digits = solution.digits
    for more in (0, 12, digits + 30, digits + 120, MAX_MORE_DIGITS + 20):
        precise = solve(problem, digits=digits + more) if more else solution
        mean, magnitude = _finite_mean(precise, function) if problem.is_finite else _integral(precise, function)
        if mean.is_finite() and (mean.is_exact() or mean.rel_accuracy_bits() > bits_for(digits) + 2):
            return _number(solution, mean)
        if log2(mean) < max(log2(magnitude) - bits_for(2 * digits + 20), -bits_for(MAX_MORE_DIGITS)) and mean.contains(
            0
        ):
            return _number(solution, arb(0))
    raise UndecidedError(f"The mean of {quoted(function)} could not be found to {digits} digits.")


def _finite_mean(solution: Solution, function: Any) -> tuple[arb, arb]:
    """The mean, and roughly the mean absolute value."""
    face = checker.face_of(solution.problem, solution.proposal)
    assert face is not None
    points = np.arange(len(solution.problem.support)) if face.points is None else face.points
    with precision(bits_for(solution.digits) + 64):
        part = function if isinstance(function, sympy.Expr) else function.take(points)
        values = objects(balls(tabulate(face.problem, part)))
        weights = (solution.probabilities[i] for i in points)
        # A float may have underflowed.
        terms = values * objects(arb(p, 1e-320) if isinstance(p, float) else from_mpf(p) for p in weights)
        magnitude = abs(terms).sum()
        return terms.sum() + arb(0, (magnitude * 2 * from_mpf(solution.errors.probabilities)).upper()), magnitude.mid()


def _integral(solution: Solution, function: Any) -> tuple[arb, arb]:
    solved, multipliers = _solved(solution)
    try:
        bits = solution.proposal.bits  # 0 if floats alone found the solution.
        found = enclose_maximiser(setting(solved, [function]), multipliers, bits) if bits else None
    except NotIntegrable:
        raise InputError(f"{quoted(function)} has no finite mean under this law: its tail is too heavy.") from None
    return (found.extras[0], found.magnitudes[0]) if found else (arb("nan"), arb(0))


def patches(solution: Solution) -> list[Patch]:
    """In increasing `x`. Together they hold all of the mass but about 1e-25. Not for a boundary solution."""
    law = _law(solution)

    def position(panel: Panel) -> tuple[int, Any]:
        return panel.chart, panel.low if _is_rising(law.setting.charts[panel.chart]) else -panel.low

    return [_patch(law, panel) for panel in sorted(law.panels, key=position) if panel.order]


def _is_rising(chart: Any) -> bool:
    return bool(chart.stretch > 0) == (chart.rate >= 0)


def _patch(law: _Law, panel: Panel) -> Patch:
    chart, problem = law.setting.charts[panel.chart], law.setting.problem
    with precision(law.bits):
        bits = law.bits + chart.cancellation(panel.high)
        middle = arb(panel.low + panel.high - chart.is_lattice) / 2
        half = arb(panel.high - panel.low) / (2 if _is_rising(chart) else -2)
        # x is `base + unit * (exp(slope * v) or v)`, with constants that do not cancel.
        base = ball(chart.origin) if chart.rate else arb(chart.points([middle])[0])
        unit = ball(chart.stretch) * ((chart.rate * middle).exp() if chart.rate else half)
        base, sign, log_unit, slope = (
            float(base),
            1 if unit > 0 else -1,
            float(abs(unit).log()),
            float(half) * chart.rate,
        )

    def point(v: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return base + (sign * np.exp(log_unit + slope * v) if chart.rate else float(unit) * v)

    def coordinate(x: Floats) -> Floats:
        if not chart.rate:
            return (x - base) / float(unit)
        with np.errstate(divide="ignore"):  # In a gap of the prior, x may lie beyond the chart's origin.
            return (np.log(np.maximum(sign * (x - base), 0)) - log_unit) / slope

    def log_density(v: Floats) -> Floats:
        with precision(bits):
            places = [middle + half * each for each in np.ravel(v).tolist()]
            if chart.is_lattice:
                places = [(each + 0.5).mid().floor().fmpq() for each in places]
            if chart.is_lattice:
                given = [problem.prior or sympy.S.One, *(c.observable for c in problem.constraints)]
                prior, *functions = chart.values(given, problem.variables[0], places)
                total = np.log(objects(map(arb, prior)))
            else:
                weight, *functions = chart.values([chart.log_weight, *chart.observables], problem.variables[0], places)
                total = objects(weight) + abs(half).log()
            for multiplier, function in zip(law.multipliers, functions):
                total = total + objects(function) * multiplier
            values = np.array([float(each - law.log_partition) for each in total])
        return np.nan_to_num(values, nan=-np.inf, neginf=-np.inf).reshape(np.shape(v))

    ends = (
        sorted(int(chart.origin + chart.stretch * int(each)) for each in (panel.low, panel.high - 1))
        if chart.is_lattice
        else None
    )
    return Patch(point, coordinate, log_density, range(ends[0], ends[1] + 1) if ends else None)


def _solved(solution: Solution) -> tuple[Problem, list[arb]]:
    left_out = {*solution.redundant, *solution.proposal.implied}
    kept = [k for k in range(len(solution.problem.constraints)) if k not in left_out]
    multipliers = exact_multipliers(solution.proposal)
    return with_constraints(solution.problem, kept), [multipliers[k] for k in kept]


def _law(solution: Solution) -> _Law:
    """The law at the multipliers' full working precision, with its own normalising constant."""
    if solution not in _LAWS:
        solved, multipliers = _solved(solution)
        where, bits = setting(solved, in_order=True), max(84, bits_for(solution.digits) + 16)
        working = bits + bits_for(solution.extra_digits) + where.basis.guard + where.basis.loss + 32
        with precision(working):
            panels = mesh(Integrand(where, multipliers), bits, tilt_for(4 * working)).panels
            nodes = rule(where, panels)
            total = np.exp(nodes.table.exponents(multipliers) + nodes.log_weights).sum()
            _LAWS[solution] = _Law(where, multipliers, panels, total.log(), working)
    return _LAWS[solution]


def _in_floats(solution: Solution) -> bool:
    return isinstance(solution.entropy, float)


def _number(solution: Solution, value: arb) -> Any:
    if not _in_floats(solution):
        return to_mpf(arb(value))
    if math.isinf(result := float(value)):
        raise InputError("The value is outside the range of floats. Solve with digits=15 to have it.")
    return result

"""Grading another solver's answer against the true one."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import mpmath
import numpy as np
import sympy
from flint import arb, fmpq

from maxent_sym.certify.finite import with_constraints
from maxent_sym.certify.infinite.mesh import NotIntegrable
from maxent_sym.certify.witness import whole
from maxent_sym.errors import InputError
from maxent_sym.model.balls import from_mpf, largest, log2, objects, to_mpf
from maxent_sym.model.column import Column
from maxent_sym.model.evaluation import ball, balls
from maxent_sym.model.precision import bits_for, precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.text import quoted
from maxent_sym.solution.grading.comparison import Conditioning, Law, Laws, relative_entropy, total_variation
from maxent_sym.solution.grading.result import Grade
from maxent_sym.solution.references.record import in_floats
from maxent_sym.solution.solution import Solution

_FLOAT_LENGTH = 17
_CONSTANT_LENGTH = 50  # The digits to which an exact constant, such as log(2), is compared.
_SPARE_DIGITS = 13
_BOX_DIGITS = 10  # A product of intervals is solved in floats.


def grade(
    problem: Problem | Solution,
    multipliers: Iterable[Any] | None = None,
    *,
    probabilities: Iterable[Any] | None = None,
    sign: int | None = None,
) -> Grade:
    """How right another solver's `multipliers`, or its `probabilities` on a finite support, are.

    `sign` is +1 if they mean `exp(+sum lambda_k f_k)`, and -1 if they mean `exp(-sum lambda_k f_k)`.
    Without it, the better reading is taken. One multiplier too many is read as a normaliser that comes first.
    The problem is solved to more digits than the answer has, unless a `Solution` that has them is given.

    >>> mark = grade(Problem(range(1, 7), moments=[4.5]), [-0.37105])
    >>> round(mark.digits, 1), mark.sign
    (5.5, -1)
    """
    stated = problem.problem if isinstance(problem, Solution) else problem
    if not isinstance(stated, Problem):
        raise InputError(f"grade needs a Problem or a Solution, not {quoted(problem)}.")
    if (multipliers is None) == (probabilities is None):
        raise InputError("Give either multipliers or probabilities to grade.")
    if sign not in (None, 1, -1):
        raise InputError(f"sign is {quoted(sign)}. Give +1 or -1, or leave it out to have both tried.")
    if probabilities is None:
        count = len(stated.constraints)
        given = _numbers(multipliers, "multipliers", (count, count + 1), "constraint, perhaps after a normaliser")
    elif stated.is_finite:
        given = _numbers(probabilities, "probabilities", (len(stated.support),), "point")
    else:
        raise InputError("Probabilities can be graded on a finite support only. Give the multipliers.")
    grader = _Grader(_reference(problem, stated, _length(given) + _SPARE_DIGITS))
    with precision(grader.bits):
        values = balls(given.scalars)
        if probabilities is not None:
            return grader.of_probabilities(objects(values))
        marks = [grader.of_multipliers(values, each) for each in ([int(sign)] if sign else [1, -1])]
    # Multipliers that cancel may be right to many digits, and still give a law that is far off.
    return max(marks, key=lambda mark: (mark.digits >= 1, -(mark.distance or 0), mark.digits))


def _numbers(values: Any, name: str, counts: Sequence[int], unit: str) -> Column:
    if 1 in getattr(values, "shape", ()):  # A row or a column, as `nsolve` returns.
        values = list(values) if isinstance(values, sympy.MatrixBase) else np.asarray(values).ravel()
    if isinstance(values, str | Mapping | set) or not isinstance(values, Iterable):
        raise InputError(f"{name} is {quoted(values)}. Give a list, with one number for each {unit}.")
    numbers = Column.of(values if isinstance(values, np.ndarray) else list(values), f"One of the {name}")
    if len(numbers) not in counts or numbers.free_symbols:
        raise InputError(f"{len(numbers):,} {name} were given. Give {counts[0]:,} numbers: one for each {unit}.")
    return numbers


def _length(numbers: Column) -> int:
    """The most significant digits that any of them has."""
    if numbers.is_machine:
        return _FLOAT_LENGTH
    lengths = (
        log2(arb(each.p)) * math.log10(2) if isinstance(each, fmpq) else _CONSTANT_LENGTH for each in numbers.scalars
    )
    return math.ceil(max(_FLOAT_LENGTH, *lengths))


def _reference(given: Problem | Solution, problem: Problem, digits: int) -> Solution:
    digits = _BOX_DIGITS if isinstance(problem.support, sympy.ProductSet) else digits
    if isinstance(given, Solution) and not in_floats(given) and given.digits >= digits:
        return given
    from maxent_sym.solution.solve import MAX_DIGITS, solve

    return solve(problem, digits=min(digits, MAX_DIGITS))


class _Grader:
    """What is known of the true solution, computed once for both signs."""

    def __init__(self, solution: Solution) -> None:
        self.solution, problem = solution, solution.problem
        if solution.multipliers is None and not problem.is_finite:
            raise InputError("These targets lie on the boundary, where no multipliers exist to be graded.")
        self.multipliers = None if solution.multipliers is None else list(map(from_mpf, solution.multipliers))
        self.bits = accuracy = max(solution.proposal.bits, bits_for(2 * solution.digits + solution.extra_digits))
        self.laws: Laws | None = None
        self.conditioning: Conditioning | None = None
        self.binding: list[int] = []
        if isinstance(problem.support, sympy.ProductSet):
            if not solution.unique:
                raise InputError("On a product of intervals only multipliers are graded. Remove the redundant ones.")
            return
        face = whole(problem) if problem.is_finite else None
        self.kept = slice(None) if face is None or face.points is None else face.points
        self.laws = Laws(face.problem if face else problem, accuracy)
        self.bits = self.laws.bits
        with precision(self.bits):
            if problem.is_finite:
                self.probabilities = objects(map(from_mpf, solution.probabilities))
            if self.multipliers is not None:
                self.law = self.laws.with_multipliers(self.multipliers)
                self.means = self.laws.means(self.law)
                self._condition(self.laws, self.multipliers, accuracy)

    def _condition(self, laws: Laws, multipliers: list[arb], accuracy: int) -> None:
        """Only independent constraints that bind have a say."""
        self.binding = [
            k
            for k, each in enumerate(laws.problem.constraints)
            if k not in self.solution.redundant and not (each.is_range and multipliers[k].is_zero())
        ]
        if len(self.binding) == len(multipliers) > 0:
            self.conditioning = laws.conditioning(self.law)
        elif self.binding:
            fewer = Laws(with_constraints(laws.problem, self.binding), accuracy)
            self.conditioning = fewer.conditioning(fewer.with_multipliers([multipliers[k] for k in self.binding]))

    def of_probabilities(self, values: Any) -> Grade:
        assert self.laws
        mass, total = ball(self.solution.mass), values.sum()
        values = values / mass if abs(total - mass) < abs(total - 1) else values
        return self._on_points(Grade(self.solution, 0.0), self.laws.with_probabilities(values[self.kept]), values)

    def of_multipliers(self, given: list[arb], sign: int) -> Grade:
        count = len(self.solution.problem.constraints)
        values = [sign * each for each in given[len(given) - count :]]
        mark = Grade(self.solution, 0.0, sign=sign)
        if self.multipliers is not None and self.solution.unique:
            digits = tuple(map(self._multiplier_digits, range(count), values, self.multipliers))
            mark = replace(mark, multiplier_digits=digits, digits=min(digits, default=self.solution.digits))
            if len(given) > count:
                mark = replace(mark, normaliser_digits=self._normaliser_digits(sign * given[0]))
        if self.laws is None:
            return mark
        try:
            rival = self.laws.with_multipliers(values)
        except NotIntegrable:
            return replace(mark, distance=mpmath.inf, divergence=mpmath.inf, residual=mpmath.inf)
        if not self.solution.problem.is_finite:
            return self._on_nodes(mark, rival, values)
        everywhere = objects([arb(0)] * len(self.probabilities))
        everywhere[self.kept] = rival.probabilities
        return self._on_points(mark, rival, everywhere)

    def _on_points(self, mark: Grade, rival: Law, values: Any) -> Grade:
        true = self.probabilities
        digits = self._digits(largest(t if p.is_zero() else t / p - 1 for p, t in zip(true, values)))
        mark = replace(
            mark,
            digits=digits if mark.multiplier_digits is None else mark.digits,
            probability_digits=digits,
            distance=_shown(total_variation(true, values)),
            divergence=_shown(relative_entropy(true, values)),
        )
        return self._explained(mark, rival)

    def _on_nodes(self, mark: Grade, rival: Law, multipliers: list[arb]) -> Grade:
        """Both laws have mass 1, so the distance is what the rival lacks where the true law has its nodes."""
        assert self.laws and self.multipliers is not None
        law, changes = self.law, [new - old for new, old in zip(multipliers, self.multipliers)]
        shift = rival.log_partition - law.log_partition  # type: ignore[operator]
        log_ratios = law.table.exponents(changes) - shift
        distance = sum((p * -r.expm1() for p, r in zip(law.probabilities, log_ratios) if r < 0), arb(0))
        divergence = sum((each * mean for each, mean in zip(changes, self.laws.means(rival))), -shift)
        digits = self._digits(2 * distance) if mark.multiplier_digits is None else mark.digits
        mark = replace(mark, digits=digits, distance=_shown(distance), divergence=_shown(divergence))
        return self._explained(mark, rival)

    def _explained(self, mark: Grade, rival: Law) -> Grade:
        assert self.laws
        means = self.laws.means(rival)
        residuals = self.laws.residuals(means)
        worst = largest([*residuals, rival.probabilities.sum() - 1])
        mark = replace(mark, residuals=tuple(to_mpf(each) for each in residuals), residual=_shown(worst))
        if self.conditioning is None:
            return mark

        def relative_move(changes: Sequence[arb]) -> arb:
            assert self.conditioning and self.multipliers
            moves = zip(self.binding, self.conditioning.moves([changes[k] for k in self.binding]))
            return largest(move / self._size(k, self.multipliers[k]) for k, move in moves)

        spreads = (self.conditioning.covariance[place, place] for place in range(len(self.binding)))
        sizes = ((spread + self.means[k] * self.means[k]).sqrt() for k, spread in zip(self.binding, spreads))
        return replace(
            mark,
            relative_residual=_shown(largest(residuals[k] / size for k, size in zip(self.binding, sizes))),
            condition=_shown(self.conditioning.number),
            sensitivity=_shown(relative_move(self.means)),
            residual_digits=self._digits(relative_move([new - old for new, old in zip(means, self.means)])),
        )

    def _multiplier_digits(self, index: int, value: arb, true: arb) -> float:
        return self._digits((value - true) / self._size(index, true))

    def _size(self, index: int, multiplier: arb) -> arb:
        """A multiplier of 0 is measured against the one that would tilt the law by a standard deviation."""
        if not multiplier.is_zero():
            return multiplier
        if self.conditioning is None or index not in self.binding:
            return arb(1)
        place = self.binding.index(index)
        return self.conditioning.covariance[place, place].rsqrt()

    def _normaliser_digits(self, value: arb) -> float:
        """It stands in the exponent with or without a -1, and with or without the total mass."""
        plain, log_mass = -from_mpf(self.solution.log_partition), ball(self.solution.mass).log()
        readings = (plain + one + mass for one in (0, 1) for mass in (0, log_mass))
        return max(self._digits(value if true.is_zero() else value / true - 1) for true in readings)

    def _digits(self, relative_error: arb) -> float:
        return max(0.0, min(float(self.solution.digits), -log2(relative_error) * math.log10(2)))


def _shown(value: arb) -> Any:
    with precision(53):
        return to_mpf(abs(value.mid()) * 1) if value.is_finite() else mpmath.inf

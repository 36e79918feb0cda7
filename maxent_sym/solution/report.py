"""A solution's numbers as decimal strings, and the sentences that qualify them. Every display uses these."""

import heapq
from typing import Any, NamedTuple

import mpmath
from mpmath.libmp import to_str
from sympy import ProductSet

from maxent_sym.model.constraint import show
from maxent_sym.model.support import describe
from maxent_sym.model.text import plain
from maxent_sym.solution.accuracy import MAX_PROVED_EXTRA
from maxent_sym.solution.solution import Solution, Status

SHOWN_POINTS = 40


class Report(NamedTuple):
    title: str
    trust: str
    """One sentence on how far the digits can be trusted."""
    multipliers: tuple[tuple[str, str], ...]
    """Each constraint, and its multiplier."""
    values: tuple[tuple[str, str], ...]
    """`ln Omega`, the entropy and, under a prior, the objective."""
    probabilities: tuple[tuple[str, str], ...]
    """Each point and its probability. Of a large support, the likeliest points."""
    notes: tuple[str, ...]

    def __str__(self) -> str:
        tables = [
            _table(("Constraint", "Multiplier"), self.multipliers),
            _table(None, self.values),
            _table(("Point", "Probability"), self.probabilities),
        ]
        return "\n\n".join(filter(None, [f"{self.title}\n{self.trust}", *tables, "\n".join(self.notes)]))


def decimal(value: Any, digits: int) -> str:
    """A float or an mpmath number, rounded to `digits` significant digits.

    >>> decimal(0.25, 4), decimal(1 / 3e9, 4), decimal(0.0, 4)
    ('0.2500', '3.333e-10', '0')
    """
    if not value:
        return "0"
    exact = value._mpf_ if hasattr(value, "_mpf_") else mpmath.libmp.from_float(value)
    return str(to_str(exact, digits, strip_zeros=False, min_fixed=-5, max_fixed=min(digits, 16)))


def report(solution: Solution) -> Report:
    problem, in_floats = solution.problem, isinstance(solution.entropy, float)
    # One digit more than was asked for keeps the relative error, rounding included, below 10**-digits.
    digits = solution.digits + 1
    long = digits if in_floats else digits + solution.extra_digits
    values = [("Entropy", decimal(solution.entropy, digits))]
    if problem.prior is not None:
        values.append(("Objective", decimal(solution.objective, digits)))
    multipliers: list[tuple[str, str]] = []
    if solution.multipliers is not None:
        values.insert(0, ("ln Omega", decimal(solution.log_partition, long)))
        multipliers = [(str(c), decimal(each, long)) for c, each in zip(problem.constraints, solution.multipliers)]
    listed = solution.atoms or solution
    shown = _shown_points(listed)
    return Report(
        f"Maximum entropy on {describe(problem.support)}: {solution.status}",
        _trust(solution, in_floats),
        tuple(multipliers),
        tuple(values),
        tuple((plain(listed.problem.support[i]), decimal(listed.probabilities[i], digits)) for i in shown),
        tuple(_notes(solution, in_floats, len(shown))),
    )


def _shown_points(solution: Solution) -> list[int]:
    if solution.probabilities is None:
        return []
    places = range(len(solution.probabilities))
    return sorted(heapq.nlargest(SHOWN_POINTS, places, key=solution.probabilities.__getitem__))


def _trust(solution: Solution, in_floats: bool) -> str:
    if solution.certified:
        return (
            f"Certified by ball arithmetic: the maximiser exists, and each number has {solution.digits} correct digits."
        )
    can_be_certified = in_floats and not isinstance(solution.problem.support, ProductSet)
    remedy = " Ask for digits to have them certified." if can_be_certified else " No rigorous bound applies here."
    return f"Not certified: {solution.digits} correct digits are estimated.{remedy}"


def _notes(solution: Solution, in_floats: bool, shown: int) -> list[str]:
    problem = solution.problem
    notes = [] if problem.sample is None else list(problem.sample.notes)
    if solution.status == Status.BOUNDARY:
        notes.append("The targets force some probabilities to be 0, so no finite multipliers exist.")
    elif not solution.unique:
        names = ", ".join(problem.constraints[k].name for k in solution.redundant[:8])
        notes.append(
            f"The multipliers are not unique: the other observables determine {names}"
            f"{', ...' if len(solution.redundant) > 8 else ''}. A redundant multiplier is shown as 0."
        )
    if solution.probabilities is not None and shown < len(solution.probabilities):
        notes.append(f"These are the {shown} likeliest of {len(solution.probabilities):,} points.")
    if problem.mass != 1:
        notes.append(f"The total mass is {show(problem.mass)}. The other targets were divided by it.")
    if solution.multipliers is not None:
        pairs = zip(
            (*solution.multipliers, solution.log_partition),
            (*(solution.errors.multipliers or ()), solution.errors.log_partition),
        )
        if bounds := [bound for value, bound in pairs if not value and bound]:
            notes.append(f"A number shown as 0 is within {decimal(max(bounds) * 1.1, 2)} of it.")
        if solution.extra_digits > 2:
            remedy = "these are too short to rebuild p" if in_floats else "they carry that many more"
            if not in_floats and solution.extra_digits > MAX_PROVED_EXTRA:
                remedy += ", which serve to rebuild p but are not certified"
            notes.append(f"{solution.extra_digits} digits cancel among the multipliers, so {remedy}.")
    if solution.surviving_digits is not None and solution.surviving_digits < solution.digits:
        count = solution.surviving_digits
        digits = f"about {count} digit{'s' * (count > 1)}" if count else "no digit"
        notes.append(
            "Decimal targets were taken as exact. If they were rounded, "
            f"{digits} of the multipliers survive{'s' * (count < 2)}."
        )
    return notes


def _table(header: tuple[str, str] | None, rows: tuple[tuple[str, str], ...]) -> str:
    if not rows:
        return ""
    signed = any(value.startswith("-") for _, value in rows)
    lines = [*([header] if header else []), *rows]
    width = max(len(name) for name, _ in lines)
    return "\n".join(f"{name:<{width}}  {' ' * (signed and value[0] != '-')}{value}" for name, value in lines)

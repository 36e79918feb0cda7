"""Saving a solution, or a witness that there is none, so that a stranger can check it; and loading it."""

import math
import sys
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from flint import arb

from maxent_sym.certify.checker import refutes
from maxent_sym.certify.enclosure import Proposal
from maxent_sym.certify.witness import Combination
from maxent_sym.errors import InfeasibleError, InputError, UndecidedError
from maxent_sym.model.balls import largest, log2, to_mpf
from maxent_sym.model.fields import Field
from maxent_sym.model.files import PathLike, write_atomically
from maxent_sym.model.patience import OutOfTime, within
from maxent_sym.model.precision import bits_for, precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.problem_record import problem_from, problem_record, with_variables
from maxent_sym.model.text import quoted
from maxent_sym.solution.references import layout, verification
from maxent_sym.solution.references.caps import Caps
from maxent_sym.solution.references.layout import Claim, Reference
from maxent_sym.solution.references.record import Decimals, bounds, decimals, in_floats, remarks, rounded_up
from maxent_sym.solution.references.verification import Finding, Truth, Verification
from maxent_sym.solution.refusals import infeasible
from maxent_sym.solution.report import decimal
from maxent_sym.solution.solution import ErrorBounds, Solution

_SLACK = 16
"""Bounds leave room for balls this many times wider, so that another release can prove them too."""


def save(answer: Solution | InfeasibleError, path: PathLike) -> None:
    """Write a reference file, whole or not at all."""
    write_atomically(path, reference_text(answer))


def reference_text(answer: Solution | InfeasibleError) -> str:
    """Its bounds are proved now, from the problem as the text spells it, even for a solution in floats."""
    if not isinstance(answer, Solution | InfeasibleError):
        raise InputError(f"save needs a Solution, or the InfeasibleError from solve, not {quoted(answer)}.")
    if not isinstance(answer, Solution) and not _has_witness(answer):
        raise InputError("No file was written, as this infeasibility has no single witness that verify can check.")
    record = problem_record(answer.problem)
    try:
        problem = problem_from(Field(record, "problem"))
    except InputError as error:
        raise InputError(f"This problem cannot be written as text that reads back. {error}") from None
    claim = _claim(answer, problem) if isinstance(answer, Solution) else answer.combination
    return layout.as_text(record, claim)


def load(path: PathLike, *, verify: bool = True, trusted: bool = False) -> Solution | InfeasibleError:
    """The solution in a reference file or, if it holds a witness, the error that `solve` raised.

    The file is verified first, and refused if that fails. `trusted` lifts the cap on the time that this may
    take. With `verify=False` the file is taken at its word.
    """
    reference = layout.read(path)
    problem, claim = with_variables(reference.problem, reference.symbols), reference.claim
    if verify:
        status, message = verification.verify(reference) if trusted else _verified_in_time(reference, path)
        if status == Finding.FAILED:
            raise InputError(f"{path} fails verification. {message}\nSolve its problem again, and save that.")
        if status == Finding.UNDECIDED and (isinstance(claim, Combination) or claim.certified):
            raise UndecidedError(message)
    return infeasible(problem, claim) if isinstance(claim, Combination) else _solution(problem, claim)


def _verified_in_time(reference: Reference, path: PathLike) -> Verification:
    seconds = Caps.of(path).seconds
    try:
        return within(seconds, partial(verification.verify, reference))
    except OutOfTime:
        raise UndecidedError(
            f"Verifying {path} stopped at its cap of {seconds:,.0f} seconds, so the file may be damaged. "
            "trusted=True (--trusted) lifts the cap."
        ) from None


def _has_witness(error: InfeasibleError) -> bool:
    return isinstance(error.combination, Combination) and refutes(error.problem, error.combination)


def _claim(solution: Solution, problem: Problem) -> Claim:
    values = decimals(solution)
    stated = Claim(
        solution.status,
        solution.digits,
        solution.certified,
        values,
        bounds(solution, values),
        solution.proposal,
        in_floats(solution),
        remarks(solution),
    )
    claim = _proved(stated, problem, solution.proposal)
    if in_floats(solution) and (claim is None or claim.digits < solution.digits):
        claim = _proved(stated, problem, _sharper_proposal(solution)) or claim
    if claim is None and solution.certified:
        raise InputError("The checker does not accept this solution's proposal. Solve the problem again.")
    return claim or stated


def _sharper_proposal(solution: Solution) -> Proposal:
    """Floats from an ill-conditioned problem are too coarse for the checker, though right."""
    from maxent_sym.solution.solve import solve

    try:
        return solve(solution.problem, digits=2 * solution.digits).proposal
    except (InputError, UndecidedError):  # This problem cannot be had to more digits.
        return solution.proposal


def _proved(claim: Claim, problem: Problem, proposal: Proposal) -> Claim | None:
    """The claim with the bounds, and no more than the digits, that the checker proves from this proposal."""
    truth = verification.prove(problem, proposal)
    if truth is None or truth.status != claim.status:
        return None
    values = _without_underflow(claim.values, truth) if claim.floats else claim.values
    errors: dict[str, list[arb]] = {field: [] for field in Decimals._fields}
    worst = arb(0)
    with precision(verification.comparing_bits(values, truth)):
        for each in verification.numbers(values, truth.enclosure):
            for value, ball, scale in zip(each.values, each.balls, each.scales, strict=True):
                error = abs(value - ball.mid()) + _SLACK * (ball.rad() + value.rad())
                errors[each.field].append(error if error.is_zero() else error / scale)
                if not (value.is_zero() and ball.contains(0)):
                    worst = worst.max(error / ball.abs_lower())
        if not worst < 1:
            return None
        digits = min(claim.digits, -log2(worst) * math.log10(2) - 1e-9)
        stated = Decimals(
            values.multipliers and list(map(rounded_up, errors["multipliers"])),
            *(text and rounded_up(largest(errors[field])) for field, text in list(values._asdict().items())[1:]),
        )
    return claim._replace(digits=int(digits), values=values, errors=stated, proposal=replace(proposal, bits=truth.bits))


def _without_underflow(values: Decimals, truth: Truth) -> Decimals:
    """A decimal can hold the probability that a float could not."""
    if values.probabilities is None:
        return values
    texts = [
        text if float(text) >= sys.float_info.min else decimal(to_mpf(ball), 17)
        for text, ball in zip(values.probabilities, truth.enclosure.probabilities)
    ]
    return values._replace(probabilities=texts)


def _solution(problem: Problem, claim: Claim) -> Solution:
    number, vector = (float, np.array) if claim.floats else (_mpf, tuple)
    values = {field: _each(texts, number, vector) for field, texts in claim.values._asdict().items()}
    return Solution(
        problem=problem,
        status=claim.status,
        **values,
        digits=claim.digits,
        certified=claim.certified,
        errors=_binary_bounds(claim),
        proposal=claim.proposal,
        **claim.remarks,
    )


def _each(texts: Any, number: Any, vector: Any) -> Any:
    if texts is None:
        return None
    return number(texts) if isinstance(texts, str) else vector(list(map(number, texts)))


def _mpf(text: str) -> Any:
    with precision(_bits(text)):
        return to_mpf(arb(text))


def _bits(text: str) -> int:
    return bits_for(len(text)) + 64


def _binary_bounds(claim: Claim) -> ErrorBounds:
    """Reading a decimal into binary rounds it once more, and the bounds must cover that too."""

    def rounding(text: str) -> arb:
        return arb((1, -52 if claim.floats else 8 - _bits(text)))

    def widened(bound: str, text: str) -> Any:
        return text and to_mpf((arb(bound) + abs(arb(text)) * rounding(text)).upper())

    values, errors = claim.values, claim.errors
    with precision(64):
        relative = None
        if values.probabilities is not None:
            shortest = min((text for text in values.probabilities if text != "0"), key=len, default="0")
            bound = arb(errors.probabilities)
            relative = to_mpf((bound + 2 * (1 + bound) * rounding(shortest)).upper())
        return ErrorBounds(
            None if errors.multipliers is None else tuple(map(widened, errors.multipliers, values.multipliers)),
            widened(errors.log_partition, values.log_partition),
            widened(errors.entropy, values.entropy),
            widened(errors.objective, values.objective),
            relative,
        )

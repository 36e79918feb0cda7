"""Holding a reference file to its word, with the checker alone. Nothing here searches."""

from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from maxent_sym.certify.checker import enclose_solution, face_of, refutes
from maxent_sym.certify.enclosure import Enclosure, Proposal
from maxent_sym.certify.witness import Combination
from maxent_sym.errors import UndecidedError
from maxent_sym.model.balls import objects, to_mpf
from maxent_sym.model.precision import bits_for, precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.text import quoted
from maxent_sym.solution.references.layout import Claim, Reference
from maxent_sym.solution.references.record import Decimals, rounded_up
from maxent_sym.solution.report import decimal
from maxent_sym.solution.solution import Status

FLOAT_BITS = 192
"""For a proposal that was found in floats, and so names no precision."""
_RETRY_BITS = 64
_SHOWN_FAULTS = 8


class Finding(StrEnum):
    VERIFIED = "verified"
    FAILED = "failed"
    UNDECIDED = "undecided"


class Verification(NamedTuple):
    status: Finding
    message: str


class Truth(NamedTuple):
    """What the checker proved, with a probability for every point of the support."""

    status: Status
    enclosure: Enclosure
    bits: int


class Numbers(NamedTuple):
    """The decimals under one key of a file, as balls, beside the balls that hold their true values."""

    field: str
    values: Any
    balls: Any

    @property
    def scales(self) -> Any:
        """What the stated bounds are multiplied by: that of the probabilities is relative."""
        return abs(self.values) if self.field == "probabilities" else objects([arb(1)] * len(self.values))


def verify(reference: Reference) -> Verification:
    problem, _, claim = reference
    try:
        return _witness(problem, claim) if isinstance(claim, Combination) else _solution(problem, claim)
    except UndecidedError as error:
        return Verification(Finding.UNDECIDED, str(error))


def prove(problem: Problem, proposal: Proposal) -> Truth | None:
    proposal = replace(proposal, bits=proposal.bits if proposal.bits >= 16 else FLOAT_BITS)
    face = face_of(problem, proposal)
    enclosure = None if face is None else enclose_solution(problem, proposal)
    if face is None or enclosure is None or not enclosure.is_rigorous:
        return None
    if problem.is_finite and face.points is not None:
        probabilities = objects([arb(0)] * len(problem.support))
        probabilities[face.points] = enclosure.probabilities
        enclosure = enclosure._replace(probabilities=probabilities)
    return Truth(Status.BOUNDARY if face.is_boundary else Status.INTERIOR, enclosure, proposal.bits)


def numbers(values: Decimals, enclosure: Enclosure) -> Iterator[Numbers]:
    """Decimals become balls at the working precision."""
    for field, texts in values._asdict().items():
        if texts:
            balls = getattr(enclosure, field)
            yield Numbers(field, _read(texts), objects([balls] if isinstance(texts, str) else balls))


def _read(texts: str | list[str]) -> Any:
    return objects(map(arb, [texts] if isinstance(texts, str) else texts))


def comparing_bits(values: Decimals, truth: Truth) -> int:
    """Enough that reading a decimal adds nothing to speak of to its distance from a ball."""
    longest = max(map(len, (values.entropy, *(values.multipliers or ()))))
    return min(bits_for(longest), 4 * truth.bits) + truth.bits


def _witness(problem: Problem, witness: Combination) -> Verification:
    if refutes(problem, witness):
        return Verification(
            Finding.VERIFIED,
            "No distribution meets the targets: the witness is never negative, yet they give it a negative mean.",
        )
    return Verification(
        Finding.FAILED, "The witness is negative somewhere, or the targets do not give it a negative mean."
    )


def _solution(problem: Problem, claim: Claim) -> Verification:
    truth = prove(problem, claim.proposal)
    # A file that says "certified" must carry its proof. Any other fails only if it is shown to be wrong.
    unproved = Finding.FAILED if claim.certified else Finding.UNDECIDED
    if truth is None:
        return Verification(
            unproved,
            "The checker proves nothing from this proposal: it does not belong to this problem"
            + ("." if claim.certified else ", or no rigorous bound applies to a problem of this kind."),
        )
    if truth.status != claim.status:
        return Verification(Finding.FAILED, f"The status is stated as {claim.status}, but it is {truth.status}.")
    faults = _first_faults(claim, truth)
    if faults and not any(wrong for wrong, _ in faults):  # The file's writer may have had narrower balls at its bits.
        sharper = prove(problem, replace(claim.proposal, bits=truth.bits + _RETRY_BITS))
        faults = _first_faults(claim, sharper or truth)
    if faults:
        lines = [line for _, line in faults[:_SHOWN_FAULTS]] + ["There are more."] * (len(faults) > _SHOWN_FAULTS)
        return Verification(Finding.FAILED if any(wrong for wrong, _ in faults) else unproved, "\n".join(lines))
    count = sum(1 if isinstance(texts, str) else len(texts or ()) for texts in claim.values)
    return Verification(
        Finding.VERIFIED,
        f"The maximiser exists and its status is {claim.status}. All {count:,} numbers lie within their "
        f"stated bounds, and have {claim.digits} correct digits.",
    )


def _first_faults(claim: Claim, truth: Truth) -> list[tuple[bool, str]]:
    with precision(comparing_bits(claim.values, truth)):
        return list(islice(_faults(claim, truth.enclosure), _SHOWN_FAULTS + 1))


def _faults(claim: Claim, enclosure: Enclosure) -> Iterator[tuple[bool, str]]:
    """Each statement that is not proved, and whether it is disproved."""
    tolerance = arb(10) ** -claim.digits
    for each in numbers(claim.values, enclosure):
        texts, bounds = getattr(claim.values, each.field), getattr(claim.errors, each.field)
        distances = abs(each.values - each.balls)
        by_bound, by_digits = _read(bounds) * each.scales, abs(each.balls) * objects([tolerance])
        for k in np.flatnonzero(~((distances <= by_bound) & (distances <= by_digits))).tolist():
            name, text = (each.field, texts) if isinstance(texts, str) else (f"{each.field}[{k}]", texts[k])
            if not distances[k] <= by_bound[k]:
                bound = bounds if isinstance(bounds, str) else bounds[k]
                yield _fault(name, text, distances[k], by_bound[k], f"within its bound of {bound}")
            elif not (each.values[k].is_zero() and each.balls[k].contains(0)):
                yield _fault(name, text, distances[k], by_digits[k], f"correct to {claim.digits} digits")
            elif not enclosure.drift <= tolerance:
                yield False, f"{name} is stated as 0, but the proposal is too coarse to show that."


def _fault(name: str, text: str, distance: arb, allowed: arb, claim: str) -> tuple[bool, str]:
    start = f"{name} = {quoted(text)[1:-1]} is"
    if distance > allowed:
        return True, f"{start} not {claim}: it is off by at least {decimal(to_mpf(distance.lower()), 2)}."
    reach = f": it may be off by {rounded_up(distance)}" if distance.is_finite() else ""
    return False, f"{start} not proved to be {claim}{reach}."

"""The result of grading another solver's answer."""

from dataclasses import dataclass
from typing import Any

import mpmath

from maxent_sym.solution.report import decimal
from maxent_sym.solution.solution import Solution


@dataclass(frozen=True, repr=False)
class Grade:
    """Digits are `-log10` of a relative error, from 0 up to those of `reference`. Other numbers are mpmath's.

    What does not apply to the problem or to the answer is None.
    """

    reference: Solution
    digits: float
    """Of the worst multiplier. If multipliers cannot be compared, of the worst probability."""
    sign: int | None = None
    """The convention in which the multipliers were read: `p` is proportional to `exp(sign * lambda . f)`."""
    multiplier_digits: tuple[float, ...] | None = None
    normaliser_digits: float | None = None
    probability_digits: float | None = None
    """Of the worst probability. Where the true one is 0, the error is absolute."""
    distance: Any = None
    """The total variation between the two laws. It is infinite if the multipliers give no law."""
    divergence: Any = None
    """The relative entropy of the graded law from the true one, in nats."""
    residuals: tuple[Any, ...] | None = None
    """By how much each mean under the graded law exceeds its target."""
    residual: Any = None
    """The largest in size, counting that of the total probability."""
    relative_residual: Any = None
    """The largest as a part of its observable's root mean square."""
    condition: Any = None
    """Of the dual's Hessian in the observables as they were stated, in the 1-norm."""
    sensitivity: Any = None
    """The most by which a relative change in the targets is magnified in a multiplier."""
    residual_digits: float | None = None
    """To first order, the digits of the multipliers that residuals of this size assure."""

    def record(self) -> dict[str, Any]:
        """Plain data for JSON, with mpmath numbers as decimal strings."""

        def plain(value: Any) -> Any:
            if isinstance(value, tuple):
                return list(map(plain, value))
            return _number(value, 6) if isinstance(value, mpmath.mpf) else value

        return {name: plain(value) for name, value in vars(self).items() if name != "reference"}

    def __repr__(self) -> str:
        graded = "law" if self.multiplier_digits is None else "multipliers"
        lines = [f"Correct digits in the {graded}: {self._digits(self.digits)}"]
        if not self.reference.certified:
            lines.append("The reference is an estimate: no rigorous bound applies to this problem.")
        if self.sign:
            lines.append(f"They were read as p = q exp({'+' if self.sign > 0 else '-'}lambda . f) / Omega.")
        if self.sign and self.multiplier_digits is None:
            lines.append("The true multipliers are infinite or not unique, so only the law is compared.")
        if self.distance == mpmath.inf:
            return "\n".join([*lines, "They give no distribution, because Omega is not finite."])
        each = self.multiplier_digits and ", ".join(f"{digits:.1f}" for digits in self.multiplier_digits)
        rows = {
            "Digits of each multiplier": each if len(self.multiplier_digits or ()) > 1 else None,
            "Digits of the normaliser": self._digits(self.normaliser_digits),
            "Digits of the worst probability": self._digits(self.probability_digits),
            "Total variation distance": _number(self.distance),
            "Relative entropy": _number(self.divergence),
            "Largest residual": _number(self.residual),
            "Largest relative residual": _number(self.relative_residual),
            "Condition of the Hessian": _number(self.condition),
            "Sensitivity to the targets": _number(self.sensitivity),
        }
        lines += ["", *(f"{name:<33}{value}" for name, value in rows.items() if value)]
        if self.residual_digits is not None:
            lost = max(0.0, float(mpmath.log10(self.sensitivity))) if self.sensitivity else 0.0
            lines += [
                "",
                f"Residuals of this size assure {self.residual_digits:.1f} digits of the multipliers.",
                f"Rounding the targets to floats alone can leave as few as {max(0.0, 15.95 - lost):.1f}.",
            ]
        return "\n".join(lines).rstrip()

    def _digits(self, digits: float | None) -> str | None:
        if digits is None:
            return None
        return f"{digits:.1f}" if digits < self.reference.digits else f"at least {self.reference.digits}"


def _number(value: Any, digits: int = 2) -> str | None:
    if value is None:
        return None
    return decimal(value, digits).removesuffix(".") if mpmath.isfinite(value) else "inf"

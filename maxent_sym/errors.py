"""What can go wrong. Every error pickles, and its message gives the value, the fault and the remedy."""

from typing import Any


class MaxEntError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(MaxEntError, ValueError):
    """The input is malformed, ambiguous or past a stated limit."""


class InfeasibleError(MaxEntError):
    """No distribution meets the targets.

    `witness` is a SymPy expression that is never negative on the support, yet has a negative mean under the
    targets. `combination` holds its exact coefficients, one per constraint of `problem`, as they were checked.
    """

    def __init__(self, message: str, witness: Any = None, combination: Any = None, problem: Any = None) -> None:
        super().__init__(message)
        self.witness = witness
        self.combination = combination
        self.problem = problem


class NoMaximizerError(MaxEntError):
    """The targets can be met, but no density has the greatest entropy.

    `supremum` is the least upper bound of the objective, and `limit` the law that is approached, if any.
    """

    def __init__(self, message: str, supremum: Any = None, limit: Any = None) -> None:
        super().__init__(message)
        self.supremum = supremum
        self.limit = limit


class UndecidedError(MaxEntError):
    """A stated cap on precision or work was reached before the question was settled."""

"""Newton at many digits. The precision doubles with each step, and rises further if rounding gets in the way."""

import logging
from collections.abc import Callable
from typing import Any, NamedTuple

from flint import arb

from maxent_sym.errors import UndecidedError
from maxent_sym.model.balls import log2
from maxent_sym.numeric.arithmetic import Arithmetic, Backend, working
from maxent_sym.numeric.grid import Grid
from maxent_sym.numeric.newton import MAX_CHORD_STEPS, Stop, chord, system
from maxent_sym.numeric.ranges import descend
from maxent_sym.symbolic.equations import Formulation

_log = logging.getLogger(__name__)
MAX_STEPS = 5000
MAX_GUARD_BITS = 1 << 17


class Candidate(NamedTuple):
    coefficients: list[arb]
    accuracy: float
    """The estimated number of correct bits after the point, or 0 before Newton has converged."""
    guard: int = 64
    """Bits to carry beyond the accuracy sought, for the Hessian's condition."""
    jacobian: Any = None
    """In floats, if floats found the point and no constraint is a range."""


class Route(NamedTuple):
    formulation: Formulation
    backend: Backend


class Diverged(Exception):
    """The dual is unbounded below on this grid, in the direction of `coefficients`."""

    def __init__(self, coefficients: list[arb]) -> None:
        self.coefficients = coefficients


def refine(
    grid_at: Callable[[Arithmetic, int], Grid],
    table_guard: int,
    route: Route,
    start: Candidate,
    goal: int,
    max_steps: int = MAX_STEPS,
) -> Candidate:
    """Improve `start` to about `goal` bits. `grid_at` builds the problem in an arithmetic of so many bits."""
    (coefficients, accuracy, guard, jacobian), steps = start, 0
    if accuracy >= goal:
        return start
    if jacobian is not None and goal <= (MAX_CHORD_STEPS + 1) * accuracy:
        bits = goal + guard - 16  # Without a Hessian, neither its condition nor its high sums cost as much.
        with working(route.backend, bits, table_guard // 2) as arithmetic:
            grid, tolerance = grid_at(arithmetic, bits), arithmetic.from_balls([arb((1, -goal))])[0]
            point = arithmetic.from_balls(coefficients)
            reached = chord(system(grid, route.formulation, grid.lows), point, jacobian, tolerance)
            if reached is not None:
                return Candidate(arithmetic.to_balls(reached), goal, guard)
    while accuracy < goal:
        aim = int(min(goal, max(2 * accuracy, 48)))
        _log.info("working with %d digits", (aim + guard) * 0.3)
        with working(route.backend, aim + guard, table_guard) as arithmetic:
            # Short of the goal, one step at each precision is enough.
            tolerance = arithmetic.from_balls([arb((1, -(aim // 2 + 2 if aim == goal else aim // 3)))])[0]
            grid, point = grid_at(arithmetic, aim + guard), arithmetic.from_balls(coefficients)
            result = descend(grid, route.formulation, point, tolerance, max_steps - steps)
            coefficients, steps = arithmetic.to_balls(result.coefficients), steps + result.steps
            if result.stop == Stop.CONVERGED:
                accuracy = min(aim, -2 * log2(arithmetic.to_balls([result.last_step])[0]))
                continue
        if result.stop == Stop.UNBOUNDED:
            raise Diverged(coefficients)
        guard *= 2
        if result.stop == Stop.EXHAUSTED or steps >= max_steps or guard > MAX_GUARD_BITS:
            raise UndecidedError(
                f"Newton's method did not settle within {MAX_STEPS:,} steps and {MAX_GUARD_BITS:,} guard bits. "
                "The targets lie on the boundary of an infinite support's possibilities, or extremely near a boundary. "
                "Narrow the support to where the mass can be, or use fewer constraints."
            )
    return Candidate(coefficients, accuracy, guard)

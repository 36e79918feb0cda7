"""One damped Newton for every formulation and every arithmetic: a direction, a step, and a loop."""

import logging
import math
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from maxent_sym.numeric.arithmetic import Array
from maxent_sym.numeric.grid import Grid
from maxent_sym.symbolic.equations import Equations, Formulation, Sums, equations

_log = logging.getLogger(__name__)
MAX_CHORD_STEPS = 8
_SAFE_STEP = 0.75
"""A step that moves no exponent further than this is known to lower the dual, and is not tested."""
_LONGEST = 2**500


class Stop(Enum):
    CONVERGED = auto()
    UNBOUNDED = auto()
    """The dual fell below any value that feasible targets allow."""
    IMPRECISE = auto()
    """Rounding hides the way down."""
    EXHAUSTED = auto()
    CROSSED = auto()
    """A coefficient that must keep its sign reached 0."""


class Descent(NamedTuple):
    stop: Stop
    coefficients: Array
    last_step: Any
    """The size of the last Newton step. On convergence the error is about its square."""
    steps: int


class System(NamedTuple):
    """One formulation's equations for the features in `active`. The others keep the coefficient 0."""

    grid: Grid
    equations: Equations
    targets: Array
    active: Any

    @property
    def lead(self) -> int:
        return int(self.equations.has_mass_multiplier)

    def coefficients(self, unknowns: Array) -> Array:
        if isinstance(self.active, slice):
            return unknowns[self.lead :]
        padded = np.full(len(self.grid.lows), 0 * self.grid.epsilon)
        padded[self.active] = unknowns[self.lead :]
        return padded


class _Point(NamedTuple):
    unknowns: Array
    exponents: Array
    weights: Array
    sums: Sums


class _Direction(NamedTuple):
    step: Array
    decrement: Any
    """Newton's decrement, squared."""
    is_noisy: bool


def system(grid: Grid, formulation: Formulation, targets: Array, active: Any = slice(None)) -> System:
    return System(grid, equations(formulation, grid.arithmetic.exp, grid.arithmetic.log), targets[active], active)


def weigh(grid: Grid, exponents: Array) -> tuple[Array, Sums]:
    shift = np.maximum.reduce(exponents)
    weights = grid.arithmetic.exp(exponents - shift)
    return weights, Sums(shift, np.add.reduce(weights))


def exponents_at(grid: Grid, coefficients: Array) -> Array:
    tilt = grid.features.combine(coefficients)
    return tilt if grid.log_weights is None else tilt + grid.log_weights


def newton(system: System, start: Array, tolerance: Any, max_steps: int, signs: Array | None = None) -> Descent:
    """Iterate from the coefficients `start` until a step is below `tolerance`, or no progress is possible.

    Where `signs` is 1 or -1, an active coefficient may not take the other sign.
    """
    grid = system.grid
    floor = 0 if grid.log_weights is None else grid.log_weights.min()
    point = _start(system, start)
    previous, size, least, noisy_steps, idle_steps = math.inf, math.inf, math.inf, 0, 0
    for count in range(1, max_steps + 1):
        if size > _SAFE_STEP and _is_unbounded(system, point, floor):
            return Descent(Stop.UNBOUNDED, system.coefficients(point.unknowns), size, count)
        point = _with_sums(system, point, 2)
        direction = _direction(system, point)
        noisy_steps = noisy_steps + 1 if direction is None or direction.is_noisy else 0
        if direction is None or noisy_steps > 3:
            break
        size = np.add.reduce(abs(direction.step)) * grid.reach
        _log.info("Newton step %d, of size %.1e", count, size)
        longest, blocked = _room(system, point.unknowns, direction.step, signs)
        if size <= tolerance and not longest < 1 and not direction.is_noisy:
            return Descent(Stop.CONVERGED, system.coefficients(point.unknowns + direction.step), size, count)
        if direction.decrement < least / 2:
            least, idle_steps = direction.decrement, 0
        elif direction.decrement < 64 * _merit_noise(system, point):
            idle_steps += 1
        if idle_steps > 4 or 1e-3 > size > previous * 0.9:
            break
        length, trial = _line_search(system, point, direction, size, longest, floor)
        if trial is None:
            break
        point, previous = trial, size
        if blocked is not None and not length < longest:
            point.unknowns[blocked] = 0 * grid.epsilon
            return Descent(Stop.CROSSED, system.coefficients(point.unknowns), size, count)
    else:
        return Descent(Stop.EXHAUSTED, system.coefficients(point.unknowns), size, max_steps)
    return Descent(Stop.IMPRECISE, system.coefficients(point.unknowns), size, count)


def chord(system: System, start: Array, jacobian: Array, tolerance: Any) -> Array | None:
    """Newton with one Jacobian in floats: each step adds a dozen digits, for a fraction of a full step's cost.

    Returns coefficients whose error is about `tolerance`, or None if the steps do not shrink quickly.
    """
    arithmetic, point, previous = system.grid.arithmetic, _start(system, start), None
    for _ in range(MAX_CHORD_STEPS + 3):
        residual = system.equations.residual(_with_sums(system, point, 1).sums, point.unknowns, system.targets)
        scale = arithmetic.centre(abs(residual).sum() + system.grid.epsilon)
        scaled = np.linalg.solve(jacobian, np.asarray(residual / scale, dtype=float))
        (unit,) = arithmetic.to_balls([-scale])
        step = arithmetic.from_balls([unit * each for each in scaled.tolist()])
        size = scale * float(abs(scaled).sum())
        ratio = 2**-20 if previous is None else size / previous
        if size * ratio <= tolerance:
            return system.coefficients(point.unknowns + step)
        if not ratio < 2**-10:
            return None
        exponents = point.exponents + system.grid.features.combine(system.coefficients(step))
        point, previous = _Point(point.unknowns + step, exponents, *weigh(system.grid, exponents)), size
    return None


def jacobian_at(system: System, coefficients: Array) -> Array:
    point = _with_sums(system, _start(system, coefficients), 2)
    return system.equations.jacobian(point.sums, point.unknowns, system.targets)


def _start(system: System, coefficients: Array) -> _Point:
    exponents = exponents_at(system.grid, coefficients)
    weights, sums = weigh(system.grid, exponents)
    unknowns = coefficients[system.active]
    if system.lead:
        unknowns = np.append(1 - sums.shift - system.grid.arithmetic.log(sums.total), unknowns)
    return _Point(unknowns, exponents, weights, sums)


def _with_sums(system: System, point: _Point, order: int) -> _Point:
    first, second = system.grid.features.sums(point.weights, order)
    if not isinstance(system.active, slice):
        first, second = first[system.active], None if second is None else second[system.active][:, system.active]
    return _Point(*point[:3], Sums(point.sums.shift, point.sums.total, first, second))


def _is_unbounded(system: System, point: _Point, floor: Any) -> bool:
    """Whether `c . g(x) < c . targets` at every point, which no distribution could average to."""
    excess = floor - 1 - (point.sums.shift - point.unknowns[system.lead :] @ system.targets)
    return bool(excess > 0 and excess > _merit_noise(system, point))


def _direction(system: System, point: _Point) -> _Direction | None:
    state = point.sums, point.unknowns, system.targets
    residual, jacobian = system.equations.residual(*state), system.equations.jacobian(*state)
    # Lifting the diagonal by its rounding error keeps the direction downhill.
    noise = 4 * len(residual) * system.grid.epsilon
    jacobian.flat[:: len(residual) + 1] += noise
    step = system.grid.arithmetic.solve(jacobian, -residual)
    if step is None or (decrement := system.grid.arithmetic.centre(-(residual @ step))) < 0:
        return None
    return _Direction(step, decrement, bool(noise * (step @ step) > decrement / 16))


def _room(system: System, unknowns: Array, step: Array, signs: Array | None) -> tuple[Any, int | None]:
    """How far the step may go before a coefficient changes sign, and which unknown would."""
    if signs is None:
        return math.inf, None
    places = enumerate(signs[system.active].tolist(), system.lead)
    crossings = [(-unknowns[k] / step[k], k) for k, sign in places if sign * step[k] < 0]
    return min(crossings, key=lambda pair: pair[0], default=(math.inf, None))


def _line_search(
    system: System, point: _Point, direction: _Direction, size: Any, longest: Any, floor: Any
) -> tuple[Any, _Point | None]:
    """Halve the step until the merit falls. If the first try does, double it while the merit keeps falling."""
    change = system.grid.features.combine(system.coefficients(direction.step))

    def move(length: Any) -> _Point:
        step, moved = (direction.step, change) if length == 1 else (length * direction.step, length * change)
        exponents = point.exponents + moved
        return _Point(point.unknowns + step, exponents, *weigh(system.grid, exponents))

    def merit(at: _Point) -> Any:
        if system.equations.potential is not None:
            return system.equations.potential(at.sums, at.unknowns, system.targets)
        # The triple's merit is the defect in the tangency, along the step.
        sums = at.sums if at.sums.first is not None else _with_sums(system, at, 1).sums
        return abs(system.equations.residual(sums, at.unknowns, system.targets) @ direction.step)

    if size <= _SAFE_STEP:
        length = min(1, longest)
        return length, move(length)
    length = min(_first_length(system, point, direction, change, size) if size > 32 else 1, longest)
    centre = system.grid.arithmetic.centre
    here, trial = centre(merit(point)), move(length)
    slack = _merit_noise(system, point) * (1 if system.equations.potential else size / system.grid.reach)
    for halvings in range(60):  # noqa: B007 - read after the loop
        value = centre(merit(trial))
        if value <= here - 1e-4 * length * direction.decrement + slack:
            break
        length = length / 2
        trial = move(length)
    else:
        return length, None
    # A quadratic would have fallen by half the decrement. Only a greater fall suggests going further.
    is_promising = not halvings and (length < 1 or here - value > 0.55 * direction.decrement)
    while is_promising and length < min(longest, _LONGEST) and not _is_unbounded(system, trial, floor):
        longer = move(further := min(2 * length, longest))
        if not (lower := centre(merit(longer))) < value - slack:
            break
        length, trial, value = further, longer, lower
    return length, trial


def _merit_noise(system: System, point: _Point) -> Any:
    return 8 * system.grid.epsilon * (abs(point.unknowns).sum() + abs(point.sums.shift) + 1)


def _first_length(system: System, point: _Point, direction: _Direction, change: Array, size: Any) -> Any:
    """The length at which some nearly empty point, whose exponent climbs steeply, would cancel the descent.

    A point of probability `p` and slope `b` adds `p b exp(length * b)` to the merit's derivative. Starting
    where that equals the decrement saves dozens of halvings. Slopes are divided by `size` to fit in floats.
    """
    arithmetic, sums = system.grid.arithmetic, point.sums
    mean = direction.step[system.lead :] @ sums.first / sums.total
    slopes = np.asarray((change - mean) / size, dtype=float)
    rising = np.flatnonzero(slopes > 1e-200)
    if not len(rising) or not direction.decrement > 0:
        return 1
    levels = float(arithmetic.log(direction.decrement / size * sums.total)) - np.log(slopes[rising])
    depths = sums.shift - point.exponents[rising]
    first = (np.log(np.clip(levels + np.asarray(depths, dtype=float), 1, 1e300)) - np.log(slopes[rising])).argmin()
    # Floats only choose the point. Its depth may have far more digits than they hold.
    room = arithmetic.centre(depths[first] + float(levels[first]))
    return min(1, arithmetic.centre(max(room, 1) / (change[rising[first]] - mean)))

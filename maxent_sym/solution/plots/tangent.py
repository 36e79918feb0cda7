"""Collins's picture: `ln Omega` as a function of the multipliers, and its tangent at the solution.

The tangent's slopes are the targets, and it meets the axis `lambda = 0` at the optimal value. Since
`ln Omega(lambda + step) = ln Omega(lambda) + ln E[exp(step . f)]`, the solved law gives the whole curve.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from maxent_sym.model.column import Column
from maxent_sym.model.problem import Problem
from maxent_sym.model.support import Points
from maxent_sym.model.tabulation import Floats, approximate
from maxent_sym.solution.plots.figures import literal
from maxent_sym.solution.solution import Solution

_MAX_NODES = 20_000
_REACH = 2.0  # Of the picture, in units of one over an observable's spread.
_FRINGE = 20  # The outermost nodes on each side. A tilt that leans on them has left the domain of Omega.


class Neighbourhood(NamedTuple):
    """The solved law as a weighted rule, and the solution's place on the graph."""

    multipliers: Floats
    height: float
    slopes: Floats
    deviations: Floats
    """Each observable less its mean, at each node."""
    log_weights: Floats
    is_truncated: bool

    @property
    def reach(self) -> Floats:
        # Mean deviations, because a variance may be infinite.
        spreads = 1.25 * abs(self.deviations) @ np.exp(self.log_weights)
        return _REACH / np.where(spreads > 0, spreads, 1)

    def tangent(self, steps: Floats) -> Floats:
        return self.height + steps @ self.slopes

    def log_partition(self, steps: Floats) -> Floats:
        """At the multipliers plus each row of `steps`. NaN where Omega is infinite, or nearly."""
        exponents = steps @ self.deviations + self.log_weights
        top = exponents.max(axis=1)
        terms = np.exp(exponents - top[:, None])
        totals = terms.sum(axis=1)
        outermost = np.r_[:_FRINGE, -_FRINGE:0][: 2 * _FRINGE * self.is_truncated]
        allowed = 1e-4 + 3 * np.exp(self.log_weights[outermost]).sum()
        unknown = terms[:, outermost].sum(axis=1) > allowed * totals
        return np.where(unknown, np.nan, self.tangent(steps) + top + np.log(totals))


def obstacle(solution: Solution) -> str | None:
    """Why the picture cannot be drawn, if it cannot."""
    problem = solution.problem
    if len(problem.constraints) not in (1, 2):
        return f"it needs one or two constraints, not {len(problem.constraints)}"
    if solution.multipliers is None:
        return "the targets are on a boundary, so no tangent has their slopes"
    targets = (each.low for each in problem.constraints if not each.is_range)
    if not all(each == 0 or 1e-150 < abs(each) < 1e150 for each in (*solution.multipliers, *targets)):
        return "a multiplier or a target is too large or too small for a figure"
    if not problem.is_finite and len(problem.variables) > 1:
        return "the support is a box"
    return None


def neighbourhood(solution: Solution) -> Neighbourhood:
    nodes, weights = _rule(solution)
    values = np.array([approximate(nodes, each.observable).values for each in nodes.constraints])
    usable = (abs(values) < 1e200).all(axis=0)
    values, weights = values[:, usable], weights[usable] / weights.sum()
    means = zip(nodes.constraints, values @ weights)
    slopes = np.array([mean if each.is_range else float(each.low) for each, mean in means])
    return Neighbourhood(
        np.asarray(solution.multipliers, float),
        float(solution.log_partition),
        slopes,
        values - slopes[:, None],
        np.log(weights),
        not solution.problem.is_finite,
    )


def _rule(solution: Solution) -> tuple[Problem, Floats]:
    """The problem on some points, and their weights."""
    problem = solution.problem
    if problem.is_finite:
        masses = np.asarray(solution.probabilities, float)
        kept = np.flatnonzero(masses > 1e-300)
        if len(kept) <= _MAX_NODES:
            return problem.restricted_to(kept), masses[kept]
        chances = softmax(np.log(masses[kept]) / 4)  # Flatter than the law, since tilts need its tails.
        drawn = np.random.default_rng(0).choice(len(kept), _MAX_NODES, p=chances)
        return problem.restricted_to(kept[drawn]), masses[kept[drawn]] / chances[drawn]
    law = solution.distribution
    logits = -np.sinh(np.linspace(0, 7, 4001))
    tails, weights = expit(logits[1::2]), -np.diff(expit(logits[::2]))
    points, weights = np.r_[law.ppf(tails)[::-1], law.isf(tails)], np.r_[weights[::-1], weights]
    # An observable may be singular at the end of an interval.
    inside = np.isfinite(points) & (hasattr(law, "pmf") | ((law.a < points) & (points < law.b)))
    return problem.with_parts(support=Points((Column(points[inside]),))), weights[inside]


def draw_tangent(figure: Any, place: Any, solution: Solution) -> None:
    near = neighbourhood(solution)
    names = [f"multiplier of {literal(each.name, 24)}" for each in solution.problem.constraints]
    value = f"{'entropy' if solution.problem.prior is None else 'objective'} {float(solution.objective):.4g}"
    if len(names) == 1:
        _line(figure.add_subplot(place), near, names[0], value)
    else:
        _plane(figure.add_subplot(place, projection="3d", computed_zorder=False), near, names, value)


def _line(axes: Any, near: Neighbourhood, name: str, value: str) -> None:
    (multiplier,), (reach,) = near.multipliers, near.reach
    shows_origin = abs(multiplier) < 3 * reach
    beyond_origin = -1.15 * multiplier * shows_origin
    steps = np.linspace(min(-reach, beyond_origin), max(reach, beyond_origin), 401)[:, None]
    curve, line = near.log_partition(steps), near.tangent(steps)
    curve[curve - line > 8] = np.nan
    axes.plot(multiplier + steps, curve, color="C0", linewidth=2, label="ln Ω")
    axes.plot(multiplier + steps, line, color="C1", label=f"tangent, of slope {near.slopes[0]:.3g}")
    axes.plot(multiplier, near.height, "o", color="k", label=f"solution, at {multiplier:.4g}")
    if shows_origin:
        axes.axvline(0, color="0.8", linewidth=1, zorder=0)
        axes.plot(0, near.tangent(-near.multipliers), "s", color="C1", label=f"intercept: {value}")
    axes.set(xlabel=name, title="ln Ω and its tangent")
    axes.legend(frameon=False)


def _plane(axes: Any, near: Neighbourhood, names: list[str], value: str) -> None:
    size = 33
    grid = np.stack(np.meshgrid(*(np.linspace(-each, each, size) / 1.5 for each in near.reach)), axis=-1)
    first, second = np.moveaxis(grid + near.multipliers, -1, 0)
    plane = near.tangent(grid)
    surface = np.array([near.log_partition(row) for row in grid])
    surface[surface - plane > 8] = np.nan
    axes.plot_surface(first, second, plane, color="C1", alpha=0.35, shade=False, rcount=1, ccount=1)
    axes.plot_wireframe(first, second, surface, color="C0", linewidth=0.7, rstride=2, cstride=2)
    axes.plot(*near.multipliers, near.height, "o", color="k", zorder=9)
    axes.set(xlabel=names[0], ylabel=names[1], zlabel="ln Ω")
    axes.set_title(f"ln Ω and its tangent plane\nintercept: {value}")
    axes.locator_params(nbins=4)
    for axis in axes.xaxis, axes.yaxis, axes.zaxis:  # A shared offset would be printed over the axis's name.
        axis.set_major_formatter("{x:.4g}")
        axis.labelpad = 9
    axes.tick_params(labelsize=8)
    axes.set_box_aspect(None, zoom=0.9)

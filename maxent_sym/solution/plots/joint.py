"""Pictures of a law in two or three variables."""

from collections.abc import Callable
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np

from maxent_sym.model.column import Column
from maxent_sym.model.numbers import exact
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import Floats
from maxent_sym.solution.distribution.exponent import LogDensity
from maxent_sym.solution.plots.figures import literal
from maxent_sym.solution.solution import Solution

_MAX_DOTS = 2000
_MAX_DISCS = 400
_GRID = {2: 96, 3: 32}
_COLOURS = "Blues"


def axis_names(problem: Problem) -> list[str]:
    return [literal(each) for each in (problem.sample and problem.sample.names) or problem.variables]


def heading(solution: Solution) -> str:
    count = len(solution.problem.constraints)
    return f"{count} constraint{'s' * (count != 1)}, entropy {float(solution.entropy):.5g}"


def draw_pairs(axes: Any, solution: Solution, log: bool) -> None:
    """A finite support in the plane. A disc's area is its probability, and a ring's is the data's share."""
    problem, masses = solution.problem, np.asarray(solution.probabilities, float)
    first, second = (each.floats for each in problem.support.columns)
    sample, style = (
        problem.sample,
        {"cmap": _COLOURS, "norm": "log" if log else None, "vmin": None if log else 0},
    )
    if len(masses) <= _MAX_DISCS:
        area = min(2500, 30_000 / len(masses)) / max(masses.max(), 0 if sample is None else sample.shares.max())
        axes.plot(first, second, "+", color="0.7", markersize=4, zorder=0)
        drawn = axes.scatter(first, second, area * masses, masses, edgecolors="C0", linewidths=0.5, **style)
        if sample is not None:
            axes.scatter(*sample.points.T, area * sample.shares, facecolors="none", edgecolors="C1")
        axes.margins(min(0.4, 0.8 / len(masses) ** 0.5))
    else:
        edges = [_cell_edges(each) for each in (first, second)]
        totals, counts = (np.histogram2d(first, second, edges, weights=each)[0] for each in (masses, None))
        means = np.ma.masked_where(counts == 0, totals / np.maximum(counts, 1))
        drawn = axes.pcolormesh(*edges, means.T, rasterized=True, **style)
        _dots(axes, problem, (0, 1))
    for name, values in ("x", first), ("y", second):
        axes.locator_params(axis=name, integer=bool((values == values.round()).all()))
    _finish(axes, solution, (0, 1), drawn, "probability" + " (the data in orange)" * (sample is not None))


def _cell_edges(values: Floats) -> Floats:
    """A cell for each value if they are few, and else an even division."""
    distinct = np.unique(values)
    if len(distinct) > 400:
        return np.linspace(distinct[0], distinct[-1], min(200, round(len(values) ** 0.5 / 2)))
    halves = np.diff(distinct) / 2 if len(distinct) > 1 else np.array([0.5])
    return np.r_[distinct[0] - halves[0], distinct + np.append(halves, halves[-1])[: len(distinct)]]


def box_panels(solution: Solution, log: bool) -> list[Callable[[Any], None]]:
    """The density of each pair of variables, with a third summed out."""
    problem = solution.problem
    count = len(problem.variables)
    edges = [np.linspace(*_window(solution, j), _GRID[count] + 1) for j in range(count)]
    centres = [(each[1:] + each[:-1]) / 2 for each in edges]
    axes_of_grid = [Column(each).scalars for each in centres]
    exact_density = LogDensity(solution, [[each[len(each) // 2]] for each in axes_of_grid])
    logs = exact_density(list(map(list, zip(*product(*axes_of_grid)))))
    density = np.nan_to_num(np.exp(logs)).reshape([_GRID[count]] * count)

    def draw(axes: Any, pair: tuple[int, int]) -> None:
        rest = tuple(j for j in range(count) if j not in pair)
        heights = density.sum(axis=rest).T * np.prod([edges[j][1] - edges[j][0] for j in rest])
        scale = {"norm": "log", "vmin": max(heights.min(), 1e-8 * heights.max())} if log else {"vmin": 0}
        (left, right), (bottom, top) = (edges[j][[0, -1]] for j in pair)
        drawn = axes.imshow(
            heights,
            _COLOURS,
            aspect="auto",
            interpolation="bilinear",
            origin="lower",
            extent=(left, right, bottom, top),
            **scale,
        )
        if np.ptp(heights) > 1e-6 * heights.max():
            axes.contour(*(centres[j] for j in pair), heights, 6, colors="C0", linewidths=0.6)
        _dots(axes, problem, pair)
        _finish(axes, solution, pair, drawn, "density" + " (the data in orange)" * (problem.sample is not None))

    return [partial(draw, pair=pair) for pair in combinations(range(count), 2)]


def _window(solution: Solution, j: int) -> tuple[float, float]:
    problem = solution.problem
    variable, side = problem.variables[j], problem.support.sets[j]
    mean = solution.expectation(variable)
    reach = 4.5 * float(solution.expectation((variable - exact(mean)) ** 2)) ** 0.5
    ends = [float(mean) - reach, float(mean) + reach]
    if problem.sample is not None:
        ends += [problem.sample.points[:, j].min(), problem.sample.points[:, j].max()]
    return max(min(ends), float(side.start)), min(max(ends), float(side.end))


def _dots(axes: Any, problem: Problem, pair: tuple[int, int]) -> None:
    if (sample := problem.sample) is None:
        return
    points = sample.points
    if len(points) > _MAX_DOTS:
        points = points[np.random.default_rng(0).choice(len(points), _MAX_DOTS, p=sample.shares)]
    axes.plot(*points[:, pair].T, ".", color="C1", markersize=3, alpha=0.7)


def _finish(axes: Any, solution: Solution, pair: tuple[int, int], drawn: Any, quantity: str) -> None:
    names = axis_names(solution.problem)
    axes.set(xlabel=names[pair[0]], ylabel=names[pair[1]], title=heading(solution))
    axes.figure.colorbar(drawn, ax=axes, label=quantity)

"""Pictures of a solved law, over its data if it has any."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from maxent_sym.errors import InputError
from maxent_sym.model.empirical import Empirical
from maxent_sym.model.files import PathLike
from maxent_sym.model.tabulation import Floats
from maxent_sym.model.text import quoted
from maxent_sym.solution.distribution.cumulative import OnPoints
from maxent_sym.solution.plots.figures import literal, new_figure, save_figure
from maxent_sym.solution.plots.joint import axis_names, box_panels, draw_pairs, heading
from maxent_sym.solution.plots.tangent import draw_tangent, obstacle
from maxent_sym.solution.solution import Solution

MAX_BINS = 10_000
_MAX_BARS = 30
_MAX_STEMS = 120
_MAX_DRAWN = 4000
_LAW = {"color": "C0", "label": "maximum entropy"}
_DATA = {"color": "0.8", "label": "data"}


def plot(
    solution: Solution,
    path: PathLike | None = None,
    *,
    bins: int | None = None,
    log: bool = False,
    tangent: bool | None = None,
    title: str | None = None,
) -> Any:
    """Draw the law, save it to `path` (.png, .pdf or .svg) if one is given, and return the figure.

    `bins` is for the data's histogram, and `log` gives probabilities a logarithmic axis. `tangent` says
    whether to add the picture of `ln Omega` and its tangent; by default it is added where it can be drawn.
    """
    if bins is not None and not (isinstance(bins, Integral) and 1 <= bins <= MAX_BINS):
        raise InputError(f"bins is {quoted(bins)}. Give a whole number from 1 to {MAX_BINS:,}.")
    reason = obstacle(solution)
    if tangent and reason:
        raise InputError(f"The tangent to ln Omega cannot be drawn: {reason}.")
    with_tangent = not reason and tangent in (None, True)
    panels = _panels(solution, bins, log)
    count = len(panels) + with_tangent
    figure = new_figure(6.8 if count == 1 else 5.4 * count, 4.5)
    places = figure.add_gridspec(1, count)
    for place, draw in zip(places, panels):
        draw(figure.add_subplot(place))
    if title is not None:
        figure.suptitle(literal(title, 120))
    if with_tangent:
        draw_tangent(figure, places[-1], solution)
    if path is not None:
        save_figure(figure, path)
    return figure


def _panels(solution: Solution, bins: int | None, log: bool) -> list[Callable[[Any], None]]:
    problem = solution.problem
    if len(problem.variables) == 1:
        return [partial(_on_the_line, solution=solution, bins=bins, log=log)]
    if not problem.is_finite:
        return box_panels(solution, log)
    if len(problem.variables) == 2:
        return [partial(draw_pairs, solution=solution, log=log)]
    return [partial(_bars, solution=solution, log=log)]


def _on_the_line(axes: Any, solution: Solution, bins: int | None, log: bool) -> None:
    problem, law = solution.problem, solution.distribution
    low, high = _window(law, problem.sample, 1e-6 if log else 1e-3)
    (_probabilities if hasattr(law, "pmf") else _density)(axes, law, problem.sample, low, high, bins, log)
    axes.set(xlabel=axis_names(problem)[0], title=heading(solution))
    if problem.sample is not None:
        axes.legend(frameon=False)


def _window(law: Any, sample: Empirical | None, tail: float) -> tuple[float, float]:
    """All the data and nearly all the mass. A heavy tail is cut short, and an end that is near is shown."""
    lower, upper = law.ppf([0.1, 0.9])
    reach = (upper - lower or np.inf) * -np.log10(tail) * 2
    low, high = max(law.ppf(tail), lower - reach), min(law.isf(tail), upper + reach)
    if sample is not None:
        low, high = min(low, sample.points.min()), max(high, sample.points.max())
    width = high - low
    if isinstance(law.dist.law, OnPoints) and len(law.dist.law.points) <= _MAX_BARS:
        width = np.inf
    margin = 0.03 * (high - low)
    return (law.a if low - law.a <= width else low - margin), (law.b if law.b - high <= width else high + margin)


def _density(
    axes: Any, law: Any, sample: Empirical | None, low: float, high: float, bins: int | None, log: bool
) -> None:
    # Quantiles put points on narrow peaks that an even grid would step over.
    typical = law.ppf(np.linspace(0, 1, 1002)[1:-1])
    if sample is None and law.a >= 0 and typical[900] > 10 * typical[500] > 1e-99:  # The law spans decades.
        x = np.geomspace(max(typical[10], 1e-100), min(typical[-10], 1e100), 1001)
        axes.loglog(x, law.pdf(x), linewidth=2, **_LAW)
        axes.set(ylabel="density")
        return
    x = np.union1d(np.linspace(low, high, 1001), typical[(low < typical) & (typical < high)])
    heights = law.pdf(x)
    top, level = heights.max(), np.quantile(law.pdf(typical), 0.85, method="lower")
    x, heights = x[np.isfinite(heights)], heights[np.isfinite(heights)]
    if top > 5 * level and not log:  # A pole or a thin spike would flatten all the rest.
        axes.set_title(f"peak {top:.2g}" if top < np.inf else "unbounded", loc="right", fontsize=8, color="0.4")
        top = 1.5 * level
    top = min(top, heights.max())
    if sample is not None:
        edges = _edges(sample, bins)
        bars = np.histogram(sample.points[:, 0], edges, weights=sample.shares)[0] / np.diff(edges)
        axes.stairs(bars, edges, fill=True, **_DATA)
        top = max(top, bars.max())
    axes.plot(x, heights, linewidth=2, **_LAW)
    axes.set(ylabel="density", xlim=(low, high))
    _scale(axes, heights, top, log)


def _probabilities(
    axes: Any, law: Any, sample: Empirical | None, low: float, high: float, bins: int | None, log: bool
) -> None:
    if high - low > _MAX_DRAWN and np.isinf([law.a, law.b]).any():
        points = np.unique(np.linspace(low, high, _MAX_DRAWN).round())
    else:
        points = law.dist.law.atoms(low, high, 2 * _MAX_DRAWN)
    masses = law.pmf(points)
    top = masses.max()
    if sample is not None and len(points) <= _MAX_STEMS and bins is None:
        width = 0.8 * np.diff(points).min(initial=high - low or 1)
        seen, places = np.unique(sample.points[:, 0], return_inverse=True)
        bars = np.bincount(places, sample.shares).astype(float)
        axes.bar(seen, bars, width, **_DATA)
        top = max(top, bars.max())
    elif sample is not None:
        edges, bars = _share_per_point(law, sample, bins)
        axes.stairs(bars, edges, fill=True, **_DATA)
        top = max(top, bars.max())
    if len(points) <= _MAX_STEMS:
        axes.vlines(points, 0, masses, color=_LAW["color"], linewidth=1)
        axes.plot(points, masses, "o", markersize=6 if len(points) <= _MAX_BARS else 3.5, **_LAW)
    else:
        axes.plot(points, masses, linewidth=2, **_LAW)
    if law.dist.law.is_whole:
        axes.locator_params(axis="x", integer=True)
    axes.set(ylabel="probability")
    _scale(axes, masses, top, log)


def _share_per_point(law: Any, sample: Empirical, bins: int | None) -> tuple[Floats, Floats]:
    """A histogram on the scale of probabilities: each bin's share, divided among its points."""
    edges = _edges(sample, bins)
    if np.isinf([law.a, law.b]).any():
        edges = np.unique(np.r_[edges[0], np.floor(edges[1:]) + 1]) - 0.5
        counts = np.diff(edges)
    else:
        counts = np.histogram(law.dist.law.points, edges)[0]
    return edges, np.histogram(sample.points[:, 0], edges, weights=sample.shares)[0] / np.maximum(counts, 1)


def _edges(sample: Empirical, bins: int | None) -> Floats:
    """Freedman and Diaconis's bins, each a whole number of the steps in which the data were recorded."""
    values = sample.points[:, 0]
    low, high = values.min(), values.max()
    if low == high:
        return low + max(abs(low), 1) * np.array([-0.01, 0.01])
    if bins is not None:
        return np.unique(np.linspace(low, high, bins + 1))
    lower, upper = np.quantile(values, [0.25, 0.75], weights=sample.shares, method="inverted_cdf")
    span = high - low
    width = np.clip(2 * (upper - lower) / sample.rows ** (1 / 3), span / 100, span / min(20, 1 + sample.rows**0.5))
    step = np.diff(np.unique(values)).min()
    if step < width / 20:
        return np.unique(np.linspace(low, high, round(span / width) + 1))
    width = step * max(1, round(width / step))
    return low - step / 2 + width * np.arange(np.ceil((span + step) / width - 1e-9) + 1)


def _scale(axes: Any, heights: Floats, top: float, log: bool) -> None:
    if log:
        axes.set(yscale="log", ylim=(max(heights[heights > 0].min() / 2, top * 1e-16), 2 * top))
    else:
        axes.set_ylim(0, 1.12 * top)


def _bars(axes: Any, solution: Solution, log: bool) -> None:
    """Labels, or points in three variables and more: the likeliest, in the order given."""
    problem, masses = solution.problem, np.asarray(solution.probabilities, float)
    shown = np.sort(np.argsort(-masses, kind="stable")[:_MAX_BARS])
    rows = np.arange(len(shown))
    if (sample := problem.sample) is not None:
        keys = np.column_stack([each.floats[shown] for each in problem.support.columns] or [shown])
        axes.barh(rows, [sample.shares[(sample.points == key).all(axis=1)].sum() for key in keys], 0.85, **_DATA)
    axes.barh(rows, masses[shown], 0.7 if sample is None else 0.35, **_LAW)
    axes.set_yticks(rows, [literal(problem.support[int(i)], 28) for i in shown], fontsize=min(10, 220 / len(rows)))
    axes.invert_yaxis()
    some = f"the {len(shown)} likeliest of {len(masses):,} points" if len(shown) < len(masses) else ""
    axes.set(xlabel="probability", ylabel=some, title=heading(solution), xscale="log" if log else "linear")
    if sample is not None:
        axes.legend(frameon=False)

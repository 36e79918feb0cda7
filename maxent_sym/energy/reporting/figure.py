"""A picture of an Ising fit: its couplings, and two statistics that it was not fitted to."""

import itertools
import math
from typing import Any

import numpy as np

from maxent_sym.energy.ising import Ising
from maxent_sym.energy.options import generator
from maxent_sym.energy.spins import quadratic
from maxent_sym.model.files import PathLike
from maxent_sym.solution.plots.figures import literal, new_figure, save_figure

_DRAWS = 100_000
_MAX_TRIPLES = 1500
_MAX_NAMED = 40


def plot(model: Ising, path: PathLike | None, coding: str, rng: Any) -> Any:
    """The model's statistics come from draws. A fit to moments has no data to set against them."""
    random, data = generator(rng), model._fit.targets
    draws = model.sample(min(_DRAWS, 5_000_000 // len(model.names)), rng=random).astype(np.int8)
    with_triples = data.patterns is not None and len(model.names) >= 3
    figure = new_figure(4.7 * (2 + with_triples), 4.4)
    axes = figure.subplots(1, 2 + with_triples)
    _couplings(axes[0], model, coding)
    _counts(axes[1], model, draws)
    if with_triples:
        _triples(axes[2], model, draws, random)
    figure.suptitle(f"Ising model, {'approximate' if model.approximate else 'exact'}: {model.status}")
    if path is not None:
        save_figure(figure, path)
    return figure


def _couplings(axes: Any, model: Ising, coding: str) -> None:
    from matplotlib import colormaps

    J = model.parameters(coding).J.astype(float)
    reach = np.abs(J[np.isfinite(J)]).max() or 1
    image = axes.imshow(J, cmap=colormaps["RdBu_r"].with_extremes(bad="0.65"), vmin=-reach, vmax=reach)
    axes.figure.colorbar(image, ax=axes, shrink=0.8)
    axes.set_title("Couplings J" + ("" if np.isfinite(J).all() else " (grey: no finite value)"))
    if len(J) <= _MAX_NAMED:
        names, size = [literal(name, 16) for name in model.names], min(9, 190 / len(J))
        axes.set_xticks(range(len(J)), names, rotation=90, fontsize=size)
        axes.set_yticks(range(len(J)), names, fontsize=size)
        for i, j in np.argwhere(np.isinf(J)):
            axes.text(j, i, "+" if J[i, j] > 0 else "−", ha="center", va="center", fontsize=size)


def _counts(axes: Any, model: Ising, draws: np.ndarray) -> None:
    n, data = len(model.names), model._fit.targets
    independent = np.ones(1)
    for mean in data.means[1 : n + 1]:
        independent = np.convolve(independent, [(1 - mean) / 2, (1 + mean) / 2])
    drawn = np.bincount((draws > 0).sum(axis=1), minlength=n + 1) / len(draws)
    axes.plot(np.where(independent > 0, independent, np.nan), "--", color="0.5", label="independent spins")
    axes.plot(np.where(drawn > 0, drawn, np.nan), ".-", color="C0", label=f"model ({len(draws):,} draws)")
    least = drawn[drawn > 0].min()
    if data.patterns is not None:
        seen = np.bincount((data.patterns > 0).sum(axis=1), data.shares, n + 1)
        axes.plot(np.flatnonzero(seen), seen[seen > 0], "o", color="k", markerfacecolor="none", label="data")
        least = min(least, seen[seen > 0].min())
    axes.set(
        yscale="log",
        ylim=(least / 5, 1.5),
        xlabel="spins at +1",
        ylabel="probability",
        title="Number of spins up",
    )
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.legend(frameon=False)


def _triples(axes: Any, model: Ising, draws: np.ndarray, rng: np.random.Generator) -> None:
    n, data = len(model.names), model._fit.targets
    assert data.patterns is not None and data.shares is not None
    if math.comb(n, 3) <= _MAX_TRIPLES:
        i, j, k = np.transpose(list(itertools.combinations(range(n), 3)))
    else:
        i, j, k = rng.random((_MAX_TRIPLES, n)).argsort(axis=1)[:, :3].T

    def third_cumulants(states: np.ndarray, shares: np.ndarray) -> np.ndarray:
        means, total = shares @ states, np.zeros(len(i))
        for rows in quadratic.chunks(len(states), len(i)):
            centred = np.array((states[rows] - means).T, np.float32, order="C")
            total += (centred[i] * centred[j] * centred[k]) @ shares[rows]
        return total

    seen = third_cumulants(data.patterns, data.shares)
    axes.axline((0, 0), slope=1, color="0.5", linewidth=1)
    axes.plot(seen, third_cumulants(draws, np.full(len(draws), 1 / len(draws))), ".", alpha=0.6)
    axes.set(xlabel="data", ylabel="model", title=f"Connected correlations of {len(i):,} triples")
    axes.set_aspect("equal", adjustable="datalim")
    axes.locator_params(nbins=6)

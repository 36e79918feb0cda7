"""Brute force over all states, sharing no code with the package."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.special import logsumexp


def real_data(name):
    path = Path(__file__).parents[3] / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{name} is not beside the repository")
    return path


def states(n):
    return np.array(list(itertools.product((-1, 1), repeat=n)))


def features(x):
    i, j = np.triu_indices(x.shape[1], 1)
    return np.column_stack([np.ones(len(x)), x, x[:, i] * x[:, j]])


def planted(n, strength, rng, ferromagnetic=0.0):
    J = np.triu(rng.normal(ferromagnetic / n, strength / np.sqrt(n), (n, n)), 1)
    return rng.normal(0, 0.3, n), J + J.T


def law(h, J, x=None):
    """ln Z and each state's probability."""
    x = states(len(h)) if x is None else x
    exponents = x @ h + ((x @ J) * x).sum(axis=1) / 2
    return logsumexp(exponents), np.exp(exponents - logsumexp(exponents))


def moments(x, p=None):
    p = np.full(len(x), 1 / len(x)) if p is None else p / np.sum(p)
    return p @ x, (x.T * p) @ x


def possible_states(data):
    """Those that some law with the data's moments can show, by one linear programme."""
    f, count = features(states(data.shape[1])).T, 2 ** data.shape[1]
    found = linprog(
        np.append(-np.ones(count), np.zeros(count + 1)),
        A_eq=np.column_stack([f, f, -features(data).mean(axis=0)]),
        b_eq=np.zeros(len(f)),
        bounds=[(0, 1)] * count + [(0, None)] * (count + 1),
    )
    return found.x[:count] > 0.5


def chain(n, coupling, rows, rng):
    """Exact draws from an open chain without fields, whose bonds are independent, and its J."""
    flips = np.where(rng.random((rows, n)) < (1 + np.tanh(coupling)) / 2, 1, -1)
    flips[:, 0] = rng.choice([-1, 1], rows)
    return np.cumprod(flips, axis=1), coupling * (np.eye(n, k=1) + np.eye(n, k=-1))

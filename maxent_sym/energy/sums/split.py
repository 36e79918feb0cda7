"""Sums over all `2**n` states as matrix products, in memory that grows as `2**(2n/3)`.

The spins form three groups, in states `a`, `b` and `c`, and a state weighs `A[a, b] B[b, c] C[a, c]`. One
product sums out `c`. Three give the joint law of each two groups, and so every average that leaves a group
out. An average of four spins that leaves none out has just one spin in `a` or in `c`, and takes half a
product for each such spin.

Where the three factors pull against each other so hard that the product underflows, or a witness reaches all
three groups, the states `c` are halved into blocks. A block with a single `c` has only one factor, so this
ends.
"""

import heapq
import itertools
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.witness import Witness
from maxent_sym.energy.sums.listed import Averages

_FLUSH = -350.0
"""Factors below `exp(_FLUSH)` become 0, so that no product of two is subnormal."""
_RELIABLE = -270.0
"""What was flushed from `2**36` states is less than `exp(-50)` of a sum above `exp(_RELIABLE)`."""
_NEGLIGIBLE = -60.0
_BLOCK_OVERHEAD = 2**13
_FACTORS = ((0, 1), (1, 2), (0, 2))
"""The two groups that index A, B and C."""


class OutOfWork(Exception):
    """The sums have used up their allowance."""


class Block(NamedTuple):
    """The states whose `c` is in `cs`. They weigh `exp(scale)` times `A B C`, and `ab` sums that over `c`."""

    cs: np.ndarray
    A: np.ndarray
    B: np.ndarray
    C: np.ndarray
    ab: np.ndarray
    scale: float
    log_total: float


class Split:
    """The laws `exp(theta . f) / Z` on the states that the witnesses allow."""

    def __init__(self, n: int, witnesses: Sequence[Witness] = (), allowance: float = math.inf) -> None:
        self.n, self.witnesses, self.allowance = n, witnesses, allowance
        self.costly = n > 20
        # The spins that are in fewest witnesses of three or more go last, as `c`.
        load = np.bincount([k for w in witnesses if len(w.spins) > 2 for k in w.spins], minlength=n)
        self.order = np.argsort(-load, kind="stable")
        self.groups = np.array_split(self.order, 3)
        self.states = [quadratic.cube(len(group)).astype(float) for group in self.groups]
        self._allowed = [np.ones((len(self.states[g]), len(self.states[h])), bool) for g, h in _FACTORS]
        self._crossing = []
        for witness in witnesses:
            codes = np.zeros(n, np.int32)
            codes[list(witness.spins)], table = witness.table()
            a, b, c = parts = [(x > 0) @ codes[group] for x, group in zip(self.states, self.groups)]
            if a.any() and b.any() and c.any():
                self._crossing.append((table, a, b, c))
            else:
                k = next(k for k, (g, h) in enumerate(_FACTORS) if not parts[3 - g - h].any())
                self._allowed[k] &= table[np.add.outer(*(parts[g] for g in _FACTORS[k]))]

    def __reduce__(self) -> tuple[type, tuple[int, Sequence[Witness]]]:
        return Split, (self.n, self.witnesses)

    def _exponents(self, theta: np.ndarray) -> list[np.ndarray]:
        """ln A, ln B and ln C."""
        matrix = quadratic.to_matrix(theta)[1:, 1:]
        own = [
            x @ theta[group + 1] + np.einsum("ij,ij->i", x @ matrix[group[:, None], group], x) / 2
            for x, group in zip(self.states, self.groups)
        ]
        tables = [
            self.states[g] @ matrix[self.groups[g][:, None], self.groups[h]] @ self.states[h].T for g, h in _FACTORS
        ]
        tables[0] += (own[0] + theta[0])[:, None]
        tables[0] += own[1]
        tables[1] += own[2]
        if self.witnesses:
            for table, allowed in zip(tables, self._allowed):
                table[~allowed] = -np.inf
        return tables

    def _blocks(self, theta: np.ndarray) -> Iterator[Block]:
        """Blocks that hold all but a negligible part of Z, the most promising first."""
        log_a, log_b, log_c = self._exponents(theta)
        log_sum, room = -np.inf, self.n * math.log(2)
        waiting = [(-np.inf, 0, np.arange(log_b.shape[1]))]
        tickets = itertools.count(1)
        while waiting and -waiting[0][0] + room > log_sum + _NEGLIGIBLE:
            cs = heapq.heappop(waiting)[2]
            varying = next((c[cs] for *_, c in self._crossing if np.ptp(c[cs])), None)
            scale = np.inf
            if varying is None:
                self._spend(log_a.size)
                B, C = log_b.take(cs, axis=1), log_c.take(cs, axis=1)
                A = log_a + _level_rows(B)
                A += _level_rows(C)[:, None]
                for table, a, b, c in self._crossing:
                    A[~table[np.add.outer(a + c[cs[0]], b)]] = -np.inf
                scale = A.max()
                if scale + room <= log_sum + _NEGLIGIBLE:
                    continue
                A -= scale
                ab = _exp(C) @ _exp(B).T
                ab *= _exp(A)
                log_total = scale + math.log(max(ab.sum(), 1e-320))
                if max(log_total, log_sum) > scale + _RELIABLE:
                    if log_total > log_sum + _NEGLIGIBLE:
                        log_sum = np.logaddexp(log_sum, log_total)
                        yield Block(cs, A, B, C, ab, scale, log_total)
                    continue
            first = np.arange(len(cs)) < len(cs) // 2 if varying is None else varying == varying[0]
            for half in (cs[first], cs[~first]):
                heapq.heappush(waiting, (-scale, -next(tickets), half))

    def _spend(self, cells: int) -> None:
        self.allowance -= cells + _BLOCK_OVERHEAD
        if self.allowance < 0:
            raise OutOfWork

    def averages(self, theta: np.ndarray, products: bool = False) -> Averages:
        degree = 4 if products else 2
        log_partition, sums = -np.inf, np.zeros(1)
        for block in self._blocks(theta):
            before, log_partition = log_partition, np.logaddexp(log_partition, block.log_total)
            tables = np.concatenate([table.ravel() for table in self._tables(block, degree)])
            share = math.exp(block.log_total - log_partition)
            sums = sums * math.exp(before - log_partition) + tables * (share / tables[0])
        found = (sums / sums[0])[_lookup(tuple(self.order.tolist()), degree)]
        return (log_partition, found[0], found) if products else (log_partition, found, None)

    def _tables(self, block: Block, degree: int) -> Iterator[np.ndarray]:
        """Sums of the products of a monomial of one group and one of another, in the order of `_lookup`."""
        cs, A, B, C, ab = block[:5]
        na, nb, nc = map(len, self.groups)
        fa, fb, fc = _monomials(na, degree), _monomials(nb, degree), _monomials(nc, degree)[cs]
        over_c, over_a = fa.T @ ab @ fb, fb.T @ (B * (A.T @ C)) @ fc
        yield from (over_c, over_a, fa.T @ (C * (A @ B)) @ fc)
        if degree == 4:
            self._spend(3 * A.size)
            a2, b2, c2 = (quadratic.size(k) for k in (na, nb, nc))
            # The sum with a factor x is twice that over x = 1, less the sum over both values.
            for up in (self.states[2][cs] > 0).T[::-1]:
                half = C[:, up] @ B[:, up].T
                half *= A
                yield 2 * (fa[:, :a2].T @ half @ fb[:, :b2]) - over_c[:a2, :b2]
            for up in (self.states[0] > 0).T[::-1]:
                half = A[up].T @ C[up]
                half *= B
                yield 2 * (fb[:, : nb + 1].T @ half @ fc[:, :c2]) - over_a[: nb + 1, :c2]

    def _join(self, *indices: np.ndarray) -> np.ndarray:
        states = np.empty((len(indices[0]), self.n), np.int8)
        for group, index in zip(self.groups, indices):
            states[:, group] = quadratic.cube(len(group))[index]
        return states

    def sample(self, theta: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Exactly: each block takes over its share of the draws so far, then draws `(a, b)`, then `c`."""
        states, log_sum = np.empty((count, self.n), np.int8), -np.inf
        for block in self._blocks(theta):
            log_sum = np.logaddexp(log_sum, block.log_total)
            taken = np.flatnonzero(rng.random(count) < math.exp(block.log_total - log_sum))
            cells = rng.choice(block.ab.size, len(taken), p=block.ab.ravel() / block.ab.sum())
            for rows in quadratic.chunks(len(taken), len(block.cs)):
                a, b = np.divmod(cells[rows], block.ab.shape[1])
                cumulative = np.cumsum(block.C[a] * block.B[b], axis=1)
                c = (cumulative > rng.random((len(a), 1)) * cumulative[:, -1:]).argmax(axis=1)
                states[taken[rows]] = self._join(a, b, block.cs[c])
        return states

    def above(self, theta: np.ndarray, level: float, limit: int) -> np.ndarray | None:
        """The states with `theta . f >= level`, or `None` past `limit`. The level must exceed `ln Z - 50`."""
        found, count = [np.empty((0, self.n), np.int8)], 0
        for block in self._blocks(theta):
            least = math.exp(min(level - block.scale, 700))
            a, b = np.nonzero(block.ab >= least)
            for rows in quadratic.chunks(len(a), len(block.cs)):
                weights = block.A[a[rows], b[rows], None] * block.C[a[rows]] * block.B[b[rows]]
                k, c = np.nonzero(weights >= least)
                if (count := count + len(k)) > limit:
                    return None
                found.append(self._join(a[rows][k], b[rows][k], block.cs[c]))
        return np.concatenate(found)


def _level_rows(table: np.ndarray) -> np.ndarray:
    """Subtract each row's greatest entry, and return those."""
    tops = table.max(axis=1)
    table -= np.where(tops > -np.inf, tops, 0)[:, None]
    return tops


def _exp(table: np.ndarray) -> np.ndarray:
    """In place, with what is below `_FLUSH` set to 0."""
    if table.min() > _FLUSH:
        return np.exp(table, out=table)
    kept = table > _FLUSH
    np.exp(np.maximum(table, _FLUSH, out=table), out=table)
    table *= kept
    return table


@lru_cache(maxsize=32)
def _subsets(k: int, degree: int) -> np.ndarray:
    """The sets of at most `degree` of `k` spins as bit masks, the smaller sets first."""
    masks = np.argsort(np.bitwise_count(np.arange(2**k)), kind="stable")
    return masks[np.bitwise_count(masks) <= degree]


@lru_cache(maxsize=8)
def _monomials(k: int, degree: int) -> np.ndarray:
    """The product of each of `_subsets` in each state of the cube."""
    return quadratic.characters(k, _subsets(k, degree))


@lru_cache(maxsize=16)
def _lookup(order: tuple[int, ...], degree: int) -> np.ndarray:
    """Where the joined tables hold each feature or, at degree 4, each product of two features."""
    sizes = [len(group) for group in np.array_split(np.array(order), 3)]
    masks = quadratic.spin_sets(len(order) - 1 - np.argsort(order))
    masks = masks[:, None] ^ masks if degree == 4 else masks
    a, b, c = (
        np.argsort(_subsets(k, k))[masks >> shift & (2**k - 1)]
        for k, shift in zip(sizes, len(order) - np.cumsum(sizes))
    )
    _, nb, nc = sizes
    a4, b4, c4 = (len(_subsets(k, degree)) for k in sizes)
    a2, b2, c2 = map(quadratic.size, sizes)
    starts = np.cumsum([a4 * b4, b4 * c4, a4 * c4, nc * a2 * b2])
    return np.select(
        [c == 0, a == 0, b == 0, c <= nc],
        [a * b4 + b, starts[0] + b * c4 + c, starts[1] + a * c4 + c, starts[2] + ((c - 1) * a2 + a) * b2 + b],
        starts[3] + ((a - 1) * (nb + 1) + b) * c2 + c,
    )

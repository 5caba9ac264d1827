"""Keeping a run right where it comes closer to a symmetry than rounding can tell, and later leaves it.

A first try only watches. It holds each gap just above rounding, so any that would reopen does, if anything
too soon. Most never do, and then the try stands. If students that coincided part again, a second try
carries their differences magnified, which is exact while those are small, since they evolve linearly.
Any other gap that reopens leaves the time of that unknown. A symmetry that is exact at the start is held.
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

import numpy as np

from ..kernels.gaps import HIGH, LOW, Watch, measure_at
from ..model.motion import Motion

# Squared distances: large enough to have six digits, and small enough for their squares not to matter.
_CLOSE, _CARRIED, _PARTED, _COINCIDENT = 1e-10, 3e-10, 1e-8, 1e-14
_LOST, _REOPENED = 5e-14, 1e-6  # the other gaps
_HELD = 1e-12  # how far rounding may take a gap that is exactly closed
_NUDGE = 3e-14


class Verdict(Enum):
    GO_ON = auto()
    START_AGAIN = auto()  # carrying differences
    UNRESOLVED = auto()


@dataclass
class Cluster:
    """Two groups of students. The difference of their means is carried exp(`log_scale`) times too large."""

    first: frozenset[int]
    second: frozenset[int]
    contrast: np.ndarray  # a unit vector over the students; those of different clusters are orthogonal
    log_scale: float = 0.0

    @classmethod
    def of(cls, first: frozenset[int], second: frozenset[int], K: int) -> "Cluster":
        contrast = np.zeros(K)
        contrast[list(first)], contrast[list(second)] = 1 / len(first), -1 / len(second)
        return cls(first, second, contrast / np.linalg.norm(contrast))

    @property
    def members(self) -> frozenset[int]:
        return self.first | self.second

    def gap(self, Q: np.ndarray) -> float:
        return float(self.contrast @ Q @ self.contrast / (self.contrast**2 @ Q.diagonal()))


@lru_cache(maxsize=16)
def _kinds(K: int, P: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which gaps are distances and which are swaps, and the bounds with which a watch begins."""
    a, b = np.indices((P, P))
    distances, swaps = (a > b) & (a < K), (a < b) & ((b < K) | (a >= K))
    bounds = np.full((3, P, P), -np.inf)
    bounds[HIGH], bounds[LOW][distances], bounds[LOW][swaps] = np.inf, _CLOSE, _LOST
    return distances, swaps, bounds


class Guard:
    def __init__(self, motion: Motion, watching: bool, carrying: bool = False) -> None:
        self.motion, self.carrying, self.K, P = motion, carrying, motion.run.K, motion.system.fields.P
        self.distances, self.swaps, bounds = _kinds(self.K, P)
        self.watch = Watch(np.zeros((2, P, P)), bounds.copy(), np.zeros((2, len(motion.start))))
        if not watching:
            self.watch.bounds[LOW] = -np.inf
        self.clusters: list[Cluster] = []  # each after those that it contains
        self.exact = np.zeros((P, P), bool)
        self.has_begun = self.came_close = False

    def _begin(self) -> None:
        """Sort out the symmetries, now that one is near. A swap is none if it changes the teacher or fixed weights."""
        motion, bounds, self.has_begun = self.motion, self.watch.bounds, True
        K, M, P, entries = self.K, motion.run.teachers, len(self.swaps), motion.entries
        s, start, self.swaps = self._scalars(motion.start)[:, 0], motion.shells.overlaps, self.swaps.copy()
        for a, b in np.argwhere(self.swaps).tolist():
            order, free = self._swapped(a, b)[:P], a < K and motion.run.may_use("eta_v")
            same_teacher = a < K or np.abs(motion.T[order[K:] - K][:, order[K:] - K] - motion.T).max() < 1e-13
            if (a >= K and (a - K) // M != (b - K) // M) or not same_teacher or (s[a] != s[b] and not free):
                self.swaps[a, b], bounds[LOW, a, b] = False, -np.inf
            elif s[a] == s[b] and np.array_equal(start[order[:K]][:, order], start[:K]):
                self.exact[a, b], bounds[:2, a, b] = True, (-np.inf, _HELD)
                if a < K and np.array_equal(start[a], start[b]):
                    self.exact[b, a], bounds[:2, b, a] = True, (-_HELD, _HELD)
        self.swaps, self.distances = self.swaps & ~self.exact, self.distances & ~self.exact
        self.watch.nudges[0, entries[range(K), range(K)]] = _NUDGE
        self.watch.nudges[1, entries[:K, K:P]] = _NUDGE * np.random.default_rng(0).uniform(-1, 1, (K, P - K, 1))
        if len(entries) > K:
            self.watch.nudges[1, entries[K:P, :K].swapaxes(0, 1)] = self.watch.nudges[1, entries[:K, K:P]]

    def _swapped(self, a: int, b: int) -> np.ndarray:
        """The order of the vectors after a swap: of students with their parts' vectors, or of teachers in all tasks."""
        K, M, P = self.K, self.motion.run.teachers, len(self.swaps)
        order = np.arange(len(self.motion.system.fields.C))
        firsts = np.array([0, *range(P, len(order), K)] if a < K else range(K, P, M))
        a, b = (a, b) if a < K else ((a - K) % M, (b - K) % M)
        order[firsts + a], order[firsts + b] = firsts + b, firsts + a
        return order

    def _hold(self, state: np.ndarray, a: int, b: int) -> None:
        """Take out what rounding has added to a symmetry that is exact."""
        if a > b:
            self._rescale(state, Cluster.of(frozenset([a]), frozenset([b]), self.K), -np.inf)
            return
        entries, order, scalars = self.motion.entries, self._swapped(a, b), self._scalars(state)
        state[entries] = (state[entries] + state[entries[order[: len(entries)]][:, order]]) / 2
        scalars[[a, b]] = scalars[[a, b]].mean(axis=0)

    def react(self, state: np.ndarray) -> Verdict:
        """To a gap that has left its bounds. This may change the state."""
        gaps, bounds = self.watch.gaps[0], self.watch.bounds
        # Most runs only come close and stay so. Those are spared the sorting out.
        if not self.has_begun and (gaps[self.swaps] < _LOST).any():
            self._begin()
        sank, rose = gaps < bounds[LOW], gaps > bounds[HIGH]
        for a, b in np.argwhere((sank | rose) & self.exact).tolist():
            self._hold(state, a, b)
        if (rose & ~self.exact).any() and self.came_close and not self.carrying:
            return Verdict.START_AGAIN
        if (rose & self.swaps).any():
            return Verdict.UNRESOLVED
        bounds[:, sank & self.swaps] = [[-np.inf], [_REOPENED], [_LOST]]
        if self.carrying:
            self._carry(state)
        elif (sank & self.distances).any():
            bounds[:, sank & self.distances], self.came_close = [[-np.inf], [_PARTED], [_COINCIDENT]], True
        return Verdict.GO_ON

    def restore(self, records: np.ndarray) -> None:
        """Give records their true differences."""
        for cluster in self.clusters if len(records) else ():
            factor, P = np.exp(-cluster.log_scale), records.shape[1] - 1
            _magnify(records[:, : self.K].swapaxes(0, 1), cluster, factor)
            _magnify(records[:, : P + 1, : self.K].transpose(2, 0, 1), cluster, factor)

    def _rescale(self, state: np.ndarray, cluster: Cluster, log_factor: float) -> None:
        system, entries, factor = self.motion.system, self.motion.entries, np.exp(log_factor)
        overlaps = state[entries]
        for first in (0, *range(system.fields.P, len(system.fields.C), self.K)):  # a part's vectors go along
            _magnify(overlaps[first : first + self.K], cluster, factor)
            _magnify(overlaps[:, first : first + self.K].swapaxes(0, 1), cluster, factor)
        rows = len(overlaps)
        overlaps[:, :rows] = (overlaps[:, :rows] + overlaps[:, :rows].swapaxes(0, 1)) / 2
        state[entries] = overlaps
        _magnify(self._scalars(state)[: self.K], cluster, factor)
        cluster.log_scale += log_factor

    def _scalars(self, state: np.ndarray) -> np.ndarray:
        """A view, with a row for each unit."""
        like = self.motion.system.scalars
        return state[-like.size :].reshape(like.shape).T

    def _Q(self, state: np.ndarray) -> np.ndarray:
        return state[self.motion.entries[: self.K, : self.K]].sum(axis=2)

    def _groups(self) -> list[frozenset[int]]:
        largest = {i: frozenset([i]) for i in range(self.K)} | {i: c.members for c in self.clusters for i in c.members}
        return list(dict.fromkeys(largest.values()))

    def _join(self, state: np.ndarray, gaps: np.ndarray) -> None:
        for i, k in np.argwhere(self.distances & (gaps < 4 * _CARRIED)).tolist():
            first, second = (next(group for group in self._groups() if member in group) for member in (i, k))
            if first != second and np.abs(self._scalars(state)[i] - self._scalars(state)[k]).max() < 1e-3:
                self.clusters.append(Cluster.of(first, second, self.K))

    def _carry(self, state: np.ndarray) -> None:
        """Bring every cluster's difference to the size at which it is carried, and let go of those that outgrow it."""
        gaps, bounds, released = self.watch.gaps[0], self.watch.bounds, frozenset[int]()
        self._join(state, gaps)
        for cluster in list(self.clusters):
            wanted = 0.5 * np.log(_CARRIED / max(cluster.gap(self._Q(state)), 1e-3 * _CARRIED))
            if cluster.members & released or cluster.log_scale + wanted < 0:
                wanted, released = -cluster.log_scale, released | cluster.members
                self.clusters = [other for other in self.clusters if other is not cluster]
            self._rescale(state, cluster, wanted)
        measure_at(self.motion.system, state, gaps)
        together = np.zeros(gaps.shape, bool)
        for cluster in self.clusters:
            together[np.ix_(list(cluster.members), list(cluster.members))] = True
        lows = np.where(gaps > 1e-3 * _CLOSE, np.where(together, gaps / 8, np.minimum(_CLOSE, gaps / 2)), -np.inf)
        bounds[LOW][self.distances] = lows[self.distances]
        bounds[HIGH][self.distances] = np.where(together, 8 * np.maximum(gaps, _CARRIED / 8), np.inf)[self.distances]


def _magnify(values: np.ndarray, cluster: Cluster, factor: float) -> None:
    """In place, along a first axis of students. What is equal among the members stays exactly so."""
    difference = np.tensordot(cluster.contrast, values - values[min(cluster.members)], 1)
    values += np.multiply.outer((factor - 1) * cluster.contrast, difference)

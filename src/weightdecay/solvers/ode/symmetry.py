"""Keeping a run right where it comes closer to a symmetry than rounding can tell, and later leaves it.

A first try only watches. It holds each gap just above rounding, so any that would reopen does, if anything
too soon. Most never do, and then the try stands. Otherwise a `Carrier` repeats the run with the small
differences magnified, which is exact while they are small, since they evolve linearly.
"""

from functools import lru_cache

import numpy as np

from ...model.motion import Motion
from ...model.relabelling import Contrast, Units
from .symmetry_distance import CLOSE, FLOOR, HIGH, LOW, VANISHED, Watch, measure_at

_CLOSE = 1e-9  # a gap that has lost too many digits
_CARRIED = 4e-9  # where gaps are carried: they have six digits there, and their squares do not matter
_LOST, _NUDGE = 3e-14, 3e-14
_HELD = 1e-12  # how far rounding may take a gap that is exactly closed
_ROUNDING = 2.3e-16


@lru_cache(maxsize=16)
def _kinds(K: int, P: int) -> tuple[np.ndarray, np.ndarray]:
    """Which gaps are distances, and which are swaps."""
    a, b = np.indices((P, P))
    return (a > b) & (a < K), (a < b) & ((b < K) | (a >= K))


def _no_bounds(P: int) -> np.ndarray:
    bounds = np.full((4, P, P), -np.inf)
    bounds[HIGH] = np.inf
    return bounds


@lru_cache(maxsize=16)
def _first_bounds(K: int, P: int) -> np.ndarray:
    bounds, watched = _no_bounds(P), np.logical_or(*_kinds(K, P))
    bounds[CLOSE][watched], bounds[FLOOR][watched] = _CLOSE, _LOST
    return bounds


def no_watch(motion: Motion) -> Watch:
    P = motion.system.fields.P
    return Watch(np.zeros((2, P, P)), _no_bounds(P), motion.free.pattern, 0.0)


def first_watch(motion: Motion) -> Watch:
    """It reports only a gap that has been close and has reopened."""
    K, P = motion.system.fields.K, motion.system.fields.P
    return Watch(np.zeros((2, P, P)), _first_bounds(K, P).copy(), motion.free.pattern, _NUDGE)


class Carrier:
    """Carries the differences among students that coincide, and among teachers that all the students treat alike.

    A `disturbed` one adds a rounding error at each step. Where it then disagrees, rounding decides the answer.
    """

    def __init__(self, motion: Motion, disturbed: bool) -> None:
        self.motion, self.units, self.watch = motion, Units(motion), no_watch(motion)._replace(nudge=_ROUNDING)
        self.watch.bounds[FLOOR] = np.inf if disturbed else -np.inf
        self.clusters: list[tuple[Contrast, float]] = []  # with ln(magnification); each after those that it contains
        distances, swaps = _kinds(self.units.K, self.units.P)
        self.exact, self.joinable = np.zeros((2, *swaps.shape), bool)
        self.joinable |= distances
        for a, b in np.argwhere(swaps).tolist():
            self._classify(a, b)
        self.joinable &= ~self.exact
        self.watch.bounds[LOW][self.exact], self.watch.bounds[HIGH][self.exact] = -_HELD, _HELD

    def _classify(self, a: int, b: int) -> None:
        """A swap is no symmetry if it changes T or the output weights. One exact at the start holds for good."""
        run, K, s = self.motion.run, self.units.K, self.units.scalars(self.motion.start)[:, 0]
        if s[a] != s[b] or (a >= K and (a - K) // run.teachers != (b - K) // run.teachers):
            return
        order, start, T = self.units.swapped(a, b)[: self.units.P], self.motion.shells.overlaps, self.motion.T
        if np.abs(T[np.ix_(order[K:] - K, order[K:] - K)] - T).max() < 1e-13 * T.max():
            self.exact[a, b] = np.array_equal(start[order[:K]][:, order], start[:K])
            self.exact[b, a] = a < K and np.array_equal(start[a], start[b])
            self.joinable[a, b] = a >= K and not self.units.tasks_overlap

    def restore(self, records: np.ndarray) -> None:
        """Give records their true differences."""
        for contrast, log_scale in self.clusters if len(records) else ():
            self.units.magnify_records(records, contrast, np.exp(-log_scale))

    def react(self, state: np.ndarray) -> None:
        """At the start, and to a gap that has left its bounds."""
        gaps, bounds = self._measured(state), self.watch.bounds
        for a, b in np.argwhere(self.exact & (np.abs(gaps) > _HELD)).tolist():
            if a > b:
                self.units.magnify(state, Contrast.of(frozenset([a]), frozenset([b]), len(gaps)), 0.0)
            else:
                self.units.symmetrise(state, a, b)
        self._join(state, gaps)
        self._resize(state)
        gaps, together = self._measured(state), np.zeros(gaps.shape, bool)
        for contrast, _ in self.clusters:
            together[np.ix_(list(contrast.members), list(contrast.members))] = True
        lows = np.where(together, gaps / 8, np.minimum(_CLOSE, gaps / 2))
        bounds[LOW][self.joinable] = np.where(gaps > 1e-3 * _CLOSE, lows, -np.inf)[self.joinable]
        bounds[HIGH][self.joinable] = np.where(together, np.maximum(8 * gaps, _CARRIED), np.inf)[self.joinable]

    def _measured(self, state: np.ndarray) -> np.ndarray:
        measure_at(self.motion.system, state, self.watch.gaps[0])
        return self.watch.gaps[0]

    def _group(self, unit: int) -> frozenset[int]:
        return next((c.members for c, _ in reversed(self.clusters) if unit in c.members), frozenset([unit]))

    def _join(self, state: np.ndarray, gaps: np.ndarray) -> None:
        scalars = self.units.scalars(state)
        for a, b in np.argwhere(self.joinable & (gaps < _CARRIED)).tolist():
            if b not in self._group(a) and np.abs(scalars[a] - scalars[b]).max() < 1e-3:
                self.clusters.append((Contrast.of(self._group(a), self._group(b), len(gaps)), 0.0))

    def _shortfall(self, state: np.ndarray, contrast: Contrast) -> float:
        """The logarithm of the factor that would bring a difference to the size at which it is carried."""
        K, P = self.units.K, self.units.P
        rows = state[self.units.entries[:K, :P]].sum(axis=2)
        size = contrast.weights[:K] ** 2 @ rows.diagonal() if min(contrast.members) < K else rows.diagonal().max()
        if not size > VANISHED:
            return -np.inf
        if min(contrast.members) < K:
            gap = contrast.across(contrast.across(rows)[:K]) / size
            return 0.5 * float(np.log(_CARRIED / max(gap, 1e-3 * _CARRIED)))
        gap = np.abs(contrast.across(rows.T)).max() / np.sqrt(size * self.motion.T.max())
        return float(np.log(_CARRIED / (gap or _CARRIED)))

    def _resize(self, state: np.ndarray) -> None:
        """A cluster that outgrows that size is let go, and so are those that contain it."""
        clusters, self.clusters, released = self.clusters, [], frozenset[int]()
        for contrast, log_scale in clusters:
            change = self._shortfall(state, contrast)
            if contrast.members & released or log_scale + change < 0:
                change, released = -log_scale, released | contrast.members
            else:
                self.clusters.append((contrast, log_scale + change))
            self.units.magnify(state, contrast, np.exp(change))

"""Keeping a run right when it comes closer to a symmetry than rounding can tell, and later leaves it.

The first try at a run only watches the distances of `symmetry_distance`. It holds each one just above rounding, so any
that would reopen does so, if anything too soon. Most never do, and then that try stands. Otherwise the run is repeated
with `CarriedDifferences`, which magnifies the small differences. That is exact, since they evolve linearly.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...layout.ode_model import OdeModel
from ...layout.state import StateLayout
from .relabelling import Contrast, Units
from .symmetry_distance import CLOSE, FLOOR, HIGH, LOW, VANISHED, Watch, measure_at

_CLOSE = 1e-9  # A distance below this has lost too many digits.
_CARRIED = 4e-9  # Distances are carried at this size, where they have six digits and their squares do not matter.
_FLOOR, _NUDGE = 3e-14, 3e-14  # The first try nudges the state by this much while a distance is below the floor.
_HELD = 1e-12  # Rounding may open an exact symmetry this far before it is restored.
_ROUNDING = 2.3e-16


@lru_cache(maxsize=16)
def _kinds(K: int, P: int) -> tuple[np.ndarray, np.ndarray]:
    """Return which distances are those between two students, and which are those from a swap of two units."""
    a, b = np.indices((P, P))
    return (a > b) & (a < K), (a < b) & ((b < K) | (a >= K))


@lru_cache(maxsize=16)
def _pattern(layout: StateLayout) -> np.ndarray:
    """Return a state of numbers up to 1 in size that has no symmetry. Its Q_ii are positive, and lengthen students."""
    K, P, pattern, rng = layout.K, layout.P, np.zeros(layout.size), np.random.default_rng(0)
    pattern[layout.overlaps[:K, K:P]] = rng.uniform(-1, 1, (K, P - K, 1))
    pattern[layout.overlaps[range(K), range(K)]] = rng.uniform(0.6, 1, (K, 1))
    pattern[layout.free.mirrors] = pattern[layout.free.places]
    return pattern


@lru_cache(maxsize=16)
def _bounds(K: int, P: int, is_watching: bool) -> np.ndarray:
    bounds = np.full((4, P, P), -np.inf)
    bounds[HIGH] = np.inf
    if is_watching:
        is_used = np.logical_or(*_kinds(K, P))
        bounds[CLOSE][is_used], bounds[FLOOR][is_used] = _CLOSE, _FLOOR
    return bounds


def no_watch(layout: StateLayout) -> Watch:
    """Return a watch that never reports and never nudges."""
    return Watch(np.zeros((2, layout.P, layout.P)), _bounds(layout.K, layout.P, False).copy(), _pattern(layout), 0.0)


def first_watch(layout: StateLayout) -> Watch:
    """Return the watch for a first try, which reports only a distance that has been close and has reopened."""
    return Watch(np.zeros((2, layout.P, layout.P)), _bounds(layout.K, layout.P, True).copy(), _pattern(layout), _NUDGE)


class Cluster(NamedTuple):
    """Two groups of units whose difference is carried magnified."""

    contrast: Contrast
    log_magnification: float


class CarriedDifferences:
    """Magnifies the differences among students that coincide, and among teachers that all the students treat alike.

    If it `is_disturbed`, it also adds a rounding error at each step. Where the run then disagrees with an undisturbed
    one, rounding decides the answer.
    """

    def __init__(self, model: OdeModel, is_disturbed: bool) -> None:
        self.model, self.units, self.watch = model, Units(model), no_watch(model.layout)._replace(nudge=_ROUNDING)
        self.watch.bounds[FLOOR] = np.inf if is_disturbed else -np.inf
        self.clusters: list[Cluster] = []  # Each comes after those that it contains.

        between_students, swaps = _kinds(model.layout.K, model.layout.P)
        self.is_exact, self.can_be_carried = np.zeros_like(swaps), between_students.copy()
        for a, b in np.argwhere(swaps).tolist():
            self._classify_swap(a, b)
        self.can_be_carried &= ~self.is_exact
        self.watch.bounds[LOW][self.is_exact], self.watch.bounds[HIGH][self.is_exact] = -_HELD, _HELD

    def _classify_swap(self, a: int, b: int) -> None:
        """Note whether swapping units a and b is a symmetry of the equations, and whether the start has it exactly.

        It is none if it changes T or the output weights. A symmetry that is exact at the start holds for good.
        """
        model, K, M = self.model, self.model.layout.K, self.model.run.teachers
        weights = model.start[model.layout.scalars[0]]
        if weights[a] != weights[b] or (a >= K and (a - K) // M != (b - K) // M):
            return
        order, start, T = self.units.order_after_swap(a, b)[: model.layout.P], model.shells.overlaps, model.T
        if np.abs(T[np.ix_(order[K:] - K, order[K:] - K)] - T).max() < 1e-13 * T.max():
            self.is_exact[a, b] = np.array_equal(start[order[:K]][:, order], start[:K])
            self.is_exact[b, a] = a < K and np.array_equal(start[a], start[b])
            self.can_be_carried[a, b] = a >= K and not self.units.tasks_overlap

    def restore(self, records: np.ndarray) -> None:
        """Give the units their true differences in these records."""
        if len(records):
            for contrast, log_magnification in self.clusters:
                self.units.magnify_records(records, contrast, np.exp(-log_magnification))

    def adjust(self, state: np.ndarray) -> None:
        """Bring a state back within the watch's ranges. This is done at the start, and whenever it has left them."""
        distances = self._measure(state)
        self._restore_exact_symmetries(state, distances)
        self._form_clusters(state, distances)
        self._resize_clusters(state)
        self._set_ranges(self._measure(state))

    def _measure(self, state: np.ndarray) -> np.ndarray:
        measure_at(self.model.system, state, self.watch.distances[0])
        return self.watch.distances[0]

    def _restore_exact_symmetries(self, state: np.ndarray, distances: np.ndarray) -> None:
        for a, b in np.argwhere(self.is_exact & (np.abs(distances) > _HELD)).tolist():
            if a > b:  # The two students coincide.
                self.units.magnify(state, Contrast.between(frozenset([a]), frozenset([b]), len(distances)), 0.0)
            else:
                self.units.symmetrise(state, a, b)

    def _group_of(self, unit: int) -> frozenset[int]:
        """Return the members of the largest cluster that holds a unit, or else the unit alone."""
        groups = (cluster.contrast.members for cluster in reversed(self.clusters))
        return next((members for members in groups if unit in members), frozenset([unit]))

    def _form_clusters(self, state: np.ndarray, distances: np.ndarray) -> None:
        """Join the groups of any two units that have come close, if their output weights are alike too."""
        scalars = self.units.scalars(state)
        for a, b in np.argwhere(self.can_be_carried & (distances < _CARRIED)).tolist():
            if b not in self._group_of(a) and np.abs(scalars[a] - scalars[b]).max() < 1e-3:
                contrast = Contrast.between(self._group_of(a), self._group_of(b), len(distances))
                self.clusters.append(Cluster(contrast, 0.0))

    def _log_factor_to_carry(self, state: np.ndarray, contrast: Contrast) -> float:
        """Return the logarithm of the factor that would bring a difference to the size at which it is carried."""
        layout, K = self.model.layout, self.model.layout.K
        rows, of_students = state[layout.overlaps[:K, : layout.P]].sum(axis=2), min(contrast.members) < K
        size = contrast.weights[:K] ** 2 @ rows.diagonal() if of_students else rows.diagonal().max()
        if not size > VANISHED:
            return -np.inf
        if of_students:
            distance = contrast.difference(contrast.difference(rows)[:K]) / size
            return 0.5 * float(np.log(_CARRIED / max(distance, 1e-3 * _CARRIED)))
        distance = np.abs(contrast.difference(rows.T)).max() / np.sqrt(size * self.model.T.max())
        return float(np.log(_CARRIED / (distance or _CARRIED)))

    def _resize_clusters(self, state: np.ndarray) -> None:
        """Bring each difference to that size. A cluster that has outgrown it ends, and so do those that contain it."""
        clusters, self.clusters, released = self.clusters, [], frozenset[int]()
        for contrast, log_magnification in clusters:
            log_factor = self._log_factor_to_carry(state, contrast)
            if contrast.members & released or log_magnification + log_factor < 0:
                log_factor, released = -log_magnification, released | contrast.members
            else:
                self.clusters.append(Cluster(contrast, log_magnification + log_factor))
            self.units.magnify(state, contrast, np.exp(log_factor))

    def _set_ranges(self, distances: np.ndarray) -> None:
        """Have the loop stop when a carried distance has changed eightfold, or when another one has come close."""
        is_carried, bounds = np.zeros(distances.shape, bool), self.watch.bounds
        for contrast, _ in self.clusters:
            is_carried[np.ix_(list(contrast.members), list(contrast.members))] = True
        low = np.where(is_carried, distances / 8, np.minimum(_CLOSE, distances / 2))
        high = np.where(is_carried, np.maximum(8 * distances, _CARRIED), np.inf)
        bounds[LOW][self.can_be_carried] = np.where(distances > 1e-3 * _CLOSE, low, -np.inf)[self.can_be_carried]
        bounds[HIGH][self.can_be_carried] = high[self.can_be_carried]

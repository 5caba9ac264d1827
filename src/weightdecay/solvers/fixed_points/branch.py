"""The kind `branch`: a fixed point as one setting changes, by pseudo-arclength continuation.

Let p be the share of the way from the scenario's own value of the setting to `stop`. The fixed points f(x, p) = 0 form
a curve of *positions* z = (x, p). From a point z₀ with the tangent t, a step of length h solves

    f(z) = 0,        t · (z − z₀) = h

by Newton's method. Since p is one of the unknowns, the curve can be followed through a fold, where p turns back.
Lengths are measured with x in units of its own size, and p as it is.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...parallel import checkpoint
from ...settings.base import SettingsError
from ...settings.run import Result, Status
from ...settings.stationary import Branch
from .flow import BeyondReachError, Flow, Modes
from .full import FullFlow
from .point import find, stability
from .reduced import ReducedFlow

_MAX_STEP = 0.02
_MIN_STEP = 1e-7
_BIFURCATION_TOLERANCE = 1e-6  # the length to which a bifurcation is located
_MERGING_STEP = 1e-3  # a step this short ends close enough to a crossing branch for Newton's method to find that one
_MIN_COSINE = 0.98  # of the angle between two tangents; a sharper turn suggests a jump to another branch
_MAX_NEWTON_STEPS = 12


class Point(NamedTuple):
    """A fixed point on the branch."""

    position: np.ndarray  # x, followed by p
    tangent: np.ndarray  # it has length 1 when measured in `units`
    flow: Flow  # the equations at this p
    modes: Modes
    fold: bool = False
    stability_change: bool = False

    @property
    def x(self) -> np.ndarray:
        return self.position[:-1]

    @property
    def share(self) -> float:
        return float(self.position[-1])

    def units(self) -> np.ndarray:
        """Return the unit of length for each entry of a position."""
        size = max(np.linalg.norm(self.x), 1e-3 * self.flow.T)
        return np.append(np.full(len(self.x), size), 1.0)

    def turns_before(self, other: "Point") -> bool:
        """Return whether the branch runs the other way along the setting at the other point."""
        return bool(self.tangent[-1] * other.tangent[-1] < 0)

    def changes_stability_before(self, other: "Point") -> bool:
        """Return whether the other point has another number of unstable directions."""
        return self.modes.unstable_count() != other.modes.unstable_count()

    def bifurcates_before(self, other: "Point") -> bool:
        """Return whether there is a fold or a change of stability on the way to the other point."""
        return self.turns_before(other) or self.changes_stability_before(other)


class Continuation:
    """The walk along one branch. `status` is NOT_CONVERGED until `points` has come to an end that explains itself."""

    def __init__(self, run: Branch) -> None:
        self.run = run
        self.flow_class = ReducedFlow if run.is_reduced() else FullFlow
        self.status = Status.NOT_CONVERGED
        variables = len(self._flow_at(0.0).generic_state)
        if len(self._flow_at(1.0).generic_state) != variables:
            raise SettingsError(f"{run.along}: at 0 a part of the model stands still, so keep the branch above 0")
        self.setting_axis = np.append(np.zeros(variables), 1.0)

    def _flow_at(self, share: float) -> Flow:
        return self.flow_class(self.run.at(self.run.value_at(share)))

    def _correct(self, near: Point, guess: np.ndarray, normal: np.ndarray) -> Point | None:
        """Return the fixed point in the plane through `guess` that has that `normal`, or None if none is found.

        Newton's step δz and the tangent t solve the same linear system, with two right-hand sides:

            (∂f/∂z) δz = −f,    normal · δz = 0;        (∂f/∂z) t = 0,    normal · t = 1.
        """
        position, units = guess, near.units()
        holds_the_setting = abs(normal[-1]) == 1
        for _ in range(_MAX_NEWTON_STEPS):
            checkpoint()
            x, share = position[:-1], position[-1]
            if not 0 <= share <= 1:
                return None
            flow = self._flow_at(share)
            drift, jacobian = flow.drift(x), flow.jacobian(x)
            difference = 1e-6 if share < 0.5 else -1e-6  # it points into the range, where the setting is valid
            by_setting = (self._flow_at(share + difference).drift(x) - drift) / difference
            derivatives = np.column_stack([jacobian, by_setting]) * units
            if not np.isfinite(derivatives).all():
                return None
            typical_drift = np.abs(jacobian).max() * units[0]
            matrix = np.vstack([derivatives / typical_drift, normal])
            right_sides = np.column_stack([np.append(-drift / typical_drift, 0.0), self.setting_axis])
            step, tangent = np.linalg.lstsq(matrix, right_sides, rcond=flow.precision / 10)[0].T
            residual = np.abs(drift).max() / typical_drift
            # Next to a bifurcation the matrix is nearly singular, and rounding alone can keep the steps long.
            if residual < 1e-15 or (residual < 1e-11 and np.abs(step).max() < 1e-10):
                return Point(position, tangent / np.linalg.norm(tangent), flow, flow.modes(x))
            position = position + step * units
            if holds_the_setting:
                position[-1] = share  # rounding must not move it, since it may be an end of the range
        return None

    def _correct_at_share(self, near: Point, x: np.ndarray, share: float) -> Point | None:
        """Return the fixed point that Newton's method finds from x while the setting is held, or None."""
        return self._correct(near, np.append(x, share), np.sign(near.tangent[-1]) * self.setting_axis)

    def _step(self, last: Point, length: float) -> Point | None:
        """Return the point a step further on, or at the end of the range if that is nearer, or None on failure."""
        move = length * last.tangent * last.units()
        share = last.share + move[-1]
        if 0 < share < 1:
            point = self._correct(last, last.position + move, last.tangent)
        else:
            end = 1.0 if share >= 1 else 0.0
            point = self._correct_at_share(last, last.x + move[:-1] * (end - last.share) / move[-1], end)
        return point if point and point.tangent @ last.tangent > _MIN_COSINE else None

    def _bifurcation(self, last: Point, length: float, beyond: Point) -> Point:
        """Return the point just before the first bifurcation in the step of that length from `last` to `beyond`."""
        before, low, high = last, 0.0, length
        while high - low > _BIFURCATION_TOLERANCE:
            middle = (low + high) / 2
            point = self._step(last, middle)
            if point is None:
                break
            if last.bifurcates_before(point):
                high = middle
            else:
                before, low = point, middle
        return before._replace(fold=last.turns_before(beyond), stability_change=last.changes_stability_before(beyond))

    def _merged(self, last: Point, unrealizable: Point) -> Point | None:
        """Return a point just past the place at which two students merge, on the branch of the merged students.

        The branch of distinct students crosses that one, and goes on to overlaps that no real vectors have.
        """
        share = np.clip(2 * unrealizable.share - last.share, 0, 1)
        point = self._correct_at_share(last, last.x, share)
        if point is None or not point.flow.is_realizable(point.x):
            return None
        return point._replace(stability_change=last.changes_stability_before(point))

    def _points_after(self, last: Point) -> Iterator[Point]:
        """Yield the points that follow the first. A step that fails is halved, and one that succeeds grows."""
        length, runaway_size = _MAX_STEP / 4, last.flow.runaway_size()
        while length > _MIN_STEP:
            point = self._step(last, length)
            if point and point.flow.is_realizable(point.x):
                point.flow.check_reach(point.x)
                if last.bifurcates_before(point):
                    yield self._bifurcation(last, length, point)
            elif point and length < _MERGING_STEP:
                point = self._merged(last, point)
                if point is None:
                    return
            else:
                length /= 2
                continue
            if point.share in (0, 1) or np.linalg.norm(point.x) > runaway_size:
                self.status = Status.SUCCESS
                yield point
                return
            yield point
            last, length = point, min(1.5 * length, _MAX_STEP)

    def points(self) -> Iterator[Point]:
        """Yield the points of the branch in order, until it leaves the range or cannot be followed."""
        flow = self._flow_at(0.0)
        x, status = find(flow, self.run.phase)
        if x is None:
            self.status = status
            return
        without_tangent = Point(np.append(x, 0.0), self.setting_axis, flow, flow.modes(x))
        first = self._correct_at_share(without_tangent, x, 0.0) or without_tangent
        yield first
        try:
            yield from self._points_after(first)
        except BeyondReachError:
            self.status = Status.UNRESOLVED


def solve(run: Branch) -> Result:
    """Return the points of the branch along the dimension `step`. The steps that were not needed are NaN."""
    continuation = Continuation(run)
    result = {name: np.full(shape, np.nan) for name, shape in run.shapes().items() if name != "status"}
    for step, point in enumerate(islice(continuation.points(), run.max_steps)):
        values = {
            **point.flow.observables(point.x),
            **stability(point.modes),
            "value": run.value_at(point.share),
            "fold": point.fold,
            "stability_change": point.stability_change,
        }
        for name, array in result.items():
            array[step] = values[name]
    return {**result, "status": continuation.status}

"""A fixed point as one setting changes, by pseudo-arclength continuation, which passes through folds.

A position is the state, followed by the share of the way from the scenario's own value to `stop`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...parallel import checkpoint
from ...spec.run import Result, Status
from ...spec.settings import SettingsError
from ...spec.stationary import Branch
from .flow import RUNAWAY, Flow, Modes
from .full import Full
from .point import stability
from .reduced import Reduced

_LONGEST, _SHORTEST = 0.02, 1e-7  # steps, in units of the state's size and of the setting's range
_CORNER = 1e-3  # a step that is short enough to cross to another branch
_STRAIGHT = 0.98  # the least cosine of a step's turn; more turning suggests a jump to another branch


class Point(NamedTuple):
    position: np.ndarray
    tangent: np.ndarray  # of length 1 in `units`
    flow: Flow
    modes: Modes
    fold: bool = False
    stability_change: bool = False

    def units(self) -> np.ndarray:
        x = self.position[:-1]
        return np.append(np.full(len(x), max(np.linalg.norm(x), 1e-3 * self.flow.T)), 1.0)

    def differs(self, other: "Point") -> tuple[bool, bool]:
        """In its direction along the setting, and in its stability."""
        return self.tangent[-1] * other.tangent[-1] < 0, self.modes.unstable() != other.modes.unstable()


class Continuation:
    def __init__(self, run: Branch) -> None:
        self.run, self.flow_class = run, Reduced if run.is_reduced() else Full
        self.along_setting = np.eye(len(self.flow_at(0.0).start) + 1)[-1]
        if len(self.flow_at(1.0).start) != len(self.along_setting) - 1:
            raise SettingsError(f"{run.along}: at 0 a part of the model stands still, so keep the branch above 0")
        self.complete = False

    def flow_at(self, share: float) -> Flow:
        return self.flow_class(self.run.at(self.run.value_at(share)))

    def _solve(self, near: Point, guess: np.ndarray, normal: np.ndarray) -> Point | None:
        """The fixed point in the plane through `guess` with that `normal`, by Newton's method."""
        position, units = guess, near.units()
        for _ in range(12):
            checkpoint()
            x, share = position[:-1], position[-1]
            if not 0 <= share <= 1:
                return None
            flow, nudge = self.flow_at(share), 1e-6 if share < 0.5 else -1e-6
            drift, jacobian = flow.drift(x), flow.jacobian(x)
            slopes = np.column_stack([jacobian, (self.flow_at(share + nudge).drift(x) - drift) / nudge]) * units
            if not np.isfinite(slopes).all():
                return None
            size = np.abs(jacobian).max() * units[0]
            sides = np.column_stack([np.append(-drift / size, 0.0), self.along_setting])
            step, tangent = np.linalg.lstsq(np.vstack([slopes / size, normal]), sides, rcond=flow.precision / 10)[0].T
            if np.abs(drift).max() < 1e-11 * size and (
                np.abs(step).max() < 1e-10 or np.abs(drift).max() < 1e-15 * size
            ):
                return Point(position, tangent / np.linalg.norm(tangent), flow, flow.modes(x))
            position = position + step * units
            if normal[-1] ** 2 == 1:
                position[-1] = share  # exactly, since this may be an end of the range
        return None

    def _at_share(self, near: Point, x: np.ndarray, share: float) -> Point | None:
        return self._solve(near, np.append(x, share), np.sign(near.tangent[-1]) * self.along_setting)

    def _step(self, last: Point, length: float) -> Point | None:
        move = length * last.tangent * last.units()
        share = last.position[-1] + move[-1]
        if 0 < share < 1:
            point = self._solve(last, last.position + move, last.tangent)
        else:
            end = float(share >= 1)
            point = self._at_share(last, (last.position + move * (end - last.position[-1]) / move[-1])[:-1], end)
        return point if point and point.tangent @ last.tangent > _STRAIGHT else None

    def _bifurcation(self, last: Point, length: float, beyond: Point) -> Point:
        """The first place within a step at which the direction or the stability changes."""
        marked, below, above = last, 0.0, length
        fold, stability_change = last.differs(beyond)
        while above - below > 10 * _SHORTEST and (point := self._step(last, middle := (below + above) / 2)):
            if any(last.differs(point)):
                above = middle
            else:
                marked, below = point, middle
        return marked._replace(fold=fold, stability_change=stability_change)

    def points(self) -> Iterator[Point]:
        flow = self.flow_at(0.0)
        if (x := getattr(flow, self.run.phase)()) is None:
            return
        first = Point(np.append(x, 0.0), self.along_setting, flow, flow.modes(x))
        last, length = self._at_share(first, x, 0.0) or first, _LONGEST / 4
        yield last
        while length > _SHORTEST and not self.complete:
            point = self._step(last, length)
            if point and point.flow.is_possible(point.position[:-1]):
                if any(last.differs(point)):
                    yield self._bifurcation(last, length, point)
            elif point and length < _CORNER:
                # Students have merged, and no vectors have the overlaps ahead. The merged ones go on.
                point = self._at_share(
                    last, last.position[:-1], np.clip(2 * point.position[-1] - last.position[-1], 0, 1)
                )
                if point is None or not point.flow.is_possible(point.position[:-1]):
                    return
                point = point._replace(stability_change=last.differs(point)[1])
            else:
                length /= 2
                continue
            yield point
            last, length = point, min(1.5 * length, _LONGEST)
            self.complete = last.position[-1] in (0, 1) or last.units()[0] > RUNAWAY * max(flow.T, 1)


def solve(run: Branch) -> Result:
    continuation = Continuation(run)
    result: Result = {name: np.full(shape, np.nan) for name, shape in run.shapes().items()}
    status = Status.DOES_NOT_EXIST
    for n, point in zip(range(run.max_steps), continuation.points(), strict=False):
        values = point.flow.read(point.position[:-1]) | stability(point.modes) | point._asdict()
        values["value"] = run.value_at(point.position[-1])
        for name in result.keys() - {"status"}:
            result[name][n] = values[name]
        status = Status.NOT_CONVERGED
    return {**result, "status": Status.SUCCESS if continuation.complete else status}

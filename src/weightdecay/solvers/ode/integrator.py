"""Integration of Eq. (3). This drives the compiled `loop`, and handles each reason for which that stops."""

from typing import NamedTuple

import numpy as np

from ...compiled.lanes import aligned_empty
from ...layout.ode_model import OdeModel
from ...layout.rule import schedules_of
from ...model.schedules import Schedules
from ...parallel import checkpoint
from ...settings.dynamics import Averaged
from ...settings.run import Result, Status
from ..results import read_records
from . import loop, rest
from .loop import Output, Tape
from .symmetry import CarriedDifferences, first_watch, no_watch
from .symmetry_distance import Watch
from .tableaus import LAST_STAGE
from .vanishing import VanishingStudents
from .workspace import new_stepper

_TAPE_BYTES = 1_000_000
_NO_TAPE = Tape(np.empty((0, 0, 0)), np.empty((0, 0)))
_FIRST_STEP = 0.01
_AGREEMENT = 1e-3  # Two runs that differ only by rounding errors must agree this well.
# A run that has outgrown the averages is followed roughly for so many steps, and has diverged if Q_ii gets this big.
_STEPS_BEYOND_REACH, _RUNAWAY = 100, 1e3


class Path(NamedTuple):
    records: np.ndarray  # These are NaN from a failure on.
    escape_alpha: float
    status: Status


class Integrator:
    """Integrates one scenario, as often as needed and under any schedules of its rates."""

    def __init__(self, run: Averaged, for_gradients: bool = False) -> None:
        self.run, self.model, self.schedules = run, OdeModel(run), schedules_of(run)
        self.stepper = new_stepper(self.model, self.schedules, for_gradients)
        # The errors of all the shells can add up in C.
        self.rtol = run.rtol * self.model.activations.student.traits.tolerance / self.model.layout.shell_count**0.5

    def read(self, path: Path, times: np.ndarray) -> Result:
        """Return ε_g, Q, R and v along a path."""
        return read_records(self.run, self.model.system.fields, path.records, times)

    def integrate(self, schedules: Schedules, times: np.ndarray) -> Path:
        """Return the path through these times. If it has come too near a symmetry, it is repeated with more care."""
        if path := self._follow(schedules, times, first_watch(self.model.layout)):
            return path
        paths = []
        for is_disturbed in (False, True):
            carried = CarriedDifferences(self.model, is_disturbed)
            paths.append(self._follow(schedules, times, carried.watch, carried))
        return self._as_far_as_they_agree(times, *filter(None, paths))

    def integrate_with_tapes(self, schedules: Schedules, times: np.ndarray) -> tuple[Path, list[Tape]]:
        """Return the path with all its steps, for a gradient. Nothing is done that the adjoint could not retrace."""
        self._restart(schedules, no_watch(self.model.layout), constant_from=np.inf)
        self.stepper.size_bounds[0], self.stepper.size_bounds[1] = 0.0, np.inf
        now, size, records = self.stepper.progress[0], self.model.layout.size, self.model.empty_records(len(times))
        steps = min(self.model.steps_between_pauses, _TAPE_BYTES // (8 * LAST_STAGE * size) + 1)
        tapes, outcome = [], loop.PAUSED
        while outcome == loop.PAUSED:
            checkpoint()
            tape = Tape(aligned_empty(steps, LAST_STAGE, size), np.empty((steps, 3)))
            outcome = loop.advance(self.stepper, Output(times, records, tape), steps)
            tapes.append(Tape(tape.states[: now["taped"]], tape.times[: now["taped"]]))
        return self._path(records, Status.DIVERGED), tapes

    def _restart(self, schedules: Schedules, watch: Watch, constant_from: float) -> None:
        model, stepper = self.model, self.stepper._replace(schedules=schedules, watch=watch)
        stepper.limits[0] = (
            self.rtol,
            self.run.escape_gap,
            model.divergence_limit,
            model.activations.reach(),
            constant_from,
        )
        stepper.progress[:] = 0
        stepper.progress[0]["next_step"], stepper.progress[0]["escape_alpha"] = _FIRST_STEP, np.nan
        stepper.states[0], stepper.fastest_mode[:] = model.start, 1.0
        self.stepper = stepper

    def _path(self, records: np.ndarray, failure: Status) -> Path:
        """Return the path as far as it has been recorded. It has that status if it is incomplete."""
        now = self.stepper.progress[0]
        records[now["recorded"] :] = np.nan
        return Path(records, float(now["escape_alpha"]), failure if now["recorded"] < len(records) else Status.SUCCESS)

    def _follow(
        self, schedules: Schedules, times: np.ndarray, watch: Watch, carried: CarriedDifferences | None = None
    ) -> Path | None:
        """Return the path, or None if a distance from a symmetry has left its range and no differences are carried."""
        model = self.model
        self._restart(schedules, watch, rest.constant_from(model, schedules, times[-1]))
        stepper, output = self.stepper, Output(times, model.empty_records(len(times)), _NO_TAPE)
        now, state, vanishing = stepper.progress[0], stepper.states[0], VanishingStudents(model, stepper.size_bounds)
        if carried:
            carried.adjust(state)

        outcome = loop.PAUSED
        while now["recorded"] < len(times) and outcome not in (loop.DIVERGED, loop.BEYOND_REACH):
            alpha, first = now["alpha"], now["recorded"]
            outcome = loop.advance(stepper, output, model.steps_between_pauses)
            checkpoint((now["alpha"] - alpha) / times[-1] if outcome == loop.PAUSED else 0.0)
            if outcome == loop.QUIET:
                approach = rest.approach(model, stepper, times[-1])
                if approach and not (carried and carried.clusters):
                    left = slice(now["recorded"], None)
                    approach.record(model, state, times[left] - now["alpha"], output.records[left])
                    now["recorded"] = len(times)

            new_records = output.records[first : now["recorded"]]
            vanishing.restore(new_records)
            if carried:
                carried.restore(new_records)
            if outcome == loop.VANISHING:
                vanishing.rescale(state)
            if outcome == loop.NEAR_SYMMETRY:
                if not carried:
                    return None
                carried.adjust(state)

        path = self._path(output.records, Status.DIVERGED)
        if path.status and outcome == loop.BEYOND_REACH and not self._runs_away(times[-1]):
            return path._replace(status=Status.UNRESOLVED)
        return path

    def _runs_away(self, alpha_end: float) -> bool:
        """Return whether a run that has outgrown the averages goes on to diverge. Its numbers are no longer kept."""
        stepper = self.stepper._replace(watch=no_watch(self.model.layout))
        limits, now = stepper.limits[0], stepper.progress[0]
        limits["rtol"], limits["reach"], limits["constant_from"] = 0.1, np.inf, np.inf
        limits["divergence_limit"] = min(limits["divergence_limit"], _RUNAWAY)
        now["recorded"], now["rest_below"], stepper.size_bounds[0], stepper.size_bounds[1] = 0, 0.0, 0.0, np.inf
        output = Output(np.array([alpha_end]), self.model.empty_records(1), _NO_TAPE)
        for _ in range(_STEPS_BEYOND_REACH):
            checkpoint()
            if (outcome := loop.advance(stepper, output, 1)) != loop.PAUSED:
                return outcome == loop.DIVERGED
        return False

    def _as_far_as_they_agree(self, times: np.ndarray, path: Path, disturbed: Path) -> Path:
        """Return a path up to the time from which a twin with other rounding errors differs from it."""
        P = self.model.layout.P
        eps_g, other_eps_g = self.read(path, times)["eps_g"], self.read(disturbed, times)["eps_g"]
        overlaps, other_overlaps = path.records[..., :P], disturbed.records[..., :P]
        agree = np.isclose(eps_g, other_eps_g, _AGREEMENT, 1e-12, equal_nan=True)
        agree &= np.isclose(overlaps, other_overlaps, _AGREEMENT, _AGREEMENT, equal_nan=True).all(axis=(1, 2))
        same_escape = np.isclose(path.escape_alpha, disturbed.escape_alpha, _AGREEMENT / 10, equal_nan=True)
        agree &= same_escape | (times < np.fmin(path.escape_alpha, disturbed.escape_alpha))
        is_known = np.logical_and.accumulate(agree)
        if is_known.all():
            return path
        path.records[~is_known] = np.nan
        return Path(path.records, path.escape_alpha if same_escape else np.nan, Status.UNRESOLVED)


def solve(run: Averaged) -> Result:
    """Return the trajectory of a run."""
    integrator, times = Integrator(run), np.array(run.times())
    path = integrator.integrate(integrator.schedules, times)
    scalars = {"T": integrator.model.T, "escape_alpha": path.escape_alpha, "status": path.status}
    return integrator.read(path, times) | scalars

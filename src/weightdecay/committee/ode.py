"""Integration of Eq. (3)."""

from functools import partial

import numpy as np

from ..kernels import runge_kutta
from ..kernels.drift import allocate_workspace
from ..kernels.fields import allocate_fields
from ..kernels.lanes import WIDTH, aligned_empty, aligned_zeros
from ..kernels.model import ETA_V, GAMMA_V, Rates
from ..kernels.runge_kutta import STAGES, Stepper, Tape
from ..parallel import checkpoint
from ..spec.dynamics import Averaged
from ..spec.run import Result, Status
from .layout import model_of, rates_of, read_states, start_state
from .stability import distance_to_rest

_SLICE_SECONDS = 0.1
_TAPE_STEPS = 512
_LARGEST_JACOBIAN = 2000  # its eigenvalues take a second or two, which Ctrl-C cannot cut short


class Integrator:
    """The buffers for one scenario, which can be integrated many times under different rates."""

    def __init__(self, run: Averaged) -> None:
        self.run, self.model, self.start = run, model_of(run), start_state(run)
        T = run.overlaps().T
        self.work, self.clean = allocate_workspace(self.model, T), allocate_fields(run.K, T, 0.0)
        buffers = aligned_zeros(2 * STAGES + 1, *self.start.shape)
        self.stepper = Stepper(
            buffers[STAGES:],
            buffers[:STAGES],
            np.zeros(STAGES),
            aligned_zeros(run.K, len(T), WIDTH),
            np.linalg.pinv(T, hermitian=True),
        )
        # Units that do not saturate shed their error in a few long steps, whose own errors add up.
        self.rtol = run.rtol if run.activation == "erf" else run.rtol / 5
        self.slice_steps = max(int(_SLICE_SECONDS / run.step_seconds()), 1)

    def integrate(self, rates: Rates, times: np.ndarray, tapes: list[Tape] | None = None) -> tuple[np.ndarray, float]:
        """The states at `times`, which are NaN after a divergence, and `escape_alpha`.

        If a list is given, every step is added to it for the adjoint.
        """
        self.stepper.states[0] = self.start
        states = np.empty((len(times), *self.start.shape))
        progress = np.zeros(1, runge_kutta.PROGRESS)
        now = progress[0]
        now["step"], now["escape_alpha"] = 0.01, np.nan
        now["quiet_from"] = self._may_rest_from(rates, times[-1]) if tapes is None else np.inf
        steps = self.slice_steps if tapes is None else min(self.slice_steps, _TAPE_STEPS)
        room = 0 if tapes is None else steps

        outcome = runge_kutta.PAUSED
        while outcome in (runge_kutta.PAUSED, runge_kutta.QUIET):
            before = now["alpha"]
            tape = Tape(aligned_empty(room, STAGES - 1, *self.start.shape), np.empty((room, 3)))
            outcome = runge_kutta.advance(
                self.model, self.work, self.clean, rates, self.stepper,
                self.rtol, progress, times, states, tape, steps,
            )  # fmt: skip
            checkpoint((now["alpha"] - before) / times[-1] if tapes is None and outcome == runge_kutta.PAUSED else 0.0)
            if tapes is not None:
                tapes.append(Tape(tape.states[: now["taped"]], tape.times[: now["taped"]]))
            if outcome == runge_kutta.QUIET and self._is_at_rest(rates, now, times[-1]):
                break
        if not getattr(runge_kutta.drifts_at, "overloads", True):
            self.drifts(rates, 0, self.start[None])  # cheap to compile now, and a surprise of seconds later
        states[now["recorded"] :] = self.stepper.states[0] if outcome == runge_kutta.QUIET else np.nan
        return states, float(now["escape_alpha"])

    def read(self, states: np.ndarray) -> Result:
        return read_states(self.run, self.model, self.clean, states)

    def drifts(self, rates: Rates, segment: int, states: np.ndarray) -> np.ndarray:
        out = np.zeros(states.shape)
        for first in range(0, len(states), 6 * self.slice_steps):
            checkpoint()
            part = slice(first, first + 6 * self.slice_steps)
            runge_kutta.drifts_at(self.model, self.work, rates, segment, states[part], out[part])
        return out

    def _may_rest_from(self, rates: Rates, alpha_end: float) -> float:
        """The α after which nothing changes the rates.

        Resting any earlier would freeze a fading asymmetry, on which a later escape depends.
        """
        last = max(int(np.searchsorted(rates.edges, alpha_end)) - 1, 0)
        smooth = self.run.activation != "relu"  # where ReLU students are parallel, a Jacobian proves nothing
        return rates.edges[last] if smooth and not rates.slopes[last].any() else np.inf

    def _is_at_rest(self, rates: Rates, now: np.void, alpha_end: float) -> bool:
        """Whether the state is within the tolerance of a stable fixed point. Also sets when to ask again."""
        quiet_below, now["quiet_below"] = now["quiet_below"], 0.0  # not until the state has moved on
        K, P = self.run.K, self.run.K + self.run.teachers
        if alpha_end - now["alpha"] < (200 + 2 * K * P) * now["last_step"] or K * P > _LARGEST_JACOBIAN:
            return False
        drifts = partial(self.drifts, rates, now["segment"])
        outputs_move = bool(rates.values[now["segment"], [ETA_V, GAMMA_V]].any())
        distance = distance_to_rest(drifts, self.stepper.states[0], P, outputs_move) / now["tolerance"]
        if distance > 1:
            now["quiet_below"] = 0.5 * quiet_below / distance
        return distance <= 1


def trajectory(integrator: Integrator, rates: Rates) -> Result:
    states, escape_alpha = integrator.integrate(rates, np.array(integrator.run.times()))
    status = Status.DIVERGED if np.isnan(states[-1, 0, 0]) else Status.SUCCESS
    return {**integrator.read(states), "escape_alpha": escape_alpha, "status": status}


def solve(run: Averaged) -> Result:
    return trajectory(Integrator(run), rates_of(run))

"""Integration of Eq. (3)."""

import numpy as np

from ..kernels import runge_kutta
from ..kernels.drift import allocate_workspace
from ..kernels.fields import allocate_fields
from ..kernels.lanes import aligned_empty, aligned_zeros
from ..kernels.model import Rates
from ..kernels.runge_kutta import STAGES, Stepper, Tape
from ..parallel import checkpoint
from ..spec.dynamics import Averaged
from ..spec.run import Result, Status
from .layout import model_of, rates_of, read_states, start_state

_SLICE_SECONDS = 0.1
_TAPE_STEPS = 512
_LARGEST_JACOBIAN = 1500  # its eigenvalues take a second or two, which Ctrl-C cannot cut short


class Integrator:
    """The buffers for one scenario, which can be integrated many times under different rates."""

    def __init__(self, run: Averaged) -> None:
        self.run, self.model, self.start = run, model_of(run), start_state(run)
        T = run.overlaps().T
        self.work, self.clean = allocate_workspace(self.model, T), allocate_fields(run.K, T, 0.0)
        buffers = aligned_zeros(2 * STAGES + 1, *self.start.shape)
        self.stepper = Stepper(buffers[STAGES:], buffers[:STAGES], np.zeros(STAGES))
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
        # ReLU's drift is not smooth where students are parallel, so its Jacobian proves nothing.
        now["may_rest"] = tapes is None and self.run.activation != "relu"
        steps = self.slice_steps if tapes is None else min(self.slice_steps, _TAPE_STEPS)
        room = 0 if tapes is None else steps

        outcome = runge_kutta.PAUSED
        while outcome in (runge_kutta.PAUSED, runge_kutta.QUIET):
            before = now["alpha"]
            tape = Tape(aligned_empty(room, STAGES - 1, *self.start.shape), np.empty((room, 3)))
            outcome = runge_kutta.advance(
                self.model,
                self.work,
                self.clean,
                rates,
                self.stepper,
                self.run.rtol,
                progress,
                times,
                states,
                tape,
                steps,
            )
            checkpoint((now["alpha"] - before) / times[-1] if tapes is None and outcome == runge_kutta.PAUSED else 0.0)
            if tapes is not None:
                tapes.append(Tape(tape.states[: now["taped"]], tape.times[: now["taped"]]))
            if outcome == runge_kutta.QUIET:
                self._skip_if_settled(rates, times, now, states)
                if now["recorded"] == len(times):
                    break
        states[now["recorded"] :] = np.nan
        return states, float(now["escape_alpha"])

    def drifts(self, rates: Rates, segment: int, states: np.ndarray) -> np.ndarray:
        out = np.zeros(states.shape)
        for first in range(0, len(states), 6 * self.slice_steps):
            checkpoint()
            part = slice(first, first + 6 * self.slice_steps)
            runge_kutta.drifts_at(self.model, self.work, rates, segment, states[part], out[part])
        return out

    def _skip_if_settled(self, rates: Rates, times: np.ndarray, now: np.void, states: np.ndarray) -> None:
        """Jump to the end of the segment if the state has reached a stable fixed point.

        Slowness alone would not do: a plateau can be still to 13 digits, and yet end.
        """
        K, P, segment = self.run.K, self.run.K + self.run.teachers, now["segment"]
        end = min(rates.edges[segment + 1], times[-1])
        rows, columns = np.nonzero(np.triu(np.ones((K, P))))
        if rates.values[segment, 2:].any():  # the output weights move too
            rows, columns = np.append(rows, [K] * K), np.append(columns, range(K))
        count = len(rows)
        quiet_below, now["quiet_below"] = now["quiet_below"], 0.0  # until the state moves again
        steps_left = (end - now["alpha"]) / now["last_step"]
        if rates.slopes[segment].any() or steps_left < 200 + 2 * count or count > _LARGEST_JACOBIAN:
            return

        state = self.stepper.states[0]
        size = 1e-5 * np.maximum(np.abs(state[rows, columns]), 1.0)
        moves, in_Q = np.zeros((count, *state.shape)), (columns < K) & (rows < K)
        moves[range(count), rows, columns] = size
        moves[in_Q, columns[in_Q], rows[in_Q]] = size[in_Q]
        drifts = self.drifts(rates, segment, np.concatenate([state + moves, state - moves, [state]]))[:, rows, columns]
        jacobian = (drifts[:count] - drifts[count:-1]).T / (2 * size)
        if not np.isfinite(jacobian).all() or np.linalg.eigvals(jacobian).real.max() > -1e-6 * np.abs(jacobian).max():
            return
        # A Newton step says how far off the fixed point is, in tolerances.
        distance = np.linalg.norm(np.linalg.solve(jacobian, drifts[-1]) / (1e5 * size)) / now["tolerance"]
        if distance > 1:
            now["quiet_below"] = 0.5 * quiet_below / distance
            return
        recorded = np.searchsorted(times, end, side="right")
        states[now["recorded"] : recorded] = state
        now["alpha"], now["recorded"] = end, recorded


def trajectory(integrator: Integrator, rates: Rates) -> Result:
    states, escape_alpha = integrator.integrate(rates, np.array(integrator.run.times()))
    status = Status.DIVERGED if np.isnan(states[-1, 0, 0]) else Status.SUCCESS
    return {**read_states(integrator.run, states), "escape_alpha": escape_alpha, "status": status}


def solve(run: Averaged) -> Result:
    return trajectory(Integrator(run), rates_of(run))

"""Integration of Eq. (3)."""

from typing import NamedTuple

import numpy as np

from ..compiled.lanes import aligned_empty
from ..kernels import runge_kutta
from ..kernels.gaps import Watch
from ..kernels.runge_kutta import STAGES, Tape
from ..model.layout import rates_of
from ..model.motion import Motion
from ..model.system import Rates
from ..parallel import checkpoint
from ..spec.dynamics import Averaged
from ..spec.run import Result, Status
from .stepper import stepper_for
from .symmetry import Carrier, first_watch, no_watch

_TAPE_BYTES = 1_000_000
_LARGEST_JACOBIAN = 2000  # its eigenvalues take a second or two, which Ctrl-C cannot cut short
_AGREEMENT = 1e-3  # between two runs that differ by rounding errors
_MARGIN = 1e-6  # of the Jacobian's size: an eigenvalue nearer zero than this might be positive
_FAILURES = {runge_kutta.DIVERGED: Status.DIVERGED, runge_kutta.TOO_LARGE: Status.UNRESOLVED}


class Path(NamedTuple):
    records: np.ndarray  # NaN from a failure on
    escape_alpha: float
    status: Status


class Integrator:
    """The buffers for one scenario, which can be integrated many times under different rates."""

    def __init__(self, run: Averaged, for_tapes: bool = False) -> None:
        self.run, self.motion = run, Motion(run)
        self.stepper = stepper_for(self.motion, plain=for_tapes)
        # The shells' errors can all add up in C.
        self.rtol = run.rtol * self.motion.networks.student.traits.tolerance / len(self.motion.shells.values) ** 0.5

    def integrate(self, rates: Rates, times: np.ndarray, tapes: list[Tape] | None = None) -> Path:
        """If a list is given, every step is added to it for the adjoint. No symmetry is watched then."""
        if path := self._try(rates, times, first_watch(self.motion) if tapes is None else no_watch(self.motion), tapes):
            return path
        carriers = [Carrier(self.motion, disturbed) for disturbed in (False, True)]
        path, disturbed = (self._try(rates, times, carrier.watch, carrier=carrier) for carrier in carriers)
        assert path
        assert disturbed
        return self._as_far_as_they_agree(times, path, disturbed)

    def _as_far_as_they_agree(self, times: np.ndarray, path: Path, other: Path) -> Path:
        (eps_g, other_eps_g), P = (
            (self.motion.read(one.records, times)["eps_g"] for one in (path, other)),
            len(path.records[0]) - 1,
        )
        overlaps, other_overlaps = path.records[..., :P], other.records[..., :P]
        agree = np.isclose(eps_g, other_eps_g, _AGREEMENT, 1e-12, equal_nan=True)
        agree &= np.isclose(overlaps, other_overlaps, _AGREEMENT, _AGREEMENT, equal_nan=True).all(axis=(1, 2))
        first_escape = np.fmin(path.escape_alpha, other.escape_alpha)
        same_escape = np.isclose(path.escape_alpha, other.escape_alpha, _AGREEMENT / 10, equal_nan=True)
        known = np.logical_and.accumulate(agree & (same_escape | (times < first_escape)))
        path.records[~known] = np.nan
        return (
            path if known.all() else Path(path.records, path.escape_alpha if same_escape else np.nan, Status.UNRESOLVED)
        )

    def _try(
        self,
        rates: Rates,
        times: np.ndarray,
        watch: Watch,
        tapes: list[Tape] | None = None,
        carrier: Carrier | None = None,
    ) -> Path | None:
        """None if a gap leaves its bounds, and there is no carrier to see to it."""
        motion, stepper, state = self.motion, self.stepper, self.stepper.states[0]
        quiet_from = self._may_rest_from(rates, times[-1]) if tapes is None else np.inf
        limits = self.rtol, self.run.escape_gap, motion.divergence_limit, motion.networks.reach(0)
        stepper.progress[0] = (*limits, quiet_from, 0.0, 0.0, 0.01, np.nan, 0.0, 0.0, 0.0, 0.0, 0.0, 0, 0, 0, 0, 0, 0)
        state[:], stepper.mode[:] = motion.start, 1.0
        if carrier:
            carrier.react(state)
        now, records, status = stepper.progress[0], motion.empty_records(len(times)), Status.SUCCESS
        room = 0 if tapes is None else min(motion.slice_steps, _TAPE_BYTES // (8 * STAGES * len(state)) + 1)

        while now["recorded"] < len(times) and status == Status.SUCCESS:
            alpha, recorded = now["alpha"], now["recorded"]
            tape = Tape(aligned_empty(room, STAGES - 1, len(state)), np.empty((room, 3)))
            outcome = runge_kutta.advance(
                motion.system, rates, stepper, watch, times, records, tape, room or motion.slice_steps
            )
            checkpoint((now["alpha"] - alpha) / times[-1] if tapes is None and outcome == runge_kutta.PAUSED else 0.0)
            status = _FAILURES.get(outcome, status)
            if tapes is not None:
                tapes.append(Tape(tape.states[: now["taped"]], tape.times[: now["taped"]]))
            if carrier:
                carrier.restore(records[recorded : now["recorded"]])
            if outcome == runge_kutta.NEAR_SYMMETRY:
                if not carrier:
                    return None
                carrier.react(state)
            if (
                outcome == runge_kutta.QUIET
                and self._is_at_rest(rates, now, times[-1])
                and not (carrier and carrier.clusters)
            ):
                records[now["recorded"] :], now["recorded"] = motion.records(state[None]), len(times)
        records[now["recorded"] :] = np.nan
        return Path(records, float(now["escape_alpha"]), status if now["recorded"] < len(times) else Status.SUCCESS)

    def _may_rest_from(self, rates: Rates, alpha_end: float) -> float:
        """The α after which nothing changes the rates.

        Resting any earlier would freeze a fading asymmetry, on which a later escape depends.
        """
        last = max(int(np.searchsorted(rates.edges, alpha_end)) - 1, 0)
        smooth = not self.motion.networks.kinked  # where such units are parallel, a Jacobian proves nothing
        return rates.edges[last] if smooth and not rates.slopes[last].any() else np.inf

    def _is_at_rest(self, rates: Rates, now: np.void, alpha_end: float) -> bool:
        """Whether the state is within the tolerance of a stable fixed point. Also sets when to ask again.

        A plateau can be still to 13 digits, and yet end.
        """
        quiet_below, now["quiet_below"] = now["quiet_below"], 0.0  # not until the state has moved on
        state = self.stepper.states[0]
        if len(state) > 2 * _LARGEST_JACOBIAN:
            return False
        count = len(self.motion.free.places)
        if (
            alpha_end - now["alpha"] < (200 + 2 * count + (count / 12) ** 3) * now["last_step"]
            or count > _LARGEST_JACOBIAN
        ):
            return False
        drift, jacobian = self.motion.jacobian(rates, now["segment"], state)
        if (
            not np.isfinite(jacobian).all()
            or np.linalg.eigvals(jacobian).real.max() >= -_MARGIN * np.abs(jacobian).max()
        ):
            return False
        newton_step = np.linalg.solve(jacobian, drift) / np.maximum(np.abs(state[self.motion.free.places]), 1.0)
        distance = float(np.linalg.norm(newton_step) / now["tolerance"])
        if distance > 1:
            now["quiet_below"] = 0.5 * quiet_below / distance
        return distance <= 1


def trajectory(integrator: Integrator, rates: Rates) -> Result:
    times = np.array(integrator.run.times())
    records, escape_alpha, status = integrator.integrate(rates, times)
    return {**integrator.motion.read(records, times), "escape_alpha": escape_alpha, "status": status}


def solve(run: Averaged) -> Result:
    return trajectory(Integrator(run), rates_of(run))

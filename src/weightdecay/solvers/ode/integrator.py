"""Integration of Eq. (3)."""

import threading
from typing import NamedTuple, cast

import numpy as np

from ...compiled.lanes import aligned_empty
from ...model.layout import START, rates_of
from ...model.motion import Motion
from ...model.start import shells_of
from ...model.system import Rates
from ...parallel import checkpoint
from ...spec.dynamics import Averaged
from ...spec.rates import RATES
from ...spec.run import Result, Status
from . import rest, runge_kutta
from .runge_kutta import Tape
from .stepper import stepper_for
from .symmetry import Carrier, first_watch, no_watch
from .symmetry_distance import Watch
from .tableaus import LAST, SHORT

_TAPE_BYTES = 1_000_000
_AGREEMENT = 1e-3  # between two runs that differ by rounding errors
_FAILURES = {runge_kutta.DIVERGED: Status.DIVERGED, runge_kutta.TOO_LARGE: Status.UNRESOLVED}
_START = (*START, "v0")
_MAY_DIFFER = dict.fromkeys((*_START, "alpha"))
_last = threading.local()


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
        quiet_from = rest.may_rest_from(motion, rates, times[-1]) if tapes is None else np.inf
        stepper.progress[0] = runge_kutta.progress_at_start(
            rtol=self.rtol,
            escape_gap=self.run.escape_gap,
            divergence_limit=motion.divergence_limit,
            reach=motion.networks.reach(0),
            quiet_from=quiet_from,
        )
        state[:], stepper.mode[:] = motion.start, 1.0
        if carrier:
            carrier.react(state)
        now, records, status = stepper.progress[0], motion.empty_records(len(times)), Status.SUCCESS
        room = 0 if tapes is None else min(motion.slice_steps, _TAPE_BYTES // (8 * LAST[SHORT] * len(state)) + 1)

        while now["recorded"] < len(times) and status == Status.SUCCESS:
            alpha, recorded = now["alpha"], now["recorded"]
            tape = Tape(aligned_empty(room, LAST[SHORT], len(state)), np.empty((room, 3)))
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
            may_end = outcome == runge_kutta.QUIET
            if (
                may_end
                and (end := rest.approach(motion, rates, stepper, times[-1]))
                and not (carrier and carrier.clusters)
            ):
                end.record(motion, state, times[now["recorded"] :] - now["alpha"], records[now["recorded"] :])
                now["recorded"] = len(times)
        records[now["recorded"] :] = np.nan
        return Path(records, float(now["escape_alpha"]), status if now["recorded"] < len(times) else Status.SUCCESS)


def trajectory(integrator: Integrator, rates: Rates, times: np.ndarray) -> Result:
    records, escape_alpha, status = integrator.integrate(rates, times)
    return {**integrator.motion.read(records, times), "escape_alpha": escape_alpha, "status": status}


def _integrator_for(run: Averaged) -> Integrator:
    """The last one of this thread, if it differs only in rates, times and start, as the points of most sweeps do."""
    start = [getattr(run, name) for name in _START]
    setup = type(run), vars(run) | {name: run.may_use(name) for name in RATES} | _MAY_DIFFER
    last, _last.setup = getattr(_last, "setup", None), None  # until it is whole again
    if run.files() or last != setup:
        _last.integrator = Integrator(run)
    elif _last.start != start:
        _last.integrator.motion.start_from(run, shells_of(run))
    _last.setup, _last.start = setup, start
    return cast(Integrator, _last.integrator)


def solve(run: Averaged) -> Result:
    return trajectory(_integrator_for(run), rates_of(run), np.array(run.times()))

"""The kind `fixed_point`: one fixed point of the equations of motion, and its stability."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...settings.run import Result, Status
from ...settings.stationary import MODES, FixedPoint, Stationary
from .flow import BeyondReachError, Flow, Modes, StillMovingError
from .full import FullFlow
from .reduced import ReducedFlow


def flow_of(run: Stationary) -> Flow:
    """Return the reduced equations if they describe the scenario, and otherwise the full ones."""
    return ReducedFlow(run) if run.is_reduced() else FullFlow(run)


def find(flow: Flow, phase: str) -> tuple[np.ndarray | None, Status]:
    """Return the fixed point of that phase and SUCCESS, or None and a status that says why there is none."""
    try:
        x = getattr(flow, phase)()  # each phase has a method of its name
    except BeyondReachError:
        return None, Status.UNRESOLVED
    except StillMovingError:
        return None, Status.NOT_CONVERGED
    if x is not None:
        return x, Status.SUCCESS
    # The other two points attract, so the flow would have led to them. A search for a root can simply fail.
    return None, Status.NOT_CONVERGED if phase == "nearest" else Status.DOES_NOT_EXIST


def stability(modes: Modes) -> Result:
    """Return the outputs that describe the stability of a fixed point."""
    unstable = modes.unstable_count()
    return {"growth_rate": modes.largest_rates(MODES), "unstable_modes": unstable, "stable": unstable == 0}


def _own_and_other_means(overlaps: np.ndarray, own: tuple[np.ndarray, ...]) -> tuple[float, float]:
    """Return the mean of the entries at the indices `own`, and the mean of the others, or NaN if there are none."""
    others = np.ones(overlaps.shape, bool)
    others[own] = False
    return overlaps[own].mean(), overlaps[others].mean() if others.any() else np.nan


def solve(run: FixedPoint) -> Result:
    """Return the fixed point that the run names. If there is none, all but T and the status is NaN."""
    flow = flow_of(run)
    x, status = find(flow, run.phase)
    if x is None:
        missing = {name: np.full(shape, np.nan) for name, shape in run.shapes().items()}
        return {**missing, "T": flow.observables(flow.generic_state)["T"], "status": status}
    point, modes = flow.observables(x), flow.modes(x)
    own_teachers = linear_sum_assignment(point["R"], maximize=True)
    point["R_own"], point["R_other"] = _own_and_other_means(point["R"], own_teachers)
    point["Q_own"], point["Q_other"] = _own_and_other_means(point["Q"], np.diag_indices(run.K))
    escape_rates = modes.rates[modes.specializes] if run.phase == "symmetric" else modes.rates
    point["escape_rate"] = escape_rates[0] if len(escape_rates) else np.nan
    return {**point, **stability(modes), "status": status}

"""Fixed points and their stability."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...spec.run import Result, Status
from ...spec.stationary import MODES, FixedPoint, Stationary
from .flow import Flow, Modes
from .full import Full
from .reduced import Reduced


def flow_of(run: Stationary) -> Flow:
    return Reduced(run) if run.is_reduced() else Full(run)


def stability(modes: Modes) -> Result:
    return {"growth_rate": modes.largest(MODES), "unstable_modes": modes.unstable(), "stable": not modes.unstable()}


def _means(overlaps: np.ndarray, own: tuple[np.ndarray, ...]) -> tuple[float, float]:
    """Of the entries `own`, and of the others."""
    other = np.ones(overlaps.shape, bool)
    other[own] = False
    return overlaps[own].mean(), overlaps[other].mean() if other.any() else np.nan


def solve(run: FixedPoint) -> Result:
    flow = flow_of(run)
    x = getattr(flow, run.phase)()
    if x is None:
        missing = {name: np.full(shape, np.nan) for name, shape in run.shapes().items()}
        # The other two attract, so the flow would have found them. A search for a root can just fail.
        status = Status.NOT_CONVERGED if run.phase == "nearest" else Status.DOES_NOT_EXIST
        return {**missing, "T": flow.read(flow.start)["T"], "status": status}
    point, modes = flow.read(x), flow.modes(x)
    point["R_own"], point["R_other"] = _means(point["R"], linear_sum_assignment(point["R"], maximize=True))
    point["Q_own"], point["Q_other"] = _means(point["Q"], np.diag_indices(run.K))
    rates = modes.rates[modes.specializes] if run.phase == "symmetric" else modes.rates
    return {**point, **stability(modes), "escape_rate": next(iter(rates), np.nan), "status": Status.SUCCESS}

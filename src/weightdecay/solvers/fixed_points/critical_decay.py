"""The decay at which the plateau turns stable."""

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from ...spec.run import Result, Status
from ...spec.stationary import MAX_ENTRIES, CriticalDecay
from .full import Full
from .point import flow_of


def _last_unstable(run: CriticalDecay) -> float | None:
    """The largest γ at which the symmetric point's top growth rate changes sign."""
    undecayed = flow_of(run.replace(gamma=0.0))
    curvature = np.abs(undecayed.jacobian(undecayed.start)).max()

    def growth(gamma: float) -> float:
        flow = flow_of(run.replace(gamma=gamma))
        if (x := flow.symmetric()) is None:
            return -curvature  # no plateau, no escape
        modes = flow.modes(x)
        return modes.rates[0] - modes.zero

    highest = 4 * curvature * max(undecayed.T, 1.0) / run.K
    while growth(highest) > 0:
        if (highest := 4 * highest) > 1e6 * curvature:
            return None
    gammas, rates = [highest], [-np.inf]
    while gammas[-1] > 1e-4 * curvature * min(undecayed.T, 1 / undecayed.T) ** 2 / run.K**2:
        gammas.append((0.4 if rates[-1] < -0.7 * gammas[-1] else 0.75) * gammas[-1])  # faster while far from it
        rates.append(growth(gammas[-1]))
        below, rate, above = gammas[-1], rates[-1], gammas[-2]
        if rate <= 0 and len(rates) > 2 and rates[-2] > max(rates[-3], rate) + 1e-3 * abs(rate):
            # At large K, escape may be possible only in a narrow window, where the students first coincide.
            above = gammas[-3]
            peak = minimize_scalar(lambda gamma: -growth(gamma), bounds=(below, above), options={"xatol": 1e-5 * above})
            below, rate = peak.x, -peak.fun
        if rate > 0:
            return float(brentq(growth, below, above, xtol=1e-12 * above))
    return None


def _outcome_below(run: CriticalDecay, gamma: float) -> Status:
    """Whether the students specialize below `gamma`. At large η they may only grow unequal."""
    flow = flow_of(run.replace(gamma=(1 - 1e-4) * gamma))
    if (x := flow.symmetric()) is not None:
        modes = flow.modes(x)
        if modes.specializes[modes.rates > modes.zero].any():
            return Status.SUCCESS
    if run.entries() > MAX_ENTRIES / 10:
        return Status.UNRESOLVED
    for share in (1 / 2, 1 / 8, 1 / 32):
        full = Full(run.replace(gamma=share * gamma))
        end = None if (x := full.symmetric()) is None else full.attractor(x)
        if end is not None and full.is_specialized(end):
            return Status.SUCCESS
    return Status.DOES_NOT_EXIST


def solve(run: CriticalDecay) -> Result:
    gamma = _last_unstable(run)
    if gamma is None:
        return {"gamma_max": np.nan, "gamma_stable": np.nan, "status": Status.DOES_NOT_EXIST}
    status = _outcome_below(run, gamma)
    return {"gamma_max": gamma if status == Status.SUCCESS else np.nan, "gamma_stable": gamma, "status": status}

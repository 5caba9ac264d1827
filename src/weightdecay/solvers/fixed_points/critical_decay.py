"""The kind `critical_decay`: the weight decay above which students stay on the symmetric plateau.

Saad and Rattray define γ_max as the decay at which the eigenvalue that controls the escape vanishes. We first find
`gamma_stable`, above which no perturbation of the symmetric point grows. In their setting that is γ_max too. But the
last mode to grow may only make the students' lengths or output weights unequal, and lead to another plateau. We then
follow the students from next to the symmetric point, and bisect for the largest decay at which they end specialized.
"""

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from ...settings.run import Result, Status
from ...settings.stationary import CriticalDecay, Reason
from .flow import BeyondReachError, Flow, Modes, StillMovingError
from .full import FullFlow
from .point import flow_of

_MAX_FOLLOWED_ENTRIES = 200  # the most variables for which students are followed away from the symmetric point
_BISECTION_TOLERANCE = 1e-3  # relative to the decay
_MAX_FAILED_SEARCHES = 2  # one or two may fail next to a bifurcation, and each takes long
_STATUS = {
    Reason.NONE: Status.SUCCESS,
    Reason.TOO_MANY_VARIABLES: Status.UNRESOLVED,
    Reason.BEYOND_REACH: Status.UNRESOLVED,
    Reason.STILL_MOVING: Status.NOT_CONVERGED,
}


class Plateau:
    """The symmetric point of one scenario, as a function of the decay."""

    def __init__(self, run: CriticalDecay) -> None:
        self.run = run
        self.failed_searches = 0
        self.modes_at: dict[float, Modes | None] = {}  # for each decay that has been tried
        self.points_at: dict[float, np.ndarray] = {}  # for each decay at which the point was found
        self.precision = max(flow_of(run).precision, 1e-12)
        # The fastest rate of plain gradient descent sets the range of decays that can matter. The rates at which
        # momentum and Adam forget can be far higher, but a decay does not compete with those.
        plain = flow_of(run.replace(gamma=0.0, optimizer="sgd", momentum_rate=None))
        self.fastest_rate = float(np.abs(plain.jacobian(plain.generic_state)).max())
        self.strong_decay = 4 * self.fastest_rate * max(plain.T, 1.0) / run.K
        self.weak_decay = 1e-4 * self.fastest_rate * min(plain.T, 1 / plain.T) ** 2 / run.K**2

    def _search(self, flow: Flow, guess: np.ndarray | None) -> np.ndarray | None:
        """Return the symmetric point of a flow, or None if there is none or if one of a few searches fails."""
        try:
            return flow.symmetric(guess)
        except StillMovingError:
            self.failed_searches += 1
            if self.failed_searches > _MAX_FAILED_SEARCHES:
                raise
            return None

    def _guess(self, gamma: float) -> np.ndarray | None:
        """Return the point at the nearest stronger decay at which it has been found, if there is any.

        A point from a weaker decay would not do. It can persist under decays at which no fresh start reaches it.
        """
        stronger = [known for known in self.points_at if known >= gamma]
        return self.points_at[min(stronger)] if stronger else None

    def modes(self, gamma: float) -> Modes | None:
        """Return the modes of the symmetric point, or None if there is no such point."""
        if gamma not in self.modes_at:
            flow = flow_of(self.run.replace(gamma=gamma))
            x = self._search(flow, self._guess(gamma))
            self.modes_at[gamma] = None if x is None else flow.modes(x)
            if x is not None:
                self.points_at[gamma] = x
        return self.modes_at[gamma]

    def growth(self, gamma: float) -> float:
        """Return the top growth rate, less its resolution. It is positive just where the plateau is unstable."""
        modes = self.modes(gamma)
        if modes is None:
            return -self.fastest_rate  # where there is no plateau, nothing escapes from it
        return float(modes.rates[0] - modes.resolution)

    def is_strictly_stable(self, gamma: float) -> bool:
        """Return whether every mode decays. A symmetry gives a rate of zero, which only rounding makes vary."""
        modes = self.modes(gamma)
        return modes is not None and bool(modes.rates[0] < -modes.resolution)

    def has_growing_specialization(self, gamma: float) -> bool:
        """Return whether any growing mode moves different students towards different teachers."""
        modes = self.modes(gamma)
        return modes is not None and bool(modes.specializes[modes.growing()].any())

    def ends_specialized(self, gamma: float) -> bool:
        """Return whether students that start next to the plateau end up pointing towards different teachers."""
        flow = FullFlow(self.run.replace(gamma=gamma))
        x = self._search(flow, None if self.run.is_reduced() else self._guess(gamma))
        end = None if x is None else flow.destination(x)
        return end is not None and flow.students_point_apart(end)


def _stabilizing_decay(plateau: Plateau) -> float:
    """Return the largest γ at which the plateau's top growth rate changes sign, by a scan from strong decays down.

    The result is infinite if the plateau is unstable under any strong decay, and NaN if it is never unstable.
    """
    highest = plateau.strong_decay
    while plateau.growth(highest) > 0:
        highest *= 4
        if highest > 1e6 * plateau.fastest_rate:
            return np.inf
    gammas, rates = [highest], [-np.inf]
    while gammas[-1] > plateau.weak_decay:
        far_from_unstable = rates[-1] < -0.7 * gammas[-1]
        gammas.append(gammas[-1] * (0.4 if far_from_unstable else 0.75))
        rates.append(plateau.growth(gammas[-1]))
        low, high, rate = gammas[-1], gammas[-2], rates[-1]
        passed_a_peak = len(rates) > 2 and rates[-2] > max(rates[-3], rate) + 1e-3 * abs(rate)
        if rate <= 0 and passed_a_peak and plateau.is_strictly_stable(gammas[-2]):
            # At large K the rate may be positive only in a narrow window, where the students first coincide.
            high = gammas[-3]
            peak = minimize_scalar(
                lambda gamma: -plateau.growth(gamma), bounds=(low, high), options={"xatol": 1e-5 * high}
            )
            low, rate = peak.x, -peak.fun
        if rate > 0:
            return float(brentq(plateau.growth, low, high, xtol=plateau.precision * high))
    return np.nan


def _trapping_decay(plateau: Plateau, trapped: float) -> float:
    """Return the largest γ at which the students end specialized, or NaN, given a decay at which they do not."""
    lowest = min(trapped / 32, 100 * plateau.weak_decay)
    escaping = trapped / 2
    while not plateau.ends_specialized(escaping):
        if escaping <= lowest:
            return np.nan
        trapped, escaping = escaping, escaping / 2
    while trapped - escaping > _BISECTION_TOLERANCE * trapped:
        middle = (escaping + trapped) / 2
        if plateau.ends_specialized(middle):
            escaping = middle
        else:
            trapped = middle
    return (escaping + trapped) / 2


def _critical_decay(plateau: Plateau, gamma_stable: float) -> tuple[float, Reason]:
    """Return γ_max, and the reason if it is NaN."""
    if np.isnan(gamma_stable):
        return np.nan, Reason.ALWAYS_STABLE if plateau.points_at else Reason.NO_PLATEAU
    can_follow = plateau.run.entries() <= _MAX_FOLLOWED_ENTRIES
    # In the reduced equations, symmetry tells the modes that specialize from the others, so the mode alone decides.
    trusts_the_mode = gamma_stable < np.inf and (plateau.run.is_reduced() or not can_follow)
    if trusts_the_mode and plateau.has_growing_specialization((1 - 1e-4) * gamma_stable):
        return gamma_stable, Reason.NONE
    if not can_follow:
        return np.nan, Reason.TOO_MANY_VARIABLES
    # Any closer to `gamma_stable`, the students would part too little to be told from students that are alike.
    highest = 0.99 * gamma_stable if gamma_stable < np.inf else plateau.strong_decay
    if plateau.ends_specialized(highest):
        return (gamma_stable, Reason.NONE) if gamma_stable < np.inf else (np.nan, Reason.NEVER_TRAPPED)
    gamma_max = _trapping_decay(plateau, highest)
    return gamma_max, Reason.NEVER_SPECIALIZED if np.isnan(gamma_max) else Reason.NONE


def solve(run: CriticalDecay) -> Result:
    """Return `gamma_max` and `gamma_stable`. If the first is NaN, `reason` says why."""
    plateau, gamma_stable = Plateau(run), np.nan
    try:
        gamma_stable = _stabilizing_decay(plateau)
        gamma_max, reason = _critical_decay(plateau, gamma_stable)
    except BeyondReachError:
        gamma_max, reason = np.nan, Reason.BEYOND_REACH
    except StillMovingError:
        gamma_max, reason = np.nan, Reason.STILL_MOVING
    status = _STATUS.get(reason, Status.DOES_NOT_EXIST)
    return {"gamma_max": gamma_max, "gamma_stable": gamma_stable, "reason": reason, "status": status}

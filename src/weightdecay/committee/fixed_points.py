"""Fixed points of the isotropic K = M problem, and the decay at which the plateau turns stable.

A point is (S, R - S, C, Q - C). Each is found by following the reduced equations to it, so it is
the one that learning meets, and is then polished by Newton's method.
"""

from collections.abc import Sequence

import numpy as np
from scipy.integrate import LSODA
from scipy.optimize import brentq, minimize_scalar

from ..kernels.reduced import reduced_drift
from ..parallel import checkpoint
from ..spec.run import Result, Status
from ..spec.stationary import CriticalDecay, FixedPoint, Isotropic

S, R_MINUS_S, C, Q_MINUS_C = range(4)
_MOST_STEPS = 5000
_RUNAWAY = 1e6  # a squared length, over the teacher's, that counts as diverged


class Reduced:
    """The reduced equations, in the time ηα."""

    def __init__(self, run: Isotropic, gamma: float) -> None:
        assert isinstance(run.eta, float)
        self.K, self.T, self.eta, self.gamma, self.sigma2 = run.K, run.teacher_norm(), run.eta, gamma, run.sigma2
        self.parameters = (run.K, self.T, run.eta, gamma, run.sigma2, run.batch)

    def evaluate(self, points: np.ndarray) -> np.ndarray:
        out = np.empty((len(points), 5), complex)
        reduced_drift(points.astype(complex), *self.parameters, out)
        return out

    def drift(self, point: np.ndarray) -> np.ndarray:
        return self.evaluate(point[None])[0, :4].real / self.eta

    def jacobian(self, point: np.ndarray) -> np.ndarray:
        return self.evaluate(point + 1e-30j * np.eye(4))[:, :4].imag.T * (1e30 / self.eta)

    def _follow(self, point: np.ndarray, free: list[int]) -> bool:
        """Move `point` with the flow until it all but stops. False if the students run away."""

        def at(values: np.ndarray) -> np.ndarray:
            point[free] = values
            return point

        flow = LSODA(
            lambda _, values: self.drift(at(values))[free], 0.0, point[free], np.inf,
            jac=lambda _, values: self.jacobian(at(values))[np.ix_(free, free)],
            rtol=1e-5, atol=1e-8 / self.K,
            first_step=1e-3 / (self.K * (1 + self.eta * self.K) + abs(self.gamma / self.eta)),
        )  # fmt: skip
        earlier, next_look = flow.y, 1e3 * self.K
        for _ in range(_MOST_STEPS):
            flow.step()
            if not np.abs(at(flow.y)).max() < _RUNAWAY * max(self.T, 1):
                return False
            if flow.status != "running" or (flow.t > next_look and np.allclose(flow.y, earlier, 1e-4, 1e-7 / self.K)):
                break
            if flow.t > next_look:
                earlier, next_look = flow.y, 4 * flow.t
        return True

    def _is_possible(self, point: np.ndarray) -> bool:
        """Whether real vectors have these overlaps. The equations also have roots where none do."""
        own = np.array([point[R_MINUS_S], point[Q_MINUS_C]])
        return all(-1e-12 * max(Q, self.T) < Q - R**2 / self.T for R, Q in (own, own + self.K * point[[S, C]]))

    def settle(self, start: Sequence[float], free: list[int]) -> np.ndarray | None:
        """The fixed point to which the flow leads if only the `free` entries move, if there is one."""
        point = np.array(start)
        if not self._follow(point, free):
            return None
        for _ in range(30):
            step = np.linalg.lstsq(self.jacobian(point)[np.ix_(free, free)], self.drift(point)[free])[0]
            point[free] -= step
            size = np.abs(step).max() / np.abs(point).max(initial=1e-300)
            if not size > 1e-13:
                break
        at_rest = size < 1e-6 or np.abs(self.drift(point)[free]).max() < 1e-12
        return point if at_rest and self._is_possible(point) else None

    def symmetric(self) -> np.ndarray | None:
        K, T = self.K, self.T
        # Identical students stay identical. They part only if the gradient noise beats the decay,
        # and apart they can come to rest even where together they would run away.
        collapsed = self.settle([T / (2 * K), 0.0, T / (2 * K), 0.0], [S, C])
        if collapsed is not None and self.jacobian(collapsed)[Q_MINUS_C, Q_MINUS_C] <= 0:
            return collapsed
        return self.settle([T / (2 * K), 0.0, T / (2 * K), 0.01 * T / K], [S, C, Q_MINUS_C])

    def specialized(self) -> np.ndarray | None:
        teacher = np.array([0.0, self.T, 0.0, self.T])
        if self.gamma == self.sigma2 == 0:  # then the teacher is a fixed point, stable or not
            return teacher
        point = self.settle(teacher.tolist(), [S, R_MINUS_S, C, Q_MINUS_C])
        return point if point is not None and point[R_MINUS_S] > 1e-6 * self.T else None

    def escape_rate(self, symmetric: np.ndarray) -> float:
        """The growth rate of R - S at a symmetric point, per unit of α."""
        return float(self.eta * self.jacobian(symmetric)[R_MINUS_S, R_MINUS_S])


def fixed_point(run: FixedPoint) -> Result:
    assert isinstance(run.gamma, float)
    equations, identity = Reduced(run, run.gamma), np.eye(run.K)
    point = equations.symmetric() if run.phase == "symmetric" else equations.specialized()
    if point is None:
        status, point, rates = Status.DOES_NOT_EXIST, np.full(4, np.nan), np.full(4, np.nan)
        eps_g = escape_rate = stable = np.nan
    else:
        status, eps_g = Status.SUCCESS, max(equations.evaluate(point[None])[0, 4].real, 0.0)
        rates = equations.eta * np.sort(np.linalg.eigvals(equations.jacobian(point)).real)[::-1]
        escape_rate = equations.escape_rate(point) if run.phase == "symmetric" else rates[0]
        stable = float(rates[0] < 0)
    return {
        "eps_g": eps_g,
        "Q": point[C] + point[Q_MINUS_C] * identity,
        "R": point[S] + point[R_MINUS_S] * identity,
        "T": equations.T * identity,
        "R_own": point[S] + point[R_MINUS_S],
        "R_other": point[S],
        "Q_own": point[C] + point[Q_MINUS_C],
        "Q_other": point[C],
        "escape_rate": escape_rate,
        "growth_rate": rates,
        "stable": stable,
        "status": status,
    }


def critical_decay(run: CriticalDecay) -> Result:
    """The largest γ at which the escape rate changes sign."""

    def escape_rate(gamma: float) -> float:
        checkpoint()
        equations = Reduced(run, gamma)
        point = equations.symmetric()
        return -equations.eta if point is None else equations.escape_rate(point)  # no plateau, no escape

    assert isinstance(run.eta, float)
    gammas, rates = [run.eta * max(run.teacher_norm(), 1.0)], [-np.inf]  # more than any curvature of the error
    while gammas[-1] > 1e-4 * run.eta * min(run.teacher_norm(), 1.0) ** 2 / run.K:
        gammas.append(0.75 * gammas[-1])
        rates.append(escape_rate(gammas[-1]))
        below, rate, above = gammas[-1], rates[-1], gammas[-2]
        if len(rates) > 2 and rates[-2] > max(rates[-3], rate) + 1e-3 * abs(rate):
            # At large K, escape may be possible only in a narrow window, where the students first coincide.
            above = gammas[-3]
            peak = minimize_scalar(
                lambda gamma: -escape_rate(gamma), bounds=(below, above), options={"xatol": 1e-5 * above}
            )
            below, rate = peak.x, -peak.fun
        if rate > 0:
            return {"gamma_max": brentq(escape_rate, below, above, xtol=1e-12 * above), "status": Status.SUCCESS}
    return {"gamma_max": np.nan, "status": Status.DOES_NOT_EXIST}

"""Optimal schedules: Saad and Rattray's variational method, with L-BFGS-B in place of Eq. (10)."""

from itertools import chain, repeat

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from ..spec.control import Optimize
from ..spec.run import Result, Status
from .gradient import DIVERGED, FLOOR, FinalError
from .layout import rates_of
from .ode import Integrator, trajectory

_SHORT_ROUNDS = (4, 8, 16)  # iterations between rescalings, while the trajectory still changes fast
_SETTLED = 1e-5  # a gain in ln ε_g that no longer counts
_MEMORY = 100  # L-BFGS-B's usual 10 takes four times the iterations


class Search:
    """Controls of shape (controls, intervals), improved round by round."""

    def __init__(self, run: Optimize) -> None:
        self.run, self.iterations = run, 0
        self.low, self.high = np.array([getattr(run.bounds, name) for name in run.controls]).T[..., None]
        self.goal = np.log(max(run.eps_g_target or 0.0, 2 * FLOOR))
        # The search needs less accuracy than the trajectories that are reported.
        self.rough, self.fine = (FinalError(run.replace(rtol=min(slack * run.rtol, 1e-2))) for slack in (600, 30))
        middles = (self.fine.edges[:-1] + self.fine.edges[1:]) / 2
        self.own = {
            name: rate(middles) if callable(rate) else np.full(run.intervals, rate)
            for name, rate in (("eta", run.eta), ("gamma", run.gamma))
        }
        self.controls = np.array([self.own[name] for name in run.controls])
        if run.guess_seed:
            knots = np.random.default_rng(run.guess_seed).standard_normal((len(run.controls), 6))
            wander = [np.interp(middles, np.linspace(0, run.alpha_end, 6), row) for row in knots]
            self.controls += 2 * self._scales(np.ones(run.intervals)) * wander
        self.controls = np.clip(self.controls, self.low, self.high)

    def _scales(self, errors: np.ndarray) -> np.ndarray:
        """Changes of equal effect. The curvature of ln ε_g goes as 1/η² in η, and as 1/ε_g(α) in γ."""
        eta = self.controls[0] if "eta" in self.run.controls else self.own["eta"]
        largest = eta.max() or 1.0
        typical = {
            "eta": 0.2 * np.maximum(eta, 0.03 * largest),
            "gamma": 0.01 * largest * np.sqrt(errors / np.percentile(errors, 80)),
        }
        return np.minimum([typical[name] for name in self.run.controls], (self.high - self.low) / 4)

    def _penalty(self, controls: np.ndarray) -> tuple[float, np.ndarray]:
        """Without it, γ can flip between its bounds at every interval, to gain a percent or two."""
        gradient = np.zeros_like(controls)
        if "gamma" not in self.run.controls:
            return 0.0, gradient
        jumps, weight = np.diff(controls[-1]), self.run.smoothing / (self.own["eta"].max() or 1.0) ** 2
        gradient[-1] = -2 * weight * np.diff(jumps, prepend=0, append=0)
        return weight * jumps @ jumps, gradient

    def _calm_down(self) -> np.ndarray:
        """Move towards less η and more γ while the run diverges, as there is then no gradient."""
        safest = np.where([[name == "eta"] for name in self.run.controls], self.low, self.high)
        for _ in range(10):
            errors = self.fine.errors(self.controls)
            if np.isfinite(errors[-1]):
                break
            self.controls = (self.controls + safest) / 2
        return errors

    def _round(self, final_error: FinalError, scales: np.ndarray, iterations: int) -> None:
        def scaled(x: np.ndarray) -> tuple[float, np.ndarray]:
            controls = x.reshape(scales.shape) * scales
            (value, gradient), (penalty, penalty_gradient) = final_error(controls), self._penalty(controls)
            return value + penalty, ((gradient + penalty_gradient) * scales).ravel()

        def stop_at_goal(intermediate_result: OptimizeResult) -> None:
            penalty, _ = self._penalty(intermediate_result.x.reshape(scales.shape) * scales)
            if intermediate_result.fun - penalty <= self.goal - _SETTLED:
                raise StopIteration

        found = minimize(
            scaled, (self.controls / scales).ravel(), jac=True, method="L-BFGS-B", callback=stop_at_goal,
            bounds=Bounds((self.low / scales).ravel(), (self.high / scales).ravel()),
            options={"maxiter": iterations, "maxfun": 10**9, "maxcor": _MEMORY, "ftol": final_error.run.rtol * 1e-4},
        )  # fmt: skip
        if found.fun < DIVERGED:
            self.controls = np.clip(found.x.reshape(scales.shape) * scales, self.low, self.high)
        self.iterations += found.nit

    def converge(self) -> bool:
        """Whether it did. L-BFGS-B can stall, so only a whole fresh round that gains nothing is proof."""
        limit, errors = self.run.max_iterations, self._calm_down()
        rounds = chain(((self.rough, most) for most in (*_SHORT_ROUNDS, limit)), repeat((self.fine, limit)))
        while np.log(errors[-1]) > self.goal - _SETTLED and self.iterations < limit:
            (final_error, most), before = next(rounds), np.log(errors[-1]) + self._penalty(self.controls)[0]
            self._round(final_error, self._scales(errors), min(most, limit - self.iterations))
            errors = self.fine.errors(self.controls)
            gain = before - np.log(errors[-1]) - self._penalty(self.controls)[0]
            if final_error is self.fine and self.iterations < limit and gain < _SETTLED:
                return True
        return bool(np.log(errors[-1]) <= self.goal)


def solve(run: Optimize) -> Result:
    search, integrator = Search(run), Integrator(run)
    converged = search.converge()
    result, baseline = trajectory(integrator, search.fine.rates(search.controls)), trajectory(integrator, rates_of(run))
    if not converged and result["status"] == Status.SUCCESS:
        result["status"] = Status.NOT_CONVERGED
    return {
        **result,
        **{f"{name}_baseline": values for name, values in baseline.items() if name not in ("T", "status")},
        **{f"{name}_opt": values for name, values in zip(run.controls, search.controls, strict=True)},
        "interval_start": search.fine.edges[:-1],
        "interval_end": search.fine.edges[1:],
        "iterations": search.iterations,
    }

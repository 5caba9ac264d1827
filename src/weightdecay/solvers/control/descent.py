"""From one guess down to a local optimum: Saad and Rattray's method, with L-BFGS-B in place of Eq. (10)."""

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from ...spec.control import Optimize
from ...spec.rates import RATES
from .gradient import FLOOR, FinalError
from .objective import Objective, own_values

_MARGIN = 1e-5  # in ln ε_g, by which a goal is passed
_MEMORY = 100  # L-BFGS-B's usual 10 takes four times the iterations


def bounds_of(run: Optimize) -> np.ndarray:
    """The lowest and the highest values, each of shape (controls, 1)."""
    return np.array([run.bounds[name] for name in run.controls]).T[..., None]


def scales_of(run: Optimize, controls: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Changes of equal effect. The curvature of ln ε_g goes as 1/η² in a learning rate, and as 1/ε_g(α) in others."""
    (low, high), scales = bounds_of(run), []
    for name, width in zip(run.controls, high - low, strict=True):
        against = RATES[name].against
        if against is None:
            pace = np.full(run.intervals, 10 * width)
        else:
            pace = controls[run.controls.index(against)] if against in run.controls else own_values(run, against)
        largest = max(pace.max(), 1 / run.alpha_end)  # anything slower does nothing within the window
        if against == name:
            scales.append(0.2 * np.maximum(pace, 0.03 * largest))
        else:
            scales.append(0.01 * largest * np.sqrt(errors / np.percentile(errors, 80)))
    return np.minimum(scales, (high - low) / 4)


class Descent:
    """Controls of shape (controls, intervals), improved round by round."""

    def __init__(self, run: Optimize, guess: np.ndarray, objective: Objective) -> None:
        self.run, self.iterations, (self.low, self.high) = run, 0, bounds_of(run)
        self.converged = False
        self.goal = np.log(max(run.eps_g_target or 0.0, 2 * FLOOR))
        self.controls = np.clip(guess, self.low, self.high)
        self.judge_by(objective)

    def judge_by(self, objective: Objective) -> None:
        self.objective, self.errors = objective, objective.errors(self.controls)
        value = np.log(self.errors[-1]) + objective.penalty(self.controls)
        self.value = float(value) if np.isfinite(value) else np.inf

    def at_goal(self) -> bool:
        return bool(np.log(self.errors[-1]) <= self.goal - _MARGIN)

    def calm_down(self) -> None:
        """Move towards more decay and less of all else while the run diverges, as there is then no gradient."""
        decays = [[RATES[name].against not in (name, None)] for name in self.run.controls]
        for _ in range(10):
            if self.value == np.inf:
                self.controls = (self.controls + np.where(decays, self.high, self.low)) / 2
                self.judge_by(self.objective)

    def _round(self, final_errors: list[FinalError], iterations: int) -> float:
        """One run of L-BFGS-B, with scales that suit the present trajectory. Returns what it gained."""
        iterations = min(iterations, self.run.max_iterations - self.iterations)
        if iterations == 0 or self.value == np.inf or self.at_goal():
            return 0.0
        scales, before = scales_of(self.run, self.controls, self.errors), (self.controls, self.errors, self.value)
        start = (self.controls / scales).ravel()

        def scaled(x: np.ndarray) -> tuple[float, np.ndarray]:
            # A round starts where the last one ended, which the objective remembers.
            controls = self.controls if (x == start).all() else x.reshape(scales.shape) * scales
            value, gradient = self.objective(controls, final_errors)
            return value, (gradient * scales).ravel()

        def stop_at_goal(intermediate_result: OptimizeResult) -> None:
            penalty = self.objective.penalty(intermediate_result.x.reshape(scales.shape) * scales)
            if intermediate_result.fun - penalty <= self.goal - 2 * _MARGIN:
                raise StopIteration

        ftol = 1e-4 * final_errors[0].run.rtol
        found = minimize(
            scaled, start, jac=True, method="L-BFGS-B", callback=stop_at_goal,
            bounds=Bounds((self.low / scales).ravel(), (self.high / scales).ravel()),
            options={"maxiter": iterations, "maxfun": 10**9, "maxcor": _MEMORY, "ftol": ftol},
        )  # fmt: skip
        self.iterations += found.nit
        self.controls = np.clip(found.x.reshape(scales.shape) * scales, self.low, self.high)
        self.judge_by(self.objective)
        if not self.value < before[2]:  # it diverged, or gained only by the error of a rough integration
            self.controls, self.errors, self.value = before
        return before[2] - self.value

    def rough_rounds(self, *lengths: int) -> None:
        for iterations in lengths:
            self._round(self.objective.rough, iterations)

    def converge(self) -> None:
        """L-BFGS-B can stall, so only a whole fresh round that gains nothing is proof."""
        settled = self.objective.settled
        for final_errors in (self.objective.rough, self.objective.fine):
            while self._round(final_errors, round(0.1 / settled)) >= settled:
                pass
        self.converged = self.at_goal() or self.iterations < self.run.max_iterations

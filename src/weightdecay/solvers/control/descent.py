"""The descent from one guess to a locally optimal schedule.

Saad and Rattray improve the schedule by plain gradient descent, with a step size θ, at iterations t:

    γ(t + 1) = γ(t) − θ δΔε_g/δγ,                                                                     (10)

    δΔε_g/δγ = −Σ_in μ_in R_in − 2 Σ_ij ν_ij Q_ij,                                                    (11)

where μ and ν are the Lagrange multipliers of Eqs. (7) to (9). That iteration oscillates, because the curvature of the
objective differs by decades along the window. We keep the gradient (11), and replace the step (10) by the quasi-Newton
method L-BFGS-B. It works in rounds, and each round rescales the controls by the curvature along the latest trajectory.
"""

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from ...settings.control import Optimize
from ...settings.rates import RATES
from .gradient import FLOOR, FinalError
from .objective import Objective, is_decay, is_learning_rate, scenario_rate

_TARGET_MARGIN = 1e-5  # ln ε_g has to pass a target by this much, so that an accurate integration meets it too
_REMEMBERED_STEPS = 100  # with its default of 10, L-BFGS-B takes four times as many iterations
_MAX_RETREATS = 10  # each halves the distance from a diverging guess to the safest bounds


def control_bounds(run: Optimize) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and the upper bounds, each as a column with a row for each control."""
    bounds = np.array([run.bounds[name] for name in run.controls])
    return bounds[:, :1], bounds[:, 1:]


def control_scales(run: Optimize, controls: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Return a change of each control on each interval, such that all have about the same effect on ln ε_g.

    The curvature of ln ε_g goes as 1/η² in a learning rate, and as 1/ε_g(α) in any other control. So the scale is
    proportional to η for the first and to √ε_g(α) for the others. `errors` holds ε_g at the end of each interval.
    """
    low, high = control_bounds(run)
    relative_errors = errors / np.percentile(errors, 80)
    scales = []
    for name, width in zip(run.controls, high - low, strict=True):
        learning_rate = RATES[name].against
        if learning_rate is None:  # dropout is not a rate in time, so only its bounds give it a size
            reference = np.full(run.intervals, 10 * width)
        elif learning_rate in run.controls:
            reference = controls[run.controls.index(learning_rate)]
        else:
            reference = scenario_rate(run, learning_rate)
        largest = max(reference.max(), 1 / run.alpha_end)  # a slower rate would do nothing within the window
        if is_learning_rate(name):
            scales.append(0.2 * np.maximum(reference, 0.03 * largest))
        else:
            scales.append(0.01 * largest * np.sqrt(relative_errors))
    return np.minimum(scales, (high - low) / 4)


class Descent:
    """One search for a schedule, which can be continued round by round.

    `controls` is the best schedule so far, `errors` its ε_g at the end of each interval, and `value` its objective.
    The value is infinite if the run fails under that schedule.
    """

    def __init__(self, run: Optimize, guess: np.ndarray, objective: Objective) -> None:
        self.run = run
        self.low, self.high = control_bounds(run)
        self.log_target = np.log(max(run.eps_g_target or 0.0, 2 * FLOOR))
        self.iterations = 0
        self.converged = False
        self.objective = objective
        self._move_to(guess)

    def _move_to(self, controls: np.ndarray) -> None:
        """Take these controls, within the bounds, and evaluate them."""
        self.controls = np.clip(controls, self.low, self.high)
        self.errors = self.objective.errors(self.controls)
        value = np.log(self.errors[-1]) + self.objective.penalty(self.controls)
        self.value = float(value) if np.isfinite(value) else np.inf

    def use_objective(self, objective: Objective) -> None:
        """Go on from the present schedule with another objective, such as a mean over more starts."""
        self.objective = objective
        self._move_to(self.controls)

    def has_reached_target(self) -> bool:
        """Return whether the final error is below `eps_g_target`, or as low as rounding allows."""
        return bool(np.log(self.errors[-1]) <= self.log_target - _TARGET_MARGIN)

    def retreat_from_divergence(self) -> None:
        """While the run diverges, raise the decays and lower the other controls, since there is no gradient then."""
        decays = [[is_decay(name)] for name in self.run.controls]
        safest = np.where(decays, self.high, self.low)
        for _ in range(_MAX_RETREATS):
            if self.value < np.inf:
                return
            self._move_to((self.controls + safest) / 2)

    def _minimize(self, final_errors: list[FinalError], iterations: int) -> np.ndarray:
        """Run L-BFGS-B from the present controls, in units of `control_scales`, and return where it ends."""
        scales = control_scales(self.run, self.controls, self.errors)
        start = (self.controls / scales).ravel()

        def controls_at(x: np.ndarray) -> np.ndarray:
            # Scaling there and back would round the start, and the objective would not recognise its last argument.
            return self.controls if np.array_equal(x, start) else x.reshape(scales.shape) * scales

        def value_and_gradient(x: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self.objective.value_and_gradient(controls_at(x), final_errors)
            return value, (gradient * scales).ravel()

        def stop_at_target(intermediate_result: OptimizeResult) -> None:
            log_error = intermediate_result.fun - self.objective.penalty(controls_at(intermediate_result.x))
            if log_error <= self.log_target - 2 * _TARGET_MARGIN:
                raise StopIteration

        found = minimize(
            value_and_gradient,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds((self.low / scales).ravel(), (self.high / scales).ravel()),
            callback=stop_at_target,
            options={
                "maxiter": iterations,
                "maxfun": 10**9,
                "maxcor": _REMEMBERED_STEPS,
                "ftol": 1e-4 * final_errors[0].run.rtol,
            },
        )
        self.iterations += found.nit
        return controls_at(found.x)

    def _round(self, final_errors: list[FinalError], iterations: int) -> float:
        """Improve the controls for at most so many iterations, and return by how much the objective fell."""
        iterations = min(iterations, self.run.max_iterations - self.iterations)
        if iterations == 0 or self.value == np.inf or self.has_reached_target():
            return 0.0
        old_controls, old_errors, old_value = self.controls, self.errors, self.value
        self._move_to(self._minimize(final_errors, iterations))
        if self.value >= old_value:  # the run diverged, or the gain was only the error of a rough integration
            self.controls, self.errors, self.value = old_controls, old_errors, old_value
        return old_value - self.value

    def rough_rounds(self, *lengths: int) -> None:
        """Take one round of each of these numbers of iterations, at the rough accuracy."""
        for iterations in lengths:
            self._round(self.objective.rough, iterations)

    def converge(self) -> None:
        """Take rounds at the rough accuracy and then at the fine one, each until a whole round gains nothing.

        L-BFGS-B's own test of convergence is not enough, because the method can stall far from an optimum.
        """
        negligible = self.objective.negligible_gain
        iterations = round(0.1 / negligible)  # a mean over starts is costly, and is tested after short rounds
        for final_errors in (self.objective.rough, self.objective.fine):
            gain = np.inf
            while gain >= negligible:
                gain = self._round(final_errors, iterations)
        self.converged = self.has_reached_target() or self.iterations < self.run.max_iterations

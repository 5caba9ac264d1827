"""The quantity that `optimize` minimises.

Saad and Rattray minimise the change of the error over a window from α₀ to α₁,

    Δε_g = ε_g(α₁) − ε_g(α₀) = ∫ (dε_g/dα) dα.                                                        (6)

The start is given, so that is the same as minimising ε_g(α₁). We take its logarithm, since it can fall by many
decades, and add a small penalty that keeps a decay from flipping between its bounds:

    J = ⟨ln ε_g(α₁)⟩ + smoothing × Σ_n ((γ_{n+1} − γ_n) / η)².

Here n numbers the intervals on which the controls are constant, and ⟨·⟩ is the mean over the starts. The gradient of
ε_g(α₁), by Eqs. (7), (8), (9) and (11), comes from `gradient.FinalError`.

Throughout this package, `controls` is an array with a row for each controlled rate and a column for each interval.
"""

from collections.abc import Sequence

import numpy as np

from ...parallel import thread_map
from ...settings.control import Optimize
from ...settings.rates import RATES
from ...settings.schedule import Schedule
from .gradient import DIVERGED, FinalError

# The search needs less accuracy than the trajectories that are reported, so it multiplies `rtol` by these factors.
_ROUGH_TOLERANCE_FACTOR = 600
_FINE_TOLERANCE_FACTOR = 30


def is_learning_rate(name: str) -> bool:
    """Return whether the rate of that name is η or η_v."""
    return RATES[name].against == name


def is_decay(name: str) -> bool:
    """Return whether the rate of that name is γ or γ_v."""
    return RATES[name].against not in (name, None)


def midpoints(run: Optimize) -> np.ndarray:
    """Return the time α at the middle of each interval."""
    return (np.arange(run.intervals) + 0.5) * (run.alpha_end / run.intervals)


def scenario_rate(run: Optimize, name: str) -> np.ndarray:
    """Return the value that the scenario itself gives to a rate, at the middle of each interval."""
    rate = getattr(run, name)
    return rate(midpoints(run)) if isinstance(rate, Schedule) else np.full(run.intervals, rate)


def _penalty_weight(run: Optimize, name: str) -> float:
    """Return the factor smoothing/η² of a control's squared steps. Only decays are penalised."""
    if not is_decay(name):
        return 0.0
    learning_rate = str(RATES[name].against)
    if learning_rate in run.controls:
        # The scenario's value of a control is only a first guess, and the objective must not depend on that.
        _, upper_bound = run.bounds[learning_rate]
        eta = upper_bound / 4
    else:
        eta = scenario_rate(run, learning_rate).max()
    return run.smoothing / (eta or 1.0) ** 2


def _final_errors(runs: Sequence[Optimize], tolerance_factor: float) -> list[FinalError]:
    """Return each run's final error as a function of the controls, integrated to a looser tolerance."""
    return [FinalError(run.replace(rtol=min(tolerance_factor * run.rtol, 1e-2))) for run in runs]


class Objective:
    """The objective J, for runs that differ only in their starts.

    `rough` and `fine` hold the final error of each run at two accuracies. A descent begins with the first, which
    is cheaper, and ends with the second.
    """

    def __init__(self, runs: Sequence[Optimize]) -> None:
        self.rough = _final_errors(runs, _ROUGH_TOLERANCE_FACTOR)
        self.fine = _final_errors(runs, _FINE_TOLERANCE_FACTOR)
        self.edges = self.fine[0].edges
        # A fall of J below this counts as none. With several starts, other draws would move J by more than 1%.
        self.negligible_gain = 1e-5 if len(runs) == 1 else 1e-2
        self._penalty_weights = np.array([[_penalty_weight(runs[0], name)] for name in runs[0].controls])
        self._last_arguments: tuple[bytes, list[FinalError]] | None = None
        self._last_result = 0.0, np.zeros(0)

    def errors(self, controls: np.ndarray) -> np.ndarray:
        """Return the geometric mean of ε_g at the end of each interval. It is NaN once any run has failed."""
        log_errors = np.log([final_error.errors(controls) for final_error in self.fine])
        return np.exp(log_errors.mean(axis=0))

    def penalty(self, controls: np.ndarray) -> float:
        """Return the second term of J."""
        return float((self._penalty_weights * np.diff(controls) ** 2).sum())

    def _penalty_gradient(self, controls: np.ndarray) -> np.ndarray:
        by_step = 2 * self._penalty_weights * np.diff(controls)
        gradient = np.zeros_like(controls)
        gradient[:, 1:] += by_step
        gradient[:, :-1] -= by_step
        return gradient

    def value_and_gradient(self, controls: np.ndarray, final_errors: list[FinalError]) -> tuple[float, np.ndarray]:
        """Return J and its gradient with respect to the controls. `final_errors` is `rough` or `fine`.

        The last result is kept, because each round of a descent begins where the one before it ended.
        """
        arguments = controls.tobytes(), final_errors
        if arguments != self._last_arguments:
            self._last_result = self._evaluate(controls, final_errors)
            self._last_arguments = arguments
        return self._last_result

    def _evaluate(self, controls: np.ndarray, final_errors: list[FinalError]) -> tuple[float, np.ndarray]:
        results = thread_map(lambda final_error: final_error(controls), final_errors)
        log_errors, gradients = zip(*results, strict=True)
        if max(log_errors) >= DIVERGED:
            return DIVERGED, np.zeros_like(controls)
        value = sum(log_errors) / len(log_errors) + self.penalty(controls)
        return value, np.mean(gradients, axis=0) + self._penalty_gradient(controls)

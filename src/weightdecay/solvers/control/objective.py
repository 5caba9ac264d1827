"""What `optimize` minimises, as a function of controls of shape (controls, intervals)."""

from collections.abc import Sequence

import numpy as np

from ...parallel import thread_map
from ...spec.control import Optimize
from ...spec.rates import RATES
from ...spec.schedule import Schedule
from .gradient import DIVERGED, FinalError


def middles_of(run: Optimize) -> np.ndarray:
    return (np.arange(run.intervals) + 0.5) * (run.alpha_end / run.intervals)


def own_values(run: Optimize, name: str) -> np.ndarray:
    """The scenario's rate of that name, on each interval."""
    rate = getattr(run, name)
    return rate(middles_of(run)) if isinstance(rate, Schedule) else np.full(run.intervals, rate)


def _roughness_weight(run: Optimize, name: str) -> float:
    """A decay can flip between its bounds at every interval, to gain a percent or two. A learning rate does not."""
    against = RATES[name].against
    if against in (name, None):
        return 0.0
    # The objective must not depend on the guess for a control.
    unit = run.bounds[against][1] / 4 if against in run.controls else own_values(run, against).max()
    return run.smoothing / (unit or 1.0) ** 2


class Objective:
    """ln ε_g at the end of the window, averaged over the runs' starts, and the penalty on roughness."""

    def __init__(self, runs: Sequence[Optimize]) -> None:
        # The search needs less accuracy than the trajectories that are reported.
        self.rough, self.fine = (
            [FinalError(run.replace(rtol=min(slack * run.rtol, 1e-2))) for run in runs] for slack in (600, 30)
        )
        # The gain in ln ε_g that no longer counts. Other starts would move a mean by more than 1%.
        self.settled = 1e-5 if len(runs) == 1 else 1e-2
        self.edges = self.fine[0].edges
        self.weights = np.array([[_roughness_weight(runs[0], name)] for name in runs[0].controls])
        self.last_question: tuple[bytes, list[FinalError]] | None = None
        self.last_answer = 0.0, np.zeros(0)

    def errors(self, controls: np.ndarray) -> np.ndarray:
        """The geometric mean of ε_g at the end of each interval. NaN once a run has diverged."""
        return np.exp(np.log([final_error.errors(controls) for final_error in self.fine]).mean(axis=0))

    def penalty(self, controls: np.ndarray) -> float:
        return float((self.weights * (controls[:, 1:] - controls[:, :-1]) ** 2).sum())

    def __call__(self, controls: np.ndarray, final_errors: list[FinalError]) -> tuple[float, np.ndarray]:
        """The value and its gradient, by `rough` or by `fine`."""
        if (question := (controls.tobytes(), final_errors)) != self.last_question:
            self.last_answer, self.last_question = self._evaluate(controls, final_errors), question
        return self.last_answer

    def _evaluate(self, controls: np.ndarray, final_errors: list[FinalError]) -> tuple[float, np.ndarray]:
        values, gradients = zip(*thread_map(lambda final_error: final_error(controls), final_errors), strict=True)
        if max(values) >= DIVERGED:
            return DIVERGED, np.zeros_like(controls)
        gradient, pull = np.add.reduce(gradients) / len(values), 2 * self.weights * (controls[:, 1:] - controls[:, :-1])
        gradient[:, 1:] += pull
        gradient[:, :-1] -= pull
        return sum(values) / len(values) + self.penalty(controls), gradient

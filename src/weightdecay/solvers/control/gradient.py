"""The final error as a function of the controls, with its gradient by Eqs. (8), (9) and (11)."""

import numpy as np

from ...compiled.lanes import aligned_zeros
from ...model.layout import rates_of
from ...model.system import Rates
from ...model.transpose import error_back
from ...parallel import checkpoint
from ...spec.control import Optimize
from ...spec.numbers import Range
from ..ode.integrator import Integrator
from ..ode.runge_kutta import Tape
from . import adjoint

FLOOR = 1e-13  # added to ε_g, since less than this is rounding and not worth lowering
DIVERGED = 50.0  # stands in for ln ε_g


class FinalError:
    """ln ε_g at the end of the window, and its gradient, by controls of shape (controls, intervals)."""

    def __init__(self, run: Optimize) -> None:
        self.run, self.integrator = run, Integrator(run, for_tapes=True)
        self.edges = np.array(Range(stop=run.alpha_end, num=run.intervals + 1).values())
        self.uncontrolled = rates_of(run, self.edges[:-1].tolist())
        self.interval = np.searchsorted(self.edges[1:-1], self.uncontrolled.edges[:-1], side="right")
        self.bar = self.integrator.motion.multipliers(list(run.controls))
        self.multipliers = aligned_zeros(adjoint.ROWS, len(self.integrator.motion.start))

    def rates(self, controls: np.ndarray) -> Rates:
        values, slopes = self.uncontrolled.values.copy(), self.uncontrolled.slopes.copy()
        values[:, self.bar.wanted], slopes[:, self.bar.wanted] = controls[:, self.interval].T, 0.0
        return Rates(self.uncontrolled.edges, values, slopes)

    def _errors(self, rates: Rates, times: np.ndarray, tapes: list[Tape] | None = None) -> np.ndarray:
        return (
            self.integrator.motion.read(self.integrator.integrate(rates, times, tapes).records, times)["eps_g"] + FLOOR
        )

    def errors(self, controls: np.ndarray) -> np.ndarray:
        """ε_g at the end of each interval."""
        return self._errors(self.rates(controls), self.edges[1:])

    def __call__(self, controls: np.ndarray) -> tuple[float, np.ndarray]:
        system, rates = self.integrator.motion.system, self.rates(controls)
        tapes: list[Tape] = []
        eps_g = self._errors(rates, self.edges[-1:], tapes)[0]
        if np.isnan(eps_g):
            return DIVERGED, np.zeros_like(controls)
        by_segment = np.zeros((len(self.interval), len(controls)))
        error_back(system, self.bar, self.integrator.stepper.states[0], self.multipliers[0])
        for tape in reversed(tapes):
            checkpoint()
            adjoint.retrace(system, self.bar, rates, tape, self.multipliers, by_segment)
        gradient = [np.bincount(self.interval, column) for column in by_segment.T]
        return float(np.log(eps_g)), np.array(gradient) / eps_g

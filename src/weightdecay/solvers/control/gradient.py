"""The final error as a function of the controls, with its gradient by Saad and Rattray's Eqs. (8), (9) and (11)."""

import numpy as np

from ...compiled.lanes import aligned_zeros
from ...layout.rule import schedules_of
from ...model.drift_adjoint import error_gradient
from ...model.schedules import Schedules
from ...parallel import checkpoint
from ...settings.control import Optimize
from ...settings.numbers import Range
from ..ode.integrator import Integrator
from . import adjoint

FLOOR = 1e-13  # This is added to ε_g, since anything less is rounding and not worth lowering.
DIVERGED = 50.0  # This stands in for ln ε_g if a run fails.


class FinalError:
    """ln ε_g at the end of the window and its gradient, for controls of the shape (controls, intervals)."""

    def __init__(self, run: Optimize) -> None:
        self.run, self.integrator = run, Integrator(run, for_gradients=True)
        self.edges = np.array(Range(stop=run.alpha_end, num=run.intervals + 1).values())
        self.uncontrolled = schedules_of(run, self.edges[:-1].tolist())
        self.interval_of_segment = np.searchsorted(self.edges[1:-1], self.uncontrolled.edges[:-1], side="right")
        self.bar = self.integrator.model.new_multipliers(list(run.controls))
        self.multipliers = aligned_zeros(adjoint.ROWS, self.integrator.model.layout.size)

    def schedules(self, controls: np.ndarray) -> Schedules:
        """Return the scenario's schedules, with the controls in place of its own rates."""
        values, slopes = self.uncontrolled.values.copy(), self.uncontrolled.slopes.copy()
        values[:, self.bar.wanted], slopes[:, self.bar.wanted] = controls[:, self.interval_of_segment].T, 0.0
        return Schedules(self.uncontrolled.edges, values, slopes)

    def errors(self, controls: np.ndarray) -> np.ndarray:
        """Return ε_g at the end of each interval."""
        path = self.integrator.integrate(self.schedules(controls), self.edges[1:])
        return self.integrator.read(path, self.edges[1:])["eps_g"] + FLOOR

    def __call__(self, controls: np.ndarray) -> tuple[float, np.ndarray]:
        """Return ln ε_g at the end of the window, and its gradient."""
        integrator, schedules, end = self.integrator, self.schedules(controls), self.edges[-1:]
        path, tapes = integrator.integrate_with_tapes(schedules, end)
        eps_g = integrator.read(path, end)["eps_g"][0] + FLOOR
        if np.isnan(eps_g):
            return DIVERGED, np.zeros_like(controls)

        system, of_segments = integrator.model.system, np.zeros((len(self.interval_of_segment), len(controls)))
        error_gradient(system, self.bar, integrator.stepper.states[0], self.multipliers[0])  # Eq. (9)
        for tape in reversed(tapes):
            checkpoint()
            adjoint.retrace(system, self.bar, schedules, tape, self.multipliers, of_segments)  # Eqs. (8) and (11)
        gradient = [np.bincount(self.interval_of_segment, column) for column in of_segments.T]
        return float(np.log(eps_g)), np.array(gradient) / eps_g

"""The final error as a function of the controls, with its gradient by Eqs. (8), (9) and (11)."""

import numpy as np

from ..kernels import adjoint
from ..kernels.drift import allocate_workspace
from ..kernels.model import ETA, GAMMA, Rates
from ..kernels.runge_kutta import Tape
from ..parallel import checkpoint
from ..spec.control import Optimize
from ..spec.numbers import Range
from .layout import rates_of
from .ode import Integrator

FLOOR = 1e-13  # added to ε_g, since less than this is rounding and not worth lowering
DIVERGED = 50.0  # stands in for ln ε_g
_COLUMNS = {"eta": ETA, "gamma": GAMMA}


class FinalError:
    """ln ε_g at the end of the window, and its gradient, by controls of shape (controls, intervals)."""

    def __init__(self, run: Optimize) -> None:
        self.run, self.integrator = run, Integrator(run)
        self.edges = np.array(Range(stop=run.alpha_end, num=run.intervals + 1).values())
        self.uncontrolled = rates_of(run, self.edges[:-1].tolist())
        self.columns = [_COLUMNS[control] for control in run.controls]
        self.interval = np.searchsorted(self.edges[1:-1], self.uncontrolled.edges[:-1], side="right")
        self.clean = allocate_workspace(self.integrator.model._replace(hidden_sigma2=0.0), run.overlaps().T)
        self.adjoint = adjoint.allocate_adjoint(run.K, run.teachers, by_s=run.eta_v != 0)

    def rates(self, controls: np.ndarray) -> Rates:
        values, slopes = self.uncontrolled.values.copy(), self.uncontrolled.slopes.copy()
        values[:, self.columns], slopes[:, self.columns] = controls[:, self.interval].T, 0.0
        return Rates(self.uncontrolled.edges, values, slopes)

    def errors(self, controls: np.ndarray) -> np.ndarray:
        """ε_g at the end of each interval."""
        states, _ = self.integrator.integrate(self.rates(controls), self.edges[1:])
        return self.integrator.read(states)["eps_g"] + FLOOR

    def __call__(self, controls: np.ndarray) -> tuple[float, np.ndarray]:
        integrator, rates = self.integrator, self.rates(controls)
        tapes: list[Tape] = []
        final, _ = integrator.integrate(rates, self.edges[-1:], tapes)
        eps_g = integrator.read(final)["eps_g"][0] + FLOOR
        if np.isnan(eps_g):
            return DIVERGED, np.zeros_like(controls)
        by_segment = np.zeros((len(self.interval), 2))
        adjoint.error_gradient(integrator.model, self.clean, final[0], self.adjoint.terms[0])
        for tape in reversed(tapes):
            checkpoint()
            adjoint.retrace(integrator.model, integrator.work, rates, tape, self.adjoint, by_segment)
        gradient = [np.bincount(self.interval, by_segment[:, column]) for column in self.columns]
        return float(np.log(eps_g)), np.array(gradient) / eps_g

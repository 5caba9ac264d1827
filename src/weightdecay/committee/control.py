"""Optimal schedules: Saad and Rattray's variational method, with L-BFGS-B in place of Eq. (10)."""

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from ..kernels import adjoint
from ..kernels.drift import allocate_workspace
from ..kernels.model import ETA, GAMMA, Rates
from ..kernels.runge_kutta import Tape
from ..parallel import checkpoint
from ..spec.dynamics import Optimize
from ..spec.numbers import Range
from ..spec.run import Result, Status
from .layout import rates_of, read_states
from .ode import Integrator, trajectory

_COLUMNS = {"eta": ETA, "gamma": GAMMA}
_FLOOR = 1e-13  # an ε_g below this is rounding, and not worth lowering
_DIVERGED = 50.0  # stands in for ln ε_g
_SETTLED = 1e-5  # a gain in ln ε_g that no longer counts
_MEMORY = 100  # the problem is badly scaled, and L-BFGS-B's usual 10 takes four times the iterations


class FinalError:
    """ln ε_g at the end of the window, and its gradient, by controls of shape (controls, intervals)."""

    def __init__(self, run: Optimize) -> None:
        self.run, self.integrator = run, Integrator(run)
        self.edges = np.array(Range(stop=run.alpha_end, num=run.intervals + 1).values())
        self.uncontrolled = rates_of(run, self.edges[:-1].tolist())
        self.columns = [_COLUMNS[control] for control in run.controls]
        self.interval = np.searchsorted(self.edges[1:-1], self.uncontrolled.edges[:-1], side="right")
        self.clean = allocate_workspace(self.integrator.model._replace(hidden_sigma2=0.0), run.overlaps().T)
        self.adjoint = adjoint.allocate_adjoint(run.K, run.teachers)

    def rates(self, controls: np.ndarray) -> Rates:
        values, slopes = self.uncontrolled.values.copy(), self.uncontrolled.slopes.copy()
        values[:, self.columns], slopes[:, self.columns] = controls[:, self.interval].T, 0.0
        return Rates(self.uncontrolled.edges, values, slopes)

    def __call__(self, controls: np.ndarray) -> tuple[float, np.ndarray]:
        integrator, rates = self.integrator, self.rates(controls)
        tapes: list[Tape] = []
        final, _ = integrator.integrate(rates, self.edges[-1:], tapes)
        eps_g = read_states(self.run, final)["eps_g"][0] + _FLOOR
        if np.isnan(eps_g):
            return _DIVERGED, np.zeros_like(controls)
        by_segment = np.zeros((len(self.interval), 2))
        adjoint.error_gradient(integrator.model, self.clean, final[0], self.adjoint.terms[0])
        for tape in reversed(tapes):
            checkpoint()
            adjoint.retrace(
                integrator.model, integrator.work, rates, integrator.stepper, tape, self.adjoint, by_segment
            )
        gradient = [np.bincount(self.interval, by_segment[:, column]) for column in self.columns]
        return float(np.log(eps_g)), np.array(gradient) / eps_g


def _first_guess(run: Optimize, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scenario's own rates on the intervals, and a typical change of each control."""
    middles = (edges[:-1] + edges[1:]) / 2
    own = {name: getattr(run, name) for name in _COLUMNS}
    own = {name: rate(middles) if callable(rate) else np.full(run.intervals, rate) for name, rate in own.items()}
    eta = own["eta"].mean() or 1.0
    typical = {"eta": 0.2 * eta, "gamma": 0.01 * eta}
    scales = np.array([[min(typical[name], np.ptp(getattr(run.bounds, name)) / 4)] for name in run.controls])
    guess = np.array([own[name] for name in run.controls])
    if run.guess_seed:
        knots = np.random.default_rng(run.guess_seed).standard_normal((len(guess), 6))
        guess += 2 * scales * [np.interp(middles, np.linspace(0, edges[-1], 6), row) for row in knots]
    return guess, scales


def _search(run: Optimize, final_error: FinalError) -> tuple[np.ndarray, int, bool]:
    """The best controls found, the iterations used, and whether the search converged."""
    guess, scales = _first_guess(run, final_error.edges)
    low, high = np.array([getattr(run.bounds, name) for name in run.controls]).T[..., None]
    bounds = Bounds(*((limit / scales).repeat(run.intervals) for limit in (low, high)))
    goal = np.log(max(run.eps_g_target or 0.0, 2 * _FLOOR))

    def scaled(x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = final_error(x.reshape(guess.shape) * scales)
        return value, (gradient * scales).ravel()

    def stop_at_goal(intermediate_result: OptimizeResult) -> None:
        if intermediate_result.fun <= goal:
            raise StopIteration

    guess = np.clip(guess, low, high)
    safest = np.array([low[n] if name == "eta" else high[n] for n, name in enumerate(run.controls)])
    for _ in range(10):  # a schedule that diverges has no gradient to follow
        if final_error(guess)[0] < _DIVERGED:
            break
        guess = (guess + safest) / 2

    x, value, iterations, converged = (guess / scales).ravel(), np.inf, 0, False
    # L-BFGS-B also stops when its memory misleads it. Only a fresh start that gains nothing is proof.
    while not converged and iterations < run.max_iterations:
        options = {"maxiter": run.max_iterations - iterations, "maxfun": 10**9, "maxcor": _MEMORY, "ftol": 1e-11}
        found = minimize(scaled, x, jac=True, method="L-BFGS-B", bounds=bounds, callback=stop_at_goal, options=options)
        converged = found.fun <= goal or (found.fun > value - _SETTLED and found.status != 1)
        x, value, iterations = found.x, found.fun, iterations + found.nit
    return np.clip(x.reshape(guess.shape) * scales, low, high), iterations, converged


def solve(run: Optimize) -> Result:
    # The search needs less accuracy than the trajectories that are reported.
    final_error = FinalError(run.replace(rtol=min(20 * run.rtol, 1e-2)))
    controls, iterations, converged = _search(run, final_error)
    integrator = Integrator(run)
    result, baseline = trajectory(integrator, final_error.rates(controls)), trajectory(integrator, rates_of(run))
    if not converged and result["status"] == Status.SUCCESS:
        result["status"] = Status.NOT_CONVERGED
    return {
        **result,
        **{f"{name}_baseline": values for name, values in baseline.items() if name not in ("T", "status")},
        **{f"{name}_opt": values for name, values in zip(run.controls, controls, strict=True)},
        "interval_start": final_error.edges[:-1],
        "interval_end": final_error.edges[1:],
        "iterations": iterations,
    }

"""Saad and Rattray, section III B: where the student ends up."""

from typing import Any

import xarray as xr

from ...analysis.measures import own_and_other
from ..evidence import Evidence
from ..verdict import Finding, Findings, Values, claim, listed, number, reads
from .symmetric_phase import FIG1, SMALL_ETA

PAPER = "Saad and Rattray"

_TEACHER = xr.Dataset({"R": 1, "Q": 1, "S": 0, "C": 0})
_SETTLED, _TINY = 30_000, 1e-5  # a time by which every run is at rest, and a decay that acts to first order


def _shifts(evidence: Evidence, until: float = _SETTLED, **stated: Any) -> xr.Dataset:
    """Return how far R, Q, S and C end from their values for a perfect student."""
    run = evidence.about(FIG1, until=until, **stated)
    return own_and_other(run["R"].isel(alpha=-1), run["Q"].isel(alpha=-1)) - _TEACHER


@claim("III B", "Without decay, R and Q tend to 1, and S and C to 0", "1e-6")
@reads("fig3_ode")
def perfect_learning(fig3_ode: Evidence) -> Findings:
    left = abs(_shifts(fig3_ode, gamma=0).to_dataarray()).max()
    yield Finding(fig3_ode, left < 1e-6, f"within {left:.0e}")


@claim("III, III B", "The final ε_g, S and C rise with γ, and R and Q fall", "order")
@reads("fig3_ode")
def trends(fig3_ode: Evidence) -> Findings:
    decays = [0, 0.0005, 0.001, 0.002, 0.003, 0.004, 0.005, 0.006, 0.007]
    error = fig3_ode.about(FIG1, gamma=decays, until=_SETTLED)["eps_g"].isel(alpha=-1)
    shifts = _shifts(fig3_ode, gamma=decays)
    for name, values in {"ε_g": error, "S": shifts.S, "C": shifts.C, "1 − R": -shifts.R, "1 − Q": -shifts.Q}.items():
        yield Finding(fig3_ode, (values.diff("gamma") > 0).all(), f"{name} reaches {values[-1]:.3g}")


@number("III B", "Size of r_a at K = 3", 20.554, 0.02, symbol="R")
@number("III B", "Size of s_a at K = 3", 4.7695, 0.02, symbol="S")
@number("III B", "Size of q_a at K = 3", 41.107, 0.02, symbol="Q")
@number("III B", "Size of c_a at K = 3", 9.5389, 0.02, symbol="C")
@reads("fig3_ode")
def sizes(fig3_ode: Evidence, *, symbol: str) -> Values:
    yield fig3_ode, abs(_shifts(fig3_ode, gamma=_TINY)[symbol]) * FIG1["eta"] / _TINY


@claim("III B", "R* = 1 + r_a γ/η and S* = −s_a γ/η, with r_a and s_a positive", "sign")
@reads("fig3_ode", "fig3_monte_carlo")
def signs(fig3_ode: Evidence, fig3_monte_carlo: Evidence) -> Findings:
    simulated = _shifts(fig3_monte_carlo, until=1000, gamma=0.00025, start="near_teacher").mean("replica")
    for source, shifts in ((fig3_ode, _shifts(fig3_ode, gamma=_TINY)), (fig3_monte_carlo, simulated)):
        computed = f"R − 1 = {shifts.R:.2g}, S = {shifts.S:.2g} at γ = {shifts.gamma:g}"
        yield Finding(source, shifts.R > 0 and shifts.S < 0, computed)


@claim("Fig. 3", "The predicted overlaps are very accurate at low decay; tested with the signs reversed", "0.01")
@reads("fig3_ode", "fig3_formulas")
def prediction(fig3_ode: Evidence, fig3_formulas: Evidence) -> Findings:
    formulas, low = fig3_formulas.about(FIG1, gamma=_TINY), 0.0005
    printed = xr.Dataset({symbol: formulas[f"{symbol}_specialized_printed"] for symbol in _TEACHER}) - _TEACHER
    misses = abs(_shifts(fig3_ode, gamma=low) + printed * low / _TINY)[list("RQSC")].to_dataarray()
    yield Finding(fig3_ode, misses.max() < 0.01, f"R, Q, S, C are off by {listed(misses, '.1g')} at γ = {low}")


@number("Eq. (5)", "ε_g* over (γ/η)² at K = 3", 30.83, 0.01)
@reads("fig2_slopes")
def error_factor(fig2_slopes: Evidence) -> Values:
    error = fig2_slopes.about(SMALL_ETA, K=3, gamma=2e-19, phase="specialized")["eps_g"]
    yield fig2_slopes, error * (SMALL_ETA["eta"] / error.gamma) ** 2


@number("III B", "Eq. (5) at γ = 0.005", 0.0193, 0.005)
@reads("fig3_formulas")
def error_by_formula(fig3_formulas: Evidence) -> Values:
    yield fig3_formulas, fig3_formulas.about(FIG1, gamma=0.005)["eps_g_specialized"]


@number("III B", "The numerical ε_g* at γ = 0.005", 0.0169, 0.05)
@reads("fig3_ode", "fixed_points")
def final_error(fig3_ode: Evidence, fixed_points: Evidence) -> Values:
    yield fig3_ode, fig3_ode.about(FIG1, gamma=0.005, until=_SETTLED)["eps_g"][-1]
    yield fixed_points, fixed_points.about(FIG1, gamma=0.005, phase="specialized")["eps_g"]

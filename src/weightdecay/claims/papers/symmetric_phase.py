"""Saad and Rattray, sections III and III A: the plateau, and the escape from it."""

from math import asin, pi, sqrt

import numpy as np
import xarray as xr

from ...analysis.measures import own_and_other
from ..evidence import Evidence, NotChecked
from ..verdict import Finding, Findings, Values, claim, escaped, listed, number, reads

PAPER = "Saad and Rattray"

FIG1 = {"K": 3, "eta": 0.2}
SMALL_ETA = {"eta": 1e-12}  # so small that η² plays no part
_NEAR_ZERO = [1e-19, 2e-19]
_SIZES = [2, 3, 5, 10, 20, 50, 100, 1000]


def _slope(values: xr.DataArray) -> xr.DataArray:
    return values.differentiate("gamma").isel(gamma=0)


@claim("III", "Enough decay traps the student for good; tested at γ = 0.009", "no escape", gamma=0.009)
@claim("Fig. 1(b)", "γ = 0.007 traps the student for good", "no escape", gamma=0.007)
@reads("fig3_ode", "fixed_points", "trapping_monte_carlo")
def trapped(fig3_ode: Evidence, fixed_points: Evidence, trapping_monte_carlo: Evidence, *, gamma: float) -> Findings:
    escapes = fig3_ode.about(FIG1, gamma=gamma, until=30_000)["escape_alpha"]
    yield Finding(fig3_ode, escapes == np.inf, "no escape" if escapes == np.inf else f"escape at α = {escapes:.0f}")
    rate = fixed_points.about(FIG1, gamma=gamma)["escape_rate"]
    yield Finding(fixed_points, rate < 0, f"escape rate {rate:+.5f}")
    left = trapping_monte_carlo.about(FIG1, gamma=gamma, until=10_000)["escape_alpha"] < np.inf
    yield Finding(trapping_monte_carlo, not left.any(), f"{int(left.sum())} of {left.size} replicas escape")


@number("III A", "γ_max at K = 3, η = 0.2", 0.006, 0.1)
@reads("trapping_decay", "fig2_formulas")
def critical_decay(trapping_decay: Evidence, fig2_formulas: Evidence) -> Values:
    yield trapping_decay, trapping_decay.about(FIG1)["gamma_max"]
    yield fig2_formulas, FIG1["eta"] * fig2_formulas.about(K=3)["gamma_tilde_max"]


@number("III A", "R* without decay, 1/√(K(2K−1)), at K = 3", 1 / sqrt(15), 1e-4, variables=["R_own"])
@number("III A", "Q* = C* without decay, 1/(2K−1), at K = 3", 1 / 5, 1e-4, variables=["Q_own", "Q_other"])
@number("Eq. (4)", "ε_g* at K = 3", 3 / pi * (pi / 6 - 3 * asin(1 / 6)), 1e-4, variables=["eps_g"])
@reads("fig2_slopes")
def symmetric_point(fig2_slopes: Evidence, *, variables: list[str]) -> Values:
    point = fig2_slopes.about(SMALL_ETA, K=3, gamma=_NEAR_ZERO[0])
    yield from ((point, point[variable]) for variable in variables)


@number("Eq. (4)", "Slope of R* in γ/η at K = 3", -0.14287, 0.01, formula="R_symmetric", variable="R_own")
@number("Eq. (4)", "Slope of Q* in γ/η at K = 3", -0.7421, 0.01, formula="Q_symmetric", variable="Q_own")
@number("Eq. (4)", "Slope of C* in γ/η at K = 3", 0.039058, 0.01, formula="C_symmetric", variable="Q_other")
@reads("fig3_formulas", "fig2_slopes")
def slopes(fig3_formulas: Evidence, fig2_slopes: Evidence, *, formula: str, variable: str) -> Values:
    yield fig3_formulas, FIG1["eta"] * _slope(fig3_formulas.about(FIG1, gamma=[0, 1e-5])[formula])
    yield fig2_slopes, SMALL_ETA["eta"] * _slope(fig2_slopes.about(SMALL_ETA, K=3, gamma=_NEAR_ZERO)[variable])


@claim("III A", "ε_g* has no term of first order in γ/η", "1e-4")
@reads("fig2_slopes")
def flat_error(fig2_slopes: Evidence) -> Findings:
    slope = SMALL_ETA["eta"] * _slope(fig2_slopes.about(SMALL_ETA, K=3, gamma=_NEAR_ZERO)["eps_g"])
    yield Finding(fig2_slopes, abs(slope) < 1e-4, f"slope {slope:.1e} at K = 3")


@number("III A, Fig. 2", "λ_γ at K = 3", -1.5367, 0.01, K=3)
@number("III A, Fig. 2", "λ_γ → −π/2, tested at K = 1000", -pi / 2, 0.01, K=1000)
@reads("fig2_formulas", "fig2_slopes")
def escape_slope(fig2_formulas: Evidence, fig2_slopes: Evidence, *, K: int) -> Values:
    yield fig2_formulas, fig2_formulas.about(K=K)["lambda_gamma"]
    yield fig2_slopes, _slope(fig2_slopes.about(SMALL_ETA, K=K, gamma=_NEAR_ZERO)["escape_rate"])


@number("III A, Fig. 2", "γ_max/η at K = 3", 0.030011, 0.01, K=3)
@number("III A, Fig. 2", "γ_max/η → 1/(π²K), tested at K = 1000", 1 / (1000 * pi**2), 0.01, K=1000)
@reads("fig2_formulas", "fig2_critical")
def critical_ratio(fig2_formulas: Evidence, fig2_critical: Evidence, *, K: int) -> Values:
    yield fig2_formulas, fig2_formulas.about(K=K)["gamma_tilde_max"]
    yield fig2_critical, fig2_critical.about(SMALL_ETA, K=K)["gamma_max"] / SMALL_ETA["eta"]


@claim("III A", "λ_γ is negative for every K", "sign")
@reads("fig2_slopes")
def decay_slows_escape(fig2_slopes: Evidence) -> Findings:
    slope = _slope(fig2_slopes.about(SMALL_ETA, K=_SIZES, gamma=_NEAR_ZERO)["escape_rate"])
    yield Finding(fig2_slopes, (slope < 0).all(), f"{slope.min():.3f} to {slope.max():.3f}")


@claim("V", "At small η, γ_max falls as 1/K for large K", "2%")
@reads("fig2_critical")
def critical_decay_falls(fig2_critical: Evidence) -> Findings:
    critical = fig2_critical.about(SMALL_ETA, K=[100, 1000])["gamma_max"]
    scaled = critical * critical.K / SMALL_ETA["eta"]
    computed = f"K γ_max/η = {listed(scaled, '.4f')} at K = 100, 1000"
    yield Finding(fig2_critical, abs(scaled[1] / scaled[0] - 1) < 0.02, computed)


@claim("III", "γ = 0.005 barely moves the symmetric point or its error", "5%")
@reads("fixed_points")
def plateau_stays(fixed_points: Evidence) -> Findings:
    points = fixed_points.about(FIG1, gamma=[0, 0.005])
    for name, variable in {"ε_g": "eps_g", "R": "R_own", "Q": "Q_own", "C": "Q_other"}.items():
        change = points[variable][1] / points[variable][0] - 1
        yield Finding(points, abs(change) < 0.05, f"{name} {change:+.1%}")


@claim("III", "Decay lengthens the symmetric phase", "order")
@reads("fig3_ode")
def plateau_lengthens(fig3_ode: Evidence) -> Findings:
    escapes = fig3_ode.about(FIG1, gamma=[0, 0.005], until=5000)["escape_alpha"]
    yield Finding(fig3_ode, escapes[1] > escapes[0], f"escape at α = {listed(escapes, '.0f')} for γ = 0, 0.005")


@number("III A", "R* on the plateau at γ = 0.005", 0.2564, 0.005, symbol="R", variable="R_own")
@number("III A", "Q* on the plateau at γ = 0.005", 0.1908, 0.005, symbol="Q", variable="Q_own")
@number("III A", "C* on the plateau at γ = 0.005", 0.2005, 0.005, symbol="C", variable="Q_other")
@reads("fixed_points", "fig1_ode")
def plateau_overlaps(fixed_points: Evidence, fig1_ode: Evidence, *, symbol: str, variable: str) -> Values:
    yield fixed_points, fixed_points.about(FIG1, gamma=0.005)[variable]
    run = fig1_ode.about(FIG1, gamma=0.005)
    R, Q = (on_plateau(run, name) for name in "RQ")
    yield run, R.mean() if symbol == "R" else own_and_other(R, Q)[symbol]


@claim("III A", "Decay narrows the gap between Q and C", "order")
@reads("fixed_points")
def gap_narrows(fixed_points: Evidence) -> Findings:
    points = fixed_points.about(FIG1, gamma=[0, 0.005])
    gaps = points["Q_own"] - points["Q_other"]
    yield Finding(points, gaps[1] < gaps[0], f"Q − C = {listed(gaps)} for γ = 0, 0.005")


@claim("III A", "One eigenvalue is positive, and drives the escape", "exact")
@reads("fixed_points")
def one_unstable_mode(fixed_points: Evidence) -> Findings:
    for gamma in (0, 0.005):
        point = fixed_points.about(FIG1, gamma=gamma)
        # The (K − 1)² ways to specialize share one eigenvalue.
        rising, alike = int(point["unstable_modes"]), np.allclose(point["growth_rate"], point["escape_rate"], rtol=1e-3)
        rates = "one rate" if alike else "several rates"
        yield Finding(point, rising == 4 and alike, f"{rising} modes grow at γ = {gamma}, with {rates}")


def on_plateau(run: Evidence, variable: str, share: float = 0.5) -> xr.DataArray:
    """Return a variable at this share of the time to escape."""
    wanted = share * escaped(run)
    values = run[variable].sel(alpha=wanted, method="nearest")
    if (abs(values.alpha / wanted - 1) > 0.1).any():
        raise NotChecked(f"{run.name} records no time in the middle of the plateau")
    return values

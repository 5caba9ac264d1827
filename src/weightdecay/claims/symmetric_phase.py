"""Saad and Rattray, sections III and III A: the plateau, and the escape from it."""

from collections.abc import Iterator
from math import pi, sqrt

import numpy as np
import xarray as xr

from ..measures import own_and_other
from .verdict import Claim, Finding, listed, number

PAPER, ORDER = "Saad and Rattray", 1


def _plateau(fig1_ode: xr.Dataset, fig3_ode: xr.Dataset, fixed_points: xr.Dataset) -> Iterator[Claim]:
    points = fixed_points.sel(phase="symmetric", sigma2=0)
    free, decayed = points.sel(gamma=0), points.sel(gamma=0.005)
    changes = {
        name: float(decayed[key] / free[key] - 1)
        for name, key in {"ε_g": "eps_g", "R": "R_own", "Q": "Q_own", "C": "Q_other"}.items()
    }
    yield Claim(
        "III",
        "γ = 0.005 barely moves the symmetric point or its error",
        "5%",
        [Finding(fixed_points, abs(change) < 0.05, f"{name} {change:+.1%}") for name, change in changes.items()],
    )
    escapes = fig3_ode.escape_alpha.sel(gamma=[0, 0.005])
    yield Claim(
        "III",
        "Decay lengthens the symmetric phase",
        "order",
        [Finding(fig3_ode, escapes[1] > escapes[0], f"escape at α = {listed(escapes, '.0f')} for γ = 0, 0.005")],
    )

    run = fig1_ode.sel(gamma=0.005)
    middle = run.sel(alpha=run.escape_alpha / 2, method="nearest")
    overlaps = {**own_and_other(middle), "R": middle.R.mean()}
    for symbol, key, printed in (("R", "R_own", 0.2564), ("Q", "Q_own", 0.1908), ("C", "Q_other", 0.2005)):
        yield number(
            "III A",
            f"{symbol}* on the plateau at γ = 0.005",
            printed,
            0.005,
            (fixed_points, decayed[key]),
            (fig1_ode, overlaps[symbol]),
        )
    gaps = (points.Q_own - points.Q_other).sel(gamma=[0, 0.005])
    yield Claim(
        "III A",
        "Decay narrows the gap between Q and C",
        "order",
        [Finding(fixed_points, gaps[1] < gaps[0], f"Q − C = {listed(gaps)} for γ = 0, 0.005")],
    )
    rising = (points.growth_rate.sel(gamma=[0, 0.005]) > 0).sum("mode")
    yield Claim(
        "III A",
        "One eigenvalue is positive, and drives the escape",
        "exact",
        [Finding(fixed_points, (rising == 1).all(), f"{listed(rising)} positive for γ = 0, 0.005")],
    )


def _small_eta(
    formulas: xr.Dataset, at_K3: xr.Dataset, fig2_slopes: xr.Dataset, fig2_critical: xr.Dataset
) -> Iterator[Claim]:
    symmetric = fig2_slopes.sel(phase="symmetric")
    numerical = symmetric.isel(gamma=0)
    slopes = symmetric.differentiate("gamma").isel(gamma=0) * fig2_slopes.attrs["eta"]
    by_formula = at_K3.differentiate("gamma").isel(gamma=0) * at_K3.attrs["eta"]
    yield number(
        "III A", "R* without decay, 1/√(K(2K−1)), at K = 3", 1 / sqrt(15), 1e-4, (fig2_slopes, numerical.R_own.sel(K=3))
    )
    yield number(
        "III A",
        "Q* = C* without decay, 1/(2K−1), at K = 3",
        1 / 5,
        1e-4,
        (fig2_slopes, numerical.Q_own.sel(K=3)),
        (fig2_slopes, numerical.Q_other.sel(K=3)),
    )
    for symbol, key in (("R", "R_own"), ("Q", "Q_own"), ("C", "Q_other")):
        yield number(
            "Eq. (4)",
            f"Slope of {symbol}* in γ/η at K = 3",
            by_formula[f"{symbol}_symmetric_printed"],
            0.01,
            (at_K3, by_formula[f"{symbol}_symmetric"]),
            (fig2_slopes, slopes[key].sel(K=3)),
        )
    yield number(
        "Eq. (4)", "ε_g* at K = 3", formulas.eps_g_symmetric.sel(K=3), 1e-4, (fig2_slopes, numerical.eps_g.sel(K=3))
    )
    slope = float(slopes.eps_g.sel(K=3))
    yield Claim(
        "III A",
        "ε_g* has no term of first order in γ/η",
        "1e-4",
        [Finding(fig2_slopes, abs(slope) < 1e-4, f"slope {slope:.1e} at K = 3")],
    )

    lambda_gamma, K = slopes.escape_rate / fig2_slopes.attrs["eta"], int(fig2_slopes.K[-1])
    critical = fig2_critical.gamma_max / fig2_critical.attrs["eta"]
    for name, key, values, data, printed, size in (
        ("λ_γ at K = 3", "lambda_gamma", lambda_gamma, fig2_slopes, formulas.lambda_gamma_printed.sel(K=3), 3),
        (f"λ_γ → −π/2, tested at K = {K}", "lambda_gamma", lambda_gamma, fig2_slopes, -pi / 2, K),
        ("γ_max/η at K = 3", "gamma_tilde_max", critical, fig2_critical, formulas.gamma_tilde_max_printed.sel(K=3), 3),
        (f"γ_max/η → 1/(π²K), tested at K = {K}", "gamma_tilde_max", critical, fig2_critical, 1 / (pi**2 * K), K),
    ):
        yield number(
            "III A, Fig. 2", name, printed, 0.01, (formulas, formulas[key].sel(K=size)), (data, values.sel(K=size))
        )
    yield Claim(
        "III A",
        "λ_γ is negative for every K",
        "sign",
        [
            Finding(
                fig2_slopes,
                (lambda_gamma < 0).all(),
                f"{float(lambda_gamma.min()):.3f} to {float(lambda_gamma.max()):.3f}",
            )
        ],
    )
    scaled = (critical * critical.K)[-2:]
    yield Claim(
        "V",
        "At small η, γ_max falls as 1/K for large K",
        "2%",
        [
            Finding(
                fig2_critical,
                abs(scaled[1] / scaled[0] - 1) < 0.02,
                f"K γ_max/η = {listed(scaled, '.4f')} at K = {listed(scaled.K, 'd')}",
            )
        ],
    )


def _trapped(gamma: float, fig3_ode: xr.Dataset, fixed_points: xr.Dataset, simulated: xr.Dataset) -> list[Finding]:
    escape = float(fig3_ode.escape_alpha.sel(gamma=gamma))
    rate = float(fixed_points.escape_rate.sel(phase="symmetric", sigma2=0, gamma=gamma))
    escaped = simulated.escape_alpha.sel(gamma=gamma).notnull()
    never = f"no escape by α = {float(fig3_ode.alpha[-1]):.0f}"
    return [
        Finding(fig3_ode, np.isnan(escape), never if np.isnan(escape) else f"escape at α = {escape:.0f}"),
        Finding(fixed_points, rate < 0, f"escape rate {rate:+.5f}"),
        Finding(simulated, not escaped.any(), f"{int(escaped.sum())} of {escaped.size} replicas escape"),
    ]


def check(
    fig1_ode: xr.Dataset,
    fig2_formulas: xr.Dataset,
    fig2_slopes: xr.Dataset,
    fig2_critical: xr.Dataset,
    fig3_formulas: xr.Dataset,
    fig3_ode: xr.Dataset,
    fixed_points: xr.Dataset,
    trapping_decay: xr.Dataset,
    trapping_monte_carlo: xr.Dataset,
) -> Iterator[Claim]:
    evidence = fig3_ode, fixed_points, trapping_monte_carlo
    yield Claim(
        "III", "Enough decay traps the student for good; tested at γ = 0.009", "no escape", _trapped(0.009, *evidence)
    )
    yield Claim("Fig. 1(b)", "γ = 0.007 traps the student for good", "no escape", _trapped(0.007, *evidence))
    by_formula = trapping_decay.attrs["eta"] * fig2_formulas.gamma_tilde_max.sel(K=3)
    yield number(
        "III A",
        "γ_max at K = 3, η = 0.2",
        0.006,
        0.1,
        (trapping_decay, trapping_decay.gamma_max),
        (fig2_formulas, by_formula),
    )
    yield from _small_eta(fig2_formulas, fig3_formulas, fig2_slopes, fig2_critical)
    yield from _plateau(fig1_ode, fig3_ode, fixed_points)

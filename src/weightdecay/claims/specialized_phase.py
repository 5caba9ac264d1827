"""Saad and Rattray, section III B: where the student ends up."""

from collections.abc import Iterator

import xarray as xr

from ..measures import own_and_other
from .verdict import Claim, Finding, listed, number

PAPER, ORDER = "Saad and Rattray", 2


def check(
    fig2_slopes: xr.Dataset,
    fig3_formulas: xr.Dataset,
    fig3_ode: xr.Dataset,
    fig3_monte_carlo: xr.Dataset,
    fixed_points: xr.Dataset,
) -> Iterator[Claim]:
    final = fig3_ode.isel(alpha=-1).sel(gamma=slice(0.007))
    overlaps, simulated = own_and_other(final), own_and_other(fig3_monte_carlo.isel(alpha=-1)).mean("replica")
    points = fixed_points.sel(phase="specialized", sigma2=0)
    teacher = {"R": 1, "Q": 1, "S": 0, "C": 0}
    shifts = xr.Dataset({symbol: overlaps[symbol] - value for symbol, value in teacher.items()})
    printed = xr.Dataset(
        {symbol: fig3_formulas[f"{symbol}_specialized_printed"] - value for symbol, value in teacher.items()}
    )

    left = float(abs(shifts.sel(gamma=0).to_dataarray()).max())
    yield Claim(
        "III B",
        "Without decay, R and Q tend to 1, and S and C to 0",
        "1e-6",
        [Finding(fig3_ode, left < 1e-6, f"within {left:.0e}")],
    )
    trends = {"ε_g": final.eps_g, "S": overlaps.S, "C": overlaps.C, "1 − R": -shifts.R, "1 − Q": -shifts.Q}
    yield Claim(
        "III, III B",
        "The final ε_g, S and C rise with γ, and R and Q fall",
        "order",
        [
            Finding(fig3_ode, (values.diff("gamma") > 0).all(), f"{name} reaches {float(values[-1]):.3g}")
            for name, values in trends.items()
        ],
    )

    tiny = float(final.gamma[1])
    for symbol, name in zip("RSQC", ("r_a", "s_a", "q_a", "c_a"), strict=True):
        sizes = [abs(values[symbol].sel(gamma=tiny)) * fig3_ode.attrs["eta"] / tiny for values in (printed, shifts)]
        yield number("III B", f"Size of {name} at K = 3", sizes[0], 0.02, (fig3_ode, sizes[1]))
    said = printed.sel(gamma=tiny)
    least = simulated.isel(gamma=0)
    yield Claim(
        "III B",
        "R* = 1 + r_a γ/η and S* = −s_a γ/η, with r_a and s_a positive",
        "sign",
        [
            Finding(
                data,
                (R - 1) * said.R > 0 and S * said.S > 0,
                f"R − 1 = {float(R - 1):.2g}, S = {float(S):.2g} at γ = {float(R.gamma):g}",
            )
            for data, R, S in (
                (fig3_ode, overlaps.R.sel(gamma=tiny), overlaps.S.sel(gamma=tiny)),
                (fig3_monte_carlo, least.R, least.S),
            )
        ],
    )
    low = float(final.gamma[2])
    misses = abs(shifts.sel(gamma=low) + printed.sel(gamma=tiny) * low / tiny).to_dataarray()
    yield Claim(
        "Fig. 3",
        "The predicted overlaps are very accurate at low decay; tested with the signs reversed",
        "0.01",
        [Finding(fig3_ode, misses.max() < 0.01, f"R, Q, S, C are off by {listed(misses, '.1g')} at γ = {low:g}")],
    )
    slow = fig2_slopes.eps_g.sel(phase="specialized", K=3).isel(gamma=-1)
    factor = fig3_formulas.eps_g_specialized.sel(gamma=tiny) * (fig3_formulas.attrs["eta"] / tiny) ** 2
    yield number(
        "Eq. (5)",
        "ε_g* over (γ/η)² at K = 3",
        factor,
        0.01,
        (fig2_slopes, slow * (fig2_slopes.attrs["eta"] / slow.gamma) ** 2),
    )
    yield number(
        "III B",
        "Eq. (5) at γ = 0.005",
        0.0193,
        0.005,
        (fig3_formulas, fig3_formulas.eps_g_specialized.sel(gamma=0.005)),
    )
    yield number(
        "III B",
        "The numerical ε_g* at γ = 0.005",
        0.0169,
        0.05,
        (fig3_ode, final.eps_g.sel(gamma=0.005)),
        (fixed_points, points.eps_g.sel(gamma=0.005)),
    )

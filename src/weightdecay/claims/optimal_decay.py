"""Saad and Rattray, sections IV and V: what the best schedule of decay looks like."""

from collections.abc import Iterator

import xarray as xr

from .verdict import Claim, Finding, number

PAPER, ORDER = "Saad and Rattray", 4


def _between(values: xr.DataArray, start: xr.DataArray | float, stop: xr.DataArray | float) -> xr.DataArray:
    """The values on the intervals whose middles lie in a window."""
    middles = (values.interval_start + values.interval_end) / 2
    return values.where((middles >= start) & (middles <= stop)).dropna("interval")


def _final(errors: xr.DataArray) -> float:
    return float(errors.dropna("alpha")[-1])


def _gain(run: xr.Dataset) -> float:
    return _final(run.eps_g_baseline) / _final(run.eps_g)


def _shortens(data: xr.Dataset, run: xr.Dataset) -> list[Finding]:
    typical = float(_between(run.gamma_opt, 0, run.escape_alpha).median())
    before, after = float(run.escape_alpha_baseline), float(run.escape_alpha)
    return [
        Finding(data, typical > 0, f"median γ on the plateau {typical:.3g}"),
        Finding(data, after < 0.95 * before, f"escape at α = {after:.0f}, against {before:.0f}"),
    ]


def _vanishes(data: xr.Dataset, run: xr.Dataset) -> Finding:
    gamma = abs(run.gamma_opt.dropna("interval"))
    last = float(gamma[-3:].max())
    return Finding(
        data, last < 0.05 * gamma.max(), f"|γ| up to {last:.1g} in the last 3 intervals, from {float(gamma.max()):.2g}"
    )


def _small_rates(data: xr.Dataset) -> Iterator[Claim]:
    runs = [data.isel(point=n) for n in range(3)]
    for run, name in zip(runs, ("realizable", "over-realizable", "noisy"), strict=True):
        early, late = (
            _between(run.gamma_opt, start * run.escape_alpha, stop * run.escape_alpha)
            for start, stop in ((0, 0.25), (0.25, 1))
        )
        yield Claim(
            "IV, V",
            f"At small η, the best γ on the plateau is very small or negative: {name}",
            "γ < 0.01 η",
            [
                Finding(data, values.mean() < 0.01 * data.attrs["eta"], f"mean γ {float(values.mean()):+.2g} in {part}")
                for values, part in ((early, "its first quarter"), (late, "the rest"))
            ],
        )
    yield Claim(
        "IV",
        "At small η, the best γ goes to zero after the plateau; the same three cases",
        "5% of its peak",
        [_vanishes(data, run) for run in runs],
    )


def check(
    small_rate_control: xr.Dataset,
    fig5_control: xr.Dataset,
    fig6_eta: xr.Dataset,
    fig6_control: xr.Dataset,
    optimal_rates: xr.Dataset,
    optimal_rates_control: xr.Dataset,
    late_control: xr.Dataset,
) -> Iterator[Claim]:
    yield from _small_rates(small_rate_control)
    shortens, by = "a positive γ shortens the plateau", "5% sooner"
    yield Claim("Fig. 5", f"At η = 0.7, K = 3, M = 2, {shortens}", by, _shortens(fig5_control, fig5_control))
    yield Claim(
        "Fig. 5(a)",
        "The best γ falls to zero as the error does",
        "5% of its peak",
        [_vanishes(fig5_control, fig5_control)],
    )
    rates = optimal_rates.isel(point=0)
    yield number(
        "IV",
        "The best η without decay, on Fig. 5's plateau",
        0.7,
        0.1,
        (optimal_rates, _between(rates.eta_opt, 0, rates.escape_alpha).median()),
    )
    with_decay, without = _final(fig5_control.eps_g), _final(rates.eps_g)
    yield Claim(
        "IV",
        "Decay can beat the best gradient descent without it",
        "order",
        [
            Finding(fig5_control, with_decay < without, f"ε_g = {with_decay:.2g} with γ(α) at η = 0.7"),
            Finding(optimal_rates, with_decay < without, f"{without:.2g} with the best η(α)"),
        ],
    )
    for point, name in ((1, "realizable learning"), (2, "noisy, over-realizable learning")):
        yield Claim(
            "IV",
            f"In {name} at the best η(α), {shortens}",
            by,
            _shortens(optimal_rates_control, optimal_rates_control.isel(point=point)),
        )

    level = _between(fig6_eta.eta_opt, 0, fig6_eta.escape_alpha).median()
    yield number("Fig. 6(a)", "The best η on the plateau", 1.6, 0.03, (fig6_eta, level))
    yield Claim(
        "Fig. 6(a)",
        "The best η falls towards the end of the window",
        "to below a half",
        [
            Finding(
                fig6_eta, fig6_eta.eta_opt[-1] < level / 2, f"{float(fig6_eta.eta_opt[-1]):.2g} in the last interval"
            )
        ],
    )
    yield Claim("Fig. 6(b)", f"With noise, {shortens}", by, _shortens(fig6_control, fig6_control))
    long = optimal_rates_control.isel(point=3)
    windows = ((fig6_control, fig6_control.attrs["alpha_end"]), (long, float(long.alpha_end)))
    computed = ", ".join(f"ε_g falls by {1 - 1 / _gain(run):.1%} at α = {end:g}" for run, end in windows)
    yield Claim(
        "IV, V",
        "With noise, the best decay gains nothing asymptotically",
        "5% in the longer window",
        [Finding(optimal_rates_control, _gain(long) < 1.05, computed)],
    )

    gains = 1 - (late_control.eps_g / late_control.eps_g_baseline).isel(alpha=-1)
    yield Claim(
        "V",
        "After specialization, a positive decay never helps",
        "5%",
        [
            Finding(
                late_control,
                gain < 0.05,
                f"ε_g falls by {float(gain):z.1%} at K = {int(gain.K)}, M = 2, σ² = {float(gain.sigma2):g}",
            )
            for row in gains
            for gain in row
        ],
    )

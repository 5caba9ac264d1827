"""Saad and Rattray, sections III C and V: a fixed decay with noise, spare units or a finite set."""

import xarray as xr

from ...analysis.measures import mean_and_error
from ..evidence import Evidence
from ..verdict import Finding, Findings, claim, listed, reads
from .symmetric_phase import FIG1, on_plateau

PAPER = "Saad and Rattray"

_Scenario = dict[str, float]
_PLAIN: _Scenario = {"K": 3}
_WIDE: _Scenario = {"K": 5, "M": 3}
_NOISY = {"K": 3, "sigma2": 0.1}
_SPARE = {"K": 3, "M": 2, "sigma2": 0.1}
_HARMS = "γ from 0 to 0.003 raises the final error and delays the escape"
_NEVER_HELPS = "no fixed decay helps in the long run or speeds up learning"
_NOTICEABLE, _WINDOW = 0.01, 8000


def _rises(source: Evidence, values: xr.DataArray, name: str) -> Finding:
    """Return the finding that the values rise strictly from each to the next."""
    return Finding(source, (values[1:].values > values[:-1].values).all(), f"{name} = {listed(values, '.4g')}")


@claim("Fig. 4(a)", f"With noise, {_HARMS}", "order", scenario=_NOISY)
@claim("Fig. 4(b)", f"With K = 5 and M = 3, {_HARMS}", "order", scenario=_WIDE)
@reads("fig4_ode")
def fig4(fig4_ode: Evidence, *, scenario: _Scenario) -> Findings:
    run = fig4_ode.about(scenario, eta=0.2, gamma=[0, 0.001, 0.002, 0.003], until=3000)
    yield _rises(run, run["eps_g"].isel(alpha=-1), "final ε_g")
    yield _rises(run, run["escape_alpha"], "α at escape")


@claim("III C", "With noise, decay slightly raises the error on the plateau; γ = 0 against 0.003", "order")
@reads("fixed_points", "fig4_ode")
def noisy_plateau(fixed_points: Evidence, fig4_ode: Evidence) -> Findings:
    scenario = FIG1 | _NOISY | {"gamma": [0, 0.003]}
    yield _rises(fixed_points, fixed_points.about(scenario)["eps_g"], "ε_g")
    yield _rises(fig4_ode, on_plateau(fig4_ode.about(scenario), "eps_g", 0.7), "ε_g")


def _best_gain(runs: Evidence, values: xr.DataArray, free: xr.DataArray) -> tuple[float, str]:
    """Return the largest share that a decay takes off, as a median over any starts, and where it does so."""
    gains = 1 - values.isel(gamma=slice(1, None)) / free
    typical = gains.median("start_seed") if "start_seed" in gains.dims else gains
    best = gains.isel(typical.argmax(...))
    where = "K = {K}, M = {M}, σ² = {sigma2:g}".format_map(runs.settings) + f", η = {best.eta:g}, γ = {best.gamma:g}"
    spread = f"; {best.min():.0%} to {best.max():.0%} over {best.size} starts" if best.size > 1 else ""
    return float(typical.max()), where + spread


def _never_helps(source: Evidence, what: str, gains: list[tuple[float, str]]) -> Finding:
    """Return the finding that even the largest of these gains is too small to notice."""
    gain, where = max(gains)
    return Finding(
        source, gain < _NOTICEABLE, f"{what} falls by {gain:.1%} ({where})" if gain > 0 else f"{what} never falls"
    )


@claim("V", f"At small η (0.05 and 0.2), {_NEVER_HELPS}", "1%", rates=[0.05, 0.2], more=[_SPARE | {"sigma2": 1}])
@claim("III C", f"At intermediate η (0.5 and 0.7), {_NEVER_HELPS}", "1%", rates=[0.5, 0.7], more=[])
@reads("fixed_decay", "fixed_decay_starts")
def never_helps(
    fixed_decay: Evidence, fixed_decay_starts: Evidence, *, rates: list[float], more: list[_Scenario]
) -> Findings:
    # With noise and a spare unit, the error without decay is still falling at α = 30,000.
    for what, scenarios, until in (("without", [_PLAIN, _WIDE], 30_000), ("with", [_NOISY, _SPARE], 300_000)):
        gains = []
        for scenario in scenarios:
            runs = fixed_decay.about(scenario, eta=rates, gamma=[0, 1e-5, 1e-4, 3e-4, 0.001, 0.003, 0.01], until=until)
            final = runs["eps_g"].isel(alpha=-1) + 1e-13  # smaller errors are rounding
            gains.append(_best_gain(runs, final, final.sel(gamma=0, drop=True)))
        yield _never_helps(fixed_decay, f"{what} noise, the final ε_g", gains)

    gains = []
    for case in (_PLAIN, _NOISY, _SPARE, *more):
        runs = fixed_decay_starts.about(
            case, eta=rates[-1], gamma=[0, 3e-4, 0.003, 0.01], start_seed=[*range(8)], until=_WINDOW
        )
        # Where the plateau outlasts the window without decay, this understates the gain.
        escapes = runs["escape_alpha"].clip(max=_WINDOW)
        gains.append(_best_gain(runs, escapes, escapes.sel(gamma=0, drop=True)))
    yield _never_helps(fixed_decay_starts, "the time to escape", gains)


@claim("V", "Decay may help when examples are drawn again from a fixed set", "3 standard errors")
@reads("recycled_check")
def recycled(recycled_check: Evidence) -> Findings:
    runs = recycled_check.about(K=2, eta=0.5, sigma2=0.1, N=100, train_size=400, gamma=[0, 0.0125], until=2000)
    mean, error = mean_and_error(runs["eps_g"].isel(alpha=-1))
    computed = f"ε_g = {listed(mean)} (± {listed(error, '.1g')}) for γ = {listed(mean.gamma)}"
    yield Finding(runs, mean[0] - mean[1] > 3 * (error**2).sum() ** 0.5, computed)

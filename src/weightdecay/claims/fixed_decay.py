"""Saad and Rattray, sections III C and V: a fixed decay with noise, spare units or a finite set."""

from collections.abc import Iterator

import xarray as xr

from ..measures import mean_and_error
from .verdict import Claim, Finding, listed

PAPER, ORDER = "Saad and Rattray", 3
_NOTICEABLE = 0.01


def _rises(data: xr.Dataset, values: xr.DataArray, name: str) -> Finding:
    return Finding(data, (values.diff("gamma") > 0).all(), f"{name} = {listed(values, '.4g')}")


def _never_helps(data: xr.Dataset, values: xr.DataArray, what: str) -> Finding:
    """The largest relative gain of any decay over none."""
    gains = (1 - values.sel(gamma=values.gamma[1:]) / (values.sel(gamma=0) + 1e-13)).fillna(-1)
    best = gains.isel(gains.argmax(...))
    if best <= 0:
        return Finding(data, True, f"{what} never falls")
    symbols = {"K": "K", "M": "M", "sigma2": "σ²", "eta": "η", "gamma": "γ"}
    scenario = ", ".join(f"{symbol} = {float(best[key]):g}" for key, symbol in symbols.items())
    return Finding(data, best < _NOTICEABLE, f"{what} falls by up to {float(best):.2%} ({scenario})")


def check(
    fig4_ode: xr.Dataset, fixed_points: xr.Dataset, fixed_decay: xr.Dataset, recycled_check: xr.Dataset
) -> Iterator[Claim]:
    for point, where, scenario in ((0, "Fig. 4(a)", "With noise"), (1, "Fig. 4(b)", "With K = 5 and M = 3")):
        run = fig4_ode.isel(point=point)
        findings = [
            _rises(fig4_ode, run.eps_g.isel(alpha=-1), "final ε_g"),
            _rises(fig4_ode, run.escape_alpha, "α at escape"),
        ]
        yield Claim(
            where, f"{scenario}, γ from 0 to 0.003 raises the final error and delays the escape", "order", findings
        )
    plateau = fixed_points.eps_g.sel(phase="symmetric", sigma2=0.1, gamma=[0, 0.003])
    run = fig4_ode.isel(point=0).sel(gamma=[0, 0.003])
    before_escape = run.eps_g.sel(alpha=0.7 * run.escape_alpha, method="nearest")
    yield Claim(
        "III C",
        "With noise, decay slightly raises the error on the plateau; γ = 0 against 0.003",
        "order",
        [_rises(fixed_points, plateau, "ε_g"), _rises(fig4_ode, before_escape, "ε_g")],
    )

    final = fixed_decay.eps_g.isel(alpha=-1)
    for where, name, rates in (
        ("V", "small η (0.05 and 0.2)", slice(0.2)),
        ("III C", "intermediate η (0.5 and 0.7)", slice(0.3, None)),
    ):
        yield Claim(
            where,
            f"At {name}, no fixed decay helps in the long run or speeds up learning",
            "1%",
            [
                _never_helps(
                    fixed_decay, final.sel(eta=rates, point=final.sigma2 == 0), "without noise, the final ε_g"
                ),
                _never_helps(fixed_decay, final.sel(eta=rates, point=final.sigma2 > 0), "with noise, the final ε_g"),
                _never_helps(fixed_decay, fixed_decay.escape_alpha.sel(eta=rates), "the time to escape"),
            ],
        )

    mean, error = mean_and_error(recycled_check.eps_g.isel(alpha=-1))
    computed = f"ε_g = {listed(mean)} (± {listed(error, '.1g')}) for γ = {listed(mean.gamma)}"
    yield Claim(
        "V",
        "Decay may help when examples are drawn again from a fixed set",
        "3 standard errors",
        [Finding(recycled_check, mean[0] - mean[-1] > 3 * (error**2).sum() ** 0.5, computed)],
    )

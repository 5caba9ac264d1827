"""Saad and Rattray, sections IV and V: what the best schedule of decay looks like."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from ..evidence import ANY, Evidence, NotChecked
from ..verdict import Finding, Findings, Values, claim, escaped, number, reads

PAPER = "Saad and Rattray"

# The paper gives neither windows nor bounds, so these are ours.
FIG5 = {"K": 3, "M": 2, "eta": 0.7, "alpha_end": 600, "bounds": {"gamma": [-0.1, 0.1], "eta": [0, 4]}}
FIG6 = {"K": 2, "sigma2": 0.01, "alpha_end": 300, "bounds": {"gamma": [-0.2, 0.2], "eta": [0, 4]}}
_SMALL_RATES = {
    "realizable": {"K": 2, "eta": 0.2, "alpha_end": 1600},
    "over-realizable": {"K": 3, "M": 2, "eta": 0.2, "alpha_end": 2100},
    "noisy": {"K": 2, "eta": 0.2, "sigma2": 0.01, "alpha_end": 1600},
}
_TINY_OR_NEGATIVE = "At small η, the best γ on the plateau is very small or negative: "
_SHORTENS = "a positive γ shortens the plateau"


def _best_rate(rates: Evidence, scenario: Mapping[str, Any]) -> Evidence:
    """Return the run that optimised the learning rate for this scenario."""
    return rates.about(scenario, eta=ANY, controls=("eta",))


def _at_best_rate(control: Evidence, rates: Evidence, scenario: Mapping[str, Any]) -> Evidence:
    """Return the run that optimised the decay on top of that best learning rate."""
    _best_rate(rates, scenario)
    return control.about(scenario, eta={"from": rates.name})


def _on_plateau(run: Evidence, variable: str, start: float = 0, stop: float = 1) -> xr.DataArray:
    """Return a schedule's values on the intervals between two shares of the time to escape."""
    values = run[variable]
    shares = (values.interval_start + values.interval_end) / 2 / escaped(run)
    if not (inside := (shares >= start) & (shares <= stop)).any():
        raise NotChecked(f"{run.name} has too few intervals on the plateau")
    return values[inside]


def _gain(run: Evidence) -> xr.DataArray:
    """Return the share of the final error that the schedule takes away."""
    end = run.settings["alpha_end"]
    if end not in run["eps_g"].alpha:
        raise NotChecked(f"{run.name} does not record the end of its window")
    return 1 - (run["eps_g"] / run["eps_g_baseline"]).sel(alpha=end)


def _shortens(run: Evidence) -> Findings:
    """Yield the findings that the decay is positive on the plateau, and that it brings the escape forward."""
    typical, before, after = _on_plateau(run, "gamma_opt").median(), run["escape_alpha_baseline"], escaped(run)
    yield Finding(run, typical > 0, f"median γ on the plateau {typical:.3g}")
    yield Finding(run, after < 0.95 * before, f"escape at α = {after:.0f}, against {before:.0f}")


def _vanishes(run: Evidence) -> Finding:
    """Return the finding that the decay has nearly gone by the end of the window."""
    gamma = abs(run["gamma_opt"])
    last, peak = gamma[-3:].max(), gamma.max()
    return Finding(run, last < 0.05 * peak, f"|γ| up to {last:.1g} in the last 3 intervals, from {peak:.2g}")


@claim("IV, V", _TINY_OR_NEGATIVE + "realizable", "γ < 0.01 η", case="realizable")
@claim("IV, V", _TINY_OR_NEGATIVE + "over-realizable", "γ < 0.01 η", case="over-realizable")
@claim("IV, V", _TINY_OR_NEGATIVE + "noisy", "γ < 0.01 η", case="noisy")
@reads("small_rate_control")
def small_rate_plateau(small_rate_control: Evidence, *, case: str) -> Findings:
    run = small_rate_control.about(_SMALL_RATES[case])
    for part, shares in {"its first quarter": (0, 0.25), "the rest": (0.25, 1)}.items():
        mean = _on_plateau(run, "gamma_opt", *shares).mean()
        yield Finding(run, mean < 0.01 * run.settings["eta"], f"mean γ {mean:+.2g} in {part}")


@claim("IV", "At small η, the best γ goes to zero after the plateau; the same three cases", "5% of its peak")
@reads("small_rate_control")
def small_rate_end(small_rate_control: Evidence) -> Findings:
    yield from (_vanishes(small_rate_control.about(scenario)) for scenario in _SMALL_RATES.values())


@claim("Fig. 5", f"At η = 0.7, K = 3, M = 2, {_SHORTENS}", "5% sooner")
@reads("fig5_control")
def fig5_plateau(fig5_control: Evidence) -> Findings:
    yield from _shortens(fig5_control.about(FIG5))


@claim("Fig. 5(a)", "The best γ falls to zero as the error does", "5% of its peak")
@reads("fig5_control")
def fig5_end(fig5_control: Evidence) -> Findings:
    yield _vanishes(fig5_control.about(FIG5))


@number("IV", "The best η without decay, on Fig. 5's plateau", 0.7, 0.1)
@reads("optimal_rates")
def fig5_rate(optimal_rates: Evidence) -> Values:
    yield optimal_rates, _on_plateau(_best_rate(optimal_rates, FIG5), "eta_opt").median()


@claim("IV", "Decay can beat the best gradient descent without it", "order")
@reads("fig5_control", "optimal_rates")
def beats_descent(fig5_control: Evidence, optimal_rates: Evidence) -> Findings:
    decayed = fig5_control.about(FIG5, until=600)["eps_g"][-1]
    free = optimal_rates.about(FIG5, eta=ANY, controls=("eta",), until=600)["eps_g"][-1]
    yield Finding(fig5_control, decayed < free, f"ε_g = {decayed:.2g} with γ(α) at η = 0.7")
    yield Finding(optimal_rates, decayed < free, f"{free:.2g} with the best η(α)")


@claim("IV", f"In realizable learning at the best η(α), {_SHORTENS}", "5% sooner", case=FIG6 | {"sigma2": 0})
@claim(
    "IV", f"In noisy, over-realizable learning at the best η(α), {_SHORTENS}", "5% sooner", case=FIG5 | {"sigma2": 0.01}
)
@reads("optimal_rates_control", "optimal_rates")
def other_plateaus(optimal_rates_control: Evidence, optimal_rates: Evidence, *, case: Mapping[str, Any]) -> Findings:
    yield from _shortens(_at_best_rate(optimal_rates_control, optimal_rates, case))


@number("Fig. 6(a)", "The best η on the plateau", 1.6, 0.03)
@reads("fig6_eta")
def fig6_rate(fig6_eta: Evidence) -> Values:
    yield fig6_eta, _on_plateau(_best_rate(fig6_eta, FIG6), "eta_opt").median()


@claim("Fig. 6(a)", "The best η falls towards the end of the window", "to below a half")
@reads("fig6_eta")
def fig6_annealing(fig6_eta: Evidence) -> Findings:
    run = _best_rate(fig6_eta, FIG6)
    last = run["eta_opt"][-1]
    yield Finding(run, last < _on_plateau(run, "eta_opt").median() / 2, f"{last:.2g} in the last interval")


@claim("Fig. 6(b)", f"With noise, {_SHORTENS}", "5% sooner")
@reads("fig6_control", "fig6_eta")
def fig6_plateau(fig6_control: Evidence, fig6_eta: Evidence) -> Findings:
    yield from _shortens(_at_best_rate(fig6_control, fig6_eta, FIG6))


@claim("IV, V", "With noise, the best decay gains nothing asymptotically", "5% in the longer window")
@reads("fig6_control", "fig6_eta", "optimal_rates_control", "optimal_rates")
def no_lasting_gain(
    fig6_control: Evidence, fig6_eta: Evidence, optimal_rates_control: Evidence, optimal_rates: Evidence
) -> Findings:
    short = _gain(_at_best_rate(fig6_control, fig6_eta, FIG6))
    long = _gain(_at_best_rate(optimal_rates_control, optimal_rates, FIG6 | {"alpha_end": 1500}))
    computed = f"ε_g falls by {short:.1%} at α = {short.alpha:g}, and by {long:.1%} at α = {long.alpha:g}"
    yield Finding(optimal_rates_control, long < 0.05, computed)


@claim("V", "After specialization, a positive decay never helps", "5%")
@reads("late_control")
def after_specialization(late_control: Evidence) -> Findings:
    late = {"M": 2, "eta": 0.7, "start": "near_teacher", "start_scale": 0.3, "alpha_end": 100}
    for K, sigma2 in ((2, 0), (2, 0.01), (3, 0), (3, 0.01)):
        gain = _gain(late_control.about(late, K=K, sigma2=sigma2, bounds={"gamma": [0, 0.1]}))
        yield Finding(late_control, gain < 0.05, f"ε_g falls by {float(gain):z.1%} at K = {K}, M = 2, σ² = {sigma2}")

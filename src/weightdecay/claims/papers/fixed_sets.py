"""Krogh and Hertz, sections 3 to 5: the linear perceptron, and the extension to non-linear networks."""

import numpy as np

from ...analysis.measures import best_decay, mean_and_error
from ..evidence import Evidence, at_least
from ..verdict import Finding, Findings, claim, listed, reads

PAPER = "Krogh and Hertz"

_VALLEY = {"alpha": 0.5, "w2": 1, "time": [5e5, 1e6, 1e8]}  # half of the directions are never seen
_SCAN = {"alpha": [0.5, 1, 2], "decay": [n / 100 for n in range(101)], "sigma2": 0.2}
_COMMITTEE, _WEIGHTS = {"K": 2, "N": 10, "start": "random"}, 20
_FEW, _MANY = [2, 5, 10, 15, 18], [22, 25, 30, 40, 60]  # examples, against those weights
_QUIET = {
    "N": 10, "p": 100, "sigma2": 1e-5, "relative_decay": True, "decay": [0, 0.25, 0.5, 1, 1.5, 2.5],
    "replicas": at_least(100),
}  # fmt: skip


@claim("3", "Without decay, weights outside the examples' span never change", "1e-9")
@reads("perceptron_valley")
def valley_is_flat(perceptron_valley: Evidence) -> Findings:
    F = perceptron_valley.about(_VALLEY, decay=0)["F"]
    drift = abs(F - F.isel(time=0)).max()
    yield Finding(perceptron_valley, drift < 1e-9, f"F changes by {drift:.0e} from the first time to the last")


@claim("3", "With decay they fall as exp(−λt)", "3 standard errors")
@reads("perceptron_valley")
def valley_decays(perceptron_valley: Evidence) -> Findings:
    F = perceptron_valley.about(_VALLEY, decay=1e-6)["F"]
    # What is left of the start is independent of the teacher, so its square adds to F.
    left, error = mean_and_error(F.isel(time=slice(-1)) - F.isel(time=-1, drop=True))
    predicted = 0.5 * np.exp(-2e-6 * left.time)
    computed = f"they add {listed(left)} to F, for a predicted {listed(predicted)}"
    yield Finding(perceptron_valley, (abs(left - predicted) < 3 * error).all(), computed)


@claim("3", "An infinitesimal decay picks the solution of least norm, which is better on average", "3 standard errors")
@reads("perceptron_valley")
def least_norm(perceptron_valley: Evidence) -> Findings:
    run = perceptron_valley.about(_VALLEY, decay=[0, 1e-6], time=1e8)
    (free, mean), (_, error) = mean_and_error(run["F"])
    yield Finding(run, abs(mean - 0.5) < 3 * error, f"F = {mean:.3f}, and (1 − α)u² = 0.5 for the least norm")
    yield Finding(run, free > mean + 3 * error, f"F = {free:.3f} without decay")


@claim("Eq. (17)", "The best λ is σ²/u², whatever α", "5%")
@reads("perceptron_decays")
def best_linear_decay(perceptron_decays: Evidence) -> Findings:
    run = perceptron_decays.about(_SCAN, u2=[0.5, 1, 2])
    ratios = run["F"].idxmin("decay") * run["F"].u2 / run.settings["sigma2"]
    computed = f"{ratios.min():.2f} to {ratios.max():.2f} times that, over α and u²"
    yield Finding(run, (abs(ratios - 1) < 0.05).all(), computed)


@claim("4", "The best λ does not depend on the spectrum of the inputs", "15%")
@reads("perceptron_correlated")
def correlated_inputs(perceptron_correlated: Evidence) -> Findings:
    run = perceptron_correlated.about(_SCAN, input_correlation=at_least(0.5), replicas=at_least(100))
    ratios = run["F_mean"].idxmin("decay") / run.settings["sigma2"]
    computed = f"{listed(ratios)} times σ²/u² at α = {listed(ratios.alpha)}, for correlated inputs"
    yield Finding(run, (abs(ratios - 1) < 0.15).all(), computed)


@claim("Fig. 1", "Near α = 1, λ = σ² = 0.2 improves dramatically on λ = 0", "a factor of 2")
@reads("perceptron_theory", "perceptron_monte_carlo")
def peak_removed(perceptron_theory: Evidence, perceptron_monte_carlo: Evidence) -> Findings:
    for source, variable in ((perceptron_theory, "F"), (perceptron_monte_carlo, "F_mean")):
        decayed, free = (source.about(alpha=0.85, sigma2=0.2, decay=decay)[variable] for decay in (0.2, 0))
        yield Finding(source, 2 * decayed < free, f"F = {decayed:.2f} against {free:.2f} at α = 0.85")


# That the rank is at most min(p, W) is algebra. That training ends where it is no lower can fail.
@claim("Eq. (20)", "Training ends in a valley of W − p dimensions, or for p > W in a simple minimum", "95% of networks")
@reads("nonlinear_rank")
def rank(nonlinear_rank: Evidence) -> Findings:
    for sizes, name in ((_FEW, "p"), (_MANY, "W")):
        ranks = nonlinear_rank.about(_COMMITTEE, p=sizes, decay=0)["rank"]
        full = ranks == np.minimum(ranks.p, _WEIGHTS)
        yield Finding(nonlinear_rank, full.mean() >= 0.95, f"the rank is {name} in {int(full.sum())} of {full.size}")


@claim("5", "Good generalization should not be expected for p < W", "a factor of 100")
@reads("nonlinear_rank")
def too_few_examples(nonlinear_rank: Evidence) -> Findings:
    F = nonlinear_rank.about(_COMMITTEE, p=[*_FEW, 60], decay=1e-4)["F"].median("replica")
    computed = f"median F is at least {F[:-1].min():.2g} there, and {F[-1]:.1g} at p = 60"
    yield Finding(nonlinear_rank, F[:-1].min() > 100 * F[-1], computed)


@claim("5", "A small decay picks a point of smaller norm in the valley", "95% of networks")
@reads("nonlinear_rank")
def smaller_norm(nonlinear_rank: Evidence) -> Findings:
    smaller = nonlinear_rank.about(_COMMITTEE, p=_FEW, decay=[0, 1e-4])["w2"].diff("decay") < 0
    yield Finding(nonlinear_rank, smaller.mean() >= 0.95, f"in {int(smaller.sum())} of {smaller.size} networks")


@claim("5", "With small noise, some decay improves a non-linear network too", "3 standard errors")
@reads("nonlinear_decay")
def nonlinear_gain(nonlinear_decay: Evidence) -> Findings:
    for K in (1, 2):
        F = nonlinear_decay.about(_QUIET, K=K)["F"]
        free = F.sel(decay=0, drop=True)
        gain, error = mean_and_error((free - F) / free.mean() / F.sigma2)
        computed = f"F falls by up to {gain.max():.2g} σ² of itself at K = {K}"
        yield Finding(nonlinear_decay, (gain > 3 * error).any(), computed)


@claim("5", "As the noise vanishes, the best λ is σ²/u² there too", "a factor of 10 for the order; 3 standard errors")
@reads("nonlinear_decay")
def best_nonlinear_decay(nonlinear_decay: Evidence) -> Findings:
    best = {K: best_decay(nonlinear_decay.about(_QUIET, K=K)["F"]) for K in (1, 2)}
    yield Finding(nonlinear_decay, all(0.1 < ratio < 10 for ratio, _ in best.values()), "of that order")
    for K, (ratio, error) in best.items():
        yield Finding(nonlinear_decay, abs(ratio - 1) < 3 * error, f"{ratio:.2f} ± {error:.2f} times it at K = {K}")

"""Krogh and Hertz, sections 3 to 5: the linear perceptron, and the extension to non-linear networks."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ..measures import best_decay, mean_and_error
from .verdict import Claim, Finding, listed

PAPER, ORDER = "Krogh and Hertz", 5


def _valley(data: xr.Dataset) -> Iterator[Claim]:
    free, decayed = data.F.isel(decay=0), data.F.isel(decay=-1)
    drift = float(abs(free - free.isel(time=0)).max())
    yield Claim(
        "3",
        "Without decay, weights outside the examples' span never change",
        "1e-9",
        [Finding(data, drift < 1e-9, f"F changes by {drift:.0e} from the first time to the last")],
    )
    # What is left of the start is independent of the teacher, so its square adds to F.
    left, error = mean_and_error(decayed.isel(time=slice(-1)) - decayed.isel(time=-1))
    unseen = 1 - data.attrs["alpha"]
    predicted = unseen * data.attrs["w2"] * np.exp(-2 * left.decay * left.time)
    yield Claim(
        "3",
        "With decay they fall as exp(−λt)",
        "3 standard errors",
        [
            Finding(
                data,
                (abs(left - predicted) < 3 * error).all(),
                f"they add {listed(left)} to F, for a predicted {listed(predicted)}",
            )
        ],
    )
    mean, error = mean_and_error(decayed.isel(time=-1))
    least = unseen * data.attrs["u2"]
    yield Claim(
        "3",
        "An infinitesimal decay picks the solution of least norm, which is better on average",
        "3 standard errors",
        [
            Finding(
                data,
                abs(mean - least) < 3 * error,
                f"F = {float(mean):.3f}, and (1 − α)u² = {least:g} for the least norm",
            ),
            Finding(data, free.mean() > mean + 3 * error, f"F = {float(free.mean()):.3f} without decay"),
        ],
    )


def _noise(theory: xr.Dataset, simulated: xr.Dataset, decays: xr.Dataset, correlated: xr.Dataset) -> Iterator[Claim]:
    ratios = decays.F.idxmin("decay") * decays.u2 / decays.attrs["sigma2"]
    yield Claim(
        "Eq. (17)",
        "The best λ is σ²/u², whatever α",
        "5%",
        [
            Finding(
                decays,
                (abs(ratios - 1) < 0.05).all(),
                f"{float(ratios.min()):.2f} to {float(ratios.max()):.2f} times that, over α and u²",
            )
        ],
    )
    ratios = correlated.F_mean.idxmin("decay") * correlated.attrs["u2"] / correlated.attrs["sigma2"]
    yield Claim(
        "4",
        "The best λ does not depend on the spectrum of the inputs",
        "15%",
        [
            Finding(
                correlated,
                (abs(ratios - 1) < 0.15).all(),
                f"{listed(ratios)} times σ²/u² at α = {listed(ratios.alpha)}, for correlated inputs",
            )
        ],
    )
    yield Claim(
        "Fig. 1",
        "Near α = 1, λ = σ² = 0.2 improves dramatically on λ = 0",
        "a factor of 2",
        [
            Finding(data, 2 * F[0] < F[1], f"F = {float(F[0]):.2f} against {float(F[1]):.2f} at α = 0.85")
            for data, F in ((theory, theory.F.sel(alpha=0.85)), (simulated, simulated.F_mean.sel(alpha=0.85)))
        ],
    )


def _nonlinear(ranks: xr.Dataset, noisy: xr.Dataset) -> Iterator[Claim]:
    W = ranks.attrs["K"] * ranks.attrs["N"]
    excess = ranks["rank"] - np.minimum(ranks.p, W)
    yield Claim(
        "Eq. (20)",
        "The rank is at most min(p, W)",
        "exact",
        [
            Finding(
                ranks,
                (excess <= 0).all(),
                f"above in {int((excess > 0).sum())} and equal in {int((excess == 0).sum())} of {excess.size} runs",
            )
        ],
    )
    F = ranks.F.isel(decay=-1).median("replica")
    few = F.sel(p=slice(W - 1))
    yield Claim(
        "5",
        "Good generalization should not be expected for p < W",
        "a factor of 100",
        [
            Finding(
                ranks,
                few.min() > 100 * F[-1],
                f"median F is at least {float(few.min()):.2g} there, and {float(F[-1]):.1g} at p = {int(F.p[-1])}",
            )
        ],
    )
    norms = ranks.w2.sel(p=slice(W - 1))
    smaller = norms.isel(decay=-1) < norms.isel(decay=0)
    yield Claim(
        "5",
        "A small decay picks a point of smaller norm in the valley",
        "95% of networks",
        [Finding(ranks, smaller.mean() >= 0.95, f"in {int(smaller.sum())} of {smaller.size} networks")],
    )

    quiet = noisy.F.isel(sigma2=0)
    gains, errors = mean_and_error((quiet.sel(decay=0) - quiet) / quiet.sel(decay=0).mean("replica") / quiet.sigma2)
    yield Claim(
        "5",
        "With small noise, some decay improves a non-linear network too",
        "3 standard errors",
        [
            Finding(
                noisy,
                (gain > 3 * error).any(),
                f"F falls by up to {float(gain.max()):.2g} σ² of itself at K = {int(gain.K)}",
            )
            for gain, error in zip(gains, errors, strict=True)
        ],
    )
    best = {int(F.K): best_decay(F) for F in quiet}
    lowest, highest = min(best.values())[0], max(best.values())[0]
    yield Claim(
        "5",
        "As the noise vanishes, the best λ is σ²/u² there too",
        "a factor of 10 for the order; 3 standard errors",
        [
            Finding(noisy, lowest > 0.1 and highest < 10, "of that order"),
            *(
                Finding(noisy, abs(ratio - 1) < 3 * error, f"{ratio:.2f} ± {error:.2f} times it at K = {K}")
                for K, (ratio, error) in best.items()
            ),
        ],
    )


def check(
    perceptron_valley: xr.Dataset,
    perceptron_theory: xr.Dataset,
    perceptron_monte_carlo: xr.Dataset,
    perceptron_decays: xr.Dataset,
    perceptron_correlated: xr.Dataset,
    nonlinear_rank: xr.Dataset,
    nonlinear_decay: xr.Dataset,
) -> Iterator[Claim]:
    yield from _valley(perceptron_valley)
    yield from _noise(perceptron_theory, perceptron_monte_carlo, perceptron_decays, perceptron_correlated)
    yield from _nonlinear(nonlinear_rank, nonlinear_decay)

"""Krogh and Hertz, section 6: NETtalk."""

import xarray as xr

from ...analysis.measures import mean_and_error
from ..evidence import ANY, Evidence
from ..verdict import Finding, Findings, Values, claim, listed, number, reads

PAPER = "Krogh and Hertz"

_SEEDS = [0, 1, 2, 3, 4]


def _gain(sizes: Evidence, variable: str) -> xr.DataArray:
    """Return the relative gain from decay. The two runs of a seed share their words, so they are paired."""
    errors = sizes.about(words=[400, 700, 1000, 2000, 3000, 4000, 5000], decay=[0, 8e-5], seed=_SEEDS)[variable]
    return 1 - errors.isel(decay=1) / errors.isel(decay=0)


@number("6", "Number of weights", 8400, 0.01, variable="weights")
@number("6", "Words in the corpus", 20000, 0.02, variable="corpus_words")
@reads("nettalk_sizes")
def counts(nettalk_sizes: Evidence, *, variable: str) -> Values:
    yield nettalk_sizes, nettalk_sizes.about(epochs=ANY, test_words=ANY)[variable]


@claim("6, Fig. 2", "λ = 0.00008 lowers the final squared error", "2 standard errors", of="final_squared_error")
@claim("6, Fig. 2", "λ = 0.00008 lowers the lowest squared error seen", "2 standard errors", of="lowest_squared_error")
@claim("6, Fig. 2", "λ = 0.00008 lowers the final error rate", "2 standard errors", of="final_error_rate")
@reads("nettalk_sizes")
def lowers(nettalk_sizes: Evidence, *, of: str) -> Findings:
    for gain, error in zip(*mean_and_error(_gain(nettalk_sizes, of), "seed"), strict=True):
        yield Finding(nettalk_sizes, gain > 2 * error, f"{gain:.1%} at {gain.words:d} words")


@claim("6", "The error rate gains less, in relative terms, than the squared error", "order")
@reads("nettalk_sizes")
def rate_gains_less(nettalk_sizes: Evidence) -> Findings:
    squared, rate = (_gain(nettalk_sizes, f"final_{name}").mean() for name in ("squared_error", "error_rate"))
    yield Finding(nettalk_sizes, rate < squared, f"{rate:.1%} against {squared:.1%}, on average")


@claim("6", "λ = 0.00005 and 0.0001 give basically the same curves", "5%")
@reads("nettalk_sizes", "nettalk_decays")
def other_decays(nettalk_sizes: Evidence, nettalk_decays: Evidence) -> Findings:
    def error(source: Evidence, decay: float) -> xr.DataArray:
        return source.about(words=[400, 1000, 3000], decay=decay, seed=_SEEDS)["final_squared_error"].mean("seed")

    for decay in (5e-5, 1e-4):
        change = error(nettalk_decays, decay) / error(nettalk_sizes, 8e-5) - 1
        yield Finding(nettalk_decays, abs(change).max() < 0.05, f"{listed(change, '+.1%')} at λ = {decay:.5f}")

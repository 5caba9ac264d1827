"""Krogh and Hertz, section 6: NETtalk."""

from collections.abc import Iterator

import xarray as xr

from ..measures import mean_and_error
from .verdict import Claim, Finding, listed, number

PAPER, ORDER = "Krogh and Hertz", 6


def _gain(errors: xr.DataArray) -> xr.DataArray:
    """The relative gain from decay. The two runs of a seed share their words, so they are paired."""
    return 1 - errors.isel(decay=-1) / errors.isel(decay=0)


def _lowers(data: xr.Dataset, variable: str) -> list[Finding]:
    mean, error = mean_and_error(_gain(data[variable]), "seed")
    return [
        Finding(data, gain > 2 * spread, f"{float(gain):.1%} at {int(gain.words)} words")
        for gain, spread in zip(mean, error, strict=True)
    ]


def check(nettalk_sizes: xr.Dataset, nettalk_decays: xr.Dataset) -> Iterator[Claim]:
    yield number("6", "Number of weights", 8400, 0.01, (nettalk_sizes, nettalk_sizes.weights.max()))
    yield number("6", "Words in the corpus", 20000, 0.02, (nettalk_sizes, nettalk_sizes.corpus_words.max()))
    for variable, name in (
        ("final_squared_error", "the final squared error"),
        ("lowest_squared_error", "the lowest squared error seen"),
        ("final_error_rate", "the final error rate"),
    ):
        yield Claim("6, Fig. 2", f"λ = 0.00008 lowers {name}", "2 standard errors", _lowers(nettalk_sizes, variable))
    squared, rate = (float(_gain(nettalk_sizes[f"final_{name}"]).mean()) for name in ("squared_error", "error_rate"))
    yield Claim(
        "6",
        "The error rate gains less, in relative terms, than the squared error",
        "order",
        [Finding(nettalk_sizes, rate < squared, f"{rate:.1%} against {squared:.1%}, on average")],
    )
    usual = nettalk_sizes.final_squared_error.isel(decay=-1, drop=True).mean("seed")
    changes = nettalk_decays.final_squared_error.mean("seed") / usual - 1
    yield Claim(
        "6",
        "λ = 0.00005 and 0.0001 give basically the same curves",
        "5%",
        [
            Finding(
                nettalk_decays, abs(change).max() < 0.05, f"{listed(change, '+.1%')} at λ = {float(change.decay):.5f}"
            )
            for change in changes.transpose("decay", ...)
        ],
    )

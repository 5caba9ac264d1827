"""The mean of independent samples, with its standard error."""

import numpy as np


def mean_and_error(samples: np.ndarray, axis: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean along an axis and its standard error, s/√n.

    A NaN is not skipped, since that would bias both. The error of a single sample is NaN.
    """
    count = samples.shape[axis]
    with np.errstate(invalid="ignore", over="ignore"):
        mean = samples.mean(axis)
        return mean, samples.std(axis, ddof=1) / np.sqrt(count) if count > 1 else np.full_like(mean, np.nan)

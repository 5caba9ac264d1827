"""Which of a point's variables are kept: any of its outputs, or their statistics over replicas."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ...averaging import mean_and_error
from ...settings.run import Output
from ..batch import Batch

_STATISTICS = {"mean": "mean over replicas", "sem": "standard error of the mean over replicas"}


def on_offer(outputs: Mapping[str, Output]) -> dict[str, Output]:
    """Return all that `keep` can name: the outputs, and the mean and standard error of those with replicas."""
    statistics = {
        f"{name}_{suffix}": Output(output.dims[1:], f"{output.long_name}: {meaning}")
        for name, output in outputs.items()
        if output.dims[:1] == ("replica",)
        for suffix, meaning in _STATISTICS.items()
    }
    return {**outputs, **statistics}


def kept_outputs(outputs: Mapping[str, Output], keep: Sequence[str] | None) -> Mapping[str, Output]:
    """Return the variables that are kept. `status` always is, and so are the coordinates of any that are."""
    if keep is None:
        return outputs
    offered = on_offer(outputs)
    dims = {dim for name in keep if name in offered for dim in offered[name].dims}
    return {
        name: output
        for name, output in offered.items()
        if name in keep or name == "status" or (output.is_coordinate and dims.issuperset(output.dims))
    }


def stored_names(outputs: Mapping[str, Output], kept: Iterable[str]) -> frozenset[str]:
    """Return the outputs to store. For a mean or an error these are its replicas, so that more can be added."""
    return frozenset(name if name in outputs else name.rpartition("_")[0] for name in kept)


def _kept_array(arrays: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    """Return one kept variable of a batch, computing it if it is a statistic over replicas."""
    if name == "status":  # of a point, the highest among its replicas
        return arrays[name].reshape(len(arrays[name]), -1).max(axis=1)
    if name in arrays:
        return arrays[name]
    source, _, statistic = name.rpartition("_")
    # A point at a time, so that the order of the sums does not depend on the batch.
    means, errors = zip(*map(mean_and_error, arrays[source]), strict=True)
    return np.array(means if statistic == "mean" else errors)


def kept_part(batch: Batch, kept: Iterable[str]) -> Batch:
    """Return the kept variables of a batch of whole points, which must hold their `stored_names`."""
    return batch._replace(arrays={name: _kept_array(batch.arrays, name) for name in kept})

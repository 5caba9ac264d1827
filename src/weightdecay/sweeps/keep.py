"""Which of a point's variables are kept: any of its outputs, or their statistics over replicas."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..spec.run import Output, Result

_STATISTICS = {"mean": "mean over replicas", "sem": "standard error of the mean over replicas"}


def on_offer(outputs: Mapping[str, Output]) -> dict[str, Output]:
    statistics = {
        f"{name}_{suffix}": Output(output.dims[1:], f"{output.long_name}: {meaning}")
        for name, output in outputs.items()
        if output.dims[:1] == ("replica",)
        for suffix, meaning in _STATISTICS.items()
    }
    return {**outputs, **statistics}


def kept_outputs(outputs: Mapping[str, Output], keep: Sequence[str] | None) -> Mapping[str, Output]:
    """`status` always stays, and so do the labels of what stays."""
    if keep is None:
        return outputs
    offered = on_offer(outputs)
    dims = {dim for name in keep if name in offered for dim in offered[name].dims}
    return {
        name: output
        for name, output in offered.items()
        if name in keep or name == "status" or (output.is_coordinate and dims.issuperset(output.dims))
    }


def kept_value(result: Result, name: str) -> np.ndarray:
    if name in result:
        return np.array(result[name], float)  # a copy, which lets go of the solver's larger array
    source, _, statistic = name.rpartition("_")
    replicas = np.asarray(result[source])
    if statistic == "mean":
        return replicas.mean(axis=0)
    if len(replicas) == 1:
        return np.full(replicas.shape[1:], np.nan)
    return replicas.std(axis=0, ddof=1) / np.sqrt(len(replicas))

"""Settings that come from another experiment's result: `{from: NAME}`, perhaps with `at`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...settings.base import SettingsError, suggestion
from ...settings.rates import RATES
from ...settings.run import Result, Run, Status
from ...settings.scenario import Scenario
from ...settings.schedule import Schedule

# For each setting that can refer to a result, the variables that it needs there.
NEEDS = {**{rate: (f"{rate}_opt",) for rate in RATES}, "start": ("Q", "R", "T")}

# What stands in for a reference while the other settings are checked and the cost is estimated.
PLACEHOLDERS = {**{name: rate.bounds[1] / 4 for name, rate in RATES.items()}, "start": "random"}


class Reference(NamedTuple):
    """A setting that is taken from the result of another experiment."""

    experiment: str
    at: tuple[tuple[str, Any], ...]  # picks a point of its sweep

    def plain(self) -> dict[str, Any]:
        """Return the reference as a config would write it."""
        return {"from": self.experiment, **({"at": dict(self.at)} if self.at else {})}


def is_reference(value: Any) -> bool:
    return isinstance(value, Mapping) and "from" in value


def _parse_pick(axis: Any, value: Any) -> Any:
    """Return a value under `at` in its usual form. An activation is sampled here, once, and not for every point."""
    if axis in ("activation", "teacher_activation"):
        return Scenario.validate_one(axis, value)
    return np.asarray(value).tolist() if hasattr(value, "__array__") else value


def parse_reference(key: str, value: Mapping[str, Any]) -> Reference:
    """Return the checked reference that stands in place of the setting `key`."""
    if key not in NEEDS:
        raise SettingsError(f"{key}: cannot come from another experiment; only {', '.join(NEEDS)} can")
    for unknown in value.keys() - {"from", "at"}:
        raise SettingsError(f"{key}: {unknown}: unknown key; {suggestion(unknown, ['from', 'at'])}")
    at = value.get("at", {})
    if not isinstance(at, Mapping):
        raise SettingsError(f"{key}: at: should give a value for each swept setting, such as {{sigma2: 0.1}}")
    return Reference(str(value["from"]), tuple((str(axis), _parse_pick(axis, pick)) for axis, pick in at.items()))


def inherits_weights(run: Run) -> bool:
    """Say whether a start from another experiment brings its output weights along."""
    return vars(run)["v0"] is None


def needs(key: str, source: Run, run: Run) -> list[str]:
    """Return the variables of the source's result that the run takes for its setting `key`."""
    return [*NEEDS[key], *["v"] * (key == "start" and "v" in source.outputs() and inherits_weights(run))]


def settings_from(key: str, result: Result, run: Run) -> dict[str, Any] | None:
    """Return the settings that a reference under `key` stands for, or None if the source has failed."""
    if result["status"] != Status.SUCCESS:
        return None
    if key != "start":
        return {key: Schedule.steps(result["interval_start"], result[f"{key}_opt"])}
    last = -1 if result["Q"].ndim == 3 else ...  # a fixed point has no time
    Q, R = result["Q"][last], result["R"][last]
    # Integration errors can leave converged overlaps just outside those that vectors can have.
    inside = R @ np.linalg.pinv(result["T"], hermitian=True) @ R.T
    Q = Q - min(np.linalg.eigvalsh(Q - inside)[0], 0.0) * np.eye(len(Q))
    weights = {"v0": result["v"][last]} if "v" in result and inherits_weights(run) else {}
    return {"start": "random", "Q0": Q, "R0": R, **weights}

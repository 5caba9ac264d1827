"""A result as a claim sees it: only at the settings that the claim is about, and only where the run succeeded."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr

from ..analysis.points import Points
from ..settings.run import Status
from ..sweeps.expand.axes import label
from .experiments import KIND_OF


class NotChecked(Exception):
    """The results cannot decide a claim. Any other exception in a claim is a bug."""


class Condition(NamedTuple):
    """A requirement on a setting, with the words for it in a row that is not checked."""

    text: str
    met: Callable[[Any], Any]


def at_least(low: float) -> Condition:
    """Return the condition that a setting is given and is not below `low`."""
    return Condition(f"at least {low:g}", lambda value: value is not None and value >= low)


ANY = Condition("any value", lambda value: True)

# A setting that a claim does not state has to be at its default, or else meet its condition here.
# These set only the precision, or the start, which the papers do not give beyond its small asymmetry.
_OPEN = {
    **dict.fromkeys(("alpha", "seed", "start_seed", "guess_seed", "Q0", "method", "max_iterations", "corpus"), ANY),
    "search": ANY,
    "N": at_least(50),
    "replicas": at_least(8),
    "intervals": at_least(10),
    "rtol": Condition("at most 1e-6", lambda rtol: rtol <= 1e-6),
    "start_scale": Condition("from 1e-10 to 0.01", lambda scale: 1e-10 <= scale <= 0.01),
    "R0": Condition(
        "unequal and at most 0.01",
        lambda R0: R0 is None or (np.ptp(R0, axis=0).max() >= 1e-10 and np.abs(R0).max() <= 0.01),
    ),
}
_FOLLOWS = {"M": "K", "teacher_activation": "activation"}  # where it is not given


class Evidence:
    """One experiment's result, from which a claim first selects its points with `about`, and then reads variables."""

    def __init__(self, name: str, data: xr.Dataset) -> None:
        self.name, self.kind = name, KIND_OF.get(name, data.attrs["kind"])
        if data.attrs["kind"] != self.kind:
            raise NotChecked(f"{name} is of kind {data.attrs['kind']}, not {self.kind}")
        self._data, self._points = data, Points(data)
        self.settings: dict[str, Any] = {}  # of the first point, once `about` has chosen some

    def about(self, scenario: Mapping[str, Any] = {}, /, *, until: float = 0, **stated: Any) -> Self:
        """Return the points that have these settings and were run at least `until` that α, or raise `NotChecked`.

        A list picks values along a dimension. Anything else is one value or a `Condition`. A setting that is not stated
        must be at its default, unless it only sets the start or the precision.
        """
        stated, data, numbers = {**scenario, **stated}, self._data, self._points.numbers
        picked = {key: value for key, value in stated.items() if isinstance(value, list)}
        picked |= {key: stated[key] for key in stated if key in data.dims and key not in numbers.dims}
        for key, values in picked.items():
            self._check_has(key, values)
        numbers = numbers.sel({key: values for key, values in picked.items() if key in numbers.dims})
        needs = self._conditions(stated | dict.fromkeys(picked, ANY))

        others = [dim for dim in numbers.dims if dim not in picked]
        places = [
            dict(zip(others, place, strict=True)) for place in np.ndindex(*(numbers.sizes[dim] for dim in others))
        ]
        faults = [self._faults(numbers.isel(place), needs) for place in places]
        if all(faults):
            raise NotChecked(f"{self.name} has {min(faults, key=len)[0]}")
        place = places[faults.index([])]

        chosen = copy.copy(self)
        chosen._data = self._without_padding(data.isel(place), numbers.isel(place), until).sel(picked)
        chosen.settings = self._settings(int(numbers.isel(place).min()))
        failures = [
            Status(status).name.lower().replace("_", " ") for status in chosen._data.status.values.flat if status
        ]
        if failures:
            raise NotChecked(f"{self.name} has a point with the status '{failures[0]}'")
        return chosen

    def __getitem__(self, variable: str) -> xr.DataArray:
        """Return a variable that is free of NaN. The time of an escape that never happens is infinite."""
        assert self.settings, "a claim first says what it is `about`"
        if variable not in self._data and self._points.could_keep(variable):
            raise NotChecked(f"{self.name} does not keep {variable}")
        values = self._data[variable]
        if variable.startswith("escape_alpha"):
            return values.fillna(np.inf)
        if values.isnull().any():
            raise NotChecked(f"{self.name} has NaN in {variable}")
        return values

    def _settings(self, number: int) -> dict[str, Any]:
        """Return a point's settings, with those that default to another setting filled in."""
        settings = self._points.settings(number)
        return settings | {key: settings[key] or settings[lead] for key, lead in _FOLLOWS.items() if key in settings}

    def _check_has(self, key: str, values: Any) -> None:
        """Raise `NotChecked` unless the result has these values along the dimension `key`."""
        assert key in self._points.spec.model_fields, f"{key} is no setting of {self.kind}"
        if key not in self._data.dims:
            raise NotChecked(f"{self.name} does not vary {key}")
        for value in np.atleast_1d(values).tolist():
            if value not in self._data[key].values.tolist():
                raise NotChecked(f"{self.name} has no run at {key} = {value}")

    def _conditions(self, stated: Mapping[str, Any]) -> dict[str, Any]:
        """Return, for each setting, a `Condition` or the one value that it should have."""
        fields = self._points.spec.model_fields
        needs = {key: _OPEN.get(key, ANY if field.is_required() else field.default) for key, field in fields.items()}
        if self.kind == "optimize":
            needs["N"] = None  # with it, the schedule is for a finite network, which is another problem
        for key, value in stated.items():
            assert key in fields, f"{key} is no setting of {self.kind}"
            as_given = isinstance(value, Condition) or (isinstance(value, Mapping) and "from" in value)
            needs[key] = value if as_given else self._points.spec.validate_one(key, value)
        return needs

    def _faults(self, numbers: xr.DataArray, needs: Mapping[str, Any]) -> list[str]:
        """Return a phrase for each setting of these points that is not as the claim needs it."""
        faults = []
        for number in numbers.values.flat:
            settings = self._settings(int(number))
            for key, need in needs.items():
                value = settings[key]
                if key in _FOLLOWS and need is None:
                    need = settings[_FOLLOWS[key]]
                if not (need.met(value) if isinstance(need, Condition) else value == need):
                    wanted = need.text if isinstance(need, Condition) else label(need)
                    faults.append(f"{key} = {label(value)}, where the claim is about {wanted}")
        return faults

    def _without_padding(self, data: xr.Dataset, numbers: xr.DataArray, until: float) -> xr.Dataset:
        """Cut away what only other points of the sweep fill."""
        own = [self._points.run(int(number)).dimensions() for number in numbers.values.flat]
        for dim, values in own[0].items():
            if dim in data.dims and all(other[dim] == values for other in own):
                data = data.isel({dim: slice(values)}) if isinstance(values, int) else data.sel({dim: list(values)})
        if until and (end := min(np.max(dimensions["alpha"]) for dimensions in own)) < until:
            raise NotChecked(f"{self.name} ends at α = {end:g}, where the claim needs {until:g}")
        return data

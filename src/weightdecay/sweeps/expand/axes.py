"""The axes of a sweep. An axis is a list of cases, and a case gives values to one or more settings."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import to_jsonable_python

from ...settings.base import SettingsError, located
from ...settings.numbers import Range
from ...settings.run import Run
from ...settings.spacing import tidy, tidy_all
from .references import Reference, is_reference, parse_reference

POINT = "point"  # the dimension of an explicit list of points


class Axis(NamedTuple):
    """One dimension of a sweep: a swept setting, or the explicit list of points."""

    name: str
    cases: list[dict[str, Any]]
    written: Any  # the plain form that `settings` records

    def settings(self) -> list[str]:
        """Return the names of the settings that vary along this axis."""
        return list(dict.fromkeys(key for case in self.cases for key in case))


def parse_setting(spec: type[Run], key: str, value: Any) -> Any:
    """Return a setting's checked value, or a `Reference` if it comes from another experiment."""
    if is_reference(value) and key in spec.model_fields:
        if "start_seed" not in spec.model_fields:
            raise SettingsError(f"{key}: kind {spec.kind} takes nothing from other experiments")
        return parse_reference(key, value)
    return spec.validate_one(key, value)


def parse_case(spec: type[Run], key: str, value: Any) -> Any:
    """Return a checked value on an axis. A number is rounded to the decimal that was meant, so `sel` finds it."""
    value = parse_setting(spec, key, value)
    if key == "alpha" and isinstance(value, tuple) and len(value) == 1:
        value = value[0]
    return tidy(value) if isinstance(value, float) else value


def plain(value: Any) -> Any:
    """Return a parsed setting as JSON would hold it."""
    return to_jsonable_python(value.plain() if isinstance(value, Reference) else value)


def label(value: Any) -> str:
    """Return the text that stands for a value in a coordinate or a message."""
    return value if isinstance(value, str) else json.dumps(plain(value), ensure_ascii=False)


def _all_numbers(values: Sequence[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def labels(values: Sequence[Any]) -> np.ndarray:
    """Return the coordinate for these values: numbers if they all are, and otherwise strings."""
    return np.array(values if _all_numbers(values) else [label(value) for value in values])


def written_values(written: Any) -> Sequence[Any]:
    """Return the values of an axis that was written as a list or a range. They are not checked yet."""
    if isinstance(written, Mapping):
        return Range.of(written).values()
    if hasattr(written, "__array__"):  # NumPy's, a DataArray or a Series
        written = np.asarray(written).tolist()
    if isinstance(written, str) or not isinstance(written, Sequence):
        raise SettingsError("should be a list of values, or a range such as {start: 0, stop: 1, num: 11}")
    if len(written) == 0:
        raise SettingsError("the axis is empty")
    return list(written)


def setting_axis(spec: type[Run], key: str, written: Any, given: Sequence[Any]) -> Axis:
    """Return the axis of one swept setting, from the form in which it was `written` and its `given` values."""
    values = [parse_case(spec, key, value) for value in given]
    if all(type(value) is float for value in values):
        values = list(tidy_all(tuple(values)))
    comma = "; a decimal comma splits a number in two, so write 0.005 and not 0,005"
    repeated, count = Counter(values if _all_numbers(values) else map(label, values)).most_common(1)[0]
    if count > 1:
        hint = comma if repeated == 0 else ""
        raise SettingsError(f"{key}: the value {str(repeated).removesuffix('.0')} is repeated{hint}")
    for value in given:
        if isinstance(value, str) and re.fullmatch(r"0\d+", value):
            raise SettingsError(f"{key}: {value} has a leading zero{comma}")
    if _all_numbers(values):
        values.sort()  # CF wants a monotonic coordinate
    recorded = Range.of(written).model_dump() if isinstance(written, Mapping) else [plain(value) for value in values]
    return Axis(key, [{key: value} for value in values], recorded)


def points_axis(spec: type[Run], points: Any) -> Axis:
    """Return the axis of an explicit list of points."""
    if not isinstance(points, list | tuple) or not all(isinstance(point, Mapping) for point in points):
        raise SettingsError("should be a list of settings, such as [{K: 2, eta: 1}, {K: 3, eta: 0.7}]")
    if not points:
        raise SettingsError("the list is empty")
    cases = []
    for number, point in enumerate(points):
        with located(f"point {number}"):
            cases.append({key: parse_case(spec, key, value) for key, value in point.items()})
    written = [{key: plain(value) for key, value in case.items()} for case in cases]
    repeated, count = Counter(json.dumps(case, sort_keys=True) for case in written).most_common(1)[0]
    if count > 1:
        raise SettingsError(f"the point {repeated} is repeated")
    return Axis(POINT, cases, written)

"""A claim, the findings that bear on it, and the verdict that follows from them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from math import isfinite
from typing import Any, NamedTuple, SupportsFloat, TypeAlias, TypeVar

import xarray as xr

from .evidence import Evidence, NotChecked

HOLDS, IN_PART, DIFFERS, UNCHECKED = "holds", "holds in part", "differs", "not checked"


class Finding(NamedTuple):
    """What one experiment says about a claim."""

    source: Evidence
    agrees: object  # with the paper; anything that has a truth value
    computed: str


Findings: TypeAlias = Iterator[Finding]
Values: TypeAlias = Iterator[tuple[Evidence, SupportsFloat]]
Function = TypeVar("Function", bound=Callable[..., Any])


class Claim(NamedTuple):
    """One row of the table, before it is judged."""

    where: str
    printed: str
    tolerance: str
    experiments: list[str]
    findings: Callable[..., Findings]  # from the `Evidence` of each experiment


CLAIMS: defaultdict[str, dict[str, list[Claim]]] = defaultdict(dict)  # by module, and then by function
_EXPERIMENTS: dict[Callable[..., Any], list[str]] = {}


def reads(*experiments: str) -> Callable[[Function], Function]:
    """Name the experiments whose `Evidence` a function gets as its arguments. This goes below `claim` or `number`."""

    def declare(function: Function) -> Function:
        _EXPERIMENTS[function] = list(experiments)
        return function

    return declare


def _declare(function: Callable[..., Any], where: str, printed: str, tolerance: str, findings: Any) -> None:
    if function not in _EXPERIMENTS:
        raise TypeError(f"the claim {function.__name__} needs @reads(...), with the names of its experiments")
    declared = Claim(where, printed, tolerance, _EXPERIMENTS[function], findings)
    # Decorators apply from the bottom up.
    CLAIMS[function.__module__].setdefault(function.__name__, []).insert(0, declared)


def claim(where: str, printed: str, tolerance: str, **case: Any) -> Callable[[Function], Function]:
    """Give a statement a row in the table. The function yields findings, from the experiments that it `reads`.

    One function can serve several rows, each with its own `case` of keyword arguments.
    """

    def declare(function: Function) -> Function:
        _declare(function, where, printed, tolerance, partial(function, **case))
        return function

    return declare


def number(where: str, name: str, printed: float, relative: float, **case: Any) -> Callable[[Function], Function]:
    """Give a printed number a row in the table. The function yields its value by each method, after the source."""

    def declare(function: Function) -> Function:
        def findings(*evidence: Evidence) -> Findings:
            for source, value in function(*evidence, **case):
                if not isfinite(value):
                    raise NotChecked(f"{source.name} gives {float(value)}")
                yield Finding(source, abs(float(value) / printed - 1) <= relative, f"{float(value):.5g}")

        _declare(function, where, f"{name}: {printed:.5g}", f"{100 * relative:g}%", findings)
        return function

    return declare


def verdict(findings: Iterable[Finding]) -> str:
    """Return the verdict: a claim holds if every finding agrees with it, and differs if none does."""
    agreements = [bool(finding.agrees) for finding in findings]
    assert agreements, "a claim needs a finding"
    return HOLDS if all(agreements) else IN_PART if any(agreements) else DIFFERS


def escaped(evidence: Evidence, variable: str = "escape_alpha") -> xr.DataArray:
    """Return the times of escape. A claim about what happens around them is not checked if the run ends earlier."""
    if (evidence[variable] == float("inf")).any():
        raise NotChecked(f"{evidence.name} ends before the escape")
    return evidence[variable]


def listed(values: xr.DataArray, form: str = ".3g") -> str:
    """Return the values as text, separated by commas."""
    return ", ".join(f"{value:{form}}" for value in values.values.ravel())

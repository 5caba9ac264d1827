"""A claim, the findings that bear on it, and the verdict that follows from them."""

from pathlib import Path
from typing import NamedTuple, SupportsFloat

import xarray as xr

HOLDS, IN_PART, DIFFERS = "holds", "holds in part", "differs"

_METHODS = {
    "ode": "ODE",
    "monte_carlo": "Monte Carlo",
    "optimize": "optimal control",
    "fixed_point": "reduced equations",
    "critical_decay": "reduced equations",
    "small_eta": "closed form",
    "perceptron": "closed form",
    "perceptron_monte_carlo": "Monte Carlo",
    "nonlinear": "Monte Carlo",
    "nettalk": "training",
}


class Finding(NamedTuple):
    data: xr.Dataset
    agrees: object  # with the paper; anything that has a truth value
    computed: str

    def method(self) -> str:
        return _METHODS[self.data.attrs["kind"]]

    def file(self) -> str:
        return f"data/{Path(self.data.encoding['source']).name}"


class Claim(NamedTuple):
    where: str
    printed: str
    tolerance: str
    findings: list[Finding]

    def verdict(self) -> str:
        agreements = [bool(finding.agrees) for finding in self.findings]
        return HOLDS if all(agreements) else IN_PART if any(agreements) else DIFFERS


def number(
    where: str, name: str, printed: SupportsFloat, relative: float, *computed: tuple[xr.Dataset, SupportsFloat]
) -> Claim:
    """A printed number, against its value by one or more methods."""
    findings = [
        Finding(data, abs(float(value) / float(printed) - 1) <= relative, f"{float(value):.5g}")
        for data, value in computed
    ]
    return Claim(where, f"{name}: {float(printed):.5g}", f"{100 * relative:g}%", findings)


def listed(values: xr.DataArray, form: str = ".3g") -> str:
    return ", ".join(f"{value:{form}}" for value in values.values.ravel())

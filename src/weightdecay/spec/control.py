"""The settings of a search for the best schedule."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from .dynamics import Averaged, trajectory_outputs
from .numbers import Grid, Integer, NonNegative, Number, Positive, Range, Seed, grid_values, within
from .run import Dimensions, Output
from .schedule import peak
from .settings import Settings, SettingsError


class Bounds(Settings):
    gamma: tuple[Number, Number] = Field(default=(-0.1, 0.1), description="lowest and highest γ")
    eta: tuple[Number, Number] = Field(default=(0.0, 4.0), description="lowest and highest η")

    def check(self) -> None:
        for key, (low, high) in self:
            if low >= high:
                raise SettingsError(f"{key}: the lower bound {low:g} should be below the upper one, {high:g}")
        if self.eta[0] < 0:
            raise SettingsError(f"eta: should be at least 0, not {self.eta[0]:g}")


def _as_bounds(value: Any) -> Any:
    return Bounds.of(value) if isinstance(value, Mapping) else value


def _as_controls(value: Any) -> Any:
    names = [value] if isinstance(value, str) else value
    if isinstance(names, list | tuple) and (not names or len(set(map(str, names))) < len(names)):
        raise ValueError("should name `gamma`, `eta` or both, once each")
    return sorted(names, key=str) if isinstance(names, list | tuple) else names


@cache
def _control_outputs(controls: tuple[str, ...]) -> dict[str, Output]:
    trajectory = trajectory_outputs()
    names = {"gamma": "optimal weight decay", "eta": "optimal learning rate"}
    return {
        **trajectory,
        **{f"{control}_opt": Output(("interval",), names[control]) for control in controls},
        "interval_start": Output(("interval",), "alpha at which the interval starts", is_coordinate=True),
        "interval_end": Output(("interval",), "alpha at which the interval ends", is_coordinate=True),
        **{
            f"{name}_baseline": Output(output.dims, f"{output.long_name}, without the optimal schedule")
            for name, output in trajectory.items()
            if name not in ("T", "status")
        },
        "iterations": Output((), "iterations of the optimiser"),
    }


class Optimize(Averaged):
    kind = "optimize"
    title = "On-line learning with weight decay: the schedule that minimises the final error"

    alpha_end: Positive = Field(description="end of the window, where ε_g is minimised")
    intervals: Annotated[Integer, within(1, 10_000)] = Field(
        default=30, description="equal intervals, with constant controls"
    )
    controls: Annotated[tuple[Literal["eta", "gamma"], ...], BeforeValidator(_as_controls)] = Field(
        default=("gamma",), description="what to optimise; `gamma`, `eta` or both, from the scenario's own values"
    )
    bounds: Annotated[Bounds, BeforeValidator(_as_bounds)] = Field(
        default=Bounds(), description="bounds; `{gamma: [low, high], eta: [low, high]}`"
    )
    alpha: Grid | None = Field(default=None, description="times at which to record; 301 across the window if not given")
    smoothing: NonNegative = Field(
        default=0.1,
        description="penalty on a jagged γ(α); this times Σ (Δγ/η)² is added to ln ε_g, and 0 allows chatter",
    )
    guess_seed: Seed = Field(default=0, description="seed of the first guess; any but 0 perturbs it at random")
    max_iterations: Annotated[Integer, within(1)] = Field(default=3000, description="iterations after which to give up")
    eps_g_target: Positive | None = Field(default=None, description="final ε_g at which to stop early")

    def times(self) -> tuple[float, ...]:
        return grid_values(self.alpha or Range(stop=self.alpha_end, num=301))

    def check(self) -> None:
        if self.activation not in ("erf", "linear"):
            raise SettingsError(f"activation: `optimize` supports erf and linear, not {self.activation}")
        super().check()

    def outputs(self) -> Mapping[str, Output]:
        return _control_outputs(self.controls)

    def dimensions(self) -> Dimensions:
        return {**super().dimensions(), "interval": self.intervals}

    def typical_eta(self) -> float:
        return max(peak(self.eta), min(self.bounds.eta[1], 3 / self.K) if "eta" in self.controls else 0.0)

    def seconds(self) -> float:
        one_pass = (self.steps(self.typical_eta(), self.alpha_end) + self.intervals) * self.step_seconds()
        return min(self.max_iterations, 50 + 3 * self.intervals * len(self.controls)) * (3 * one_pass + 1e-3)

    def working_bytes(self) -> float:
        steps = 3 * (self.steps(self.typical_eta(), self.alpha_end) + self.intervals)
        return 48 * steps * (self.K + 1) * (self.K + self.teachers + 7)  # every stage is kept for the adjoint

"""The settings and the outputs of `optimize`, the search for the schedule that minimises the final error."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field

from .base import suggestion
from .dynamics import Averaged, trajectory_outputs
from .monte_carlo import MonteCarlo
from .numbers import Grid, Integer, NonNegative, Number, Positive, Range, Seed, grid_values, within
from .parts import Solver, is_valid_for
from .rates import RATES
from .run import Dimensions, Output
from .scenario import Scenario
from .schedule import Schedule

OPTIMA = 4  # The final errors of this many descents are reported.


def _rate_name(name: Any) -> str:
    """Return the name if it is that of a rate, and refuse it otherwise."""
    if not isinstance(name, str) or name not in RATES:
        raise ValueError(f"unknown rate '{name}'; {suggestion(name, RATES)}")
    return name


def _as_controls(value: Any) -> tuple[str, ...]:
    """Return the sorted names of the controls, given one name or a list of them."""
    given = value if isinstance(value, list | tuple) else [value]
    names = [_rate_name(name) for name in given]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"should name one or more of {', '.join(RATES)}, once each")
    return tuple(sorted(names))


def _with_default_bounds(given: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
    """Check the bounds that are given, and return them together with the defaults for the other rates."""
    for name, (low, high) in given.items():
        _rate_name(name)
        if low >= high:
            raise ValueError(f"{name}: the lower bound {low:g} should be below the upper one, {high:g}")
        for bound in (low, high):
            Scenario.validate_one(name, bound)
    return {name: rate.bounds for name, rate in RATES.items()} | given


@cache
def _control_outputs(controls: tuple[str, ...], simulated: bool, tasks: bool) -> dict[str, Output]:
    """Return the variables of a result. `simulated` says that the schedule is also replayed at a finite N."""
    trajectory = trajectory_outputs(tasks=tasks)
    replay = {
        "eps_g_simulated": Output(("alpha",), "geometric mean of the generalization error in simulations at N"),
        "eps_g_simulated_baseline": Output(("alpha",), "the same in simulations without the optimal schedule"),
        "gain": Output((), "factor by which the schedule lowers the final error in simulations at N"),
        "gain_error": Output((), "standard error of the gain"),
        "failed_replicas": Output((), "number of simulations that have failed by alpha_end"),
        "failed_replicas_baseline": Output((), "number of those that have failed without the optimal schedule"),
    }
    return {
        **trajectory,
        **{f"{name}_opt": Output(("interval",), f"optimal {RATES[name].long_name}") for name in controls},
        "interval_start": Output(("interval",), "alpha at which the interval starts", is_coordinate=True),
        "interval_end": Output(("interval",), "alpha at which the interval ends", is_coordinate=True),
        **{
            f"{name}_baseline": output._replace(long_name=f"{output.long_name}, without the optimal schedule")
            for name, output in trajectory.items()
            if name != "T"
        },
        "eps_g_optima": Output(("optimum",), "final error at which a search ended"),
        "iterations": Output((), "iterations of the search that gave the schedule"),
        **(replay if simulated else {}),
    }


class Optimize(Averaged):
    """A scenario, the rates in it that are to be optimised, and the window of time over which they act."""

    kind = "optimize"
    title = "On-line learning with weight decay: the schedule that minimises the final error"
    dimension_names = {**Averaged.dimension_names, "optimum": "search, from the best down"}  # noqa: RUF012

    alpha_end: Positive = Field(description="end of the window, where ε_g is minimised")
    intervals: Annotated[Integer, within(1, 10_000)] = Field(
        default=30, description="equal intervals, with constant controls"
    )
    controls: Annotated[tuple[str, ...], BeforeValidator(_as_controls)] = Field(
        default=("gamma",), title="what to optimise", description="what to optimise; one or more of the rates"
    )
    bounds: Annotated[dict[str, tuple[Number, Number]], AfterValidator(_with_default_bounds)] = Field(
        default=_with_default_bounds({}), title="bounds", description="bounds; `[low, high]` for any of the rates"
    )
    search: Literal["wide", "local"] = Field(
        default="wide",
        title="breadth of the search",
        description="`wide` starts from guesses across the bounds, and `local` only polishes the scenario's own rates",
    )
    N: Annotated[Integer, within(2, 10**12)] | None = Field(
        default=None, description="input dimension at which to draw starts, and to replay the schedule by simulation"
    )
    starts: Annotated[Integer, within(1, 10_000)] = Field(
        default=32, description="with `N`, the drawn starts over which ln ε_g is averaged"
    )
    replicas: Annotated[Integer, within(2, 1_000_000)] = Field(
        default=192, description="with `N`, the simulations from fresh starts that measure the gain"
    )
    alpha: Grid | None = Field(
        default=None,
        title="times at which to record",
        description="times at which to record; 301 across the window if not given",
    )
    smoothing: NonNegative = Field(
        default=0.1,
        title="penalty on a jagged decay",
        description="penalty on a jagged decay; this times Σ (Δγ/η)² is added to ln ε_g, and 0 allows chatter",
    )
    guess_seed: Seed = Field(
        default=0,
        title="seed of the guesses",
        description="seed of the guesses; any but 0 also perturbs the scenario's own rates at random",
    )
    max_iterations: Annotated[Integer, within(1, 10**18)] = Field(
        default=3000, description="iterations after which one search gives up"
    )
    eps_g_target: Positive | None = Field(default=None, description="final ε_g at which to stop early")

    def times(self) -> tuple[float, ...]:
        """Return the times α at which the trajectories are recorded."""
        return grid_values(self.alpha or Range(stop=self.alpha_end, num=301))

    def drawn_at(self) -> int | None:
        """Return the input dimension at which a `drawn` start is drawn, if it is known."""
        return self.start_N or self.N

    def is_control(self, rate: str) -> bool:
        return rate in self.controls

    def check(self) -> None:
        if self.N:
            self.replay()  # Making the simulation's settings checks them.
        super().check()

    def _drawn_start(self) -> dict[str, Any]:
        """Return the settings that replace the scenario's start by one that is drawn at N."""
        return {"start": "drawn", "start_N": self.N, "Q0": None, "R0": None}

    def training_runs(self) -> list[Self]:
        """Return one run for each of the starts over which ln ε_g is averaged."""
        if not self.N:
            return [self]
        # Each `start_seed` has its own block of seeds. The replay draws other starts, so the gain is a fair test.
        first_seed = self.start_seed * self.starts % 2**62 + 1
        return [self.replace(**self._drawn_start(), N=None, start_seed=first_seed + n) for n in range(self.starts)]

    def replay(self, **rates: Schedule) -> MonteCarlo:
        """Return the settings of the simulations at N, with these rates. Each replica has a start of its own."""
        settings = {key: value for key, value in self.given().items() if key in MonteCarlo.model_fields}
        alpha = sorted({*self.times(), self.alpha_end})
        settings |= self._drawn_start() | rates | {"alpha": alpha, "replicas": self.replicas, "seed": self.start_seed}
        # With some learning rules, and with inputs from a file, the overlaps alone are not a Markov chain.
        needs_weights = not is_valid_for(self, Solver.OVERLAP_CHAIN) or (self.spectrum and self.spectrum.data)
        return MonteCarlo(**settings, start_per_replica=True, method="weights" if needs_weights else "overlaps")

    def outputs(self) -> Mapping[str, Output]:
        return _control_outputs(self.controls, simulated=bool(self.N), tasks=bool(self.switch_at))

    def dimensions(self) -> Dimensions:
        return {**super().dimensions(), "interval": self.intervals, "optimum": OPTIMA}

    def threads(self) -> int:
        return self.starts if self.N else 1

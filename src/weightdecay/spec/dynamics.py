"""Runs that follow a scenario in time: the ODE, Monte Carlo, and optimal control."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from .numbers import Grid, Integer, NonNegative, Number, Positive, Range, Seed, grid_values, within
from .run import STATUS, Dimensions, Output, Run
from .scenario import Scenario
from .schedule import peak
from .settings import Settings, SettingsError

MAX_DYNAMIC_UNITS = 128
MAX_WEIGHTS = 100_000_000  # of one replica in literal SGD
MAX_STORED_SET = 50_000_000  # numbers in a training set that is kept in memory: 0.4 GB
_SECONDS_PER_TERM = {"erf": 3e-9, "linear": 3e-10, "relu": 8e-7}

SAAD_RATTRAY = "D. Saad and M. Rattray, Learning with Regularizers in Multi-layer Neural Networks"
UNIT_DIMENSIONS = {
    "student": "hidden unit of the student",
    "student2": "hidden unit of the student, second index",
    "teacher": "hidden unit of the teacher",
    "teacher2": "hidden unit of the teacher, second index",
}


def unit_dimensions(K: int, M: int) -> Dimensions:
    return {"student": K, "student2": K, "teacher": M, "teacher2": M}


def overlap_outputs(*dims: str) -> dict[str, Output]:
    return {
        "eps_g": Output(dims, "generalization error"),
        "Q": Output((*dims, "student", "student2"), "student-student overlap"),
        "R": Output((*dims, "student", "teacher"), "student-teacher overlap"),
        "T": Output(("teacher", "teacher2"), "teacher-teacher overlap"),
    }


@cache
def _trajectory_outputs(*runs: str) -> dict[str, Output]:
    return {
        **overlap_outputs(*runs, "alpha"),
        "v": Output((*runs, "alpha", "student"), "output weight of the student"),
        "escape_alpha": Output(
            runs, "first alpha at which a student's overlaps with the teachers differ by escape_gap"
        ),
        **STATUS,
    }


class Dynamics(Scenario, Run):
    references = SAAD_RATTRAY
    dimension_names = {  # noqa: RUF012
        "alpha": "training time: updates divided by N",
        "replica": "independent run",
        "interval": "interval on which the controls are constant",
        **UNIT_DIMENSIONS,
    }

    escape_gap: Positive = Field(
        default=0.2, description="spread of a student's overlaps with the teachers that marks escape"
    )
    divergence_limit: Annotated[Number, within(0, 1e12, strict=True)] | None = Field(
        default=None, description="size of Q_ii or v_i² at which a run counts as diverged; see below for the default"
    )

    def times(self) -> tuple[float, ...]:
        raise NotImplementedError

    def dimensions(self) -> Dimensions:
        return {"alpha": self.times(), **unit_dimensions(self.K, self.teachers)}

    def check(self) -> None:
        for key, units in (("K", self.K), ("M", self.teachers)):
            if units > MAX_DYNAMIC_UNITS:
                raise SettingsError(f"{key}: {units} is past the limit of {MAX_DYNAMIC_UNITS} for kind {self.kind}")
        super().check()
        if self.start == "drawn" and self.drawn_at() is None:
            self.overlaps()


class Averaged(Dynamics):
    """A run in the limit N → ∞."""

    rtol: Annotated[Number, within(1e-13, 1e-2)] = Field(
        default=3e-8, description="tolerance of the integrator; the error of a step, relative to ε_g"
    )

    def check(self) -> None:
        super().check()
        if self.teacher_activation not in (None, self.activation):
            raise SettingsError("teacher_activation: only Monte Carlo supports one that differs from the student's")
        if self.activation == "relu" and self.overlaps().Q.diagonal().min() <= 0:
            raise SettingsError("Q0: a relu student of length 0 has no gradient")

    def step_seconds(self) -> float:
        K, P = self.K, self.K + self.teachers
        terms = (K * (K + 1) + 14) // 16 * P * P
        return 6 * (1.5e-7 + terms * _SECONDS_PER_TERM[self.activation])

    def steps(self, eta: float, alpha_end: float) -> float:
        fastest_rate = (eta + peak(self.eta_v)) * self.K + 2 * peak(self.gamma)
        return 200 + alpha_end * fastest_rate / 5


class Ode(Averaged):
    kind = "ode"
    title = "On-line learning with weight decay: the overlaps in the limit of many inputs"

    alpha: Grid = Field(description="times at which to record; a list or a range")

    def times(self) -> tuple[float, ...]:
        return grid_values(self.alpha)

    def outputs(self) -> Mapping[str, Output]:
        return _trajectory_outputs()

    def seconds(self) -> float:
        return 2e-4 + self.steps(peak(self.eta), self.times()[-1]) * self.step_seconds()


class MonteCarlo(Dynamics):
    kind = "monte_carlo"
    title = "On-line learning with weight decay: simulations with a finite number of inputs"

    alpha: Grid = Field(description="times at which to record; a list or a range, rounded to whole updates")
    N: Annotated[Integer, within(2, 10**12)] = Field(default=1000, description="input dimension")
    replicas: Annotated[Integer, within(1, 1_000_000)] = Field(default=64, description="number of independent runs")
    seed: Seed = Field(default=0, description="seed of the examples")
    method: Literal["overlaps", "weights"] = Field(
        default="overlaps", description="method; `overlaps` is the exact overlap chain, and `weights` is literal SGD"
    )
    inputs: Literal["gaussian", "binary"] = Field(
        default="gaussian",
        description="distribution of the inputs; `gaussian`, or `binary` (±1) with `method: weights`",
    )
    train_size: Annotated[Integer, within(1, 10**12)] | None = Field(
        default=None, description="size of a fixed training set; drawn with replacement, with `method: weights`"
    )

    def times(self) -> tuple[float, ...]:
        return grid_values(self.alpha)

    def drawn_at(self) -> int:
        return self.start_N or self.N

    def rows(self) -> int:
        """The vectors that a replica keeps: the students, and with batches their pending updates."""
        return self.K if self.batch == 1 else 2 * self.K

    def coordinates(self) -> int:
        """The length of each."""
        return self.N if self.method == "weights" else self.teachers + self.rows() + 1

    def check(self) -> None:
        spanned = self.teachers + (self.rows() if self.method == "overlaps" else self.K)
        if spanned >= self.N:
            sum_name = "K + M" if spanned == self.K + self.teachers else "2K + M"
            raise SettingsError(f"N: should be above {sum_name} = {spanned}, not {self.N}")
        super().check()
        if self.method == "overlaps":
            for key, given in (("inputs", self.inputs != "gaussian"), ("train_size", self.train_size)):
                if given:
                    raise SettingsError(
                        f"{key}: the overlap chain needs fresh Gaussian inputs; set method to 'weights'"
                    )
        elif self.N * (self.rows() + self.teachers) > MAX_WEIGHTS:
            raise SettingsError(f"N: literal SGD is limited to {MAX_WEIGHTS:,} weights; the overlap chain has no limit")

    def outputs(self) -> Mapping[str, Output]:
        outputs = _trajectory_outputs("replica")
        if self.train_size:
            return {**outputs, "eps_train": Output(("replica", "alpha"), "training error, with the labels' noise")}
        return outputs

    def dimensions(self) -> Dimensions:
        return {"replica": self.replicas, **super().dimensions()}

    def block_size(self) -> int:
        """The replicas that one thread runs together."""
        return 8 if self.method == "overlaps" else 1

    def stored_examples(self) -> int:
        """A set that is too large to keep is drawn again from its seeds, with the same result."""
        return self.train_size if self.train_size and self.train_size * (self.N + 16) <= MAX_STORED_SET else 0

    def threads(self) -> int:
        return -(-self.replicas // self.block_size())

    def seconds_per_example(self) -> float:
        """For one block."""
        P, turning = self.K + self.teachers, self.rows() ** 3 if self.method == "overlaps" else 0
        return 1e-7 + 1e-9 * (self.coordinates() * self.block_size() / 8 * (5 + P) + 15 * P + turning)

    def seconds(self) -> float:
        examples = self.times()[-1] * self.N * self.batch + (self.train_size or 0) * len(self.times())
        return self.threads() * (3e-4 + examples * self.seconds_per_example())

    def working_bytes(self) -> float:
        P = self.K + self.teachers
        recorded = 8 * len(self.times()) * (self.K + 1) * P
        return 8.0 * (
            recorded + (self.coordinates() + 16) * (self.block_size() * self.rows() + 4 * P + self.stored_examples())
        )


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
    trajectory = _trajectory_outputs()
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

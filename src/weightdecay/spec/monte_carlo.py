"""The settings of a simulation at finite N."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field

from .dynamics import Dynamics, trajectory_outputs
from .numbers import Grid, Integer, Seed, grid_values, within
from .run import Dimensions, Output
from .settings import SettingsError

MAX_WEIGHTS = 100_000_000  # of one replica in literal SGD
MAX_STORED_SET = 50_000_000  # numbers in a training set that is kept in memory: 0.4 GB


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
        outputs = trajectory_outputs("replica")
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

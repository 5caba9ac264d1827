"""The settings of a simulation at finite N."""

from collections.abc import Mapping
from math import ceil
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from .base import SettingsError
from .dynamics import Dynamics, trajectory_outputs
from .numbers import Grid, Integer, Replicas, Seed, grid_values, within
from .parts import Shape, Solver, check_parts, count_variables
from .run import Dimensions, Output

MAX_WEIGHTS = 100_000_000  # One replica of literal SGD may hold this many numbers.
MAX_STORED_SET = 100_000_000  # A training set is kept in memory if it has at most this many numbers, or 0.4 GB.


class MonteCarlo(Dynamics):
    """Independent simulations of a scenario with N inputs, by the overlap chain or by literal SGD."""

    kind = "monte_carlo"
    title = "On-line learning with weight decay: simulations with a finite number of inputs"

    alpha: Grid = Field(
        title="times at which to record",
        description="times at which to record; a list or a range, rounded to whole updates",
    )
    N: Annotated[Integer, within(2, 10**12)] = Field(default=1000, description="input dimension")
    replicas: Replicas = Field(default=64, description="number of independent runs")
    seed: Seed = Field(default=0, description="seed of the examples")
    method: Literal["overlaps", "weights"] = Field(
        default="overlaps",
        title="method",
        description="method; `overlaps` is the exact overlap chain, and `weights` is literal SGD",
    )
    inputs: Literal["gaussian", "binary"] = Field(
        default="gaussian",
        title="distribution of the inputs",
        description="distribution of the inputs; `gaussian`, or `binary` (±1) with `method: weights`",
    )
    train_size: Annotated[Integer, within(1, 10**12)] | None = Field(
        default=None,
        title="size of a fixed training set",
        description="size of a fixed training set; drawn with replacement, with `method: weights`",
    )

    start_per_replica: bool = Field(default=False, description="draw a named start for each replica, not one for all")

    def times(self) -> tuple[float, ...]:
        return grid_values(self.alpha)

    def drawn_at(self) -> int:
        return self.start_N or self.N

    def vector_count(self) -> int:
        """Return how many vectors one replica keeps.

        Each teacher has one. Each student has its weights, any vectors that the parts of the learning rule declare,
        and a sum of gradients if a batch has several examples.
        """
        of_parts = count_variables(self, Shape.VECTOR, Shape.EACH_WEIGHT)
        of_batch = 1 if self.batch > 1 else 0
        return self.all_teachers + self.K * (1 + of_parts + of_batch)

    def vector_length(self) -> int:
        """Return how many coordinates each vector has.

        The overlap chain keeps only the span of the vectors within each shell, and one more direction for the input.
        """
        return self.N if self.method == "weights" else self.shell_count * (self.vector_count() + 1)

    def needs_weights(self) -> str | None:
        """Return a setting of the inputs for which the overlap chain is not exact, if there is one."""
        literal = {
            "inputs": self.inputs != "gaussian",
            "train_size": self.train_size,
            "spectrum": self.spectrum and self.spectrum.data,
        }
        return next((key for key, given in literal.items() if given), None)

    def shell_sizes(self) -> np.ndarray:
        """Return how many of the N directions lie in each shell. This does not apply to data."""
        if not self.spectrum:
            return np.array([self.N])
        _, shares = self.spectrum.given_shells()
        ends = np.rint(np.cumsum(shares) * self.N).astype(np.int64)
        return np.diff(ends, prepend=0)

    def is_mixed(self) -> bool:
        """Return whether the eigenvectors of the inputs' covariance are turned by a random rotation.

        Adam scales the step of each weight separately, and the equations assume that all inputs have the same
        variance. A random rotation makes that so. Any other rule is blind to rotations, and needs none.
        """
        return bool(self.spectrum) and self.optimizer != "sgd"

    def check(self) -> None:
        if self.method == "overlaps" and (key := self.needs_weights()):
            raise SettingsError(f"{key}: the overlap chain needs fresh Gaussian inputs; set method to 'weights'")
        check_parts(self, Solver.OVERLAP_CHAIN if self.method == "overlaps" else Solver.LITERAL_SGD)
        self._check_input_dimension()
        super().check()
        for key, rate in (("momentum_rate", self.momentum_rate or 0), ("adam_rate", self.adam_rate)):
            if rate > self.N:
                raise SettingsError(f"{key}: is N(1 − β), so it should be at most N = {self.N}, not {rate:g}")
        rotation_size = self.N**2 if self.is_mixed() else 0
        if self.method == "weights" and self.N * self.vector_count() + rotation_size > MAX_WEIGHTS:
            raise SettingsError(f"N: literal SGD is limited to {MAX_WEIGHTS:,} weights; the overlap chain has no limit")
        if self.start_per_replica and self.Q0 and self.R0:
            raise SettingsError("start_per_replica: needs a named start, and not Q0 and R0")

    def _check_input_dimension(self) -> None:
        """Refuse an N that leaves a shell too few directions for all the vectors, or does not match the data."""
        spanned = self.vector_count() if self.method == "overlaps" else self.K + self.all_teachers
        if spanned >= self.N:
            per_student = (spanned - self.all_teachers) // self.K
            formula = f"{per_student}K + M" if per_student > 1 else "K + M"
            raise SettingsError(f"N: should be above {formula} = {spanned}, not {self.N}")
        if self.spectrum and self.spectrum.data:
            if self.inputs != "gaussian":
                raise SettingsError("inputs: with data, the examples themselves are the inputs")
            examples = self.spectrum.examples_if_there()
            if examples and (inputs := examples.shape[1]) != self.N:
                raise SettingsError(f"N: should be {inputs}, the number of inputs in the data, not {self.N}")
        elif self.spectrum and self.shell_sizes().min() <= spanned:
            _, shares = self.spectrum.given_shells()
            enough = (spanned + 2) / shares.min()
            raise SettingsError(
                f"N: each shell needs more than {spanned} directions, which takes N = {enough:,.0f}, or fewer shells"
            )

    def outputs(self) -> Mapping[str, Output]:
        outputs = trajectory_outputs("replica", tasks=bool(self.switch_at))
        if self.train_size:
            return {**outputs, "eps_train": Output(("replica", "alpha"), "training error, with the labels' noise")}
        return outputs

    def dimensions(self) -> Dimensions:
        return {"replica": self.replicas, **super().dimensions()}

    def block_size(self) -> int:
        """Return how many replicas one thread runs together. The overlap chain has one in each SIMD lane."""
        return 8 if self.method == "overlaps" else 1

    def stored_examples(self) -> int:
        """Return how many training examples are kept in memory, which is all of them or none.

        If the set is too large to keep, each example is drawn again from its seed, which gives the same result.
        """
        examples = self.train_size or 0
        padded_length = self.N + 16
        return examples if examples * padded_length <= MAX_STORED_SET else 0

    def threads(self) -> int:
        return ceil(self.replicas / self.block_size())

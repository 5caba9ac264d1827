"""The settings of Krogh and Hertz's linear perceptron, and of its non-linear extension."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from .base import SettingsError
from .numbers import Integer, NonNegative, Number, NumberOrGrid, Replicas, Seed, grid_values, within
from .run import STATUS, Dimensions, Output, Run

MAX_MATRIX = 100_000_000  # A training set, or its Jacobian, may have this many entries.

KROGH_HERTZ = "A. Krogh and J. A. Hertz, A Simple Weight Decay Can Improve Generalization"


class FixedSet(Run):
    """Gradient descent on a fixed, noisy training set, with the penalty ½λ|w|²."""

    references = KROGH_HERTZ
    dimension_names = {  # noqa: RUF012
        "alpha": "examples per input, p/N",
        "decay": "weight decay lambda",
        "time": "training time",
        "replica": "independent teacher and training set",
    }

    decay: NumberOrGrid = Field(
        default=0.0, title="weight decay λ", description="weight decay λ; a number, a list or a range"
    )
    sigma2: NonNegative = Field(default=0.0, description="variance σ² of the noise on the targets")
    u2: NonNegative = Field(default=1.0, description="mean square u² of the teacher's weights")

    def dimensions(self) -> Dimensions:
        """Return a dimension for each of α, the decay and the time that is given as a list or a range."""
        grids = {name: getattr(self, name, None) for name in ("alpha", "decay", "time")}
        return {name: grid_values(grid) for name, grid in grids.items() if not isinstance(grid, float | None)}

    def _error_outputs(self) -> dict[str, Output]:
        """Return the two errors that every kind with a fixed set reports."""
        dims = tuple(self.dimensions())
        return {
            "F": Output(dims, "generalization error, without a factor 1/2"),
            "training_error": Output(dims, "mean squared error on the noisy training set"),
        }


class SimulatedFixedSet(FixedSet):
    """Training on sets that are actually drawn. Each replica has a teacher and a training set of its own."""

    def block_size(self) -> int:
        return 1

    def dimensions(self) -> Dimensions:
        return {"replica": self.replica_count(), **super().dimensions()}


class Perceptron(FixedSet):
    """The theory of the linear perceptron for N → ∞, with p = αN training examples."""

    kind = "perceptron"
    title = "The linear perceptron with weight decay, in the limit of many inputs"

    alpha: NumberOrGrid = Field(
        title="examples per input, p/N", description="examples per input, p/N; a number, a list or a range"
    )
    time: NumberOrGrid | None = Field(
        default=None,
        title="training time",
        description="training time; a number, a list or a range, and to convergence if not given",
    )
    w2: NonNegative = Field(default=0.0, description="mean square of the random weights at the start")

    def outputs(self) -> Mapping[str, Output]:
        return {**self._error_outputs(), **STATUS}


class PerceptronMonteCarlo(SimulatedFixedSet, Perceptron):
    """Simulations of the linear perceptron with N inputs."""

    kind = "perceptron_monte_carlo"
    title = "The linear perceptron with weight decay: simulations with a finite number of inputs"

    N: Annotated[Integer, within(1, 10_000)] = Field(default=200, description="input dimension")
    replicas: Replicas = Field(default=32, description="number of independent runs")
    seed: Seed = Field(default=0, description="seed of the teachers and examples")
    input_correlation: Annotated[Number, within(-0.999, 0.999)] = Field(
        default=0.0,
        title="correlation c of neighbouring inputs",
        description="correlation c of neighbouring inputs; their covariance is c to the power of their distance",
    )

    def check(self) -> None:
        if grid_values(self.alpha)[-1] * self.N**2 > MAX_MATRIX:
            raise SettingsError(f"alpha: the training set is past the limit of {MAX_MATRIX:,} numbers")

    def threads(self) -> int:
        return self.replicas


class Nonlinear(SimulatedFixedSet):
    """Simulations of a committee machine that is trained to convergence on p examples."""

    kind = "nonlinear"
    title = "A committee machine trained to convergence on a fixed set, with weight decay"

    K: Annotated[Integer, within(1, 100)] = Field(default=2, description="number of the student's hidden units")
    M: Annotated[Integer, within(1, 100)] | None = Field(
        default=None,
        title="number of the teacher's",
        description="number of the teacher's hidden units; K if not given",
    )
    N: Annotated[Integer, within(1, 10_000)] = Field(default=10, description="input dimension")
    p: Annotated[Integer, within(1)] = Field(description="number of training examples")
    relative_decay: bool = Field(default=False, description="take `decay` in units of σ²/u²")
    start: Literal["teacher", "random"] = Field(
        default="teacher",
        title="first weights",
        description="first weights; at the `teacher`, as the paper's local argument assumes, or `random`",
    )
    replicas: Replicas = Field(
        default=32,
        title="number of independent runs",
        description="number of independent runs; each averages a noise and its negative",
    )
    seed: Seed = Field(default=0, description="seed of the teachers and examples")

    def check(self) -> None:
        if self.relative_decay and self.u2 == 0:
            raise SettingsError("u2: should be above 0 with `relative_decay`")
        if self.jacobian_size() > MAX_MATRIX:
            raise SettingsError(f"p: the Jacobian is past the limit of {MAX_MATRIX:,} numbers")

    def threads(self) -> int:
        return self.replicas * len(grid_values(self.decay))

    def canonical(self) -> dict[str, Any]:
        return super().canonical() | {"M": self.M or self.K}

    def outputs(self) -> Mapping[str, Output]:
        return {
            **self._error_outputs(),
            "w2": Output(tuple(self.dimensions()), "mean square of the trained weights"),
            "rank": Output(("replica",), "rank of the matrix of Eq. (20), after training with the least decay"),
            **STATUS,
        }

    def jacobian_size(self) -> int:
        """Return the size of the fit's Jacobian, which has a row for each example and for each weight's penalty."""
        weights = self.K * self.N
        return (self.p + weights) * weights

"""The settings of Krogh and Hertz's linear perceptron, and of its non-linear extension."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from .numbers import Integer, NonNegative, Number, NumberOrGrid, Seed, grid_values, within
from .run import STATUS, Dimensions, Output, Run
from .settings import SettingsError

MAX_MATRIX = 100_000_000  # entries in a training set or its Jacobian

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
        grids = {name: getattr(self, name, None) for name in ("alpha", "decay", "time")}
        return {name: grid_values(grid) for name, grid in grids.items() if not isinstance(grid, float | None)}

    def _errors(self) -> dict[str, Output]:
        dims = tuple(self.dimensions())
        return {
            "F": Output(dims, "generalization error, without a factor 1/2"),
            "training_error": Output(dims, "mean squared error on the noisy training set"),
        }


class Perceptron(FixedSet):
    kind = "perceptron"
    title = "The linear perceptron with weight decay, in the limit of many inputs"

    alpha: NumberOrGrid = Field(
        title="examples per input, p/N", description="examples per input, p/N; a number, a list or a range"
    )
    time: NumberOrGrid | None = Field(
        default=None, title="training time", description="training time; likewise, and to convergence if not given"
    )
    w2: NonNegative = Field(default=0.0, description="mean square of the random weights at the start")

    def outputs(self) -> Mapping[str, Output]:
        return {**self._errors(), **STATUS}

    def seconds(self) -> float:
        count = len(grid_values(self.alpha)) * len(grid_values(self.decay))
        return 2e-4 + count * (1e-7 if self.time is None else 2e-5 * len(grid_values(self.time)))


class PerceptronMonteCarlo(Perceptron):
    kind = "perceptron_monte_carlo"
    title = "The linear perceptron with weight decay: simulations with a finite number of inputs"

    N: Annotated[Integer, within(1, 10_000)] = Field(default=200, description="input dimension")
    replicas: Annotated[Integer, within(1, 1_000_000)] = Field(default=32, description="number of independent runs")
    seed: Seed = Field(default=0, description="seed of the teachers and examples")
    input_correlation: Annotated[Number, within(-0.999, 0.999)] = Field(
        default=0.0,
        title="correlation c of neighbouring inputs",
        description="correlation c of neighbouring inputs; their covariance is c to the power of their distance",
    )

    def check(self) -> None:
        if grid_values(self.alpha)[-1] * self.N**2 > MAX_MATRIX:
            raise SettingsError(f"alpha: the training set is past the limit of {MAX_MATRIX:,} numbers")

    def dimensions(self) -> Dimensions:
        return {"replica": self.replicas, **super().dimensions()}

    def block_size(self) -> int:
        return 1

    def threads(self) -> int:
        return self.replicas

    def seconds(self) -> float:
        N, fits = self.N, len(grid_values(self.decay)) * len(grid_values(self.time or 0.0))
        each = (
            2e-4 + 1e-10 * N**3 * (alpha + 2 * min(alpha, 1) ** 3) + 1e-10 * fits * N * (N + 300)
            for alpha in grid_values(self.alpha)
        )
        return self.replicas * sum(each)

    def working_bytes(self) -> float:
        return 8 * self.N**2 * (3 * grid_values(self.alpha)[-1] + 5)


class Nonlinear(FixedSet):
    kind = "nonlinear"
    title = "A committee machine trained to convergence on a fixed set, with weight decay"

    K: Annotated[Integer, within(1, 100)] = Field(default=2, description="number of the student's hidden units")
    M: Annotated[Integer, within(1, 100)] | None = Field(
        default=None, title="number of the teacher's", description="number of the teacher's; K if not given"
    )
    N: Annotated[Integer, within(1, 10_000)] = Field(default=10, description="input dimension")
    p: Annotated[Integer, within(1)] = Field(description="number of training examples")
    relative_decay: bool = Field(default=False, description="take `decay` in units of σ²/u²")
    start: Literal["teacher", "random"] = Field(
        default="teacher",
        title="first weights",
        description="first weights; at the `teacher`, as the paper's local argument assumes, or `random`",
    )
    replicas: Annotated[Integer, within(1, 1_000_000)] = Field(
        default=32,
        title="number of independent runs",
        description="number of independent runs; each averages a noise and its negative",
    )
    seed: Seed = Field(default=0, description="seed of the teachers and examples")

    def check(self) -> None:
        if self.relative_decay and self.u2 == 0:
            raise SettingsError("u2: should be above 0 with `relative_decay`")
        if self._jacobian_size() > MAX_MATRIX:
            raise SettingsError(f"p: the Jacobian is past the limit of {MAX_MATRIX:,} numbers")

    def dimensions(self) -> Dimensions:
        return {"replica": self.replicas, **super().dimensions()}

    def block_size(self) -> int:
        return 1

    def threads(self) -> int:
        return self.replicas * len(grid_values(self.decay))

    def canonical(self) -> dict[str, Any]:
        return super().canonical() | {"M": self.M or self.K}

    def outputs(self) -> Mapping[str, Output]:
        return {
            **self._errors(),
            "w2": Output(tuple(self.dimensions()), "mean square of the trained weights"),
            "rank": Output(("replica",), "rank of the matrix of Eq. (20), after training with the least decay"),
            **STATUS,
        }

    def seconds(self) -> float:
        W, steps = self.K * self.N, 15 if self.start == "teacher" and self.p >= 2 * self.K * self.N else 150
        each = steps * (3e-6 + 5e-9 * self.p * W + 1e-10 * W**2 * (self.p + W))
        return 3e-3 + self.replicas * (2 if self.sigma2 else 1) * len(grid_values(self.decay)) * each

    def working_bytes(self) -> float:
        return 3e7 + 48 * self._jacobian_size()

    def _jacobian_size(self) -> int:
        return (self.p + self.K * self.N) * self.K * self.N

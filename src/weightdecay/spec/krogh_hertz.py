"""The runs of Krogh and Hertz: the linear perceptron, a non-linear network, and NETtalk."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field

from .numbers import Integer, NonNegative, Number, NumberOrGrid, Positive, Seed, grid_values, within
from .run import STATUS, Dimensions, Output, Run
from .settings import SettingsError

MAX_MATRIX = 100_000_000  # entries in a training set or its Jacobian
DOWNLOADED_CORPUS = "resources/nettalk.data"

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

    decay: NumberOrGrid = Field(default=0.0, description="weight decay λ; a number, a list or a range")
    sigma2: NonNegative = Field(default=0.0, description="variance σ² of the noise on the targets")
    u2: NonNegative = Field(default=1.0, description="mean square u² of the teacher's weights")

    def dimensions(self) -> Dimensions:
        grids = {name: getattr(self, name, None) for name in ("alpha", "decay", "time")}
        return {name: grid_values(grid) for name, grid in grids.items() if not isinstance(grid, float | None)}


class Perceptron(FixedSet):
    kind = "perceptron"
    title = "The linear perceptron with weight decay, in the limit of many inputs"

    alpha: NumberOrGrid = Field(description="examples per input, p/N; a number, a list or a range")
    time: NumberOrGrid | None = Field(
        default=None, description="training time; likewise, and to convergence if not given"
    )
    w2: NonNegative = Field(default=0.0, description="mean square of the random weights at the start")

    def outputs(self) -> Mapping[str, Output]:
        return {"F": Output(tuple(self.dimensions()), "generalization error, without a factor 1/2"), **STATUS}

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
        description="correlation c of neighbouring inputs; their covariance is c to the power of their distance",
    )

    def check(self) -> None:
        if grid_values(self.alpha)[-1] * self.N**2 > MAX_MATRIX:
            raise SettingsError(f"alpha: the training set is past the limit of {MAX_MATRIX:,} numbers")

    def dimensions(self) -> Dimensions:
        return {"replica": self.replicas, **super().dimensions()}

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
        default=None, description="number of the teacher's; K if not given"
    )
    N: Annotated[Integer, within(1, 10_000)] = Field(default=10, description="input dimension")
    p: Annotated[Integer, within(1)] = Field(description="number of training examples")
    relative_decay: bool = Field(default=False, description="take `decay` in units of σ²/u²")
    start: Literal["teacher", "random"] = Field(
        default="teacher",
        description="first weights; at the `teacher`, as the paper's local argument assumes, or `random`",
    )
    replicas: Annotated[Integer, within(1, 1_000_000)] = Field(
        default=32, description="number of independent runs; each averages a noise and its negative"
    )
    seed: Seed = Field(default=0, description="seed of the teachers and examples")

    def check(self) -> None:
        if self.relative_decay and self.u2 == 0:
            raise SettingsError("u2: should be above 0 with `relative_decay`")
        if self.working_bytes() > 24 * MAX_MATRIX:
            raise SettingsError(f"p: the Jacobian is past the limit of {MAX_MATRIX:,} numbers")

    def dimensions(self) -> Dimensions:
        return {"replica": self.replicas, **super().dimensions()}

    def outputs(self) -> Mapping[str, Output]:
        dims = tuple(self.dimensions())
        return {
            "F": Output(dims, "generalization error, without a factor 1/2"),
            "training_error": Output(dims, "mean squared error on the noisy training set"),
            "w2": Output(dims, "mean square of the trained weights"),
            "rank": Output(("replica",), "rank of the matrix of Eq. (20), after training with the least decay"),
            **STATUS,
        }

    def seconds(self) -> float:
        return (
            self.replicas * 2 * len(grid_values(self.decay)) * (1e-3 + 5e-10 * self.working_bytes() * self.K * self.N)
        )

    def working_bytes(self) -> float:
        return 24 * (self.p + self.K * self.N) * self.K * self.N


_NETTALK = {
    "squared_error": Output(("epoch",), "test error per letter, squared and summed over the outputs"),
    "error_rate": Output(("epoch",), "fraction of test letters whose smallest-angle phoneme is wrong"),
    "final_squared_error": Output((), "squared test error after the last epoch"),
    "lowest_squared_error": Output((), "lowest squared test error after any epoch"),
    "final_error_rate": Output((), "test error rate after the last epoch"),
    "lowest_error_rate": Output((), "lowest test error rate after any epoch"),
    "weights": Output((), "number of weights and thresholds"),
    "corpus_words": Output((), "distinct words in the corpus"),
    "rows_malformed": Output((), "rows of the corpus skipped as malformed"),
    "rows_repeated": Output((), "rows of the corpus skipped as a second pronunciation"),
    **STATUS,
}


class Nettalk(Run):
    kind = "nettalk"
    title = "NETtalk with weight decay, on the corpus of T. J. Sejnowski and C. R. Rosenberg"
    references = KROGH_HERTZ
    dimension_names = {"epoch": "passes through the training set"}  # noqa: RUF012

    words: Annotated[Integer, within(1, 1_000_000)] = Field(description="number of training words")
    test_words: Annotated[Integer, within(1, 1_000_000)] = Field(
        default=1000, description="number of other words to test on"
    )
    decay: NonNegative = Field(default=0.0, description="weight decay λ")
    decay_per: Literal["letter", "word", "update"] = Field(
        default="letter",
        description="what λ is scaled by; each update takes off rate × λ for each `letter`, rate × λ for the `word`,"
        " or λ itself for the `update`",
    )
    rate: Positive = Field(default=0.002, description="learning rate, on the error summed over a word")
    momentum: Annotated[Number, within(0, 0.999)] = Field(default=0.8, description="momentum")
    epochs: Annotated[Integer, within(1, 100_000)] = Field(default=300, description="passes through the training set")
    hidden: Annotated[Integer, within(1, 10_000)] = Field(default=40, description="number of hidden units")
    seed: Seed = Field(default=0, description="seed of the words, their order and the first weights")
    pool: Literal["main", "tuning"] = Field(
        default="main",
        description="words to draw from; `tuning` keeps to a part of the corpus that `main` never tests on",
    )
    corpus: str = Field(default=DOWNLOADED_CORPUS, min_length=1, description="path of `nettalk.data`")

    def outputs(self) -> Mapping[str, Output]:
        return _NETTALK

    def dimensions(self) -> Dimensions:
        return {"epoch": self.epochs + 1}

    def seconds(self) -> float:
        return 0.2 + 1e-7 * self.hidden * self.epochs * (self.words + self.test_words / 2)

    def files(self) -> tuple[str, ...]:
        return (self.corpus,)

"""The settings of a NETtalk run."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field

from .base import FilePath
from .numbers import Integer, NonNegative, Number, Positive, Seed, within
from .perceptron import KROGH_HERTZ
from .run import STATUS, Dimensions, Output, Run

UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases/undocumented/connectionist-bench/nettalk/nettalk.data"
DOWNLOADED_CORPUS = "resources/nettalk.data"

_OUTPUTS = {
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
    """One training of a network that pronounces English words, as in Krogh and Hertz's Fig. 2."""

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
        title="what λ is scaled by",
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
        title="words to draw from",
        description="words to draw from; `tuning` keeps to a part of the corpus that `main` never tests on",
    )
    corpus: FilePath = Field(default=DOWNLOADED_CORPUS, description="path of `nettalk.data`")

    def outputs(self) -> Mapping[str, Output]:
        return _OUTPUTS

    def dimensions(self) -> Dimensions:
        return {"epoch": self.epochs + 1}

    def files(self) -> tuple[str, ...]:
        return (self.corpus,)

"""Dropout: on each example, each student is left out with probability p, and the others are scaled by 1/(1 - p)."""

import numpy as np

from ...compiled.jit import kernel
from ...compiled.lanes import store, where
from ...compiled.sampling import uniform
from ..learner import Learner, shared
from ..system import System, SystemBar
from . import Part


@kernel
def prepare(system: System, part: np.void) -> None:
    p = system.rates[part["rate"]]
    system.fields.now[0].boost = p / (1 - p)


@kernel
def before_example(learner: Learner, part: np.void) -> None:
    p = learner.rates[part["rate"]]
    for i in range(learner.M, learner.M + learner.K):
        store(learner.gains, i, where(shared(learner, uniform(learner.stream)) < p, 0.0, 1 / (1 - p)))


@kernel
def by_rates(system: System, part: np.void, bar: SystemBar) -> None:
    bar.rates[part["rate"]] += bar.fields.boost[0] / (1 - system.rates[part["rate"]]) ** 2


PART = Part(
    settings=(),
    is_used=lambda scenario: scenario.may_use("dropout"),
    rates=("dropout",),
    prepare=prepare,
    before_example=before_example,
    transposed=True,
    by_rates=by_rates,
)

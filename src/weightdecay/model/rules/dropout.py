"""Dropout leaves each student out of each example with the probability p, and scales the others by 1/(1 − p).

So a student's output is multiplied by a random gain of mean 1 and variance p/(1 − p). The averages over the fields need
only that variance, which counts wherever a student meets itself.
"""

from ...compiled.jit import kernel
from ...compiled.lanes import store, where
from ...compiled.sampling import uniform
from ..coordinates import one_for_each_replica
from ..learner import Learner
from ..system import System, SystemBar
from . import RATE_NAMES

_DROPOUT = RATE_NAMES.index("dropout")


@kernel
def before_averages(system: System) -> None:
    p = system.rule[0].dropout
    system.fields.conditions[0].gain_variance = p / (1 - p)


@kernel
def rates_adjoint(system: System, bar: SystemBar) -> None:
    """Add the derivative by p. That of the gain's variance is 1/(1 − p)²."""
    bar.rates[_DROPOUT] += bar.fields.gain_variance[0] / (1 - system.rule[0].dropout) ** 2


@kernel
def before_example(learner: Learner) -> None:
    p = learner.rule[0].dropout
    for i in range(learner.K):
        is_dropped = one_for_each_replica(learner, uniform(learner.stream)) < p
        store(learner.gains, learner.M + i, where(is_dropped, 0.0, 1 / (1 - p)))

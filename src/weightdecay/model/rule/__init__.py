"""The parts of the learning rule, one file each. A file ends in `PART`, and `ORDER` says when each acts."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # or each edit to a setting would recompile the parts
    from ...spec.scenario import Scenario

ORDER = ("tasks", "drifting_teacher", "dropout", "coupled_decay", "adam", "momentum", "descent")


class Part(NamedTuple):
    """Each hook takes the `System` or the `Learner`, and then its own record of `system.PART`."""

    settings: tuple[str, ...]  # those of `Scenario` that it carries out
    is_used: Callable[["Scenario"], bool]
    rates: tuple[str, ...] = ()  # settings that can follow a schedule; only hooks may read more than `may_use` of them
    constants: Callable[["Scenario"], tuple[float, float]] = lambda scenario: (0.0, 0.0)

    # What it adds to the state, for each student. All start at zero.
    vectors: int = 0
    scalars: int = 0  # in the equations
    weightwise: int = 0  # at finite N, in place of those: a number for each weight
    output_scalars: int = 0  # for the output weight; they come after `scalars`

    moves_teachers: bool = False
    relabels: bool = False  # an example's label changes with time
    needs_output_noise: bool = False

    # For N → ∞: before the averages are taken, and on the update that they give.
    prepare: Any = None
    edit: Any = None
    # At finite N: before each example, and once a batch, on the output weights' gradient.
    before_example: Any = None
    step: Any = None
    # Then on each row r of each student i: (learner, part, i, r, gradient, size) gives the gradient, and the factor
    # on its step. It is no hook but `inline`, so that all the parts share one pass over the weights.
    step_weight: Any = None

    # A speed-up for `optimize`, if all the parts in use have it. These hooks also take the `SystemBar`.
    transposed: bool = False
    transpose: Any = None  # takes the multipliers back through `edit`
    by_rates: Any = None  # adds the derivatives by its rates, once all others are known


@cache
def all_parts() -> dict[str, Part]:
    return {name: import_module(f".{name}", __package__).PART for name in ORDER}

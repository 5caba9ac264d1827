"""The parts of the learning rule, one file each. `settings/parts.py` declares them, in the order in which they act.

A part's file defines any of the following functions, each for one stage of `equations.py` or of `update.py`.
Throughout, the *gradient* points downhill: it is minus the derivative of the error by the weights.

In the limit of many inputs they take the `System`:

    before_averages(system)    changes the fields, before G, V and F are averaged over them
    edit_gradient(system)      edits L, D and dv/dα while they describe the gradient, before η and γ act
    edit_step(system)          edits them afterwards

At finite N they take the `Learner`:

    before_example(learner)    acts before each example is drawn
    before_step(learner)       acts once for each batch, when the output weights' gradient is known
    edit_weight_gradient(learner, rule, i, r, gradient, factor)
                               returns the gradient of the weights r of student i, and the factor on their step
    after_step(learner)        acts after the weights have moved

All are decorated with `@kernel`, except `edit_weight_gradient`. That is `@inline`, so that all the parts share one pass
over the weights.

`optimize` differentiates any part by finite differences. A part that has only `before_averages` in the equations can
spare it that, by defining `rates_adjoint(system, bar)`, which adds the derivatives by the part's own rates.
"""

from typing import Any

import numpy as np

from ...compiled.hooks import call
from ...compiled.jit import inline
from ...compiled.lanes import padded
from ...settings.parts import PARTS
from ...settings.rates import RATES

EQUATION_STAGES = ("before_averages", "edit_gradient", "edit_step")
BEFORE_AVERAGES, EDIT_GRADIENT, EDIT_STEP = range(3)
UPDATE_STAGES = ("before_example", "before_step", "after_step")
BEFORE_EXAMPLE, BEFORE_STEP, AFTER_STEP = range(3)

RATE_NAMES = (*RATES, "task")  # The number of the current task follows a schedule, as the rates do.

# One record holds every number that the learning rule refers to by name, as in `rule.eta` or `rule.momentum_rate`.
# The field that is named after a part's variable holds the index of its first vector, or of its row of scalars.
RULE = np.dtype(
    [
        *((name, "f8") for name in RATE_NAMES),
        ("padding", "f8", padded(len(RATE_NAMES) + 1) - len(RATE_NAMES)),
        ("alpha", "f8"),
        ("fastest_scalar_rate", "f8"),  # A part whose scalars relax adds their rate here, which limits the step in α.
        ("step_factor", "f8"),  # At finite N, this multiplies the step of both layers.
        ("update_number", "i8"),  # At finite N, this counts the updates from 1.
        *((name, "f8") for part in PARTS.values() for name in (*part.constants, *part.temporaries)),
        *((name, "i8") for part in PARTS.values() for name in part.state),
    ]
)


@inline
def run_parts(model: Any, stage: int) -> None:
    """Call the function that each part in use has for one stage, on a `System` or a `Learner`."""
    for n in range(model.part_hooks.shape[1]):
        if model.part_hooks[stage, n]:
            call(model.part_hooks[stage, n], model)

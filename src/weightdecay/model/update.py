"""One update of a network with N inputs: Saad and Rattray's Eq. (2), for any learning rule.

With δ_i = v_i g'(x_i) Δ, where Δ is the teacher's output minus the student's, and a mean over the batch,

    J_i ← (1 − γ/N) J_i + (η/N) mean[δ_i ξ],
    v_i ← (1 − γ_v/N) v_i + (η_v/N) mean[g(x_i) Δ].

We call the two means the *gradients*, although they point downhill. The parts of the learning rule in `rules/` can edit
them before the step is taken.
"""

from ..compiled.hooks import call
from ..compiled.jit import inline
from ..compiled.lanes import load, splat, store
from .coordinates import drop_new_direction
from .examples import draw_example, next_label_from_set, output_difference
from .learner import Learner
from .rules import AFTER_STEP, BEFORE_EXAMPLE, BEFORE_STEP, run_parts
from .weight_loops import add_to_batch_gradient, move_along_example


@inline
def update(learner: Learner) -> None:
    """Learn from one batch of examples, at the rates that `learner.rule` holds."""
    for example in range(learner.batch):
        run_parts(learner, BEFORE_EXAMPLE)
        _add_gradient_of_an_example(learner, example == 0)
        if example == learner.batch - 1:
            learner.rule[0].step_factor = 1.0
            run_parts(learner, BEFORE_STEP)
            _descend(learner)
        drop_new_direction(learner)
    run_parts(learner, AFTER_STEP)


@inline
def _add_gradient_of_an_example(learner: Learner, is_first: bool) -> None:
    """Take the next example, and add its δ_i ξ and g(x_i) Δ to the means over the batch."""
    K, M = learner.K, learner.M
    if learner.training_set.size == 0:
        draw_example(learner, learner.stream)
        first_unit, label = 0, splat(0.0)  # The teachers' units supply the label below.
    else:
        first_unit, label = M, next_label_from_set(learner)
    difference = (label + output_difference(learner, first_unit, M + K, True)) * (1.0 / learner.batch)

    for i in range(K):
        g, slope = load(learner.units, (0, M + i)), load(learner.units, (1, M + i))
        v, gain = load(learner.scalars, (0, M + i)), load(learner.gains, M + i)
        store(learner.delta, i, difference * gain * v * slope)
        so_far = splat(0.0) if is_first else load(learner.v_gradient, i)
        store(learner.v_gradient, i, so_far + difference * gain * g)
    add_to_batch_gradient(learner, is_first)


@inline
def _descend(learner: Learner) -> None:
    """Shrink the weights of both layers, and move them along their gradients."""
    rule, M, per_N = learner.rule[0], learner.M, 1.0 / learner.N
    kept, rate = 1.0 - rule.gamma * per_N, rule.eta * per_N * rule.step_factor
    if learner.move_weights:
        call(learner.move_weights, learner, kept, rate)
    else:
        move_along_example(learner, kept, rate)

    kept, rate = 1.0 - rule.gamma_v * per_N, rule.eta_v * per_N * rule.step_factor
    for i in range(learner.K):
        step = rate * load(learner.v_step_factor, i) * load(learner.v_gradient, i)
        store(learner.scalars, (0, M + i), kept * load(learner.scalars, (0, M + i)) + step)

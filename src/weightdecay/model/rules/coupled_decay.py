"""Weight decay as an L2 penalty, which joins the gradient and so passes through momentum and Adam's scaling.

    gradient ← gradient − (γ/η) weights,        and then γ ← 0 for the step itself.

That is what PyTorch's SGD and Adam do. Without this part the weights shrink directly, as in AdamW. They also do so
while η = 0, since no gradient could then carry the decay.
"""

from typing import Any

from ...compiled.jit import inline, kernel
from ...compiled.lanes import Lanes, add_to, load
from ..learner import Learner
from ..system import System


@inline
def _turn_decay_into_penalty(rule: Any) -> None:
    """Set the L2 coefficients of both layers, and switch off the direct decay that they replace."""
    rule.l2 = rule.output_l2 = 0.0
    if rule.eta > 0.0:
        rule.l2, rule.gamma = rule.gamma / rule.eta, 0.0
    if rule.eta_v > 0.0:
        rule.output_l2, rule.gamma_v = rule.gamma_v / rule.eta_v, 0.0


@kernel
def edit_gradient(system: System) -> None:
    terms, rule = system.terms, system.rule[0]
    rule.fastest_scalar_rate += abs(rule.gamma_v)
    _turn_decay_into_penalty(rule)
    for i in range(system.fields.K):
        terms.L0[i, i] -= rule.l2
        terms.scalars[0, i] -= rule.output_l2 * system.scalars[0, i]


@kernel
def before_step(learner: Learner) -> None:
    rule = learner.rule[0]
    _turn_decay_into_penalty(rule)
    for i in range(learner.K):
        add_to(learner.v_gradient, i, -rule.output_l2 * load(learner.scalars, (0, learner.M + i)))


@inline
def edit_weight_gradient(
    learner: Learner, rule: Any, i: int, r: int, gradient: Lanes, factor: Lanes
) -> tuple[Lanes, Lanes]:
    return gradient - rule.l2 * load(learner.vectors, (learner.M + i, r)), factor

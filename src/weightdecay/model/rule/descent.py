"""The step itself: each layer moves along the update at its rate η, and shrinks at its rate γ. It acts last."""

import numpy as np

from ...compiled.jit import inline, kernel
from ...compiled.lanes import WIDTH, Lanes, add_to, copy, load, splat, store, total
from ..fields import PRODUCT
from ..learner import Learner
from ..system import D0, D1, HIDDEN, L0, L1, OUTPUT, SCALARS, System, SystemBar
from ..update import move_along_example
from . import Part

ETA, GAMMA, ETA_V, GAMMA_V = range(4)  # the last part's rates come first


@kernel
def edit(system: System, part: np.void) -> None:
    fields, update, terms, rates, steps = system.fields, system.update, system.terms, system.rates, system.step_size
    copy(update[SCALARS], terms[SCALARS], system.scalars.size)
    for b in range(0, len(fields.s), WIDTH):
        students = load(fields.students, b)
        store(steps, (HIDDEN, b), students * rates[ETA] * load(steps, (HIDDEN, b)) + (1.0 - students))
        pull = rates[ETA_V] * load(steps, (OUTPUT, b)) * load(update, (SCALARS, 0, b))
        store(terms, (SCALARS, 0, b), -1.0 * students * (pull + rates[GAMMA_V] * load(fields.s, b)))
    for a in range(system.rows):
        step, decay = steps[HIDDEN, a], rates[GAMMA] * fields.students[a]
        for b in range(0, len(fields.s), WIDTH):
            store(terms, (L0, a, b), step * load(update, (L0, a, b)) - decay * load(fields.identity, (a, b)))
            store(terms, (L1, a, b), step * load(update, (L1, a, b)))
            store(terms, (D0, a, b), step * load(steps, (HIDDEN, b)) * load(update, (D0, a, b)))
            store(terms, (D1, a, b), step * load(steps, (HIDDEN, b)) * load(update, (D1, a, b)))
    if fields.now[0].outputs_move:
        curvature = 0.0
        for i in range(fields.K):
            curvature += steps[OUTPUT, i] * fields.tables[PRODUCT, i, i]
        system.clock[0].fastest += rates[ETA_V] * (1.0 + fields.now[0].boost) * curvature + abs(rates[GAMMA_V])


@kernel
def step(learner: Learner, part: np.void) -> None:
    M, rates, per_N, held = learner.M, learner.rates, 1.0 / learner.N, part["held"]
    held[0], held[1] = 1.0 - rates[GAMMA] * per_N, rates[ETA] * per_N * learner.factor[0]
    if not learner.step_weights:
        move_along_example(learner, held[0], held[1])
    for i in range(learner.K):
        pull = rates[ETA_V] * per_N * learner.factor[0] * load(learner.v_step_size, i) * load(learner.v_gradient, i)
        store(learner.scalars, (0, M + i), (1.0 - rates[GAMMA_V] * per_N) * load(learner.scalars, (0, M + i)) + pull)


@inline
def step_weight(learner: Learner, part: np.void, i: int, r: int, gradient: Lanes, size: Lanes) -> tuple[Lanes, Lanes]:
    J, held = learner.vectors, part["held"]
    store(J, (learner.M + i, r), held[0] * load(J, (learner.M + i, r)) + (held[1] * gradient) * size)
    return gradient, size


@kernel
def transpose(system: System, part: np.void, bar: SystemBar) -> None:
    """For an update that is still the raw gradient."""
    fields, eta = system.fields, system.rates[ETA]
    for b in range(0, len(fields.s), WIDTH):
        for i in range(fields.K):
            store(bar.fields.G, (i, b), eta * load(bar.terms, (L1, i, b)))
            store(bar.fields.V, (i, b), eta * eta * load(bar.terms, (D1, i, b)))
        s_bar = -1.0 * load(fields.students, b) * load(bar.terms, (SCALARS, 0, b))
        store(bar.fields.F, b, system.rates[ETA_V] * s_bar)
        add_to(bar.fields.s, b, system.rates[GAMMA_V] * s_bar)


@kernel
def by_rates(system: System, part: np.void, bar: SystemBar) -> None:
    fields, eta_bar = system.fields, splat(0.0)
    for i in range(fields.K):
        for b in range(0, len(fields.s), WIDTH):
            eta_bar += load(bar.terms, (L1, i, b)) * load(fields.G, (i, b))
            eta_bar += 2 * system.rates[ETA] * load(bar.terms, (D1, i, b)) * load(fields.V, (i, b))
        bar.rates[GAMMA] -= bar.terms[L0, i, i]  # Eq. (11)
        bar.rates[ETA_V] -= bar.terms[SCALARS, 0, i] * fields.F[i]
        bar.rates[GAMMA_V] -= bar.terms[SCALARS, 0, i] * fields.s[i]
    bar.rates[ETA] += total(eta_bar)


PART = Part(
    settings=(),
    is_used=lambda scenario: True,
    rates=("eta", "gamma", "eta_v", "gamma_v"),
    edit=edit,
    step=step,
    step_weight=step_weight,
    transposed=True,
    transpose=transpose,
    by_rates=by_rates,
)

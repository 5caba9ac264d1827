"""The overlaps for white inputs, which have a single shell. A state starts with the moving vectors' rows of C."""

import numpy as np

from ..compiled.jit import kernel
from ..compiled.lanes import WIDTH, Array, add_to, copy, load, padded, splat, store
from ..model.system import System, SystemBar


def places_of_overlaps(moving: int, vectors: int, shells: int) -> tuple[np.ndarray, int]:
    """Return the place in a state of each overlap, in the shape (moving, vectors, 1), and the room that they take."""
    width = padded(vectors)
    return np.arange(moving * width).reshape(moving, width, 1)[:, :vectors], moving * width


@kernel
def sum_shells(system: System, state: Array) -> None:
    """Fill C from a state. The overlaps among vectors that never move are in C already."""
    C, moving = system.fields.C, system.moving
    width = C.shape[1]
    for a in range(moving):
        for b in range(moving, len(C)):
            C[b, a] = state[a * width + b]
    copy(state, C, moving * width)


@kernel
def overlap_drift(system: System, state: Array, out: Array) -> None:
    """Write dC/dα = L C + C Lᵀ + D into `out`, as the sum of L C + D/2 and its transpose."""
    C, terms, moving = system.fields.C, system.terms, system.moving
    width = C.shape[1]
    for a in range(moving):
        for b in range(0, width, WIDTH):
            half = 0.5 * (load(terms.D0, (a, b)) + load(terms.D1, (a, b)))
            for c in range(len(C)):
                half += (terms.L0[a, c] + terms.L1[a, c]) * load(C, (c, b))
            store(out, a * width + b, half)
    for a in range(moving):
        for b in range(a + 1):
            out[a * width + b] = out[b * width + a] = out[a * width + b] + out[b * width + a]


@kernel
def overlap_drift_adjoint(system: System, bar: SystemBar, state: Array, mu: Array, out: Array) -> None:
    """Go back through `overlap_drift`: fill bar.terms, add to bar.fields.C, and clear the overlaps of `out`."""
    C, C_bar, terms, moving = system.fields.C, bar.fields.C, system.terms, system.moving
    width, half_bar = C.shape[1], system.scratch
    for a in range(moving):
        for b in range(0, width, WIDTH):
            # The overlap of two moving vectors takes a term from each of them.
            both_move = splat(1.0) if moving == len(C) else load(system.fields.is_student, b)
            multiplier = (1.0 + both_move) * load(mu, a * width + b)
            store(half_bar, (None, b), multiplier)
            store(bar.terms.D0, (a, b), 0.5 * multiplier)
            store(bar.terms.D1, (a, b), 0.5 * multiplier)
            store(out, a * width + b, 0.0)
            for c in range(len(C)):
                add_to(C_bar, (c, b), (terms.L0[a, c] + terms.L1[a, c]) * multiplier)
        for b in range(0, width, WIDTH):
            L_bar = splat(0.0)
            for c in range(len(C)):
                L_bar += half_bar[0, c // WIDTH, c % WIDTH] * load(C, (c, b))
            store(bar.terms.L0, (a, b), L_bar)
            store(bar.terms.L1, (a, b), L_bar)


@kernel
def sum_shells_adjoint(system: System, C_bar: Array, out: Array) -> None:
    """Go back through `sum_shells`, and add the result to `out`, which stays symmetric."""
    for a in range(system.moving):
        for b in range(len(C_bar)):
            out[a * C_bar.shape[1] + b] += (C_bar[a, b] + C_bar[b, a]) * (0.5 if b < system.moving else 1.0)

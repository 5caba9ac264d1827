"""Inputs with one shell, of λ = 1. A state starts with the first `rows` rows of C, and the lanes run along them."""

import numpy as np

from ..compiled.jit import kernel
from ..compiled.lanes import WIDTH, Array, add_to, copy, load, padded, splat, store
from .system import D0, D1, L0, L1, System, SystemBar


def entries(rows: int, vectors: int, shells: int) -> tuple[np.ndarray, int]:
    """Where each overlap is in a state, as (rows, vectors, shells), and how much room they take."""
    width = padded(vectors)
    return np.arange(rows * width).reshape(rows, width, 1)[:, :vectors], rows * width


@kernel
def gather(system: System, state: Array) -> None:
    C, rows = system.fields.C, system.rows
    width = C.shape[1]
    for i in range(rows):
        for n in range(rows, len(C)):
            C[n, i] = state[i * width + n]
    copy(state, C, rows * width)


@kernel
def apply(system: System, state: Array, out: Array) -> None:
    C, terms, rows = system.fields.C, system.terms, system.rows
    width = C.shape[1]
    for a in range(rows):
        for b in range(0, width, WIDTH):
            product = 0.5 * (load(terms, (D0, a, b)) + load(terms, (D1, a, b)))
            for c in range(len(C)):
                product += (terms[L0, a, c] + terms[L1, a, c]) * load(C, (c, b))
            store(out, a * width + b, product)
    for a in range(rows):
        for b in range(a + 1):
            out[a * width + b] = out[b * width + a] = out[a * width + b] + out[b * width + a]


@kernel
def apply_back(system: System, bar: SystemBar, state: Array, drift_bar: Array, out: Array) -> None:
    """Fill bar.terms, and add to bar.fields.C. `out` gets what goes straight to the state, which is nothing."""
    C, C_bar, terms, rows = system.fields.C, bar.fields.C, system.terms, system.rows
    width, product_bar = C.shape[1], system.room
    for a in range(rows):
        for b in range(0, width, WIDTH):
            # Where both vectors move, an overlap takes a term from each.
            both_move = splat(1.0) if rows == len(C) else load(system.fields.students, b)
            counted = (1.0 + both_move) * load(drift_bar, a * width + b)
            store(product_bar, (None, b), counted)
            store(bar.terms, (D0, a, b), 0.5 * counted)
            store(bar.terms, (D1, a, b), 0.5 * counted)
            store(out, a * width + b, 0.0)
            for c in range(len(C)):
                add_to(C_bar, (c, b), (terms[L0, a, c] + terms[L1, a, c]) * counted)
        for b in range(0, width, WIDTH):
            L_bar = splat(0.0)
            for c in range(len(C)):
                L_bar += product_bar[0, c // WIDTH, c % WIDTH] * load(C, (c, b))
            store(bar.terms, (L0, a, b), L_bar)
            store(bar.terms, (L1, a, b), L_bar)


@kernel
def gather_back(system: System, C_bar: Array, out: Array) -> None:
    """Add to `out`, which stays symmetric."""
    for a in range(system.rows):
        for b in range(len(C_bar)):
            out[a * C_bar.shape[1] + b] += (C_bar[a, b] + C_bar[b, a]) * (0.5 if b < system.rows else 1.0)

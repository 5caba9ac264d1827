"""Inputs with a spectrum. The lanes hold shells, and a state starts with each one's share λc of C.

It takes the shells eight at a time, and for each eight, the overlaps a ≤ b at the offsets `system.entry[a, b]`.
"""

import numpy as np

from ..compiled.jit import inline, kernel
from ..compiled.lanes import WIDTH, Array, Lanes, add_to, fill, load, padded, splat, store, total
from .system import D0, D1, L0, L1, System, SystemBar


def entries(rows: int, vectors: int, shells: int) -> tuple[np.ndarray, int]:
    """Where each overlap is in a state, as (vectors, vectors, shells), and how much room they take."""
    first, second = np.triu_indices(vectors)
    offsets = np.zeros((vectors, vectors), np.int64)
    offsets[first, second] = offsets[second, first] = WIDTH * np.arange(len(first))
    block, lane = np.divmod(np.arange(shells), WIDTH)
    return offsets[..., None] + block * WIDTH * len(first) + lane, padded(shells) * len(first)


@inline
def _stride(system: System) -> int:
    return len(system.entry) * (len(system.entry) + 1) // 2


@inline
def _L(system: System, a: int, c: int, value: Lanes) -> Lanes:
    return system.terms[L0, a, c] + system.terms[L1, a, c] * value


@kernel
def gather(system: System, state: Array) -> None:
    C, entry, stride = system.fields.C, system.entry, _stride(system)
    for a in range(len(C)):
        for b in range(a + 1):
            overlap = splat(0.0)
            for shell in range(0, system.shells.shape[1], WIDTH):
                overlap += load(state, shell * stride + entry[a, b])
            C[a, b] = C[b, a] = total(overlap)


@kernel
def apply(system: System, state: Array, out: Array) -> None:
    entry, terms, rows, L, stride = system.entry, system.terms, system.rows, system.room, _stride(system)
    vectors = len(entry)
    for shell in range(0, system.shells.shape[1], WIDTH):
        value, start = load(system.shells, (0, shell)), shell * stride
        weight = value * load(system.shells, (1, shell))
        for a in range(rows):
            for c in range(vectors):
                store(L, (a, c), _L(system, a, c, value))
        for a in range(vectors):
            for b in range(a, vectors):
                first = second = splat(0.0)
                if b < rows:
                    second = weight * (terms[D0, a, b] + terms[D1, a, b] * value)
                    for c in range(vectors):
                        first += load(L, (a, c)) * load(state, start + entry[b, c])
                        second += load(L, (b, c)) * load(state, start + entry[a, c])
                elif a < rows:
                    for c in range(vectors):
                        first += load(L, (a, c)) * load(state, start + entry[b, c])
                store(out, start + entry[a, b], first + second)


@kernel
def apply_back(system: System, bar: SystemBar, state: Array, drift_bar: Array, out: Array) -> None:
    """Fill bar.terms, and `out` with what goes straight to the state."""
    entry, rows, stride, shells = system.entry, system.rows, _stride(system), system.shells
    fill(out, 0.0)
    for a in range(rows):
        for c in range(len(entry)):
            L0_bar = L1_bar = D0_bar = D1_bar = splat(0.0)
            for shell in range(0, shells.shape[1], WIDTH):
                value, start, L_bar = load(shells, (0, shell)), shell * stride, splat(0.0)
                L = _L(system, a, c, value)
                for b in range(len(entry)):
                    product_bar = (2.0 if a == b else 1.0) * load(drift_bar, start + entry[a, b])
                    L_bar += product_bar * load(state, start + entry[b, c])
                    add_to(out, start + entry[b, c], product_bar * L)
                D_bar = value * load(shells, (1, shell)) * load(drift_bar, start + entry[a, c])
                L0_bar, L1_bar = L0_bar + L_bar, L1_bar + value * L_bar
                D0_bar, D1_bar = D0_bar + D_bar, D1_bar + value * D_bar
            share = 1.0 if a == c else 0.5  # D is symmetric, and so are its multipliers
            bar.terms[L0, a, c], bar.terms[L1, a, c] = total(L0_bar), total(L1_bar)
            bar.terms[D0, a, c], bar.terms[D1, a, c] = share * total(D0_bar), share * total(D1_bar)


@kernel
def gather_back(system: System, C_bar: Array, out: Array) -> None:
    """Add to `out`."""
    for shell in range(0, system.shells.shape[1], WIDTH):
        for a in range(len(C_bar)):
            for b in range(len(C_bar)):
                add_to(out, shell * _stride(system) + system.entry[a, b], splat(C_bar[a, b]))

"""The overlaps for inputs with a spectrum. A state starts with each shell's part λc of C, and each lane holds a shell.

The shells are taken eight at a time. For each eight, the overlap of vectors a and b is at `system.offsets[a, b]`.
"""

import numpy as np

from ..compiled.jit import inline, kernel
from ..compiled.lanes import WIDTH, Array, Lanes, add_to, fill, load, padded, splat, store, total
from ..model.system import System, SystemBar


def places_of_overlaps(moving: int, vectors: int, shells: int) -> tuple[np.ndarray, int]:
    """Return the place in a state of each overlap, as an array (vectors, vectors, shells), and the room they take."""
    first, second = np.triu_indices(vectors)
    offsets = np.zeros((vectors, vectors), np.int64)
    offsets[first, second] = offsets[second, first] = WIDTH * np.arange(len(first))
    block, lane = np.divmod(np.arange(shells), WIDTH)
    return offsets[..., None] + block * WIDTH * len(first) + lane, padded(shells) * len(first)


@inline
def _overlaps_per_shell(system: System) -> int:
    return len(system.offsets) * (len(system.offsets) + 1) // 2


@inline
def L_in_shells(system: System, a: int, c: int, eigenvalues: Lanes) -> Lanes:
    """Return the entry (a, c) of L = L₀ + λ L₁ for eight shells."""
    return system.terms.L0[a, c] + system.terms.L1[a, c] * eigenvalues


@kernel
def sum_shells(system: System, state: Array) -> None:
    """Fill C = Σ λc from a state."""
    C, offsets, stride = system.fields.C, system.offsets, _overlaps_per_shell(system)
    for a in range(len(C)):
        for b in range(a + 1):
            overlap = splat(0.0)
            for shell in range(0, system.shells.shape[1], WIDTH):
                overlap += load(state, shell * stride + offsets[a, b])
            C[a, b] = C[b, a] = total(overlap)


@kernel
def overlap_drift(system: System, state: Array, out: Array) -> None:
    """Write λ dc/dα = L λc + λc Lᵀ + λw (D₀ + λ D₁) into `out`, for every shell."""
    offsets, terms, moving, L = system.offsets, system.terms, system.moving, system.scratch
    vectors, stride = len(offsets), _overlaps_per_shell(system)
    for shell in range(0, system.shells.shape[1], WIDTH):
        eigenvalues, shares, start = load(system.shells, (0, shell)), load(system.shells, (1, shell)), shell * stride
        for a in range(moving):
            for c in range(vectors):
                store(L, (a, c), L_in_shells(system, a, c, eigenvalues))
        for a in range(vectors):
            for b in range(a, vectors):
                from_a = from_b = splat(0.0)
                if b < moving:
                    from_b = eigenvalues * shares * (terms.D0[a, b] + terms.D1[a, b] * eigenvalues)
                    for c in range(vectors):
                        from_a += load(L, (a, c)) * load(state, start + offsets[b, c])
                        from_b += load(L, (b, c)) * load(state, start + offsets[a, c])
                elif a < moving:
                    for c in range(vectors):
                        from_a += load(L, (a, c)) * load(state, start + offsets[b, c])
                store(out, start + offsets[a, b], from_a + from_b)


@kernel
def overlap_drift_adjoint(system: System, bar: SystemBar, state: Array, mu: Array, out: Array) -> None:
    """Go back through `overlap_drift`: fill bar.terms, and fill `out` with the derivative at fixed L and D."""
    offsets, stride, shells = system.offsets, _overlaps_per_shell(system), system.shells
    fill(out, 0.0)
    for a in range(system.moving):
        for c in range(len(offsets)):
            L0_bar = L1_bar = D0_bar = D1_bar = splat(0.0)
            for shell in range(0, shells.shape[1], WIDTH):
                eigenvalues, start, L_bar = load(shells, (0, shell)), shell * stride, splat(0.0)
                L = L_in_shells(system, a, c, eigenvalues)
                for b in range(len(offsets)):
                    multiplier = (2.0 if a == b else 1.0) * load(mu, start + offsets[a, b])
                    L_bar += multiplier * load(state, start + offsets[b, c])
                    add_to(out, start + offsets[b, c], multiplier * L)
                D_bar = eigenvalues * load(shells, (1, shell)) * load(mu, start + offsets[a, c])
                L0_bar, L1_bar = L0_bar + L_bar, L1_bar + eigenvalues * L_bar
                D0_bar, D1_bar = D0_bar + D_bar, D1_bar + eigenvalues * D_bar
            bar.terms.L0[a, c], bar.terms.L1[a, c] = total(L0_bar), total(L1_bar)
            share = 1.0 if a == c else 0.5  # D is symmetric, so its two entries share one multiplier.
            bar.terms.D0[a, c], bar.terms.D1[a, c] = share * total(D0_bar), share * total(D1_bar)


@kernel
def sum_shells_adjoint(system: System, C_bar: Array, out: Array) -> None:
    """Go back through `sum_shells`, and add the result to `out`."""
    for shell in range(0, system.shells.shape[1], WIDTH):
        for a in range(len(C_bar)):
            for b in range(len(C_bar)):
                add_to(out, shell * _overlaps_per_shell(system) + system.offsets[a, b], splat(C_bar[a, b]))

"""The equations of motion, in the one form that holds every learning rule.

The inputs' covariance has the eigenvalue λ on a share w of the directions: a *shell*. With c the
overlaps, within one shell, of all the vectors (students, teachers, and any that the rule adds),

    C = Σ_shells λ c,        dc/dα = L c + c Lᵀ + D,        L = L₀ + λ L₁,        D = w (D₀ + λ D₁).

The averages over the fields give the raw gradient: L₁ = G and D₁ = V for the students, and F for their
output weights. Each part of the rule then edits that `update` in turn, and the last makes `terms` of it.

A *state* is a flat array: the overlaps as `white` or `shells` lays them out, and then rows of scalars.
The first of those is s. Only the first `rows` vectors move.
"""

from typing import NamedTuple

import numpy as np

from ..compiled.hooks import call, reference
from ..compiled.jit import inline, kernel
from ..compiled.lanes import WIDTH, Array, copy, fill, load, store
from .fields import Fields, FieldsBar, couple, set_noises, set_variances

L0, L1, D0, D1, SCALARS = range(5)
HIDDEN, OUTPUT = range(2)  # the layers

CLOCK = np.dtype(
    [
        ("alpha", "f8"),
        ("fastest", "f8"),  # the fastest rate of any scalar
        ("gather", "u8"),
        ("apply", "u8"),
    ]
)
PART = np.dtype(
    [
        ("prepare", "u8"),
        ("edit", "u8"),
        ("transpose", "u8"),
        ("by_rates", "u8"),
        ("rate", "i8"),  # where its own rates start
        ("vector", "i8"),  # and its vectors
        ("scalar", "i8"),  # and its rows of scalars
        ("constants", "f8", (2,)),
        ("held", "f8", (2,)),  # at finite N, from `step` for `step_weight`
    ]
)


class Rates(NamedTuple):
    """Every part's rates, each a straight line on each segment."""

    edges: Array  # (segments + 1,)
    values: Array  # (segments, whole vectors), at the left edge
    slopes: Array


class System(NamedTuple):
    fields: Fields
    rows: int
    shells: Array  # (2, whole vectors): λ and w, padded with zeros
    entry: Array  # (vectors, vectors): see `shells`
    T: Array  # (M, M), over all directions
    rates: Array  # (whole vectors,): as the parts have left them
    scalars: Array  # (count, width), from the state
    update: Array  # (5, enough rows, width)
    step_size: Array  # (2, width): a factor on each student's step, in each layer
    terms: Array  # as `update`
    room: Array  # (rows, vectors, WIDTH), for any use
    parts: Array  # of PART
    clock: Array  # (1,) of CLOCK


class SystemBar(NamedTuple):
    fields: FieldsBar
    terms: Array
    scalars: Array
    rates: Array
    wanted: Array  # the rates whose derivatives are asked for
    given: Array  # the rates before any part has changed them
    hooks: Array  # (1,) of transpose.HOOKS


@inline
def set_rates(rates: Rates, segment: int, alpha: float, out: Array) -> None:
    elapsed = alpha - rates.edges[segment]
    for n in range(0, len(out), WIDTH):
        store(out, n, load(rates.values, (segment, n)) + elapsed * load(rates.slopes, (segment, n)))


@inline
def gather(system: System, state: Array) -> None:
    """Fill C and `scalars` from a state."""
    call(system.clock[0].gather, system, state)
    copy(state[len(state) - system.scalars.size :], system.scalars, system.scalars.size)


@inline
def prepare(system: System) -> None:
    """Complete `fields`, from C, `scalars` and `rates`."""
    fields, parts = system.fields, system.parts
    set_variances(fields)
    copy(system.scalars, fields.s, len(fields.s))
    for n in range(len(parts)):
        if parts[n].prepare:
            call(parts[n].prepare, system, parts[n])


@inline
def start_update(system: System) -> None:
    """The raw gradient, from the averages."""
    fields, update = system.fields, system.update
    fill(update, 0.0)
    fill(system.step_size, 1.0)
    copy(fields.G, update[L1], fields.G.size)
    copy(fields.V, update[D1], fields.V.size)
    copy(fields.F, update[SCALARS], len(fields.F))


@inline
def apply_rule(system: System) -> None:
    """Fill `terms`, from the averages."""
    parts = system.parts
    start_update(system)
    system.clock[0].fastest = 0.0
    for n in range(len(parts)):
        if parts[n].edit:
            call(parts[n].edit, system, parts[n])


@inline
def begin_drift(system: System, state: Array) -> None:
    """All that comes before V, once `rates` and the clock are set."""
    gather(system, state)
    prepare(system)
    couple(system.fields)


@inline
def end_drift(system: System, state: Array, out: Array) -> None:
    """All that comes after V: d(state)/dα into `out`."""
    apply_rule(system)
    call(system.clock[0].apply, system, state, out)
    copy(system.terms[SCALARS], out[len(out) - system.scalars.size :], system.scalars.size)


@kernel
def drifts_at(system: System, rates: Rates, segment: int, states: Array, out: Array) -> None:
    """At the rates with which a segment starts, and for α → ∞."""
    shared = reference(system)
    shared.clock[0].alpha = np.inf
    for n in range(len(states)):
        set_rates(rates, segment, rates.edges[segment], shared.rates)
        begin_drift(shared, states[n])
        set_noises(shared.fields)
        end_drift(shared, states[n], out[n])


@inline
def fastest_rate(system: System, mode: Array) -> float:
    """A bound on the Jacobian's spectral radius, just after `drift`.

    The fastest mode is the decay of overlaps outside the teachers' span, at twice the top eigenvalue of L.
    Any positive `mode` bounds that, and each call takes it nearer to the one for which the bound is tight.
    """
    terms, rows, top, image = system.terms, system.rows, system.shells[0, 0], mode[1]
    bound = 1e-300
    for a in range(rows):
        image[a] = 0.0
        for b in range(rows):
            image[a] += abs(terms[L0, a, b] + top * terms[L1, a, b]) * mode[0, b]
        bound = max(bound, image[a] / mode[0, a])
    largest = 0.0
    for a in range(rows):
        mode[0, a] += image[a] / bound
        largest = max(largest, mode[0, a])
    for a in range(rows):
        mode[0, a] = max(mode[0, a] / largest, 1e-3) if largest < np.inf else 1.0
    return 2 * bound + system.clock[0].fastest

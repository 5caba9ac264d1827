"""The arrays on which `equations` works. `layout/ode_model.py` makes them for a scenario.

The vectors are numbered students first, then teachers, and then those of the parts of the learning rule. A *state* is
one flat array. It starts with the overlaps of those vectors, in an order that depends on the inputs (see `layout/`),
and ends with rows of scalars. The first row holds the output weights of students and teachers, and the parts keep
theirs in the others.
"""

from typing import NamedTuple

from ..compiled.lanes import Array
from .averages.fields import Fields, FieldsBar


class Terms(NamedTuple):
    """The terms of dc/dα = L c + c Lᵀ + D, with L = L₀ + λ L₁ and D = w (D₀ + λ D₁), and the drift of the scalars.

    The four matrices have a row for each vector that moves, and a column for every vector.
    """

    L0: Array
    L1: Array
    D0: Array
    D1: Array
    scalars: Array


class System(NamedTuple):
    """Everything that one evaluation of the drift reads or writes. Rows are padded to the length `width`."""

    fields: Fields
    terms: Terms
    scalars: Array  # (rows of scalars, width): a copy of those in the state
    eta: Array  # (width,): the learning rate of each vector
    eta_v: Array  # (width,): the learning rate of each output weight
    T: Array  # (M, M): the teachers' overlaps over all directions, whatever the spectrum
    rule: Array  # (1,): the record `rules.RULE`, with the rates and the parts' constants by name
    rates: Array  # the same memory as the rates in `rule`, as plain numbers
    part_hooks: Array  # (stages, parts): the addresses that `rules.run_parts` calls

    # These depend on how the overlaps lie in a state.
    moving: int  # the number of leading vectors that move
    first_scalar: int  # The scalars start at this place in a state.
    shells: Array  # (2, padded count): the eigenvalues λ and the shares w
    offsets: Array  # (moving or all vectors, vectors): where each overlap of the first shell is in a state
    scratch: Array  # (moving, vectors, WIDTH)
    sum_shells: int  # These two are hooks from `layout/white_inputs.py` or `layout/shells.py`.
    overlap_drift: int


class SystemBar(NamedTuple):
    """The multipliers of `drift_adjoint`. Each is the derivative of an objective by the array of the same name."""

    fields: FieldsBar
    terms: Terms
    scalars: Array
    rates: Array
    wanted: Array  # the indices of the rates whose derivatives are asked for
    given_rates: Array  # the rates before any part has changed them
    part_hooks: Array  # (1, parts): the addresses of the parts' `rates_adjoint`
    method: Array  # (1,): the record `drift_adjoint.METHOD`

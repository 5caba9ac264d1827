"""The integrator's arrays, and the choice of the faster ways of stepping that suit a scenario."""

from functools import cache, lru_cache

import numpy as np

from ...compiled.hooks import address
from ...compiled.lanes import WIDTH, aligned_empty, aligned_zeros
from ...layout.ode_model import OdeModel
from ...layout.state import StateLayout
from ...model.escape import dual_of
from ...model.schedules import Schedules
from . import forecast, rosenbrock
from .forecast import Forecast
from .rosenbrock import Rosenbrock
from .runge_kutta import LIMITS, PROGRESS, SmallGroups, Stepper
from .symmetry import no_watch
from .tableaus import STAGES

_MANY_STUDENTS = 5  # From this many on, a forecast of V pays.
_WIDE_SPECTRUM = 100  # From this ratio of the largest eigenvalue to the smallest on, implicit steps may pay.
_LARGEST_BLOCKS = 2e7  # Implicit steps may keep this many numbers.
_MEAN_SQUARE_LOOSENESS = 10.0  # An error in one of Adam's mean squares is soon forgotten.


@lru_cache(maxsize=16)
def _dual(T: bytes, weights: bytes) -> np.ndarray:
    """Return `dual_of` for arrays that are given as bytes, so that a sweep inverts T only once."""
    teachers = np.frombuffer(weights)
    return dual_of(np.frombuffer(T).reshape(len(teachers), -1), teachers)


@lru_cache(maxsize=16)
def _small_groups(layout: StateLayout) -> SmallGroups:
    """Return a group for each student's length, for its overlaps with the teachers, and for each of its numbers.

    Momenta are left out. Their errors show in the weights that follow them.
    """
    K, P = layout.K, layout.P
    groups = [(layout.overlaps[i, columns].ravel(), 1.0) for i in range(K) for columns in (i, slice(K, P))]
    for row in layout.moving_rows:
        if row == 0 or row in layout.positive_rows:
            groups += [(layout.scalars[row, [i]], _MEAN_SQUARE_LOOSENESS if row else 1.0) for i in range(K)]
    places, looseness = zip(*groups, strict=True)
    return SmallGroups(np.concatenate(places), np.cumsum([0, *map(len, places)]), np.array(looseness))


@cache
def _no_forecast() -> Forecast:
    return Forecast(0, 0, np.zeros(0), np.zeros((0, 0, 0)), np.zeros((0, 0)))


def _forecast(model: OdeModel) -> Forecast:
    system, block = model.system, aligned_empty(forecast.POINTS + 1, *model.system.fields.V.shape)
    arrays = Forecast(0, 0, np.zeros(forecast.POINTS), block[1:], block[0])
    return arrays._replace(
        drift=address(forecast.drift, system, arrays, model.start, model.start),
        remember=address(forecast.remember, system.fields, arrays, 0.0),
    )


@cache
def _no_implicit_steps() -> Rosenbrock:
    return Rosenbrock(0, 0.0, np.zeros((0, 2), np.int64), np.zeros((0, 0, 0, 0)), np.zeros((0, 0)), np.zeros((0, 0)))


def _implicit_steps(model: OdeModel, schedules: Schedules, states: np.ndarray) -> Rosenbrock:
    """Return the arrays for implicit steps, if the spectrum is wide enough to need them and they can be trusted."""
    layout, eigenvalues = model.layout, model.shells.values
    block_size = sum(layout.vectors - a for a in range(layout.moving))
    is_too_large = len(eigenvalues) * block_size**2 > _LARGEST_BLOCKS
    if eigenvalues[0] < _WIDE_SPECTRUM * eigenvalues[-1] or model.activations.kinked or is_too_large:
        return _no_implicit_steps()
    overlaps = [(a, b) for a in range(min(layout.moving, layout.P)) for b in range(a, layout.P)]
    couplings = np.array(overlaps + [(-1 - row, i) for row in layout.moving_rows for i in range(layout.K)])
    arrays = Rosenbrock(
        take_step=0,
        cost=3 + len(couplings) * (0.4 + block_size / 200),
        couplings=couplings,
        blocks=aligned_empty(model.system.shells.shape[1] // WIDTH, block_size, block_size, WIDTH),
        responses=aligned_empty(len(couplings) + 2, layout.size),
        capacitance=np.zeros((len(couplings), len(couplings) + 1)),
    )
    take_step = address(rosenbrock.take_step, model.system, schedules, arrays, 0, 0.0, 0.0, states, states)
    return arrays._replace(take_step=take_step)


def new_stepper(model: OdeModel, schedules: Schedules, for_gradients: bool) -> Stepper:
    """Return the arrays for integrating a model. A stepper `for_gradients` takes only steps that can be retraced."""
    layout, stages = model.layout, aligned_zeros(2 * STAGES + 1, model.layout.size)
    forecast_pays = layout.K >= _MANY_STUDENTS or model.activations.costly_noise
    return Stepper(
        system=model.system,
        schedules=schedules,
        limits=np.zeros(1, LIMITS),
        progress=np.zeros(1, PROGRESS),
        states=stages[STAGES:],
        drifts=stages[:STAGES],
        weights=np.zeros(WIDTH),
        fastest_mode=np.ones((3, layout.moving)),
        small_groups=_small_groups(layout),
        size_bounds=np.zeros((2, layout.K)),
        watch=no_watch(layout),
        forecast=_forecast(model) if forecast_pays and not for_gradients else _no_forecast(),
        rosenbrock=_no_implicit_steps() if for_gradients else _implicit_steps(model, schedules, stages),
        R=aligned_empty(layout.K + 1, len(model.T), WIDTH),
        dual=_dual(model.T.tobytes(), model.start[layout.scalars[0, layout.K :]].tobytes()),
    )

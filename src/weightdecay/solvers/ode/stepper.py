"""The integrator's buffers, and the faster ways of stepping that suit a scenario."""

from functools import cache, lru_cache

import numpy as np

from ...compiled.hooks import address
from ...compiled.lanes import WIDTH, aligned_empty, aligned_zeros, padded
from ...model.escape import dual_of
from ...model.fields import Fields
from ...model.layout import rates_of
from ...model.motion import Motion
from .forecast import POINTS, Forecast, predict, remember
from .rosenbrock import Stiff, attempt
from .runge_kutta import PROGRESS, Stepper
from .tableaus import MOST_STAGES

_WIDE = 5  # students, from which a forecast of V pays
_WIDE_SPECTRUM = 100  # largest eigenvalue over the smallest
_LARGEST_BLOCKS = 2e7  # numbers


@lru_cache(maxsize=16)
def _dual(T: bytes, weights: bytes) -> np.ndarray:
    teachers = np.frombuffer(weights)
    return dual_of(np.frombuffer(T).reshape(len(teachers), -1), teachers)


def _forecast(fields: Fields, wanted: bool) -> Forecast:
    block = aligned_empty((POINTS + 1) * wanted + 1, *fields.V.shape)
    room = Forecast(0, 0, np.zeros(POINTS), block[1:], block[0])
    if not wanted:
        return room
    return room._replace(predict=address(predict, fields, room, 0.0), remember=address(remember, fields, room, 0.0))


@cache
def _never_stiff() -> Stiff:
    return Stiff(0, 0.0, np.zeros((0, 2), np.int64), np.zeros((0, 0, 0, 0)), np.zeros((0, 0)), np.zeros((0, 0)))


def _stiff(motion: Motion, states: np.ndarray) -> Stiff:
    """Room for implicit steps, if the spectrum is wide enough to need them and they can be trusted."""
    system, values = motion.system, motion.shells.values
    K, P, vectors = system.fields.K, system.fields.P, len(system.fields.C)
    moving = sum(vectors - a for a in range(system.rows))
    if values[0] < _WIDE_SPECTRUM * values[-1] or motion.networks.kinked or len(values) * moving**2 > _LARGEST_BLOCKS:
        return _never_stiff()
    overlaps = [(a, b) for a in range(min(system.rows, P)) for b in range(a, P)]
    inputs = np.array(overlaps + [(-1 - row, i) for row in motion.moving_scalars() for i in range(K)])
    room = Stiff(
        attempt=0,
        cost=3 + len(inputs) * (0.4 + moving / 200),
        inputs=inputs,
        blocks=aligned_empty(system.shells.shape[1] // WIDTH, moving, moving, WIDTH),
        responses=aligned_empty(len(inputs) + 2, len(motion.start)),
        capacitance=np.zeros((len(inputs), len(inputs) + 1)),
    )
    return room._replace(attempt=address(attempt, system, rates_of(motion.run), room, 0, 0.0, 0.0, states, states))


def _may_stride(motion: Motion) -> bool:
    """The long pair needs a smooth drift. Its stability region is too narrow for the oscillations of momentum."""
    return not motion.networks.kinked and not any(part.vectors for part in motion.parts)


def stepper_for(motion: Motion, plain: bool) -> Stepper:
    """A `plain` one takes only the steps that the adjoint can retrace."""
    buffers, K = aligned_zeros(2 * MOST_STAGES + 1, len(motion.start)), motion.run.K
    return Stepper(
        states=buffers[MOST_STAGES:],
        drifts=buffers[:MOST_STAGES],
        weights=np.zeros(padded(MOST_STAGES)),
        may_stride=int(_may_stride(motion) and not plain),
        mode=np.ones((2, motion.system.rows)),
        R=aligned_empty(K + 1, len(motion.T), WIDTH),
        dual=_dual(motion.T.tobytes(), motion.teachers.tobytes()),
        forecast=_forecast(motion.system.fields, wanted=(K >= _WIDE or motion.networks.dear_noise) and not plain),
        stiff=_never_stiff() if plain else _stiff(motion, buffers),
        progress=np.zeros(1, PROGRESS),
    )

"""The end of a run that is coming to rest. Near a stable fixed point the equations are linear, and are solved at once.

Stillness alone proves nothing, since a plateau can be still to 13 digits and yet end. So this takes the full Jacobian,
and ends the run only if that is stable and the linear solution is within the tolerance all the way.
"""

from typing import NamedTuple

import numpy as np

from ...layout.ode_model import OdeModel
from ...model.schedules import Schedules
from ...parallel import checkpoint
from .runge_kutta import Stepper

_LARGEST_JACOBIAN = 2000  # Its eigenvectors then take a few seconds, which Ctrl-C cannot cut short.
_MARGIN = 1e-6  # An eigenvalue that is nearer to zero than this share of the Jacobian's size might be positive.
_CURVATURE = 30  # In the same units, this bounds how fast an eigenvalue changes with the state.
_ROUNDING = 1e-16
_NUMBERS_AT_ONCE = 1_000_000


class Approach(NamedTuple):
    """The linear solution, in which the free entries are point + Σ modes × exp(rates × elapsed time)."""

    point: np.ndarray
    modes: np.ndarray  # (count, free entries)
    rates: np.ndarray

    def record(self, model: OdeModel, like: np.ndarray, elapsed: np.ndarray, out: np.ndarray) -> None:
        """Write the record after each elapsed time. The entries that never change are those of the state `like`."""
        at_once = _NUMBERS_AT_ONCE // len(like)
        for first in range(0, len(elapsed), at_once):
            checkpoint()
            distances = np.exp(elapsed[first : first + at_once, None] * self.rates) @ self.modes
            out[first : first + at_once] = model.records(model.layout.states(self.point + distances.real, like))


def constant_from(model: OdeModel, schedules: Schedules, alpha_end: float) -> float:
    """Return the α after which the rates no longer change, or infinity if the run can never be ended early.

    Ending any earlier would freeze a fading asymmetry, on which a later escape depends. With a kinked activation, a
    Jacobian proves nothing where two units are parallel.
    """
    last = max(int(schedules.edges.searchsorted(alpha_end)) - 1, 0)
    return np.inf if model.activations.kinked or schedules.slopes[last].any() else schedules.edges[last]


def _pays(model: OdeModel, steps_left: float) -> bool:
    """Return whether the Jacobian and its eigenvectors cost less than the steps that they would save."""
    if model.layout.size > 2 * _LARGEST_JACOBIAN:
        return False
    count = len(model.layout.free.places)
    return count <= _LARGEST_JACOBIAN and steps_left > 80 + 2 * count + (count / 12) ** 3


def approach(model: OdeModel, stepper: Stepper, alpha_end: float) -> Approach | None:
    """Return the linear solution if it can be trusted. Otherwise, set how quiet the run must be for another try."""
    now, state, schedules = stepper.progress[0], stepper.states[0], stepper.schedules
    threshold, now["rest_below"] = now["rest_below"], 0.0
    if not _pays(model, (alpha_end - now["alpha"]) / now["stable_step"]):
        return None
    drift, jacobian = model.jacobian(schedules, now["segment"], state)
    if not np.isfinite(size := np.abs(jacobian).max()):
        return None
    eigenvalues, vectors = np.linalg.eig(jacobian)
    if (margin := -eigenvalues.real.max() / size - _MARGIN) <= 0:
        return None
    try:
        to_amplitudes = np.linalg.inv(vectors) / eigenvalues[:, None]  # This takes a drift to the modes' amplitudes.
    except np.linalg.LinAlgError:  # Two modes coincide.
        return None

    # One step of Newton's method finds the fixed point of the linear equations. A second step shows how far that is
    # from the true one. Adam's corrections for its start, which the Jacobian's drift leaves out, add to that error.
    places = model.layout.free.places
    values, amplitudes = state[places], to_amplitudes @ drift
    estimate = model.layout.states((values - (vectors @ amplitudes).real)[None], state)
    correction = to_amplitudes @ model.drifts(schedules, now["segment"], estimate)[0, places]
    from_start = to_amplitudes @ (stepper.drifts[0, places] - drift)
    errors = np.abs(vectors @ (correction + from_start)) / np.maximum(np.abs(values), 1)
    modes = vectors * (amplitudes + correction)

    # The rest of the way must also be too short to change the stability, or to hide an escape.
    room = margin / _CURVATURE
    if np.isnan(now["escape_alpha"]):
        sensitivity = 4 * np.abs(stepper.dual).sum() * model.layout.shell_count + 1e-300
        room = min(room, now["short_of_escape"] / sensitivity)
    excess = max(np.sqrt(errors @ errors) / now["tolerance"], np.vdot(modes, modes).real / room**2)
    if not excess <= 1:
        now["rest_below"] = 0.3 * threshold / excess
        return None
    matters = np.abs(modes).max(axis=0) > _ROUNDING
    return Approach(values - modes.sum(axis=1).real, modes.T[matters], eigenvalues[matters])

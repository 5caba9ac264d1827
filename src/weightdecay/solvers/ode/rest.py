"""The end of a run that is coming to rest. Near a stable fixed point the equations are linear, and solved at once.

Stillness alone proves nothing: a plateau can be still to 13 digits, and yet end.
"""

from typing import NamedTuple

import numpy as np

from ...model.motion import Motion
from ...model.system import Rates
from ...parallel import checkpoint
from .runge_kutta import Stepper

_LARGEST_JACOBIAN = 2000  # its eigenvectors take a few seconds, which Ctrl-C cannot cut short
_MARGIN = 1e-6  # of the Jacobian's size: an eigenvalue nearer zero than this might be positive
_CURVATURE = 30  # a bound on how fast an eigenvalue changes with the state, in the same units
_ROUNDING = 1e-16
_CHUNK = 1_000_000  # numbers


class Approach(NamedTuple):
    """The free entries are point + Σ modes × exp(rates × elapsed)."""

    point: np.ndarray
    modes: np.ndarray  # (count, free)
    rates: np.ndarray

    def record(self, motion: Motion, like: np.ndarray, elapsed: np.ndarray, out: np.ndarray) -> None:
        for first in range(0, len(elapsed), chunk := _CHUNK // len(like)):
            checkpoint()
            away = np.exp(elapsed[first : first + chunk, None] * self.rates) @ self.modes
            out[first : first + chunk] = motion.records(motion.states(self.point + away.real, like))


def may_rest_from(motion: Motion, rates: Rates, alpha_end: float) -> float:
    """The α after which nothing changes the rates.

    Resting any earlier would freeze a fading asymmetry, on which a later escape depends.
    """
    last = max(int(rates.edges.searchsorted(alpha_end)) - 1, 0)
    smooth = not motion.networks.kinked  # where such units are parallel, a Jacobian proves nothing
    return rates.edges[last] if smooth and not rates.slopes[last].any() else np.inf


def _pays(motion: Motion, steps_left: float) -> bool:
    if len(motion.start) > 2 * _LARGEST_JACOBIAN:
        return False
    count = len(motion.free.places)
    return count <= _LARGEST_JACOBIAN and steps_left > 80 + 2 * count + (count / 12) ** 3


def approach(motion: Motion, rates: Rates, stepper: Stepper, alpha_end: float) -> Approach | None:
    """None unless the linear solution is within the tolerance. Also sets when the kernel is to ask again."""
    now, state = stepper.progress[0], stepper.states[0]
    quiet_below, now["quiet_below"] = now["quiet_below"], 0.0  # not until the state has moved on
    if not _pays(motion, (alpha_end - now["alpha"]) / now["stable_step"]):
        return None
    places = motion.free.places
    drift, jacobian = motion.jacobian(rates, now["segment"], state)
    if not np.isfinite(size := np.abs(jacobian).max()):
        return None
    eigenvalues, vectors = np.linalg.eig(jacobian)
    if (margin := -eigenvalues.real.max() / size - _MARGIN) <= 0:
        return None
    try:
        by_mode = np.linalg.inv(vectors) / eigenvalues[:, None]
    except np.linalg.LinAlgError:  # modes that coincide
        return None

    # Two steps of Newton's method. The second is what a line leaves out, and so is the rest of an optimiser's start.
    values, amplitudes = state[places], by_mode @ drift
    near = motion.states((values - (vectors @ amplitudes).real)[None], state)
    correction = by_mode @ motion.drifts(rates, now["segment"], near)[0, places]
    left_out = np.abs(vectors @ (correction + by_mode @ (stepper.drifts[0, places] - drift))) / np.maximum(
        abs(values), 1
    )
    modes = vectors * (amplitudes + correction)
    room = margin / _CURVATURE
    if np.isnan(now["escape_alpha"]):
        room = min(room, now["to_escape"] / (4 * np.abs(stepper.dual).sum() * len(motion.shells.values) + 1e-300))
    excess = max(np.sqrt(left_out @ left_out) / now["tolerance"], np.vdot(modes, modes).real / room**2)
    if not excess <= 1:
        now["quiet_below"] = 0.3 * quiet_below / excess
        return None
    felt = np.abs(modes).max(axis=0) > _ROUNDING
    return Approach(values - modes.sum(axis=1).real, modes.T[felt], eigenvalues[felt])

"""The equations of motion, for a user's own overlaps."""

from collections.abc import Hashable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..model.layout import rates_of
from ..model.motion import Motion
from ..spec.dynamics import Ode
from ..spec.run import Result
from ..spec.scenario import Scenario
from ..spec.schedule import Schedule
from ..spec.settings import SettingsError


class Equations:
    """The error, the drift and its Jacobian, as functions of a vector x of all that can change.

    x holds Q_ik for i ≤ k and R_in, student by student, and then v if the output weights move. Momentum
    and Adam add their own entries, and with a spectrum each overlap has one entry for each shell.
    Adam's corrections for its start are taken to be over.

    Parameters
    ----------
    scenario
        Its rates must be constant.
    """

    def __init__(self, scenario: Scenario) -> None:
        for key, value in scenario:
            if isinstance(value, Schedule) or (key == "switch_at" and value):
                raise SettingsError(f"{key}: the equations need a constant, not a schedule")
        self._run = scenario if isinstance(scenario, Ode) else Ode(**scenario.given(), alpha=[0])
        self._motion, self._rates = Motion(self._run), rates_of(scenario)
        self._places, weights = self._motion.free.places, len(self._motion.start) - self._motion.system.scalars.size
        self._means = np.isin((self._places - weights) // len(self._motion.system.fields.s), self._motion.own_scalars())
        self._signs = np.where((self._places >= weights) & (self._places < weights + scenario.K), -1.0, 1.0)

    def __reduce__(self) -> tuple[type[Self], tuple[Ode]]:
        """Pickle only the settings. The kernels' addresses would mean nothing in another process."""
        return type(self), (self._run,)

    @property
    def start(self) -> np.ndarray:
        """x at the scenario's start. Adam's mean squares have settled there, since they cannot be zero."""
        x = self._signs * self._motion.start[self._places]
        if self._means.any():
            low, high = self.drift([x + size * self._means for size in (1, 2)])[:, self._means]
            x[self._means] = 1 + low / (low - high)  # each relaxes linearly
        return x

    @property
    def labels(self) -> list[tuple[Hashable, tuple[int, ...]]]:
        """For each entry of x, what kind it is, and the students that it belongs to."""
        return self._motion.free.labels

    def pack(self, Q: ArrayLike, R: ArrayLike, v: ArrayLike | None = None) -> np.ndarray:
        """x for these overlaps, as if they were the scenario's `Q0`, `R0` and `v0`."""
        if v is not None and not (self._signs < 0).any():
            raise SettingsError("v: is fixed in this scenario, so give it there as `v0`")
        return Equations(self._run.replace(Q0=Q, R0=R, v0=self._run.v0 if v is None else v)).start

    def read(self, x: ArrayLike) -> Result:
        """`eps_g`, `Q`, `R`, `v` and `T` as arrays, for one x or for a stack of them."""
        records = self._motion.records(self._states(x))
        read = self._motion.read(records, np.zeros(len(records)))
        return {name: values if name == "T" or np.ndim(x) > 1 else values[0] for name, values in read.items()}

    def eps_g(self, x: ArrayLike) -> np.ndarray:
        """The generalization error, for one x or for a stack of them."""
        return self.read(x)["eps_g"]

    def drift(self, x: ArrayLike) -> np.ndarray:
        """dx/dα, for one x or for a stack of them."""
        return (self._signs * self._motion.drifts(self._rates, 0, self._states(x))[:, self._places]).reshape(
            np.shape(x)
        )

    def jacobian(self, x: ArrayLike) -> np.ndarray:
        """∂ drift[a] / ∂x[b] at one x, by central differences."""
        (state,) = self._states(x)
        return self._signs[:, None] * self._motion.jacobian(self._rates, 0, state)[1] * self._signs

    def _states(self, x: ArrayLike) -> np.ndarray:
        values = np.atleast_2d(np.asarray(x, float))
        if values.shape[1:] != self._signs.shape:
            raise SettingsError(f"x: should have {len(self._signs)} entries, not the shape {np.shape(x)}")
        return self._motion.states(self._signs * values, self._motion.start)

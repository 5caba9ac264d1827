"""The equations of motion, for a user's own overlaps."""

from collections.abc import Hashable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..layout.ode_model import OdeModel
from ..layout.rule import schedules_of
from ..settings.base import SettingsError
from ..settings.dynamics import Ode
from ..settings.run import Result
from ..settings.scenario import Scenario
from ..settings.schedule import Schedule
from .results import read_records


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
        self._model, self._schedules = OdeModel(self._run), schedules_of(scenario)
        self._places = self._model.layout.free.places

    def __reduce__(self) -> tuple[type[Self], tuple[Ode]]:
        """Pickle only the settings. The kernels' addresses would mean nothing in another process."""
        return type(self), (self._run,)

    @property
    def start(self) -> np.ndarray:
        """x at the scenario's start. Adam's mean squares have settled there, since they cannot be zero."""
        x, is_mean_square = self._model.start[self._places], self._model.layout.is_positive
        if is_mean_square.any():
            # Each relaxes linearly, so its drift at two values shows where it would rest.
            at_one, at_two = self.drift([x + size * is_mean_square for size in (1, 2)])[:, is_mean_square]
            x[is_mean_square] = 1 + at_one / (at_one - at_two)
        return x

    @property
    def labels(self) -> list[tuple[Hashable, tuple[int, ...]]]:
        """For each entry of x, what kind it is, and the students that it belongs to."""
        return self._model.layout.labels

    def pack(self, Q: ArrayLike, R: ArrayLike, v: ArrayLike | None = None) -> np.ndarray:
        """x for these overlaps, as if they were the scenario's `Q0`, `R0` and `v0`."""
        if v is not None and not self._model.outputs_move:
            raise SettingsError("v: is fixed in this scenario, so give it there as `v0`")
        return Equations(self._run.replace(Q0=Q, R0=R, v0=self._run.v0 if v is None else v)).start

    def read(self, x: ArrayLike) -> Result:
        """`eps_g`, `Q`, `R`, `v` and `T` as arrays, for one x or for a stack of them."""
        records = self._model.records(self._states(x))
        read = read_records(self._run, self._model.system.fields, records, np.zeros(len(records)))
        read["T"] = self._model.T.copy()
        return {name: values if name == "T" or np.ndim(x) > 1 else values[0] for name, values in read.items()}

    def eps_g(self, x: ArrayLike) -> np.ndarray:
        """The generalization error, for one x or for a stack of them."""
        return self.read(x)["eps_g"]

    def drift(self, x: ArrayLike) -> np.ndarray:
        """dx/dα, for one x or for a stack of them."""
        return self._model.drifts(self._schedules, 0, self._states(x))[:, self._places].reshape(np.shape(x))

    def jacobian(self, x: ArrayLike) -> np.ndarray:
        """∂ drift[a] / ∂x[b] at one x, by central differences."""
        (state,) = self._states(x)
        return self._model.jacobian(self._schedules, 0, state)[1]

    def _states(self, x: ArrayLike) -> np.ndarray:
        """Return the full state for one x or for each of a stack of them."""
        values = np.atleast_2d(np.asarray(x, float))
        if values.shape[1:] != self._places.shape:
            raise SettingsError(f"x: should have {len(self._places)} entries, not the shape {np.shape(x)}")
        return self._model.layout.states(values, self._model.start)

"""The full equations of any scenario with constant rates, in which every overlap is a variable of its own."""

from collections.abc import Hashable
from itertools import chain
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from ...layout.ode_model import OdeModel
from ...model.escape import dual_of, specialization_of
from ...parallel import checkpoint
from ...settings.run import Result
from ...settings.schedule import peak
from ...settings.stationary import Stationary
from ..equations import Equations
from ..ode.integrator import Integrator
from .flow import BeyondReachError, Flow, Modes, StillMovingError, fastest_rate, projection_onto

_GENERIC_START = {"start": "random", "start_scale": 0.1, "Q0": None, "R0": None}  # it has no symmetry
_PERTURBATION = 1e-3  # the relative size of a push that breaks a symmetry
_FORWARD_STEP = 1e-8  # for the columns of the Jacobian that central differences cannot give
_KINK_OFFSET = 1e-7  # rates are taken this far from a kink, and their relative error is the square root of this
_LEAST_SPREAD = 0.02  # students whose directions spread by a smaller angle, in radians, count as parallel
_ESCAPED = 0.2  # the specialization at which students have left the plateau, as for `escape_alpha`
_PRUNING_TIMES = 30.0  # Adam is given this many times 1/γ to finish pruning its units


class FullFlow(Flow):
    """The flow of `Equations`, whose Jacobian is taken by central differences."""

    precision = 1e-8

    def __init__(self, run: Stationary) -> None:
        generic = run.in_time(**_GENERIC_START)
        self.run, self.K = run, run.K
        self.equations = Equations(generic)
        self.reach = OdeModel(generic).activations.reach()
        self.generic_state = self.equations.start
        self.teacher_overlaps = self.observables(self.generic_state)["T"]
        self.T = float(self.teacher_overlaps.diagonal().mean())
        self.dual_basis = dual_of(self.teacher_overlaps, run.output_weights()[1])

    def _start(self, **changes: Any) -> np.ndarray:
        """Return the state at the start of the scenario, after these changes to its settings."""
        return Equations(self.run.in_time(**changes)).start

    def drift(self, x: np.ndarray) -> np.ndarray:
        return self.equations.drift(x)

    def jacobian(self, x: np.ndarray) -> np.ndarray:
        jacobian = self.equations.jacobian(x)
        # A central difference can give a very short student a negative variance, where a quadrature has no value.
        for column in np.flatnonzero(~np.isfinite(jacobian).all(axis=0)):
            ahead = x + _FORWARD_STEP * (np.arange(len(x)) == column)
            jacobian[:, column] = (self.drift(ahead) - self.drift(x)) / _FORWARD_STEP
        return jacobian

    def observables(self, x: np.ndarray) -> Result:
        return self.equations.read(x)

    def check_reach(self, x: np.ndarray) -> None:
        if self.reach < np.inf and self.observables(x)["Q"].diagonal().max() > self.reach:
            raise BeyondReachError

    def relax(self, start: np.ndarray, subspace: np.ndarray | None = None) -> np.ndarray | None:
        """Do as `Flow.relax` does. Where Adam prunes a unit the implicit steps fail, and explicit ones take over.

        Their Jacobian cannot resolve a student that is on its way to zero, but it serves once that student is at rest.
        """
        try:
            return super().relax(start, subspace)
        except StillMovingError:
            run = self.run
            if not (
                run.optimizer == "adam" and run.may_use("eta_v") and run.may_use("gamma") and run.may_use("gamma_v")
            ):
                raise
            subspace = np.eye(len(start)) if subspace is None else subspace
            root = self.newton(subspace @ projection_onto(subspace) @ self._integrated(start), subspace)
            if root is None:
                raise
            return root

    def _integrated(self, start: np.ndarray) -> np.ndarray:
        """Return the state that the integrator reaches from `start`, after the time that pruning takes."""
        integrator = Integrator(self.run.in_time(**_GENERIC_START))
        model, duration = integrator.model, min(_PRUNING_TIMES / peak(self.run.gamma), 3e4)
        model.start[:] = model.layout.states(start[None], model.start)[0]
        integrator.integrate(integrator.schedules, np.array([duration]))
        return integrator.stepper.states[0, model.layout.free.places]

    def _eigenvalue_ratio(self, x: np.ndarray) -> float:
        """Return the lowest eigenvalue of the covariance C = [[Q, R], [Rᵀ, T]], divided by the highest.

        It is 0 if the weight vectors are linearly dependent, and negative if no real vectors have these overlaps.
        """
        point = self.observables(x)
        eigenvalues = np.linalg.eigvalsh(np.block([[point["Q"], point["R"]], [point["R"].T, point["T"]]]))
        return float(eigenvalues[0] / eigenvalues[-1])

    def is_realizable(self, x: np.ndarray) -> bool:
        return self._eigenvalue_ratio(x) > -1e-8

    def _jacobian_for_modes(self, x: np.ndarray) -> tuple[np.ndarray, bool]:
        """Return the Jacobian that real vectors meet at x, and whether the drift has a kink there.

        Where the vectors are linearly dependent, x is on the edge of the realizable states. ReLU's averages have a
        kink there, and differences across it mean nothing. We then take the Jacobian a little way inside the edge.
        """
        jacobian = self.jacobian(x)
        if self._eigenvalue_ratio(x) >= 1e-9:
            return jacobian, False
        inside = self.jacobian(x + _KINK_OFFSET * (self.generic_state - x))
        is_smooth = np.abs(inside - jacobian).max() < 1e-4 * np.abs(inside).max()
        return (jacobian, False) if is_smooth else (inside, True)

    def modes(self, x: np.ndarray) -> Modes:
        jacobian, has_kink = self._jacobian_for_modes(x)
        eigenvalues, eigenvectors = np.linalg.eig(jacobian)
        if has_kink:
            resolution = _KINK_OFFSET**0.5 * np.abs(eigenvalues).max()
        else:
            resolution = self.precision * fastest_rate(jacobian)
        directions = (eigenvectors / np.abs(eigenvectors).max(axis=0)).T
        specializations = np.maximum(
            self._specialization_along(x, directions.real), self._specialization_along(x, directions.imag)
        )
        return Modes.ranked(eigenvalues.real, np.ones(len(x), int), specializations, resolution)

    def _teacher_coordinates(self, R: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Return A = R T⁺, the coordinates of each student in the basis of the teachers.

        A student or a teacher whose output weight is negative counts with the opposite sign.
        """
        return np.where(v < 0, -1.0, 1.0)[:, None] * R @ self.dual_basis

    def _specialization_along(self, x: np.ndarray, directions: np.ndarray) -> list[float]:
        """Return how far a step from x along each row of `directions` specializes the students."""
        point = self.observables(x)
        changes_of_R = self.observables(x + directions)["R"] - point["R"]
        return [self.T * specialization_of(change) for change in self._teacher_coordinates(changes_of_R, point["v"])]

    def is_specialized(self, x: np.ndarray, threshold: float = 1e-6) -> bool:
        """Return whether the students prefer different teachers. With one teacher, it is enough that they differ."""
        point = self.observables(x)
        A = self._teacher_coordinates(point["R"], point["v"])
        if A.shape[1] == 1:
            return bool(np.ptp(A) > threshold)
        return max(specialization_of(A), specialization_of(np.abs(A))) > threshold

    def students_point_apart(self, x: np.ndarray) -> bool:
        """Return whether the students have different directions in the teachers' span, so that A has rank 2 or more.

        This is stricter than `is_specialized`. Among unequal teachers, parallel students of unequal lengths also
        differ in how much they prefer one teacher to another.
        """
        point = self.observables(x)
        if len(self.teacher_overlaps) == 1 or self.K == 1:
            return self.is_specialized(x)
        first, second, *_ = np.linalg.svd(self._teacher_coordinates(point["R"], point["v"]), compute_uv=False)
        return bool(second > _LEAST_SPREAD * first and self.is_specialized(x))

    def _subspace_of_alike(self, groups: np.ndarray) -> np.ndarray:
        """Return the subspace of the states that stay the same when two students of one group are exchanged.

        `groups` has a label for each student. A column is 1 on all the variables that such exchanges permute.
        """
        columns: dict[Hashable, int] = {}
        column_of_variable = []
        for kind, students in self.equations.labels:
            distinct_students = len(set(students))  # this tells Q_ii from Q_ik
            orbit = (kind, distinct_students, *groups[list(students)])
            column_of_variable.append(columns.setdefault(orbit, len(columns)))
        return np.eye(len(columns))[column_of_variable]

    def _symmetric_start(self, v: np.ndarray) -> np.ndarray:
        """Return a state in which all students are the same mixture of the teachers, but for the signs of v."""
        K, T = self.K, self.run.in_time(**_GENERIC_START).overlaps().T
        signs = np.where(v < 0, -1.0, 1.0)[:, None]
        mixture = signs * np.full(len(T), 0.5 / max(K, len(T)))
        # Outside the teachers' span, the students have a shared part and a small part of their own.
        outside = T.diagonal().mean() / K * (0.25 * signs * signs.T + 0.01 * np.eye(K))
        return self._start(R0=mixture @ T, Q0=mixture @ T @ mixture.T + outside)

    def _attractor_near(self, guess: np.ndarray, subspace: np.ndarray) -> np.ndarray | None:
        """Return the root that Newton's method finds from a guess, if it attracts within the subspace, or None."""
        try:
            x = self.newton(guess, subspace)
        except BeyondReachError:
            return None  # Newton's method may have strayed where the flow would not go
        # A network that has learnt nothing can attract too, and so hide a plateau that appears under a weaker decay.
        if x is None or np.abs(self.observables(x)["R"]).max() < _PERTURBATION * self.T:
            return None
        jacobian = projection_onto(subspace) @ self.jacobian(x) @ subspace
        return x if np.linalg.eigvals(jacobian).real.max() < self.precision * fastest_rate(jacobian) else None

    def symmetric(self, guess: np.ndarray | None = None) -> np.ndarray | None:
        # Averaging a state over the students makes trained output weights equal. Fixed ones keep their values, and
        # only students that have the same one can be alike.
        all_alike = self._subspace_of_alike(np.zeros(self.K))
        v = self.observables(all_alike @ projection_onto(all_alike) @ self.generic_state)["v"]
        subspace = self._subspace_of_alike(v)
        x = None if guess is None else self._attractor_near(guess, subspace)
        if x is None:
            x = self.relax(self._symmetric_start(v), subspace)
        return None if x is None or self.is_specialized(x, _ESCAPED) else x

    def specialized(self) -> np.ndarray | None:
        # The start is moved a little off the teacher in two cases. Spare students at the origin would stay alike for
        # good, and Adam divides by the size of the gradient, which can vanish at the teacher.
        is_matched = len(self.teacher_overlaps) == self.K
        distance = 0.0 if is_matched and self.run.optimizer == "sgd" else _PERTURBATION * self.T**0.5
        x = self.relax(self._start(start="near_teacher", start_scale=distance, Q0=None, R0=None))
        if x is None:
            return None
        if not is_matched:  # the first point is often a saddle, with the spare students still alike
            end = self.destination(x)
            end = None if end is None else self.newton(end, np.eye(len(x)))
            if end is not None and self.is_specialized(end):
                return end
        return x if self.K == 1 or self.is_specialized(x) else None

    def nearest(self) -> np.ndarray | None:
        """Return the root, stable or not, that a descent of |f| finds from the scenario's start, or None.

        If that fails, or real vectors do not have the root, the descent begins again further along the trajectory.
        """
        start = self._start()
        everywhere = np.eye(len(start))
        fastest = np.abs(self.jacobian(start)).max() or 1.0

        def residual(x: np.ndarray) -> np.ndarray:
            return self.drift(x) / fastest

        def jacobian(x: np.ndarray) -> np.ndarray:
            checkpoint()
            return np.nan_to_num(self.jacobian(x) / fastest, posinf=0.0, neginf=0.0)

        next_attempt = 0.0
        for time, x in chain([(0.0, start)], self.path(start, everywhere)):
            if time < next_attempt or not np.isfinite(self.drift(x)).all():
                continue
            with np.errstate(invalid="ignore"):  # SciPy divides by the gradient, which is 0 at an exact root
                minimum = least_squares(residual, x, jacobian, gtol=None, max_nfev=100).x
            root = self.newton(minimum, everywhere)
            if root is not None:
                return root
            next_attempt = max(3 * time, 1.0)
        return None

    def _leave(self, saddle: np.ndarray, growth_rate: float) -> np.ndarray:
        """Perturb an unstable fixed point, and return the state once the perturbation has grown thirtyfold.

        It stops growing sooner if there is another fixed point close by, so the time is limited too.
        """
        perturbation = _PERTURBATION * (self.generic_state - saddle)  # a mixture of realizable states is realizable
        x = saddle + perturbation
        # The steps of this path are at most half the time of growth. Longer ones would damp the perturbation.
        path = self.path(x, np.eye(len(saddle)), duration=20 / growth_rate)
        for _, x in path:
            if np.abs(x - saddle).max() > 30 * np.abs(perturbation).max():
                break
        return x

    def destination(self, fixed_point: np.ndarray) -> np.ndarray | None:
        """Return the state in which learning ends from next to a fixed point, or None if the students run away.

        That is a stable fixed point if one is found, and otherwise the last state that was reached.
        """
        x, everywhere = fixed_point, np.eye(len(fixed_point))
        for _ in range(2 * self.K + 2):  # the way can lead past several saddles
            modes = self.modes(x)
            if not modes.unstable_count():
                break
            settled = self.settle(self._leave(x, modes.rates[0]), everywhere)
            root = None if settled is None else self.newton(settled, everywhere)
            if root is None or np.allclose(root, x):  # the second means that the flow has only led back
                return settled
            x = root
        return x

"""One scenario's equations of motion, laid out in memory and compiled, ready for the solvers."""

import numpy as np

from ..compiled.hooks import address
from ..compiled.lanes import WIDTH, aligned_empty, aligned_zeros, padded
from ..model import drift_adjoint
from ..model.averages.fields import FieldsBar
from ..model.drift_adjoint import CENTRAL_STEP
from ..model.equations import drifts_at
from ..model.observables import record_all
from ..model.rules import EQUATION_STAGES, RATE_NAMES
from ..model.schedules import Schedules
from ..model.start import shells_of
from ..model.system import System, SystemBar, Terms
from ..parallel import checkpoint
from ..settings import costs
from ..settings.dynamics import Averaged
from ..settings.parts import Shape
from . import shells, white_inputs
from .activations import Activations
from .fields import zero_matrices
from .rule import RuleLayout
from .state import StateLayout, shared

_NUMBERS_AT_ONCE = 1_000_000  # The Jacobian's displaced states are made in batches of this size.


class OdeModel:
    """The `system` on which `model/equations.py` works, the `start` of a run, and the `layout` of its states."""

    def __init__(self, run: Averaged) -> None:
        self.run, self.rule, self.shells = run, RuleLayout(run, at_finite_N=False), shells_of(run)
        self.outputs_learn = run.may_use("eta_v")
        self.outputs_move = self.outputs_learn or run.may_use("gamma_v")
        needs_F_square = self.outputs_learn and any(part.needs_F_square for part in self.rule.parts.values())
        self.activations = Activations(run, gradient=True, F_square=needs_F_square)
        self.layout = self._layout()
        self.system = self._system()
        self.start = self._start()

        K, P = self.layout.K, self.layout.P
        self.T, variances = self.system.fields.C[K:P, K:P].copy(), self.system.fields.C.diagonal()[:P]
        if self.activations.needs_quadrature:
            self.activations.check_reach(variances[:K].max(), variances[K:].max() + run.hidden_sigma2)
        self.divergence_limit = self.activations.divergence_limit(variances)
        self.steps_between_pauses = costs.steps_between_pauses(run)

    def _layout(self) -> StateLayout:
        run, rule, P = self.run, self.rule, self.run.K + self.run.all_teachers
        changing = (Shape.EACH_WEIGHT, *(Shape.OUTPUT, Shape.POSITIVE_OUTPUT) * self.outputs_learn)
        layout = StateLayout(
            inputs=shells if run.spectrum else white_inputs,
            K=run.K,
            P=P,
            vectors=rule.vectors,
            moving=rule.vectors if rule.vectors > P or rule.moves_teachers else run.K,
            shell_count=len(self.shells.values),
            scalar_rows=rule.scalar_rows,
            moving_rows=(0,) * self.outputs_move + rule.rows_of(*changing),
            positive_rows=rule.rows_of(Shape.EACH_WEIGHT, Shape.POSITIVE_OUTPUT),
        )
        return shared(layout)

    def _system(self) -> System:
        run, layout = self.run, self.layout
        fields = self.activations.new_fields(layout.vectors)
        fields.noise_variance[layout.K : layout.P] = run.hidden_sigma2
        fields.conditions[0] = (run.sigma2, 1 / run.batch, 0.0, self.outputs_move, self.outputs_learn)
        spectrum = np.zeros((2, padded(layout.shell_count)))
        spectrum[:, : layout.shell_count] = self.shells.values, self.shells.shares
        *terms, scalars, learning_rates = zero_matrices(layout.width, *self._rows_of_terms(), layout.scalar_rows, 2)
        record, rates = self.rule.new_record()
        system = System(
            fields=fields,
            terms=Terms(*terms),
            scalars=scalars,
            eta=learning_rates[0],
            eta_v=learning_rates[1],
            T=np.array(run.overlaps().T),
            rule=record,
            rates=rates,
            part_hooks=self.rule.new_hooks(EQUATION_STAGES),
            moving=layout.moving,
            first_scalar=layout.first_scalar,
            shells=spectrum,
            offsets=layout.offsets,
            scratch=aligned_empty(layout.moving, layout.vectors, WIDTH),
            sum_shells=0,
            overlap_drift=0,
        )
        self.rule.fill_hooks(system.part_hooks, EQUATION_STAGES, system)
        return system._replace(
            sum_shells=address(layout.inputs.sum_shells, system, rates),
            overlap_drift=address(layout.inputs.overlap_drift, system, rates, rates),
        )

    def _rows_of_terms(self) -> list[int]:
        return [self.layout.moving] * 4 + [self.layout.scalar_rows]

    def _start(self) -> np.ndarray:
        """Return the first state, and put the overlaps that never change into C."""
        layout, K, P, overlaps = self.layout, self.layout.K, self.layout.P, self.shells.overlaps
        state, weights = aligned_zeros(layout.size), np.concatenate(self.run.output_weights())
        self.system.fields.C[:P, :P] = overlaps.sum(axis=2)
        rows = min(len(layout.overlaps), P)
        state[layout.overlaps[:rows, :P]] = overlaps[:rows]
        state[layout.scalars[0]] = weights
        for place in self.rule.copies_of_weights():
            if place.is_vector:
                own = slice(place.first, place.first + K)
                state[layout.overlaps[own]] = state[layout.overlaps[:K]]
                state[layout.overlaps[:, own]] = state[layout.overlaps[:, :K]]
            else:
                state[layout.scalars[place.first, :K]] = weights[:K]
        return state

    def drifts(self, schedules: Schedules, segment: int, states: np.ndarray) -> np.ndarray:
        """Return the drift of each state, at the rates with which a segment starts and long after Adam has started."""
        out, at_once = np.zeros(states.shape), 6 * self.steps_between_pauses
        for first in range(0, len(states), at_once):
            checkpoint()
            drifts_at(self.system, schedules, segment, states[first : first + at_once], out[first : first + at_once])
        return out

    def jacobian(self, schedules: Schedules, segment: int, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the drift of the free entries, and its Jacobian by central differences."""
        places, steps = self.layout.free.places, self._difference_steps(state)
        jacobian, at_once = np.empty((len(places), len(places))), max(_NUMBERS_AT_ONCE // len(state), 1)
        for first in range(0, len(places), at_once):
            moves = np.eye(min(at_once, len(places) - first), len(places), first) * steps
            values = state[places] + np.concatenate([moves, -moves, 0.0 * moves[:1]])
            drifts = self.drifts(schedules, segment, self.layout.states(values, state))[:, places]
            columns = slice(first, first + at_once)
            jacobian[:, columns] = (drifts[: len(moves)] - drifts[len(moves) : -1]).T / (2 * steps[columns])
        return drifts[-1], jacobian

    def _difference_steps(self, state: np.ndarray) -> np.ndarray:
        """Return a step for each free entry, in proportion to how far it can move before the drift changes much."""
        places = self.layout.free.places
        smallest = np.where(places < self.layout.first_scalar + self.layout.width, 1.0, 1e-3)
        if self.layout.positive_rows:  # Below the square of Adam's ε, a mean square no longer matters.
            smallest[self.layout.is_positive] = 1e-16
        step = drift_adjoint.overlap_step(self.system, state, True) if self.activations.kinked else CENTRAL_STEP
        return step * np.maximum(np.abs(state[places]), smallest)

    def empty_records(self, count: int) -> np.ndarray:
        return np.empty((count, self.layout.P + 1, self.layout.width))

    def records(self, states: np.ndarray) -> np.ndarray:
        """Return the record of each state."""
        records = self.empty_records(len(states))
        record_all(self.system, states, records)
        return records

    def new_multipliers(self, wanted: list[str]) -> SystemBar:
        """Return the arrays for `model/drift_adjoint.py`, which will give the derivatives by the rates `wanted`."""
        system, layout = self.system, self.layout
        G, V, C, scalars, rows = zero_matrices(layout.width, layout.K, layout.K, layout.vectors, layout.scalar_rows, 3)
        bar = SystemBar(
            fields=FieldsBar(G=G, V=V, F=rows[0], C=C, variance=rows[1], s=rows[2], gain_variance=np.zeros(1)),
            terms=Terms(*zero_matrices(layout.width, *self._rows_of_terms())),
            scalars=scalars,
            rates=np.zeros(len(system.rates)),
            wanted=np.array([RATE_NAMES.index(name) for name in wanted]),
            given_rates=np.zeros(len(system.rates)),
            part_hooks=self.rule.new_hooks(["rates_adjoint"]),
            method=np.zeros(1, drift_adjoint.METHOD),
        )
        self._choose_adjoint_method(bar)
        return bar

    def _choose_adjoint_method(self, bar: SystemBar) -> None:
        """Use the derivatives by hand if the activation and all the parts have them, and else finite differences."""
        system, activations, method, state = self.system, self.activations, bar.method[0], self.start
        method["overlap_drift_adjoint"] = address(
            self.layout.inputs.overlap_drift_adjoint, system, bar, state, state, state
        )
        method["sum_shells_adjoint"] = address(self.layout.inputs.sum_shells_adjoint, system, bar.fields.C, state)
        of_mean, of_noise = map(activations.student.kernel, ("mean_gradient_adjoint", "fill_noise_adjoint"))
        parts_have_one = len(self.rule.functions("rates_adjoint")) == len(self.rule.parts)
        if of_mean and of_noise and parts_have_one and not activations.are_different:
            method["terms_adjoint"] = address(drift_adjoint.terms_adjoint_by_hand, system, bar)
            method["mean_gradient_adjoint"] = address(of_mean, system.fields, bar.fields)
            method["gradient_noise_adjoint"] = address(of_noise, system.fields, bar.fields, True)
            method["needs_weights_bar"] = self.outputs_move or bool(self.rule.parts)
            self.rule.fill_hooks(bar.part_hooks, ["rates_adjoint"], system, bar)
        else:
            method["terms_adjoint"] = address(drift_adjoint.terms_adjoint_by_differences, system, bar)
            method["kinked"] = activations.kinked
            method["one_sided"] = activations.costly_noise and not activations.kinked

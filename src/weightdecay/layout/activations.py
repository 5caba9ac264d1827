"""From a scenario's two activations to the kernels that average over them, and to the arrays that those fill."""

from functools import cache, lru_cache
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ..compiled.hooks import address
from ..compiled.lanes import WIDTH, Array, aligned_empty, padded
from ..model.activations import Traits
from ..model.averages import grids, quadrature, tabulated
from ..model.averages.closed_forms import kernel_of
from ..model.averages.fields import Fields, Quadrature
from ..model.averages.hermite import MOST_ORDERS
from ..settings.activation import Activation
from ..settings.base import SettingsError
from ..settings.dynamics import Dynamics
from ..settings.tabulation import SAMPLE_AT, tables_of
from ..settings.tails import variances_within_grids
from .fields import new_fields, no_quadrature, with_scratch

STUDENT, TEACHER = range(2)
_VARIANCES = np.geomspace(2e-3, 64, 90)  # The reach of each level is measured at these.
_LEFT_OUT = 1e-6, 1e-10  # A coarse and a fine expansion may leave out these shares of ⟨g'²⟩.
_KINKED_LEVELS = grids.LEVELS.index(48), len(grids.LEVELS) - 1  # A kink looks the same at every scale.
_NO_TABLE = np.zeros((4, 0))


class ActivationCode(NamedTuple):
    """An activation's file. If that has no formula for the Hermite coefficients, they come from a table."""

    module: ModuleType
    samples: Array | None = None  # the values at SAMPLE_AT
    table: Array = _NO_TABLE
    sharpened_table: Array = _NO_TABLE  # the same with the blur taken out

    @property
    def traits(self) -> Traits:
        return getattr(self.module, "TRAITS", Traits())

    def kernel(self, name: str) -> Any:
        """Return the activation's own kernel of that name, or else the general one, or None if there is neither."""
        general = tabulated if name == "fill_expansion" else quadrature
        return kernel_of(self.module, name) or getattr(general, name, None)

    def has_formulas_for(self, *names: str) -> bool:
        return all(kernel_of(self.module, name) for name in names)


def _values_of(module: ModuleType, x: np.ndarray) -> np.ndarray:
    """Return a named activation's g(x)."""
    units = np.zeros((2, padded(len(x))))
    units[0, : len(x)] = x
    kernel_of(module, "respond")(_NO_TABLE, units.reshape(2, -1, WIDTH), 0, units.shape[1] // WIDTH)
    return units[0, : len(x)]


@lru_cache(maxsize=32)
def code_of(activation: str | Activation) -> ActivationCode:
    """Return the code for a named activation or for a user's own."""
    if isinstance(activation, str):
        module = import_module(f"..model.activations.{activation}", __package__)
        if hasattr(module, "expand"):
            return ActivationCode(module)
        samples = _values_of(module, SAMPLE_AT)
    else:
        module, samples = tabulated, activation.samples()
    return ActivationCode(module, samples, *tables_of(samples))


@cache
def _example_fields() -> Fields:
    """Return fields whose only use is to show `address` their types."""
    return new_fields(1, 2, 2, no_quadrature())


def _address_of_products(fill_products: Any) -> int:
    return address(fill_products, _example_fields(), _example_fields().s, 0, 0)


def _measure_reach(shared: Quadrature, network: int, code: ActivationCode) -> np.ndarray:
    """Return the largest variance that each level resolves, coarsely and finely.

    With g(mean + σz) = Σ d_m he_m(z), the mean square of the slope is Σ m d_m² / σ². A level resolves a field while the
    orders that it leaves out hold a negligible share of that sum.
    """
    levels = np.arange(len(grids.LEVELS))
    if code.traits.kinked:
        return np.array([np.where(levels < level, -1.0, np.inf) for level in _KINKED_LEVELS])
    coefficients = aligned_empty(len(_VARIANCES), MOST_ORDERS, WIDTH)
    fields = new_fields(1, 2, 2, with_scratch(shared, 2, WIDTH))
    quadrature.expand_in_full(fields, network, np.linspace(-1.5, 2, WIDTH), np.sqrt(_VARIANCES), coefficients)
    power = (np.arange(MOST_ORDERS)[:, None] * coefficients**2).sum(axis=2)
    from_each_order = np.cumsum(power[:, ::-1], axis=1)[:, ::-1]
    if code.samples is None and from_each_order[-1, grids.LEVELS[0]] == 0:  # It is a polynomial of low degree.
        return np.full((2, len(levels)), np.inf)
    reach = []
    for share in _LEFT_OUT:
        is_resolved = from_each_order[:, grids.LEVELS] <= share * from_each_order[:, :1] + 1e-24
        reach.append(np.where(np.logical_and.accumulate(is_resolved), _VARIANCES[:, None], 0.0).max(axis=0))
    return np.array(reach)


@lru_cache(maxsize=16)
def _quadrature_for(*activations: str | Activation) -> tuple[Quadrature, list[float]]:
    """Return the quadrature for a student's and a teacher's activation, and the largest variance of either field."""
    codes, example = [code_of(activation) for activation in activations], _example_fields()
    records, within_grids = np.zeros(2, quadrature.ACTIVATION), [np.inf, np.inf]
    tables = np.zeros((2, *max(code.sharpened_table.shape for code in codes)))
    for network, (code, record) in enumerate(zip(codes, records, strict=True)):
        record["products"] = _address_of_products(code.kernel("fill_products"))
        record["slopes"] = address(code.kernel("fill_slopes"), example)
        record["expand"] = address(code.kernel("fill_expansion"), example, 0, 0, 0.0, example.C)
        record["kinked"], record["narrow_reach"] = code.traits.kinked, np.inf
        if code.samples is None:
            record["at_zero"] = code.traits.at_zero
        else:
            tables[network] = code.sharpened_table
            record["at_zero"] = code.samples[len(SAMPLE_AT) // 2]
            record["narrow_reach"], within_grids[network] = variances_within_grids(SAMPLE_AT, code.samples)

    reach = np.zeros((2, 2, len(grids.LEVELS)))
    shared = Quadrature(records, reach, tables, *grids.trapezoid_rules(), *grids.outer_grids(), *no_quadrature()[-3:])
    for network, code in enumerate(codes):
        reach[network] = _measure_reach(shared, network, code)
    return shared, np.minimum(reach[:, grids.COARSE, -1], within_grids).tolist()


class Activations:
    """The student's activation and the teacher's.

    ε_g can always be computed. `gradient` says that G and V will be needed too, and `F_square` that ⟨g_i² Δ²⟩ will.
    Only the kernels for what is needed are compiled.
    """

    def __init__(self, run: Dynamics, gradient: bool = False, F_square: bool = False) -> None:
        self.run, self.names = run, (run.activation, run.teacher_activation or run.activation)
        self.student, self.teacher = map(code_of, self.names)
        self.are_different = self.names[STUDENT] != self.names[TEACHER]
        self.kinked = self.student.traits.kinked or self.teacher.traits.kinked

        self.of_pairs = ["fill_products", *["fill_slopes"] * gradient]
        self.of_noise = [*["fill_noise"] * gradient, *["fill_F_square"] * F_square]
        # With two activations, the noise always takes the quadrature. The student's pairs may still have formulas.
        self.student_is_expanded = not self.student.has_formulas_for(*self.of_pairs, *self.of_noise) or (
            self.are_different and bool(self.of_noise)
        )
        self.needs_quadrature = self.student_is_expanded or self.are_different
        self.costly_noise = (
            self.are_different or not self.student.has_formulas_for("fill_noise") or self.student.traits.costly_noise
        )

    def reach(self, network: int = STUDENT) -> float:
        """Return the largest variance of a student's or a teacher's field at which the averages hold."""
        is_limited = self.needs_quadrature if network == TEACHER else self.student_is_expanded
        return _quadrature_for(*self.names)[1][network] if is_limited else np.inf

    def check_reach(self, student_variance: float, teacher_variance: float) -> None:
        """Refuse a start whose fields are too wide for the averages."""
        for network, variance in enumerate((student_variance, teacher_variance)):
            if variance > (reach := self.reach(network)):
                key = "teacher_activation" if network == TEACHER and self.are_different else "activation"
                cause = "has a kink or a jump" if reach < 0.01 else f"is resolved only up to a variance of {reach:.2g}"
                raise SettingsError(f"{key}: {cause}, so it cannot be averaged over fields of variance {variance:.3g}")

    def divergence_limit(self, variances: np.ndarray) -> float:
        """Return the Q_ii or v_i² at which a run has diverged, given the variances of the fields at its start."""
        largest_weight = max(abs(weight) for layer in self.run.output_weights() for weight in layer.tolist())
        scale = max(1.0, *variances.tolist(), largest_weight**2)
        return self.run.divergence_limit or self.student.traits.divergence_limit * scale

    def _kernel(self, name: str) -> Any:
        if name not in self.of_pairs + self.of_noise:
            return None
        if not self.are_different:
            return self.student.kernel(name)
        mixed = {"fill_products": quadrature.fill_mixed_products, "fill_slopes": quadrature.fill_mixed_slopes}
        return mixed.get(name) or getattr(quadrature, name)

    def new_fields(self, vectors: int) -> Fields:
        """Return the arrays for the averages, for that many vectors in all."""
        K, P, general = self.run.K, self.run.K + self.run.all_teachers, no_quadrature()
        if self.needs_quadrature:
            general = with_scratch(_quadrature_for(*self.names)[0], P, padded(vectors))
        fields = new_fields(K, P, vectors, general)
        fields.hooks[0] = (
            _address_of_products(self._kernel("fill_products")),
            *(address(self._kernel(name), fields) for name in ("fill_slopes", "fill_noise", "fill_F_square")),
        )
        return fields

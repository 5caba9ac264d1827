"""From a scenario's two activations to the `Fields` that average over them."""

from functools import cache, lru_cache
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ..compiled.hooks import address
from ..compiled.lanes import WIDTH, Array, aligned_empty, aligned_zeros, padded
from ..spec.activation import Activation
from ..spec.scenario import Scenario
from ..spec.settings import SettingsError
from ..spec.tabulation import tables_of
from . import fields as kernels
from . import grids, quadrature, tabulated
from .activations import Traits
from .averages import hook
from .fields import Fields, Quadrature
from .hermite import MOST_ORDERS

_VARIANCES = np.geomspace(2e-3, 64, 90)  # at which the reach of each level is measured
_TAILS = 1e-6, 1e-10  # the share of ⟨g'²⟩ that a coarse or a fine expansion may leave out
_KINKED_LEVELS = grids.LEVELS.index(48), len(grids.LEVELS) - 1


class Network(NamedTuple):
    """An activation, with tables of it and of it without the blur if it is a user's."""

    g: ModuleType
    table: Array = np.zeros((4, 0))
    sharpened: Array = np.zeros((4, 0))

    @property
    def traits(self) -> Traits:
        return getattr(self.g, "TRAITS", Traits())


@lru_cache(maxsize=32)
def network_of(activation: str | Activation) -> Network:
    if isinstance(activation, str):
        return Network(import_module(f".activations.{activation}", __package__))
    return Network(tabulated, *tables_of(activation.samples()))


@lru_cache(maxsize=16)
def _constants(K: int, vectors: int) -> tuple[Array, Array, Array]:
    """`Fields`' identity, students and pairs."""
    identity, students = aligned_zeros(vectors, padded(vectors)), aligned_zeros(padded(vectors))
    identity[:, :vectors], students[:K] = np.eye(vectors), 1.0
    pairs = np.array(np.triu_indices(K), np.uint64)
    return identity, students, np.pad(pairs, [(0, 0), (0, padded(pairs.shape[1]) - pairs.shape[1])])


@cache
def _no_quadrature() -> Quadrature:
    cube, square, integers = np.zeros((0, 0, 0)), np.zeros((0, 0)), np.zeros(0, np.int64)
    hooks = np.zeros(0, quadrature.HOOKS)
    return Quadrature(hooks, cube, cube, integers, square, cube, square, integers, cube, square, integers)


def _empty_fields(K: int, P: int, vectors: int, general: Quadrature) -> Fields:
    (identity, students, pairs), width = _constants(K, vectors), padded(vectors)
    block = aligned_zeros(vectors + 2 * K + kernels.TABLES * P + 7, width)
    tables = block[vectors + 2 * K : -7].reshape(kernels.TABLES, P, width)
    return Fields(
        K=K, P=P, C=block[:vectors], identity=identity, students=students, pairs=pairs, tables=tables,
        G=block[vectors : vectors + K], V=block[vectors + K : vectors + 2 * K], weights=block[-7:-5],
        norm=block[-5], noise=block[-4], variance=block[-3], s=block[-2], F=block[-1],
        scratch=aligned_empty(P, kernels.SCRATCH_ROWS, WIDTH), quadrature=general,
        now=np.zeros(1, kernels.NOW), hooks=np.zeros(1, kernels.HOOKS),
    )  # fmt: skip


@cache
def example_fields() -> Fields:
    """Its types are all that matters."""
    return _empty_fields(1, 2, 2, _no_quadrature())


def _products(function: object) -> int:
    return address(function, example_fields(), example_fields().s, 0, 0)


def _with_room(shared: Quadrature, P: int, width: int) -> Quadrature:
    coefficients, series = aligned_empty(P + 2, grids.LEVELS[-1], WIDTH), aligned_empty(grids.LEVELS[-1] + 2, width)
    return shared._replace(coefficients=coefficients, series=series, counts=np.zeros(P, np.int64))


def _measure_reach(shared: Quadrature, index: int, network: Network) -> None:
    if network.traits.kinked:  # it looks the same at every scale
        shared.reach[index] = np.where(np.arange(len(grids.LEVELS)) < np.c_[_KINKED_LEVELS].T, -1.0, np.inf)
        return
    fields = _empty_fields(1, 2, 2, _with_room(shared, 2, WIDTH))
    coefficients = aligned_empty(len(_VARIANCES), MOST_ORDERS, WIDTH)
    quadrature.expand_in_full(fields, index, np.linspace(-1.5, 2, WIDTH), np.sqrt(_VARIANCES), coefficients)
    power = (np.arange(MOST_ORDERS)[:, None] * coefficients**2).sum(axis=2)
    tails = np.cumsum(power[:, ::-1], axis=1)[:, ::-1]
    for fineness, share in enumerate(_TAILS):
        resolved = np.logical_and.accumulate(tails[:, grids.LEVELS] <= share * tails[:, :1] + 1e-24)
        shared.reach[index, fineness] = np.where(resolved, _VARIANCES[:, None], 0.0).max(axis=0)
    if network.g is not tabulated and tails[-1, grids.LEVELS[0]] == 0:  # a polynomial
        shared.reach[index] = np.inf


@lru_cache(maxsize=16)
def _quadrature(*activations: str | Activation) -> Quadrature:
    networks, example = [network_of(activation) for activation in activations], example_fields()
    hooks = [
        (
            _products(hook(network.g, "fill_products")),
            address(hook(network.g, "fill_slopes"), example),
            address(hook(network.g, "fill_expansion"), example, 0, 0, 0.0, example.C),
            network.traits.kinked,
        )
        for network in networks
    ]
    tables = np.zeros((2, *max(network.sharpened.shape for network in networks)))
    for table, network in zip(tables, networks, strict=True):
        table[:, : network.sharpened.shape[1]] = network.sharpened
    shared = Quadrature(
        np.array(hooks, quadrature.HOOKS), np.zeros((2, 2, len(grids.LEVELS))), tables,
        *grids.trapezoid_rules(), *grids.outer_grids(), *_no_quadrature()[-3:],
    )  # fmt: skip
    for index, network in enumerate(networks):
        _measure_reach(shared, index, network)
    return shared


class Networks:
    """The student's activation and the teacher's.

    `noise` says that V will be asked for, and `output_noise` likewise. Only what is needed gets compiled.
    """

    def __init__(self, scenario: Scenario, noise: bool = False, output_noise: bool = False) -> None:
        self.activations = scenario.activation, scenario.teacher_activation or scenario.activation
        self.student, self.teacher = map(network_of, self.activations)
        self.mixed, self.noise, self.output_noise = self.activations[0] != self.activations[1], noise, output_noise
        self.kinked = self.student.traits.kinked or self.teacher.traits.kinked
        self.fill_noise = quadrature.fill_noise if self.mixed else hook(self.student.g, "fill_noise")
        on_grids = (noise and self.fill_noise is quadrature.fill_noise) or output_noise
        self.student_by_series = on_grids or self.student.g is tabulated
        self.dear_noise = self.fill_noise is quadrature.fill_noise or self.student.traits.dear_noise
        self.by_series = self.student_by_series or self.mixed

    def reach(self, index: int) -> float:
        """The largest variance at which the averages hold, for a student (0) or a teacher (1)."""
        limited = self.by_series if index else self.student_by_series
        return float(_quadrature(*self.activations).reach[index, grids.COARSE, -1]) if limited else np.inf

    def check_reach(self, student_variance: float, teacher_variance: float) -> None:
        for index, variance in enumerate((student_variance, teacher_variance)):
            if variance > (reach := self.reach(index)):
                key = "teacher_activation" if index and self.mixed else "activation"
                cause = "has a kink or a jump" if reach < 0.01 else f"is resolved only up to a variance of {reach:.2g}"
                raise SettingsError(f"{key}: {cause}, so it cannot be averaged over fields of variance {variance:.3g}")

    def fields(self, K: int, P: int, vectors: int) -> Fields:
        general = _with_room(_quadrature(*self.activations), P, padded(vectors)) if self.by_series else _no_quadrature()
        fields, g = _empty_fields(K, P, vectors, general), self.student.g
        products = quadrature.fill_mixed_products if self.mixed else hook(g, "fill_products")
        slopes = quadrature.fill_mixed_slopes if self.mixed else hook(g, "fill_slopes")
        fields.hooks[0] = (
            _products(products),
            address(slopes if self.noise else None, fields),
            address(self.fill_noise if self.noise else None, fields),
            address(quadrature.fill_output_noise if self.output_noise else None, fields, fields.s),
        )
        return fields

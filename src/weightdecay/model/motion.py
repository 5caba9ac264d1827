"""One scenario's equations of motion, ready for the solvers."""

from collections.abc import Hashable
from functools import cached_property, lru_cache
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ..compiled.hooks import address
from ..compiled.lanes import WIDTH, aligned_empty, aligned_zeros, padded
from ..parallel import checkpoint
from ..spec import costs
from ..spec.dynamics import Averaged
from ..spec.run import Result
from . import shells, transpose, white
from .averages import hook
from .fields import FieldsBar
from .layout import divergence_limit, outputs_move, part_records, parts_of, rate_names
from .networks import Networks
from .reading import read_records
from .records import record_all
from .start import Shells, shells_of
from .system import CLOCK, SCALARS, Rates, System, SystemBar, drifts_at


class Free(NamedTuple):
    """The entries of a state that can change, each once."""

    places: np.ndarray
    mirrors: np.ndarray  # where the same number stands a second time, or else the same place
    # What a permutation of the students leaves alone, and the students that each belongs to
    labels: list[tuple[Hashable, tuple[int, ...]]]
    pattern: np.ndarray  # a state of numbers up to 1 in size, with no symmetry; they lengthen each student


@lru_cache(maxsize=16)
def _entries(inputs: ModuleType, rows: int, vectors: int, count: int) -> tuple[np.ndarray, int, np.ndarray]:
    entries, size = inputs.entries(rows, vectors, count)
    return entries, size, np.ascontiguousarray(entries[..., 0])


@lru_cache(maxsize=16)
def _free(
    inputs: ModuleType, K: int, P: int, rows: int, vectors: int, count: int, moving: tuple[int, ...], scalar_rows: int
) -> Free:
    """`moving` lists the rows of scalars that change."""
    entries, size, _ = _entries(inputs, rows, vectors, count)
    # A vector is a teacher, or else a student's own or one that a part keeps for it.
    kinds = [*[0] * K, *range(-1, K - P - 1, -1), *(1 + n // K for n in range(vectors - P))]
    owners = [*((i,) for i in range(K)), *[()] * (P - K), *((n % K,) for n in range(vectors - P))]
    pairs = [(a, b) for a in range(rows) for b in range(a, vectors) if owners[a] or owners[b]]
    scalars = [size + row * padded(vectors) + i for row in moving for i in range(K)]
    places = np.concatenate([*(entries[a, b] for a, b in pairs), scalars]).astype(int)
    mirrors = np.concatenate([*(entries[b, a] if b < rows else entries[a, b] for a, b in pairs), scalars]).astype(int)
    labels: list[tuple[Hashable, tuple[int, ...]]] = [
        ((kinds[a], kinds[b], shell), owners[a] + owners[b]) for a, b in pairs for shell in range(count)
    ]
    pattern, rng = np.zeros(size + scalar_rows * padded(vectors)), np.random.default_rng(0)
    pattern[entries[:K, K:P]] = rng.uniform(-1, 1, (K, P - K, 1))
    pattern[entries[range(K), range(K)]] = rng.uniform(0.6, 1, (K, 1))
    pattern[mirrors] = pattern[places]
    return Free(places, mirrors, labels + [(row, (i,)) for row in moving for i in range(K)], pattern)


class Motion:
    def __init__(self, run: Averaged) -> None:
        self.run, self.parts, self.shells = run, parts_of(run), shells_of(run)
        self.inputs, K, P = (shells if run.spectrum else white), run.K, run.K + run.all_teachers
        self.rate_names, moves = rate_names(self.parts), outputs_move(run)
        output_noise = moves and any(part.needs_output_noise for part in self.parts)
        self.networks = Networks(run, noise=True, output_noise=output_noise)

        records, vectors, scalar_rows = part_records(run, self.parts, at_finite_N=False)
        rows = vectors if vectors > P or any(part.moves_teachers for part in self.parts) else K
        count, width, fields = len(self.shells.values), padded(vectors), self.networks.fields(K, P, vectors)
        self.entries, size, offsets = _entries(self.inputs, rows, vectors, count)
        fields.noise[K:P] = run.hidden_sigma2
        fields.now[0] = (run.sigma2, 1 / run.batch, 0.0, moves)
        spectrum, block = (
            np.zeros((2, padded(count))),
            aligned_zeros(10 * max(rows, scalar_rows) + scalar_rows + 2, width),
        )
        spectrum[:, :count] = self.shells[:2]
        update, terms = block[scalar_rows + 2 :].reshape(2, SCALARS + 1, -1, width)
        self.system = system = System(
            fields=fields, rows=rows, shells=spectrum, entry=offsets, T=np.array(run.overlaps().T),
            rates=np.zeros(padded(len(self.rate_names))), scalars=block[:scalar_rows], update=update, terms=terms,
            step_size=block[scalar_rows : scalar_rows + 2], room=aligned_empty(rows, vectors, WIDTH), parts=records,
            clock=np.zeros(1, CLOCK),
        )  # fmt: skip

        self.start = start = aligned_zeros(size + scalar_rows * width)
        system.clock[0] = (
            0,
            0,
            address(self.inputs.gather, system, start),
            address(self.inputs.apply, system, start, start),
        )
        for part, record in zip(self.parts, records, strict=True):
            record["prepare"], record["edit"] = (
                address(part.prepare, system, record),
                address(part.edit, system, record),
            )

        self.slice_steps = costs.steps_between_pauses(run)
        self.start_from(run, self.shells)

    def start_from(self, run: Averaged, shells: Shells) -> None:
        """Take the start of a run that has the same equations."""
        self.run, self.shells, fields, start = run, shells, self.system.fields, self.start
        K, P, size = fields.K, fields.P, len(start) - self.system.scalars.size
        fields.C[:P, :P], held = shells.overlaps.sum(axis=2), min(len(self.entries), P)
        start[self.entries[:held, :P]] = shells.overlaps[:held]
        students, self.teachers = run.output_weights()
        start[size : size + K], start[size + K : size + P] = -students, self.teachers
        self.T, variances, traits = fields.C[K:P, K:P].copy(), fields.C.diagonal()[:P], self.networks.student.traits
        if self.networks.by_series:
            self.networks.check_reach(variances[:K].max(), variances[K:].max() + run.hidden_sigma2)
        self.divergence_limit = divergence_limit(run, traits.divergence_limit, variances)

    def moving_scalars(self) -> list[int]:
        """The rows that can change."""
        moving = [0] if outputs_move(self.run) else []
        for part, first in zip(self.parts, self.system.parts["scalar"].tolist(), strict=True):
            moving += range(first, first + part.scalars + part.output_scalars * self.run.may_use("eta_v"))
        return moving

    @cached_property
    def free(self) -> Free:
        system = self.system
        sizes = system.fields.K, system.fields.P, system.rows, len(system.fields.C), len(self.shells.values)
        return _free(self.inputs, *sizes, tuple(self.moving_scalars()), len(system.scalars))

    def own_scalars(self) -> list[int]:
        """The rows of the parts that keep a number for the hidden layer too."""
        firsts = zip(self.parts, self.system.parts["scalar"].tolist(), strict=True)
        return [first + n for part, first in firsts if part.scalars for n in range(part.scalars + part.output_scalars)]

    def states(self, values: np.ndarray, like: np.ndarray) -> np.ndarray:
        """States with these free entries, (count, free), and otherwise like that one."""
        states = like[None].repeat(len(values), axis=0)
        states[:, self.free.places] = states[:, self.free.mirrors] = values
        return states

    def drifts(self, rates: Rates, segment: int, states: np.ndarray) -> np.ndarray:
        """At the rates with which a segment starts, long after the optimiser has started."""
        out = np.zeros(states.shape)
        for first in range(0, len(states), 6 * self.slice_steps):
            checkpoint()
            part = slice(first, first + 6 * self.slice_steps)
            drifts_at(self.system, rates, segment, states[part], out[part])
        return out

    def jacobian(self, rates: Rates, segment: int, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The drift of the free entries, and its Jacobian by central differences."""
        places, step = self.free.places, transpose.STEP
        if self.networks.kinked:
            self.drifts(rates, segment, state[None])
            step = transpose.difference_step(self.system.fields, True)
        steps, jacobian = step * self.scales(state), np.empty((len(places), len(places)))
        for first in range(0, len(places), chunk := max(1_000_000 // len(state), 1)):
            moves = np.eye(min(chunk, len(places) - first), len(places), first) * steps
            values = state[places] + np.concatenate([moves, -moves, 0.0 * moves[:1]])
            drifts = self.drifts(rates, segment, self.states(values, state))[:, places]
            part = slice(first, first + chunk)
            jacobian[:, part] = (drifts[: len(moves)] - drifts[len(moves) : -1]).T / (2 * steps[part])
        return drifts[-1], jacobian

    def scales(self, state: np.ndarray) -> np.ndarray:
        """How far each free entry can move before the drift changes much. The parts' scalars can be small."""
        places, parts_start = self.free.places, len(state) - self.system.scalars[1:].size
        return np.maximum(np.abs(state[places]), np.where(places < parts_start, 1.0, 1e-3))

    def empty_records(self, count: int) -> np.ndarray:
        return np.empty((count, self.system.fields.P + 1, len(self.system.fields.s)))

    def records(self, states: np.ndarray) -> np.ndarray:
        records = self.empty_records(len(states))
        record_all(self.system, states, records)
        return records

    def read(self, records: np.ndarray, times: np.ndarray) -> Result:
        return read_records(self.run, self.system.fields, records, times) | {"T": self.T.copy()}

    def multipliers(self, wanted: list[str]) -> SystemBar:
        """Room for the transposed equations, which will give the derivatives by the rates `wanted`."""
        system, fields, state = self.system, self.system.fields, self.start
        scalars, rates = aligned_zeros(*system.scalars.shape), np.zeros((2, len(system.rates)))
        G, V, C, F, variance = (
            aligned_zeros(*like.shape) for like in (fields.G, fields.V, fields.C, fields.F, fields.s)
        )
        bar = SystemBar(
            fields=FieldsBar(G, V, F, C, variance, scalars[0], np.zeros(1)),
            terms=aligned_zeros(*system.terms.shape),
            scalars=scalars,
            rates=rates[0],
            given=rates[1],
            wanted=np.array([self.rate_names.index(name) for name in wanted]),
            hooks=np.zeros(1, transpose.HOOKS),
        )
        couple_back, noise_back = (hook(self.networks.student.g, name) for name in ("couple_back", "noise_back"))
        by_hand = couple_back and noise_back and not self.networks.mixed and all(part.transposed for part in self.parts)
        bar.hooks[0] = (
            address(transpose.back_by_hand if by_hand else transpose.back_by_differences, system, bar),
            address(self.inputs.apply_back, system, bar, state, state, state),
            address(self.inputs.gather_back, system, C, state),
            address(couple_back if by_hand else None, fields, bar.fields),
            address(noise_back if by_hand else None, fields, bar.fields, True),
            outputs_move(self.run) or any(part.by_rates for part in self.parts[:-1]),
            self.networks.kinked,
            self.networks.dear_noise and not self.networks.kinked,
        )
        for part, record in zip(self.parts, system.parts, strict=True) if by_hand else ():
            record["transpose"] = address(part.transpose, system, record, bar)
            record["by_rates"] = address(part.by_rates, system, record, bar)
        return bar

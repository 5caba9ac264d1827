"""The start of a run, shell by shell: as overlaps for the equations, and as vectors for a simulation."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..parallel import checkpoint
from ..settings.base import SettingsError
from ..settings.examples import Examples
from ..settings.scenario import Scenario
from ..settings.starts import square_root


class Shells(NamedTuple):
    """The spectrum of the inputs, with the start of a run. A shell is a group of directions with one eigenvalue."""

    values: np.ndarray  # the eigenvalues λ, from the largest down
    shares: np.ndarray  # each shell's share w of the directions
    overlaps: np.ndarray  # (P, P, shells): each shell's part of C


def coordinates(scenario: Scenario) -> np.ndarray:
    """Return vectors with the scenario's overlaps, teachers first, as the rows of a lower triangular P × P matrix."""
    Q, R, T = scenario.overlaps()
    teachers = square_root(T)
    within_span = R @ np.linalg.pinv(teachers)
    outside_span = square_root(Q - within_span @ within_span.T)
    vectors = np.block([[teachers, np.zeros(R.T.shape)], [within_span, outside_span]])
    return np.linalg.qr(vectors.T).R.T


def random_frame(count: int, N: int, seed: int | list[int]) -> np.ndarray:
    """Return `count` orthonormal vectors of length N that point at random.

    A random orientation makes every weight of similar size, which matters for ±1 inputs and for Adam.
    """
    frame, triangle = np.linalg.qr(np.random.default_rng(seed).standard_normal((N, count)))
    return (frame * np.sign(triangle.diagonal())).T


@lru_cache(maxsize=2)
def data_spectrum(examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues of the examples' second moments, from the largest down, and the eigenvectors as rows."""
    count, N = examples.shape
    moments = np.zeros((N, N))
    for chunk in examples.chunks():
        checkpoint()
        moments += chunk.T @ chunk
    values, vectors = np.linalg.eigh(moments / count)
    return np.maximum(values[::-1], 0.0), vectors.T[::-1]


def weights_for_data(scenario: Scenario, N: int) -> np.ndarray:
    """Return the first weights of a run on a user's data, as a P × N matrix with the teachers first.

    They depend on `start_seed` alone, so the equations and a simulation start from the same weights.
    """
    vectors = coordinates(scenario)
    if len(vectors) >= N:
        raise SettingsError(f"spectrum: the data should have more than K + M = {len(vectors)} inputs, not {N}")
    return vectors @ random_frame(len(vectors), N, [scenario.start_seed, 0, 2])


def _data_shells(scenario: Scenario, examples: Examples, count: int) -> Shells:
    """Cut the data's spectrum into at most `count` shells, evenly in ln λ, and project the first weights on each."""
    values, basis = data_spectrum(examples)
    weights = np.roll(weights_for_data(scenario, len(values)), scenario.K, axis=0) @ basis.T * np.sqrt(values)
    logs = np.log(values[values > 1e-10 * values[0]])  # The other directions never show in a field.
    bins = np.minimum((logs[0] - logs) / (logs[0] - logs[-1] + 1e-300) * count, count - 1).astype(int)
    groups = np.split(np.arange(len(logs)), np.flatnonzero(np.diff(bins)) + 1)
    return Shells(
        np.array([values[group].mean() for group in groups]),
        np.array([len(group) / len(values) for group in groups]),
        np.stack([weights[:, group] @ weights[:, group].T for group in groups], axis=-1),
    )


def shells_of(scenario: Scenario) -> Shells:
    """Return a scenario's shells. Without data, the start is divided among them in proportion to their shares."""
    if scenario.spectrum and (examples := scenario.spectrum.examples()):
        return _data_shells(scenario, examples, scenario.spectrum.shells)
    (Q, R, T), K = scenario.overlaps(), scenario.K
    overlaps = np.empty((K + len(T), K + len(T), 1))
    overlaps[:K, :K, 0], overlaps[:K, K:, 0], overlaps[K:, :K, 0], overlaps[K:, K:, 0] = Q, R, R.T, T
    values, shares = scenario.spectrum.given_shells() if scenario.spectrum else np.ones((2, 1))
    return Shells(values, shares, overlaps * (values * shares))

"""Where searches for a schedule begin. Each guess has the shape (controls, intervals)."""

import numpy as np
from scipy.stats import qmc

from ...spec.control import Optimize
from ...spec.rates import RATES
from .descent import Descent, bounds_of, scales_of
from .objective import Objective, middles_of, own_values

_TRIED = 48  # simple schedules for each control


def own_guess(run: Optimize) -> np.ndarray:
    """The scenario's own rates, which wander at random if there is a `guess_seed`."""
    guess = np.array([own_values(run, name) for name in run.controls])
    if run.guess_seed:
        knots = np.random.default_rng(run.guess_seed).standard_normal((len(run.controls), 6))
        wander = [np.interp(middles_of(run), np.linspace(0, run.alpha_end, 6), row) for row in knots]
        guess += 2 * scales_of(run, guess, np.ones(run.intervals)) * wander
    return guess


def _simple_schedule(run: Optimize, draws: np.ndarray) -> np.ndarray:
    """From two numbers in (0, 1) for each control: its level, and how long it holds that."""
    elapsed, rates = middles_of(run) / run.alpha_end, {name: own_values(run, name) for name in RATES}
    # Learning rates come first, since decays are measured against them.
    for name, (level, hold) in sorted(zip(run.controls, draws, strict=True), key=lambda c: RATES[c[0]].against != c[0]):
        (low, high), against = run.bounds[name], RATES[name].against
        if against == name:  # a falling end sheds the noise that would hide an escape
            slowest = max(low, min(1 / run.alpha_end, high / 30))
            rates[name] = (
                slowest * (high / slowest) ** level * np.minimum(1, 0.03 ** ((elapsed - 0.6) / 0.4 - 1.5 * hold))
            )
        else:
            size = high if against is None else 0.15 * rates[against]
            rates[name] = size * np.sign(level - 0.1) * 0.005 ** (1 - level) * (elapsed < 0.05 + 1.1 * hold)
    return np.clip([rates[name] for name in run.controls], *bounds_of(run))


def wide_guesses(run: Optimize, objective: Objective, count: int) -> list[np.ndarray]:
    """Good simple schedules of different sizes. They do not depend on the scenario's values of the controls.

    The best ones alone would often all be slow, and merely polish the plateau that a faster one leaves.
    """
    draws = qmc.Halton(2 * len(run.controls), seed=run.guess_seed).random(_TRIED * len(run.controls))
    guesses = [_simple_schedule(run, row.reshape(-1, 2)) for row in draws]
    errors = np.array([objective.errors(guess)[-1] for guess in guesses])
    leading = next((n for n, name in enumerate(run.controls) if RATES[name].against == name), 0)
    best_of_octave: dict[tuple[bool, int], np.ndarray] = {}
    for n in np.argsort(errors)[: np.isfinite(errors).sum()]:
        mantissa, octave = np.frexp(guesses[n][leading, 0])
        best_of_octave.setdefault((mantissa < 0, octave), guesses[n])
    return [*best_of_octave.values()][:count]


def escaping_guess(run: Optimize, starts: list[Optimize]) -> np.ndarray | None:
    """The best schedule for a longer window, to be run faster.

    Where there is barely time to leave the plateau, no simple schedule shows that it pays.
    """
    longer = [start.replace(alpha_end=1.6 * run.alpha_end) for start in starts]
    objective = Objective(longer)
    descents = [Descent(longer[0], guess, objective) for guess in wide_guesses(longer[0], objective, 2)]
    for descent in descents:
        descent.rough_rounds(4, 8)
    return min(descents, key=lambda descent: descent.value).controls if descents else None

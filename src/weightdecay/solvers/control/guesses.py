"""The schedules from which descents begin. Each guess has a row for each control and a column for each interval."""

import numpy as np
from scipy.stats import qmc

from ...settings.control import Optimize
from ...settings.rates import RATES
from .descent import Descent, control_bounds, control_scales
from .objective import Objective, is_learning_rate, midpoints, scenario_rate

_TRIALS_PER_CONTROL = 48  # simple schedules among which `wide_guesses` chooses
_PERTURBATION_KNOTS = 6
_WINDOW_STRETCH = 1.6  # how much longer the window of `longer_window_guess` is


def scenario_guess(run: Optimize) -> np.ndarray:
    """Return the scenario's own rates. A `guess_seed` other than 0 adds a random, piecewise linear perturbation."""
    guess = np.array([scenario_rate(run, name) for name in run.controls])
    if run.guess_seed:
        knots = np.linspace(0, run.alpha_end, _PERTURBATION_KNOTS)
        heights = np.random.default_rng(run.guess_seed).standard_normal((len(run.controls), len(knots)))
        perturbation = [np.interp(midpoints(run), knots, row) for row in heights]
        guess += 2 * control_scales(run, guess, errors=np.ones(run.intervals)) * perturbation
    return guess


def _simple_learning_rate(run: Optimize, name: str, level: float, duration: float) -> np.ndarray:
    """Return a learning rate that is constant at first, and may then fall exponentially.

    `level` places the constant between a slow rate and the upper bound, on a logarithmic scale. The fall begins
    between 60% and 120% of the window, as `duration` goes from 0 to 1. It removes the gradient noise from the final
    error, which would otherwise hide that the students have escaped.
    """
    low, high = run.bounds[name]
    slowest = max(low, min(1 / run.alpha_end, high / 30))
    constant = slowest * (high / slowest) ** level
    elapsed = midpoints(run) / run.alpha_end
    return constant * np.minimum(1, 0.03 ** ((elapsed - 0.6) / 0.4 - 1.5 * duration))


def _simple_regularizer(run: Optimize, largest: np.ndarray | float, level: float, duration: float) -> np.ndarray:
    """Return a decay or a dropout probability that is switched on at first, and may then be switched off.

    `level` places its size between 0.5% of `largest` and all of it, on a logarithmic scale, and the lowest tenth of
    the levels are negative. It stops between 5% and 115% of the window, as `duration` goes from 0 to 1.
    """
    size = largest * np.sign(level - 0.1) * 0.005 ** (1 - level)
    elapsed = midpoints(run) / run.alpha_end
    return size * (elapsed < 0.05 + 1.1 * duration)


def _simple_schedule(run: Optimize, draws: np.ndarray) -> np.ndarray:
    """Return a guess, given a row of two numbers from 0 to 1 for each control: its level and its duration."""
    rates = {name: scenario_rate(run, name) for name in RATES}
    draws_of = dict(zip(run.controls, draws, strict=True))
    # The learning rates come first, because a decay is drawn in proportion to its layer's learning rate.
    for name in sorted(run.controls, key=is_learning_rate, reverse=True):
        if is_learning_rate(name):
            rates[name] = _simple_learning_rate(run, name, *draws_of[name])
        else:
            learning_rate = RATES[name].against
            largest = run.bounds[name][1] if learning_rate is None else 0.15 * rates[learning_rate]
            rates[name] = _simple_regularizer(run, largest, *draws_of[name])
    return np.clip([rates[name] for name in run.controls], *control_bounds(run))


def wide_guesses(run: Optimize, objective: Objective, count: int) -> list[np.ndarray]:
    """Return up to `count` good simple schedules, best first. They do not depend on the scenario's own controls.

    No two begin with the same sign and in the same octave. The very best schedules are often all slow ones, which
    only lower the error on the plateau, while a descent from a faster one would leave it.
    """
    sampler = qmc.Halton(2 * len(run.controls), seed=run.guess_seed)
    draws = sampler.random(_TRIALS_PER_CONTROL * len(run.controls))
    guesses = [_simple_schedule(run, row.reshape(-1, 2)) for row in draws]
    errors = np.array([objective.errors(guess)[-1] for guess in guesses])
    # The octave is that of the first learning rate among the controls, or else that of the first control.
    leading = next((row for row, name in enumerate(run.controls) if is_learning_rate(name)), 0)
    best_of_octave: dict[tuple[bool, int], np.ndarray] = {}
    for index in np.argsort(errors):
        if np.isfinite(errors[index]):
            mantissa, octave = np.frexp(guesses[index][leading, 0])
            best_of_octave.setdefault((mantissa < 0, octave), guesses[index])
    return list(best_of_octave.values())[:count]


def longer_window_guess(runs: list[Optimize]) -> np.ndarray | None:
    """Return a good schedule for a longer window, to be squeezed into the true one, or None if all trials fail.

    Where there is barely time to leave the plateau, no simple schedule escapes, but one may in a longer window.
    `runs` has one run for each start.
    """
    longer = [run.replace(alpha_end=_WINDOW_STRETCH * run.alpha_end) for run in runs]
    objective = Objective(longer)
    descents = [Descent(longer[0], guess, objective) for guess in wide_guesses(longer[0], objective, count=2)]
    if not descents:
        return None
    for descent in descents:
        descent.rough_rounds(4, 8)
    return min(descents, key=lambda descent: descent.value).controls

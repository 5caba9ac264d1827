"""Scenarios that several tests share."""

import numpy as np

import weightdecay as wd
from weightdecay.settings.dynamics import Ode
from weightdecay.solvers.ode.integrator import Integrator


def fig1(scale=1e-4, **changes):
    R0 = scale * np.array([[9, 2, 4], [1, 7, 3], [5, 2, 8]])
    return wd.Scenario(**{"K": 3, "M": 3, "eta": 0.2, "Q0": np.diag([0.1, 0.25, 0.4]), "R0": R0, **changes})


BASE = wd.Scenario(K=2, M=2, eta=1.0, Q0=[[0.5, 0.1], [0.1, 0.3]], R0=[[0.3, 0.05], [0.0, 0.25]])
SPECTRUM = {"values": [5, 0.9, 0.125], "shares": [0.1, 0.5, 0.4]}
FIG5 = wd.Scenario(K=3, M=2, eta=0.7, Q0=np.diag([0.1, 0.25, 0.4]), R0=1e-7 * np.array([[9, 2], [1, 7], [5, 2]]))
FIG6 = wd.Scenario(K=2, M=2, eta=1, sigma2=0.01, Q0=np.diag([0.1, 0.4]), R0=1e-7 * np.array([[9, 2], [1, 7]]))


def drift_of(scenario):
    """dQ, dR and dv at a scenario's start."""
    equations = wd.Equations(scenario)
    ahead, now = equations.read(equations.start + equations.drift(equations.start)), equations.read(equations.start)
    return tuple(ahead[name] - now[name] for name in "QRv")


def progress_of(scenario, alpha):
    """The integrator's counters at the end of a run: `steps`, `implicit_steps`, `forecast_steps`, `alpha` and more."""
    integrator = Integrator(Ode(**scenario.given(), alpha=alpha))
    integrator.integrate(integrator.schedules, np.array(alpha, float))
    return integrator.stepper.progress[0]


def worst_deviation(simulated, theory):
    """Of the means over replicas, in standard errors."""
    simulated = simulated[[name for name in ("eps_g", "Q", "R", "v") if name in simulated]]
    mean, spread = simulated.mean("replica"), simulated.std("replica")
    deviations = abs(mean - theory) / (spread / np.sqrt(simulated.sizes["replica"] - 1) + 1e-9)
    return float(deviations.max().to_dataarray().max())


def made_up_corpus(count=400):
    """Words of a small invented language, in which c is soft before e or i, and a last e is silent."""
    rng, rows = np.random.default_rng(1), {}
    while len(rows) < count:
        word = "".join(rng.choice([*"bcdlmnst"]) + rng.choice([*"aeiou"]) for _ in range(rng.integers(2, 5)))
        sounds = ["ks"[word[n + 1] in "ei"] if letter == "c" else letter for n, letter in enumerate(word)]
        sounds[-1] = "-" if word[-1] == "e" else sounds[-1]
        rows[word] = f"{word}\t{''.join(sounds)}\t>1{'>0' * (len(word) // 2 - 1)}\t0\n"
    return "".join(rows.values())

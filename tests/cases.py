"""Scenarios that several tests share."""

import numpy as np

import weightdecay as wd


def fig1(scale=1e-4, **changes):
    R0 = scale * np.array([[9, 2, 4], [1, 7, 3], [5, 2, 8]])
    return wd.Scenario(**{"K": 3, "M": 3, "eta": 0.2, "Q0": np.diag([0.1, 0.25, 0.4]), "R0": R0, **changes})


FIG5 = wd.Scenario(K=3, M=2, eta=0.7, Q0=np.diag([0.1, 0.25, 0.4]), R0=1e-7 * np.array([[9, 2], [1, 7], [5, 2]]))
FIG6 = wd.Scenario(K=2, M=2, eta=1, sigma2=0.01, Q0=np.diag([0.1, 0.4]), R0=1e-7 * np.array([[9, 2], [1, 7]]))


def drift_of(scenario):
    """dQ, dR and dv at a scenario's start, from the compiled kernel."""
    from weightdecay.committee.layout import rates_of
    from weightdecay.committee.ode import Integrator
    from weightdecay.spec.dynamics import Ode

    run = Ode(**scenario.given(), alpha=[0])
    integrator, K = Integrator(run), run.K
    drift = integrator.drifts(rates_of(run), 0, integrator.start[None])[0]
    return drift[:K, :K], drift[:K, K : K + run.teachers], -drift[K, :K]


def made_up_corpus(count=400):
    """Words of a small invented language, in which c is soft before e or i, and a last e is silent."""
    rng, rows = np.random.default_rng(1), {}
    while len(rows) < count:
        word = "".join(rng.choice([*"bcdlmnst"]) + rng.choice([*"aeiou"]) for _ in range(rng.integers(2, 5)))
        sounds = ["ks"[word[n + 1] in "ei"] if letter == "c" else letter for n, letter in enumerate(word)]
        sounds[-1] = "-" if word[-1] == "e" else sounds[-1]
        rows[word] = f"{word}\t{''.join(sounds)}\t>1{'>0' * (len(word) // 2 - 1)}\t0\n"
    return "".join(rows.values())

"""What the two oracles of the whole model read from a `Scenario`."""

import numpy as np

RATES = ("eta", "gamma", "eta_v", "gamma_v", "dropout")
ADAM_EPSILON = 1e-8


def rates_at(scenario, alpha):
    """η, γ, η_v, γ_v and the probability of dropout."""
    rates = (getattr(scenario, name) for name in RATES)
    return [float(rate(alpha)) if callable(rate) else rate for rate in rates]


def knots_of(scenario):
    """The times at which a rate jumps or bends, or the task changes."""
    knots = {knot for name in RATES for knot in getattr(getattr(scenario, name), "alpha", ())}
    return sorted(knots | set(scenario.switch_at or ()))


def teachers_at(scenario, alpha, side="right"):
    """The numbers of the teacher units whose task it is. With side="left", a switch at `alpha` has not happened."""
    task = np.searchsorted(scenario.switch_at or (), alpha, side) % scenario.task_count
    return task * scenario.teachers + np.arange(scenario.teachers)


def activation_names(scenario):
    """Of student and teacher. A function goes by its name."""
    both = scenario.activation, scenario.teacher_activation or scenario.activation
    return [g if isinstance(g, str) else g.model_dump()["function"] for g in both]


def shells_of(scenario):
    """The inputs' eigenvalues, and the share of the directions that has each."""
    return scenario.spectrum.given_shells() if scenario.spectrum else (np.ones(1), np.ones(1))


def split_decay(scenario, eta, gamma):
    """The L2 coefficient that joins the gradient, and the rate at which the weights shrink directly."""
    return (gamma / eta, 0.0) if scenario.optimizer != "adamw" and eta > 0 else (0.0, gamma)

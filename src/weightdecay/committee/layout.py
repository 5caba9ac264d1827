"""From settings to the kernels' arrays, and back."""

from collections.abc import Sequence

import numpy as np

from ..kernels.activations import CODES
from ..kernels.error import generalization_errors
from ..kernels.fields import Fields
from ..kernels.lanes import padded
from ..kernels.model import Model, Rates
from ..spec.dynamics import Dynamics
from ..spec.run import Result
from ..spec.schedule import Schedule


def _default_limit(run: Dynamics) -> float:
    """Saturated erf units diverge only as α^(2/3), and so need a far lower limit than the others."""
    Q, _, T = run.overlaps()
    weights = (abs(w) for v in (run.v0, run.v_teacher) for w in (v if isinstance(v, tuple) else [v]))
    return (1e3 if run.activation == "erf" else 1e8) * float(
        max(1.0, *Q.diagonal().tolist(), *T.diagonal().tolist(), max(weights) ** 2)
    )


def model_of(run: Dynamics) -> Model:
    return Model(
        K=run.K,
        M=run.teachers,
        activation=CODES[run.activation],
        teacher_activation=CODES[run.teacher_activation or run.activation],
        sigma2=run.sigma2,
        hidden_sigma2=run.hidden_sigma2,
        batch=run.batch,
        escape_gap=run.escape_gap,
        divergence_limit=run.divergence_limit or _default_limit(run),
    )


def rates_of(run: Dynamics, extra_edges: Sequence[float] = ()) -> Rates:
    """All four rates on common segments. The last segment is constant and has no end."""
    rates = (run.eta, run.gamma, run.eta_v, run.gamma_v)
    knots = sorted({0.0, *extra_edges}.union(*(rate.alpha for rate in rates if isinstance(rate, Schedule))))
    values, slopes = np.zeros((2, len(knots), len(rates)))
    for column, rate in enumerate(rates):
        values[:, column] = rate(knots) if isinstance(rate, Schedule) else rate
        if isinstance(rate, Schedule) and rate.shape == "lines":
            slopes[:-1, column] = np.diff(values[:, column]) / np.diff(knots)
    return Rates(np.array([*knots, np.inf]), values, slopes)


def start_state(run: Dynamics) -> np.ndarray:
    K, P = run.K, run.K + run.teachers
    state = np.zeros((K + 1, padded(P)))
    state[:K, :K], state[:K, K:P], _ = run.overlaps()
    state[K, :K], state[K, K:P] = np.negative(run.v0), run.v_teacher
    return state


def read_states(run: Dynamics, model: Model, clean: Fields, states: np.ndarray) -> Result:
    """ε_g, Q, R, v and T from states of shape (count, K + 1, width). NaN stays NaN.

    `clean` is workspace without hidden noise.
    """
    K, P, T = run.K, run.K + run.teachers, run.overlaps().T
    eps_g = np.empty(len(states))
    generalization_errors(model, clean, states, eps_g)
    return {"eps_g": eps_g, "Q": states[:, :K, :K], "R": states[:, :K, K:P], "v": -states[:, K, :K], "T": T}

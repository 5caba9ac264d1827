"""What the committee kernels are told about a scenario.

Units are numbered students first: P = K + M in all. A *state* is a (K + 1, P) array, or wider.
Its first K rows are [Q, R]. Its last row is s, the output weights with the students' negated,
so that teacher minus student is Δ = Σ s_a g(u_a).
"""

from math import inf
from typing import NamedTuple

from .jit import inline
from .lanes import Array

ETA, GAMMA, ETA_V, GAMMA_V = range(4)


class Model(NamedTuple):
    K: int
    M: int
    activation: int
    teacher_activation: int
    sigma2: float = 0.0
    hidden_sigma2: float = 0.0
    batch: int = 1
    escape_gap: float = inf
    divergence_limit: float = inf


class Rates(NamedTuple):
    """η, γ and their counterparts for the output weights, each a straight line on each segment."""

    edges: Array  # (segments + 1,)
    values: Array  # (segments, 4), at the left edge
    slopes: Array  # (segments, 4)


@inline
def rates_at(rates: Rates, segment: int, alpha: float) -> tuple[float, float, float, float]:
    elapsed = alpha - rates.edges[segment]
    return (
        rates.values[segment, ETA] + elapsed * rates.slopes[segment, ETA],
        rates.values[segment, GAMMA] + elapsed * rates.slopes[segment, GAMMA],
        rates.values[segment, ETA_V] + elapsed * rates.slopes[segment, ETA_V],
        rates.values[segment, GAMMA_V] + elapsed * rates.slopes[segment, GAMMA_V],
    )

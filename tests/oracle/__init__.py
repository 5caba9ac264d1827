"""The model in plain NumPy and SciPy, to test the package against. It shares no numerical code with the package.

`paper` holds Saad and Rattray's Eq. (3) alone. `equations` holds the whole model for N → ∞, on the averages of
`gaussian`, and `sgd` trains real weight vectors. Those two read a `Scenario` only for its settings and its start.
"""

from .gaussian import ACTIVATIONS
from .paper import averages, covariance, drift, eps_g, random_overlaps, specialization, trajectory

__all__ = ["ACTIVATIONS", "averages", "covariance", "drift", "eps_g", "random_overlaps", "specialization", "trajectory"]

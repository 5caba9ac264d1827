"""The coefficients of the integrator's two methods, both published.

The explicit one is the pair RK5(4)7S of J. R. Dormand and P. J. Prince, J. Comput. Appl. Math. 6, 19 (1980). Its region
of stability is much longer than that of their better-known pair, and stability bounds most steps here. The implicit one
is RODAS, from `rosenbrock`. Each has six stages, and a seventh at its result, whose drift starts the next step.
"""

from collections.abc import Sequence

import numpy as np

from ...compiled.lanes import WIDTH
from . import rosenbrock

EXPLICIT, IMPLICIT = range(2)
LAST_STAGE = 6
STAGES = LAST_STAGE + 1

# This is the longest explicit step, times the fastest rate of the equations. It is a little inside the stable region.
STABLE = 5.4


def _padded(rows: Sequence[Sequence[float]]) -> np.ndarray:
    return np.array([[*row, *[0.0] * (WIDTH - len(row))] for row in rows])


# Row n has the weights of the earlier stages' drifts in stage n. The last row gives the result.
TABLEAU = _padded(
    [
        [],
        [2 / 9],
        [1 / 12, 1 / 4],
        [55 / 324, -25 / 108, 50 / 81],
        [83 / 330, -13 / 22, 61 / 66, 9 / 110],
        [-19 / 28, 9 / 4, 1 / 7, -27 / 7, 22 / 7],
        [19 / 200, 0, 3 / 5, -243 / 400, 33 / 40, 7 / 80],
    ]
)
NODES = TABLEAU.sum(axis=1)  # Each stage is at this fraction of the step.

# For each method, these weights of the stages give the estimate of a step's error.
ERROR = _padded([[11 / 1250, 0, -33 / 500, 891 / 5000, -33 / 250, -9 / 1000, 1 / 50], [0, 0, 0, 0, 0, 1]])

# At the fraction θ of a step, the stages have the weights θ (row 0 + (1 − θ) (row 1 + θ (row 2 + (1 − θ) row 3))).
# For the explicit method, the first three rows are Hermite's cubic, and the last raises it to order 4. The conditions
# for that leave its final entry free, and 2 is near the smallest error.
_EXPLICIT_INTERPOLATION = [
    TABLEAU[LAST_STAGE].tolist(),
    [181 / 200, 0, -3 / 5, 243 / 400, -33 / 40, -7 / 80, 0],
    [-81 / 100, 0, 6 / 5, -243 / 200, 33 / 20, 7 / 40, -1],
    [-259 / 200, 0, 93 / 20, -1377 / 400, -33 / 40, -87 / 80, 2],
]
_IMPLICIT_INTERPOLATION: list[Sequence[float]] = [rosenbrock.STATES[-1].tolist(), *rosenbrock.INTERPOLATION, []]
INTERPOLATION = np.array([_padded(_EXPLICIT_INTERPOLATION), _padded(_IMPLICIT_INTERPOLATION)])

"""Section III of Saad and Rattray: their small-η formulas, and those that follow from Eq. (3).

docs/methods.md derives the corrected ones.
"""

from math import asin, pi, sqrt

from scipy.optimize import brentq

from ...spec.run import Result, Status
from ...spec.stationary import SmallEta


def _exact_gamma_tilde_max(K: int) -> float:
    """The zero of the escape eigenvalue, without expanding in γ/η."""

    def decay_and_eigenvalue(R: float) -> tuple[float, float]:
        Q = K * R**2  # identical students, within the teachers' span
        determinant = 2 * (1 + Q) - R**2
        with_teacher, with_student = 2 / pi / sqrt(determinant), 2 / pi / sqrt(1 + 2 * Q)
        h = K * (Q * with_student - R * with_teacher) / (1 + Q)
        decay = with_teacher / R - K * with_student + h
        return decay, with_teacher * R / determinant + h - decay

    undecayed = 1 / sqrt(K * (2 * K - 1))
    R = brentq(lambda R: decay_and_eigenvalue(R)[1], undecayed / 2, undecayed, xtol=1e-20, rtol=1e-15)
    decay, eigenvalue = decay_and_eigenvalue(R)
    return decay + eigenvalue


def solve(run: SmallEta) -> Result:
    K, gamma_tilde = run.K, run.gamma / run.eta
    R0, Q0 = 1 / sqrt(K * (2 * K - 1)), 1 / (2 * K - 1)
    power = (2 * K + 1) ** 1.5
    shift = -pi * power / (K * (2 * K - 1) ** 2.5) * gamma_tilde
    printed_shift = 2 * power / (pi * (2 * K - 1) ** 1.5 * (2 * K - 3) * K**2) * gamma_tilde
    quintic = 16 * K**5 - 16 * K**4 - 36 * K**3 + 22 * K**2 + 13 * K - 8
    common = pi * (9 + 8 * sqrt(3)) / (111 * K - 159 + 56 * sqrt(3))
    r, s = 12 * common * (3 * K - 6 + 2 * sqrt(3)) * gamma_tilde, 18 * common * gamma_tilde
    return {
        "lambda_0": 2 * K / (pi * sqrt(2 * K - 1) * power),
        "lambda_gamma": -(8 * K**3 - 2) / ((2 * K - 1) ** 2 * (2 * K + 1)),
        "lambda_gamma_printed": -pi / 2 * quintic / (2 * K**2 * (2 * K + 1) * (2 * K - 1) * (2 * K - 3)),
        "gamma_tilde_max": _exact_gamma_tilde_max(K),
        "gamma_tilde_max_printed": 8 * K**3 * sqrt(2 * K - 1) * (2 * K - 3) / (pi**2 * sqrt(2 * K + 1) * quintic),
        "R_symmetric": R0 + sqrt((2 * K - 1) / K) / 2 * shift,
        "Q_symmetric": Q0 + shift,
        "C_symmetric": Q0 + shift,
        "R_symmetric_printed": R0
        - power * (4 * K**2 - 7 * K + 2) / (pi * K**3.5 * (2 * K - 1) * (2 * K - 3)) * gamma_tilde,
        "Q_symmetric_printed": Q0 - (4 * K**2 - 6 * K + 1) * printed_shift,
        "C_symmetric_printed": Q0 + printed_shift,
        "eps_g_symmetric": K / pi * (pi / 6 - K * asin(1 / (2 * K))),
        "R_specialized": 1 - r,
        "S_specialized": s,
        "Q_specialized": 1 - 2 * r,
        "C_specialized": 2 * s,
        "R_specialized_printed": 1 + r,
        "S_specialized_printed": -s,
        "Q_specialized_printed": 1 + 2 * r,
        "C_specialized_printed": -2 * s,
        "eps_g_specialized": K * r * gamma_tilde / 2,
        "status": Status.SUCCESS,
    }

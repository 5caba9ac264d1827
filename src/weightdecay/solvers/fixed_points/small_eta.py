"""The formulas for a small learning rate from Section III of Saad and Rattray, as printed and as Eq. (3) gives them.

They hold for K = M erf units and an isotropic teacher. The η² term of Eq. (3) is dropped, so that only γ̃ = γ/η
matters, and the overlaps are expanded to first order in γ̃. R and Q are a student's overlaps with its own teacher and
with itself, and S and C are those with any other teacher and student. docs/methods.md derives the corrected formulas.
"""

from math import asin, pi, sqrt

from scipy.optimize import brentq

from ...settings.run import Result, Status
from ...settings.stationary import SmallEta


def _printed_symmetric_point(K: int, gamma_tilde: float) -> Result:
    """Return the symmetric fixed point as the paper prints it, with S* = R*.

        R* = 1/√(K(2K − 1)) − γ̃ (2K + 1)^(3/2) (4K² − 7K + 2) / (π K^(7/2) (2K − 1)(2K − 3)),
        Q* = 1/(2K − 1) − γ̃ 2 (2K + 1)^(3/2) (4K² − 6K + 1) / (π (2K − 1)^(3/2) (2K − 3) K²),           (4)
        C* = 1/(2K − 1) + γ̃ 2 (2K + 1)^(3/2) / (π (2K − 1)^(3/2) (2K − 3) K²),
        ε_g* = (K/π) (π/6 − K arcsin(1/2K)).

    The error is right. The overlaps are not, since no real vectors have Q* < C*.
    """
    R_slope = (2 * K + 1) ** 1.5 * (4 * K**2 - 7 * K + 2) / (pi * K**3.5 * (2 * K - 1) * (2 * K - 3))
    C_slope = 2 * (2 * K + 1) ** 1.5 / (pi * (2 * K - 1) ** 1.5 * (2 * K - 3) * K**2)
    return {
        "R_symmetric_printed": 1 / sqrt(K * (2 * K - 1)) - gamma_tilde * R_slope,
        "Q_symmetric_printed": 1 / (2 * K - 1) - gamma_tilde * (4 * K**2 - 6 * K + 1) * C_slope,
        "C_symmetric_printed": 1 / (2 * K - 1) + gamma_tilde * C_slope,
        "eps_g_symmetric": K / pi * (pi / 6 - K * asin(1 / (2 * K))),
    }


def _symmetric_point(K: int, gamma_tilde: float) -> Result:
    """Return the overlaps that follow from Eq. (3) in place of Eq. (4). Any decay makes the students coincide.

    Q* = C* = 1/(2K − 1) + δQ,    δQ = −γ̃ π (2K + 1)^(3/2) / (K (2K − 1)^(5/2)),
    R* = S* = R₀ + δQ/(2K R₀),    R₀ = 1/√(K(2K − 1)).
    """
    R0 = 1 / sqrt(K * (2 * K - 1))
    delta_Q = -gamma_tilde * pi * (2 * K + 1) ** 1.5 / (K * (2 * K - 1) ** 2.5)
    Q = 1 / (2 * K - 1) + delta_Q
    return {"R_symmetric": R0 + delta_Q / (2 * K * R0), "Q_symmetric": Q, "C_symmetric": Q}


def _printed_escape(K: int) -> Result:
    """Return the slope of the escape eigenvalue λ = λ₀ + λ_γ γ̃, and its zero, as printed after Eq. (4).

    λ_γ   = −(π/2) P / (2K² (2K + 1)(2K − 1)(2K − 3)),
    γ̃_max = 8K³ √(2K − 1) (2K − 3) / (π² √(2K + 1) P),
    P     = 16K⁵ − 16K⁴ − 36K³ + 22K² + 13K − 8.
    """
    P = 16 * K**5 - 16 * K**4 - 36 * K**3 + 22 * K**2 + 13 * K - 8
    return {
        "lambda_gamma_printed": -pi / 2 * P / (2 * K**2 * (2 * K + 1) * (2 * K - 1) * (2 * K - 3)),
        "gamma_tilde_max_printed": 8 * K**3 * sqrt(2 * K - 1) * (2 * K - 3) / (pi**2 * sqrt(2 * K + 1) * P),
    }


def _decay_and_eigenvalue(K: int, R: float) -> tuple[float, float]:
    """Return the γ̃ at which coinciding students rest at the overlap R, and their escape eigenvalue λ in units of η.

    Such students lie in the teachers' span, so Q = C = KR². Without any expansion in γ̃,

        Λ = 2(1 + Q) − R²,    G_t = (2/π)/√Λ,    G_s = (2/π)/√(1 + 2Q),    h = K (Q G_s − R G_t)/(1 + Q),
        γ̃ = G_t/R − K G_s + h,        λ = R G_t/Λ + h − γ̃.
    """
    Q = K * R**2
    Lambda = 2 * (1 + Q) - R**2
    G_t, G_s = 2 / pi / sqrt(Lambda), 2 / pi / sqrt(1 + 2 * Q)
    h = K * (Q * G_s - R * G_t) / (1 + Q)
    gamma_tilde = G_t / R - K * G_s + h
    return gamma_tilde, R * G_t / Lambda + h - gamma_tilde


def _escape(K: int) -> Result:
    """Return the escape eigenvalue λ = λ₀ + λ_γ γ̃ that follows from Eq. (3), and the exact γ̃ at which λ vanishes.

    λ₀ = 2K / (π √(2K − 1) (2K + 1)^(3/2)),        λ_γ = −(8K³ − 2) / ((2K − 1)² (2K + 1)).
    """
    R0 = 1 / sqrt(K * (2 * K - 1))
    R = brentq(lambda R: _decay_and_eigenvalue(K, R)[1], R0 / 2, R0, xtol=1e-20, rtol=1e-15)
    gamma_tilde, eigenvalue = _decay_and_eigenvalue(K, R)
    return {
        "lambda_0": 2 * K / (pi * sqrt(2 * K - 1) * (2 * K + 1) ** 1.5),
        "lambda_gamma": -(8 * K**3 - 2) / ((2 * K - 1) ** 2 * (2 * K + 1)),
        # At large K, γ̃ is a difference of large terms. λ has the opposite rounding error, so the sum is accurate.
        "gamma_tilde_max": gamma_tilde + eigenvalue,
    }


def _specialized_point(K: int, gamma_tilde: float) -> Result:
    """Return the specialized fixed point. The paper prints

        R* = 1 + γ̃ r_a,    S* = −γ̃ s_a,    Q* = 1 + 2γ̃ r_a,    C* = −2γ̃ s_a,
        r_a = 12π (9 + 8√3)(3K − 6 + 2√3) / D,    s_a = 18π (9 + 8√3) / D,    D = 111K − 159 + 56√3,

        ε_g* = 6π (9 + 8√3)(3K − 6 + 2√3) γ̃² K / D,                                                    (5)

    which is K r_a γ̃²/2. Eq. (3) gives the same error, and the same shifts of the overlaps with the opposite signs.
    """
    D = 111 * K - 159 + 56 * sqrt(3)
    r_a = 12 * pi * (9 + 8 * sqrt(3)) * (3 * K - 6 + 2 * sqrt(3)) / D
    s_a = 18 * pi * (9 + 8 * sqrt(3)) / D
    return {
        "R_specialized_printed": 1 + gamma_tilde * r_a,
        "S_specialized_printed": -gamma_tilde * s_a,
        "Q_specialized_printed": 1 + 2 * gamma_tilde * r_a,
        "C_specialized_printed": -2 * gamma_tilde * s_a,
        "R_specialized": 1 - gamma_tilde * r_a,
        "S_specialized": gamma_tilde * s_a,
        "Q_specialized": 1 - 2 * gamma_tilde * r_a,
        "C_specialized": 2 * gamma_tilde * s_a,
        "eps_g_specialized": K * r_a * gamma_tilde**2 / 2,
    }


def solve(run: SmallEta) -> Result:
    """Return the values of all the formulas."""
    K, gamma_tilde = run.K, run.gamma / run.eta
    return {
        **_printed_symmetric_point(K, gamma_tilde),
        **_symmetric_point(K, gamma_tilde),
        **_printed_escape(K),
        **_escape(K),
        **_specialized_point(K, gamma_tilde),
        "status": Status.SUCCESS,
    }

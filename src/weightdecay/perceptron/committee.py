"""The network with hidden units on which section 5 is tested: f_w(ξ) = Σ_i erf(w_i·ξ/√(2N)).

Each function works on many networks at once. Weights have the shape (networks, K, N). Inputs have the shape
(networks, N, p), and are already divided by √N. A network has W = K N weights in all.
"""

import numpy as np
from scipy.special import erf


def output(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Return f_w(ξ^μ) for each example μ, with the shape (networks, p)."""
    return erf(weights @ inputs * 0.5**0.5).sum(axis=-2)


def jacobian(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Return J_iμ = ∂f_w(ξ^μ)/∂w_i, with the shape (networks, W, p). The matrix of Eq. (20) is A = J Jᵀ."""
    slopes = np.sqrt(2 / np.pi) * np.exp(-0.5 * (weights @ inputs) ** 2)
    return (slopes[:, :, None] * inputs[:, None]).reshape(len(inputs), -1, inputs.shape[-1])


def generalization_error(students: np.ndarray, teachers: np.ndarray) -> np.ndarray:
    """Return F = ⟨(f_u(ξ) - f_w(ξ))²⟩ of Eq. (11), averaged over standard normal inputs.

    Let a and b run over the hidden units of both networks, with the sign s = -1 for the student's and s = 1 for the
    teacher's. The two may have different numbers of units. Then

        F = (2/π) Σ_ab s_a s_b asin(w_a·w_b / √((N + |w_a|²)(N + |w_b|²))).
    """
    units = np.concatenate([students, teachers], axis=1)
    units /= np.sqrt(units.shape[-1] + (units**2).sum(axis=-1, keepdims=True))
    signs = np.repeat([-1.0, 1.0], [students.shape[1], teachers.shape[1]])
    terms = np.arcsin(np.clip(units @ units.mT, -1, 1)) * np.outer(signs, signs)
    return np.maximum(2 / np.pi * terms.reshape(len(terms), -1).sum(axis=1), 0.0)  # Rounding could make it negative.

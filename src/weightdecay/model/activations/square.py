"""g(x) = x², as in phase retrieval.

Its averages are moments of the fields, which Isserlis's theorem gives as sums over all pairings. The η² term is
⟨g'_i g'_k Δ²⟩ = 4 (σ² C_ik + Σ_ab s_a s_b ⟨u_i u_k u_a² u_b²⟩).
"""

from ...compiled.jit import inline
from ...compiled.lanes import Array, Bits, Lanes, add_to, gather, load, splat, store
from ..averages.fields import FREE_ROW, MEAN, MEAN_SQUARE, Fields, pair_covariance
from ..averages.hermite import BLUR
from . import Traits

TRAITS = Traits(tolerance=0.1)
_WITH_I, _WITH_K = range(FREE_ROW, FREE_ROW + 2)  # These rows of the scratch array hold C_ia and C_ka.


@inline
def response(x: Lanes) -> tuple[Lanes, Lanes]:
    return x * x, 2.0 * x


@inline
def expand(mean: Lanes, sigma: float, out: Array) -> None:
    add_to(out, 0, mean * mean + (sigma * sigma - BLUR))
    add_to(out, 1, 2 * sigma * mean)
    add_to(out, 2, splat(2**0.5 * sigma * sigma))


@inline
def product(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return a * b + 2.0 * c * c


@inline
def slopes(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    return 4.0 * c, 2.0 * b


@inline
def gradient_noise(fields: Fields, i: Bits, k: Bits) -> Lanes:
    variance, scratch, Cik = fields.variance, fields.scratch, pair_covariance(fields, i, k)[2]
    result = fields.conditions[0].sigma2 * Cik
    for a in range(fields.P):
        Cia, Cka = gather(fields.C, a, i), gather(fields.C, a, k)
        store(scratch, (a, _WITH_I), Cia)
        store(scratch, (a, _WITH_K), Cka)
        result += load(scratch, (a, MEAN_SQUARE)) * variance[a] * (3.0 * variance[a] * Cik + 12.0 * Cia * Cka)
        for b in range(a):
            Cib, Ckb, Cab = load(scratch, (b, _WITH_I)), load(scratch, (b, _WITH_K)), fields.C[a, b]
            moment = Cik * (variance[a] * variance[b] + 2 * Cab * Cab) + 4 * Cab * (Cia * Ckb + Cib * Cka)
            moment += 2 * variance[b] * Cia * Cka + 2 * variance[a] * Cib * Ckb
            result += 2.0 * load(scratch, (a, MEAN)) * load(scratch, (b, MEAN)) * moment
    return 4.0 * result

"""The named activations g, one file each. The name of the file is a value of the setting `activation`.

A file needs only one function, decorated with `@inline`, which works on eight fields at once:

    response(x)                     returns g(x) and g'(x)

A smooth g can then be used in every solver, since `averages/quadrature.py` computes any average that the file lacks.
Each of the following makes that faster or more accurate. Here u and w are Gaussian fields with the variances a and b
and the covariance c.

    product(a, b, c)                returns ⟨g(u) g(w)⟩
    slopes(a, b, c)                 returns ⟨g'(u) g'(w)⟩ and ⟨g''(u) g(w)⟩
    gradient_noise(fields, i, k)    returns ⟨g'_i g'_k Δ²⟩, for one pair of students in each lane
    fill_noise(fields)              is a kernel that fills all of V, in place of `gradient_noise`
    F_square(fields, i)             returns ⟨g_i² Δ²⟩, which Adam needs for a trained second layer
    fill_F_square(fields)           is a kernel that fills all of those, in place of `F_square`
    expand(mean, sigma, out)        adds the Hermite coefficients of g(mean + σz) to `out`; see `averages/hermite.py`

With both of these two, `optimize` needs no finite differences; see `averages/adjoint.py`:

    slopes_adjoint(a, b, c, slopes_bar, curvature_bar)
    gradient_noise_adjoint(fields, bar, first, weight)

A constant `TRAITS` says in which ways g differs from the defaults below.
"""

from typing import NamedTuple


class Traits(NamedTuple):
    """What the solvers need to know about an activation, besides its averages."""

    # g is zero below 0, and has a kink there.
    kinked: bool = False
    # A run has diverged when Q_ii reaches this. Saturated units grow only as α^(2/3), and so need a low limit.
    divergence_limit: float = 1e8
    # This multiplies `rtol`. Units that do not saturate shed their error in a few long steps, whose errors add up.
    tolerance: float = 0.2
    # V costs far more than the other averages, even in a small network.
    costly_noise: bool = False
    # This is g(0). It needs to be given only by a file that has `expand`.
    at_zero: float = 0.0


APPROXIMATE = 20.0  # This is the `tolerance` where ε_g is promised only to 1e-4.
SATURATING = Traits(divergence_limit=1e3, tolerance=1.0)

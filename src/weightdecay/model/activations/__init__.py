"""One file for each named activation g. In the averages, u and w are Gaussian with variances a and b and covariance c.

Each has these:

    response(x)                g(x) and g'(x)
    expand(mean, sigma, out)   adds its Hermite coefficients to `out`; see `hermite`

Any of these is a faster way than the general one of `quadrature`:

    product(a, b, c)                ⟨g(u) g(w)⟩, together with
    slopes(a, b, c)                 ⟨g'(u) g'(w)⟩ and ⟨g''(u) g(w)⟩
    gradient_noise(fields, i, k)    ⟨g'_i g'_k Δ²⟩ for a pair of students a lane, after `weigh_pairs`; or
    fill_noise(fields)              a hook that fills all of V

and these are faster than finite differences, for `optimize`:

    slopes_back(a, b, c, both_bar, bend_bar)          the derivatives by a, b and c
    gradient_noise_back(fields, bar, first, weight)   see `averages_back`

`TRAITS` says where g differs from the usual; see `Traits`.
"""

from typing import NamedTuple


class Traits(NamedTuple):
    kinked: bool = False  # g vanishes below 0, and has a kink there
    # Q_ii at which a run has diverged. Saturated units get there only as α^(2/3), and so need a low one.
    divergence_limit: float = 1e8
    # Of `rtol`. Units that do not saturate shed their error in a few long steps, whose own errors add up.
    tolerance: float = 0.2
    dear_noise: bool = False  # V costs far more than the other averages, even in a small network


APPROXIMATE = 20.0  # the tolerance where ε_g is promised only to 1e-4
SATURATING = Traits(divergence_limit=1e3, tolerance=1.0)

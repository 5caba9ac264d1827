"""The Gaussian averages in Eq. (3). `fields` defines them in terms of an activation's own averages.

`closed_forms` fills those in from an activation's formulas. `quadrature` computes any that an activation lacks, with
the help of `hermite`, `grids` and `tabulated`. `adjoint` holds their derivatives, for `optimize`.
"""

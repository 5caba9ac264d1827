"""The mathematics of a student network that learns from a teacher.

Start with `equations`, which holds Saad and Rattray's Eq. (3), and with `update`, which holds their Eq. (2). The
`activations` supply the Gaussian averages in Eq. (3), and the `rules` add momentum, Adam, dropout and the rest to both.
"""

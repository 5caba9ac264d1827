"""Sections 3 to 5 of Krogh and Hertz, on learning from a fixed training set. Equation numbers here are theirs.

`theory` treats the linear perceptron with infinitely many inputs, and `monte_carlo` simulates it with N of them.
`nonlinear` trains the networks of `committee`, which have hidden units, with `levenberg_marquardt`.
"""

from .theory import generalization_error, training_error

__all__ = ["generalization_error", "training_error"]

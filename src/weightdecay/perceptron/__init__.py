"""Krogh and Hertz's theory: the linear perceptron, and its extension to non-linear networks."""

from .theory import generalization_error, training_error

__all__ = ["generalization_error", "training_error"]

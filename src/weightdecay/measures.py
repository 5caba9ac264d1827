"""Moved to `analysis.measures`. This goes once nothing imports it."""

from .analysis.measures import mean_and_error, spread_over_teachers

__all__ = ["mean_and_error", "spread_over_teachers"]

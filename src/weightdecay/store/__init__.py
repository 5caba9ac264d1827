"""Computed points on disk: what is there, what is left to do, and what can go."""

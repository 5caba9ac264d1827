"""Experiments: expand them into points, and key, compute, store and gather those."""

"""Expanding the experiments of a config into points, each with checked settings and a known shape."""

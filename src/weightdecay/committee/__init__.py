"""Saad and Rattray's soft committee machine, and its two-layer relatives."""

"""Compiled loops. Arrays go in and are filled; nothing here allocates or validates."""

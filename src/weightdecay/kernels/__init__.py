"""The compiled loops of the solvers. Arrays go in and are filled; nothing here allocates or validates."""

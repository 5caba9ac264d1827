"""What to run: validated, frozen settings. Nothing here imports a solver."""

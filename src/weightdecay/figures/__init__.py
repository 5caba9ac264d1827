"""Pictures, from Datasets alone. Nothing here imports a solver."""

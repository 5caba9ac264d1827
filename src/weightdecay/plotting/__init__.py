"""The style of all figures, and the quick look at any result. Nothing here imports a solver."""

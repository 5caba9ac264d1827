"""The claims of `results/claims.md`."""

"""What the workflow's rules do. The Snakefile only wires these together."""

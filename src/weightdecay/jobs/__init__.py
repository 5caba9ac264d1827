"""What the workflow's rules do. The Snakefile and its scripts only wire these together."""

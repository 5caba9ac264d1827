"""The figures of `snakemake studies`."""

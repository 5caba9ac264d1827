"""Compute the points of one job, and add them to the store."""

from weightdecay.jobs.logs import logging_to

with logging_to(snakemake.log[0]):
    from weightdecay.jobs.tasks import run_job

    run_job(snakemake.input.sweep, snakemake.wildcards.experiment, snakemake.wildcards.job, snakemake.threads)

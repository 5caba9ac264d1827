"""Compute the points of one job, and add them to the store."""

import os

from weightdecay.jobs.logs import logging_to
from weightdecay.sweeps.run.pool import exit_with_parent

# If Snakemake is killed, its next run takes over the points that are left, so this job must not go on with them.
exit_with_parent(os.getppid())

with logging_to(snakemake.log[0]):
    from weightdecay.jobs.tasks import run_job

    run_job(snakemake.input.sweep, snakemake.wildcards.experiment, snakemake.wildcards.job, snakemake.threads)

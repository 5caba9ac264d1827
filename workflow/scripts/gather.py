"""Write an experiment's points, from the store, as one netCDF file."""

from weightdecay.jobs.logs import logging_to

with logging_to(snakemake.log[0]):
    from weightdecay.jobs.tasks import gather

    gather(snakemake.input.sweep, snakemake.wildcards.experiment, snakemake.params.plan, snakemake.output[0])

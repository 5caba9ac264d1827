"""Write an experiment's plan, which its jobs read in place of the config."""

from weightdecay.jobs.logs import logging_to

with logging_to(snakemake.log[0]):
    from weightdecay.jobs.plan import write_plan

    params = snakemake.params
    write_plan(snakemake.output[0], params.settings, params.code, params.files, params.work)

"""Plot an experiment, whatever its kind and its axes."""

from weightdecay.jobs.logs import logging_to

with logging_to(snakemake.log[0]):
    from weightdecay.jobs.drawing import save
    from weightdecay.plotting.quick_look import draw

    save(draw, {"data": snakemake.input.data}, snakemake.output)

from weightdecay.jobs.data import gather
from weightdecay.jobs.errors import plain_errors

with plain_errors():
    gather(snakemake.wildcards.experiment, snakemake.params.recipe, snakemake.input.data, snakemake.output[0])

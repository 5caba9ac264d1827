from weightdecay.jobs.data import prune_store
from weightdecay.jobs.errors import plain_errors

with plain_errors():
    prune_store(snakemake.params.entries)

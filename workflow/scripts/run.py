from weightdecay.jobs.data import compute_shard
from weightdecay.jobs.errors import plain_errors

with plain_errors():
    compute_shard(snakemake.input.plan, int(snakemake.wildcards.shard), snakemake.output[0], snakemake.threads)

# snakemake --profile profiles/slurm. Each job sets its own threads, memory and run time, up to the
# ceilings under `cluster:` in config.yaml. Set those to your partition's limits.
executor: slurm
jobs: 200
retries: 2 # each with more memory and time, and from where the last one stopped
latency-wait: 60

# Most clusters want these:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition

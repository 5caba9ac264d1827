# snakemake --profile profiles/slurm. Each job sets its own threads, memory and run time.
executor: slurm
jobs: 200
retries: 2 # each with more memory and time
latency-wait: 60
slurm-status-command: squeue # sacct hangs where there is no accounting
slurm-init-seconds-before-status-checks: 5

# Most clusters want these:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition

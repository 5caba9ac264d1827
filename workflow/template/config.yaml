# yaml-language-server: $schema=config.schema.json
# Each experiment becomes results/data/NAME.nc, with a quick look at it in results/figures/NAME.png.
# `snakemake cost` says what they would take, and `snakemake` runs them.

experiments:
  decay_scan:
    kind: ode
    K: 3 # the student's hidden units
    M: 3 # the teacher's
    eta: 0.2 # the learning rate
    alpha: {stop: 5000, num: 201} # when to record, in examples for each input
    sweep:
      gamma: {stop: 0.01, num: 6} # the weight decay

# For `snakemake --profile profiles/slurm`, the limits of your partition:
# cluster: {max_minutes: 1440, max_mem_mb: 32000, max_threads: 8}

# Bare `snakemake` reads this.
cores: all
keep-going: true
rerun-incomplete: true
scheduler: greedy

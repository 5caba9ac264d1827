# Every `snakemake` in this folder reads this, and it overrides --profile. So it names no cores or jobs:
# the workflow takes all cores unless told otherwise.
keep-going: true
rerun-incomplete: true
scheduler: greedy
logger: weightdecay # the short log; without this line, you get Snakemake's own

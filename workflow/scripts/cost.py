"""Print the table of costs. It is made while the jobs are chosen, since it depends on the executor."""

print(snakemake.params.table)

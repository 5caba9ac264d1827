"""Judge the claims of some modules, and write the table as Markdown and as CSV."""

from weightdecay.jobs.logs import logging_to

with logging_to(snakemake.log[0]):
    from weightdecay.claims.table import write_claims

    write_claims(snakemake.params.modules, snakemake.input, snakemake.output.markdown, snakemake.output.csv)

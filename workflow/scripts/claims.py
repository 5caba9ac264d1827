from weightdecay.claims.table import write_claims
from weightdecay.jobs.errors import plain_errors

data = {name: path for name, path in snakemake.input.items() if name != "code"}
with plain_errors():
    write_claims(snakemake.params.modules, data, snakemake.output.markdown, snakemake.output.csv)

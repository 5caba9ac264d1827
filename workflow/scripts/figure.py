from weightdecay.figures.save import save_built_in
from weightdecay.jobs.errors import plain_errors

data = {name: path for name, path in snakemake.input.items() if name != "code"}
with plain_errors():
    save_built_in(snakemake.params.module, data, snakemake.output)

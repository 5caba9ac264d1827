from importlib import import_module

from weightdecay.figures.save import save
from weightdecay.jobs.errors import plain_errors

data = {name: path for name, path in snakemake.input.items() if name != "code"}
with plain_errors():
    save(import_module(f"weightdecay.{snakemake.params.module}").draw, data, snakemake.output)

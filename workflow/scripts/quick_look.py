from weightdecay.figures.quick_look import draw
from weightdecay.figures.save import save
from weightdecay.jobs.errors import plain_errors

with plain_errors():
    save(draw, {"data": snakemake.input.data}, snakemake.output)

from weightdecay.atomic import replacing

with replacing(snakemake.output[0]) as partial:
    partial.write_text(snakemake.params.text)

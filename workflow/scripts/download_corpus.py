from pathlib import Path

from weightdecay.jobs.errors import plain_errors
from weightdecay.nettalk.corpus import download

with plain_errors():
    download(snakemake.params.url, Path(snakemake.output[0]))

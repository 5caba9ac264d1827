"""Download the NETtalk corpus, and check that it is one."""

from weightdecay.jobs.logs import logging_to

with logging_to(snakemake.log[0]):
    from pathlib import Path

    from weightdecay.nettalk.corpus import download

    download(snakemake.params.url, Path(snakemake.output[0]))

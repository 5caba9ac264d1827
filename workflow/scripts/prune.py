"""Delete the stored points that the config no longer uses, and say what they were."""

from weightdecay.jobs.logs import logging_to

with logging_to(snakemake.log[0]):
    from weightdecay.jobs.tasks import prune_results

    print(*prune_results(snakemake.params.experiments), sep="\n")

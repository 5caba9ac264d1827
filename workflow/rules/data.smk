import json

from weightdecay.spec.nettalk import DOWNLOADED_CORPUS


def gather_inputs(wildcards):
    with plain_errors():
        return PROJECT.gather_inputs(wildcards.experiment)


wildcard_constraints:
    experiment=one_of(PROJECT.catalog),


rule plan:
    """Expand a sweep, and freeze the points that are not stored yet."""
    output:
        f"{STORE}/{{experiment}}/{{plan}}.plan",
    params:
        text=lambda wildcards: PROJECT.work[wildcards.experiment].plan.text(),
    localrule: True
    script:
        "../scripts/plan.py"


rule gather:
    """Arrange an experiment's points in one netCDF file."""
    input:
        data=gather_inputs,
        code=code("sweeps.netcdf"),
    output:
        data_file("{experiment}"),
    params:
        recipe=lambda wildcards: PROJECT.work[wildcards.experiment].recipe(),
    localrule: True
    script:
        "../scripts/gather.py"


rule prune:
    """Delete the stored points that the config's experiments no longer use."""
    params:
        entries=lambda wildcards: json.dumps({name: entry.plain() for name, entry in PROJECT.catalog.items()}),
    localrule: True
    script:
        "../scripts/prune.py"


# With no rule for a copy that exists, not even --forceall can delete it.
if not os.path.exists(DOWNLOADED_CORPUS):

    rule download_corpus:
        output:
            DOWNLOADED_CORPUS,
        params:
            url=lambda wildcards: PROJECT.config.nettalk_url,
        localrule: True
        script:
            "../scripts/download_corpus.py"

rule generate_sweep:
    """Write down an experiment's settings in full, and the jobs that compute the points which the store lacks."""
    input:
        files=WD.files_read,
        metadata=WD.metadata_stamp,
    output:
        # Snakemake compares a folder by its date alone, so a netCDF file that is older is always gathered again.
        directory("results/sweeps/{experiment}"),
    log:
        "results/logs/{experiment}/generate_sweep.log",
    wildcard_constraints:
        experiment=WD.experiment_pattern,
    priority: 100
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        settings=lambda wildcards: WD.plan(wildcards).settings,
        code=lambda wildcards: WD.plan(wildcards).code,
        files=lambda wildcards: list(WD.plan(wildcards).files),
        work=lambda wildcards: WD.plan(wildcards).work(),
    script:
        "../scripts/generate_sweep.py"


rule download_corpus:
    """Fetch the NETtalk corpus. The rule applies only if there is no copy, so not even --forceall deletes one."""
    input:
        WD.unless_corpus_exists,
    output:
        "resources/nettalk.data",
    log:
        "results/logs/download_corpus.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        url=lambda wildcards: WD.config.nettalk_url,
    script:
        "../scripts/download_corpus.py"

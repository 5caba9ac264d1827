rule plan:
    """Freeze the points that are not stored yet, cut into jobs."""
    output:
        f"{WD_STORE}/{WD.name}.plan",
    localrule: True
    run:
        WD.write_plan(output[0])


# Each experiment has a rule of its own, run_NAME, whose jobs add to its folder of the store.
for wd_name in WD.experiments:

    rule:
        name:
            f"run_{wd_name}"
        input:
            lambda wildcards, name=wd_name: WD.job_inputs(name, wildcards),
        output:
            f"{WD_STORE}/{wd_name}/{{call}}-{{job}}.done",
        wildcard_constraints:
            call=WD_CALL_NAME,
            job=r"\d+",
        priority: WD.priority(wd_name)
        threads: lambda wildcards, name=wd_name: WD.threads(name, wildcards)
        resources:
            mem_mb=lambda wildcards, threads, attempt, name=wd_name: WD.mem_mb(name, wildcards, threads, attempt),
            runtime=lambda wildcards, threads, attempt, name=wd_name: WD.minutes(name, wildcards, threads, attempt),
        run:
            WD.compute(output[0], wildcards, threads)


rule gather:
    """Arrange an experiment's points in one netCDF file."""
    input:
        lambda wildcards: WD.data(wildcards.experiment).inputs(workflow),
    output:
        "results/data/{experiment}.nc",
    wildcard_constraints:
        experiment=wd_call.one_of(WD.project.catalog),
    localrule: True
    run:
        WD.data(wildcards.experiment).make(input, output)


# With no rule for a copy that exists, not even --forceall can delete it.
if not os.path.exists(DOWNLOADED_CORPUS):

    rule download_corpus:
        output:
            DOWNLOADED_CORPUS,
        localrule: True
        run:
            WD.download(output[0])

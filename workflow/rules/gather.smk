rule gather:
    """Arrange an experiment's points along its axes, in one netCDF file."""
    input:
        sweep="results/sweeps/{experiment}",
        jobs=lambda wildcards: WD.plan(wildcards).markers,
    output:
        "results/data/{experiment}.nc",
    log:
        "results/logs/{experiment}/gather.log",
    wildcard_constraints:
        experiment=WD.experiment_pattern,
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        plan=lambda wildcards: WD.plan(wildcards).name,
        code=WD.code_of("sweeps.gather.netcdf", "sweeps.store.index"),
    script:
        "../scripts/gather.py"


rule quick_look:
    """Plot any experiment."""
    input:
        data="results/data/{experiment}.nc",
    output:
        report("results/figures/{experiment}.png", category="Experiments"),
    log:
        "results/logs/{experiment}/quick_look.log",
    wildcard_constraints:
        experiment=WD.experiment_pattern,
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD.code_of("jobs.drawing", "plotting.quick_look"),
    script:
        "../scripts/quick_look.py"

rule experiments:
    """Make every experiment that names no target, with its figures and claims."""
    input:
        WD.files_of("all"),
    localrule: True


# `studies`, `nettalk`, and any other name that the config gives under `target`.
for wd_target in WD.other_targets():

    rule:
        name:
            wd_target
        input:
            WD.files_of(wd_target),
        localrule: True


rule cost:
    """Say what each experiment has stored, and what the rest would take."""
    log:
        ".snakemake/weightdecay/cost.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        table=WD.cost_table,
    script:
        "../scripts/cost.py"


rule prune:
    """Delete the stored points that the config's experiments no longer use."""
    log:
        ".snakemake/weightdecay/prune.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        experiments=WD.checked_entries,
    script:
        "../scripts/prune.py"


WD.check_paths(rules.run_ode)
WD.settings.default_to_target(rules.experiments)

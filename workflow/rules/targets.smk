rule experiments:
    """Every experiment that names no other target, with its figures and claims."""
    input:
        WD.project.files_of("all"),
    localrule: True


# `studies`, `nettalk`, and any other name that the config gives under `target`.
for wd_name in WD.project.targets[1:]:

    rule:
        name:
            wd_name
        input:
            WD.project.files_of(wd_name),
        localrule: True


rule cost:
    """Say what each experiment has stored, and what the rest would take."""
    localrule: True
    run:
        WD.show_costs()


rule prune:
    """Delete the stored points that the config's experiments no longer use."""
    localrule: True
    run:
        WD.prune()

rule figure:
    """Draw a built-in figure, from netCDF files alone."""
    input:
        lambda wildcards: WD.figure(wildcards.figure).inputs(workflow),
    output:
        report(
            "results/figures/{figure}.png",
            caption="../report/figure.rst",
            category="Figures",
            labels={"figure": "{figure}"},
        ),
        "results/figures/{figure}.pdf",
    wildcard_constraints:
        figure=wd_call.one_of(WD.project.figures),
    localrule: True
    run:
        WD.figure(wildcards.figure).make(output)


rule quick_look:
    """Plot any experiment."""
    input:
        lambda wildcards: WD.quick_look(wildcards.experiment).inputs(workflow),
    output:
        report("results/figures/{experiment}.png", category="Experiments", labels={"experiment": "{experiment}"}),
    wildcard_constraints:
        experiment=wd_call.one_of(WD.project.catalog),
    localrule: True
    run:
        WD.quick_look(wildcards.experiment).make(output)


rule claims:
    """Set what the papers say beside what the data say."""
    input:
        lambda wildcards: WD.claims(wildcards.table).inputs(workflow),
    output:
        "results/{table}.md",
        report("results/{table}.csv", category="Claims", labels={"table": "{table}"}),
    wildcard_constraints:
        table=wd_call.one_of(WD.project.tables()),
    localrule: True
    run:
        WD.claims(wildcards.table).make(output)

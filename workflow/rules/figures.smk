from weightdecay.jobs.project import claims_stem
from weightdecay.sweeps.experiment import TARGETS


def data_of(*products):
    return {name: data_file(name) for product in products for name in product.experiments}


rule figure:
    """Draw a built-in figure, from netCDF files alone."""
    input:
        unpack(lambda wildcards: data_of(PROJECT.figures[wildcards.figure])),
        code=lambda wildcards: code(PROJECT.figures[wildcards.figure].module, "figures.save"),
    output:
        report(
            "results/figures/{figure}.png",
            caption="../report/figure.rst",
            category="Figures",
            labels={"figure": "{figure}"},
        ),
        "results/figures/{figure}.pdf",
    wildcard_constraints:
        figure=one_of(PROJECT.figures),
    params:
        module=lambda wildcards: PROJECT.figures[wildcards.figure].module,
    localrule: True
    script:
        "../scripts/figure.py"


rule quick_look:
    """Plot any experiment: curves for one axis, a map for two."""
    input:
        data=data_file("{experiment}"),
        code=code("figures.quick_look", "figures.save"),
    output:
        report("results/figures/{experiment}.png", category="Experiments", labels={"experiment": "{experiment}"}),
    localrule: True
    script:
        "../scripts/quick_look.py"


rule claims:
    """Set what the papers say beside what the data say."""
    input:
        unpack(lambda wildcards: data_of(*PROJECT.claims_of(wildcards.table))),
        code=lambda wildcards: code(*(group.module for group in PROJECT.claims_of(wildcards.table)), "claims.table"),
    output:
        markdown="results/{table}.md",
        csv=report("results/{table}.csv", category="Claims", labels={"table": "{table}"}),
    wildcard_constraints:
        table=one_of(filter(PROJECT.claims_of, map(claims_stem, TARGETS))),
    params:
        modules=lambda wildcards: [group.module for group in PROJECT.claims_of(wildcards.table)],
    localrule: True
    script:
        "../scripts/claims.py"

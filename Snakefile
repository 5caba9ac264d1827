# config.yaml → plan → run → gather into netCDF → draw and check


include: "workflow/rules/setup.smk"
include: "workflow/rules/run.smk"


# A job on a cluster reads its frozen plan, and so has no use for the config or for the rules below.
if PROJECT:

    include: "workflow/rules/data.smk"
    include: "workflow/rules/figures.smk"
    include: "workflow/rules/report.smk"

    rule all:
        """The papers' figures and claims, and every experiment that names no other target."""
        default_target: True
        input:
            PROJECT.files_of("all"),

    rule studies:
        """The questions that the papers leave open."""
        input:
            PROJECT.files_of("studies"),

    rule nettalk:
        """Krogh and Hertz's Fig. 2. It needs the NETtalk corpus, which is for research use only."""
        input:
            PROJECT.files_of("nettalk"),

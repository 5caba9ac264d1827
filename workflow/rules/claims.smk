# The tables of claims. Each lists its modules of `weightdecay.claims` in order, with the experiments that they read.
# A claim whose experiment is not in the config keeps its row, which then says that it was not checked.

WD_PAPER_CLAIMS = {
    "papers.symmetric_phase": [
        "fig3_ode",
        "fixed_points",
        "trapping_monte_carlo",
        "trapping_decay",
        "fig2_formulas",
        "fig2_slopes",
        "fig3_formulas",
        "fig2_critical",
        "fig1_ode",
    ],
    "papers.specialized_phase": ["fig3_ode", "fig3_monte_carlo", "fig3_formulas", "fig2_slopes", "fixed_points"],
    "papers.fixed_decay": ["fig4_ode", "fixed_points", "fixed_decay", "fixed_decay_starts", "recycled_check"],
    "papers.optimal_decay": [
        "small_rate_control",
        "fig5_control",
        "optimal_rates",
        "optimal_rates_control",
        "fig6_eta",
        "fig6_control",
        "late_control",
    ],
    "papers.fixed_sets": [
        "perceptron_valley",
        "perceptron_decays",
        "perceptron_correlated",
        "perceptron_theory",
        "perceptron_monte_carlo",
        "nonlinear_rank",
        "nonlinear_decay",
    ],
}
WD_NETTALK_CLAIMS = {
    "nettalk.pronunciation": ["nettalk_sizes", "nettalk_decays"],
}


rule claims:
    """Set what the papers say beside what the data say."""
    input:
        lambda wildcards: WD.data_for_claims(WD_PAPER_CLAIMS),
    output:
        markdown="results/claims.md",
        csv=report("results/claims.csv", category="Claims"),
    log:
        "results/logs/claims/table.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        modules=list(WD_PAPER_CLAIMS),
        code=WD.code_of("claims.table", *(f"claims.{module}" for module in WD_PAPER_CLAIMS)),
    script:
        "../scripts/claims.py"


rule claims_nettalk:
    """Do the same for the claims that need the NETtalk corpus."""
    input:
        lambda wildcards: WD.data_for_claims(WD_NETTALK_CLAIMS),
    output:
        markdown="results/claims_nettalk.md",
        csv=report("results/claims_nettalk.csv", category="Claims"),
    log:
        "results/logs/claims_nettalk/table.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        modules=list(WD_NETTALK_CLAIMS),
        code=WD.code_of("claims.table", *(f"claims.{module}" for module in WD_NETTALK_CLAIMS)),
    script:
        "../scripts/claims.py"


WD.add_claims(rules.claims, WD_PAPER_CLAIMS)
WD.add_claims(rules.claims_nettalk, WD_NETTALK_CLAIMS)

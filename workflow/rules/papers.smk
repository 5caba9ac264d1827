# The papers' figures. Each script's function `draw` gets the rule's inputs as Datasets, under the same names.
# `WD.add_figures`, at the end, makes a figure part of its experiments' target whenever the config has them all.


rule saad_rattray_fig1:
    """Saad and Rattray's Fig. 1: the plateau and its end, at two decays."""
    input:
        fig1_ode="results/data/fig1_ode.nc",
    output:
        report("results/figures/fig1.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/fig1.pdf",
    log:
        "results/logs/fig1/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/papers/fig1.py"


rule saad_rattray_fig2:
    """Saad and Rattray's Fig. 2: how decay slows the escape from the plateau, for small η."""
    input:
        fig2_formulas="results/data/fig2_formulas.nc",
        fig2_slopes="results/data/fig2_slopes.nc",
        fig2_critical="results/data/fig2_critical.nc",
    output:
        report("results/figures/fig2.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/fig2.pdf",
    log:
        "results/logs/fig2/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/papers/fig2.py"


rule saad_rattray_fig3:
    """Saad and Rattray's Fig. 3: the overlaps after specialization."""
    input:
        fig3_formulas="results/data/fig3_formulas.nc",
        fig3_ode="results/data/fig3_ode.nc",
        fig3_monte_carlo="results/data/fig3_monte_carlo.nc",
    output:
        report("results/figures/fig3.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/fig3.pdf",
    log:
        "results/logs/fig3/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/papers/fig3.py"


rule saad_rattray_fig4:
    """Saad and Rattray's Fig. 4: a fixed decay with noisy labels, and with spare units."""
    input:
        fig4_ode="results/data/fig4_ode.nc",
    output:
        report("results/figures/fig4.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/fig4.pdf",
    log:
        "results/logs/fig4/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/papers/fig4.py"


rule saad_rattray_fig5:
    """Saad and Rattray's Fig. 5: the best schedule of decay, with a spare unit."""
    input:
        fig5_control="results/data/fig5_control.nc",
    output:
        report("results/figures/fig5.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/fig5.pdf",
    log:
        "results/logs/fig5/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/papers/fig5.py"


rule saad_rattray_fig6:
    """Saad and Rattray's Fig. 6: the best schedule of decay, with noise."""
    input:
        fig6_eta="results/data/fig6_eta.nc",
        fig6_control="results/data/fig6_control.nc",
    output:
        report("results/figures/fig6.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/fig6.pdf",
    log:
        "results/logs/fig6/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/papers/fig6.py"


rule saad_rattray_monte_carlo:
    """Simulations against Eq. (3), for the scenarios of Figs. 1, 4, 5 and 6."""
    input:
        asymmetric_ode="results/data/asymmetric_ode.nc",
        asymmetric_monte_carlo="results/data/asymmetric_monte_carlo.nc",
    output:
        report("results/figures/monte_carlo.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/monte_carlo.pdf",
    log:
        "results/logs/monte_carlo/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/papers/monte_carlo.py"


rule krogh_hertz_fig1:
    """Krogh and Hertz's Fig. 1: the linear perceptron's error against the number of examples."""
    input:
        perceptron_theory="results/data/perceptron_theory.nc",
        perceptron_monte_carlo="results/data/perceptron_monte_carlo.nc",
    output:
        report("results/figures/krogh_hertz_fig1.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/krogh_hertz_fig1.pdf",
    log:
        "results/logs/krogh_hertz_fig1/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/papers/krogh_hertz_fig1.py"


rule krogh_hertz_fig2:
    """Krogh and Hertz's Fig. 2: NETtalk, with and without decay."""
    input:
        nettalk_sizes="results/data/nettalk_sizes.nc",
        nettalk_decays="results/data/nettalk_decays.nc",
    output:
        report("results/figures/krogh_hertz_fig2.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/krogh_hertz_fig2.pdf",
    log:
        "results/logs/krogh_hertz_fig2/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/papers/krogh_hertz_fig2.py"


rule krogh_hertz_nonlinear:
    """Section 5 of Krogh and Hertz, put to the test on small committees."""
    input:
        nonlinear_rank="results/data/nonlinear_rank.nc",
        nonlinear_decay="results/data/nonlinear_decay.nc",
    output:
        report("results/figures/krogh_hertz_nonlinear.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/krogh_hertz_nonlinear.pdf",
    log:
        "results/logs/krogh_hertz_nonlinear/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/papers/krogh_hertz_nonlinear.py"


WD.add_figures(
    rules.saad_rattray_fig1,
    rules.saad_rattray_fig2,
    rules.saad_rattray_fig3,
    rules.saad_rattray_fig4,
    rules.saad_rattray_fig5,
    rules.saad_rattray_fig6,
    rules.saad_rattray_monte_carlo,
    rules.krogh_hertz_fig1,
    rules.krogh_hertz_fig2,
    rules.krogh_hertz_nonlinear,
)

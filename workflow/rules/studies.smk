# The figures of `snakemake studies`, whose experiments are in ../config/studies.yaml. They work as in papers.smk.


rule study_bifurcation:
    """The fixed points against the decay, and where the plateau and the specialized state coexist."""
    input:
        bifurcation_branches="results/data/bifurcation_branches.nc",
        bifurcation_sweeps="results/data/bifurcation_sweeps.nc",
        bifurcation_ends="results/data/bifurcation_ends.nc",
    output:
        report("results/figures/bifurcation.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/bifurcation.pdf",
    log:
        "results/logs/bifurcation/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/studies/bifurcation.py"


rule study_drift:
    """The best decay for a teacher that wanders, and what decay does to forgetting when the teacher is replaced."""
    input:
        drift_theory="results/data/drift_theory.nc",
        drift_simulated="results/data/drift_simulated.nc",
        forgetting_theory="results/data/forgetting_theory.nc",
        forgetting_simulated="results/data/forgetting_simulated.nc",
    output:
        report("results/figures/drift.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/drift.pdf",
    log:
        "results/logs/drift/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/studies/drift.py"


rule study_dropout:
    """Weight decay against dropout, as constants and as schedules."""
    input:
        dropout_example="results/data/dropout_example.nc",
        dropout_constants="results/data/dropout_constants.nc",
        dropout_schedules="results/data/dropout_schedules.nc",
    output:
        report("results/figures/dropout.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/dropout.pdf",
    log:
        "results/logs/dropout/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/studies/dropout.py"


rule study_fashion:
    """SGD on the images of Fashion-MNIST, labelled by a random teacher, beside the equations for their spectrum."""
    input:
        fashion_theory="results/data/fashion_theory.nc",
        fashion_simulated="results/data/fashion_simulated.nc",
    output:
        report("results/figures/fashion.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/fashion.pdf",
    log:
        "results/logs/fashion/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/studies/fashion.py"


rule study_finite_size:
    """What a finite network does differently, and the schedules that help it."""
    input:
        plateau_lengths="results/data/plateau_lengths.nc",
        fixed_points="results/data/fixed_points.nc",
        replays_finite_N="results/data/replays_finite_N.nc",
        replays_other_starts="results/data/replays_other_starts.nc",
        fig5_control="results/data/fig5_control.nc",
        fig6_control="results/data/fig6_control.nc",
        finite_schedules="results/data/finite_schedules.nc",
    output:
        report("results/figures/finite_size.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/finite_size.pdf",
    log:
        "results/logs/finite_size/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/studies/finite_size.py"


rule study_grokking:
    """Grokking in the linear perceptron: the delay between fitting the examples and generalizing."""
    input:
        grokking_theory="results/data/grokking_theory.nc",
        grokking_simulated="results/data/grokking_simulated.nc",
    output:
        report("results/figures/grokking.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/grokking.pdf",
    log:
        "results/logs/grokking/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/studies/grokking.py"


rule study_joint_control:
    """Optimising η(α) and γ(α) together, for the scenarios of Figs. 5 and 6."""
    input:
        best_constants="results/data/best_constants.nc",
        joint_schedules="results/data/joint_schedules.nc",
        joint_windows="results/data/joint_windows.nc",
        joint_noisy_windows="results/data/joint_noisy_windows.nc",
    output:
        report("results/figures/joint_control.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/joint_control.pdf",
    log:
        "results/logs/joint_control/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/studies/joint_control.py"


rule study_optimisers:
    """AdamW, Adam with L2, and SGD, each at its best rate and decay, on fresh examples and on a fixed set."""
    input:
        optimiser_rates="results/data/optimiser_rates.nc",
        optimiser_simulated="results/data/optimiser_simulated.nc",
        optimiser_epochs="results/data/optimiser_epochs.nc",
        optimiser_epochs_slower="results/data/optimiser_epochs_slower.nc",
    output:
        report("results/figures/optimisers.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/optimisers.pdf",
    log:
        "results/logs/optimisers/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/studies/optimisers.py"


rule study_phase_diagram:
    """What becomes of the student across the (η, γ) plane, from a random start and from near the teacher."""
    input:
        phases="results/data/phases.nc",
        phase_boundaries="results/data/phase_boundaries.nc",
        phase_examples="results/data/phase_examples.nc",
        fig2_formulas="results/data/fig2_formulas.nc",
    output:
        report("results/figures/phase_diagram.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/phase_diagram.pdf",
    log:
        "results/logs/phase_diagram/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/studies/phase_diagram.py"


rule study_power_law:
    """The best decay, and the best schedule of it, for inputs whose variances fall as a power of their rank."""
    input:
        power_law_decays="results/data/power_law_decays.nc",
        power_law_schedules="results/data/power_law_schedules.nc",
        power_law_simulated="results/data/power_law_simulated.nc",
    output:
        report("results/figures/power_law.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/power_law.pdf",
    log:
        "results/logs/power_law/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/studies/power_law.py"


rule study_pruning:
    """Does decay prune the spare units of a student that has more than its teacher?"""
    input:
        pruning_ode="results/data/pruning_ode.nc",
        pruning_monte_carlo="results/data/pruning_monte_carlo.nc",
        pruning_longer="results/data/pruning_longer.nc",
    output:
        report("results/figures/pruning.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/pruning.pdf",
    log:
        "results/logs/pruning/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/studies/pruning.py"


rule study_recycled_examples:
    """On-line learning from a fixed set of examples, drawn with replacement."""
    input:
        recycled_sets="results/data/recycled_sets.nc",
    output:
        report("results/figures/recycled_examples.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/recycled_examples.pdf",
    log:
        "results/logs/recycled_examples/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/studies/recycled_examples.py"


rule study_spare_unit:
    """What a fixed decay gains where there is noise and a spare unit, over starts, in finite networks and in time."""
    input:
        spare_unit_escapes="results/data/spare_unit_escapes.nc",
        spare_unit_simulated="results/data/spare_unit_simulated.nc",
        spare_unit_errors="results/data/spare_unit_errors.nc",
    output:
        report("results/figures/spare_unit.png", caption="../report/figure.rst", category="Figures"),
        "results/figures/spare_unit.pdf",
    log:
        "results/logs/spare_unit/figure.log",
    localrule: True
    conda:
        "../envs/weightdecay.yaml"
    params:
        code=WD_PLOTTING_CODE,
    script:
        "../scripts/studies/spare_unit.py"


WD.add_figures(
    rules.study_bifurcation,
    rules.study_drift,
    rules.study_dropout,
    rules.study_fashion,
    rules.study_finite_size,
    rules.study_grokking,
    rules.study_joint_control,
    rules.study_optimisers,
    rules.study_phase_diagram,
    rules.study_power_law,
    rules.study_pruning,
    rules.study_recycled_examples,
    rules.study_spare_unit,
)

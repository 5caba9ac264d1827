# Each job computes some points of a sweep, and appends them to results/store/EXPERIMENT/ as they come.
# Its output is only a marker. The points are no rule's output, so Snakemake never deletes any.
# On one machine an experiment is mostly one job with several threads, and on a cluster it is many jobs.


rule run_ode:
    """Integrate the equations of motion, for infinitely many inputs."""
    input:
        # A sweep that is written again with the same jobs is no reason to run them again.
        sweep=ancient(WD.sweep_of_job),
        earlier_jobs=ancient(WD.earlier_jobs),
    output:
        touch("results/store/{experiment}/{job}.ode.done"),
    log:
        "results/logs/{experiment}/{job}.log",
    wildcard_constraints:
        job=WD.job_pattern,
    priority: WD.priority
    conda:
        "../envs/weightdecay.yaml"
    threads: WD.threads
    resources:
        mem_mb=WD.mem_mb,
        runtime=WD.minutes,
    script:
        "../scripts/run_job.py"


# Train finite networks: the kinds monte_carlo, perceptron_monte_carlo, nonlinear and nettalk.
use rule run_ode as run_monte_carlo with:
    output:
        touch("results/store/{experiment}/{job}.monte_carlo.done"),


# Find the best schedule of the decay, or of any other rate: the kind optimize.
use rule run_ode as run_optimal_decay with:
    output:
        touch("results/store/{experiment}/{job}.optimal_decay.done"),


# Find fixed points, branches and critical decays, and evaluate closed forms: every other kind.
use rule run_ode as run_theory with:
    output:
        touch("results/store/{experiment}/{job}.theory.done"),

def shard_of(name, wildcards):
    plan = PROJECT.work[name].plan if PROJECT else Plan.read(STORE / name / f"{wildcards.plan}.plan")
    return plan.shards[int(wildcards.shard)]


# Each experiment has a rule of its own, run_NAME, with a job for each shard that is missing.
for name in PROJECT.work if PROJECT else sorted(folder.name for folder in STORE.iterdir()):

    rule:
        name:
            f"run_{name}"
        input:
            lambda wildcards, name=name: shard_of(name, wildcards).inputs,
            plan=f"{STORE}/{name}/{{plan}}.plan",
        output:
            f"{STORE}/{name}/{{plan}}-{{shard}}{SUFFIX}",
        wildcard_constraints:
            plan=PROJECT.work[name].plan.identifier() if PROJECT else r"\d+-\w+",
            shard=r"\d+",
        priority: round(PROJECT.work[name].seconds) + 1 if PROJECT else 0
        threads: lambda wildcards, name=name: shard_of(name, wildcards).threads
        resources:
            mem_mb=lambda wildcards, attempt, name=name: attempt * shard_of(name, wildcards).mem_mb,
            runtime=lambda wildcards, attempt, name=name: attempt**2 * shard_of(name, wildcards).minutes,
        script:
            "../scripts/run.py"

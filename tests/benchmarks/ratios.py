"""Our public functions against the baselines: one process, one core, warm, at equal accuracy."""

from functools import partial

import baselines
import diffrax
import jax
import numpy as np
import oracle
from cases import FIG5, FIG6, fig1, made_up_corpus
from dropout import optimal_dropout
from timing import best_of, duration, on_cores, print_header, print_row, seconds

import weightdecay as wd
from weightdecay.nettalk import corpus, training
from weightdecay.nettalk.backprop import learn_words

TOLERANCES = [1e-6, 3e-7, 1e-7, 3e-8, 1e-8, 3e-9, 1e-9, 3e-10, 1e-10, 1e-11, 1e-12, 1e-13]


def report(work, ours, others, per=1, rounds=3):
    """`others` holds a function for each baseline. The fastest comes first."""
    mine, *theirs = best_of(ours, *others.values(), rounds=rounds)
    for rank, (taken, name) in enumerate(sorted(zip(theirs, others, strict=True))):
        print_row(
            *(("", "") if rank else (work, duration(mine / per))), name, duration(taken / per), f"{taken / mine:.1f}x"
        )


def accurate(eps_g, reference):
    return bool((np.abs(eps_g - reference) <= np.maximum(1e-6 * reference, 1e-12)).all())


def loosest(make, reference, first=0):
    """The function from `make(tolerance)` with the loosest tolerance that is as accurate as we promise."""
    return next(function for function in map(make, TOLERANCES[first:]) if accurate(np.asarray(function()), reference))


def trajectory(work, scenario, alpha_end, with_scipy=False):
    alpha = np.linspace(0, alpha_end, 201)
    reference = wd.integrate(scenario, alpha, rtol=1e-12).eps_g.values
    assert accurate(wd.integrate(scenario, alpha).eps_g.values, reference)

    def by_diffrax(tolerance):
        solve = jax.jit(baselines.diffrax_solver(scenario, alpha, tolerance))
        return lambda: solve(scenario.eta, 0.0 if callable(scenario.gamma) else scenario.gamma).block_until_ready()

    def scipy(tolerance):
        rates = scenario.eta, scenario.gamma, scenario.sigma2
        return partial(oracle.trajectory, *scenario.overlaps(), *rates, alpha, rtol=tolerance, atol=tolerance / 100)

    others = {"diffrax": loosest(by_diffrax, reference)} | ({"SciPy": loosest(scipy, reference)} if with_scipy else {})
    report(work, partial(wd.integrate, scenario, alpha), others)


def trajectories(rng):
    trajectory("Fig. 1's trajectory, K = M = 3", fig1(gamma=0.005), 5000)
    trajectory("trajectory, K = M = 10", wd.Scenario(K=10, eta=0.2, gamma=0.001), 5000, with_scipy=True)
    for scheduled in (False, True, False, True):
        K, M, eta, end = *rng.integers(2, 7, 2), rng.uniform(0.1, 0.7), rng.integers(1000, 8000)
        gammas = eta * rng.uniform(0, 0.01, 4)
        gamma = wd.Schedule.lines(np.linspace(0, end, 4), gammas) if scheduled else gammas[0]
        scenario = wd.Scenario(
            K=K, M=M, eta=eta, gamma=gamma, sigma2=rng.choice([0, 0.05]), start_seed=rng.integers(99)
        )
        trajectory(f"random trajectory, K = {K}, M = {M}{', scheduled' * scheduled}", scenario, end)


def sweep(rng):
    alpha, etas, gammas = np.linspace(0, 2000, 101), np.linspace(0.05, 1, 40), np.linspace(0, 0.02, 25)
    experiment = {
        "kind": "ode",
        **fig1().given(),
        "alpha": alpha,
        "keep": ["eps_g"],
        "sweep": {"eta": etas, "gamma": gammas},
    }
    ours = partial(wd.run, experiment, progress=False)
    reference = wd.run(experiment | {"rtol": 1e-12}, progress=False).eps_g.values.reshape(1000, -1)
    assert accurate(ours().eps_g.values.reshape(1000, -1), reference)

    def by_diffrax(tolerance):
        # A batch takes as many steps as its slowest member, so each η gets a batch of its own.
        solve = jax.jit(jax.vmap(baselines.diffrax_solver(fig1(), alpha, tolerance), (None, 0)))
        return lambda: np.vstack([solve(eta, gammas) for eta in etas])

    enough = next(
        n
        for n, tolerance in enumerate(TOLERANCES)
        if accurate(np.asarray(jax.jit(baselines.diffrax_solver(fig1(), alpha, tolerance))(1.0, 0.0)), reference[-25])
    )
    function = next(function for function in map(by_diffrax, TOLERANCES[enough:]) if accurate(function(), reference))
    report("sweep of 1,000 trajectories", ours, {"vmapped diffrax": function}, rounds=1)


def shells(rng):
    scenario = wd.Scenario(K=3, eta=0.2, gamma=1e-4, spectrum={"exponent": 1.5, "decades": 4, "shells": 100})
    alpha = np.linspace(0, 10_000, 201)
    reference = wd.integrate(scenario, alpha, rtol=1e-11)
    assert reference.escape_alpha < alpha[-1]
    assert accurate(wd.integrate(scenario, alpha).eps_g.values, reference.eps_g.values)

    def by_diffrax(tolerance):
        solve = baselines.diffrax_shells(scenario, alpha, tolerance, diffrax.Bosh3())
        return lambda: solve().block_until_ready()

    # Stability sets the steps: Tsit5 is slower, and a tolerance of 1e-7 is hardly faster.
    others = {"diffrax (Bosh3)": loosest(by_diffrax, reference.eps_g.values, TOLERANCES.index(1e-10))}
    report("K = M = 3, 100 shells, to α = 10,000", partial(wd.integrate, scenario, alpha), others, rounds=1)
    more = scenario.replace(spectrum=scenario.spectrum.replace(shells=1000))
    report(
        "the same",
        partial(wd.integrate, scenario, alpha),
        {"itself with 1,000 shells": partial(wd.integrate, more, alpha)},
        rounds=1,
    )


def simulations(rng):
    scenario = fig1(gamma=0.005)
    adamw = scenario.replace(optimizer="adamw", eta=0.05, momentum_rate=100)
    # Only our time includes drawing the set and the training error, so our run is many passes long.
    for work, N, replicas, our_steps, options in (
        ("overlap chain", 1000, 64, 30_000, {}),
        ("a chain of 10⁷ steps", 1000, 8, 10**7, {}),
        ("literal SGD", 1000, 64, 2000, {"method": "weights"}),
        ("literal SGD", 10_000, 16, 2000, {"method": "weights"}),
        ("literal AdamW", 1000, 64, 2000, {"method": "weights"}),
        ("recycled examples", 1000, 16, 100_000, {"method": "weights", "train_size": 4000}),
        ("recycled examples", 10_000, 8, 50_000, {"method": "weights", "train_size": 2000}),
    ):
        their_replicas = replicas if options else 64
        steps = 10**8 // (N * their_replicas)
        own = adamw if "AdamW" in work else scenario
        others = {
            "SGD in JAX" if not options else "JAX": baselines.jax_training(
                own, N, steps, their_replicas, options.get("train_size")
            )
        }
        others |= {} if options else {"the chain in JAX": baselines.jax_chain(own, N, steps, their_replicas)}
        mine, *theirs = best_of(
            partial(wd.simulate, own, [our_steps / N], N=N, replicas=replicas, **options), *others.values(), rounds=2
        )
        mine /= our_steps * replicas
        for rank, (name, taken) in enumerate(zip(others, np.divide(theirs, steps * their_replicas), strict=True)):
            cells = ("", "") if rank else (f"{work}, N = {N:,}, a step", duration(mine))
            print_row(*cells, name, duration(taken), f"{taken / mine:.1f}x")
    large, small = (partial(wd.simulate, scenario, [1e6 / N], N=N, replicas=8) for N in (10**6, 1000))
    report("overlap chain, N = 1,000,000, a step", large, {"itself at N = 1,000": small}, per=8e6)


def schedule(work, scenario, alpha_end, bounds, target):
    def iterations_needed(objective):
        """Until an accurate integration of the schedule reaches the target. That check is not timed."""
        errors = []

        def check(rates):
            eta, gamma = (wd.Schedule.steps(np.arange(30) * alpha_end / 30, row) for row in rates)
            errors.append(wd.integrate(scenario.replace(eta=eta, gamma=gamma), [alpha_end]).eps_g.item())
            if errors[-1] <= target:
                raise StopIteration

        baselines.search(objective, scenario, 30, bounds, 600, check)
        return len(errors) if errors and errors[-1] <= target else None

    others = {}
    for name, make in (("CasADi", baselines.casadi_objective), ("JAX", baselines.jax_objective)):
        for steps in (10, 20, 30, 40, 80):  # the coarsest RK4 that gets there
            objective = make(scenario, alpha_end, 30, steps)
            if iterations := iterations_needed(objective):
                others[name] = partial(baselines.search, objective, scenario, 30, bounds, iterations)
                break
    ours = partial(wd.optimize, scenario, alpha_end, 30, list(bounds), bounds, eps_g_target=target, search="local")
    assert ours().eps_g[-1] <= target
    report(work, ours, others, rounds=2)


def schedules(rng):
    schedule("Fig. 5's γ(α), to ε_g = 9.6e-6", FIG5, 600, {"gamma": (-0.1, 0.1)}, 9.6e-6)
    schedule("Fig. 6's η(α) with γ(α), to 1.94e-4", FIG6, 300, {"eta": (0, 4), "gamma": (-0.2, 0.2)}, 1.94e-4)


def perceptron(rng):
    decays = np.geomspace(1e-3, 10, 50)
    for N, alpha, replicas in ((200, 0.5, 20), (200, 2, 20), (1000, 1, 2)):
        experiment = {
            "kind": "perceptron_monte_carlo",
            "N": N,
            "alpha": alpha,
            "decay": decays,
            "sigma2": 0.2,
            "replicas": replicas,
        }
        others = {
            f"Ridge ({solver})": partial(baselines.ridge, N, int(alpha * N), decays, 0.2, replicas, solver)
            for solver in ("svd", "cholesky")
        }
        report(
            f"perceptron, 50 λ, N = {N:,}, α = {alpha}",
            partial(wd.run, experiment, progress=False),
            others,
            per=replicas,
        )


def nettalk(rng):
    words = training.encode(corpus.parse(made_up_corpus(1000).encode(), "").words)
    ours = partial(learn_words, training.new_network(40, rng), words, np.arange(1000), np.full(1000, 1e-6), 0.002, 0.8)
    others = {
        f"PyTorch ({name})": baselines.torch_epoch(words, 0.002, 0.8, 5e-4, name == "sparse")
        for name in ("dense", "sparse")
    }
    report("NETtalk training, a word", ours, others, per=1000)


def two_cores(rng):
    grid = {"eta": {"start": 0.05, "stop": 1, "num": 60}, "gamma": {"stop": 0.02, "num": 50}}
    sweep = partial(
        wd.run, {"kind": "ode", "K": 3, "eta": 1, "alpha": {"stop": 2000, "num": 101}, "sweep": grid}, progress=False
    )
    for work, function in (("sweep", sweep), ("replicas", partial(wd.simulate, fig1(), [1000]))):

        def on_two(function=function):
            with on_cores(2):
                return seconds(function)

        report(f"{work}, on two cores", on_two, {"itself on one": function})


PARTS = [trajectories, sweep, shells, simulations, schedules, optimal_dropout, perceptron, nettalk, two_cores]


def main(seed, only):
    print_header("work", "ours", "baseline", "its time", "ratio")
    for part in PARTS:
        if not only or part.__name__ in only:
            part(np.random.default_rng(seed))

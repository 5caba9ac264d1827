"""Every kind of experiment, small and large, cold and warm, through Python and through Snakemake."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from cases import made_up_corpus
from processes import through_python, through_snakemake
from timing import duration, on_cores, print_header, print_row


def experiments(rng, large, corpus):
    def size(small, big):
        return big if large else small

    def scenario(low, high):
        K, M = rng.choice(range(low, high), 2, replace=False).tolist()
        eta = rng.uniform(0.5, 1.5) / max(K, M)
        gamma = {"alpha": [0, 30, 200], "values": (eta * rng.uniform(0, 0.01, 3)).tolist(), "shape": "lines"}
        return {"K": K, "M": M, "eta": eta, "gamma": gamma, "sigma2": 0.01, "start_seed": int(rng.integers(99))}

    def times(stop):
        return {"alpha": {"stop": stop, "num": 101}}

    units, K = size((2, 5), (8, 13)), int(rng.integers(*size((2, 6), (500, 1000))))
    isotropic = {"K": K, "eta": rng.uniform(0.1, 1) / K**2}
    literal = {"kind": "monte_carlo", "method": "weights", "N": size(200, 5000), "replicas": 8}
    adamw = {"optimizer": "adamw", "eta": 0.05, "momentum_rate": 10, "dropout": 0.1}
    spectrum = {"exponent": 1.5, "shells": size(10, 1000)}
    perceptron = {"alpha": [0.5, 1, 2], "decay": {"stop": 1, "num": 50}, "sigma2": 0.2}
    return {
        "ode": {"kind": "ode", **scenario(*units), **times(size(2000, 20_000))},
        "ode, relu": {
            "kind": "ode",
            **scenario(*size((2, 5), (4, 8))),
            **times(1000),
            "activation": "relu",
            "eta_v": 0.1,
        },
        "ode, tanh": {"kind": "ode", **scenario(*size((2, 4), (4, 6))), **times(1000), "activation": "tanh"},
        "ode, AdamW": {"kind": "ode", **scenario(*units), **times(2000), **adamw},
        "ode, shells": {"kind": "ode", **scenario(2, 5), **times(2000), "spectrum": spectrum},
        "overlap chain": {"kind": "monte_carlo", **scenario(*units), **times(100), "N": size(200, 5000)},
        "literal SGD": literal | scenario(*units) | times(size(20, 2)),
        "literal AdamW": literal | scenario(*units) | times(size(20, 2)) | adamw,
        "recycled examples": literal | scenario(*units) | {"alpha": [size(20, 2)], "train_size": size(800, 4000)},
        "optimize": {
            "kind": "optimize",
            **scenario(*size((2, 4), (4, 7))),
            "alpha_end": 800,
            "controls": ["eta", "gamma"],
            "start_scale": 0.01,
        },
        "fixed_point": {"kind": "fixed_point", **isotropic},
        "branch": {"kind": "branch", "K": size(2, 5), "eta": 0.2, "along": "gamma", "stop": 0.02},
        "critical_decay": {"kind": "critical_decay", **isotropic},
        "small_eta": {"kind": "small_eta", "sweep": {"K": list(range(2, size(10, 3000)))}},
        "perceptron": {"kind": "perceptron", **perceptron, "time": {"stop": 100, "num": size(5, 300)}},
        "perceptron_monte_carlo": {"kind": "perceptron_monte_carlo", **perceptron, "N": size(100, 1000), "replicas": 8},
        "nonlinear": {"kind": "nonlinear", "p": size(50, 1000), "N": size(5, 50), "sigma2": 0.01, "decay": [0, 0.01]},
        "nettalk": {
            "kind": "nettalk",
            "corpus": str(corpus),
            "words": size(200, 3000),
            "test_words": 300,
            "epochs": size(30, 300),
        },
    }


def main(seed, only):
    print_header("kind", "size", "Python, cold", "new process", "warm", "MB", "snakemake, cold", "warm", "MB")
    rng = np.random.default_rng(seed)
    with TemporaryDirectory() as name, on_cores(2):
        folder = Path(name)
        (folder / "corpus").write_text(made_up_corpus(4000))
        small, large = (experiments(rng, large, folder / "corpus") for large in (False, True))
        for number, kind in enumerate(only or small):
            cache = folder / f"cache{number}"
            cold = (
                duration(through_python(small[kind], cache)[0]),
                duration(through_snakemake(folder / f"cold{number}", folder / f"other{number}", scan=small[kind])[1]),
            )
            for size, experiment in (("small", small[kind]), ("large", large[kind])):
                first, second, ours = through_python(experiment, cache)
                _, seconds, theirs = through_snakemake(folder / f"{size}{number}", cache, scan=experiment)
                print_row(
                    kind,
                    size,
                    cold[0],
                    duration(first),
                    duration(second),
                    round(ours),
                    cold[1],
                    duration(seconds),
                    round(theirs),
                )
                cold = "", ""

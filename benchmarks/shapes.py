"""Every algorithm and interface on inputs that nothing was tuned on: `python benchmarks/shapes.py [PART]...`."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import speed  # first, since it holds this process to one core

# isort: split
import numpy as np
import pandas as pd
import peers
from common import print_header, print_row, run_parts, timed, verdict
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import metanet

# Rows, inputs, classes (0 for regression), and hidden layers.
SHAPES = {
    "1 input": (2_000, 1, 2, None),
    "500 inputs": (1_000, 500, 2, None),
    "30 rows": (30, 4, 2, None),
    "200,000 rows": (200_000, 20, 3, None),
    "50 classes": (5_000, 30, 50, None),
    "3 layers": (2_000, 10, 3, (16, 12, 8)),
    "regression": (2_000, 10, 0, None),
}
HYBRIDS = ["chain(pso, hill_climb)", "islands(pso, de)", "memetic(de, hill_climb)"]


def table(shape: str) -> pd.DataFrame:
    """Normal inputs, and targets from a noisy random network on the first ten."""
    (rows, inputs, classes, _), rng = SHAPES[shape], np.random.default_rng(0)
    x = rng.normal(size=(rows, inputs)).round(4)
    hidden = np.tanh(x[:, :10] @ rng.normal(0, 0.6, (min(inputs, 10), 12)) + rng.normal(0, 0.5, 12))
    y = hidden @ rng.normal(size=(12, classes or 1))
    y = (y - y.mean(axis=0)) / y.std(axis=0) + rng.normal(0, 0.1, y.shape)
    return (
        pd.DataFrame(x).add_prefix("x").assign(y=np.char.add("c", y.argmax(axis=1).astype(str)) if classes else y[:, 0])
    )


def dot_product() -> metanet.FunctionProblem:
    return metanet.FunctionProblem(
        lambda x: float(x.dot(x)), 30, (-2, 2), gradient=lambda x: 2 * x, residuals=lambda x: x
    )


def python_function() -> None:
    """The searches that move one coordinate, where the function is so cheap that the loop around it counts."""
    problem, target = dot_product(), 1.25
    peer = speed.sized(*peers.pygmo_abc(problem))[1:]
    print_header("µs an evaluation", "metanet", "pygmo's bee colony", "Ratio", "Target")
    for name in ("abc", "uabc", "annealing", "hill_climb"):
        contenders = speed.sized(partial(speed.ours, problem, name))[1:], peer
        turns = [[speed.microseconds(*contender) for contender in contenders] for _ in range(5)]
        own, theirs = np.min(turns, axis=0)
        print_row(f"`{name}`", own, theirs, theirs / own, f"{target}: {verdict(theirs / own >= target)}")


def algorithms() -> None:
    problems: dict[str, Any] = {name: metanet.NeuralNetProblem(table(name), SHAPES[name][3] or 6) for name in SHAPES}
    problems["Python function"] = dot_product()
    print_header("µs an evaluation (peer)", *problems)
    known: dict[Any, float] = {}
    for name in [*sorted(set(metanet.algorithms()) - {"chain", "islands", "memetic", "portfolio"}), *HYBRIDS]:
        cells = []
        for problem in problems.values():
            cells.append(f"{speed.microseconds(*speed.sized(partial(speed.ours, problem, name), 0.2)[1:]):.3g}")
            # evosax cannot call a Python function, and no other peer has PGPE.
            if name in speed.TARGETS and (name != "pgpe" or problem.is_network):
                peer = speed.TARGETS[name][0]
                if (peer, problem) not in known:
                    known[peer, problem] = min(speed.sized(run, 0.4)[0] for run in peer(problem))
                cells[-1] += f" ({known[peer, problem]:.3g})"
        print_row(f"`{name}`", *cells)


def command(*arguments: Any) -> float:
    line = [sys.executable, "-m", "metanet", *map(str, arguments)]
    return timed(lambda: subprocess.run(line, check=True, capture_output=True))[0]


def interfaces() -> None:
    """Ours chooses its network by cross-validation; the peer fits one, with its defaults."""
    print_header(
        "Seconds", "Load", "`train`", "Command", "Estimator", "MLP", "`predict`", "Command", "MLP", "Test error", "MLP"
    )
    for shape, (_, _, classes, hidden) in SHAPES.items():
        rows, file, saved = table(shape), Path("rows.csv"), Path("model")
        rows.to_csv(file, index=False)
        known, unseen = rows[: len(rows) * 4 // 5], rows[len(rows) * 4 // 5 :]
        x, options = known.drop(columns="y"), ["--hidden", ",".join(map(str, hidden))] if hidden else []
        ours = (metanet.MetaMLPClassifier if classes else metanet.MetaMLPRegressor)(hidden=hidden, random_state=0)
        peer = make_pipeline(
            StandardScaler(),
            (MLPClassifier if classes else MLPRegressor)(hidden_layer_sizes=hidden or 100, random_state=0),
        )
        load, data = timed(partial(metanet.load_dataset, file))
        train, model = timed(partial(metanet.train, data, hidden=hidden, seed=0))
        fits = [command("train", file, "--seed", 0, "-o", saved, *options)]
        with warnings.catch_warnings(action="ignore"):
            fits += [timed(partial(each.fit, x, known.y))[0] for each in (ours, peer)]
        predictions = (
            timed(partial(model.predict, rows))[0],
            command("predict", saved, file, "-o", Path("out.csv")),
            timed(partial(peer.predict, rows[x.columns]))[0],
        )
        guesses = [each.predict(unseen[x.columns]) for each in (ours, peer)]
        errors = [100 * np.mean(guess != unseen.y) if classes else np.std(guess - unseen.y) for guess in guesses]
        print_row(shape, load, train, *fits, *predictions, *errors)


def housekeeping() -> None:
    print_header("Seconds", "Checkpoint: save", "Resume", "Model: load", "`compare`, 12 runs", "Its report")
    for index, shape in enumerate(SHAPES):
        data = metanet.load_dataset(table(shape))
        run = partial(metanet.minimize, metanet.NeuralNetProblem(data, SHAPES[shape][3] or 6), "abc", seed=0)
        file = Path(f"{index}.ckpt")
        (plain, result), saving = timed(partial(run, budget=300)), timed(partial(run, budget=300, checkpoint=file))[0]
        resuming = timed(partial(run, budget=301, checkpoint=file))[0]
        result.model.save(Path("model"))
        comparing, study = timed(partial(metanet.compare, [data], ["uabc", "gcpso"], runs=6, budget=1000, jobs=1))
        loading, reporting = (
            timed(partial(metanet.load_model, Path("model"))),
            timed(partial(study.save_report, Path(f"report{index}"))),
        )
        print_row(shape, max(0.0, saving - plain) / 2, resuming, loading[0], comparing, reporting[0])


def start_up() -> None:
    print_header("Start-up", "Seconds", "Target")
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import metanet"], check=True)
    print_row("`import metanet`", time.perf_counter() - began, 0.3)
    for line, target in (("--help", 0.5), ("list", 0.5), ("train iris", 3.0), ("train iris -a uabc", 3.0)):
        print_row(f"`metanet {line}`", min(command(*line.split()) for _ in range(3)), target)
    for index, line in enumerate(("train iris", "train iris -a uabc")):
        os.environ["NUMBA_CACHE_DIR"] = str(Path(f"empty{index}").resolve())
        print_row(f"`metanet {line}`, the first time", command(*line.split()), 15.0)
    del os.environ["NUMBA_CACHE_DIR"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        run_parts(start_up, algorithms, python_function, interfaces, housekeeping)

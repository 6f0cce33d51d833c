"""CPU seconds of each feature on a small and a large input: `python benchmarks/features.py`."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import chdir
from typing import Any

from common import print_header, print_row, timed, use_one_core

use_one_core()

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402

import metanet  # noqa: E402


def _visits(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 10)).round(3)).add_prefix("x")
    frame = frame.assign(ward=rng.choice(list("ABCDEF"), rows), patient_id=np.arange(rows) // 4)
    return frame.assign(y=np.where(frame.x0 * frame.x1 + frame.x2 > 0, "yes", "no"))


def _python(job: Callable[[], Any]) -> float:
    return timed(job, time.process_time)[0]


def _command(line: str) -> float:
    child = subprocess.Popen(
        [sys.executable, "-m", "metanet", *line.split()], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, line
    return usage.ru_utime + usage.ru_stime


def tables(rows: int) -> dict[str, tuple[float, ...]]:
    frame, quick = _visits(rows), {"budget": 300, "seed": 0}
    frame.to_csv("groups.csv", index=False)
    plain = frame.drop(columns="patient_id")
    pd.concat([plain[: rows // 2]] * 2).to_csv("copies.csv", index=False)
    plain.set_index(pd.date_range("2000", periods=rows, freq="h", name="when")).to_csv("series.csv")
    times = {
        f"Split {kind}, and a short fit": (
            _python(lambda kind=kind: metanet.train(f"{kind}.csv", "lbfgs", **quick).save("m")),
            _command(f"train {kind}.csv -a lbfgs --budget 300 --seed 0"),
        )
        for kind in ("copies", "series", "groups")
    }
    times["`predict --with`"] = (
        _python(lambda: metanet.load_model("m").predict_table("groups.csv", with_columns="patient_id")),
        _command("predict m groups.csv --with patient_id"),
    )
    times["Two short fits on 3 folds, by F1, with the report"] = (
        _python(
            lambda: metanet.compare(
                "groups.csv", ["de", "lbfgs"], folds=3, metric="f1", jobs=1, folder=f"a{rows}", **quick
            )
        ),
        _command(f"compare groups.csv -a de -a lbfgs --folds 3 --metric f1 --budget 300 --jobs 1 -o b{rows}"),
    )
    return times


def functions(dim: int) -> dict[str, tuple[float, ...]]:
    def bowl(x: Any) -> float:
        return float((x - 1) @ (x - 1))

    kinds: dict[str, tuple[Any, dict[str, Any]]] = {
        "a plain function": (bowl, {}),
        "integers and a constraint": (bowl, {"integers": range(dim // 2), "constraints": lambda x: x[0] + x[-1]}),
        "noise": (lambda x, key: bowl(x) + key % 7, {"noisy": True}),
        "two objectives": (lambda x: (bowl(x), bowl(-x)), {"objectives": 2}),
    }
    problems = {name: metanet.FunctionProblem(f, dim, (-5, 5), **options) for name, (f, options) in kinds.items()}
    return {
        f"The default on {name}": (_python(lambda problem=problem: metanet.minimize(problem, budget=20_000, seed=0)),)
        for name, problem in problems.items()
    }


def controllers(hidden: int) -> dict[str, tuple[float, ...]]:
    python = _python(lambda: metanet.evolve("swing_up", hidden=hidden, budget=4_000, seed=0))
    return {
        "`evolve`, 4,000 evaluations": (python, _command(f"evolve swing_up --hidden {hidden} --budget 4000 --seed 0"))
    }


def main() -> None:
    warnings.simplefilter("ignore")
    print_header("CPU seconds: Python (command)", "Small", "Large")
    for part, small, large in ((tables, 500, 200_000), (functions, 5, 300), (controllers, 4, 128)):
        part(small + 1)  # compiles and imports
        sizes = part(small), part(large)
        for name in sizes[0]:
            cells = (f"{times[name][0]:.2g}" + "".join(f" ({each:.2g})" for each in times[name][1:]) for times in sizes)
            print_row(name, *cells)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main()

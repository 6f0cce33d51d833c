"""Whether a test error is the true one, and a wide table's cost: `python benchmarks/tables.py [honesty|wide]`."""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_header, print_row, run_parts, verdict

import metanet

SEEDS = 40
Tables = tuple[pd.DataFrame, pd.DataFrame]


def _people(rng: np.random.Generator, count: int) -> pd.DataFrame:
    x = rng.normal(size=(count, 6))
    y = np.where(x[:, 0] - x[:, 1] + rng.normal(size=count) > 0, "ill", "well")
    return pd.DataFrame(x.round(3), columns=list("abcdef")).assign(y=y)


def independent(rng: np.random.Generator) -> Tables:
    return _people(rng, 400), _people(rng, 5000)


def copies(rng: np.random.Generator) -> Tables:
    return pd.concat([_people(rng, 200)] * 3), _people(rng, 5000)


def groups(rng: np.random.Generator) -> Tables:
    def visits(count: int, first_id: int) -> pd.DataFrame:
        frame = _people(rng, count).loc[np.repeat(np.arange(count), 4)]
        frame[list("abcdef")] += rng.normal(0, 0.05, (len(frame), 6))
        frame.insert(0, "patient_id", frame.index + first_id)
        return frame

    return visits(150, 0), visits(2000, 1000)


def series(rng: np.random.Generator) -> Tables:
    """The new rows reach as far past the table's end as the test rows do past the rows learnt from."""
    price, months = rng.normal(size=360), pd.date_range("1990-01-01", periods=360, freq="MS")
    level = rng.normal(size=360).cumsum() + 2 * np.sin(months.month * np.pi / 6) - price
    frame = pd.DataFrame({"month": months, "price": price, "y": level})
    return frame[:300], frame[300:]


def _errors(tables: Tables, seed: int, shuffle: bool | None) -> tuple[float, float, bool]:
    """The printed error, the error on new rows, and whether the printed interval holds it."""
    known, new = tables
    model = metanet.train(known, shuffle=shuffle, seed=seed)
    if model.task == "regression":
        # A forecaster refits on the whole table before predicting what follows it.
        final = metanet.train(known, shuffle=shuffle, seed=seed, test=0)
        truth = float(np.sqrt(np.mean((final.predict(new) - new.y) ** 2)))
    else:
        truth = 100 * float(np.mean(model.predict(new) != new.y))
    score = model.report["score"]
    return score["test"], truth, score["interval"][0] <= truth <= score["interval"][1]


def honesty() -> None:
    warnings.simplefilter("ignore")
    print_header(
        "Error % or RMSE", "Printed", "New rows", "Difference ± 2 s.e.", "Intervals that hold it", "`--shuffle`"
    )
    for kind in (independent, copies, groups, series):
        tables = [kind(np.random.default_rng(seed)) for seed in range(SEEDS)]
        printed, truth, held = np.array([_errors(each, seed, None) for seed, each in enumerate(tables)]).T
        shuffled = np.array([_errors(each, seed, True) for seed, each in enumerate(tables[:3])]).mean(axis=0)
        gap, margin = np.mean(printed - truth), 2 * np.std(printed - truth, ddof=1) / np.sqrt(SEEDS)
        difference = f"{gap:+.1f} ± {margin:.1f}: {verdict(abs(gap) <= margin)}"
        leaky = f"{shuffled[0]:.3g} printed, {shuffled[1]:.3g} on new rows"
        print_row(kind.__name__, printed.mean(), truth.mean(), difference, f"{held.sum():.0f} of {SEEDS}", leaky)


def wide() -> None:
    """100,000 rows of 30 columns with 100 levels each, through the command line."""
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(0, 100, (100_000, 30)), rng.normal(size=(30, 100))
    frame = pd.DataFrame({f"c{n}": np.char.add("v", codes[:, n].astype(str)) for n in range(30)})
    frame["y"] = np.where(effects[np.arange(30), codes].sum(axis=1) + rng.normal(size=len(frame)) > 0, "yes", "no")
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(file := Path(folder, "wide.csv"), index=False)
        del frame
        command = [sys.executable, "-m", "metanet", "train", str(file), "--seed", "0", "--json"]
        child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert child.stdout is not None
        report = json.loads(child.stdout.read())
        usage = os.wait4(child.pid, 0)[2]
    peak = usage.ru_maxrss * 1024 / 1e9
    print_header("3,000 inputs", "Peak, GB", "`auto`, s", "Whole command, CPU s", "Test error, %")
    seconds = usage.ru_utime + usage.ru_stime
    print_row("100,000 rows", f"{peak:.2f}: {verdict(peak <= 2)}", report["seconds"], seconds, report["score"]["test"])


if __name__ == "__main__":
    run_parts(honesty, wide)

"""Test errors beside true ones, and the cost of large tables: `python benchmarks/tables.py [honesty|loading|wide]`."""

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_header, print_row, run_parts, timed, verdict
from joblib import Parallel, delayed
from scipy.signal import lfilter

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


def _pattern(label: int, width: int) -> np.ndarray:
    """What a class looks like, in every table alike."""
    return np.random.default_rng(label).normal(size=width)


def _takes(rng: np.random.Generator, labels: np.ndarray) -> pd.DataFrame:
    """Each take of 20 to 80 rows lies off its class's pattern by about as much as the patterns differ."""
    rows = np.repeat(np.arange(len(labels)), rng.integers(20, 81, len(labels)))
    centres = np.array([_pattern(label, 4) for label in labels]) + 0.8 * rng.normal(size=(len(labels), 4))
    x = centres[rows] + 0.1 * rng.normal(size=(len(rows), 4))
    return pd.DataFrame(x.round(3), columns=list("abcd")).assign(y=np.array(list("pqrs"))[labels[rows]])


def takes(rng: np.random.Generator) -> Tables:
    return _takes(rng, rng.integers(0, 3, 60)), _takes(rng, rng.integers(0, 3, 1000))


def logs_by_class(rng: np.random.Generator) -> Tables:
    return _takes(rng, np.repeat(np.arange(4), 15)), _takes(rng, np.repeat(np.arange(4), 250))


def windows(rng: np.random.Generator) -> Tables:
    """The means and deviations of three signals in windows of 64 readings, which overlap by three quarters."""

    def recordings(count: int) -> pd.DataFrame:
        frames = []
        for label in rng.integers(0, 3, count):
            level = _pattern(label, 3) + 0.8 * rng.normal(size=3)
            signal = pd.DataFrame(level + rng.lognormal(0.3 * label, 0.4, 3) * rng.normal(size=(300, 3)))
            rolling = signal.rolling(64)
            frame = pd.concat([rolling.mean().add_prefix("mean"), rolling.std().add_prefix("spread")], axis=1)
            frames.append(frame[63::16].round(3).assign(y="pqr"[label]))
        return pd.concat(frames, ignore_index=True)

    return recordings(80), recordings(1000)


def drifting_sensors(rng: np.random.Generator) -> Tables:
    """Four sensors wander, and forget their level in about 50 readings. So does a fifth cause that none measures."""

    def recording(rows: int) -> pd.DataFrame:
        causes = lfilter([0.2], [1, -0.98], rng.normal(size=(rows + 500, 5)), axis=0)[500:]
        frame = pd.DataFrame(causes[:, :4] + 0.05 * rng.normal(size=(rows, 4)), columns=list("abcd"))
        return frame.assign(y=causes[:, 0] - np.abs(causes[:, 1]) + causes[:, 4]).round(3)

    return recording(3000), recording(50_000)


def endless_drift(rng: np.random.Generator) -> Tables:
    """Random walks, which never come back. As for `series`, the new rows are those that follow."""
    causes = 0.05 * rng.normal(size=(1200, 5)).cumsum(axis=0)
    frame = pd.DataFrame(causes[:, :4], columns=list("abcd")).assign(y=causes[:, 0] + causes[:, 4]).round(3)
    return frame[:1000], frame[1000:]


def _errors(tables: Tables, seed: int, shuffle: bool | None) -> tuple[float, float, float]:
    """The printed error, the error on new rows, and whether the printed interval holds it; NaN if there is none."""
    warnings.simplefilter("ignore")
    known, new = tables
    model = metanet.train(known, shuffle=shuffle, seed=seed)
    if new.index[0] == len(known):
        # A forecaster refits on the whole table before predicting what follows it.
        predicted = metanet.train(known, shuffle=shuffle, seed=seed, test=0).predict(new)
    else:
        predicted = model.predict(new)
    if model.task == "regression":
        truth = float(np.sqrt(np.mean((predicted - new.y) ** 2)))
    else:
        truth = 100 * float(np.mean(predicted != new.y))
    score = model.report["score"]
    interval = score["interval"]
    return score["test"], truth, np.nan if interval is None else interval[0] <= truth <= interval[1]


def _all_errors(tables: list[Tables], shuffle: bool | None) -> np.ndarray:
    return np.array(Parallel(-1)(delayed(_errors)(each, seed, shuffle) for seed, each in enumerate(tables)))


def honesty() -> None:
    print_header(
        "Error % or RMSE", "Printed", "New rows", "Difference ± 2 s.e.", "Intervals that hold it", "`--shuffle`"
    )
    for kind in (independent, copies, groups, series, takes, logs_by_class, windows, drifting_sensors, endless_drift):
        tables = [kind(np.random.default_rng(seed)) for seed in range(SEEDS)]
        printed, truth, held = _all_errors(tables, None).T
        shuffled = _all_errors(tables[:3], True).mean(axis=0)
        gap, margin = np.mean(printed - truth), 2 * np.std(printed - truth, ddof=1) / np.sqrt(SEEDS)
        difference = f"{gap:+.2g} ± {margin:.2g}: {verdict(abs(gap) <= margin)}"
        leaky = f"{shuffled[0]:.3g} printed, {shuffled[1]:.3g} on new rows"
        intervals = np.count_nonzero(~np.isnan(held))
        holding = f"{np.nansum(held):.0f} of {intervals}" if intervals else "None is printed"
        print_row(kind.__name__.replace("_", " "), printed.mean(), truth.mean(), difference, holding, leaky)


def _million_rows() -> dict[str, pd.DataFrame]:
    rng, rows = np.random.default_rng(0), 1_000_000
    plain = pd.DataFrame(rng.normal(size=(rows, 16)).round(3)).add_prefix("x")
    plain = plain.assign(count=rng.integers(0, 50, rows), ward=rng.choice(list("abcdef"), rows))
    y = np.where(plain.x0 * plain.x1 + plain.x2 > 0, "yes", "no")
    take = np.arange(rows) // 100
    readings = rng.normal(size=(rows // 100, 16))[take] + 0.1 * rng.normal(size=(rows, 16))
    return {
        "independent": plain.assign(y=y),
        "groups": plain.assign(patient_id=np.arange(rows) // 4, y=y),
        "series": plain.assign(when=pd.date_range("2000", periods=rows, freq="min"), y=plain.x0 + plain.x1),
        "takes": pd.DataFrame(readings.round(3)).add_prefix("x").assign(millis=20 * np.arange(rows), y=y[take]),
        "drifting sensors": pd.DataFrame(lfilter([0.2], [1, -0.98], plain.iloc[:, :16], axis=0).round(3)).add_prefix(
            "x"
        ),
    }


def loading() -> None:
    print_header("A million rows of CSV", "`load_dataset`, CPU s")
    with tempfile.TemporaryDirectory() as folder:
        for kind, frame in _million_rows().items():
            frame.to_csv(file := Path(folder, "table.csv"), index=False)
            print_row(kind, min(timed(partial(metanet.load_dataset, file), time.process_time)[0] for _ in range(3)))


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
    run_parts(honesty, loading, wide)

"""How often a default study finds a significant difference: on tables of noise, and on tables with a real gap.

python benchmarks/significance.py [--tables 200] [--budget N] [--no-resample]
"""

import argparse

import numpy as np
import pandas as pd
from tqdm import tqdm

import metanet
from metanet.study import Study

TARGET = 0.07
ROWS, INPUTS = (60, 240), (2, 4)


def table(rng: np.random.Generator, rows: int, signal: float) -> pd.DataFrame:
    """Two classes. With a signal, they follow the product of two inputs, which takes a good search to find."""
    x = rng.normal(size=(rows, rng.integers(*INPUTS, endpoint=True)))
    labels = np.where(signal * x[:, 0] * x[:, 1] + rng.normal(size=rows) > 0, "yes", "no")
    return pd.DataFrame(x.round(4)).add_prefix("x").assign(label=labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200, help="of noise; a fifth as many have a real gap")
    parser.add_argument("--budget", type=int)
    parser.add_argument("--no-resample", dest="resample", action="store_false")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = vars(parser.parse_args())
    tables, rng = arguments.pop("tables"), np.random.default_rng(0)

    def study(rows: int, signal: float, seed: int) -> Study:
        return metanet.compare(table(rng, rows, signal), seed=seed, **arguments)

    seeds = tqdm(range(tables), mininterval=10)
    found = sum(study(rng.integers(*ROWS), 0, seed).pairs.better.notna().any() for seed in seeds)
    print(
        f"Noise: a difference on {found} of {tables} tables, {found / tables:.1%}. Target: at most {TARGET:.0%}.",
        flush=True,
    )

    for rows in (150, 600):
        pairs = pd.concat([study(rows, 4, seed).pairs.assign(table=seed) for seed in range(tables // 10)])
        found = pairs.better.notna().groupby(pairs.table).any()
        print(f"\nA real gap, {rows} rows: a difference on {found.sum()} of {len(found)} tables. By pair:")
        by_pair = pairs.groupby(["first", "second"]).agg(gap=("difference", "mean"), found=("better", "count"))
        print(by_pair.round(1).to_string(), flush=True)


if __name__ == "__main__":
    main()

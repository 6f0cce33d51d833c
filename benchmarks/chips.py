"""Models for microcontrollers: `python benchmarks/chips.py [accuracy|unseen|sizes]...`.

It needs emlearn, and Debian's gcc-arm-none-eabi, libnewlib-arm-none-eabi, gcc-avr, avr-libc and simavr.
"""

import sys
import time
from functools import cache
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

from common import print_header, print_row, run_parts, timed, use_one_core, verdict

use_one_core()
sys.path.append(str(Path(__file__).parents[1] / "tests" / "interop"))

import numpy as np  # noqa: E402
from chip_tools import linked_size, on_avr, on_host, random_model  # noqa: E402
from sklearn import datasets  # noqa: E402
from sklearn.ensemble import RandomForestClassifier  # noqa: E402
from sklearn.model_selection import StratifiedKFold, cross_val_score  # noqa: E402
from sklearn.tree import DecisionTreeClassifier  # noqa: E402

import metanet  # noqa: E402

with np.errstate():  # Importing it makes every floating-point warning an error.
    import emlearn

SETS = ("digits", "soybean1", "gene1", "thyroid1")
BUDGETS = (1024, 256, 4096)
SCRATCH = TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
# emlearn at its smallest: a single tree needs no vote, and a forest's votes do not need newlib's large memset.
_LEANEST = """
int32_t one_tree(const int16_t *features) { return m_tree_0(features, 0); }
void *memset(void *start, int value, unsigned count)
{ while (count) ((volatile char *)start)[--count] = value; return start; }
"""


def _emlearn_size(model: Any) -> int:
    code = emlearn.convert(model, method="inline", dtype="int16_t").save(name="m", include_proba=False)
    with TemporaryDirectory() as folder:
        Path(folder, "m.c").write_text(code + _LEANEST)
        return linked_size(folder, "one_tree" if isinstance(model, DecisionTreeClassifier) else "m_predict")


@cache
def _emlearn_models(name: str) -> list[tuple[float, int, float]]:
    """The cross-validated error, bytes and test error of ever larger trees and forests, on int16 inputs."""
    data = metanet.load_dataset(name)
    pool = metanet.Split.join([data.train, data.validation])
    low, span = pool.x.min(axis=0), np.maximum(np.ptp(pool.x, axis=0), 1e-9)
    x, test = (np.round((rows - low) / span * 32767).clip(-32768, 32767) for rows in (pool.x, data.test.x))
    kinds = [DecisionTreeClassifier(criterion=criterion) for criterion in ("gini", "entropy")]
    kinds += [RandomForestClassifier(trees, criterion="entropy", max_features=0.4) for trees in (3, 5, 9)]
    found, folds = [], StratifiedKFold(5, shuffle=True, random_state=0)
    for model in kinds:
        for leaves in np.unique(np.geomspace(4, 512, 43 if model in kinds[:2] else 15).astype(int)):
            model.set_params(max_leaf_nodes=leaves, random_state=0).fit(x, pool.y)
            if (size := _emlearn_size(model)) > max(BUDGETS):
                break
            held_out = 1 - cross_val_score(model, x, pool.y, cv=folds).mean()
            found.append((held_out, size, 100 * np.mean(model.predict(test) != data.test.y)))
            if max(tree.get_n_leaves() for tree in getattr(model, "estimators_", [model])) < leaves:
                break
    return found


def _checked_on_chips(model: metanet.Model, data: metanet.Dataset) -> tuple[int, int]:
    """The linked size and the cycles of a prediction. The C must agree on every test row; on an AVR, on 60."""
    model.export(FOLDER / "m.c")
    rows, expected = model.networks[0].inputs(data.test.x).astype(np.int16), model.winners(data.test.x)
    assert (on_host(FOLDER, "out[0] = m_predict(row)", rows)[:, 0] == expected).all()
    answers, cycles = on_avr(FOLDER, "out[0] = m_predict(row)", rows[:60])
    assert (answers[:, 0] == expected[:60]).all()
    return linked_size(FOLDER), int(cycles.mean())


def accuracy() -> None:
    for flash in BUDGETS:
        headings = "Network", "Promised", "Linked", "AVR cycles", "Rounded, %", "Searched, %", "emlearn, %", "Its bytes"
        print_header(f"{flash:,} bytes", *headings, "Ratio", "Seconds")
        ratios = []
        for name in SETS:
            data = metanet.load_dataset(name)
            seconds, model = timed(lambda: metanet.train(data, flash=flash, seed=0), time.process_time)  # noqa: B023
            errors = [model.report[stage]["error_pct"] for stage in ("converted", "test")]
            _, size, peer = min(each for each in _emlearn_models(name) if each[1] <= flash)
            ratios.append(errors[1] / peer)
            chips = model.flash, *_checked_on_chips(model, data)
            print_row(name, model.networks[0].architecture, *chips, *errors, peer, size, ratios[-1], seconds)
        mean = geometric_mean(ratios)
        print(f"\nGeometric mean of the ratios: {mean:.3f}" + f" (0.65: {verdict(mean <= 0.65)})" * (flash == 1024))


def unseen() -> None:
    """What the limit costs beside `auto` without one, on sets that played no part in making the recipe."""
    sources = {
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "20 clusters": datasets.make_classification(
            3000, 24, n_informative=10, n_classes=20, n_clusters_per_class=1, random_state=0
        ),
        "noisy moons": datasets.make_moons(600, noise=0.3, random_state=0),
        "diabetes": datasets.load_diabetes(return_X_y=True),
        "Friedman 1": datasets.make_friedman1(1000, noise=1, random_state=0),
        "sparse linear": datasets.make_regression(400, 60, n_informative=6, noise=40, random_state=0),
    }
    print_header("Test error % or RMSE", "No limit", "1,024 bytes", "Bytes used", "Ratio")
    for name, source in sources.items():
        free, small = (metanet.train(source, flash=flash, seed=0) for flash in (None, 1024))
        scores = [model.report["score"]["test"] for model in (free, small)]
        print_row(name, *scores, small.flash, scores[1] / scores[0])


def sizes() -> None:
    """The promise over the linked size, for random shapes with the smallest weights, where the code counts most."""
    rng, ratios = np.random.default_rng(0), []
    while len(ratios) < 200:
        shape = rng.choice([1, 2, 3, 5, 8, 16, 30, 64, 128, 255, 256, 400], 2 + rng.choice([0, 1, 1, 1, 2, 2, 4]))
        if (shape[:-1] * shape[1:]).sum() < 20_000:
            model = random_model(shape, shape[-1] > 1 and rng.random() < 0.6, rng, largest=1)
            model.export(FOLDER / "m.c")
            ratios.append(model.flash / linked_size(FOLDER))
    print(f"\nPromised over linked size, in {len(ratios)} shapes: {min(ratios):.3f} to {max(ratios):.3f}.")


if __name__ == "__main__":
    run_parts(accuracy, unseen, sizes)

"""What release 0.2.0 saved opens whole."""

import json
import runpy
import zipfile
from pathlib import Path

import numpy as np
import pytest

from metanet import minimize
from metanet.study import load_study
from metanet.study.folder import StudyFolder

FIXTURES = Path(__file__).parents[3] / "fixtures"
STORED = zipfile.ZipFile(FIXTURES / "stored_v2.zip")
RESULTS = json.loads(STORED.read("results.json"))
MAKER = runpy.run_path(str(FIXTURES / "runs_v2.py"))


@pytest.mark.parametrize("number", range(len(RESULTS)), ids=[f"{run[0]}-{run[1]}" for run in MAKER["RUNS"]])
def test_a_checkpoint_resumes(number, tmp_path):
    (name, algorithm, _), summary = MAKER["RUNS"][number], MAKER["summary"]
    cut, whole = RESULTS[number]["cut"], RESULTS[number]["whole"]
    if name == "simulated":  # That release reported its scores' negatives.
        for stored in (cut, whole):
            stored["f"], stored["history"] = -stored["f"], [[n, -f, -error] for n, f, error in stored["history"]]
    run = {"problem": MAKER["PROBLEMS"][name](), "algorithm": algorithm, "seed": 0}
    file = STORED.extract(f"{number}.ckpt", tmp_path)
    np.testing.assert_equal(summary(minimize(**run, budget=cut["evaluations"], checkpoint=file)), cut)

    resumed = summary(minimize(**run, budget=MAKER["BUDGET"], checkpoint=STORED.extract(f"{number}.ckpt", tmp_path)))
    assert resumed["evaluations"] == MAKER["BUDGET"]
    np.testing.assert_equal(resumed["history"][: len(cut["history"])], cut["history"])
    # Kernels in float32 round differently on other processors, and a search then takes another path.
    unbroken = summary(minimize(**run, budget=MAKER["BUDGET"]))
    if np.array_equal(unbroken["history"], whole["history"], equal_nan=True):
        np.testing.assert_equal(resumed, whole)


def test_a_study_opens_and_its_runs_are_reused(tmp_path, monkeypatch):
    STORED.extractall(tmp_path)
    stored = load_study(tmp_path / "study").runs
    assert len(stored) == 8 and stored.query("dataset == 'simulated'").train_loss.between(95, 100).all()
    added = []
    monkeypatch.setattr(StudyFolder, "append", lambda self, *run: added.append(run))
    assert MAKER["study"](tmp_path / "study").runs.equals(stored) and not added

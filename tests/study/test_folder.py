import json
import random
import shutil
import signal
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import metanet
from metanet.study import load_study, scheduling
from metanet.study.folder import StudyFolder

pytestmark = pytest.mark.usefixtures("no_report")

# Written by format version 1. Never regenerate it: every later version must open it as it is.
VERSION_1 = Path(__file__).with_name("format_1")


@pytest.fixture
def performed(monkeypatch):
    """The seeds of the runs that are stored anew. A run that only checks the stored ones is not among them."""
    seeds, append = [], StudyFolder.append
    monkeypatch.setattr(StudyFolder, "append", lambda self, *run: seeds.append(run[1]) or append(self, *run))
    return seeds


@pytest.fixture
def compare(tmp_path):
    defaults = {"data": "sphere", "algorithms": "de", "runs": 3, "budget": 50, "jobs": 1, "folder": tmp_path}
    return lambda **changes: metanet.compare(**defaults | changes)


def test_only_what_is_missing_runs(compare, performed, tmp_path):
    compare()
    first = (tmp_path / "runs.csv").read_text()
    compare()
    assert len(performed) == 3 and (tmp_path / "runs.csv").read_text() == first
    extended = compare(algorithms=["de", "abc"], runs=4)
    assert len(performed) == 8
    pd.testing.assert_frame_equal(load_study(tmp_path).runs, extended.runs)
    compare()
    assert len(performed) == 8 and (tmp_path / "runs.csv").read_text() == first


@pytest.mark.parametrize(
    "change",
    [
        {"budget": 51},
        {"seconds": 9},
        {"seed": 1},
        {"hidden": 5},
        {"loss": "cross_entropy"},
        {"bits": 4},
        {"metric": "f1"},
    ],
)
def test_other_settings_reuse_nothing(compare, performed, change):
    compare(data="iris")
    compare(data="iris", hidden=[6], activation="sigmoid")
    assert len(performed) == 3
    compare(data="iris", **change)
    assert len(performed) == 6


@pytest.mark.parametrize("split", ["train", "validation", "test"])
@pytest.mark.parametrize("wrap", [lambda data: data, lambda data: metanet.NeuralNetProblem(data)])
def test_other_rows_under_the_same_name_reuse_nothing(compare, performed, split, wrap):
    data = metanet.load_dataset("iris")
    compare(data=wrap(data))
    compare(data=wrap(replace(data, **{split: getattr(data, split).take(slice(1, None))})))
    assert len(performed) == 6


def test_failed_runs_are_stored_and_tried_again(compare, performed, tmp_path):
    faults = [OSError("the licence server is down")]

    def needs_licence(x):
        if faults:
            raise faults.pop()
        return x.sum()

    problem = metanet.FunctionProblem(needs_licence, 2, (0, 1))
    compare(data=problem)
    assert list(load_study(tmp_path).failures.error) == ["OSError: the licence server is down"]
    assert compare(data=problem).failures.empty and len(performed) == 4


def test_a_damaged_line_is_run_again(compare, performed, tmp_path):
    whole = compare().runs.drop(columns="seconds")
    journal = tmp_path / "journal.jsonl"
    journal.write_bytes(journal.read_bytes().replace(b'"evaluations":50', b'"evaluations":51', 1)[:-20])
    (tmp_path / "study.json").write_text('{"form')
    pd.testing.assert_frame_equal(compare().runs.drop(columns="seconds"), whole)
    assert len(performed) == 5 and len(load_study(tmp_path).runs) == 3


def test_a_full_disk_loses_nothing_that_was_stored(compare, performed, tmp_path):
    resource = pytest.importorskip("resource")
    stored = compare().runs
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, ((tmp_path / "journal.jsonl").stat().st_size + 40, limits[1]))
    try:
        with pytest.raises(metanet.MetanetError, match="Cannot write to"):
            compare(runs=5)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    pd.testing.assert_frame_equal(load_study(tmp_path).runs, stored)
    compare(runs=5)
    assert len(load_study(tmp_path).runs) == 5 and len(performed) == 6


def test_a_second_command_waits_and_then_reuses_the_first_ones_runs(compare, performed, tmp_path, monkeypatch):
    waiting, real_perform = threading.Event(), scheduling.perform
    second = threading.Thread(target=compare, kwargs={"runs": 4})

    def perform(experiment, plan):
        if not waiting.is_set():
            second.start()
            assert waiting.wait(30)
        return real_perform(experiment, plan)

    monkeypatch.setattr(scheduling, "perform", perform)
    monkeypatch.setattr(metanet.study.Lab, "notify", lambda _, notice: "Waiting" in notice and waiting.set())
    compare()
    second.join()
    assert len(performed) == len(load_study(tmp_path).runs) == len(pd.read_csv(tmp_path / "runs.csv")) == 4


def test_a_folder_that_is_not_a_studys_is_left_alone(compare, tmp_path):
    (tmp_path / "runs.csv").write_text("mine")
    with pytest.raises(metanet.MetanetError, match="not a study's folder"):
        compare()
    with pytest.raises(metanet.MetanetError, match="not a folder"):
        compare(folder=tmp_path / "runs.csv")
    with pytest.raises(metanet.MetanetError, match="no study"):
        load_study(tmp_path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("runs.csv", "mine")]


@pytest.mark.parametrize("name", ["format_1", "format_1_comparison", "format_1_costs"])
def test_format_1_opens_whole_and_says_how_to_get_its_splits(name):
    study = load_study(VERSION_1.with_name(name))
    expected = pd.read_csv(VERSION_1.with_name(name) / "runs.csv").drop(columns="error")
    pd.testing.assert_frame_equal(study.runs[expected.columns], expected, check_dtype=False)
    assert sum(map(len, study.curves("iris").values())) == len(
        expected.query("dataset == 'iris' and algorithm != 'auto'")
    )
    assert "--no-resample" in study.design.note and "--shuffle" in study.design.note
    assert "One split for every run" in str(study)


def test_a_new_command_keeps_a_study_in_format_1(compare, tmp_path):
    shutil.copytree(VERSION_1, tmp_path, dirs_exist_ok=True)
    compare()
    compare(runs=4)
    pd.testing.assert_frame_equal(load_study(tmp_path / "study-format-1.json").runs, load_study(VERSION_1).runs)


def test_a_newer_format_is_refused_and_left_alone(compare, tmp_path):
    shutil.copytree(VERSION_1, tmp_path, dirs_exist_ok=True)
    newer = (tmp_path / "study.json").read_text().replace('"version":1', '"version":99')
    (tmp_path / "study.json").write_text(newer)
    for attempt in (compare, lambda: load_study(tmp_path)):
        with pytest.raises(metanet.MetanetError, match="Upgrade"):
            attempt()
    assert (tmp_path / "study.json").read_text() == newer


def mutated(tree, rng):
    """One node replaced, dropped or doubled."""
    if not isinstance(tree, dict | list) or not tree or rng.random() < 0.1:
        return rng.choice([None, -1, 0, 2**70, 1e308, "", "iris", "{0}", [], {}, [[]], True, [tree], [tree, tree]])
    key = rng.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    tree = tree.copy()
    if rng.random() < 0.1:
        del tree[key]
    else:
        tree[key] = mutated(tree[key], rng)
    return tree


def test_fuzzed_metadata_opens_or_is_refused(tmp_path):
    rng, opened = random.Random(0), 0
    design = json.loads((VERSION_1 / "study.json").read_text())
    shutil.copy(VERSION_1 / "journal.jsonl", tmp_path)
    texts = [json.dumps(design | {"design": mutated(design["design"], rng)}).encode() for _ in range(150)]
    for text in [*texts, b'{"design":' + b"[" * 100_000, b"\xff\xfe", b"", b"[]"]:
        (tmp_path / "study.json").write_bytes(text)
        with suppress(metanet.MetanetError):
            opened += bool(str(load_study(tmp_path)))
    assert 10 < opened < 140


def test_a_fuzzed_journal_gives_only_true_runs(tmp_path):
    rng, truth = random.Random(0), StudyFolder(VERSION_1).read_records()
    for _ in range(300):
        journal = bytearray((VERSION_1 / "journal.jsonl").read_bytes())
        start = rng.randrange(len(journal))
        journal[start : start + rng.randrange(4)] = rng.choice([b"7", b"\n", b"\xff", b'"', b"", b"[" * 50_000])
        (tmp_path / "journal.jsonl").write_bytes(journal)
        found = StudyFolder(tmp_path).read_records()
        assert len(found) >= len(truth) - 2 and all(truth[key] == outcome for key, outcome in found.items())

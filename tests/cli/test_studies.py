import html
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from metanet.cli import main
from metanet.study import Section, load_study, records, scheduling


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda command: CliRunner().invoke(main, shlex.split(command))


def test_compare_prints_the_result_and_writes_the_report(run, tmp_path):
    result = run("compare 'sphere(dim=3)' -a random -a lbfgs --runs 4 --budget 1e2 --jobs 1 -o out")
    assert result.exit_code == 0
    assert "lbfgs is significantly better than random" in result.stdout and "8/8" not in result.stdout
    assert "8/8" in result.stderr and "report.html" in result.stderr
    runs = pd.read_csv(tmp_path / "out/runs.csv")
    assert {"dataset", "algorithm", "run", "seed", "evaluations", "seconds", "train_loss", "test_error"} <= set(runs)
    assert list(runs.evaluations) == [100] * 8


def test_the_command_in_a_sweeps_report_repeats_it(run, tmp_path):
    name = "-it's $(mine); a.csv"
    pd.DataFrame({"the kind": ["a", "b"] * 20, "x": [n % 7 for n in range(40)], "y": [0.5, 2] * 20}).to_csv(
        name, index=False
    )
    options = "-a 'uabc(limit=50)' --vary 'hidden=0,3,(2,2)' --vary activation=tanh --target 'the kind' --drop y"
    assert run(f"sweep {options} --runs 2 --budget 80 --seed 5 --jobs 1 -o out -- {shlex.quote(name)}").exit_code == 0
    assert list((tmp_path / "out/figures").glob("sweep-*.pdf"))
    first = load_study("out")
    assert list(first.runs.value.unique()) == [0, 3, "(2, 2)"]

    (tmp_path / "out").rename(tmp_path / "study")
    again = run(first.design.command.removeprefix("metanet"))
    assert again.exit_code == 0 and "6 runs of 6 already stored" in again.stderr


def test_options_mean_what_they_do_in_train_and_the_reports_command_repeats_them(run):
    pd.DataFrame({"visit": range(40), "x": [0.5, 2] * 20, "kind": ["a", "b"] * 20}).to_csv("t.csv", index=False)
    options = "--hidden 3,2 --loss [[0,1],[5,0]] --task Classification --keep visit"
    assert run(f"compare t.csv -a de {options} --runs 1 --budget 50 --jobs 1 -o study").exit_code == 0
    design = load_study("study").design
    assert "2 inputs" in design.subjects["t.csv"].description
    assert "--hidden 3,2" in design.command and "--loss '[[0, 1], [5, 0]]'" in design.command
    for command in (design.command, design.command.replace("3,2", "3 --hidden 2")):
        assert "1 run of 1 already stored" in run(command.removeprefix("metanet")).stderr


@pytest.mark.parametrize(
    "options",
    ["--folds 3 --metric auc --control de --group ward --encoding cp1252", "--runs 2 --no-resample --shuffle"],
)
def test_the_command_printed_in_a_report_repeats_its_runs(run, tmp_path, options, monkeypatch):
    monkeypatch.setattr(Section, "__init__", lambda self, title, _: vars(self).update(title=title, parts=[]))
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"ward": rng.integers(0, 15, 90), "x": rng.normal(size=90), "y": rng.choice(["a", "b"], 90)})
    table.to_csv("my table.csv", index=False)
    first = run(f"compare 'my table.csv' -a de -a 'pso(particles=5)' {options} --budget 60 --seed 4 --jobs 1 -o out")
    command = html.unescape(re.search("<pre>(.*)</pre>", (tmp_path / "out/report.html").read_text("utf-8"))[1])
    assert first.exit_code == 0 and command in first.stdout and set(options.split()) <= set(command.split())
    assert run(command.removeprefix("metanet") + " --jobs 1").exit_code == 0
    original, repeated = (pd.read_csv(f"{name}/runs.csv").drop(columns="seconds") for name in ("out", "study"))
    pd.testing.assert_frame_equal(original, repeated, check_exact=True)


def test_failed_runs_are_shown_and_exit_1(run, tmp_path, monkeypatch):
    monkeypatch.setattr(scheduling, "perform", lambda *_: records.RunRecord(error="MemoryError: none left"))
    result = run("compare sphere -a de --runs 2 --jobs 1 -o out")
    assert result.exit_code == 1 and "2 of 2 runs failed" in result.stderr
    assert "MemoryError: none left" in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("compare iris", "--output"),
        ("compare irs -o out", "Did you mean 'iris'"),
        ("compare iris -a 'pso(' -o out", "Cannot read the spec"),
        ("compare iris --budget 1.5 -o out", "whole number"),
        ("compare iris --budget inf -o out", "whole number"),
        ("compare iris --seconds nan -o out", "finite"),
        ("compare iris --hidden -2 -o out", "hidden"),
        ("sweep iris -a abc --vary colony -o out", "NAME=V1,V2"),
        ("sweep iris -a abc --vary colony=10,,20 -o out", "NAME=V1,V2"),
        ("sweep iris -a abc --vary colony=ten -o out", "whole number"),
        ("sweep iris -a abc --vary colony=10 --vary colony=20 -o out", "twice"),
        ("sweep iris -a auto --vary colony=10 -o out", "auto has no settings"),
        ("reproduce bee-colon -o out", "Did you mean 'bee-colony'"),
        ("reproduce cuckoo --jobs 0 -o out", "jobs=0"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(run, tmp_path, command, cause):
    result = run(command)
    assert result.exit_code == 2 and cause in result.stderr
    assert not (tmp_path / "out").exists()

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

import metanet
from metanet.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.csv").write_text(
        "a,b,label\n" + "".join(f"{i % 7},{i * i % 5},{'xy'[i % 7 > 3]}\n" for i in range(60))
    )
    return lambda line: CliRunner().invoke(main, ["train", *line.split()])


def test_json_is_one_object_whose_seed_repeats_the_run(run):
    first = json.loads(run("iris -a uabc --hidden 5,4 --budget 2e4 --json").stdout)
    again = json.loads(run(f"iris -a uabc --hidden 5,4 --budget 20000 --json --seed {first['seed']}").stdout)
    assert first | {"seconds": 0} == again | {"seconds": 0}
    expected = {
        "algorithm": "uabc",
        "task": "classification",
        "rows": 150,
        "inputs": 4,
        "weights": 64,
        "evaluations": 20_000,
    }
    assert expected.items() <= first.items()
    assert all({"loss", "error_pct"} <= set(first[split]) for split in ("train", "validation", "test"))


def test_a_table_becomes_a_saved_model_a_plot_and_a_report(run, tmp_path):
    result = run("rows.csv --budget 20000 --seed 0 -o m.safetensors --plot curves.svg")
    assert metanet.load_model("m.safetensors").predict([{"a": 0, "b": 1}, {"a": 6, "b": 1}]).tolist() == ["x", "y"]
    assert all(text in result.stdout for text in ("commonest class", "Confusion matrix", "chose"))
    assert all(text in result.stderr for text in ("60 rows", "best loss", "validation error"))
    assert "<svg" in (tmp_path / "curves.svg").read_text()


def test_a_checkpoint_resumes_without_being_told_the_seed(run):
    seed = json.loads(run("iris -a de --budget 500 --checkpoint run --json").stdout)["seed"]
    resumed = json.loads(run("iris -a de --budget 900 --checkpoint run --json").stdout)
    assert resumed["train"] == json.loads(run(f"iris -a de --budget 900 --seed {seed} --json").stdout)["train"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("irs", "Did you mean 'iris'"),
        ("iris -a ubac", "Did you mean 'uabc'"),
        ("iris --hidden six", "not a width"),
        ("iris --hidden -3", "hidden must be"),
        ("iris --budget 0.5", "whole number"),
        ("iris --seed -1", "seed=-1"),
        ("iris --loss [[0,1]", "cost matrix"),
        ("iris -a lbfgs --bits 4", "needs a gradient"),
        ("rows.csv --target lable", "Did you mean 'label'"),
        ("rows.csv --checkpoint ./rows.csv", "would overwrite"),
        ("iris -o rows.csv", "not a .csv file"),
        ("iris -o folder/", "names a folder"),
        ("iris -a pso -a de", "takes one"),
        ("iris --hidden=", "not a width"),
        ("rows.csv --test rows.csv", "must differ"),
        ("rows.csv -o m --checkpoint m", "would overwrite"),
        ("rows.csv -o missing/m", "Cannot write"),
        ("rows.csv --plot curves.pgn", "Did you mean"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(run, line, message):
    result = run(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_saves_the_best_model_so_far(tmp_path):
    line = f"-m metanet train iris -a uabc --budget 1e12 --checkpoint {tmp_path}/run -o {tmp_path}/model"
    listen = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(
        [sys.executable, *line.split()], stderr=subprocess.PIPE, text=True, preexec_fn=listen
    ) as process:
        try:
            while not (tmp_path / "run").exists() and process.poll() is None:
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in errors) == (130, False)
    assert metanet.load_model(tmp_path / "model").report["stopped"] == "interrupted"


def test_the_summary_leads_with_the_test_score_and_gives_losses_per_row(run):
    line = "iris -a lbfgs --loss cross_entropy --budget 30 --seed 0"
    report, result = json.loads(run(line + " --json").stdout), run(line)
    lines = result.stdout.splitlines()
    assert lines[0].startswith(f"Test error: {report['test']['error_pct']:.3g}% (95% interval")
    assert lines[1] == "Baseline, always the commonest class: 66.7%"
    per_row = next(float(line.split()[2]) for line in lines if line.startswith("train "))
    assert per_row == pytest.approx(report["train"]["loss"] / 90, rel=1e-3)
    assert result.stdout.count("4-6-3") == 1 and "petal_width" in result.stderr
    assert result.stderr.startswith("The model will not be saved") and "not be saved" not in run(line + " -o m").stderr


def test_f1_is_shown_as_f1(run):
    lines = run("rows.csv --loss f1 --budget 20000 --seed 0").stdout.splitlines()
    assert lines[0].startswith("Test F1: 1 ")
    assert next(line for line in lines if line.startswith("test ")).split()[2] == "1"


def test_a_model_replaces_only_a_model(run, tmp_path):
    (tmp_path / "notes.py").write_text("mine")
    result = run("iris --budget 1e12 -a pso -o notes.py")
    assert (result.exit_code, (tmp_path / "notes.py").read_text()) == (2, "mine")
    assert [run("iris --budget 50 -o m").exit_code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("algorithm", ["auto", "de"])
def test_a_stored_run_that_needs_the_shuffled_split_says_so(run, tmp_path, algorithm):
    (tmp_path / "days.csv").write_text("year,y\n" + "".join(f"{1900 + n},{n * n % 17}.5\n" for n in range(60)))
    line = f"days.csv -a {algorithm} --budget 2000 --checkpoint run"
    assert run(line + " --shuffle").exit_code == 0
    refused = run(line)
    assert refused.exit_code == 2 and "shuffle=True" in refused.stderr.splitlines()[-1]
    assert run(line + " --shuffle").exit_code == 0

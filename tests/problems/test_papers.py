import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import metanet
from metanet.study import Lab, Picture, ReportTable, reproduce
from metanet_papers import bee_colony, bee_protocol, cuckoo
from metanet_papers.bee_findings import bound_findings, level_findings, spread_finding
from metanet_papers.bee_protocol import Effort
from metanet_papers.bee_scoring import TenBestAndSpread, pooled_scores
from metanet_papers.findings import FAILS, HOLDS, REVERSED, TIE, UNDECIDED, duel, in_words, main_table

NOISE = np.linspace(-1, 1, 10)


def parts(report, kind):
    return {part.name: part for section in report.sections for part in section.parts if isinstance(part, kind)}


def test_registering_the_studies_imports_nothing_slow():
    code = "import sys, metanet_papers; sys.exit(bool({'pandas', 'scipy', 'matplotlib', 'numba'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    assert {"bee-colony", "cuckoo"} <= set(metanet.studies())


def test_the_ten_best_and_the_spread_match_a_record_of_the_whole_run():
    problem = metanet.NeuralNetProblem(metanet.load_dataset("wine"), hidden=3)
    watcher, colonies = TenBestAndSpread(problem, 30_000), {}

    def watch(progress):
        watcher(progress)
        colonies[progress.evaluations] = progress.population.x.copy()

    metanet.minimize(problem, "uabc", budget=30_000, seed=0, callback=watch)

    def cep_and_sse(x, split):
        outputs = metanet.Network(problem.architecture, x)(split.x)
        return 100 * np.mean(outputs.argmax(axis=1) != split.y), np.sum((outputs - np.eye(3)[split.y]) ** 2)

    seen = np.unique(np.concatenate(list(colonies.values())), axis=0)
    best = sorted(seen, key=lambda x: cep_and_sse(x, problem.data.validation))[:10]
    measures = watcher.measures()
    assert measures["kept_losses"] == pytest.approx(
        [cep_and_sse(x, problem.data.validation)[1] for x in best], rel=1e-3
    )
    assert measures["ten_best_test"] == pytest.approx(np.mean([cep_and_sse(x, problem.data.test)[0] for x in best]))
    halfway = colonies[min(count for count in colonies if count >= 15_000)].std(axis=0, ddof=1)
    assert [measures["spread_1"][4], measures["spread_2"][4]] == pytest.approx(
        [halfway[:42].mean(), halfway[42:].mean()]
    )


def test_a_backprop_score_pools_whole_groups_of_runs():
    kept = {"kept_errors": [[2] * 10, [1] * 4 + [2] * 6, [0] * 10], "kept_losses": [[5] * 10, [9] * 10, [0] * 10]}
    runs = pd.DataFrame({"run": [0, 1, 2], "kept_tests": [[10] * 10, [20] * 10, [0] * 10], **kept})
    assert list(pooled_scores(runs, 2)) == [14]  # four of the second run's, then six of the first's


@pytest.mark.parametrize(
    ("gap", "runs", "wins", "ties"),
    [
        (3, 10, HOLDS, f"{FAILS} (A wins)"),
        (-3, 10, REVERSED, f"{FAILS} (B wins)"),
        (0.1, 10, TIE, HOLDS),
        (0.1, 4, UNDECIDED, UNDECIDED),
    ],
)
def test_verdicts_on_a_win_and_a_tie(gap, runs, wins, ties):
    scores = {"gene1": {"A": NOISE[:runs], "B": NOISE[:runs] + gap}}
    findings = [duel(scores, "gene1", "A", "B", wins=claim, papers_runs=10) for claim in (True, False)]
    assert in_words(findings) == [f"A beats B: {wins} on gene1.", f"A ties with B: {ties} on gene1."]


def test_a_cell_far_from_the_papers_is_marked_on_either_side():
    scores = {"iris": {"above": NOISE + 12.1, "near": NOISE + 11.9, "below": NOISE + 7.9}}
    table = main_table(scores, {"iris": dict.fromkeys(scores["iris"], (10, 1))}, 1, "")
    assert table.rows()[0][1::2] == ["† 12.1 (0.7)", "11.9 (0.7)", "† 7.9 (0.7)"]
    assert list(table.numbers.far) == [True, False, True] and table.numbers["mean"][0] == pytest.approx(12.1)


def test_verdicts_on_sweeps_and_the_spread():
    def swept(stage, means):
        rows = [(value, mean + noise) for value, mean in means.items() for noise in NOISE]
        return pd.DataFrame(rows, columns=["value", "ten_best_test"]).assign(dataset="gene1", stage=stage)

    def spread(*layers):
        return spread_finding(pd.DataFrame({"series": ["layer 1", "layer 2"], "value": 0.5, "spread": layers})).verdict

    bounds = bound_findings(swept("bound", {1: 20, 2: 10, 4: 10}), {"gene1": {"bound": 2}})
    assert [finding.verdict for finding in bounds] == [HOLDS, TIE]
    colony = bee_protocol.SHORT.sweeps[1]
    assert level_findings(swept("colony", {4: 50, 10: 10, 30: 10}), colony)[0].verdict == HOLDS
    assert level_findings(swept("colony", {4: 50, 10: 20, 30: 10}), colony)[0].verdict == FAILS
    assert [spread(0.06, 3), spread(0.3, 9), spread(1, 3)] == [HOLDS, UNDECIDED, FAILS]


def test_the_bee_colony_study_chooses_on_validation_alone(shared_data, monkeypatch):
    efforts = {"gene1": Effort(3000, 2, scores=2, tuning_runs=1, bounds=(0.1, 1, 10), swept=True)}
    protocol = replace(bee_protocol.SHORT, efforts=efforts, rates=(0.001, 0.1), sweeps=bee_protocol.SHORT.sweeps[1:2])
    lab = Lab(jobs=1)
    report = bee_colony.conduct(lab, protocol)
    runs = lab.study.runs
    assert lab.study.failures.empty
    assert list(report.table.runs) == [2, 2, 2] and list(report.table.paper_mean) == [13.23, 19.55, 12.22]
    assert report.table["mean"][2] == pytest.approx(runs[runs.algorithm == "UABC"].ten_best_test.mean())
    assert list(runs[runs.stage == "colony"].evaluations.unique()) == [400, 1000, 2000, 3000, 6000]
    assert len(parts(report, ReportTable)["findings"].frame) == 6 and "Shortened" in report.verdict[-1]
    assert all(picture.draw().axes[0].lines for picture in parts(report, Picture).values())

    chosen = parts(report, ReportTable)["protocol"].frame
    bounds = runs[runs.stage == "bound"].set_index("value")
    assert (chosen.bound[0], chosen.rate[0]) == (bounds.ten_best_validation.idxmin(), 0.1)
    data = metanet.load_dataset("gene1")
    spoiled = replace(data, test=replace(data.test, y=(data.test.y + 1) % 3))
    monkeypatch.setattr(metanet, "load_dataset", lambda name: spoiled)
    again = bee_colony.conduct(Lab(jobs=1), protocol)
    pd.testing.assert_frame_equal(parts(again, ReportTable)["protocol"].frame, chosen)
    assert again.table["mean"][0] != report.table["mean"][0]


def test_the_cuckoo_study_uses_the_papers_inputs_and_outputs(shared_data):
    tables = [cuckoo.whole_table(name) for name in cuckoo.PUBLISHED]
    shapes = [(len(data.train), data.inputs, data.outputs) for data in tables]
    assert shapes == [(150, 4, 3), (214, 10, 7), (178, 13, 3), (351, 34, 2)]
    assert tables[2].train.x.max() == 1680


def test_reproduce_writes_our_table_beside_the_papers(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cuckoo, "FULL", cuckoo.Protocol(300, runs=3, datasets=("iris",)))
    report, _ = reproduce("cuckoo", full=True, folder=tmp_path, jobs=1, progress=True)
    assert capsys.readouterr().err.startswith("Estimate")
    table, runs = pd.read_csv(tmp_path / "table.csv"), pd.read_csv(tmp_path / "runs.csv")
    assert list(table) == ["dataset", "method", "mean", "sd", "runs", "paper_mean", "paper_sd"]
    ours = runs.groupby("algorithm", sort=False).train_loss.agg(["mean", "std"])
    assert table[["mean", "sd"]].to_numpy() == pytest.approx(ours.to_numpy())
    assert list(table.paper_mean) == [29.2, 62.2, 44.7] and set(runs.evaluations) == {300}
    assert report.verdict[0] in (tmp_path / "report.html").read_text("utf-8")

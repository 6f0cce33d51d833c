import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from metanet.cli import main

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copy(FIXTURES / "model_v1.safetensors", tmp_path / "model")
    shutil.copy(FIXTURES / "model_v1_rows.csv", tmp_path / "rows.csv")
    monkeypatch.chdir(tmp_path)


def metanet(command):
    return CliRunner().invoke(main, command)


def test_predictions_go_to_stdout_or_a_file_and_formulas_stay_text():
    rows, printed = pd.read_csv("rows.csv"), metanet("predict model rows.csv --probabilities")
    table = pd.read_csv(io.StringIO(printed.stdout))
    assert list(table) == ["grade", "P(=1+1)", "P(good)", "P(mäßig)"]
    assert "'=1+1" in table["grade"].tolist()
    assert table["grade"].str.removeprefix("'").tolist() == rows["expected"].tolist()
    np.testing.assert_allclose(table["P(good)"], rows["p_good"], rtol=1e-6)
    assert metanet("predict model rows.csv --probabilities -o out.csv").stdout == ""
    assert Path("out.csv").read_text(encoding="utf-8") == printed.stdout


def test_every_row_gets_a_prediction_and_notices_go_to_stderr():
    Path("new.csv").write_text("sugar,weight,farm,picked\n1,2,Elsewhere,01/02/2024\n,,,\n3,4,North,02/02/2024\n")
    result = metanet("predict model new.csv")
    assert len(result.stdout.splitlines()) == 1 + 3
    assert "'Elsewhere' in row 1" in result.stderr


def test_export():
    onnx = pytest.importorskip("onnx")
    assert metanet("export model -o m.onnx").exit_code == 0
    assert [column.name for column in onnx.load("m.onnx").graph.input] == ["picked", "farm", "weight", "sugar"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict rows.csv model", "not a metanet model"),
        ("predict nothing rows.csv", "no model file at nothing"),
        ("predict model nothing.csv", "no such file"),
        ("predict model .", "a folder"),
        ("predict model rows.csv -o ./rows.csv", "would overwrite"),
        ("predict model rows.csv -o model", "would overwrite"),
        ("predict model rows.csv -o nowhere/out.csv", "Cannot write"),
        ("export model -o model", "would overwrite"),
    ],
)
def test_mistakes_exit_2_and_harm_nothing(command, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = metanet(command)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_with_copies_columns_as_they_are_written():
    rows = [
        "Ref;sugar;weight;farm;picked;grade",
        "007;1,50;2;Süd;01/02/2024;good",
        ";;;;;",
        "=A1;3;4;North;02/02/2024;",
    ]
    Path("new.csv").write_text("\n".join(rows), encoding="cp1252")
    result = metanet("predict model new.csv --with ref --with sugar --with farm --with grade --encoding cp1252")
    table = pd.read_csv(io.StringIO(result.stdout), dtype=str, keep_default_na=False)
    assert list(table) == ["Ref", "sugar", "farm", "grade", "predicted grade"]
    assert table.iloc[:, :4].to_numpy().tolist() == [
        ["007", "1,50", "Süd", "good"],
        [""] * 4,
        ["'=A1", "3", "North", ""],
    ]
    assert "Did you mean 'farm'" in metanet("predict model rows.csv --with fram").stderr

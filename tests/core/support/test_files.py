import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import metanet
from metanet.cli import main
from metanet.core.support.archive import require_replaceable, save_archive
from metanet.core.support.files import replacing
from metanet.data.writing import write_csv

WRITER = """
import sys
from pathlib import Path
from metanet.core.support.files import replacing
with replacing(sys.argv[1]) as draft:
    draft.write_text("theirs")
    print(flush=True)
    input()
"""


@pytest.mark.parametrize("killed", [True, False])
def test_a_draft_is_removed_only_once_its_writer_is_dead(tmp_path, killed):
    command = [sys.executable, "-c", WRITER, tmp_path / "theirs.txt"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        if killed:
            writer.kill()
            writer.wait()
        assert any("draft" in path.name for path in tmp_path.iterdir())
        with replacing(tmp_path / "ours.txt") as draft:
            draft.write_text("ours")
        writer.communicate(b"\n")
    left = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert left == {"ours.txt": "ours"} | ({} if killed else {"theirs.txt": "theirs"})


def test_two_drafts_of_one_process_leave_each_other_alone(tmp_path):
    with replacing(tmp_path / "a") as first:
        first.write_text("a")
        with replacing(tmp_path / "b") as second:
            second.write_text("b")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "a", "b": "b"}


def test_an_archive_replaces_only_its_own_kind(tmp_path):
    (tmp_path / "script").write_text("print('mine')\n")
    save_archive(tmp_path / "checkpoint", "checkpoint", 1, {}, {})
    for path in list(tmp_path.iterdir()):
        with pytest.raises(metanet.MetanetError, match="is not a metanet model"):
            require_replaceable(path, "model")
    (tmp_path / "model").touch()
    require_replaceable(tmp_path / "model", "model")
    save_archive(tmp_path / "model", "model", 1, {}, {})
    require_replaceable(tmp_path / "model", "model")


def test_results_replace_only_csv_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine\n")
    with pytest.raises(metanet.MetanetError, match="is not a CSV"):
        write_csv(pd.DataFrame({"y": [1]}), tmp_path / "notes.txt")
    for value in (1, 2):
        write_csv(pd.DataFrame({"y": [value]}), tmp_path / "results.txt")
    assert {path.read_text() for path in tmp_path.iterdir()} == {"mine\n", "y\n2\n"}


def test_export_refuses_another_extension(tmp_path):
    model = Path(__file__).parents[2] / "fixtures" / "model_v1.safetensors"
    result = CliRunner().invoke(main, ["export", str(model), "-o", str(tmp_path / "m.tflite")])
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert "not a .tflite file" in result.output


def test_output_survives_a_narrow_code_page():
    script = "import click\nfrom metanet.cli import main\nmain(['--version'], standalone_mode=False)\nclick.echo('°猫')"
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, env=environment, check=True)
    assert done.stdout.rstrip().endswith(b"\xb0\\u732b")

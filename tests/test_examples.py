"""Runs every example, and holds the last figure that it prints to a standard."""

import runpy
from pathlib import Path

import pytest

import metanet.testing

EXAMPLES = Path(__file__).parents[1] / "examples"
# The library that each needs, and the range of its last figure. Guessing loses about 50 on iris, and errs on 50%.
EXPECTED = {
    "hybrid": ("metanet", 0, 1),
    "choose_inputs": ("metanet", 0, 20),
    "tune_estimator": ("sklearn", 0.9, 1),
    "deap_toolbox": ("deap", 0, 10),
    "pymoo_both_ways": ("pymoo", 0, 5),
    "torch_convolutional": ("torch", 0, 10),
    "torch_recurrent": ("torch", 0, 10),
    "torch_last_layer": ("torch", 0, 0.7),
    "cartpole": ("gymnasium", 475, 500),
}


@pytest.mark.parametrize("name", sorted({path.stem for path in EXAMPLES.glob("*.py")} - {"plugin"}))
def test_example(name, capsys, tmp_path, monkeypatch):
    library, low, high = EXPECTED[name]
    pytest.importorskip(library)
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert low <= float(capsys.readouterr().out.split()[-1]) <= high


def test_the_plugin_fits_in_25_lines_and_keeps_the_laws():
    path, registered = EXAMPLES / "plugin.py", {}
    runpy.run_path(str(path))["register_algorithms"](registered.__setitem__)
    assert len(path.read_text(encoding="utf-8").splitlines()) <= 25
    metanet.testing.assert_conforms(registered["es"])

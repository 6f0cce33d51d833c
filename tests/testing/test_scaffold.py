import importlib
import tomllib

import pytest

import metanet.testing
from metanet import MetanetError
from metanet.core.naming import registry
from metanet.testing.scaffold import write_plugin


def test_the_new_package_registers_an_algorithm_that_keeps_the_laws(tmp_path, monkeypatch):
    folder = write_plugin("fire_fly", tmp_path)
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    monkeypatch.syspath_prepend(folder)
    registered = {}
    importlib.import_module(project["entry-points"]["metanet"]["fire_fly"]).register_algorithms(registered.__setitem__)
    assert folder == tmp_path / "metanet-fire_fly"
    assert (folder / "tests" / "test_fire_fly.py").is_file()
    metanet.testing.assert_conforms(registered["fire_fly"])


@pytest.mark.parametrize("name", ["my-search", "../up", "2fast", "class", "", "end_", "pso", "auto", "opt", "gradient"])
def test_a_name_that_would_not_work_is_refused(name, tmp_path):
    with pytest.raises(MetanetError, match=r"cannot name|is taken"):
        write_plugin(name, tmp_path)
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten(tmp_path):
    readme = write_plugin("mine", tmp_path) / "README.md"
    readme.write_text("edited")
    with pytest.raises(MetanetError, match="already exists"):
        write_plugin("mine", tmp_path)
    assert readme.read_text() == "edited"


def test_an_outside_hybrid_of_under_30_lines_works_as_ours_do(tmp_path, monkeypatch, request):
    folder = write_plugin("relay", tmp_path, hybrid=True)
    assert len((folder / "metanet_relay" / "__init__.py").read_text().splitlines()) < 30
    monkeypatch.syspath_prepend(folder)
    request.addfinalizer(registry.installed.cache_clear)
    importlib.import_module("metanet_relay").register_algorithms(metanet.register_algorithm)
    spec = "relay(pso(particles=8), chain(de, lbfgs), interval=60)"
    result = metanet.minimize("rosenbrock", spec, budget=2_000, seed=0)
    assert result.algorithm == spec
    assert {"relay/pso", "relay/chain/lbfgs"} <= set(result.history.part)
    metanet.testing.assert_conforms("relay")

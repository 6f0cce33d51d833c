from importlib.metadata import EntryPoint

import pytest

import metanet
from metanet.core.naming import registry
from metanet.core.naming.registry import PluginWarning, Registry

HOOK = "import metanet\n@metanet.hookimpl\ndef {hook}(register):\n    register({name!r}, 'pso(particles=7)')\n"


@pytest.fixture
def load(tmp_path, monkeypatch, request):
    def load(**sources):
        points = [EntryPoint(name, f"metanet_{name}", "metanet") for name in ("pso", "hybrids")]
        for name, source in sources.items():
            module = f"{name}_{abs(hash(request.node.name))}"
            (tmp_path / f"{module}.py").write_text(source)
            points.insert(0, EntryPoint(name, module, "metanet"))
        monkeypatch.syspath_prepend(tmp_path)
        loaded = Registry(points)
        monkeypatch.setattr(registry, "installed", lambda: loaded)

    return load


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import no_such_module", "'faulty'.*ModuleNotFoundError.*no_such_module"),
        ("raise SystemExit(3)", "'faulty'.*SystemExit"),
        (HOOK.format(hook="register_algoritms", name="mine"), "Did you mean 'register_algorithms'"),
        ("def register_algorithms(register): ...", "@metanet.hookimpl"),
        (HOOK.format(hook="register_algorithms", name="my-name"), "letters, digits and underscores"),
    ],
    ids=["import", "exit", "misspelt", "unmarked", "name"],
)
def test_a_faulty_plugin_is_named_and_the_others_work(load, source, message):
    with pytest.warns(PluginWarning, match=message):
        load(faulty=source)
    assert metanet.get("pso").particles == 20
    with pytest.raises(metanet.MetanetError, match=message):
        metanet.get("mine")


def test_neither_of_two_plugins_gets_a_name_that_both_claim(load):
    with pytest.warns(PluginWarning, match="both"):
        load(
            first=HOOK.format(hook="register_algorithms", name="mine"),
            second=HOOK.format(hook="register_algorithms", name="mine"),
        )
    with pytest.raises(metanet.MetanetError, match=r"both plugin 'second'.*plugin 'first'"):
        metanet.get("mine")


def test_specs_and_configured_optimizers_can_be_named(load):
    load(mine=HOOK.format(hook="register_algorithms", name="mine"))
    metanet.register_algorithm("pair", metanet.chain("mine", "gcpso"))
    metanet.register_algorithm("loop", "loop")
    assert str(metanet.get("mine(c1=1)")) == "pso(particles=7, c1=1)"
    assert str(metanet.get("pair", shares=[1, 3])) == "chain(pso(particles=7), gcpso, shares=[1, 3])"
    with pytest.raises(metanet.MetanetError, match="leads back to itself"):
        metanet.get("loop")
    with pytest.raises(metanet.MetanetError, match="taken"):
        metanet.register_algorithm("pso", "gcpso")

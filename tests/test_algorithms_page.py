import runpy
from pathlib import Path


def test_the_algorithm_reference_is_current():
    script = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "make_algorithms.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "Run: python docs/make_algorithms.py"


def test_every_setting_has_a_meaning():
    script = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "make_algorithms.py"))
    unexplained = [
        f"{name}.{field.name}"
        for name, kind in script["built_in"]().items()
        for field in script["settings_of"](kind)
        if field.name not in script["meanings"](kind)
    ]
    assert unexplained == []

"""Writing a new plugin: an installable package with a working algorithm, its entry point and its test."""

import importlib.util
import keyword
import re
from importlib.resources import files
from pathlib import Path
from string import Template

from metanet.core.naming import registry
from metanet.core.support.errors import MetanetError
from metanet.core.support.files import PathLike

_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "algorithm.py": "metanet_$name/__init__.py",
    "test.py": "tests/test_$name.py",
}
# `auto` is the training recipe, and metanet-opt is metanet's own distribution.
_RESERVED = ("auto", "opt")


def write_plugin(name: str, parent: PathLike = ".", hybrid: bool = False) -> Path:
    """Writes the package `metanet-NAME` in `parent`, and returns its folder. Nothing is ever overwritten."""
    if not re.fullmatch(r"[A-Za-z](\w{0,60}[A-Za-z0-9])?", name, re.ASCII) or keyword.iskeyword(name):
        raise MetanetError(
            f"{name!r} cannot name an algorithm, which has to parse in a spec. Use letters, digits and underscores, "
            "starting with a letter, as in my_search."
        )
    folder = Path(parent) / f"metanet-{name}"
    if folder.exists():
        raise MetanetError(f"{folder} already exists. Remove it, or choose another name.")
    if name.lower() in _RESERVED or name in registry.algorithms() or importlib.util.find_spec(f"metanet_{name}"):
        raise MetanetError(f"The name {name!r} is taken by metanet or an installed plugin. Choose another.")
    words = {"name": name, "Class": name.title().replace("_", "") + ("Hybrid" if hybrid else "Search")}
    for template, destination in _FILES.items():
        source = "hybrid.py" if hybrid and template == "algorithm.py" else template
        text = (files(__package__) / "templates" / f"{source}.template").read_text(encoding="utf-8")
        path = folder / Template(destination).substitute(words)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Template(text).substitute(words), encoding="utf-8")
    return folder

"""What a stranger does: install into a fresh environment, train, and write a plugin."""

import json
import os
import shutil
import subprocess
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def set_writable(folders, writable):
    for path in (path for folder in folders for path in (folder, *folder.rglob("*"))):
        mode = path.stat().st_mode
        path.chmod(mode | 0o200 if writable else mode & ~0o222)


@pytest.mark.install
def test_from_a_wheel_to_a_plugin_of_ones_own(tmp_path):
    home = tmp_path / "env"
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYTEST", "NUMBA"))
    }
    environment["XDG_CACHE_HOME"] = str(tmp_path / "cache")

    def run(program, *arguments):
        command = [shutil.which(program, path=home / ("Scripts" if os.name == "nt" else "bin")), *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def error_pct(spec, budget):
        printed = run("metanet", "train", "iris", "-a", spec, "--budget", budget, "--seed", 0, "--json")
        return json.loads(printed)["test"]["error_pct"]

    venv.create(home, with_pip=True)
    run("pip", "wheel", "--no-deps", "--wheel-dir", "dist", ROOT)
    run("pip", "install", "--no-compile", *(tmp_path / "dist").glob("*.whl"), "pytest")
    site = Path(run("python", "-c", "import metanet; print(metanet.__path__[0])").strip()).parent
    assert site.is_relative_to(home.resolve())

    packages = [folder for folder in site.glob("metanet*") if (folder / "__init__.py").exists()]
    set_writable(packages, False)
    try:
        assert error_pct("uabc", 200_000) < 15
        run("metanet", "new-plugin", "moth")
        run("pip", "install", "./metanet-moth")
        assert "moth" in run("metanet", "list")
        assert "keeps all 21 laws" in run("metanet", "check", "moth")
        assert "21 passed" in run("pytest", "metanet-moth")
        assert error_pct("moth", 20_000) < 15
        assert error_pct("chain(moth, lbfgs)", 4_000) < 15
    finally:
        set_writable(packages, True)

    run("pip", "uninstall", "--yes", "metanet-opt")
    run("pip", "install", f"git+{ROOT.as_uri()}")
    assert {"uabc", "moth"} <= set(run("metanet", "list").split())

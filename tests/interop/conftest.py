import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def tools():
    """chip_tools.py, which is a plain file so that the benchmarks can use it too."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("chip_tools.py"))))

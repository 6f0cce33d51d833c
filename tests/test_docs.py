"""Runs each page's `python` and `sh` blocks in order, in an empty folder."""

import re
import shlex
import sys
from pathlib import Path
from types import ModuleType

import pytest
from click.testing import CliRunner

from metanet.cli import main
from metanet.core.naming import registry
from metanet.core.support import limits

ROOT = Path(__file__).parents[1]
BLOCKS = {
    page.name: blocks
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if (blocks := re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M))
}


@pytest.mark.parametrize("page", BLOCKS)
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    request.addfinalizer(registry.installed.cache_clear)  # forgets the names that the page registers
    module = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", module)
    for language, code in BLOCKS[page]:
        if language == "python":
            for optional in re.findall(r"import (torch|onnxruntime)", code):
                pytest.importorskip(optional)
            exec(compile(code, page, "exec"), vars(module))
            continue
        for program, *arguments in (shlex.split(line, comments=True) for line in code.splitlines()):
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert (program, result.exit_code) == ("metanet", 0), result.output


def test_the_stated_limits_are_the_real_ones():
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    for name, value in vars(limits).items():
        if name.isupper() and not name.endswith("BYTES"):
            assert re.search(rf"(?<![\d,]){value:,}(?!,?\d)", page), name

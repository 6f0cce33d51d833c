"""numba's and NumPy's private names are used in one file, so that an upgrade can break only that one."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
INTERNALS = ROOT / "metanet" / "core" / "support" / "internals.py"

PRIVATE_PATH = re.compile(
    r"numba\.(core|cpython|np|misc|parfors|experimental\.function_type)\b"
    r"|(numpy|np)\.core\b"
    r"|(numba|numpy|np)(\.\w+)*\._[a-zA-Z]"
    r"|.*\.flags\.num$"
    r"|.*bit_generator\.__[gs]etstate__$"
)
# These are reached through objects or given as options, so no path shows whose they are.
PRIVATE_NAMES = {
    "_can_compile",
    "_get_wrapper_address",
    "_globals",
    "_implementation",
    "_nrt",
    "_numba_type_",
    "disable_compile",
    "get_compile_result",
    "get_overload",
    "no_cfunc_wrapper",
    "no_cpython_wrapper",
    "nopython_signatures",
    "targetctx",
    "targetoptions",
    "typing_context",
    "typingctx",
}


def names_in(node):
    match node:
        case ast.Import():
            return [alias.name for alias in node.names]
        case ast.ImportFrom():
            return [f"{node.module}.{alias.name}" for alias in node.names]
        case ast.Attribute():
            return [ast.unparse(node), node.attr]
        case ast.keyword(arg=str(name)) | ast.FunctionDef(name=name) | ast.Constant(value=str(name)):
            return [name]
    return []


def private_names(code):
    names = {name for node in ast.walk(ast.parse(code)) for name in names_in(node)}
    return sorted(name for name in names if name in PRIVATE_NAMES or PRIVATE_PATH.match(name))


def test_no_other_file_uses_a_private_name():
    files = [file for folder in ("metanet", "plugins", "problems") for file in (ROOT / folder).rglob("*.py")]
    users = {file: names for file in files if (names := private_names(file.read_text(encoding="utf-8")))}
    assert users.pop(INTERNALS)
    assert not users, f"Move these to {INTERNALS.name}: {users}"


@pytest.mark.parametrize(
    "code",
    [
        "from numba.core import cgutils",
        "from numba import core",
        "import numba.cpython.unsafe.numbers",
        "from numba.extending import _Intrinsic",
        "numba.core.event.register",
        "np._core.umath",
        "function.typingctx.refresh()",
        "getattr(function, 'targetoptions', {})",
        "njit(_nrt=False)",
        "def _numba_type_(self): ...",
        "x.flags.num",
        "rng.bit_generator.__setstate__(state)",
    ],
)
def test_a_private_name_is_noticed(code):
    assert private_names(code)


def test_public_names_pass():
    assert not private_names("from numba.extending import intrinsic; np.__version__, np.corrcoef, x.flags.writeable")


def test_the_numpy_part_does_not_import_numba():
    code = """
import sys, numpy as np
from metanet.core.support import internals
rng = np.random.default_rng(0)
internals.restore_generator(rng, rng.bit_generator.state, rng.bit_generator.seed_seq)
internals.array_kind(np.zeros(1)), internals.without_dispatch(np.sum), internals.options_of(abs)
print(*sys.modules)
"""
    assert "numba" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()

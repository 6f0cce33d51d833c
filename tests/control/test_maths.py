"""Each compiled function against NumPy in float64."""

import ctypes

import numpy as np
import pytest

from metanet.control.fused.machine_code import LANES, compile_program
from metanet.control.fused.maths import FUNCTIONS
from metanet.control.fused.symbols import Program
from metanet.network.kernels.layout import slots

TWO = {name for name in [*FUNCTIONS, "copysign"] if getattr(getattr(np, name), "nin", 1) == 2}
SPECIAL = [0.0, 1.0, -1.0, 2.0, -3.0, 0.5, np.nan]


def run(functions, a, b):
    program = Program()
    inputs = program.load(1), program.load(2)
    for slot, function in enumerate(functions, 3):
        program.store(slot, function(*inputs))
    call = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)(compile_program(tuple(program.instructions)))
    memory, results = slots(3 + len(functions)).reshape(-1, LANES), []
    for start in range(0, len(a), LANES):
        memory[1:3] = [np.resize(values[start : start + LANES], LANES) for values in (a, b)]
        call(memory.ctypes.data)
        results.append(memory[3 : 3 + len(functions)].copy())
    return np.hstack(results)[:, : len(a)]


def test_every_function_agrees_with_numpy():
    rng = np.random.default_rng(0)
    a, b = (rng.normal(size=(2, 3000)) * 10 ** rng.uniform(-3, 1.2, (2, 3000))).astype(np.float32).astype(float)
    a[:49], b[:49] = np.repeat(SPECIAL, 7), np.tile(SPECIAL, 7)
    names = sorted({*FUNCTIONS, "sqrt", "floor", "ceil", "rint", "trunc", "absolute", "copysign"} - {"clip"})
    functions = {name: (lambda x, y, name=name: getattr(np, name)(*(x, y)[: 1 + (name in TWO)])) for name in names}
    functions |= {f"** {n}": (lambda x, y, n=n: x**n) for n in (0, 1, 2, 3, 7, -1, -2, 0.5, 1.5, -0.5, 0.3)}
    functions |= {
        "round": lambda x, y: np.round(x) + (x > y).astype(float),
        "clip": lambda x, y: np.clip(x, -1, 2),
        "2 **": lambda x, y: 2**x,
    }
    with np.errstate(all="ignore"):
        for (name, function), got in zip(functions.items(), run(list(functions.values()), a, b), strict=True):
            expected = np.asarray(function(a, b), float)
            fits = ~((np.abs(expected) > 1e37) & np.isfinite(expected)) & ~((name == "tan") & (np.abs(expected) > 50))
            tolerance = 3e-5 if "power" in name or name == "tan" else 3e-6
            np.testing.assert_allclose(got[fits], expected[fits], rtol=tolerance, atol=2e-6, err_msg=name)


@pytest.mark.parametrize("function", [np.exp, np.log, np.tanh])
def test_the_ends_of_the_range(function):
    x = np.array([-np.inf, -1e30, -200, -80, 1e-30, 80, 1e30, np.inf])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(run([lambda a, _: function(a)], x, x)[0], function(x), rtol=1e-5, atol=1e-37)

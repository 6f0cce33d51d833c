"""The matrix products are shaped for the processor's registers. Both shapes compile anywhere, so both are tested."""

import runpy

import numba
import numpy as np
import pytest

from metanet.network.kernels import lanes, products
from metanet.network.kernels.layout import slots


@pytest.mark.parametrize("wide", [False, True])
def test_both_register_widths_agree_with_numpy(monkeypatch, wide):
    monkeypatch.setattr(lanes, "WIDE_REGISTERS", wide)
    shaped = runpy.run_path(products.__file__)
    weighted_sums, cross_sums, block = shaped["weighted_sums"], shaped["cross_sums"], shaped["BLOCK"]
    assert block == (4 if wide else 3)
    rng, signal = np.random.default_rng(0), slots(2, 8)
    signal[:] = rng.normal(size=signal.shape)
    weights, used = rng.normal(size=(13, 9)).astype(np.float32), np.array([0, 2, 3, 7], np.int32)

    forward = numba.njit(lambda x, used, w, units, out: weighted_sums(x, used, 4, w, w + 32, 9, 1, units, out))
    for units in range(1, 14):
        out = slots(13)
        forward(signal.ctypes.data, used.ctypes.data, weights.ctypes.data, units, out.ctypes.data)
        expected = weights[:units, used] @ signal[0, used].astype(float) + weights[:units, 8:]
        np.testing.assert_allclose(out[:units], expected, atol=1e-5)
        assert not out[units:].any()

    out, step = np.empty((block, block), np.float32), signal.strides[0]
    backward = numba.njit(lambda a, b, out: cross_sums(a, step, b, step, 2, out))
    backward(signal.ctypes.data, signal[0, 4].ctypes.data, out.ctypes.data)
    np.testing.assert_allclose(out, np.einsum("tar,tbr->ab", signal[:, :block], signal[:, 4 : 4 + block]), atol=1e-4)

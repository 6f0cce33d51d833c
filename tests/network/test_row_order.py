import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from metanet.data.dataset import Split
from metanet.network.kernels.row_order import row_order


@given(rows=st.integers(1, 200), classes=st.integers(1, 20), density=st.floats(0, 1))
def test_every_row_gets_one_place(rows, classes, density):
    rng = np.random.default_rng(rows)
    split = Split((rng.random((rows, 9)) < density).astype(np.float32), rng.integers(classes, size=rows))
    assert sorted(row_order(split)) == list(range(rows))


def test_rows_with_the_same_zeros_share_a_tile_where_classes_are_small():
    rng = np.random.default_rng(0)
    x = np.eye(4, dtype=np.float32)[rng.permutation(128) % 4]
    tiles = x[row_order(Split(x, np.arange(128) % 16))].reshape(4, 32, 4)
    assert tiles.any(axis=1).sum() == 4

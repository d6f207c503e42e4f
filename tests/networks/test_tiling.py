import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from allsharp.base.workers import Workers
from allsharp.networks.manifest import Manifest
from allsharp.networks.tiling import run_tiled


def tiled(run, shape, overlap=16):
    with Workers(2) as workers:
        return run_tiled(run, shape, Manifest("test", 1, tile=32, overlap=overlap), workers)


@given(st.integers(1, 100), st.integers(1, 100), st.integers(0, 16))
def test_every_pixel_has_a_total_weight_of_one(height, width, overlap):
    planes = np.random.default_rng(0).random((2, height, width), np.float32)
    joined = tiled(lambda tile: planes[:, *tile.slices], (height, width), overlap)
    np.testing.assert_allclose(joined, planes, atol=1e-6)


def test_tiles_that_disagree_fade_into_each_other():
    joined = tiled(lambda tile: np.full((1, *tile.shape), tile.left / 16, np.float32), (8, 64))
    assert joined.max() == 2
    assert np.abs(np.diff(joined)).max() <= 1 / 8


def test_the_borders_of_inner_tiles_are_not_used():
    def spoilt_border(tile):
        return np.pad(
            np.zeros((1, 24, 24), np.float32), [(0, 0), (4, 4), (4, 4)], constant_values=1
        )

    assert not tiled(spoilt_border, (64, 80))[:, 4:-4, 4:-4].any()

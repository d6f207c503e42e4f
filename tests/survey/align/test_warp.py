import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import motion

from allsharp.base.lanes import LANES, aligned_zeros, whole_lanes
from allsharp.survey.align import geometry, warp

SHAPE = 90, 120
transforms = st.builds(
    lambda matrix, tilt: matrix @ np.array([[1, 0, 0], [0, 1, 0], [tilt, -tilt, 1]]),
    st.builds(motion, st.floats(-9, 9), st.floats(-9, 9), st.floats(0.8, 1.25), st.floats(-20, 20)),
    st.floats(-3e-4, 3e-4),
)


def waves(x, y):
    return 100 + 40 * np.sin(0.5 * x + 0.2 * y) + 30 * np.cos(0.45 * y - 0.1 * x)


def warped(pixels, matrix, gains=(1.0,), white=np.inf):
    planes = aligned_zeros(len(gains), SHAPE[0], whole_lanes(SHAPE[1]) + LANES)
    warp.sample(warp.sampler(pixels, matrix, gains, white), 0, 0, *SHAPE, planes)
    return planes[..., : SHAPE[1]]


@given(transforms)
def test_a_smooth_picture_is_sampled_where_the_transform_points(matrix):
    y, x = np.indices(SHAPE)
    u, v = geometry.apply(matrix, np.column_stack((x.ravel(), y.ravel()))).T.reshape(2, *SHAPE)
    result = warped(waves(x, y).astype(np.float32)[..., None], matrix)[0]
    inside = (np.minimum(u, v) > 5) & (u < SHAPE[1] - 6) & (v < SHAPE[0] - 6)
    assert np.isfinite(result).all()
    assert np.abs(result - waves(u, v))[inside].max(initial=0) < 0.4


def test_a_whole_pixel_shift_copies_and_repeats_the_edges():
    pixels = np.random.default_rng(0).integers(0, 256, (*SHAPE, 3), np.uint8)
    expected = np.pad(pixels, ((2, 0), (0, 3), (0, 0)), "edge")[: SHAPE[0], 3:]
    result = warped(pixels, geometry.shift(3, -2), (1.0,) * 3)
    assert np.array_equal(result.transpose(1, 2, 0), expected)


def test_a_gain_below_one_keeps_blown_highlights_white():
    for colour, expected in ((255, 255), ((200, 240, 255), (160, 192, 204))):  # and paints no neon
        pixels = np.full((*SHAPE, 3), colour, np.uint8)
        assert warped(pixels, np.eye(3), (0.8,) * 3, 255.0)[:, 0, 0] == pytest.approx(expected)


@given(st.lists(transforms, min_size=1, max_size=4))
def test_the_common_area_is_inside_every_frame(matrices):
    area = geometry.covered(
        np.vstack([geometry.edges(m, (160, 208)) for m in matrices]), (160, 208)
    )
    corners = geometry.corners(area.shape) + np.array([area.left, area.top])
    assert area.height * area.width > 0.2 * 160 * 208
    for matrix in matrices:
        moved = geometry.apply(matrix, corners)
        assert (moved > -0.501).all()
        assert (moved < (207.501, 159.501)).all()

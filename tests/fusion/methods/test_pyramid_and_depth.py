import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import motion, psnr, sweep, texture

import allsharp
from allsharp.base.workers import Workers
from allsharp.fusion import regions
from allsharp.fusion.aligned import as_they_are
from allsharp.fusion.methods import table

SHARP = texture()
FRAMES = sweep(SHARP)
methods = pytest.mark.parametrize("method", ["auto", "pyramid", "depth"])


@methods
def test_the_result_is_far_sharper_than_any_frame_and_knows_its_depth(method):
    result = allsharp.stack(FRAMES, method=method)
    assert psnr(result.image, SHARP) > max(psnr(frame, SHARP) for frame in FRAMES) + 12
    assert np.median(np.abs(result.depth - np.arange(208) * 5 // 208)) < 0.15
    assert np.median(result.confidence) > 0.5


@methods
@given(st.integers(1, 230), st.integers(1, 600), st.integers(1, 3))
def test_identical_frames_of_any_size_come_back_exactly(method, height, width, count):
    frame = np.random.default_rng(width).integers(0, 256, (height, width, 3), np.uint8)
    assert np.array_equal(allsharp.stack([frame] * count, method=method).image, frame)


@methods
def test_the_picture_does_not_depend_on_the_threads(method):
    frames = sweep(texture((300, 560)), 4, motions=[motion(i, 0, 1 + 0.01 * i) for i in range(4)])
    one, three = (allsharp.stack(frames.astype("f4"), method=method, threads=n) for n in (1, 3))
    assert np.array_equal(one.image, three.image)
    assert np.array_equal(one.depth, three.depth)


@methods
def test_regions_join_without_a_seam(method):
    with Workers(2) as workers:
        stack = as_they_are(sweep(texture((70, 2600)), 3), workers)
        plan = table.create(method).plan(stack)
        parts = regions.split(plan, stack.shape, working_bytes=1)
        whole = regions.run(plan, stack, regions.split(plan, stack.shape), None)
        joined = regions.run(plan, stack, parts, None)
    assert len(parts) > 2
    assert np.abs(joined.image - whole.image.astype(int)).max() <= 1
    assert joined.depth == pytest.approx(whole.depth, abs=0.01)


@methods
@pytest.mark.parametrize(
    ("dtype", "factor", "offset"),
    [("u2", 257, 0), ("u2", 1, 0), ("f4", 1e-9, 0), ("f4", 1e20, -1e22), ("i2", 100, -12000)],
)
def test_any_range_of_values_fuses_alike(method, dtype, factor, offset):
    frames = (FRAMES[..., 1] * float(factor) + offset).astype(dtype)
    image = allsharp.stack(frames, method=method).image
    assert image.dtype == dtype
    assert psnr((np.float64(image) - offset) / factor, SHARP[..., 1]) > 36


@methods
def test_one_decision_serves_all_channels(method):
    frames = FRAMES.copy()
    frames[..., 0] = np.arange(5)[:, None, None] * 40 + 40  # flat, and names its frame
    red = allsharp.fuse(frames, method=method).image[..., 0]
    # The network takes such a difference between frames for a veil, and lifts some of it.
    within = 35 if method == "auto" else 15
    assert red[:, 21::42].mean(axis=0) == pytest.approx([40, 80, 120, 160, 200], abs=within)


@pytest.mark.parametrize("method", ["auto", "pyramid"])
def test_frames_are_averaged_where_none_has_detail(method):
    frames = np.random.default_rng(0).normal(128, 6, (16, 96, 96, 3)).round().astype(np.uint8)
    assert allsharp.fuse(frames, method=method).image.std() < 6 / 4 * 1.25


def test_depth_copies_source_pixels():
    image = allsharp.stack(FRAMES, method="depth").image
    assert (image == FRAMES).all(axis=3).any(axis=0).mean() > 0.85


@methods
def test_without_cropping_the_borders_come_from_frames_that_show_them(method):
    motions = [motion(7.3 * (i - 2), -4.2 * (i - 2)) for i in range(5)]
    frames = sweep(SHARP, motions=motions)
    image = allsharp.stack(frames, method=method, crop=False).image
    assert image.shape == SHARP.shape
    for border in (np.s_[:8], np.s_[-8:], np.s_[:, :12], np.s_[:, -12:]):
        assert psnr(image[border], SHARP[border]) > psnr(frames[2][border], SHARP[border]) - 0.2


@methods
def test_alpha_is_kept_and_what_it_hides_has_no_effect(method):
    alpha = cv2.circle(np.zeros((160, 208), np.uint8), (104, 80), 70, 255, -1)[..., None]
    rng = np.random.default_rng(0)
    results = [
        allsharp.stack(
            [np.dstack((np.where(alpha, f, hidden()), alpha)) for f in FRAMES], method=method
        )
        for hidden in (lambda: np.uint8(0), lambda: rng.integers(0, 256, SHARP.shape, np.uint8))
    ]
    assert np.array_equal(results[0].image, results[1].image)
    assert np.array_equal(results[0].image[..., 3:], alpha)

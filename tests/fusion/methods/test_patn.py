import subprocess
import sys
import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import allsharp
from allsharp.base.workers import Workers
from allsharp.errors import InputError
from allsharp.fusion import regions
from allsharp.fusion.aligned import as_they_are
from allsharp.fusion.methods.patn import maps
from allsharp.fusion.methods.patn import method as patn
from allsharp.fusion.methods.patn.blend import blend
from allsharp.fusion.methods.patn.decision import without_specks
from allsharp.tiles import Region


@pytest.fixture(scope="module")
def judge():
    return patn.Patn().judge()


def banded(count, shape=(101, 180), grain=2):
    """Frames that are each sharp in one upright band, the truth, and each column's band."""
    coarse = np.random.default_rng(0).integers(30, 226, (shape[0] // grain, shape[1] // grain, 3))
    truth = cv2.resize(coarse.astype(np.uint8), shape[::-1])
    bands = np.arange(shape[1]) * count // shape[1]
    blurs = [truth, *(cv2.GaussianBlur(truth, (0, 0), grain * 0.6 * n) for n in range(1, count))]
    frames = [
        np.stack([blurs[abs(band - n)][:, x] for x, band in enumerate(bands)], axis=1)
        for n in range(count)
    ]
    return np.stack(frames), truth, bands


def fused(frames, **options):
    return allsharp.stack(frames, method="patn", align="none", exposure="none", **options)


def psnr(one, other):
    return 10 * np.log10(255**2 / (np.square(one.astype(float) - other).mean() + 1e-9))


@pytest.mark.parametrize("count", [2, 6])
def test_each_band_comes_unblurred_from_its_frame(count):
    frames, truth, bands = banded(count)
    result = fused(frames)
    assert psnr(result.image, truth) > 36
    assert (result.image == truth).mean() > 0.75
    assert (result.depth == bands).mean() > 0.93


def test_order_and_threads_do_not_matter():
    frames, _, _ = banded(5)
    forward = fused(frames, threads=1).image
    np.testing.assert_array_equal(fused(frames, threads=3).image, forward)
    np.testing.assert_array_equal(fused(frames[::-1]).depth, 4 - fused(frames).depth)
    np.testing.assert_allclose(fused(frames[::-1]).image, forward, atol=1)
    np.testing.assert_array_equal(fused(frames[[0, 4]]).image, fused(frames[[4, 0]]).image)


def test_sixteen_bits_keep_their_precision():
    frames, truth, _ = banded(2)
    image = fused(frames.astype(np.uint16) * 256 + 77).image
    assert image.dtype == np.uint16
    assert (image == truth.astype(np.uint16) * 256 + 77).mean() > 0.9


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([1, 3]), st.integers(1, 3))
def test_identical_frames_come_back_exactly(judge, height, width, channels, count):
    picture = np.random.default_rng(0).integers(0, 256, (height, width, channels), np.uint8)
    with Workers(1) as workers:
        stack = as_they_are(np.stack([picture] * count), workers)
        image = patn.plan_with(judge, stack, consistency=True).fuse(stack).image
    np.testing.assert_array_equal(image, picture)


def test_tiles_do_not_change_the_picture(judge):
    frames, _, _ = banded(2, (150, 460))
    in_tiles = replace(judge, manifest=replace(judge.manifest, tile=224))
    with Workers(2) as workers:
        stack = as_they_are(frames, workers)
        whole, tiled = (
            patn.plan_with(one, stack, consistency=False).fuse(stack) for one in (judge, in_tiles)
        )
    assert np.abs(whole.confidence - tiled.confidence).mean() < 0.01
    assert psnr(whole.image, tiled.image) > 50


def test_the_picture_does_not_depend_on_the_regions(judge, monkeypatch):
    monkeypatch.setattr(maps, "PIECE", 128)
    frames, _, _ = banded(3, (130, 420))
    # Frames that differ in tone where none is sharp show any change in the decision.
    frames[:, :60] = np.random.default_rng(0).normal(
        np.reshape((100, 130, 115), (3, 1, 1, 1)), 1, (3, 60, 420, 3)
    )
    in_tiles = replace(judge, manifest=replace(judge.manifest, tile=224))

    def fused_in(height, width):
        plan = patn.plan_with(in_tiles, stack, consistency=True)
        return regions.run(plan, stack, list(Region(0, 0, 130, 420).tiles(height, width)), None)

    with Workers(1) as workers:
        stack = as_they_are(frames, workers)
        whole, parts = fused_in(130, 420), fused_in(64, 96)
    np.testing.assert_array_equal(parts.depth, whole.depth)
    np.testing.assert_allclose(parts.image, whole.image, atol=1)


def test_a_large_job_is_decided_smaller_and_blended_at_full_size(monkeypatch):
    monkeypatch.setattr(patn, "_AMPLE", 0)
    frames, truth, _ = banded(3, (203, 301), grain=4)
    with Workers(2) as workers:
        stack = as_they_are(frames, workers)
        plan = patn.Patn().plan(stack)
        image = plan.fuse(stack).image
    assert plan.map_step > 1
    assert psnr(image, truth) > 35
    assert (image == truth).mean() > 0.8


def test_memory_does_not_grow_with_the_frames():
    frames, _, _ = banded(2)

    def peak(count):
        tracemalloc.start()
        fused([frames[n % 2] for n in range(count)], threads=1)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(2)
    assert peak(24) < 1.3 * peak(4)


def test_a_frame_never_wins_where_it_shows_nothing():
    _, truth, _ = banded(2, (120, 240))
    soft = cv2.GaussianBlur(truth, (0, 0), 1.2)
    result = allsharp.stack([soft[:, :220], truth[:, 20:]], method="patn", crop=False, reference=0)
    np.testing.assert_allclose(result.image[:, :18], soft[:, :18], atol=1)
    assert result.depth[10:-10, 30:].mean() > 0.98


def test_a_cut_through_a_plain_backdrop_does_not_show():
    frames = np.stack([np.full((40, 120, 1), tone, np.uint8) for tone in (100, 120)])
    winners, nothing = np.tile(np.arange(120) // 60, (40, 1)), np.zeros((40, 120), np.float32)
    with Workers(1) as workers:
        stack = as_they_are(frames, workers)
        row = blend(stack, winners, nothing, step=1)[20, :, 0].astype(int)
    assert (row[0], row[-1]) == (100, 120)
    assert np.diff(row).max() <= 2


def test_the_check_removes_doubtful_specks_and_keeps_clear_details():
    preference = np.full((100, 100), -0.8, np.float32)
    preference[:, 50:] = 0.8
    preference[10:25, 10:25] = 0.1
    preference[15:18, 15:18] = -0.1
    preference[10:25, 70:85] = -0.1
    preference[60:75, 10:25] = 1
    expected = np.zeros((100, 100), bool)
    expected[:, 50:] = expected[60:75, 10:25] = True
    np.testing.assert_array_equal(without_specks(preference), expected)
    np.testing.assert_array_equal(without_specks(-preference), ~expected)


def test_the_check_can_be_turned_off():
    noise = np.random.default_rng(0).integers(0, 256, (2, 90, 90), np.uint8)
    on, off = (fused(noise, consistency=check).depth.astype(np.uint8) for check in (True, False))
    assert cv2.connectedComponents(on)[0] < cv2.connectedComponents(off)[0]


def test_bad_weights_are_refused_before_any_work(tmp_path):
    with pytest.raises(InputError, match=r"absent\.onnx"):
        patn.Patn(weights=tmp_path / "absent.onnx")


def test_it_needs_no_pytorch():
    script = "import sys, allsharp.fusion.methods.patn.method as p; "
    script += "p.Patn().judge(); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"

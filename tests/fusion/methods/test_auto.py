import cv2
import numpy as np
import pytest
from scenes import psnr, texture

import allsharp
from allsharp.simulate import simulate


def gain_over_pyramid(frames, truth):
    auto, pyramid = (allsharp.fuse(frames, method=m).image for m in ("auto", "pyramid"))
    return psnr(auto, truth) - psnr(pyramid, truth)


@pytest.mark.parametrize(("kind", "least"), [("occluders", 0.7), ("hairs", 0.7), ("glints", 3)])
def test_depth_edges_hairs_and_highlights_beat_the_pyramid(kind, least):
    scene = simulate(kind, seed=5, size=128, tolerance=0.5)
    assert gain_over_pyramid(scene.frames, scene.truth) > least


def test_a_large_picture_gains_as_much_as_a_small_one():
    scene = simulate("hairs", seed=5, size=128, frames=8, tolerance=0.5)
    wide = [
        np.pad(a, [(0, 0)] * (a.ndim - 2) + [(0, 896), (0, 0)], "symmetric")
        for a in (scene.frames, scene.truth)
    ]
    assert gain_over_pyramid(*wide) == pytest.approx(
        gain_over_pyramid(scene.frames, scene.truth), abs=0.3
    )


def test_no_pattern_is_found_in_pure_noise():
    frames = np.random.default_rng(0).normal(128, 8, (12, 128, 128, 3)).round().astype(np.uint8)
    image = np.float32(allsharp.fuse(frames).image)
    assert image.mean() == pytest.approx(128, abs=0.3)
    assert image.std() < 1.1 * frames.mean(axis=0).std()
    assert cv2.blur(image, (9, 9)).std() < 1.5 * cv2.blur(frames.mean(axis=0), (9, 9)).std()


def test_noise_falls_as_the_stack_deepens():
    frames = np.random.default_rng(0).normal(128, 8, (32, 64, 64, 3)).round().astype(np.uint8)
    few, many = (allsharp.fuse(frames[:count]).image.std() for count in (4, 32))
    assert many < min(0.7 * few, frames.mean(axis=0).std())


def test_flat_frames_give_a_flat_picture():
    frames = np.array([np.full((90, 120, 3), value, np.uint8) for value in (99, 100, 101)])
    assert np.unique(allsharp.fuse(frames).image).tolist() == [100]


def test_fine_text_is_that_of_the_sharp_frame():
    page = np.full((96, 256), 235, np.uint8)
    for row in range(12, 96, 12):
        cv2.putText(page, "Coleoptera 0138 6B8 rn m Il1 ce", (2, row), 0, 0.4, 20, 1, cv2.LINE_AA)
    frames = [cv2.GaussianBlur(page, (0, 0), abs(d)) if d else page for d in range(-3, 4)]
    image = allsharp.fuse(frames).image
    assert psnr(image, page) > 35
    assert np.array_equal(
        image[np.abs(page - 128.0) > 40] > 128, page[np.abs(page - 128.0) > 40] > 128
    )


@pytest.mark.parametrize("dtype", ["u2", "i2", "i4", "f2", "f4", "f8"])
def test_identical_frames_of_any_type_come_back_exactly(dtype):
    frame = (texture((50, 71)) * 101.7).astype(dtype)
    assert np.array_equal(allsharp.stack([frame] * 3).image, frame)


def test_nothing_clips_that_was_not_clipped():
    sharp = np.where(texture() > 120, 250, 4).astype(np.uint8)
    frames = [cv2.GaussianBlur(sharp, (0, 0), sigma) for sigma in (0.4, 1.5, 3, 5)]
    image = allsharp.fuse(frames).image
    assert (image.min() > 0, image.max() < 255) == (True, True)


def test_values_far_above_those_surveyed_are_not_cut_off():
    frames = np.tile(texture()[..., 0].astype(np.uint16), (16, 1, 1))
    frames[0, 70:80, 100:110] = 50_000
    assert allsharp.fuse(frames).image[75, 105] > 40_000

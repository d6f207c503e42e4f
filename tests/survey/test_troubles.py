"""The troubles of real shoots give the right picture."""

import cv2
import numpy as np
import pytest
from scenes import motion, psnr, sweep, texture

import allsharp
from allsharp.base.workers import Workers
from allsharp.simulate import Camera, scenes
from allsharp.simulate.shoot import Shoot, Troubles
from allsharp.survey.screen import hot_pixels
from allsharp.survey.screen.signal import Signal

SHARP = texture((192, 256))
STILL = sweep(SHARP, 8)
Y, X = np.indices(SHARP.shape[:2], np.float32)


def kinds(result):
    return [action.kind for action in result.alignment.actions]


def discs(ground, colour):
    def build(rng, size, *_):
        layers = []
        for depth, (x, y) in zip((0.1, 0.6), ((80, 90), (170, 110)), strict=True):
            cover = (45.5 + 2 * np.sin(X / 3) - np.hypot(X - x, Y - y)).clip(0, 1)
            layers.append(scenes.surface(colour(x), np.full(size, depth, np.float32), cover))
        return [*layers, scenes.surface(ground, np.ones(size, np.float32))]

    return build


def shoot(scene, **troubles):
    camera = Camera(frames=9, blur=1.6, tolerance=0.8, softness=0.4)
    return Shoot(scene, camera, Troubles(**troubles), size=SHARP.shape[:2], seed=1)


def test_blur_that_eats_into_an_outline_is_no_motion():
    even = np.ones_like(SHARP, np.float32)
    shot = shoot(discs(1.8 * even, lambda x: even * np.float32((0.1, 0.02, x / 900))))
    result = allsharp.stack(shot.frames)
    assert (result.alignment.model, result.alignment.fields) == ("none", {})
    assert psnr(result.image, shot.truth) > 38


@pytest.fixture(scope="module")
def windy():
    def light(seed):
        return np.float32(texture(SHARP.shape[:2], seed) / 255) ** 2

    return shoot(discs(0.2 * light(1), lambda x: 0.4 + 0.5 * light(x)), sway=32)


def test_what_sways_comes_whole_and_beats_every_frame(windy, tmp_path):
    result = allsharp.stack(windy.frames, crop=False)
    doubled = allsharp.stack(windy.frames, crop=False, local="off")
    others = (*windy.frames, doubled.image)
    assert psnr(result.image, windy.truth) > max(psnr(each, windy.truth) for each in others) + 2
    result.alignment.save(tmp_path / "a.json")
    again = allsharp.fuse(windy.frames, allsharp.Alignment.load(tmp_path / "a.json"), crop=False)
    assert np.array_equal(again.image, result.image)


def test_skipping_where_a_frame_stays_out_changes_nothing():
    frames = sweep(texture((128, 2400)), 3)
    alignment = allsharp.stack(frames, align="none").alignment
    thirds = np.arange(300) // 100 == np.arange(3)[:, None, None] * np.ones((1, 16, 1))
    # A trace that is too faint to count keeps the tiles from being skipped.
    skipping, thorough = (
        allsharp.fuse(
            frames, alignment.treated(dict(enumerate(masks)), "allowed"), method="pyramid"
        )
        for masks in (thirds, np.maximum(thirds, 1e-6))
    )
    assert np.array_equal(skipping.image, thorough.image)
    assert psnr(skipping.image, texture((128, 2400))) > 35


@pytest.mark.parametrize("gains", [0.6 + X / 500, 1 + 0.12 * np.sin(Y / 9)], ids=["flash", "led"])
def test_light_that_varies_across_a_frame_is_evened_out(gains):
    frames = STILL * 0.8
    frames[2] *= gains[..., None]
    result, even = (allsharp.stack(np.uint8(each)) for each in (frames, STILL * 0.8))
    assert psnr(result.image, even.image) > 40
    assert not even.alignment.treatments


def test_the_grain_of_a_noisier_frame_is_no_detail():
    frames = sweep(SHARP * 0.4 + 70, 3).astype(float)
    frames[0] += np.random.default_rng(0).normal(0, 12, SHARP.shape)
    result = allsharp.stack(frames.clip(0, 255).astype(np.uint8))
    assert "noise" in kinds(result)
    assert psnr(result.image[:, 140:], (SHARP * 0.4 + 70)[:, 140:]) > 35


def test_black_borders_are_cropped_away():
    frames = STILL.copy()
    for number, frame in enumerate(frames):
        frame[: 2 * number + 1], frame[:, 256 - 16 + 2 * number :] = 0, 0
    result = allsharp.stack(frames)
    canvas = result.sources.survey.canvas
    assert 15 <= canvas.top < 20
    assert psnr(result.image, SHARP[canvas.slices]) > 33


def test_a_burnt_in_bar_comes_once():
    frames = sweep(SHARP * 0.5, 8, motions=[motion(2 * n, 1.5 * n) for n in range(8)])
    frames[:, 150:154, 120:200] = 255
    result = allsharp.stack(frames)
    assert "overlay" in kinds(result)
    assert np.sum(result.image.min(axis=2) > 200) == pytest.approx(4 * 80, rel=0.1)


def test_the_cameras_own_composite_is_left_out_and_a_sharp_last_frame_is_not():
    composite = np.uint8(SHARP.clip(0, 255))
    assert kinds(allsharp.stack([*STILL, composite])) == ["composite"]
    nearing = [cv2.GaussianBlur(composite, (0, 0), sigma) for sigma in (4, 3, 2, 1)]
    assert kinds(allsharp.stack([*nearing, composite])) == []


def test_the_spread_and_wandering_hot_pixels_of_a_phone_are_filled_in():
    frames = sweep(SHARP * 0.1 + 100, 8, motions=[motion(2 * n, n) for n in range(8)])
    spotted = frames.copy()
    for number, frame in enumerate(spotted):
        frame[90:93, 120 + number % 2 : 123 + number % 2] += 35
    result, clean = allsharp.stack(spotted), allsharp.stack(frames)
    assert "hot pixels" in kinds(result)
    assert np.abs(result.image.astype(int) - clean.image)[70:110, 100:140].max() < 15


@pytest.mark.parametrize(("texture_depth", "specks"), [(0, 1), (150, 0)])
def test_glints_that_meet_by_chance_on_a_rough_subject_are_no_hot_pixel(texture_depth, specks):
    frames = np.uint8(180 - texture_depth * np.random.default_rng(0).random((3, 21, 21, 3)))
    frames[:, 10, 10] = 255
    readers, signal = [frame.copy for frame in frames], Signal(0, 255, 1, 1, 0, 255)
    found = hot_pixels.confirm(np.array([[10, 10]]), readers, np.array([9.0]), signal, Workers(1))
    assert found[1] == specks


def test_a_blurred_backdrop_that_moves_is_blended():
    backdrop = 128 + 90 * np.sin((X + 14 * np.arange(3)[:, None, None]) / 25)
    frames = sweep(SHARP, 3)
    frames[:, :70] = backdrop[:, :70, :, None]
    assert "moving" not in kinds(allsharp.stack(frames))

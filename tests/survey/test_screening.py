import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import motion, psnr, sweep, texture

import allsharp
from allsharp.survey.align.sensor import Blemishes
from allsharp.survey.screen.order import focus_order

SHARP = texture()
STILL = sweep(SHARP, 8)
MOTIONS = [motion(2.0 * (i - 4), -1.0 * (i - 4)) for i in range(8)]
DRIFTING = sweep(SHARP, 8, motions=MOTIONS)
Y, X = np.indices(SHARP.shape[:2], np.float32)


def stack(frames, **options):
    return allsharp.stack(frames, method="pyramid", **options)


def kinds(result):
    return [action.kind for action in result.alignment.actions]


def truth(result):
    crop = result.report["crop"]
    return SHARP[crop["top"] :, crop["left"] :][: crop["height"], : crop["width"]]


def bent(frames):
    """A round part moves a little further in each frame."""
    part = np.exp(-((np.hypot(X - 104, Y - 80) / 45) ** 4))
    maps = ((X + part * 1.5 * (i - len(frames) // 2), Y) for i in range(len(frames)))
    return np.array(
        [cv2.remap(f, *m, cv2.INTER_LANCZOS4) for f, m in zip(frames, maps, strict=True)]
    )


@pytest.mark.parametrize("frames", [STILL, DRIFTING, STILL[::-1]])
def test_a_clean_stack_is_left_as_it_is(frames):
    result = stack(frames)
    assert result.notices == ()
    assert np.array_equal(result.image, stack(frames, screen="off", local="off").image)


@pytest.mark.parametrize("align", ["auto", "none"])
def test_strays_are_left_out_by_name_and_depth_keeps_the_original_indices(align):
    stranger = texture(seed=5).astype(np.uint8)
    frames = [stranger, *STILL[:4], np.ones_like(stranger), *STILL[4:]]
    result, clean = stack(frames, align=align), stack(STILL, align=align)
    assert kinds(result) == ["unrelated", "black"]
    assert [text.partition(":")[0] for text in result.notices] == ["frame 0", "frame 5"]
    assert np.array_equal(result.image, clean.image)
    assert np.median(result.depth[:, 30:48]) == pytest.approx(2, abs=0.2)
    assert np.median(result.depth[:, 160:178]) == pytest.approx(8, abs=0.2)
    assert len(stack(frames, screen="off").sources) == len(allsharp.fuse(frames).sources) == 10
    with pytest.raises(allsharp.OptionError, match="frame 5: is black"):
        stack(frames, reference=5)


def test_a_misfire_is_evened_out_and_named():
    result = stack(sweep(SHARP, gains=[1, 0.4, 1, 1, 1]))
    assert result.alignment.actions[0][:2] == ("exposure", (1,))
    assert psnr(result.image, SHARP) > 33


def test_shuffled_frames_are_sorted():
    shuffle = [2, 0, 5, 1, 3, 7, 4, 6]
    result = stack(DRIFTING[shuffle])
    assert [shuffle[index] for index in result.alignment.order] == list(range(8))
    assert np.array_equal(result.image, stack(DRIFTING).image)
    assert set(np.unique(result.depth[:, 55:65])) == {shuffle.index(2)}


@settings(max_examples=25)
@given(st.permutations(range(12)))
def test_sorting_never_makes_an_order_worse_and_undoes_a_thorough_shuffle(shuffle):
    detail = np.exp(-(((np.arange(12)[:, None] - np.linspace(0, 11, 200)) / 2.5) ** 2))
    before, after = (
        np.abs(np.diff(order)).sum()
        for order in (shuffle, np.take(shuffle, focus_order(detail[list(shuffle)])))
    )
    assert after == 11 or (after <= before < 33)


def test_a_flat_subject_is_not_folded_about_its_sharpest_frame():
    detail = np.exp(-np.abs(np.arange(-9, 10) / 4))[:, None] * np.linspace(1, 2, 50)
    assert focus_order(detail) == list(range(19))
    named = [*range(8, -1, -1), *range(9, 19)]  # -1 to -9, then 0 to 9
    assert np.take(named, focus_order(detail[named])).tolist() == list(range(19))


def test_hot_pixels_go_but_highlights_and_the_callers_array_stay():
    scene = SHARP * 0.5
    scene[80, 117] = 255  # sharp in the reference frame
    clean = sweep(scene, 8, motions=MOTIONS)
    frames = clean.copy()
    frames[:, [30, 60, 120], [50, 150, 90]] = 255
    given_frames = frames.copy()
    result, ideal = stack(frames), stack(clean)
    assert result.alignment.blemishes.hot_pixels.tolist() == [[30, 50], [60, 150], [120, 90]]
    assert np.abs(np.int16(result.image) - ideal.image).max() < 20
    assert result.image.max() > 200
    assert np.array_equal(frames, given_frames)


def test_dust_leaves_no_trail():
    smooth = cv2.GaussianBlur(SHARP, (0, 0), 0.7) * 0.3 + 110
    clean = sweep(smooth, 8, motions=MOTIONS)
    shade = sum(np.exp(-((np.hypot(X - x, Y - y) / 3) ** 2)) for x, y in ((50, 40), (150, 110)))
    dusty = np.rint(clean * (1 - 0.4 * shade)[..., None]).astype(np.uint8)
    result = stack(dusty)
    assert len(result.alignment.blemishes.dust) == 2
    undusted = replace(result.alignment, blemishes=Blemishes())
    ideal, trailed = (allsharp.fuse(f, undusted, method="pyramid").image for f in (clean, dusty))
    assert psnr(result.image, ideal) > psnr(trailed, ideal) + 10


def test_a_dirty_sensor_does_not_capture_the_alignment():
    rng = np.random.default_rng(0)
    light = np.ones(X.shape, np.float32)
    for x, y in rng.integers(0, (208, 160), (40, 2)).tolist():
        cv2.circle(light, (x, y), 2, 0.4, -1)
    light *= np.hypot(X - 104, Y - 80) < 95
    frames = (sweep(SHARP * 0.3 + 110, 8, motions=MOTIONS) * light[..., None]).astype(np.uint8)
    errors = [
        np.abs(allsharp.register(frames, screen=screen, local="off").matrices - MOTIONS).max()
        for screen in ("on", "off")
    ]
    assert errors[0] < 0.7 < errors[1]


def test_frames_blurred_to_nothing_at_the_ends_do_no_harm():
    rng = np.random.default_rng(0)
    blurs = [cv2.GaussianBlur(SHARP, (0, 0), sigma) for sigma in (12, 25, 60)]
    ends = [np.uint8(blur + rng.normal(0, 1, blur.shape)) for blur in blurs]
    result = stack([*ends[::-1], *STILL, *ends], reference=7)
    assert result.alignment.order == tuple(range(14))
    assert psnr(result.image, truth(result)) > 30
    assert result.image.size > 0.9 * SHARP.size


def test_dark_and_flat_frames_are_taken_out():
    dark = np.random.default_rng(0).integers(0, 12, SHARP.shape, np.uint8)
    light = (1 - 0.4 * (X / 208) ** 2)[..., None]
    frames, flat = (np.uint8(np.rint(values * light + dark)) for values in (STILL, 200))
    image = stack(frames, dark=[dark, dark], flat=flat).image
    ideal = stack(STILL).image
    assert psnr(image * (ideal.mean() / image.mean()), ideal) > 42
    with pytest.raises(allsharp.InputError, match="calibration frames like the others"):
        stack(frames, dark=[dark[:100]])
    with pytest.raises(allsharp.InputError, match="is black"):
        stack(frames, flat=dark * 0)


def test_a_moving_part_is_followed_whatever_the_threads():
    frames = bent(STILL)
    result, plain = stack(frames, threads=1), stack(frames, local="off")
    assert kinds(result) == ["local", "moving"]
    assert psnr(result.image, truth(result)) > psnr(plain.image, truth(plain)) + 2
    assert np.array_equal(stack(frames, threads=3).image, result.image)


@pytest.mark.parametrize("kind", ["hot pixels", "local"])
def test_a_report_gives_the_same_picture_again(tmp_path, kind):
    frames = (bent(DRIFTING) if kind == "local" else DRIFTING)[[2, 0, 5, 1, 3, 7, 4, 6, 0]]
    frames[:, [30, 140], [20, 190]] = 255
    frames[-1] = 0
    result = stack(frames)
    assert {"black", "order", kind} <= set(kinds(result))
    result.save(tmp_path / "a.png", report=tmp_path / "a.json")
    again = allsharp.fuse(frames, allsharp.Alignment.load(tmp_path / "a.json"), method="pyramid")
    assert np.array_equal(again.image, result.image)
    assert again.notices == result.notices


def test_alignments_of_version_1_open_and_broken_ones_are_refused(tmp_path):
    saved, path = allsharp.register(DRIFTING).to_dict(), tmp_path / "alignment.json"
    later = ("order", "fields", "blemishes", "actions", "treatments", "signal")
    old = {key: value for key, value in saved.items() if key not in later}
    path.write_text(json.dumps({**old, "version": 1}))
    fused = allsharp.fuse(DRIFTING, allsharp.Alignment.load(path), method="pyramid")
    assert psnr(fused.image, stack(DRIFTING).image) > 50
    for damage in (
        {"order": [0, 8]},
        {"order": [1, 1]},
        {"signal": saved["signal"] | {"noise": 0}},
        {"treatments": {"0": {"allowed": {"rows": 9, "columns": 9, "bits": ""}}}},
        {"blemishes": {"hot_pixels": [[999, 0]]}},
        {"fields": {"0": {"rows": 2, "columns": 2, "shifts": "AAAA"}}},
    ):
        path.write_text(json.dumps({**saved, **damage}))
        with pytest.raises(allsharp.InputError):
            allsharp.fuse(DRIFTING, allsharp.Alignment.load(path))

import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import motion, psnr, sweep, texture

import allsharp
from allsharp.simulate import simulate
from allsharp.survey.align import geometry

SHARP = texture()


def worst_error(alignment, motions):
    relative = np.array(motions) @ np.linalg.inv(motions[alignment.reference])
    pairs = zip(alignment.matrices, relative, strict=True)
    return max(geometry.distance(found, true, alignment.shape) for found, true in pairs)


@given(st.integers(0, 1000))
def test_shake_and_breathing_are_recovered(seed):
    rng = np.random.default_rng(seed)
    motions = [
        motion(*rng.normal(0, 3, 2), 1 + 0.02 * (i - 2), rng.normal(0, 0.4)) for i in range(5)
    ]
    alignment = allsharp.register(sweep(SHARP, motions=motions))
    assert worst_error(alignment, motions) < 0.25
    assert min(alignment.scores) > 0.7


def tilted(step):
    return np.array([[1, 0, 0], [0, 1, 0], [1e-4 * step, -1e-4 * step, 1]])


@pytest.mark.parametrize(
    ("model", "move"),
    [
        ("translation", lambda step: motion(1.3 * step, -0.6 * step)),
        ("similarity", lambda step: motion(scale=1 + 0.01 * step)),
        (
            "affine",
            lambda step: np.array([[1, 0.01 * step, 0], [0, 1 - 0.005 * step, 0], [0, 0, 1]]),
        ),
        ("homography", tilted),
    ],
)
def test_auto_takes_the_simplest_model_that_fits(model, move):
    motions = [move(step) for step in range(-2, 3)]
    alignment = allsharp.register(sweep(SHARP, motions=motions))
    assert alignment.model == model
    assert worst_error(alignment, motions) < 0.35


def test_a_named_model_is_obeyed():
    frames = sweep(SHARP, motions=[motion(i, scale=1 + 0.004 * i) for i in range(5)])
    alignment = allsharp.register(frames, align="translation")
    assert alignment.matrices[:, :, :2] == pytest.approx(np.tile(np.eye(3)[:, :2], (5, 1, 1)))


def test_frames_that_did_not_move_are_not_resampled():
    motions = [np.eye(3)] * 4 + [motion(2.5, 1.5)]
    alignment = allsharp.register(sweep(SHARP, motions=motions))
    assert (alignment.matrices[:4] == np.eye(3)).all()
    assert worst_error(alignment, motions) < 0.15


@pytest.mark.parametrize(
    "jump", [motion(45, -30), motion(degrees=20, scale=1.2, centre=(160, 120))]
)
def test_a_large_jump_is_found(jump):
    motions = [np.eye(3), jump]
    alignment = allsharp.register(sweep(texture((240, 320)), 2, motions=motions), reference=0)
    assert worst_error(alignment, motions) < 0.5


def test_large_frames_are_measured_small_and_placed_at_full_size():
    motions = [motion(3.3 * i, -2.1 * i, 1 + 0.01 * i) for i in range(3)]
    alignment = allsharp.register(sweep(texture((500, 1400)), 3, motions=motions))
    assert worst_error(alignment, motions) < 0.25


def test_a_frame_that_matches_nothing_is_named_and_does_not_break_the_chain():
    motions = [motion(2.0 * i, scale=1 + 0.005 * i) for i in range(5)]
    frames = sweep(SHARP, motions=motions)
    frames[2] = 0
    alignment = allsharp.register(frames, reference=0, screen="off")
    assert [text.partition(":")[0] for text in alignment.notices] == ["frame 2"]
    assert alignment.scores[2] < 0.5
    assert geometry.distance(alignment.matrices[4], motions[4], alignment.shape) < 0.4


def test_flicker_is_evened_out_unless_that_is_turned_off():
    flicker = [1, 0.85, 1, 1.05, 1]
    frames = sweep(SHARP, gains=flicker)
    assert allsharp.register(frames).gains[:, 0] * flicker == pytest.approx(1, abs=0.006)
    assert (allsharp.register(frames, exposure="none").gains == 1).all()
    assert psnr(allsharp.stack(frames).image, SHARP) > psnr(allsharp.fuse(frames).image, SHARP) + 5


@pytest.mark.parametrize("sharp", [SHARP, np.where(SHARP > 120, 245, 5).astype(np.float32)])
def test_steady_frames_get_no_gain(sharp):
    assert (allsharp.register(sweep(sharp)).gains == 1).all()


def test_contrast_too_fine_for_the_survey_is_not_taken_for_flicker():
    ground = cv2.resize(texture(), (2400, 256)).clip(120, 180)
    weave = np.indices(ground.shape[:2]).sum(axis=0)[..., None] % 2 * 2 - 1
    light = (ground / 255) ** 2.2
    frames = [(light * (1 + depth * weave)) ** (1 / 2.2) * 255 for depth in (0, 0.5, 0.9, 0, 0)]
    flicker = np.array([1, 1, 1, 1, 0.98])
    frames = np.rint(frames * flicker[:, None, None, None]).astype(np.uint8)
    gains = allsharp.register(frames, align="none").gains
    assert gains[:, 0] * flicker == pytest.approx(1, abs=0.005)


def test_blur_is_not_taken_for_flicker_where_a_large_picture_is_alike_all_over():
    frames = simulate("glints", seed=3).frames[:10]
    tiled = np.tile(frames, (1, 6, 5, 1))
    assert allsharp.register(tiled, align="none").gains == pytest.approx(1, abs=0.005)


def test_a_saved_alignment_gives_the_same_picture(tmp_path):
    frames = sweep(SHARP, motions=[motion(1.2 * i) for i in range(5)], gains=[1, 0.9, 1, 1, 1])
    direct = allsharp.stack(frames)
    direct.alignment.save(tmp_path / "a.json")
    direct.save(tmp_path / "out.png", report=tmp_path / "report.json")
    for name in ("a.json", "report.json"):
        again = allsharp.fuse(frames, allsharp.Alignment.load(tmp_path / name))
        assert np.array_equal(again.image, direct.image)
    with pytest.raises(allsharp.InputError, match="other frames"):
        allsharp.fuse(frames[:4], direct.alignment)


VERSION_1 = {
    "format": "allsharp-alignment", "version": 1, "model": "translation", "reference": 0,
    "shape": [160, 208], "notices": [],
    "frames": [
        {"matrix": [[1, 0, 0], [0, 1, 0], [0, 0, 1]], "score": 0.9, "gains": [1, 1, 1]},
        {"matrix": [[1, 0, 8], [0, 1, 0], [0, 0, 1]], "score": None, "gains": [1, 1, 1]},
    ],
}  # fmt: skip


def test_version_1_opens(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(VERSION_1))
    result = allsharp.fuse(sweep(SHARP, 2), allsharp.Alignment.load(tmp_path / "a.json"))
    assert result.image.shape == (160, 200, 3)


@pytest.mark.parametrize("text", ["", "[]", "{}", json.dumps({**VERSION_1, "version": 99})])
def test_other_files_are_refused_as_alignments(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(allsharp.InputError, match=r"a\.json"):
        allsharp.Alignment.load(tmp_path / "a.json")


def test_a_wild_transform_never_reaches_the_warp():
    frames = sweep(SHARP, 2)
    alignment = allsharp.register(frames)
    alignment.matrices[0] = motion(degrees=90)
    with pytest.raises(allsharp.InputError, match="too far"):
        allsharp.fuse(frames, alignment)

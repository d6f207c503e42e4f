from functools import cache

import numpy as np
import pytest
from PIL import Image
from scenes import save_frames

import allsharp
from allsharp.io.orientation import upright
from allsharp.simulate import simulate
from allsharp.survey.verdict import headline


@cache
def shot():
    return simulate("relief", seed=1, size=(192, 256))


def verdict(frames):
    return allsharp.stack(frames, method="pyramid").verdict


def marked(reason, shape=(192, 256)):
    mask = np.zeros(shape, bool)
    for box in reason["regions"]:
        mask[box["top"] :, box["left"] :][: box["height"], : box["width"]] = True
    return mask


def test_a_good_sweep_passes():
    found = verdict(shot().frames)
    assert headline(found) == "verdict: pass"
    assert sum(bar["sharp"] for bar in found["coverage"]) == pytest.approx(1, abs=0.01)


def test_a_gap_is_placed_between_its_frames_and_in_the_picture():
    (reason,) = verdict(shot().frames[[0, 1, 2, 3, 4, 11, 12, 13, 14, 15]])["reasons"]
    assert (reason["kind"], reason["frames"]) == ("gap", [4, 5])
    assert marked(reason)[np.abs(shot().depth - 7.5) < 1].mean() > 0.8


def test_steps_that_are_all_too_long_leave_gaps():
    frames = simulate("relief", size=(288, 384), frames=7, blur=6.0).frames
    assert {reason["kind"] for reason in verdict(frames)["reasons"]} >= {"gap"}


def test_a_short_sweep_names_its_end_by_original_index():
    (reason,) = allsharp.stack(shot().frames, frames="8:", method="pyramid").verdict["reasons"]
    assert (reason["kind"], reason["frames"]) == ("short", [8])
    assert np.median(shot().depth[marked(reason)]) < 8


def test_half_a_stack_that_matches_nothing_calls_for_another_shoot():
    frames = shot().frames.copy()
    frames[8:] = frames[8:, ::-1]
    found = verdict(frames)
    assert (found["grade"], found["reasons"][0]["kind"]) == ("reshoot", "alignment")


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_motion_is_marked_in_the_upright_picture(tmp_path, orientation):
    frames, part = shot().frames.copy(), np.s_[16:80, 160:240]
    start = round(np.median(shot().depth[part]))
    frames[start:, *part] = np.roll(frames[start:], 4, axis=2)[:, *part]
    exif = Image.Exif()
    exif[0x0112] = orientation
    folder = save_frames(tmp_path / "in", frames, "{:02}.jpg", exif=exif, quality=97)
    result = allsharp.stack(folder, method="pyramid", crop=False)
    (reason,) = (r for r in result.verdict["reasons"] if r["kind"] == "motion")
    moved = np.zeros((192, 256), bool)
    moved[part] = True
    assert upright(moved, orientation)[marked(reason, result.image.shape[:2])].mean() > 0.6


def test_the_page_draws_regions_and_keeps_names_as_text(tmp_path):
    folder = save_frames(tmp_path / "in", shot().frames[8:], "&amp;{:02}.png")
    result = allsharp.stack(folder, method="pyramid")
    result.save(tmp_path / "out.png", report=tmp_path / "out.html")
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert "the sweep ends at &amp;amp;00.png" in page
    assert page.count("<i title") == len(result.verdict["reasons"][0]["regions"]) > 0


def test_without_a_survey_there_is_no_verdict(tmp_path):
    result = allsharp.fuse(shot().frames, method="pyramid")
    result.save(tmp_path / "out.png", report=tmp_path / "out.html")
    assert result.verdict is None
    assert "no verdict" in (tmp_path / "out.html").read_text(encoding="utf-8")

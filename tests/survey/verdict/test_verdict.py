import json
import re
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from scenes import save_frames, texture

import allsharp
from allsharp.fusion import driver
from allsharp.fusion.aligned import AlignedStack
from allsharp.io.orientation import upright
from allsharp.run.watched import WatchedStack
from allsharp.simulate import simulate
from allsharp.survey import evidence
from allsharp.survey.verdict import Judge, headline


@cache
def shot():
    return simulate("relief", seed=1, size=(192, 256))


def verdict(frames, optics="camera"):
    return allsharp.stack(frames, method="pyramid", optics=optics).verdict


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
    (reason,) = verdict(frames)["reasons"]
    assert (reason["kind"], "halve the step" in reason["text"]) == ("gap", True)


def test_a_short_sweep_names_its_end_by_original_index():
    (reason,) = allsharp.stack(shot().frames, frames="8:", method="pyramid").verdict["reasons"]
    assert (reason["kind"], reason["frames"]) == ("short", [8])
    assert np.median(shot().depth[marked(reason)]) < 8


def test_half_a_stack_that_matches_nothing_calls_for_another_shoot():
    frames = shot().frames.copy()
    frames[8:] = frames[8:, ::-1]
    found = verdict(frames)
    assert (found["grade"], found["reasons"][0]["kind"]) == ("reshoot", "alignment")


PART = np.s_[16:112, 128:240]


def stirred():
    frames = shot().frames.copy()
    start = round(np.median(shot().depth[PART]))
    frames[start:, *PART] = np.roll(frames[start:], 5, axis=2)[:, *PART]
    return frames


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_a_ghost_is_marked_in_the_upright_picture(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    folder = save_frames(tmp_path / "in", stirred(), "{:02}.jpg", exif=exif, quality=97)
    result = allsharp.stack(folder, method="pyramid", crop=False, local="off")
    (reason,) = (r for r in result.verdict["reasons"] if r["kind"] == "motion")
    moved = np.zeros((192, 256), bool)
    moved[PART] = True
    assert upright(moved, orientation)[marked(reason, result.image.shape[:2])].mean() > 0.6


def test_a_ghost_is_found_where_the_survey_only_suspected_motion(monkeypatch):
    monkeypatch.setattr(evidence, "_moving", lambda found, *_: found[..., 0] < 0)
    assert [reason["kind"] for reason in verdict(stirred())["reasons"]] == ["motion"]


def test_motion_that_was_followed_is_no_reason():
    result = allsharp.stack(stirred(), method="pyramid")
    assert "local" in {action.kind for action in result.alignment.actions}
    assert result.verdict["grade"] == "pass"


def test_a_result_that_is_softer_than_its_frames_does_not_pass(monkeypatch):
    def blurring(*arguments, fuse=driver.fuse):
        fused, step = fuse(*arguments)
        return replace(fused, image=cv2.GaussianBlur(fused.image, (0, 0), 1.5)), step

    monkeypatch.setattr(driver, "fuse", blurring)
    assert [reason["kind"] for reason in verdict(shot().frames)["reasons"]] == ["softer"]


@pytest.mark.parametrize("back", [np.s_[-2::-1], np.s_[-2::-2], np.s_[:8]])
def test_a_sweep_that_goes_over_its_ground_again_has_no_gap(back):
    frames = np.concatenate([shot().frames, shot().frames[back]])
    assert allsharp.stack(frames, method="pyramid", screen="off").verdict["grade"] == "pass"


@pytest.mark.parametrize("times", [2, 3])
def test_frames_that_are_repeated_make_no_gap_and_hide_no_short_sweep(times):
    assert verdict(shot().frames[::2].repeat(times, axis=0))["grade"] == "pass"
    (reason,) = verdict(shot().frames[8:].repeat(times, axis=0))["reasons"]
    assert (reason["kind"], reason["frames"]) == ("short", [0])


def test_a_sweep_that_turns_back_too_soon_is_short():
    frames = shot().frames[[*range(15, 7, -1), *range(9, 16)]]
    (reason,) = allsharp.stack(frames, method="pyramid", screen="off").verdict["reasons"]
    assert (reason["kind"], reason["frames"]) == ("short", [7])


def lens(depth, focus, seed=0):
    """16-bit planes of a texture whose rows lie at these depths, in frames."""
    rng, sharp = np.random.default_rng(seed), texture((192, 256), seed)[..., 1]
    planes = np.empty((len(focus), *sharp.shape))
    for plane, position in zip(planes, focus, strict=True):
        blurs = np.round(0.7 * np.abs(depth - position) * np.ones(len(sharp)) * 4) / 4
        for blur in np.unique(blurs):
            blurred = cv2.GaussianBlur(sharp, (0, 0), np.hypot(blur, 0.5))
            plane[blurs == blur] = blurred[blurs == blur]
    return np.uint16(100 * (planes + rng.normal(0, 0.5, planes.shape)))


@pytest.mark.parametrize(("optics", "least"), [("camera", 3), ("microscope", 2)])
@pytest.mark.parametrize("seed", range(3))
def test_a_far_backdrop_is_meant_but_the_rest_of_a_surface_is_not(seed, optics, least):
    slope = np.linspace(0, 13, 192)
    backdrop = np.where(slope < 7, slope, 24)
    assert verdict(lens(backdrop, range(9), seed), optics)["grade"] == "pass"
    (reason,) = verdict(lens(slope, range(9), seed), optics)["reasons"]
    missing = int(re.search(r"extend it by about (\d+) frames", reason["text"])[1])
    assert (reason["frames"], least <= missing <= 7) == ([8], True)


def test_clear_cells_pass_if_the_sweep_went_through_their_focus(shared):
    frames = allsharp.open(shared / "data/stacks/micro-clear-cells")
    assert allsharp.stack(frames, values="source").verdict["grade"] == "pass"
    for kept in ([0, 1], [0, 4, 5]):
        assert allsharp.stack(frames.take(kept), values="source").verdict["grade"] != "pass"


def test_stained_cells_whose_contrast_grows_away_from_focus_pass():
    thickness = cv2.GaussianBlur(texture((192, 256))[..., 1] / 255, (0, 0), 2)
    spectrum = np.fft.fft2(np.exp((6j - 1.5) * thickness))
    squares = np.add.outer(np.fft.fftfreq(192) ** 2, np.fft.fftfreq(256) ** 2)
    waves = [np.fft.ifft2(spectrum * np.exp(-15j * np.pi * z * squares)) for z in range(-3, 5)]
    planes = np.random.default_rng(0).poisson(20_000 * np.abs(waves) ** 2).astype(np.uint16)
    assert allsharp.stack(planes, axes="ZYX").verdict["grade"] == "pass"


def test_half_of_a_real_sweep_does_not_pass(shared):
    folder = shared / "data/stacks/macro-beetle-jaws"
    (reason,) = allsharp.stack(folder, frames=":13", method="pyramid").verdict["reasons"]
    assert (reason["kind"], reason["frames"]) == ("short", [12])


def test_wells_that_missed_their_focus_come_first(tmp_path):
    (tmp_path / "plate").mkdir()
    wells = {"A1": 4, "A2": 12, "A3": 1, "A4": -20, "A5": np.linspace(2, 11, 192)}
    planes = {name: lens(depth, range(9)) for name, depth in wells.items()}
    planes["A6"] = np.random.default_rng(0).poisson(200, (9, 192, 256)).astype(np.uint16)
    for name, values in planes.items():
        tifffile.imwrite(tmp_path / f"plate/{name}.ome.tif", values, metadata={"axes": "ZYX"})
    allsharp.run_batch(tmp_path / "plate", tmp_path / "out", workers=1)
    records = allsharp.read_batch(tmp_path / "out")
    assert {record.name for record in records[:3]} == {"A2", "A4", "A6"}
    assert [(r.name, r.status) for r in records[3:]] == [
        ("A5", "review"),
        ("A1", "pass"),
        ("A3", "pass"),
    ]


@pytest.mark.parametrize("values", ["blend", "source"])
def test_judging_decodes_nothing(monkeypatch, values):
    def reads():
        frames, calls = allsharp.open(lens(np.linspace(0, 6, 192), range(7))), []
        counted = [
            replace(frame, crop=None, decode=lambda s, f=frame: calls.append(s) or f.decode(s))
            for frame in frames
        ]
        result = allsharp.stack(frames.replaced(counted), values=values, method="pyramid")
        return result.verdict, sorted(calls)

    judged, with_verdict = reads()
    monkeypatch.setattr(Judge, "verdict", lambda *arguments: None)
    monkeypatch.setattr(WatchedStack, "frame", AlignedStack.frame)
    assert (judged["grade"], reads()) == ("pass", (None, with_verdict))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.filterwarnings("error")
def test_any_small_stack_gets_a_verdict_that_json_can_hold(seed):
    rng = np.random.default_rng(seed)
    count, shape = rng.integers(2, 6), rng.integers(8, 90, 2)
    frames = rng.integers(0, [1, 2, 256][seed % 3], (count, *shape), np.uint8)
    found = allsharp.stack(frames, values=["blend", "source"][seed % 2], method="pyramid").verdict
    json.dumps(found, allow_nan=False)
    assert found is None or all(0 < reason["share"] <= 1 for reason in found["reasons"])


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

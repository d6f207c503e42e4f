import json
import os

import numpy as np
import pytest
from click.testing import CliRunner
from scenes import psnr, save_frames, sweep, texture

import allsharp
from allsharp import io
from allsharp.cli.main import main

SHARP = texture()
FRAMES = sweep(SHARP)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def shots(tmp_path):
    return save_frames(tmp_path / "käfer 甲虫", FRAMES)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(folder, name, *arguments):
    before = contents(folder)
    outcome = run("stack", *arguments)
    assert outcome.exit_code == 1
    assert len(outcome.stderr.splitlines()) == 1
    assert name in outcome.stderr
    assert contents(folder) == before


def test_picture_depth_and_report_are_written(shots, tmp_path):
    out, depth, report = (tmp_path / name for name in ("out.png", "depth.tif", "report.json"))
    outcome = run("stack", shots, "-o", out, "--depth", depth, "--report", report)
    assert (outcome.exit_code, outcome.stderr) == (0, "")
    assert psnr(io.read_picture(out), SHARP) > 38
    assert io.read_picture(depth)[:, 21::42, 0].mean(axis=0) == pytest.approx(range(5), abs=0.2)
    saved = json.loads(report.read_text(encoding="utf-8"))
    assert (saved["format"], saved["version"]) == ("allsharp-report", 1)
    assert [frame["name"] for frame in saved["frames"]] == list(map(str, io.list_pictures(shots)))
    assert saved["options"]["method"] == "auto"
    assert all(frame["score"] > 0.7 for frame in saved["alignment"]["frames"])
    assert saved["seconds"].keys() >= {"open", "survey", "fuse"}


def test_a_png_depth_map_is_coloured_and_has_its_scale_below(shots, tmp_path):
    run("stack", shots, "-o", tmp_path / "out.jpg", "--depth", tmp_path / "depth.png")
    depth = io.read_picture(tmp_path / "depth.png")
    near, far = depth[80, 21], depth[80, 187]
    assert (near.argmax(), far.argmin()) == (2, 2)  # from violet to yellow
    assert (depth[-1] == 255).all()
    assert depth[160:].min() == 0


def test_an_empty_or_missing_folder_is_refused(tmp_path):
    (tmp_path / "empty").mkdir()
    for name in ("empty", "missing"):
        assert_refused(tmp_path, name, tmp_path / name, "-o", tmp_path / "out.png")


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"not a picture",
        io.encode_picture(FRAMES[3], ".jpg")[:5000],
        io.encode_picture(FRAMES[3, ::2, ::2], ".png"),
        io.encode_picture(FRAMES[3].astype(np.uint16), ".png"),
        io.encode_picture(FRAMES[3, ..., 0], ".png"),
    ],
    ids=["empty", "text", "truncated", "small", "deep", "grey"],
)
@pytest.mark.parametrize("name", ["00.png", "02.png"])
def test_a_bad_frame_is_named(shots, tmp_path, content, name):
    (shots / name).write_bytes(content)
    assert_refused(tmp_path, f"{name}: ", shots, "-o", tmp_path / "out.png")


@pytest.mark.parametrize("name", ["absent/out.png", "out.gif", "käfer 甲虫/01.png/out.png"])
def test_an_unusable_output_is_refused_before_the_work(shots, tmp_path, monkeypatch, name):
    monkeypatch.setattr("allsharp.run.pipeline.survey", lambda *_: pytest.fail("the work started"))
    assert_refused(tmp_path, "out.", shots, "-o", tmp_path / name)


def test_an_existing_output_needs_overwrite(shots, tmp_path):
    (tmp_path / "out.png").write_bytes(b"precious")
    assert_refused(tmp_path, "--overwrite", shots, "-o", tmp_path / "out.png")
    assert run("stack", shots, "-o", tmp_path / "out.png", "--overwrite").exit_code == 0
    assert io.read_picture(tmp_path / "out.png").shape == SHARP.shape


def test_an_input_is_never_overwritten(shots, tmp_path):
    (tmp_path / "link.png").hardlink_to(shots / "01.png")
    for target in (shots / "01.png", tmp_path / "link.png"):
        assert_refused(tmp_path, "one of the inputs", shots, "-o", target, "--overwrite")
    with pytest.raises(allsharp.OutputError, match="one of the inputs"):
        allsharp.stack(shots).save(shots / "01.png", overwrite=True)


def test_two_outputs_cannot_share_a_name(shots, tmp_path):
    assert_refused(
        tmp_path, "two outputs", shots, "-o", tmp_path / "a.png", "--depth", tmp_path / "a.png"
    )


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_earlier_results_among_the_frames_are_left_out(shots, suffix):
    arguments = "stack", shots, "-o", shots / f"all.{suffix}", "--depth", shots / f"depth.{suffix}"
    run(*arguments)
    first = contents(shots)
    again = run(*arguments, "--overwrite")
    assert f"all.{suffix}: left out" in again.stderr
    assert contents(shots) == first


def test_results_can_be_stacked_again(shots, tmp_path):
    slabs = tmp_path / "slabs"
    slabs.mkdir()
    files = io.list_pictures(shots)
    run("stack", *files[:3], "-o", slabs / "near.png")
    run("stack", *files[2:], "-o", slabs / "far.png")
    for inputs in ([slabs], [slabs / "near.png", *files[3:]]):
        outcome = run("stack", *inputs, "-o", tmp_path / "out.png", "--overwrite")
        assert outcome.stderr == ""
        assert psnr(io.read_picture(tmp_path / "out.png"), SHARP) > 36


def test_ctrl_c_stops_cleanly(shots, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("allsharp.base.progress.Stage.advance", interrupt)
    outcome = run("stack", shots, "-o", tmp_path / "out.png")
    assert (outcome.exit_code, outcome.stderr) == (130, "stopped\n")
    assert list(tmp_path.iterdir()) == [shots]


def test_wrong_usage_exits_with_2(shots, tmp_path):
    assert run("stack", shots).exit_code == 2
    assert run("stack", shots, "-o", tmp_path / "a.png", "--reference", 9).exit_code == 2


@pytest.mark.skipif(os.name == "nt", reason="Windows forbids control characters in names")
def test_control_characters_in_a_name_stay_text(tmp_path):
    outcome = run("stack", tmp_path / "a\n\x1b[2Jb.png", "-o", tmp_path / "out.png")
    assert "a\\n\\x1b[2Jb.png" in outcome.stderr


def test_info_lists_the_frames_in_order(shots):
    lines = run("info", shots).stdout.splitlines()
    assert "208 x 160" in lines[1]
    assert [line[-6:] for line in lines[-5:]] == [f"0{index}.png" for index in range(5)]


def test_the_demo_shows_a_sharper_picture_on_the_right(tmp_path):
    outcome = run("demo", tmp_path / "demo")
    before, after = np.array_split(io.read_picture(outcome.stdout.strip()).astype(float), 2, axis=1)
    assert np.abs(np.diff(after, axis=0)).mean() > 1.5 * np.abs(np.diff(before, axis=0)).mean()
    assert run("demo", tmp_path / "demo").exit_code == 1

"""What editors and scripts need of the command: lists of files, progress, and one layered file."""

import json

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from io_samples import write_dng
from scenes import save_frames, sweep, texture

import allsharp
from allsharp.cli.main import main

FRAMES = sweep(texture((72, 96)), 3)


def run(*arguments, **settings):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **settings)


@pytest.fixture
def paths(tmp_path):
    return sorted(save_frames(tmp_path / " käfer's #1 ", FRAMES).iterdir())


@pytest.mark.parametrize("is_piped", [False, True])
def test_frames_come_from_a_list_and_progress_goes_as_json(tmp_path, paths, is_piped):
    text = ("\r\n".join(map(str, paths)) + "\r\n\r\n").encode("utf-8-sig")
    (tmp_path / "list").write_bytes(text)
    listing = ["--files-from", "-" if is_piped else tmp_path / "list"]
    outcome = run("stack", *listing, "--progress", "json", "-o", tmp_path / "a.png", input=text)
    steps = [json.loads(line) for line in outcome.stderr.splitlines() if line.startswith("{")]
    assert "from 3 frames" in outcome.stdout
    assert {"stage": "fusing", "done": 3, "total": 3} in steps


@pytest.mark.parametrize(
    ("content", "words"),
    [(None, "No such file"), (b"\n", "names no files"), ("a.png".encode("utf-16"), "in UTF-8")],
)
def test_a_bad_list_is_one_line(tmp_path, content, words):
    if content:
        (tmp_path / "list").write_bytes(content)
    outcome = run("stack", "--files-from", tmp_path / "list", "-o", tmp_path / "a.png")
    [line] = outcome.output.splitlines()
    assert (outcome.exit_code, words in line) == (1, True)


def test_aligned_frames_can_be_the_pages_of_one_file(tmp_path):
    for index, frame in enumerate(FRAMES):
        write_dng(tmp_path / f"{index}.dng", frame, orientation=6)
    (out := tmp_path / "out").mkdir()
    result = allsharp.stack(tmp_path)
    assert result.export(aligned=out / "pages.tif") == [out / "pages.tif"]
    singles = [tifffile.imread(path) for path in result.export(aligned=out / "folder")]
    assert np.array_equal(tifffile.imread(out / "pages.tif"), singles)
    for picture, words in ("a.dng", "pages.tif: exists"), ("both.tif", "two outputs"):
        layers = out / ("pages.tif" if picture == "a.dng" else picture)
        assert words in run("stack", tmp_path, "-o", out / picture, "--aligned", layers).output

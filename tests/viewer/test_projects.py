"""Strokes follow their photographs, and are never painted on others."""

import contextlib
import shutil
import time

import cv2
import numpy as np
import pytest
from scenes import save_frames, sweep, texture

from allsharp import InputError, io, retouch
from allsharp.retouch import Source, Stroke
from allsharp.viewer import Session
from allsharp.viewer.exporting import Export

FRAMES = sweep(texture(), 5)
STROKES = [Stroke(Source("frame", (n,)), ((40.0 * n + 30, 70.0),), 30, 1, False) for n in (0, 3)]


def opened(folder, *inputs, **options):
    session = Session(inputs, folder, options=options)
    with contextlib.closing(session.jobs):
        session.start()
        while session.jobs.current:
            time.sleep(0.01)
    assert session.jobs.error is None
    return session.document


def notices(document):
    return " ".join(document.describe()["result"]["notices"])


@pytest.fixture
def fly(tmp_path):
    document = opened(tmp_path, folder := save_frames(tmp_path / "fly", FRAMES), method="pyramid")
    for stroke in STROKES:
        document.edit(lambda project, stroke=stroke: project.add(stroke))
    return folder


def test_other_photographs_of_the_same_names_and_sizes_get_no_strokes(tmp_path, fly):
    save_frames(fly, sweep(texture(seed=7), 5))
    document = opened(tmp_path, fly)
    assert not document.project.strokes
    assert "fly.allsharp.json was passed over: its strokes were painted on other" in notices(
        document
    )
    with pytest.raises(InputError, match="other frames"):
        retouch.apply(tmp_path / "fly.allsharp.json")


def test_frames_that_were_developed_again_keep_their_strokes(tmp_path, fly):
    shutil.rmtree(fly)
    sharpened = [cv2.addWeighted(f, 2, cv2.GaussianBlur(f, (0, 0), 1), -1, 0) for f in FRAMES]
    warmer = (np.array(sharpened) / 255) ** 1.8 * (255, 220, 160)
    save_frames(fly, warmer.astype(np.uint8), "{:02}.jpg")
    assert list(opened(tmp_path, fly).project.strokes) == STROKES


def test_strokes_follow_a_moved_folder_and_files_named_one_by_one(tmp_path, fly):
    moved = fly.rename(tmp_path / "archive")
    for inputs in ([moved], sorted(moved.iterdir())):
        document = opened(tmp_path, *inputs)
        assert list(document.project.strokes) == STROKES
        assert np.array_equal(retouch.apply(document.path).image, document.tiler.result.image)
    assert [path.name for path in tmp_path.glob("*.json")] == ["fly.allsharp.json"]


def test_without_one_frame_the_other_strokes_go_on_in_a_new_file(tmp_path, fly):
    before = (tmp_path / "fly.allsharp.json").read_bytes()
    (fly / "00.png").unlink()
    document = opened(tmp_path, fly)
    assert [str(stroke.source) for stroke in document.project.strokes] == ["frame-2"]
    assert "their frames are gone: 1" in notices(document)
    assert (tmp_path / "fly.allsharp.json").read_bytes() == before
    assert opened(tmp_path, fly).path == document.path == tmp_path / "fly-2.allsharp.json"


def test_options_that_a_project_is_opened_with_are_saved(tmp_path, fly):
    document = opened(tmp_path, fly, method="depth", crop=False, threads=1)
    document.export(
        Export(document.tiler.result, tmp_path, "out.png"), lambda *_: True, overwrite=False
    )
    again = retouch.apply(document.path)
    assert np.array_equal(again.image, io.read_picture(tmp_path / "out.png"))
    assert retouch.Project.load(document.path).run.keywords == {"method": "depth", "crop": False}

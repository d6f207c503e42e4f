"""RAW, HEIC and video."""

import os
import struct
from concurrent.futures import ThreadPoolExecutor

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from io_samples import write_dng, write_video
from PIL import Image
from PIL.ExifTags import IFD, Base
from scenes import psnr, save_frames, sweep, texture

import allsharp
from allsharp import io
from allsharp.io import profiles, raw, spill
from allsharp.tiles import Region

SCENE = cv2.GaussianBlur(texture((64, 96)), (0, 0), 3) // 2 + 40
FRAMES = sweep(texture((96, 128)), 5)


def raws(folder, count=3, suffix="dng", **tags):
    for index in range(count):
        write_dng(folder / f"{index:02}.{suffix}", SCENE, **tags)
    return folder


@pytest.mark.parametrize("suffix", ["dng", "NEF", "tif"])
def test_the_sensor_is_developed_and_not_the_preview(tmp_path, suffix):
    frames = allsharp.open(raws(tmp_path, suffix=suffix), raw_look="flat")
    assert (frames.shape, frames.kind) == ((64, 96), "uint16 RGB")
    assert psnr(frames.developed(frames.read(0))[4:-4, 4:-4] / 257, SCENE[4:-4, 4:-4]) > 38


def test_frames_are_developed_alike_whatever_they_hold(tmp_path):
    glint = SCENE.copy()
    glint[:16, :16] = 245
    write_dng(raws(tmp_path) / "00.dng", glint, neutral=(0.4, 1, 0.9))
    frames = allsharp.open(tmp_path)
    assert np.array_equal(frames.read(0)[32:], frames.read(1)[32:])


@pytest.mark.parametrize("space", ["srgb", "adobe", "p3", "prophoto", "rec2020"])
@pytest.mark.parametrize("look", ["flat", "libraw"])
def test_the_profile_written_gives_back_the_scene(tmp_path, space, look):
    colourful = np.full((64, 96, 3), (200, 90, 40), np.uint8)
    write_dng(tmp_path / "a.dng", colourful)
    allsharp.fuse(tmp_path, colour_space=space, raw_look=look).save(tmp_path / "out.tif")
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        pixels, icc = file.asarray(), file.pages[0].iccprofile
    shown = imagecodecs.cms_transform(pixels, icc, profiles.profile("srgb"), colorspace="rgb")
    assert pixels.dtype == np.uint16
    assert np.abs(shown[32, 48] / 257 - colourful[0, 0]).max() < 1.5
    assert (np.abs(pixels[32, 48] / 257 - colourful[0, 0]).max() > 5) == (space != "srgb")


@pytest.mark.parametrize("look", ["flat", "libraw"])
def test_exposure_and_white_balance(tmp_path, look):
    write_dng(tmp_path / "a.dng", np.full((64, 96, 3), (100, 80, 60), np.uint8))

    def light(**options):
        frames = allsharp.open(tmp_path, colour_space="prophoto", raw_look=look, **options)
        return (frames.developed(frames.read(0))[32, 48] / 65535) ** 1.8

    assert light(raw_exposure=1) == pytest.approx(2 * light(), rel=0.01)
    assert light(white_balance="2,1,1.25") == pytest.approx(light(), rel=0.01)
    assert np.ptp(light(white_balance="auto")) < 0.05 * np.ptp(light())


def test_raw_exif_and_orientation_reach_the_result(tmp_path):
    allsharp.fuse(raws(tmp_path, orientation=6), raw_look="flat").save(tmp_path / "out.jpg")
    with Image.open(tmp_path / "out.jpg") as image:
        assert psnr(image, np.rot90(SCENE, -1)) > 32
        assert image.getexif()[Base.Model] == "Body"
        assert image.getexif().get_ifd(IFD.Exif)[Base.ExposureTime] == 0.125


def test_twins_are_one_stack(tmp_path, monkeypatch):
    save_frames(raws(tmp_path), [SCENE] * 3, "{:02}.jpg")
    for source in (tmp_path, sorted(tmp_path.iterdir())):
        frames = allsharp.open(source)
        assert [frame.path.suffix for frame in frames] == [".dng"] * 3
        assert "used the 3 RAW files and left out 3 in JPEG" in frames.notices[0]
        assert len(frames.paths) == 6
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert "3 JPEG files and left out 3 in RAW; RAW needs" in allsharp.open(tmp_path).notices[0]


def test_each_raw_is_unpacked_once_and_leaves_nothing_behind(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    calls, unpack = [], raw.sensing.mosaic
    monkeypatch.setattr(spill, "_folder", lambda: scratch)
    monkeypatch.setattr(raw.sensing, "mosaic", lambda *args: calls.append(1) or unpack(*args))
    frames = allsharp.open(raws(tmp_path))
    with ThreadPoolExecutor(4) as pool:
        reads = list(pool.map(frames.read, [0, 0, 0, 1, 1, 2, 2, 2] * 2))
    assert len(calls) == 3
    assert all(np.array_equal(read, reads[0]) for read in reads)
    assert np.array_equal(frames.read(0, Region(3, 5, 7, 9)), reads[0][3:10, 5:14])
    assert os.name == "nt" or not list(scratch.iterdir())  # there it has a name until it is closed


def test_no_room_to_spill_is_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr(spill, "_folder", lambda: tmp_path / "absent")
    with pytest.raises(allsharp.OutputError, match="TMPDIR"):
        allsharp.open(raws(tmp_path))


def test_a_video_keeps_the_frames_that_add_something(tmp_path):
    held = np.repeat(FRAMES, 6, axis=0)
    noisy = held + np.random.default_rng(0).normal(0, 3, (*held.shape[:3], 1))
    path = write_video(tmp_path / "pull é.mp4", noisy.clip(0, 255).astype(np.uint8))
    frames = allsharp.open(path)
    assert {frame.index // 6 for frame in frames} == set(range(5))
    assert len(frames) <= 7
    assert "frames skipped" in frames.notices[0]
    assert psnr(frames.read(0), FRAMES[0]) > 25
    assert len(allsharp.open(tmp_path, video_frames="all")) == 30
    assert [frame.index for frame in allsharp.open(path, frames="-3::-12")] == [27, 15, 3]


@pytest.mark.parametrize(("turns", "cosine", "sine"), [(-1, 0, 1), (2, -1, 0), (1, 0, -1)])
def test_a_video_is_turned_as_its_track_says(tmp_path, turns, cosine, sine):
    path = write_video(tmp_path / "a.mov", FRAMES[:1])
    data = bytearray(path.read_bytes())
    matrix = (cosine << 16, sine << 16, 0, -sine << 16, cosine << 16)
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, *matrix)
    path.write_bytes(data)
    assert psnr(allsharp.fuse(path).image, np.rot90(FRAMES[0], turns)) > 25


def test_heic_keeps_its_depth_and_alpha(shared):
    deep = io.read_picture(shared / "data/formats/heic/RGB_10__128x128.heif")
    clear = io.read_picture(shared / "data/formats/heic/RGBA_8__128x128.heif")
    assert (deep.dtype, deep.shape, clear.shape) == (np.uint16, (128, 128, 3), (128, 128, 4))
    assert len(np.unique(deep)) > 256
    assert deep.max() > 65000

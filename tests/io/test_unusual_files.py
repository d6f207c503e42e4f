"""Valid files of the less usual kinds."""

import shutil
import struct

import cv2
import imagecodecs
import numpy as np
import pi_heif
import pytest
import tifffile
from czi_samples import write_tiles
from io_samples import write_video
from nd2.structures import NETimeLoopParams, Period, PeriodDiff, TimeLoopParams
from PIL import Image
from scenes import psnr, sweep, texture

import allsharp
from allsharp import io
from allsharp.io.volumes import nd2

FRAMES = sweep(texture((48, 64)), 5)
PLANES = FRAMES[..., :1].astype(np.uint16) + 1


@pytest.mark.parametrize(
    ("colours", "extras", "kept", "roles"),
    [
        (3, [0], [0, 1, 2], "ccc"),
        (3, [0, 2], [0, 1, 2, 4], "ccca"),
        (3, [2, 0, 0], [0, 1, 2, 3], "ccca"),
        (1, [2], [0, 1], "ca"),
        (1, [0], [0, 1], "ii"),
        (1, [0, 0, 0], [0, 1, 2, 3], "iiii"),
    ],
)
def test_only_alpha_is_taken_for_alpha(tmp_path, colours, extras, kept, roles):
    samples = np.random.default_rng(0).integers(1, 255, (8, 9, colours + len(extras)), np.uint8)
    layout = {"photometric": "rgb" if colours == 3 else "minisblack", "planarconfig": "contig"}
    tifffile.imwrite(tmp_path / "a.tif", samples, extrasamples=extras, metadata=None, **layout)
    frames = allsharp.open(tmp_path)
    assert "".join(role[0] for role in frames.roles) == roles
    assert np.array_equal(frames.read(0), samples[..., kept])
    assert bool(frames.notices) == (len(kept) < samples.shape[2])


def czi_of(path, planes):
    """`planes` are the numbers along Z that each channel has."""
    tiles = [
        (PLANES[z % 5], {"Z": z, "C": channel})
        for channel, numbers in enumerate(planes)
        for z in numbers
    ]
    return allsharp.open(write_tiles(path, tiles))


def test_a_czi_may_start_at_any_plane(tmp_path):
    frames = czi_of(tmp_path / "a.czi", [range(5, 10)])
    assert np.array_equal([frame.read() for frame in frames], PLANES)
    assert not frames.notices


def test_each_scene_of_a_czi_has_its_own_planes_and_times(tmp_path):
    tiles = [
        (PLANES[z] + t, {"X": 100 * scene, "T": t + 4, "Z": z + first, "S": scene})
        for scene, first, count in [(0, 0, 5), (1, 3, 2)]
        for t, z in np.ndindex(2, count)
    ]
    stacks = io.open_stacks(write_tiles(tmp_path / "a.czi", tiles))
    assert list(map(len, stacks)) == [5, 5, 2, 2]
    assert np.array_equal(stacks[3].read(1), PLANES[1] + 1)


def test_missing_planes_are_named_and_never_black(tmp_path):
    frames = czi_of(tmp_path / "a.czi", [[0, 1, 3, 4], [1], [0, 1, 3]])
    assert [frame.index for frame in frames] == [0, 1, 3, 4]
    assert np.array_equal(frames.read(3), np.dstack(PLANES[[4, 1, 3]]))
    assert frames.focus_channels == (0, 2)
    expected = "lacks plane 2,", "channel 1 at plane 1 only", "lacks plane 4 of channel 2"
    assert all(words in text for words, text in zip(expected, frames.notices, strict=True))


def test_a_colour_nd2_is_red_first(shared):
    pixels = allsharp.open(shared / "data/formats/made/red.nd2").read(0)
    assert pixels.mean(axis=(0, 1)) == pytest.approx((200, 70, 40), abs=1)


def test_an_nd2_may_lack_a_frame_or_hold_a_channel_once(shared, tmp_path):
    source, path = shared / "data/formats/nd2/cluster.nd2", tmp_path / "a.nd2"
    before, data = io.open_stacks(source)[0], bytearray(source.read_bytes())
    for z in set(range(10)) - {4}:
        pixels = before.read(z)
        if pixels.any():
            at = data.index(pixels.tobytes(), data.index(f"ImageDataSeq|{z}!".encode()) + 4000)
            data[at : at + pixels.nbytes] = (pixels * np.uint16((1, 0))).tobytes()
    path.write_bytes(data.replace(b"ImageDataSeq|7!", b"ImageDataSeX|7!"))
    frames = io.open_stacks(path)[0]
    assert [frame.index for frame in frames] == [0, 1, 2, 3, 4, 5, 6, 8, 9]
    assert np.array_equal(
        frames.read(5), np.dstack((before.read(5)[..., 0], before.read(4)[..., 1]))
    )
    assert len(frames.notices) == 2


def test_every_kind_of_time_loop_gives_its_step():
    def phases(*periods):
        return NETimeLoopParams([Period(0, period, 0, PeriodDiff(), 3) for period in periods])

    assert nd2._time_step({"NETimeLoop": phases(2000, 2000)}) == 2
    assert nd2._time_step({"NETimeLoop": phases(2000, 5000)}) is None
    assert nd2._time_step({"TimeLoop": TimeLoopParams(0, 0, 0, PeriodDiff(avg=250))}) == 0.25


@pytest.mark.parametrize(("notes", "last"), [({"unit": "micron"}, 4), ({}, None)])
def test_imagej_leaves_out_a_step_of_one(tmp_path, notes, last):
    tifffile.imwrite(
        tmp_path / "a.tif", PLANES[..., 0], imagej=True, metadata={"axes": "ZYX"} | notes
    )
    assert allsharp.open(tmp_path)[-1].z == last


@pytest.mark.parametrize("scale", [1, 2])
def test_a_jpeg_with_rare_chroma_is_read(shared, scale):
    path = shared / "data/formats/jpeg/fox410.jpg"
    with Image.open(path) as image:
        expected = np.asarray(image.reduce(scale))[: 806 // scale, : 605 // scale]
    assert psnr(allsharp.open(path).read(0, scale=scale), expected) > 45


def test_what_is_valid_and_cannot_be_read_is_not_called_damaged(tmp_path):
    (tmp_path / "deep.jpg").write_bytes(imagecodecs.jpeg_encode(PLANES[0], bitspersample=12))
    tifffile.imwrite(tmp_path / "odd.tif", PLANES[0], compression="lzw")
    with tifffile.TiffFile(tmp_path / "odd.tif", mode="r+") as file:
        file.pages.first.tags["Compression"].overwrite(32809)  # ThunderScan
    for name in ("deep.jpg", "odd.tif"):
        with pytest.raises(allsharp.InputError, match=rf"{name}: is of a kind that is not supp"):
            io.read_picture(tmp_path / name)


def test_an_opencv_that_would_get_the_colours_wrong_reads_no_video(tmp_path, monkeypatch):
    monkeypatch.setattr(cv2, "getVersionMajor", lambda: 4)
    monkeypatch.setattr(cv2, "getVersionMinor", lambda: 12)
    with pytest.raises(allsharp.UnavailableError, match=r"OpenCV 4\.13"):
        allsharp.open(write_video(tmp_path / "a.mp4", FRAMES))


def test_a_fragmented_video_is_read_to_its_end(shared):
    path = shared / "data/formats/made/fragmented.mp4"
    assert len(allsharp.open(path, video_frames="all")) == 60
    assert [frame.index for frame in allsharp.open(path, frames="-1:")] == [59]


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((0, 1, 1, 0), lambda picture: picture.swapaxes(0, 1)),
        ((2, 0, 0, 1), lambda picture: cv2.resize(picture, None, fx=2, fy=1)),
    ],
)
def test_a_video_is_mirrored_and_stretched_as_its_track_says(tmp_path, matrix, shown):
    data = bytearray(write_video(path := tmp_path / "a.mov", FRAMES[:1]).read_bytes())
    struct.pack_into(">ii4xii", data, data.index(b"tkhd") + 44, *(n << 16 for n in matrix))
    path.write_bytes(data)
    assert psnr(allsharp.fuse(path).image, shown(FRAMES[0])) > 25


def test_heic_frames_of_a_camera_that_points_down_lie_one_way(shared, tmp_path):
    for path in (shared / "data/formats/made").glob("pointing-down-*.heic"):
        shutil.copy(path, tmp_path)
    frames = allsharp.open(tmp_path)
    assert all(psnr(frame.read(8), frames.read(2, scale=8)) > 25 for frame in frames)


@pytest.mark.parametrize(
    ("box", "orientation"), [(b"irot\1", 8), (b"irot\3", 6), (b"imir\0", 4), (b"imir\1", 2)]
)
def test_a_heic_is_stored_as_its_sensor_saw_it(shared, tmp_path, box, orientation):
    source = shared / "data/formats/made/pointing-down-4.heic"
    (path := tmp_path / "a.heic").write_bytes(source.read_bytes().replace(b"irot\3", box))
    (frame,) = allsharp.open(path)
    assert frame.orientation == orientation
    assert psnr(frame.read(), allsharp.open(source).read(0)) > 40
    assert np.array_equal(io.read_picture(path), pi_heif.open_heif(path))

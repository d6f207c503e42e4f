"""From a sensor's numbers to frames: demosaicing, a DNG's corrections, and the looks."""

import json
import struct

import cv2
import numpy as np
import pytest
import rawpy
from io_samples import RGGB, write_dng
from PIL.ExifTags import Base
from scenes import psnr, sweep, texture

import allsharp
from allsharp import io
from allsharp.io import profiles
from allsharp.recipes import Recipe
from allsharp.run.description import Run
from allsharp.simulate import simulate
from allsharp.tiles import Region

SCENE = cv2.GaussianBlur(texture((66, 300)), (0, 0), 2) // 2 + 40
GREY = np.full((48, 72, 3), 100.0)
BAYER = [np.roll(RGGB, shift, (0, 1)) for shift in np.ndindex(2, 2)]
X_TRANS = [
    [int(c) for c in row] for row in ("110112", "112110", "201021", "112110", "110112", "021201")
]


def large_enough(picture, cell):
    """LibRaw takes no small X-Trans sensor."""
    return cv2.resize(picture, (516, 516)) if len(cell) > 2 else picture


def flat(path):
    frames = allsharp.open([path], raw_look="flat")
    return frames.developed(frames.read(0)) / 257


@pytest.mark.parametrize("cell", [*BAYER, X_TRANS])
def test_the_default_crop_is_shown_whatever_the_filters(tmp_path, cell):
    crop = [(Base.DefaultCropOrigin, "I", 2, (5, 3)), (Base.DefaultCropSize, "I", 2, (281, 57))]
    picture = flat(write_dng(tmp_path / "a.dng", large_enough(SCENE, cell), cell=cell, tags=crop))
    assert psnr(picture, large_enough(SCENE, cell)[3:60, 5:286]) > 42


def test_the_crop_counts_from_the_active_area(tmp_path):
    tags = [(Base.ActiveArea, "I", 4, (4, 10, 66, 300)), (Base.DefaultCropOrigin, "I", 2, (5, 3))]
    tags += [(Base.DefaultCropSize, "I", 2, (200, 50))]
    assert psnr(flat(write_dng(tmp_path / "a.dng", SCENE, tags=tags)), SCENE[7:57, 15:215]) > 42


def test_regions_and_reductions_agree_with_the_whole(tmp_path):
    frame = allsharp.open([write_dng(tmp_path / "a.dng", texture((90, 601)))])[0]
    whole = frame.read()
    for region in Region(0, 0, 1, 1), Region(13, 27, 70, 300), Region(81, 590, 9, 11):
        assert np.array_equal(frame.read(1, region), whole[region.slices])
    frame = allsharp.open([write_dng(tmp_path / "b.dng", SCENE)])[0]
    for scale in 2, 3, 8:
        blocks = frame.read()[: 66 // scale * scale, : 300 // scale * scale]
        means = blocks.reshape(66 // scale, scale, -1, scale, 3).mean(axis=(1, 3))
        assert psnr(frame.read(scale) / 257, means / 257) > 42


def test_demosaicing_is_closer_to_the_scene_than_libraws(tmp_path):
    scene = simulate("beetle", size=(96, 128), blur=0, shot_noise=0, read_noise=0, sharpening=0)
    (path := tmp_path / "a.dng").write_bytes(scene.raw_truth(mosaic=True))
    theirs = allsharp.open([path], raw_look="libraw").read(0) / 257
    assert psnr(flat(path), scene.truth) > psnr(theirs, scene.truth) + 1


def test_lossless_compression_changes_nothing(tmp_path):
    scene = simulate("relief", size=(40, 300), frames=2)
    for name in ("plain", "packed"):
        (tmp_path / f"{name}.dng").write_bytes(scene.raw_frame(0, compressed=name == "packed"))
    assert np.array_equal(flat(tmp_path / "plain.dng"), flat(tmp_path / "packed.dng"))


def opcodes(*bodies, number=9):
    data = struct.pack(">I", len(bodies))
    data += b"".join(struct.pack(">4I", number, 0x01030000, 0, len(b)) + b for b in bodies)
    return 7, len(data), data


def gain_map(corner, pitch, *ends):
    """From 1 at the left to one of `ends` at the right, for each plane."""
    area = struct.pack(">8I", *corner, 516, 516, 0, len(ends), pitch, pitch)
    gains = np.array([[1] * len(ends), ends], ">f4")
    return area + struct.pack(">2I4dI", 1, 2, 0, 1, 0, 0, len(ends)) + gains.tobytes()


ENDS = (2, 1.5, 3)
FOR_EACH_SITE = [gain_map(site, 2, ENDS[sum(site)]) for site in np.ndindex(2, 2)]


@pytest.mark.parametrize(
    ("cell", "tag"),
    [
        (RGGB, (Base.OpcodeList2, *opcodes(*FOR_EACH_SITE))),
        (RGGB, (Base.OpcodeList3, *opcodes(gain_map((0, 0), 1, *ENDS)))),
        (X_TRANS, (Base.OpcodeList3, *opcodes(gain_map((0, 0), 1, *ENDS)))),
    ],
    ids=["sites", "planes", "x-trans"],
)
def test_gain_maps_take_out_the_shading_of_each_colour(tmp_path, cell, tag):
    grey = large_enough(GREY, cell)
    across = (np.arange(grey.shape[1]) + 0.5) / grey.shape[1]
    gains = 1 + across[:, None] * (np.array(ENDS) - 1)
    shaded = (((100 / 255 + 0.055) / gains ** (1 / 2.4) - 0.055) * 255) * np.ones_like(grey)
    picture = flat(write_dng(tmp_path / "a.dng", shaded, cell=cell, tags=[tag]))
    assert np.abs(picture - 100)[4:-4, 4:-4].max() < 1


def test_other_corrections_are_told_and_broken_ones_refused(tmp_path):
    warp = (Base.OpcodeList3, *opcodes(bytes(68), number=1))
    frames = allsharp.open([write_dng(tmp_path / "a.dng", GREY, tags=[warp])])
    assert "distortion are not applied" in frames.notices[0]
    cut = (Base.OpcodeList2, *opcodes(FOR_EACH_SITE[0][:-4]))
    with pytest.raises(allsharp.InputError, match=r"b\.dng: is damaged"):
        flat(write_dng(tmp_path / "b.dng", GREY, tags=[cut]))


def test_the_photo_look_has_a_cameras_tones_and_its_profile_shows_them(tmp_path):
    # Black, a metered grey at 10% of the sensor's range, white, and a colour.
    patches = np.array([(0, 0, 0), (89, 89, 89), (255, 255, 255), (120, 70, 40)])
    write_dng(tmp_path / "a.dng", np.tile(patches.repeat(24, axis=0), (32, 1, 1)))
    result = allsharp.fuse(tmp_path)
    black, grey, white, _ = result.image[16, 12::24] / 257
    assert (black.max(), white.min()) == pytest.approx((0, 255), abs=0.5)
    assert grey == pytest.approx([118] * 3, abs=3)
    assert np.array_equal(io.read_picture(tmp_path / "a.dng"), result.image)
    frames = result.sources.frames
    shown = profiles.convert(frames.read(0), frames[0].metadata().icc)
    assert np.abs(shown / 257 - result.image / 257)[16, 12::24].max() < 1.5


@pytest.mark.parametrize("name", ["out.png", "out.jpg", "out.ome.tif"])
def test_every_format_gets_the_developed_picture(tmp_path, name):
    result = allsharp.fuse([write_dng(tmp_path / "a.dng", SCENE)], colour_space="adobe")
    result.save(tmp_path / name, bits=8)
    written = allsharp.open(tmp_path / name, **({"z_axis": "Z"} if "ome" in name else {}))
    assert psnr(written.read(0), result.image / 257) > 36
    assert written[0].metadata().icc == profiles.profile("adobe")


def test_what_was_stored_before_there_were_looks_is_made_as_it_was(tmp_path):
    crop = [(Base.DefaultCropOrigin, "I", 2, (4, 4)), (Base.DefaultCropSize, "I", 2, (200, 50))]
    path = write_dng(tmp_path / "a.dng", SCENE, tags=crop)
    with rawpy.imread(str(path)) as raw:
        then = raw.postprocess(
            use_camera_wb=True, gamma=(2.4, 12.92), output_bps=16, no_auto_bright=True
        )
    recipe = allsharp.stack([path], raw_look="libraw", method="mean").recipe()
    del recipe["input"]["raw_look"]
    (tmp_path / "old.json").write_text(json.dumps(recipe))
    assert np.array_equal(Recipe.load(tmp_path / "old.json").run().image, then)
    stored = Run((path,)).to_dict()
    assert Run.from_dict(stored) == Run((path,))
    del stored["usual"]
    assert np.array_equal(Run.from_dict(stored).open().read(0), then)


@pytest.mark.parametrize("look", ["photo", "libraw"])
def test_a_flat_frame_is_read_like_the_stack(tmp_path, look):
    shade = np.linspace(0.7, 1, 72)[:, None]
    frame = write_dng(tmp_path / "a.dng", GREY * shade)
    blank = write_dng(tmp_path / "flat.dng", 1.5 * GREY * shade, neutral=(0.3, 1, 0.9))
    picture = allsharp.fuse([frame], flat=blank, raw_look=look).image[24, 4:-4] / 257
    assert np.ptp(picture) < 3


def test_another_camera_and_a_missing_frame_are_named(tmp_path):
    frames = enumerate(sweep(texture((48, 72)), 3))
    paths = [write_dng(tmp_path / f"{n}.dng", f, model="Body" if n else "Other") for n, f in frames]
    with pytest.raises(allsharp.InputError, match=r"0\.dng: is from another camera \(Maker Other"):
        allsharp.open(paths)
    with pytest.raises(allsharp.InputError, match=r"9\.dng: No such file"):
        allsharp.open([*paths[1:], tmp_path / "9.dng"])

"""Every way in which a file states its colours, and black and white where it states none."""

import base64
import re
import struct
import zlib
from io import BytesIO

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from io_samples import write_video
from PIL import Image, ImageCms
from PIL.ExifTags import IFD, Base
from scenes import save_frames, sweep, texture

import allsharp
from allsharp import io
from allsharp.batch import run_batch
from allsharp.evaluate import evaluate
from allsharp.io import levels, profiles
from allsharp.reports.figures import draw_scene

D65 = (0.3127, 0.3290)
BT709 = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
ADOBE = (0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
BT2020 = (0.708, 0.292, 0.170, 0.797, 0.131, 0.046)
PROBES = np.array([[(170, 90, 70), (90, 150, 90), (128, 128, 128), (70, 80, 160)]], np.uint8)
FRAMES = sweep(texture((48, 64)), 3)


def space(primaries, gamma):
    return imagecodecs.cms_profile("rgb", whitepoint=D65, primaries=primaries, gamma=gamma)


def in_srgb(pixels, icc):
    source, target = BytesIO(icc), ImageCms.createProfile("sRGB")
    return np.asarray(ImageCms.profileToProfile(Image.fromarray(pixels), source, target), int)


def assert_means(path, expected):
    icc = allsharp.open(path)[0].metadata().icc
    assert np.abs(in_srgb(PROBES, icc) - in_srgb(PROBES, expected)).max() <= 1


def png_with(path, picture=PROBES, **chunks):
    data = io.encode_picture(picture, ".png")
    added = (name.encode() + content for name, content in chunks.items())
    added = b"".join((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in added)
    path.write_bytes(data[:33] + added + data[33:])
    return path


def chrm(primaries):
    return struct.pack(">8I", *(round(1e5 * value) for value in (*D65, *primaries)))


LINEAR, WIDE_ICC = (100_000).to_bytes(4), b"wide\0\0" + zlib.compress(space(BT2020, 1.8))


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        ({"gAMA": LINEAR}, space(BT709, 1)),
        ({"gAMA": (55_556).to_bytes(4), "cHRM": chrm(BT2020)}, space(BT2020, 1.8)),
        ({"cHRM": chrm(ADOBE)}, space(ADOBE, 2.2)),
        ({"sRGB": b"\0", "gAMA": LINEAR}, imagecodecs.cms_profile("srgb")),
        ({"iCCP": WIDE_ICC, "gAMA": LINEAR}, space(BT2020, 1.8)),
        ({"cICP": bytes((9, 8, 0, 1)), "iCCP": WIDE_ICC}, space(BT2020, 1)),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_the_chunks_of_a_png_count_in_their_order(tmp_path, chunks, expected):
    assert_means(png_with(tmp_path / "a.png", **chunks), expected)


def test_code_points_last_through_a_format_that_has_none(tmp_path):
    source = png_with(tmp_path / "a.png", FRAMES[0], cICP=bytes((9, 16, 0, 1)))
    for name in ("b.tif", "c.png"):
        allsharp.fuse(source).save(source := tmp_path / name)
    assert b"cICP\x09\x10\x00\x01" in source.read_bytes()
    # PQ has 100 nits at 51%: half of diffuse white, which sRGB shows at 186.
    shown = in_srgb(np.full((1, 1, 3), 130, np.uint8), allsharp.open(source)[0].metadata().icc)
    assert np.abs(shown - 186).max() <= 2


def test_a_png_in_the_range_of_video_is_widened(tmp_path):
    path = png_with(tmp_path / "a.png", np.uint8([[16, 235]]), cICP=bytes((1, 1, 0, 0)))
    assert io.read_picture(path).ravel().tolist() == [0, 255]


@pytest.mark.parametrize(
    ("main", "details", "expected"),
    [
        ({}, {Base.ColorSpace: 0xFFFF, IFD.Interop: {1: "R03"}}, space(ADOBE, 2.2)),
        ({Base.WhitePoint: D65, Base.PrimaryChromaticities: ADOBE}, {}, space(ADOBE, 2.2)),
        ({Base.PrimaryChromaticities: BT2020}, {Base.Gamma: 1.8}, space(BT2020, 1.8)),
        ({Base.TransferFunction: tuple(range(0, 65536, 257))}, {}, space(BT709, 1)),
    ],
    ids=["R03", "primaries", "gamma", "table"],
)
def test_tags_state_a_colour_space(tmp_path, main, details, expected):
    tags = Image.Exif()
    tags.update({**main, IFD.Exif: details})
    Image.fromarray(PROBES).save(tmp_path / "a.jpg", exif=tags)
    assert_means(tmp_path / "a.jpg", expected)


def test_a_bmp_keeps_its_profile(tmp_path):
    Image.fromarray(PROBES).save(path := tmp_path / "a.bmp")
    data, icc = path.read_bytes(), space(BT2020, 1.8)
    header = (124).to_bytes(4, "little") + data[18:54] + bytes(16) + b"DEBM" + bytes(52)
    header += struct.pack("<III", 124 + len(data[54:]), len(icc), 0)
    path.write_bytes(data[:10] + (138).to_bytes(4, "little") + header + data[54:] + icc)
    assert_means(path, icc)


def test_the_code_points_of_heic_become_a_profile(shared, tmp_path):
    data = (shared / "data/formats/made/pointing-down-1.heic").read_bytes()
    at = data.index(b"nclx") + 4
    (tmp_path / "a.heic").write_bytes(data[:at] + struct.pack(">HH", 9, 8) + data[at + 4 :])
    assert_means(tmp_path / "a.heic", space(BT2020, 1))


@pytest.mark.parametrize(("primaries", "expected"), [(1, BT709), (9, BT2020)])
def test_a_video_shows_the_colours_of_its_code_points(tmp_path, primaries, expected):
    frames = np.full((1, 48, 64, 3), (120, 90, 70), np.uint8)
    data = bytearray(write_video(path := tmp_path / "a.mp4", frames).read_bytes())
    box = struct.pack(">I8s3HB", 19, b"colrnclx", primaries, 8, 6, 0)
    for kind in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"mp4v"):
        at = data.rindex(kind) - 4
        data[at : at + 4] = (int.from_bytes(data[at : at + 4]) + len(box)).to_bytes(4)
    path.write_bytes(data[: at + 86] + box + data[at + 86 :])
    (frame,) = allsharp.open(path)
    shown = in_srgb(frame.read(), frame.metadata().icc)
    assert np.abs(shown - in_srgb(frames[0], space(expected, 1))).max() <= 4


def test_generated_profiles_have_their_names():
    made = [*map(profiles.profile, profiles.SPACES), profiles.from_code_points(9, 16)]
    names = [ImageCms.ImageCmsProfile(BytesIO(icc)).profile.profile_description for icc in made]
    assert names == [
        "sRGB", "Adobe RGB (1998)", "Display P3", "ProPhoto RGB", "Rec. 2020", "Rec. 2020 PQ"
    ]  # fmt: skip


def mean_colour(data):
    return np.asarray(Image.open(BytesIO(data)).convert("RGB")).mean(axis=(0, 1))


def first_picture(page):
    return base64.b64decode(re.search(r"data:image/jpeg;base64,([\w+/=]+)", page)[1])


@pytest.mark.parametrize("is_grey", [False, True])
def test_all_that_is_shown_is_in_srgb(tmp_path, is_grey):
    frames = FRAMES // 8 + np.uint8((90, 40, 25))
    icc, truth = space(BT2020, 1), in_srgb(frames[1], space(BT2020, 1))
    if is_grey:
        frames, icc = frames[..., 1], imagecodecs.cms_profile("gray", whitepoint=D65, gamma=1)
        truth = in_srgb(np.dstack([frames[1]] * 3), space(BT709, 1))
    folder = save_frames(tmp_path / "in", frames, "{}.png", icc_profile=icc)
    run_batch(folder, tmp_path / "out", workers=1, mesh=True, rocking="png")
    made = {path.parent.name: path.read_bytes() for path in tmp_path.glob("out/allsharp/*/*.*g*")}
    page = next(tmp_path.glob("out/allsharp/reports/*.html")).read_text(encoding="utf-8")
    texture = made["mesh"][made["mesh"].rindex(b"\xff\xd8\xff") :]
    shown = [made["thumbnails"], made["rocking"], texture, first_picture(page)]
    save_frames(tmp_path / "pairs", frames[:2], "one-{}.png", icc_profile=icc)
    for number, letter in enumerate("AB"):
        (tmp_path / f"pairs/one-{number}.png").rename(tmp_path / f"pairs/one-{letter}.png")

    def draw(scene):
        shown.append(first_picture(draw_scene(scene).panels[0].view.picture))

    evaluate(tmp_path / "pairs", ["pyramid"], metrics=["sd"], on_scene=draw)
    assert len(shown) == 5
    for data in shown:
        assert mean_colour(data) == pytest.approx(truth.mean(axis=(0, 1)), abs=3)


@pytest.mark.parametrize(
    ("factor", "channels", "gain"), [(257, 3, 1), (60, 3, 60 / 257), (16, 3, 1), (64, 1, 1)]
)
def test_white_is_decided_once_whatever_a_hot_pixel_says(tmp_path, factor, channels, gain):
    frames = FRAMES[..., :channels].astype(np.uint16) * factor
    frames[0] //= 8  # by itself it would pass for fewer bits
    frames[1, 5, 5] = 65535
    result = allsharp.fuse(frames)
    result.save(tmp_path / "a.jpg")
    paths = result.export(aligned=tmp_path / "aligned", suffix=".png", bits=8)
    assert io.read_picture(tmp_path / "a.jpg").mean() == pytest.approx(
        gain * result.image.mean() / factor, 0.03
    )
    assert io.read_picture(paths[0]).mean() == pytest.approx(gain * frames[0].mean() / factor, 0.05)


def test_the_bits_that_a_file_states_hold_for_a_dim_stack(tmp_path):
    dim, notes = FRAMES[..., 0].astype(np.uint16), {"axes": "ZYX", "SignificantBits": 12}
    tifffile.imwrite(tmp_path / "a.ome.tif", dim, photometric="minisblack", metadata=notes)
    assert allsharp.open(tmp_path / "a.ome.tif").span == (0, 4095)


@given(st.sampled_from(["u2", "i2", "u4", "f4"]), st.integers(1, 30_000), st.integers(0, 2**32))
def test_white_never_cuts_off_a_bright_spot(dtype, top, seed):
    picture = np.zeros((9, 9, 1), dtype)
    y, x = np.random.default_rng(seed).integers(0, 8, 2)
    picture[y : y + 2, x : x + 2] = top
    assert top / 1.25 <= levels.measured([picture], is_colour=False)[1] <= max(4 * top, 255)

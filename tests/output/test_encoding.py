import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scenes import psnr, save_frames, sweep, texture
from z_stacks import volume

import allsharp
from allsharp import io
from allsharp.batch import run_batch
from allsharp.io import profiles, tiff_writing
from allsharp.options import Encoding

FRAMES = sweep(texture((120, 160)), 3)


@given(
    st.sampled_from(["u1", "u2", "i2", "u4", "f2", "f4", "f8"]),
    st.sampled_from(["auto", "none", "lzw", "deflate", "zstd"]),
    st.tuples(st.integers(1, 700), st.integers(1, 300), st.integers(1, 5)),
)
def test_every_compression_is_lossless(tmp_path_factory, dtype, compression, shape):
    picture = np.random.default_rng(0).integers(1, 128, shape).astype(dtype)
    path = tmp_path_factory.getbasetemp() / "packed.tif"
    path.write_bytes(io.encode_for(path, picture, None, Encoding(compression=compression)))
    np.testing.assert_array_equal(tifffile.imread(path).reshape(shape), picture)


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
@pytest.mark.parametrize(
    ("options", "stated"),
    [({}, "tiff_lzw"), ({"bits": 16}, "raw"), ({"compression": "deflate"}, "tiff_adobe_deflate")],
)
def test_another_library_reads_the_compression_chosen(tmp_path, name, options, stated):
    result = allsharp.fuse(FRAMES[..., 0])
    result.save(tmp_path / name, **options)
    with Image.open(tmp_path / name) as image:
        assert image.info["compression"] == stated
        np.testing.assert_array_equal(image, result.image.astype(int) * 257 ** ("bits" in options))


def test_a_bigtiff_keeps_its_exif(tmp_path, monkeypatch):
    monkeypatch.setattr(tiff_writing, "CLASSIC_BYTES", 0)
    tags = Image.Exif()
    tags.get_ifd(0x8769)[0xA434] = "Macro lens"
    allsharp.fuse(save_frames(tmp_path / "in", FRAMES, "{}.jpg", exif=tags)).save(
        tmp_path / "a.tif"
    )
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert file.is_bigtiff
        assert file.pages.first.tags["ExifTag"].value["LensModel"] == "Macro lens"


def test_quality_and_bits_reach_every_picture_of_a_batch(tmp_path):
    folder = save_frames(tmp_path / "in", FRAMES, "{}.jpg")
    run_batch(folder, tmp_path / "deep", workers=1, bits=16, aligned=True)
    assert {io.read_picture(path).dtype.name for path in tmp_path.glob("deep/**/*.tif")} == {
        "uint16"
    }
    result = allsharp.fuse(FRAMES)
    for quality in (30, 100):
        result.save(tmp_path / f"{quality}.jpg", quality=quality)
    low, high = (psnr(io.read_picture(tmp_path / f"{q}.jpg"), result.image) for q in (30, 100))
    assert high > low + 10


def test_time_points_lose_their_bits_on_one_scale(tmp_path):
    bright = FRAMES[..., 0].astype(np.uint16) * 16
    allsharp.stack_to(np.stack([bright, bright // 8]), tmp_path / "a.tif", axes="TZYX", bits=8)
    first, second = tifffile.imread(tmp_path / "a.tif").mean(axis=(1, 2))
    assert (first, second) == pytest.approx((FRAMES.mean(), FRAMES.mean() / 8), 0.1)


def test_alpha_stays_opaque_when_12_bits_are_narrowed(tmp_path):
    frames = FRAMES.astype(np.uint16) * 16
    alpha = np.full_like(frames[..., :1], 65535)
    alpha[:, :10] = 32768
    allsharp.fuse(np.concatenate((frames, alpha), axis=3)).save(tmp_path / "a.png", bits=8)
    picture = io.read_picture(tmp_path / "a.png")
    assert (picture[0, 0, 3], picture[-1, 0, 3]) == (128, 255)
    assert picture[..., :3].mean() == pytest.approx(FRAMES.mean(), 0.02)


def test_separate_channels_of_aligned_frames_are_not_taken_for_alpha(tmp_path):
    path = allsharp.stack(volume(), axes="ZCYX").export(aligned=tmp_path / "aligned")[0]
    assert allsharp.open(path).roles == ("independent",) * 2


@pytest.mark.parametrize(
    "options",
    [{"bits": 16}, {"bits": 12}, {"quality": 101}, {"scale_bar_colour": "sheen"},
     {"scale_bar_length": 1000}, {"scale_bar_length": -1}],
)  # fmt: skip
def test_what_cannot_be_written_is_refused_before_the_work(tmp_path, monkeypatch, options):
    monkeypatch.setattr("allsharp.run.pipeline.execute", None)
    with pytest.raises(allsharp.AllsharpError, match=next(iter(options))):
        allsharp.stack_to(FRAMES, tmp_path / "a.jpg", pixel_size=2, **options)


@pytest.mark.parametrize("corner", ["top-left", "bottom-right"])
def test_a_scale_bar_keeps_the_bits_and_has_its_length_corner_and_colour(tmp_path, corner):
    (folder := tmp_path / "in").mkdir()
    for number, frame in enumerate(FRAMES.astype(np.uint16) * 200 + 7):
        tifffile.imwrite(folder / f"{number}.tif", frame, iccprofile=profiles.profile("adobe"))
    result = allsharp.fuse(allsharp.open(folder, pixel_size=2))
    bar = {"scale_bar_length": 150, "scale_bar_corner": corner, "scale_bar_colour": "red"}
    result.save(tmp_path / "a.png", **bar)
    figure = io.read_picture(tmp_path / "a.png")
    changed = (figure != result.image).any(axis=2)
    rows, columns = np.nonzero(changed)
    assert changed.sum(axis=1).max() == np.ptp(columns) + 1 == 75
    assert (rows.max() < 60, columns.min() < 20) == (corner == "top-left",) * 2
    assert figure[rows.max(), columns.min()] / 257 == pytest.approx((219, 0, 0), abs=3)

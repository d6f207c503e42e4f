"""Results as linear DNG, judged by what LibRaw makes of them."""

import shutil
import subprocess

import numpy as np
import pytest
import rawpy
import tifffile
from click.testing import CliRunner
from io_samples import SENSITIVITY, write_dng
from PIL.ExifTags import Base
from scenes import psnr, save_frames, sweep, texture

import allsharp
from allsharp.cli.main import main
from allsharp.io.raw import dng, libraw
from allsharp.simulate import sensor, simulate, write_scenes

TUNGSTEN = [1.1, 1, 2.9, 1]


def developed(path, **settings):
    with rawpy.imread(str(path)) as raw:
        alike = {"no_auto_bright": True, "adjust_maximum_thr": 0, "output_bps": 16}
        balance = {} if "user_wb" in settings else {"use_camera_wb": True}
        return raw.postprocess(gamma=(2.4, 12.92), **alike, **balance, **settings) / 257


def stored(path):
    with rawpy.imread(str(path)) as raw:
        return raw.raw_image[..., :3] / 65535


@pytest.fixture(scope="module")
def shoot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shoot")
    scene = simulate("relief", size=(96, 128), frames=5, shake=0, breathing=0)
    write_scenes(folder, lambda _: scene, raw="lossless", threads=1)
    return folder


@pytest.mark.parametrize("balance", [{}, {"user_wb": TUNGSTEN}], ids=["camera", "tungsten"])
def test_it_is_as_good_as_developing_first(shoot, tmp_path, balance):
    allsharp.stack_to(shoot / "frames", tmp_path / "out.dng", align="none")
    first = [developed(path, **balance) * 257 for path in sorted(shoot.glob("frames/*"))]
    theirs = allsharp.stack(np.rint(first).astype(np.uint16), align="none").image / 257
    truth = developed(shoot / "truth.dng", **balance)
    assert psnr(developed(tmp_path / "out.dng", **balance), truth) > psnr(theirs, truth)


def test_neither_white_balance_nor_gamut_clips(tmp_path):
    # Red that is twice too bright once balanced, and a green that sRGB does not have.
    shares = np.array([(0.95, 0.5, 0.1), (0.01, 0.6, 0.02)], np.float32)
    colours = np.tile(shares.repeat(32, axis=0), (32, 1, 1))
    (tmp_path / "a.dng").write_bytes(sensor.encode(sensor.mosaic(colours), colours))
    allsharp.fuse(tmp_path).save(tmp_path / "out.dng")
    assert stored(tmp_path / "out.dng")[16, 16::32] == pytest.approx(shares, abs=3e-4)


def test_blown_highlights_stay_neutral_to_their_rims(tmp_path):
    rows, columns = np.indices((96, 128))
    lamp = np.where(np.hypot(rows - 48, columns - 64) < 20, 900, texture((96, 128))[..., 0] / 2)
    for index, frame in enumerate(sweep(lamp[..., None].repeat(3, axis=2) / 4, 4)):
        write_dng(tmp_path / f"{index}.dng", frame * 4.0)
    allsharp.stack(tmp_path, align="none").save(tmp_path / "out.dng")
    picture = developed(tmp_path / "out.dng", bright=0.25)
    rim = picture[np.abs(np.hypot(rows - 48, columns - 64) - 20) < 2]
    assert stored(tmp_path / "out.dng")[48, 64].min() > 0.99
    assert np.ptp(rim.mean(axis=0)) < 1.5
    assert np.ptp(allsharp.open(tmp_path).read(0)[48, 64]) < 2


@pytest.mark.parametrize(("turn", "compression"), [(6, "auto"), (7, "deflate")])
def test_it_has_the_cameras_tags_and_a_preview(tmp_path, turn, compression):
    scene = texture((40, 300)) // 8 + np.linspace(20, 200, 300)[:, None]
    frame = write_dng(tmp_path / "a.dng", scene, orientation=turn)
    (tmp_path / "a.xmp").write_text(
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-'
        'syntax-ns#"><rdf:Description xmlns:aux="http://ns.adobe.com/exif/1.0/aux/" '
        'aux:Lens="Macro 100"/></rdf:RDF></x:xmpmeta>'
    )
    result, path = allsharp.fuse(tmp_path), tmp_path / "out.dng"
    result.save(path, compression=compression)
    assert psnr(developed(path), developed(frame)) > 34
    assert dng.tags_of(path)[Base.ColorMatrix1] == dng.tags_of(frame)[Base.ColorMatrix1]
    with tifffile.TiffFile(path) as file:
        tags, preview = file.pages[0].tags, file.pages[0].asarray()
        assert (tags["Orientation"].value, tags["Model"].value) == (turn, "Body")
        assert tags["ExifTag"].value["ExposureTime"] == (1, 8)
        assert b"Macro 100" in tags["XMP"].value
    assert psnr(allsharp.io.orientation.upright(preview, turn), result.image / 257) > 45
    assert psnr(allsharp.io.read_picture(path) / 257, result.image / 257) > 50
    assert "out.dng: left out, since it is an earlier result" in allsharp.open(tmp_path).notices[0]
    if not shutil.which("exiftool"):
        pytest.skip("exiftool is not installed")
    check = ["exiftool", "-validate", "-warning", "-a", "-s3", path]
    assert subprocess.run(check, capture_output=True, text=True).stdout.strip() == "OK"


def test_a_makers_own_raw_gets_libraws_matrix(tmp_path):
    """Its tags are those of a Nikon that LibRaw has in its table, and not those of a DNG."""
    rows, columns = np.indices((64, 96))
    mosaic = np.array((900, 2000, 700), np.uint16)[rows % 2 + columns % 2]
    tags = [(271, "s", 0, "NIKON CORPORATION"), (272, "s", 0, "NIKON D700")]
    tags += [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    tifffile.imwrite(tmp_path / "a.nef", mosaic, photometric="cfa", extratags=tags, metadata=None)
    with libraw.open_raw(tmp_path / "a.nef") as raw:
        assert raw.rgb_xyz_matrix.any()
    result = allsharp.fuse(tmp_path, raw_look="flat")
    result.save(tmp_path / "out.dng")
    theirs = allsharp.fuse([tmp_path / "a.nef"], raw_look="libraw").image[32, 48] / 257
    ours = result.image[32, 48] / 257
    assert ours / ours[1] == pytest.approx(theirs / theirs[1], abs=0.01)  # ours fills up sooner
    assert developed(tmp_path / "out.dng")[32, 48] == pytest.approx(ours, abs=0.5)
    assert dng.tags_of(tmp_path / "out.dng")[Base.UniqueCameraModel].text == "NIKON D700"


def test_a_chosen_white_balance_is_only_noted(tmp_path):
    frame = write_dng(tmp_path / "a.dng", np.full((32, 48, 3), 150.0))
    allsharp.fuse([frame], white_balance="1,1,4", raw_exposure=2).save(tmp_path / "out.dng")
    assert stored(tmp_path / "out.dng")[16, 24] == pytest.approx(
        0.305 * np.array(SENSITIVITY), 2e-3
    )
    with rawpy.imread(str(tmp_path / "out.dng")) as raw:
        assert raw.camera_whitebalance[:3] == pytest.approx([1, 1, 4])


def test_a_batch_writes_dng(shoot, tmp_path):
    arguments = ["batch", str(shoot / "frames"), "-o", str(tmp_path), "--format", "dng"]
    outcome = CliRunner().invoke(main, [*arguments, "--workers", "1"])
    assert outcome.exit_code == 0, outcome.output
    [path] = tmp_path.glob("*.dng")
    assert stored(path).shape[2] == 3


def test_what_a_dng_cannot_hold_is_refused(shoot, tmp_path):
    pictures = save_frames(tmp_path / "pictures", sweep(texture((48, 64)), 2))
    for source, options, words in (
        (pictures, {}, "needs RAW frames"),
        (shoot / "frames", {"raw_look": "libraw"}, "other than libraw"),
        (shoot / "frames", {"bits": 8}, "has 16 bits"),
        (shoot / "frames", {"scale_bar": True, "pixel_size": 1}, "scale bar"),
    ):
        with pytest.raises(allsharp.OutputError, match=words):
            allsharp.stack_to(source, tmp_path / "out.dng", **options)
    assert not (tmp_path / "out.dng").exists()

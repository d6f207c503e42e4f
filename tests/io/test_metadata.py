"""EXIF, XMP and IPTC, from the frames to the result. ExifTool writes and reads where it can."""

import json
import shutil
import struct
import subprocess
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from io_samples import write_dng
from PIL import Image, PngImagePlugin
from PIL.ExifTags import IFD, Base
from scenes import save_frames, sweep, texture

import allsharp
from allsharp import io
from allsharp.batch import run_batch
from allsharp.io import exif, ifd, iptc
from allsharp.io.metadata import Metadata
from allsharp.io.xmp import Packet

FRAMES = sweep(texture((48, 64)), 3)
FORMATS = ["jpg", "png", "tif", "ome.tif"]
KEPT = {
    "IFD0:Artist": "José Łąka",
    "IFD0:Copyright": "© José <&>",
    "IFD0:XPKeywords": "Käfer",
    "ExifIFD:ExposureCompensation": 0,
    "ExifIFD:BrightnessValue": 2.5,
    "ExifIFD:UserComment": "Grüße",
    "ExifIFD:SceneType": 1,
    "XMP-dc:Title": "Carabus 甲虫",
    "XMP-xmp:Rating": 4,
    "XMP-dwc:OccurrenceCatalogNumber": "NHM-0042",
}
PLACES = {
    "GPS:GPSLatitude": 51.5,
    "GPS:GPSProcessingMethod": "GPS",
    "XMP-exif:GPSLongitude": 7.25,
    "XMP-dwc:DCDecimalLatitude": 51.5,
    "XMP-iptcExt:LocationShownCity": "Hidden",
    "IPTC:City": "Hidden",
}
STALE = {"XMP-crs:Exposure2012": 1, "XMP-tiff:Orientation": 6, "XMP-xmpMM:DocumentID": "one"}
KEYWORDS = {"IPTC:CodedCharacterSet": "\x1b%G", "IPTC:Keywords": "Käfer"}


def exiftool(*arguments):
    if not shutil.which("exiftool"):
        pytest.skip("needs exiftool")
    return subprocess.check_output(["exiftool", "-q", "-n", *arguments], encoding="utf-8")


def tag(paths, values, *more):
    exiftool("-overwrite_original", *more, *(f"-{k}={v}" for k, v in values.items()), *paths)


def found(*paths):
    return json.loads(exiftool("-j", "-G1", "-validate", "-warning", "-all", *paths))


@pytest.fixture(scope="module", params=["jpg", "tif"])
def described(request, tmp_path_factory):
    folder = save_frames(tmp_path_factory.mktemp("described"), FRAMES, "{}." + request.param)
    tag([folder], KEPT | PLACES | STALE | KEYWORDS, "-ExifByteOrder=MM")
    return allsharp.fuse(folder, method="pyramid")


def saved(result, folder, **options):
    paths = [folder / f"out.{kind}" for kind in FORMATS]
    for path in paths:
        result.save(path, **options)
    return found(*paths)


def test_every_format_keeps_what_is_true_and_is_valid(described, tmp_path):
    for kind, tags in zip(FORMATS, saved(described, tmp_path), strict=True):
        assert tags["ExifTool:Validate"] == "0 0 0", (kind, tags.get("ExifTool:Warning"))
        assert {name: tags.get(name) for name in KEPT} == KEPT
        assert not STALE.keys() & tags.keys()
        assert (tags["XMP-dc:Subject"], tags["GPS:GPSLatitude"]) == ("Käfer", 51.5)
        assert tags.get("IPTC:Keywords") == (None if kind == "png" else "Käfer")
        own = [tags[f"XMP-allsharp:{name}"] for name in ("FocusStack", "FrameCount", "Method")]
        assert own == [True, 3, "pyramid"]


def test_no_location_takes_out_every_place_and_nothing_else(described, tmp_path):
    for tags in saved(described, tmp_path, metadata="no-location"):
        assert {name: tags.get(name) for name in KEPT} == KEPT
        assert not {"Hidden", "51.5", "7.25"} & set(map(str, tags.values()))


def test_none_leaves_only_the_mark_of_a_result(described, tmp_path):
    for tags in saved(described, tmp_path, metadata="none"):
        assert not (KEPT | PLACES | KEYWORDS).keys() & tags.keys()
        assert tags["IFD0:Software"].startswith("allsharp")


def test_what_is_shown_and_shared_holds_no_place(tmp_path):
    tag([save_frames(tmp_path / "in", FRAMES, "{}.jpg")], KEPT | PLACES)
    run_batch(tmp_path / "in", tmp_path / "out", workers=1, mesh=True, stereo=True, rocking="png")
    (master,), extras = tmp_path.glob("out/*.jpg"), tmp_path / "out/allsharp"
    assert found(master)[0]["GPS:GPSLatitude"] == 51.5
    pictures = [*extras.glob("*/*.jpg"), *extras.glob("*/*.png")]
    assert {path.parent.name for path in pictures} >= {"thumbnails", "stereo", "rocking"}
    assert not any("GPS" in name for tags in found(*pictures) for name in tags)
    (mesh,) = extras.glob("mesh/*")
    assert b"Exif" not in mesh.read_bytes()
    assert json.dumps(KEPT["IFD0:Copyright"]).encode() in mesh.read_bytes()


def test_a_real_export_gains_no_fault_and_loses_its_develop_settings(shared, tmp_path):
    source = shared / "data/stacks/macro-11mp/demo2_03.jpg"
    paths = [tmp_path / f"out.{kind}" for kind in FORMATS[:3]]
    for path in paths:
        path.write_bytes(io.encode_for(path, FRAMES[0], allsharp.open(source)[0].metadata()))
    before = set(exiftool("-validate", "-warning", "-a", "-s3", source).splitlines()[1:])
    for path, tags in zip(paths, found(*paths), strict=True):
        assert set(exiftool("-validate", "-warning", "-a", "-s3", path).splitlines()[1:]) <= before
        assert tags["XMP-dc:Subject"] == ["Defocus-Stacking", "Karde"]
        assert not any(name.startswith("XMP-crs") for name in tags)


def packet(**values):
    return Packet.of({f"dc:{name}": texts for name, texts in values.items()}).encode()


def xmp_of(path):
    with Image.open(path) as image:
        return Packet.parse(image.info["xmp"])


@pytest.mark.parametrize("name", ["{}.xmp", "{}.XMP", "{}.jpg.xmp"])
def test_a_sidecar_adds_to_the_frame_and_wins(tmp_path, name):
    folder = save_frames(tmp_path / "in", FRAMES, "{}.jpg", xmp=packet(title=["old"], rights=["r"]))
    (folder / name.format(1)).write_bytes(packet(title=["new"]))
    (folder / name.format(0)).write_bytes(packet(title=["first"], subject=["of the first"]))
    allsharp.fuse(folder).save(tmp_path / "out.png")
    texts = [xmp_of(tmp_path / "out.png").text(f"dc:{n}") for n in ("title", "rights", "subject")]
    assert texts == ["new", "r", "of the first"]


def test_a_raw_files_sidecar_gives_its_keywords_and_not_its_settings(tmp_path):
    write_dng(tmp_path / "a.dng", FRAMES[0])
    settings = b'xmlns:d="http://darktable.sf.net/" d:history_end="3" rdf:about'
    (tmp_path / "a.dng.xmp").write_bytes(packet(subject=["moth"]).replace(b"rdf:about", settings))
    allsharp.fuse(tmp_path).save(tmp_path / "out.tif")
    assert xmp_of(tmp_path / "out.tif").text("dc:subject") == "moth"
    assert b"history_end" not in (tmp_path / "out.tif").read_bytes()


def test_the_texts_of_a_png_become_xmp(tmp_path):
    texts = PngImagePlugin.PngInfo()
    texts.add_text("Copyright", "© José", zip=True)
    texts.add_itxt("Title", "甲虫", "ja", zip=True)
    iim = b"\x1c\x02\x19\x00\x04moth"
    texts.add_text("Raw profile type iptc", f"\niptc\n{len(iim)}\n{iim.hex()}\n")
    result = allsharp.fuse(save_frames(tmp_path / "in", FRAMES, "{}.png", pnginfo=texts))
    result.save(tmp_path / "out.jpg")
    texts = [xmp_of(tmp_path / "out.jpg").text(f"dc:{n}") for n in ("rights", "title", "subject")]
    assert texts == ["© José", "甲虫", "moth"]


@pytest.mark.parametrize(("notes", "kept"), [("Carabus", "Carabus"), ("ImageJ=1.54", None)])
def test_a_caption_is_kept_and_an_array_layout_is_not(tmp_path, notes, kept):
    tifffile.imwrite(tmp_path / "a.tif", FRAMES[0], description=notes)
    assert exif.parse(allsharp.open(tmp_path)[0].metadata().exif).get(Base.ImageDescription) == kept


def test_xmp_too_long_for_one_segment_of_a_jpeg_stays_whole(tmp_path):
    words, path = [f"keyword {number}" for number in range(6000)], tmp_path / "a.jpg"
    metadata = Metadata(xmp=packet(subject=words, title=["short"]))
    path.write_bytes(io.encode_for(path, FRAMES[0], metadata))
    assert xmp_of(path).text("dc:title") == "short"
    assert allsharp.open(path)[0].metadata().xmp.count(b"keyword") == 6000
    assert json.loads(exiftool("-j", "-m", path))[0]["Subject"] == words


def test_a_slab_counts_its_own_frames_and_an_aligned_frame_is_no_stack(tmp_path):
    folders = {"aligned": tmp_path / "aligned", "slabs": tmp_path / "slabs"}
    paths = allsharp.fuse(FRAMES).export(**folders, slab_size=2, slab_overlap=1, suffix=".png")
    assert [xmp_of(path).text("allsharp:FrameCount") for path in paths] == ["", "", "", "2", "2"]


@given(st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]), min_size=1))
def test_any_text_stays_text_in_xmp(text):
    assert Packet.parse(packet(rights=[text])).text("dc:rights") == text.strip()


FIELDS = st.builds(
    lambda kind, data: ifd.Field(kind, data),
    st.integers(1, 12),
    st.sampled_from([8, 16, 40]).flatmap(lambda size: st.binary(min_size=size, max_size=size)),
)


@given(st.dictionaries(st.integers(0x9000, 0x9200), FIELDS, min_size=1))
def test_every_field_keeps_its_type_and_its_bytes(fields):
    block = exif.pack({exif.MAIN: {}, IFD.Exif: fields, IFD.GPSInfo: {}})
    data = io.encode_for(Path("a.tif"), FRAMES[0], Metadata(exif=block))
    assert fields.items() <= exif.read(BytesIO(data))[IFD.Exif].items()


@given(st.integers(0, 2**32))
def test_damaged_metadata_is_no_error(seed):
    tags = Image.Exif()
    tags.update({Base.Artist: "someone", Base.XResolution: 300, IFD.Exif: {Base.FNumber: 8.0}})
    random = np.random.default_rng(seed)

    def damaged(data):
        values = np.frombuffer(data, np.uint8).copy()
        values[random.integers(0, len(data), 3)] = random.integers(0, 256, 3)
        return values.tobytes()

    iim = iptc.in_resources(damaged(iptc.as_resources(b"\x1c\x02\x19\x00\x04moth" * 3)))
    xmp = (Packet.parse(damaged(packet(title=["one"]))) | iptc.as_xmp(iim)).encode()
    metadata = Metadata(
        None, exif.pack(exif.lasting(exif.unpack(damaged(tags.tobytes())))), xmp, iim
    )
    for name in ("a.jpg", "a.png", "a.tif"):
        data = io.encode_for(Path(name), FRAMES[0], metadata.chosen("no-location"))
        assert Image.open(BytesIO(data)).size == (64, 48)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("size", [2, 0.065])
def test_a_pixel_size_is_written_and_read_again(tmp_path, kind, size):
    tags = Image.Exif()
    tags[Base.Model] = "Body"
    source, path = save_frames(tmp_path / "in", FRAMES, "{}.jpg", exif=tags), tmp_path / f"a.{kind}"
    allsharp.fuse(allsharp.open(source, pixel_size=size)).save(path)
    assert allsharp.open(path).calibration.pixel_size == pytest.approx((size, size), 1e-5)
    with Image.open(path) as image:
        assert image.info["dpi"][0] == pytest.approx(25_400 / size, 1e-3)
        assert image.getexif()[Base.Model] == "Body"
    assert (b"<OME" in path.read_bytes()) == (kind == "ome.tif")


METAMORPH = "<MetaData><PlaneInfo>{}</PlaneInfo></MetaData>".format(
    "".join(
        f'<prop id="spatial-calibration-{name}" type="string" value="{value}"/>'
        for name, value in {"state": "on", "x": 50, "y": 50, "units": "um"}.items()
    )
)


@pytest.mark.parametrize("pattern", ["{}.tif", "Z{}_CH1.tif"])
@pytest.mark.parametrize(
    ("notes", "size"),
    [
        ({"imagej": True, "resolution": (0.02, 0.02), "metadata": {"unit": "um"}}, 50),
        ({"ome": True, "metadata": {"PhysicalSizeX": 50, "PhysicalSizeY": 50}}, 50),
        ({"description": METAMORPH, "software": "MetaSeries", "metadata": None}, 50),
        ({"resolution": (5000, 5000), "resolutionunit": "centimeter"}, 2),
        ({"resolution": (300, 300), "resolutionunit": "inch"}, None),
    ],
)
def test_a_folder_of_calibrated_planes_gives_its_pixel_size(tmp_path, pattern, notes, size):
    for number, frame in enumerate(FRAMES):
        tifffile.imwrite(tmp_path / pattern.format(number), frame[..., 0], **notes)
    assert allsharp.open(tmp_path).calibration.pixel_size == (size and (size, size))


def test_a_print_resolution_passes_through_every_format(tmp_path):
    source = save_frames(tmp_path / "in", FRAMES, "{}.jpg", dpi=(300, 300))
    for kind in ("png", "tif", "jpg"):
        allsharp.fuse(source).save(source := tmp_path / f"a.{kind}")
    assert source.read_bytes()[13:18] == struct.pack(">BHH", 1, 300, 300)

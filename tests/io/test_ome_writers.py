import json
import tracemalloc
from dataclasses import replace
from importlib.metadata import distribution

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
import xmlschema
import zarr
from ome_zarr_models.v04 import HCS, Image

import allsharp
from allsharp import io
from allsharp.io import ome
from allsharp.io.calibration import Calibration, Channel
from allsharp.tiles import Region

CHANNELS = (Channel('DAPI <"µ&>', (0, 0, 255)), Channel("GFP", (200, 255, 0)))
DATA = np.random.default_rng(0).integers(-3000, 3000, (4, 21, 34, 2), np.int16)
PLANES = [
    ome.Plane((21, 34), DATA.dtype, CHANNELS, calibration=calibration)
    for t in range(2)
    for m in range(2)
    for calibration in [Calibration(pixel_size=(0.5, 0.25), place={"T": t, "M": m}, time_step=3)]
]


def write(path, planes=PLANES, data=DATA, piece=(8, 15), **options):
    with ome.writing(path, planes, **options) as writer:
        for region in reversed(list(Region(0, 0, *planes[0].shape).tiles(*piece))):
            for number, picture in enumerate(data):
                writer.write(number, picture[region.slices], region)
    return path


def read_chunk(folder, key, shape):
    """Without the zarr library."""
    dtype = json.loads((folder / ".zarray").read_text())["dtype"]
    return np.frombuffer(imagecodecs.blosc_decode((folder / key).read_bytes()), dtype).reshape(
        shape
    )


def test_ome_tiff_is_valid_and_other_readers_agree(tmp_path):
    path = write(tmp_path / "a.ome.tif")
    text = tifffile.tiffcomment(path)
    definition = distribution("ome-types").locate_file("ome_types/ome-2016-06.xsd")
    schema = xmlschema.XMLSchema(str(definition), allow="local")
    images = schema.to_dict(text, validation="strict", attr_prefix="")["Image"]
    assert [image["Name"] for image in images] == ["M=0", "M=1"]
    pixels = images[1]["Pixels"]
    assert [pixels[key] for key in ("SizeT", "SizeC", "SizeZ", "TimeIncrement")] == [2, 2, 1, 3]
    assert (pixels["PhysicalSizeY"], pixels["PhysicalSizeX"]) == (0.5, 0.25)
    assert [(channel["Name"], channel["Color"] % 2**32) for channel in pixels["Channel"]] == [
        (CHANNELS[0].name, 0x0000FFFF),
        ("GFP", 0xC8FF00FF),
    ]
    pages = np.array(cv2.imreadmulti(str(path), flags=cv2.IMREAD_UNCHANGED)[1])
    assert np.array_equal(pages.reshape(4, 2, 21, 34), np.moveaxis(DATA[[0, 2, 1, 3]], 3, 1))


def test_ome_zarr_is_valid_and_another_reader_agrees(tmp_path):
    path = write(tmp_path / "a.ome.zarr")
    notes = Image.from_zarr(zarr.open_group(path / "1", mode="r")).attributes
    assert notes.multiscales[0].datasets[0].coordinateTransformations[0].scale == [3, 1, 0.5, 0.25]
    assert [(c.label, c.color) for c in notes.omero.channels][1] == ("GFP", "C8FF00")
    assert np.array_equal(read_chunk(path / "1/0", "1/1/0/0", (21, 34)), DATA[3, ..., 1])


def test_a_plate_stays_a_plate(tmp_path):
    planes = [
        replace(PLANES[0], calibration=Calibration(series=number, well=well))
        for number, well in enumerate(["A/10", "A/10", "B/2", "A/2"])
    ]
    path = write(tmp_path / "a.zarr", planes)
    plate = HCS.from_zarr(zarr.open_group(path, mode="r")).attributes.plate
    assert [(well.path, well.columnIndex) for well in plate.wells][:2] == [("A/10", 1), ("B/2", 0)]
    assert np.array_equal(read_chunk(path / "A/10/1/0", "0/0/0/0", (21, 34)), DATA[1, ..., 0])


@pytest.mark.parametrize("is_colour", [False, True])
@pytest.mark.parametrize("name", ["a.ome.tif", "a.ome.zarr"])
def test_a_large_plane_is_tiled_with_a_pyramid(tmp_path, name, is_colour):
    data = np.random.default_rng(1).integers(0, 255, (1, 531, 4101, 3), np.uint8)
    plane = ome.Plane((531, 4101), data.dtype, (*CHANNELS, Channel("Cy5")), is_colour)
    path = write(tmp_path / name, [plane], data, (300, 1500))
    if name.endswith("tif"):
        with tifffile.TiffFile(path) as file:
            assert file.pages.first.is_tiled
            levels = [level.asarray() for level in file.series[0].levels]
        levels = [level if is_colour else np.moveaxis(level, 0, 2) for level in levels]
    else:
        Image.from_zarr(group := zarr.open_group(path, mode="r"))
        levels = [np.moveaxis(group[key][0], 0, 2) for key in sorted(group)]
    assert [level.shape[1] for level in levels] == [4101, 2050, 1025, 512]
    assert np.array_equal(levels[0], data[0])
    means = data[0, :528, :4096].reshape(66, 8, 512, 8, 3).mean(axis=(1, 3))
    assert np.abs(levels[3] - means).max() <= 1.5


@pytest.mark.parametrize("name", ["a.ome.tif", "a.ome.zarr"])
def test_a_plane_is_never_whole_in_memory(tmp_path, name):
    data = np.broadcast_to(np.float32(1), (1, 4200, 4200, 1))  # 70 MB
    tracemalloc.start()
    write(tmp_path / name, [ome.Plane((4200, 4200), data.dtype, CHANNELS[:1])], data, (1024, 1024))
    assert tracemalloc.get_traced_memory()[1] < 45e6
    tracemalloc.stop()


@pytest.mark.parametrize("name", ["a.ome.tif", "a.ome.zarr"])
def test_an_output_is_replaced_whole_or_not_at_all(tmp_path, name):
    def contents():
        return {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}

    path = write(tmp_path / name)
    before = contents()
    with pytest.raises(allsharp.OutputError, match="--overwrite"):
        write(path)
    with pytest.raises(allsharp.OutputError, match="one of the inputs"):
        write(path, overwrite=True, inputs=[path])
    with pytest.raises(ValueError, match="plane 3"):
        write(path, data=DATA[:3], overwrite=True)
    assert contents() == before
    write(path, data=-DATA, overwrite=True)
    assert list(tmp_path.iterdir()) == [path]
    assert np.array_equal(io.open_stacks(path, z_axis="T")[0].read(1), -DATA[2])


def test_outputs_that_cannot_work_are_named_beforehand(tmp_path):
    (tmp_path / "mine.zarr").mkdir()
    wide, cropped = replace(PLANES[0], dtype=np.dtype("i8")), replace(PLANES[2], shape=(5, 5))
    for name, planes, words in [
        ("a.png", PLANES, "end it in"), ("a.ome.tif", [wide], "cannot hold int64"),
        ("a.zarr", [PLANES[0], cropped], "time points"), ("mine.zarr", PLANES, "other files"),
    ]:  # fmt: skip
        with pytest.raises(allsharp.OutputError, match=words):
            ome.check_output(tmp_path / name, planes, overwrite=True)

"""Inputs with named axes."""

import itertools
import shutil
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import liffile
import nd2
import numpy as np
import pytest
import tifffile
import zarr
from click.testing import CliRunner
from czi_samples import write_tiles
from io_samples import write_czi, write_ome_zarr
from numcodecs import Pickle
from scenes import psnr, save_frames, sweep, texture

import allsharp
from allsharp import io
from allsharp.cli import info
from allsharp.io import tiff_pages
from allsharp.io.calibration import Channel
from allsharp.tiles import Region

DATA = np.random.default_rng(0).integers(0, 4000, (2, 3, 4, 20, 36), np.uint16)  # TZCYX
DATA[:, :, -1, :5] = 0  # would blank the other channels if the last were taken for alpha
NAMES = ["DAPI", "GFP", "Cy5", "BF"]


@pytest.fixture(autouse=True)
def _hide_the_sparse_tests(monkeypatch):
    """Dask and xarray would take the tests' folder `sparse` for the package of that name."""
    monkeypatch.setitem(sys.modules, "sparse", None)


def pixels(stacks):
    """As (stack, Z, C, Y, X), read from several threads."""
    with ThreadPoolExecutor(3) as pool:
        read = [list(pool.map(frames.read, range(len(frames)))) for frames in stacks]
    return np.moveaxis(np.array(read), -1, 2)


def write_ome(path, data=DATA, axes="TZCYX", options=None, **notes):
    notes = {"axes": axes, **notes}
    tifffile.imwrite(path, data, photometric="minisblack", metadata=notes, **options or {})
    return path


def ome_tiff(folder, **options):
    return write_ome(
        folder / "a.ome.tif", DATA.swapaxes(1, 2), "TCZYX", options, Channel={"Name": NAMES},
        PhysicalSizeX=250, PhysicalSizeXUnit="nm", PhysicalSizeY=0.5, PhysicalSizeZ=2,
    )  # fmt: skip


def imagej(folder, **options):
    notes = {"axes": "TZCYX", "spacing": 2, "unit": "um"}
    path = folder / "a.tif"
    tifffile.imwrite(path, DATA, imagej=True, resolution=(4, 2), metadata=notes, **options)
    return path


def labelled(folder):
    import dask.array
    import xarray

    lengths = {"z": np.arange(3) * 2, "y": np.arange(20) / 2, "x": np.arange(36) / 4}
    coords = {name: (name, values, {"units": "um"}) for name, values in lengths.items()}
    dims = ("time", "z", "channel", "y", "x")
    array = xarray.DataArray(dask.array.from_array(DATA), coords | {"channel": NAMES}, dims)
    return array.transpose("x", "time", "channel", "y", "z")


SOURCES = {
    "ome": ome_tiff,
    "tiled ome": lambda folder: ome_tiff(folder, tile=(16, 16), compression="zlib"),
    "imagej": imagej,
    "large imagej": lambda folder: imagej(folder, truncate=True, byteorder=">"),
    "packed imagej": lambda folder: imagej(folder, compression="zlib"),
    "zarr 0.4": lambda folder: write_ome_zarr(folder / "a.ome.zarr", DATA, NAMES, 2),
    "zarr 0.5": lambda folder: write_ome_zarr(folder / "a.ome.zarr", DATA, NAMES, 3),
    "czi": lambda folder: write_czi(folder / "a.czi", DATA, NAMES),
    "xarray": labelled,
}


@pytest.mark.parametrize("kind", SOURCES)
def test_values_places_and_calibration_come_through(tmp_path, kind):
    source = SOURCES[kind](tmp_path)
    stacks = io.open_stacks(source)
    assert np.array_equal(pixels(stacks), DATA)
    frames = stacks[1]
    assert (frames.calibration.place, frames.calibration.z_labelled) == ({"T": 1}, True)
    assert frames.roles == ("independent",) * 4
    assert frames.calibration.pixel_size == pytest.approx((0.5, 0.25))
    assert frames.z_positions == pytest.approx((0, 2, 4))
    assert frames.cheap_regions
    assert np.array_equal(frames.read(2, Region(3, 14, 15, 9)), frames.read(2)[3:18, 14:23])
    if "imagej" not in kind:
        assert [channel.name for channel in frames.channels] == NAMES
        assert frames.focus_channels == (0, 1, 2)
    with pytest.raises(allsharp.InputError, match=r"2 stacks \(T=2\)"):
        allsharp.open(source)


def test_the_focus_channel_is_chosen_by_name_or_index(tmp_path):
    path = ome_tiff(tmp_path)
    for wanted in ("gfp", "1", 1):
        assert io.open_stacks(path, focus_channel=wanted)[0].focus_channels == (1,)
    for wanted in ("RFP", 4):
        with pytest.raises(allsharp.InputError, match=r"a\.ome\.tif: has no channel.*0 'DAPI'"):
            io.open_stacks(path, focus_channel=wanted)


@pytest.mark.parametrize(("stated", "used"), [([9, 8, 5], (9, 8, 5)), ([7, 7, 7], (0, 2, 4))])
def test_plane_positions_are_honoured_if_they_move(tmp_path, stated, used):
    planes = {"PositionZ": stated, "PositionZUnit": ["µm"] * 3}
    path = write_ome(tmp_path / "a.ome.tif", DATA[0, :, 0], "ZYX", PhysicalSizeZ=2, Plane=planes)
    assert allsharp.open(path).z_positions == used
    assert allsharp.open(path, frames="::-2").z_positions == used[::-2]
    assert allsharp.open(path, z_step=0.5).z_positions == (0, 0.5, 1)
    shown = CliRunner().invoke(info.command, [str(path)]).output
    assert "axes         Z=3, Y=20, X=36" in shown
    assert ("1 to 3 um, uneven, descending" in shown) == (used[0] == 9)


def test_each_image_of_a_file_is_a_stack_unless_it_is_flat(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(DATA[0, 0, 0], metadata={"axes": "YX", "Name": "overview"})
        for name, data in zip(("left", "right"), DATA, strict=True):
            file.write(data, photometric="minisblack", metadata={"axes": "ZCYX", "Name": name})
    stacks = io.open_stacks(tmp_path)
    assert np.array_equal(pixels(stacks), DATA)
    assert [frames.calibration.series_name for frames in stacks] == ["left", "right"]
    assert "(overview): left out" in stacks[0].notices[0]


def test_axes_without_a_z_are_shown_with_the_option_that_settles_it(tmp_path):
    timed = write_ome(tmp_path / "t.ome.tif", DATA[0], "TCYX")
    with pytest.raises(allsharp.InputError, match=r"T=3, C=4, Y=20, X=36.*--z-axis T"):
        allsharp.open(timed)
    assert np.array_equal(pixels([allsharp.open(timed, z_axis="t")]), DATA[:1])
    tifffile.imwrite(bare := tmp_path / "bare.tif", DATA[0], photometric="minisblack")
    with pytest.raises(allsharp.InputError, match=r"0=3, 1=4.*--z-axis 0 or --z-axis 1"):
        allsharp.open(bare)
    assert np.array_equal(pixels(io.open_stacks(bare, z_axis="1"))[:, :, 0], DATA[0])
    assert np.array_equal(pixels([allsharp.open(bare, axes="ZCYX")]), DATA[:1])
    with pytest.raises(allsharp.InputError, match="--z-axis 0"):
        allsharp.open(DATA)
    assert np.array_equal(pixels(io.open_stacks(DATA, axes="TZCYX")), DATA)


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
@pytest.mark.parametrize("axes", ["ZYXS", "ZSYX"])
def test_a_colour_z_stack_fuses(tmp_path, name, axes):
    truth = texture((48, 64))
    data = np.moveaxis(sweep(truth, 5), 3, axes.index("S"))
    tifffile.imwrite(tmp_path / name, data, photometric="rgb", metadata={"axes": axes})
    frames = allsharp.open(tmp_path / name)
    assert frames.roles == ("colour",) * 3
    assert psnr(allsharp.fuse(frames).image, truth) > 25


def test_a_folder_of_planes_is_placed_by_its_names(tmp_path):
    for well, z, c in itertools.product(range(2), range(3), range(4)):
        tifffile.imwrite(tmp_path / f"Image_XY{well}_Z{z + 8}_CH{c + 1}.tif", DATA[well, z, c])
        tifffile.imwrite(tmp_path / f"Image_XY{well}_Z{z + 8}_Overlay.tif", DATA[well, z, c])
    stacks = io.open_stacks(tmp_path, focus_channel="CH2")
    assert np.array_equal(pixels(stacks), DATA)
    assert (stacks[1].calibration.series_name, stacks[1].focus_channels) == ("Image_XY1", (1,))
    assert "Overlay.tif: left out with 5 more" in stacks[0].notices[0]
    (tmp_path / "Image_XY1_Z9_CH3.tif").unlink()
    with pytest.raises(allsharp.InputError, match="Z=9, C=3 is missing"):
        io.open_stacks(tmp_path)


def test_names_of_times_are_not_depth_but_timestamps_are_an_order(tmp_path):
    stamped = save_frames(tmp_path / "stamped", DATA[0, :, 0], "2026-05-01T1200{:02}.png")
    assert not allsharp.open(stamped).calibration.z_labelled
    with pytest.raises(allsharp.InputError, match="--z-axis T"):
        allsharp.open(save_frames(tmp_path / "timed", DATA[0, :, 0], "cell_t{:03}.png"))


def test_a_czi_joins_its_tiles_and_gives_rgb_for_each_scene(tmp_path):
    picture = texture((20, 36)).astype(np.uint8)
    tiles = []
    for scene, z, left in itertools.product(range(2), range(2), (0, 18)):
        tile = picture[:, left : left + 18, ::-1] // (scene + z + 1)
        tiles.append((tile, {"X": left + 100 * scene, "Z": z, "M": left // 18, "S": scene}))
    write_tiles(tmp_path / "a.czi", tiles)
    stacks = io.open_stacks(tmp_path)
    assert [frames.kind for frames in stacks] == ["uint8 RGB"] * 2
    assert np.array_equal(stacks[1].read(1), picture // 3)


def test_the_later_tile_of_a_czi_is_on_top_and_gaps_are_black(tmp_path):
    tiles = [
        (np.full((20, 20, 1), 10 + number, np.uint8), {"X": left, "Z": z, "M": number})
        for z in range(2)
        for number, left in [(1, 10), (0, 0), (2, 60)]
    ]
    frames = allsharp.open(write_tiles(tmp_path / "a.czi", tiles))
    assert frames.read(1)[0, [5, 15, 25, 45, 65], 0].tolist() == [10, 11, 11, 0, 12]


def test_a_plate_gives_a_stack_for_each_field(tmp_path):
    root = zarr.create_group(tmp_path / "plate.zarr", zarr_format=2)
    root.attrs["plate"] = {"wells": [{"path": "A/1"}, {"path": "B/2"}]}
    for well, data in zip(("A/1", "B/2"), DATA, strict=True):
        root.create_group(well).attrs["well"] = {"images": [{"path": "0"}]}
        write_ome_zarr(tmp_path / "plate.zarr" / well / "0", data[None], NAMES, 2)
    stacks = io.open_stacks(tmp_path / "plate.zarr")
    assert np.array_equal(pixels(stacks), DATA)
    assert [frames.calibration.well for frames in stacks] == ["A/1", "B/2"]
    assert stacks[0].channels[0] == Channel("DAPI", (0, 128, 255))


def test_a_pickled_zarr_is_refused(tmp_path):
    path = tmp_path / "a.zarr"
    zarr.create_array(path, shape=(2, 4, 4), dtype="u1", zarr_format=2, compressors=Pickle())
    with pytest.raises(allsharp.InputError, match="pickle"):
        allsharp.open(path)


def test_a_dask_array_computes_only_the_chunks_that_are_read():
    import dask.array

    touched = []

    def chunk(block_id=None):
        touched.append(block_id)
        return np.full((1, 1000, 1000), block_id[0], np.uint16)

    chunks = ((1,) * 20, (1000,) * 20, (1000,) * 20)
    array = dask.array.map_blocks(chunk, chunks=chunks, meta=np.empty((0, 0, 0), np.uint16))
    assert (allsharp.open(array).read(7, Region(450, 0, 100, 100), 2) == 7).all()
    assert sorted(touched) == [(7, 0, 0), (7, 1, 0)]


@pytest.mark.parametrize("tile", [None, (512, 512)])
def test_a_huge_plane_is_read_in_pieces(tmp_path, monkeypatch, tile):
    path, decoded, segment = tmp_path / "a.tif", [], tiff_pages._segment
    tifffile.imwrite(path, shape=(20_000, 20_000), dtype="u2", tile=tile)  # a sparse file
    monkeypatch.setattr(tiff_pages, "_segment", lambda *a: decoded.append(a[1]) or segment(*a))
    frames = allsharp.open(path)
    tracemalloc.start()
    assert frames.read(0, Region(10_000, 10_000, 300, 300)).shape == (300, 300, 1)
    assert len(decoded) == (4 if tile else 0)
    assert tracemalloc.get_traced_memory()[1] < 5e6
    assert frames.read(0, Region(0, 0, 400, 1250), 16).shape == (400, 1250, 1)
    assert tracemalloc.get_traced_memory()[1] < 100e6  # of 256 MB read
    tracemalloc.stop()


@pytest.mark.parametrize("kind", ["companion", "master"])
def test_a_set_of_files_opens_from_any_of_them(shared, tmp_path, kind):
    folder = tmp_path / "set"
    shutil.copytree(
        shared / f"data/formats/ome-tiff/multifile-{kind}", folder, copy_function=shutil.copyfile
    )
    folder.chmod(0o700)
    planes = [tifffile.imread(path, key=0) for path in sorted(folder.glob("*.tiff"))]
    for source in (folder, sorted(folder.iterdir()), *folder.iterdir()):
        assert np.array_equal(pixels([allsharp.open(source)])[0, :, 0], planes)
    lost = "multifile.companion.ome" if kind == "companion" else "multifile-Z4.ome.tiff"
    (folder / lost).unlink()
    with pytest.raises(allsharp.InputError, match=f"needs {lost}, which is missing"):
        allsharp.open(folder / "multifile-Z2.ome.tiff")


def test_the_makers_files_read_as_their_libraries_load_them(shared):
    folder = shared / "data/formats"
    nikon = io.open_stacks(folder / "nd2")
    assert np.array_equal(pixels(nikon), nd2.imread(folder / "nd2/cluster.nd2"))
    assert (nikon[0].z_positions[1], nikon[0].focus_channels) == (0.5, (0, 1))
    leica = io.open_stacks(folder / "lif")
    assert np.array_equal(pixels(leica), np.concatenate(liffile.imread(leica[0].paths[0])))
    assert leica[6].calibration.place == {"T": 1, "M": 2}
    assert np.diff(leica[0].z_positions) == pytest.approx([-6.2276] * 2, abs=1e-3)
    zeiss = allsharp.open(folder / "czi/tiles_z.czi")
    assert zeiss.focus_choice == "Ch1 (transmitted light is left out)"
    assert zeiss.z_positions == pytest.approx((0, 4))
    signed = folder / "ome-tiff/multi-channel-z-series.ome.tif"
    assert np.array_equal(
        pixels([allsharp.open(signed)])[0], tifffile.imread(signed).swapaxes(0, 1)
    )


def named_planes(folder, pattern, parts):
    for (number, part), z in itertools.product(enumerate(parts), range(3)):
        tifffile.imwrite(folder / pattern.format(part, z + 1), DATA[0, z, number])
    return io.open_stacks(folder)


@pytest.mark.parametrize("name", ["C03", "C01", "B03", "plate1_C03"])
def test_the_planes_of_one_well_are_an_ordinary_stack(tmp_path, name):
    (frames,) = named_planes(tmp_path, "{}_z{}.tif", [name])
    assert (len(frames), frames.calibration.channels, frames.calibration.axes) == (3, (), {})


@pytest.mark.parametrize("pattern", ["{}_z{}.tif", "plate_{}_z{}.tif", "plate_{}_z{}_ch1.tif"])
@pytest.mark.parametrize("wells", [("C03", "C04"), ("B01", "C01"), ("B03", "B04")])
def test_wells_are_stacks_of_their_own(tmp_path, pattern, wells):
    stacks = named_planes(tmp_path, pattern, wells)
    assert np.array_equal(pixels(stacks)[:, :, 0], DATA[0, :, :2].swapaxes(0, 1))
    assert [frames.calibration.series_name[-3:] for frames in stacks] == list(wells)
    assert any("taken for wells" in text for text in stacks[0].notices) == (wells[0] == "C03")


@pytest.mark.parametrize(
    ("parts", "is_told"),
    [("C1 C2", False), ("c03 c04", False), ("C00 C01", False), ("C001 C002", False),
     ("C03_C01 C03_C02", False), ("a_B03_C02 a_B03_C03", False), ("a_C01 a_C02", True)],
)  # fmt: skip
def test_channels_are_not_taken_for_wells(tmp_path, parts, is_told):
    stacks = named_planes(tmp_path, "{}_z{}.tif", parts.split())
    assert np.array_equal(pixels(stacks), DATA[:1, :, :2])
    assert any("taken for channels" in text for text in stacks[0].notices) == is_told

import json

import numpy as np
import pytest
import tifffile
import z_stacks
from click.testing import CliRunner
from z_stacks import bands, picked, volume

import allsharp
from allsharp import io
from allsharp.cli.main import main
from allsharp.run.job import stack_to

VOLUME = volume()


def run(*arguments):
    return CliRunner().invoke(main, ["stack", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    z_stacks.write("scan.ome.tif", VOLUME, PhysicalSizeZ=2.0)
    z_stacks.write("lapse.ome.tif", np.stack([VOLUME, VOLUME[::-1]]), "TZCYX", PhysicalSizeZ=2.0)
    z_stacks.write("float.ome.tif", VOLUME[:, 0].astype("f4"), "ZYX")
    tifffile.imwrite("pages.tif", VOLUME[:, 0], photometric="minisblack", metadata=None)


@pytest.mark.parametrize("name", ["out.ome.tif", "out.tif"])
def test_a_z_stack_keeps_its_values_and_calibration(name):
    outcome = run("scan.ome.tif", "-o", name, "--index", "index.png", "--focus-channel", "all")
    assert "focus is decided by DAPI, GFP" in outcome.stderr
    index = io.read_picture("index.png")[..., 0]
    np.testing.assert_array_equal(tifffile.imread(name), picked(VOLUME, index))
    description = tifffile.tiffcomment(name)
    assert 'PhysicalSizeX="0.25"' in description
    assert 'Name="GFP"' in description


def test_every_time_point_is_fused():
    zarr = pytest.importorskip("zarr")
    maps = "--index", "index.ome.tif", "--depth", "height.tif", "--report", "report.json"
    outcome = run("lapse.ome.tif", "-o", "out.ome.zarr", "--focus-channel", "gfp", *maps)
    assert "2 stacks" in outcome.stdout
    assert outcome.stderr.count("focus is decided by GFP") == 1
    fused, index = zarr.open_array("out.ome.zarr/0")[:], tifffile.imread("index.ome.tif")
    for time, values in enumerate((VOLUME, VOLUME[::-1])):
        np.testing.assert_array_equal(fused[time], picked(values, index[time]))
    heights = [np.median(each[bands()], axis=0) for each in tifffile.imread("height.tif")]
    np.testing.assert_allclose(heights, [[8, 6, 4, 2, 0], [0, 2, 4, 6, 8]], atol=0.3)
    with open("report.json") as file:  # noqa: PTH123
        assert [each["place"]["T"] for each in json.load(file)["stacks"]] == [0, 1]


def test_positions_of_different_sizes_share_a_file():
    with tifffile.TiffWriter("wells.ome.tif") as file:
        for values in (VOLUME[:, 0], VOLUME[:, 1, :50]):
            file.write(values, photometric="minisblack", metadata={"axes": "ZYX"})
    assert len(stack_to("wells.ome.tif", "out.ome.tif")) == 2
    with tifffile.TiffFile("out.ome.tif") as file:
        assert [series.shape for series in file.series] == [(96, 160), (50, 160)]


@pytest.mark.parametrize(
    ("z", "options", "expected"),
    [
        ([10, 11, 13, 17, 18], (), [0, 1, 3, 7, 8]),
        ([18, 17, 13, 11, 10], (), [0, -1, -5, -7, -8]),
        ([10, 11, 13, 17, 18], ("--frames", "::-1"), [0, 1, 3, 7, 8]),
        (None, ("--z-step", 2, "--refractive-index", 1.5), [0, 3, 6, 9, 12]),
        (None, (), [0, 1, 2, 3, 4]),
    ],
)
def test_heights_follow_the_positions(z, options, expected):
    z_stacks.write("z.ome.tif", VOLUME[:, 0], "ZYX", z)
    run("z.ome.tif", "-o", "out.tif", "--depth", "height.tif", *options)
    height = tifffile.imread("height.tif")
    assert (height.shape, height.dtype) == ((96, 160), np.float32)
    np.testing.assert_allclose(np.median(height[bands()], axis=0), expected, atol=0.35)


def test_unlabelled_pages_are_blended_like_a_folder():
    reports = stack_to("pages.tif", "out.png")
    assert [reports[0]["options"][name] for name in ("values", "optics")] == ["blend", "microscope"]


def test_a_figure_shows_the_channels_and_a_bar_of_true_length():
    assert run("scan.ome.tif", "-o", "figure.png", "--scale-bar").exit_code == 0
    figure = io.read_picture("figure.png")
    assert (figure.shape, figure.dtype) == ((96, 160, 3), np.uint16)
    row = figure[96 - 10]
    assert max((row == ink).all(axis=1).sum() for ink in (0, 65535)) == 40  # 10 micrometres


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("scan.ome.tif -o out.png", "2 separate channels"),
        ("scan.ome.tif -o out.tif --focus-channel Cy5", "'GFP'"),
        ("scan.ome.tif -o out.tif --index index.jpg", "index.jpg"),
        ("scan.ome.tif -o out.ome.tif --scale-bar", "for measuring"),
        ("scan.ome.tif -o out.tif --memory 20MB", "give --memory"),
        ("scan.ome.tif -o out.tif --memory lots", "such as 2GB"),
        ("scan.ome.tif -o out.tif --mesh out.fbx", ".glb"),
        ("scan.ome.tif -o out.tif --relief nan", "relief"),
        ("scan.ome.tif -o scan.ome.tif --overwrite", "one of the inputs"),
        ("float.ome.tif -o out.png", "float32"),
        ("float.ome.tif -o out.tif --refractive-index 1.3", "--z-step"),
        ("lapse.ome.tif -o out.png", "2 stacks"),
        ("lapse.ome.tif -o out.tif --rocking out.gif", "2 stacks"),
        ("lapse.ome.tif -o out.tif --aligned frames", "2 stacks"),
        ("pages.tif -o out.png --scale-bar", "--pixel-size"),
    ],
)
def test_refusals_come_before_the_work(tmp_path, monkeypatch, arguments, named):
    monkeypatch.setattr("allsharp.run.pipeline.survey", None)
    before = sorted(tmp_path.iterdir())
    outcome = run(*arguments.split())
    assert outcome.exit_code in (1, 2)
    assert named in outcome.stderr
    assert outcome.stderr.count("\n") == 1
    assert sorted(tmp_path.iterdir()) == before


def test_cancelling_at_a_later_stack_leaves_nothing(tmp_path):
    before = sorted(tmp_path.iterdir())
    with pytest.raises(allsharp.Cancelled):
        stack_to("lapse.ome.tif", "out.tif", progress=lambda s, *_: "2 of 2" not in s)
    assert sorted(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    "name", ["nd2/cluster.nd2", "czi/tiles_z.czi", "ome-tiff/multi-channel-z-series.ome.tif"]
)
def test_real_files_are_fused(shared, name):
    source = shared / "data/formats" / name
    stack_to(source, "out.ome.tif")
    stacks = allsharp.open_stacks(source)
    planes = np.array([frame.read() for frame in stacks[0]])
    with tifffile.TiffFile("out.ome.tif") as file:
        first = file.pages.first.asarray()
    assert (np.atleast_3d(first)[..., 0] == planes[..., 0]).any(axis=0).all()


def test_a_report_of_several_stacks_is_a_recipe():
    run("lapse.ome.tif", "-o", "first.tif", "--focus-channel", 1, "--report", "report.json")
    assert run("--recipe", "report.json", "-o", "again.tif").exit_code == 0
    np.testing.assert_array_equal(tifffile.imread("again.tif"), tifffile.imread("first.tif"))

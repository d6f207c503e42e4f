import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from scenes import motion, sweep, texture
from z_stacks import volume

import allsharp
from allsharp import io
from allsharp.fusion import memory
from allsharp.io.orientation import upright
from allsharp.io.spill import Sheet
from allsharp.options import parse_memory
from allsharp.run.job import stack_to
from allsharp.survey.align.sensor import Blemishes, Shadow
from allsharp.tiles import Region

SHAPE = 700, 1300


class Watched:
    """An array that notes the largest read."""

    def __init__(self, values):
        self.values, self.shape, self.dtype, self.largest = values, values.shape, values.dtype, 0

    def __getitem__(self, key):
        self.largest = max(self.largest, self.values[key].size)
        return self.values[key]


@pytest.fixture
def tight(monkeypatch):
    """The cap counts for the arrays alone, so that small pictures are cut up."""
    for name in ("LIBRARIES", "COMPILER", "THREAD", "NETWORK", "REGISTERING", "SMALLEST_REGION"):
        monkeypatch.setattr(memory, f"_{name}", 0)
    monkeypatch.setattr("allsharp.survey.sampling._LARGE", 0)
    monkeypatch.setattr(memory, "VALUES_AT_ONCE", 0)


def test_sizes_are_read():
    sizes = "2GB", "1.5 GiB", "800mb", 1000
    assert list(map(parse_memory, sizes)) == [2 * 10**9, 3 * 2**29, 8 * 10**8, 1000]


@pytest.mark.parametrize("align", ["none", "translation"])
def test_source_values_do_not_depend_on_the_cap(request, tmp_path, align):
    values = volume((400, 4200))
    values[0] = np.roll(values[0], (3, -2), axis=(1, 2))
    whole = allsharp.stack(values, axes="ZCYX", align=align)
    request.getfixturevalue("tight")
    tiled = allsharp.stack(values, axes="ZCYX", align=align, memory="40MB", threads=1)
    assert isinstance(tiled.layers.fused.image, Sheet)
    assert tiled.report["signal"] == whole.report["signal"]
    assert tiled.report["focus_scores"] == pytest.approx(whole.report["focus_scores"], abs=1e-5)
    tiled.save(tmp_path / "out.tif", index=tmp_path / "index.tif")
    np.testing.assert_array_equal(
        tifffile.imread(tmp_path / "index.tif"), whole.index.transpose(2, 0, 1)
    )
    np.testing.assert_array_equal(
        tifffile.imread(tmp_path / "out.tif"), whole.image.transpose(2, 0, 1)
    )
    np.testing.assert_allclose(tiled.height, whole.height, atol=1e-4)


@pytest.mark.parametrize("method", ["auto", "depth"])
def test_a_blend_does_not_depend_on_the_cap(request, method):
    motions = [motion(x, x / 2, 1 + x / 900, x / 30) for x in (-4.3, 0, 3.6)]
    frames = sweep(texture((300, 3400)), 3, motions=motions, gains=[1.1, 1, 0.9]).astype("u2") * 16
    shadow = Shadow(Region(100, 1650, 80, 200), np.full((2, 2), 0.8, np.float32))
    alignment = replace(
        allsharp.register(frames),
        blemishes=Blemishes(np.array([[50, 1700], [9, 9]]), (shadow,)),
        fields={0: np.random.default_rng(0).normal(0, 1, (3, 9, 2)).astype(np.float32)},
    )
    whole = allsharp.fuse(frames, alignment, method=method)
    request.getfixturevalue("tight")
    watched = Watched(frames)
    tiled = allsharp.fuse(watched, alignment, method=method, memory="80MB", threads=1)
    assert watched.largest < frames[0].size
    apart = np.abs(tiled.image.astype(int) - whole.image)
    # A last bit of float32 can tip one of the network's 8-bit values.
    assert apart.max() <= (40 if method == "auto" else 1)
    assert np.quantile(apart, 0.99) <= (2 if method == "auto" else 1)  # of 4095
    assert np.quantile(np.abs(tiled.height - whole.height), 0.999) < 0.01


@pytest.mark.parametrize("turn", range(1, 9))
def test_regions_of_a_turned_result_are_those_of_the_whole(turn):
    frames = allsharp.Frames(list(io.open_frames(sweep(texture((50, 75)), 3))), orientation=turn)
    result, region = allsharp.fuse(frames, values="source"), Region(5, 8, 21, 30)
    np.testing.assert_array_equal(result.image, upright(result.layers.fused.image, turn))
    np.testing.assert_array_equal(result.layers.picture(region), result.image[region.slices])
    np.testing.assert_allclose(result.layers.height(region), result.height[region.slices], 0, 1e-5)


def test_without_a_cap_the_free_memory_sets_the_room(monkeypatch):
    monkeypatch.setattr(memory, "_ALWAYS_FREE", 0)
    monkeypatch.setattr(memory, "_LEAST_ROOM", 0)
    monkeypatch.setattr(memory, "available_memory", lambda: 400e6)
    result = allsharp.stack(volume(SHAPE)[:, 0], axes="ZYX", threads=1)
    assert isinstance(result.layers.fused.image, Sheet)


def test_a_tiff_keeps_its_kind_and_its_tags_under_a_cap(tight, tmp_path):
    tags = [(271, "s", 0, "Maker")]
    for number, frame in enumerate(volume(SHAPE)[:2, 0]):
        tifffile.imwrite(tmp_path / f"{number}.tif", frame, extratags=tags)
    stack_to(tmp_path, tmp_path / "out.tif", values="source", memory="45MB", threads=1)
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert (file.is_ome, file.pages.first.tags.valueof("Make")) == (False, "Maker")


def test_an_output_that_must_be_whole_is_refused_under_a_cap(tmp_path):
    huge = np.broadcast_to(np.uint16(0), (3, 20_000, 20_000))
    with pytest.raises(allsharp.InputError, match=r"writing .*out.png; .* or write a .ome.tif"):
        stack_to(huge, tmp_path / "out.png", axes="ZYX", memory="1GB")


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_the_cap_holds(tmp_path):
    program = """
import sys, numpy as np
from allsharp.run.job import stack_to
row = np.random.default_rng(0).integers(0, 4096, (2, 1, 6000), np.uint16)
stack_to(np.broadcast_to(row, (2, 6000, 6000)), sys.argv[1], axes="ZYX", memory="400MB")
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    command = sys.executable, "-c", program, tmp_path / "out.ome.tif"
    assert int(subprocess.check_output(command)) * 1024 < 400e6


@pytest.mark.parametrize("detail", [1, 8])
@pytest.mark.parametrize("threads", [1, 4])
def test_the_figure_that_a_refusal_suggests_is_accepted(tmp_path, detail, threads):
    frames = np.zeros((2, 1500, 2000, 3), np.uint16)
    options = {"detail": detail, "threads": threads, "align": "none", "screen": "off"}
    with pytest.raises(allsharp.InputError, match="too little memory") as refusal:
        allsharp.stack(frames, memory="50MB", **options)
    suggested = str(refusal.value).split("--memory ")[1].split()[0]
    allsharp.stack(frames, memory=suggested, **options).save(tmp_path / "a.png")
    assert (tmp_path / "a.png").exists()

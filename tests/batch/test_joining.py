import itertools

import numpy as np
import pytest
import tifffile
import zarr
from ome_zarr_models.v04 import HCS, Image
from z_stacks import volume

import allsharp

pytestmark = pytest.mark.usefixtures("in_process")

IMAGEXPRESS = "TimePoint_{t}/ZStep_{z}/{name}_B{w:02}_s{f}_w{c}.tif"


def plate(root, layout=IMAGEXPRESS, name="Assay", wells=(2, 10), times=(1,)):
    for w, f, t in itertools.product(wells, (1, 2), times):
        values = volume((24, 40), seed=100 * w + 10 * f + t)
        for z, c in np.ndindex(values.shape[:2]):
            path = root / layout.format(name=name, w=w, f=f, t=t, z=z + 1, c=c + 1)
            path.parent.mkdir(parents=True, exist_ok=True)
            tifffile.imwrite(path, values[z, c], metadata=None)
    return root


def joined(source, **options):
    out = source.with_name("out")
    return allsharp.run_batch(source, out, plate=True, workers=1, method="max", **options).plates


def test_the_plate_is_valid_and_holds_each_field_and_time(tmp_path):
    (path,) = joined(plate(tmp_path / "day", times=(2, 10)), pixel_size=0.5)
    root = zarr.open_group(path, mode="r")
    wells = [well.path for well in HCS.from_zarr(root).attributes.plate.wells]
    assert (path.name, wells) == ("day_Assay.ome.zarr", ["B/2", "B/10"])
    (level,) = Image.from_zarr(root["B/10/1"]).attributes.multiscales[0].datasets
    assert level.coordinateTransformations[0].scale[2:] == [0.5, 0.5]
    wanted = [volume((24, 40), seed=1020 + time).max(axis=0) for time in (2, 10)]
    np.testing.assert_array_equal(root["B/10/1/0"][:], wanted)


def test_folders_of_wells_are_one_plate_and_two_plates_stay_apart(tmp_path):
    for name in "ab":
        plate(tmp_path / "in" / name, "B{w}/{f}-{c}-{z}.tif")
    found = joined(tmp_path / "in", pattern="{well}/{field}-{channel}-{z}")
    assert [path.name for path in found] == ["in_a.ome.zarr", "in_b.ome.zarr"]
    assert len(allsharp.open_stacks(found[1], z_axis="T")) == 4


def test_it_follows_its_results_but_never_replaces_what_was_added(tmp_path):
    source = plate(tmp_path / "in", wells=[2])
    (path,) = joined(source)
    first = path.stat().st_ino
    assert joined(source)[0].stat().st_ino == first
    assert (joined(plate(source, wells=[3]))[0] / "B/3/1").is_dir()
    (path / "B/2/0/labels").write_text("mine")
    with pytest.raises(allsharp.OutputError, match="changed since batch wrote it"):
        joined(plate(source, wells=[4]))
    assert (path / "B/2/0/labels").read_text() == "mine"


def test_a_field_that_failed_is_left_out_whole(tmp_path):
    source, told = plate(tmp_path / "in", wells=[2], times=(1, 2)), []
    (source / "TimePoint_1/ZStep_3/Assay_B02_s1_w2.tif").write_bytes(b"II*\0")
    (path,) = joined(source, on_notice=told.append)
    assert [name for name, _ in zarr.open_group(path / "B/2", mode="r").groups()] == ["0"]
    assert "lacks 1 field" in told[0]


def test_without_wells_nothing_is_fused(tmp_path):
    source = plate(tmp_path / "in", "{f}-{c}-{z}.tif", wells=[2])
    with pytest.raises(allsharp.InputError, match="names no wells"):
        joined(source, pattern="{field}-{channel}-{z}")
    assert not list(tmp_path.glob("out/*.tif"))

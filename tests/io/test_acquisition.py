"""How planes were taken passes from the input to the OME output."""

from importlib.metadata import distribution

import numpy as np
import pytest
import tifffile
import xmlschema
import zarr
from z_stacks import volume

import allsharp


def fused(source, folder):
    allsharp.stack_to(source, folder / "out.ome.tif", overwrite=True)
    definition = distribution("ome-types").locate_file("ome_types/ome-2016-06.xsd")
    schema = xmlschema.XMLSchema(str(definition), allow="local")
    text = tifffile.tiffcomment(folder / "out.ome.tif")
    return schema.to_dict(text, validation="strict", attr_prefix="")


def test_stage_positions_let_a_stitcher_join_the_tiles(tmp_path):
    with tifffile.TiffWriter(tmp_path / "tiles.ome.tif") as file:
        for x in (0, 0.04):
            plane = {"PositionX": x, "PositionXUnit": "mm", "PositionY": -7, "ExposureTime": 0.2}
            notes = {"axes": "ZCYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
            notes |= {"Plane": [plane] * 10, "AcquisitionDate": "2024-05-01T10:00:00"}
            file.write(volume((20, 30)), photometric="minisblack", metadata=notes)
    images = fused(tmp_path / "tiles.ome.tif", tmp_path)["Image"]
    planes = [image["Pixels"]["Plane"][1] for image in images]
    found = [(plane["PositionX"], plane["PositionY"], plane["ExposureTime"]) for plane in planes]
    assert found == [(0, -7, 0.2), (40, -7, 0.2)]
    assert images[1]["AcquisitionDate"] == "2024-05-01T10:00:00"
    allsharp.stack_to(tmp_path / "tiles.ome.tif", tmp_path / "out.zarr")
    (level,) = zarr.open_group(tmp_path / "out.zarr/1").attrs["multiscales"][0]["datasets"]
    assert level["coordinateTransformations"][1]["translation"] == [0, 0, -7, 40]


@pytest.mark.parametrize(
    ("name", "lens", "waves", "year"),
    [
        ("nd2/cluster.nd2", ("Plan Apo \u03bb 60x", 60, 0.95), (488, 525), 2014),
        ("czi/CD_s_1_t_3_c_2_z_5.czi", ("Plan-Apochromat 50x/1.2", 50, 1.2), (553, 568), 2016),
    ],
)
def test_a_vendors_settings_are_kept_and_read_again(name, lens, waves, year, shared, tmp_path):
    found = fused(shared / "data/formats" / name, tmp_path)
    objective, image = found["Instrument"][0]["Objective"][0], found["Image"][0]
    channel = image["Pixels"]["Channel"][0]
    assert (objective["Model"], objective["NominalMagnification"], objective["LensNA"]) == lens
    assert (channel["ExcitationWavelength"], channel["EmissionWavelength"]) == waves
    assert image["AcquisitionDate"].startswith(str(year))
    assert image["ObjectiveSettings"]["ID"] == objective["ID"]
    again = allsharp.open_stacks(tmp_path / "out.ome.tif", z_axis="Z")[0]
    assert (again.calibration.acquisition.objective, again.channels[0].emission) == (
        lens[0],
        waves[1],
    )
    if name.startswith("czi"):
        assert [channel.exposure for channel in again.channels] == [0.1, 0.2]
    else:
        np.testing.assert_allclose(again.calibration.acquisition.stage, (-4155.5, -26057), atol=0.1)

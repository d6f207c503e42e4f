"""How planes were taken passes from the input to the OME output."""

from dataclasses import astuple
from importlib.metadata import distribution
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
import xmlschema
import zarr
from z_stacks import volume

import allsharp
from allsharp.io.calibration import Channel
from allsharp.io.volumes import lif_settings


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


def test_a_leica_mosaic_keeps_each_tiles_place(shared, tmp_path):
    found = fused(shared / "data/formats/lif/PR2729_frameOrderCombinedScanTypes.lif", tmp_path)
    objective, images = found["Instrument"][0]["Objective"][0], found["Image"]
    assert (objective["Model"], objective["LensNA"]) == ("C PLAN 10.0x0.22 POL", 0.22)
    places = [[image["Pixels"]["Plane"][0][f"Position{a}"] for a in "XY"] for image in images]
    wanted = [[53.6, 153.6], [53.6, 286.4], [186.4, 153.6], [186.4, 286.4]]
    np.testing.assert_allclose(places, wanted, atol=0.1)
    assert [c["EmissionWavelength"] for c in images[0]["Pixels"]["Channel"]] == [537.5, 642.5]
    assert images[0]["AcquisitionDate"].startswith("2017-01-30T07:56:07")


def leica(settings):
    hardware = f'<Attachment Name="HardwareSetting">{settings}</Attachment>'
    return ElementTree.fromstring(f"<Element><Data><Image>{hardware}</Image></Data></Element>")


def test_leica_channels_follow_the_steps_of_a_sequence():
    def step(laser, *detectors):
        lines = f'<LaserLineSetting LaserLine="{laser}" IntensityDev="4"/>'
        lines += '<LaserLineSetting LaserLine="496" IntensityDev="0"/>'
        active = "".join(f'<Detector IsActive="1" {each}/>' for each in detectors)
        return f"""<ATLConfocalSettingDefinition><AotfList><Aotf>{lines}</Aotf></AotfList>
            <DetectorList>{active}<Detector IsActive="0"/></DetectorList>
            <Spectro><MultiBand Channel="1" LeftWorld="{laser + 10}" RightWorld="{laser + 50}"/>
            </Spectro></ATLConfocalSettingDefinition>"""

    steps = step(405, 'Channel="1"') + step(488, 'Channel="1"', 'ChannelName="Transmission"')
    image = leica(f"<Block><LDM_Block_Sequential_List>{steps}</LDM_Block_Sequential_List></Block>")
    shown = [Channel("Blue"), Channel("Green"), Channel("Gray")]
    found = [astuple(c)[:6] for c in lif_settings.as_taken(shown, image)]
    assert [(name, lit, *waves) for name, _, lit, _, *waves in found] == [
        ("Blue", False, 405, 435),
        ("Green", False, 488, 518),
        ("Gray", True, None, None),
    ]
    assert lif_settings.as_taken(shown[:2], image)[0].emission is None


def test_a_leica_camera_gives_its_exposure_and_a_turned_stage():
    image = leica(
        """<ATLCameraSettingDefinition StagePosX="0.001" StagePosY="0.002" SwapXY="1" FlipX="1">
        <WideFieldChannelConfigurator><WideFieldChannelInfo ExposureTime="0.05"/>
        </WideFieldChannelConfigurator></ATLCameraSettingDefinition>"""
    )
    assert lif_settings.as_taken([Channel("Green")], image)[0].exposure == 0.05
    assert lif_settings.acquisition(image, 0, "").stage == (1000, -2000)

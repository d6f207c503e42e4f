"""A microscope's planes keep their values and size, unlike a camera's photographs."""

import cv2
import numpy as np
import pytest
import tifffile
from scenes import motion, psnr, sweep, texture
from z_stacks import bands, picked, volume, write

import allsharp
from allsharp.io.frames import Frame
from allsharp.retouch.canvas import Canvas
from allsharp.retouch.palette import Palette
from allsharp.retouch.strokes import Source, Stroke

VOLUME = volume()


def bead(count=21):
    """It grows into a ring and fades on either side of focus."""
    radius = np.hypot(*(np.indices((64, 64)) - 31.5))
    rings = [np.exp(-((radius - abs(z)) ** 2) / 4) / (1 + z * z) for z in np.arange(count) - 10]
    return np.random.default_rng(0).poisson(10 + 4000 * np.array(rings)).astype(np.uint16)


def grey(**changes):
    return sweep(texture(), **changes)[..., 0].astype(np.uint16) * 16


@pytest.mark.parametrize("labels", [{}, {"align": "none"}, {"axes": "ZYX", "values": "blend"}])
def test_a_blend_of_planes_keeps_them_all_and_their_range(labels):
    planes = bead()
    result = allsharp.stack(planes, **labels)
    assert result.alignment.order == tuple(range(21))
    assert (result.alignment.gains == 1).all()
    assert (planes.min(axis=0) <= result.image).all()
    assert (result.image <= planes.max(axis=0)).all()
    assert result.image.max() > planes.max() / 2


def test_grey_frames_that_breathe_are_photographs():
    result = allsharp.stack(grey(motions=[motion(scale=1 + 0.01 * n) for n in range(-2, 3)]))
    assert (result.report["options"]["optics"], result.alignment.model) == ("camera", "similarity")


def test_flicker_is_evened_out_only_for_a_camera():
    frames = grey(gains=[1, 0.8, 1, 1, 1])
    assert allsharp.stack(frames, optics="camera").alignment.gains.max() > 1.15
    assert "--optics camera" in allsharp.stack(frames).notices[0]


@pytest.mark.parametrize("step", [(0, 0), (2, -1), (-0.7, 0), (0, 4)])
def test_drift_is_found_and_the_size_is_kept(step):
    shifts = np.outer(np.arange(5) - 2, step)
    planes = grey(motions=[motion(*shift) for shift in shifts])
    result = allsharp.stack(planes, axes="ZYX")
    np.testing.assert_array_equal(result.alignment.matrices[:, :2, 2], np.rint(shifts))
    assert result.image.shape == planes.shape[1:]
    assert any("drift" in notice for notice in result.notices) == any(step)
    assert allsharp.stack(planes, axes="ZYX", align="none").alignment.model == "none"


def test_parts_that_slant_their_own_ways_are_no_drift():
    left, right = (grey(motions=[motion(x * n) for n in range(5)]) for x in (2, -1))
    left[:, 80:] = right[:, 80:]
    assert allsharp.stack(left, axes="ZYX").alignment.model == "none"


def test_each_channel_finds_its_own_focus(tmp_path):
    result = allsharp.stack(write(tmp_path / "in.ome.tif", VOLUME))
    found = np.median(result.index[bands()], axis=0).T.tolist()
    assert found == [[0, 1, 2, 3, 4], [4, 3, 2, 1, 0]]
    np.testing.assert_array_equal(np.moveaxis(result.image, 2, 0), picked(VOLUME, result.index))
    result.save(tmp_path / "out.tif", index=tmp_path / "index.tif")
    saved = tifffile.imread(tmp_path / "index.tif")
    np.testing.assert_array_equal(saved, np.moveaxis(result.index, 2, 0))
    with pytest.raises(allsharp.OutputError, match="an index for each channel"):
        result.save(tmp_path / "other.tif", index=tmp_path / "index.png")


def test_reading_grows_in_step_with_the_channels(monkeypatch):
    read, values = Frame.read, []

    def counted(*given):
        pixels = read(*given)
        values.append(pixels.size)
        return pixels

    monkeypatch.setattr(Frame, "read", counted)
    allsharp.stack(VOLUME, axes="ZCYX")
    few = sum(values)
    allsharp.stack(np.tile(VOLUME, (1, 6, 1, 1)), axes="ZCYX")
    assert sum(values) - few < 7 * few


@pytest.mark.parametrize("form", ["array", "pages", "ome"])
def test_source_values_take_dark_and_flat_frames(form, tmp_path):
    flat = np.full((2, 96, 160), 1010, np.uint16)
    flat[1, :, :40] = 510
    given = np.moveaxis(flat, 0, 2) if form == "array" else tmp_path / "flat.tif"
    if form == "pages":
        tifffile.imwrite(given, flat, photometric="minisblack", metadata=None)
    elif form == "ome":
        given = write(tmp_path / "flat.ome.tif", flat, "CYX")
    dark = np.full((96, 160, 2), 10, np.uint16)
    result = allsharp.stack(VOLUME, axes="ZCYX", flat=given, dark=dark)
    wanted = (picked(VOLUME, result.index) - 10.0) * 1000 / (flat - 10)
    np.testing.assert_array_equal(np.moveaxis(result.image, 2, 0), wanted)
    assert "corrected by --dark and --flat" in result.notices[0]
    assert set(result.report["calibration"]) == {"dark", "flat"}


@pytest.mark.parametrize("values", ["source", "blend"])
def test_the_plain_methods(values):
    planes = bead()
    best, most, mean = (
        allsharp.stack(planes, axes="ZYX", method=method, values=values)
        for method in ("best-plane", "max", "mean")
    )
    np.testing.assert_array_equal(most.image, planes.max(axis=0))
    np.testing.assert_allclose(mean.image, planes.mean(axis=0), atol=0.501)
    scores = best.report["focus_scores"]
    assert (len(scores), scores[10]) == (21, 1)
    np.testing.assert_array_equal(best.image, planes[10])


def test_source_values_give_the_same_scores_without_another_pass(monkeypatch):
    planes = volume()
    wanted = allsharp.stack(planes, axes="ZCYX", method="max").report["focus_scores"]
    monkeypatch.delattr("allsharp.run.watched.focus_scores")
    found = allsharp.stack(planes, axes="ZCYX").report["focus_scores"]
    assert min(wanted) < 0.95
    np.testing.assert_allclose(found, wanted, atol=0.01)


@pytest.mark.parametrize("source", ["frame-0", "method-pyramid", "slab-0-2"])
def test_retouching_keeps_the_sources_values(source):
    planes = VOLUME[:, 0].astype(np.int32) * 400_001
    result = allsharp.stack(planes, axes="ZYX")
    before = result.layers.picture(result.layers.whole).copy()
    stroke = Stroke(Source.parse(source), ((20, 40), (140, 50)), 40, 0.1, True)
    Canvas(result, Palette(result.sources).reader).show([stroke])
    assert (result.image != before[..., 0]).any()
    assert (result.image == planes).any(axis=0).all()


def test_a_thick_stained_cell_is_placed_at_focus():
    rng, side = np.random.default_rng(0), 128
    discs = np.zeros((side, side), np.float32)
    for centre in rng.integers(0, side, (8, 2)).tolist():
        cv2.circle(discs, centre, 14, 0.8, cv2.FILLED)
    wave = np.fft.fft2(np.exp((2j - 0.5) * cv2.GaussianBlur(discs, (0, 0), 1.5)))
    squares = np.add.outer(*[np.fft.fftfreq(side) ** 2] * 2)
    pupils = [(squares < 0.04) * np.exp(-60j * (z - 4.4) * squares) for z in range(10)]
    lights = enumerate(np.abs(np.fft.ifft2(wave * pupils)) ** 2)
    # The condenser's cone blurs what is out of focus.
    lights = [cv2.GaussianBlur(light, (0, 0), 0.3 + 0.6 * abs(z - 4.4)) for z, light in lights]
    planes = rng.poisson(5000 * np.array(lights)).astype(np.uint16)
    errors = np.abs(allsharp.stack(planes, axes="ZYX").height - 4.4)[discs > 0]
    assert np.median(errors) < 0.3
    assert errors.max() < 1


def test_compression_draws_no_islands_where_nothing_is_sharp():
    sharp = texture((96, 512))
    sharp[:, 96:] = 60
    packed = (
        cv2.imencode(".jpg", f, (cv2.IMWRITE_JPEG_QUALITY, 90))[1] for f in sweep(sharp, noise=1.5)
    )
    result = allsharp.stack(np.array([cv2.imdecode(f, 1) for f in packed]), values="source")
    assert np.mean(np.diff(result.index[:, 160:].astype(int)) != 0) < 0.01
    assert psnr(result.image[:, :90], sharp[:, :90]) > 30

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import motion, psnr, sweep, texture
from z_stacks import bands, picked, volume

import allsharp
from allsharp.options import METHODS
from allsharp.simulate import simulate

VOLUME = volume()


def channels_first(result):
    return np.moveaxis(np.atleast_3d(result.image), 2, 0)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.tuples(st.integers(1, 5), st.integers(1, 2), st.integers(1, 70), st.integers(1, 70)),
    st.sampled_from(["i2", "f4"]),
    st.integers(0, 99),
)
def test_every_value_is_the_sources_own(shape, dtype, seed):
    values = np.random.default_rng(seed).normal(0, 5000, shape).astype(dtype)
    result = allsharp.stack(values, axes="ZCYX", z_axis="Z")
    assert result.image.dtype == dtype
    np.testing.assert_array_equal(channels_first(result), picked(values, result.index))
    assert np.isfinite(result.height).all()


def test_values_too_wide_for_float32_survive():
    values = VOLUME[:, :1].astype(np.int32) * 400_001 - 7
    result = allsharp.stack(values, axes="ZCYX")
    np.testing.assert_array_equal(channels_first(result), picked(values, result.index))
    assert np.median(result.index[bands()], axis=0).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("method", METHODS)
def test_the_focus_channel_decides_for_all_in_a_blend(method):
    values = VOLUME.copy()
    values[:, 0] = np.arange(5)[:, None, None] * 500 + VOLUME[:, 0] // 8  # names its plane
    result = allsharp.stack(
        values, axes="ZCYX", focus_channel=1, values="blend", method=method, align="none",
        exposure="none", screen="off",
    )  # fmt: skip
    assert np.median(result.index[bands()], axis=0).tolist() == [4, 3, 2, 1, 0]
    assert psnr(result.image[..., 1] / 16, texture((96, 160), 1)[..., 0]) > 28
    np.testing.assert_array_equal(result.sources.frame(2), np.moveaxis(values[2], 0, 2))


@pytest.mark.parametrize("method", ["auto", "pyramid"])
def test_other_channels_have_no_say_in_the_planes(method):
    changed = VOLUME.copy()
    changed[:, 0] = np.random.default_rng(0).integers(0, 65535, changed[:, 0].shape)
    one, other = (
        allsharp.stack(v, axes="ZCYX", focus_channel=1, method=method) for v in (VOLUME, changed)
    )
    np.testing.assert_array_equal(one.index, other.index)
    np.testing.assert_array_equal(channels_first(other), picked(changed, other.index))


def test_a_dim_channel_decides_where_the_bright_one_is_absent():
    rng = np.random.default_rng(0)
    values = VOLUME.astype(np.float32)
    values[:, 0, 32:] = rng.normal(2000, 60, values[:, 0, 32:].shape)
    values[:, 1] /= 100
    values[:, 1, :32] = rng.normal(20, 0.08, values[:, 1, :32].shape)
    index = allsharp.stack(values, axes="ZCYX", focus_channel="all").index[bands()]
    assert np.median(index[:20], axis=0).tolist() == [0, 1, 2, 3, 4]
    assert np.median(index[60:], axis=0).tolist() == [4, 3, 2, 1, 0]


@pytest.mark.parametrize("crop", [True, False])
def test_drift_is_corrected_by_whole_pixels(crop):
    sharp, drift = texture(), 2.2 * (np.arange(5) - 2)
    frames = sweep(sharp, motions=[motion(x, -x) for x in drift])
    result = allsharp.stack(frames, values="source", align="translation", crop=crop)
    shifts = result.alignment.matrices[:, :2, 2]
    assert shifts.tolist() == [[round(x), -round(x)] for x in drift]
    area, index = result.report["crop"], result.index
    y, x = np.indices(index.shape) + np.array([area["top"], area["left"]])[:, None, None]
    y, x = y + shifts[index, 1].astype(int), x + shifts[index, 0].astype(int)
    assert min(y.min(), x.min()) >= 0
    np.testing.assert_array_equal(result.image, frames[index, y, x])


def test_no_plane_is_dropped_or_reordered():
    values = VOLUME[[2, 0, 4, 1, 3]]
    values[1] = 0
    assert allsharp.stack(values, axes="ZCYX").alignment.order == (0, 1, 2, 3, 4)


@pytest.mark.parametrize("option", [{"align": "affine"}, {"local": "on"}])
def test_what_would_alter_values_is_refused(option):
    with pytest.raises(allsharp.OptionError, match="--values blend"):
        allsharp.stack(VOLUME, axes="ZCYX", **option)


def test_an_alignment_with_gains_is_refused():
    frames = sweep(texture(), gains=[1, 1.2, 0.9, 1, 1.1])
    with pytest.raises(allsharp.OptionError, match="does more than shift"):
        allsharp.fuse(frames, allsharp.register(frames), values="source")


def test_height_lies_between_the_planes():
    shot = simulate("relief", seed=5, size=(160, 192), tolerance=0.4, frames=10)
    errors = np.abs(allsharp.fuse(shot.frames).height - shot.depth)[8:-8, 8:-8]
    assert np.median(errors) < 0.08  # whole planes would give 0.25
    assert np.quantile(errors, 0.95) < 0.5


def test_confidence_is_low_where_there_is_only_noise():
    sharp = texture()
    sharp[60:] = 120
    confidence = allsharp.fuse(sweep(sharp)).height_confidence
    assert confidence[:50].mean() > 0.8
    assert confidence[130:].mean() < 0.3


def test_a_phase_object_is_found_between_its_contrast_peaks():
    phase = texture((128, 128))[..., 0]
    frames = [
        900 + defocus * 8 * cv2.Laplacian(cv2.GaussianBlur(phase, (0, 0), 0.8 + defocus**2 / 9), -1)
        for defocus in np.arange(15) - 7.3
    ]  # fmt: skip
    frames = np.random.default_rng(0).normal(frames, 1).astype(np.float32)
    assert np.argmin(frames.std(axis=(1, 2))[4:11]) == 3
    assert np.median(allsharp.stack(frames, axes="ZYX").height) == pytest.approx(7.3, abs=0.3)


def test_dim_fluorescence_beats_a_maximum_projection():
    rng = np.random.default_rng(0)
    dye = (rng.random((128, 192)) < 0.01) * np.float32(300)
    dye[:, 96:] = 0
    light = [5 + cv2.GaussianBlur(dye, (0, 0), np.hypot(1.2, z - 6)) for z in range(16)]
    frames = rng.poisson(light).astype(np.uint16)
    fused, projected = allsharp.stack(frames, axes="ZYX").image, frames.max(axis=0)
    assert fused[:, 130:].mean() == pytest.approx(5, abs=0.15)
    assert psnr(fused[:, :96], light[6][:, :96]) > psnr(projected[:, :96], light[6][:, :96]) + 4


def test_a_bright_line_at_the_sensors_edge_draws_no_islands_in_an_empty_field():
    rng = np.random.default_rng(0)
    planes = rng.normal(60, 1.5, (9, 192, 256))
    planes[..., 0] += 8 * np.arange(9)[:, None]
    index = allsharp.stack(planes.round().astype(np.uint8), axes="ZYX").index
    assert (index[:, 24:] == 4).all()

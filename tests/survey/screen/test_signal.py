import cv2
import numpy as np
import pytest
from scenes import texture

from allsharp.survey.screen.signal import summarise, take_sample


def signal_of(picture):
    return summarise([take_sample(picture)], picture.dtype)


@pytest.mark.parametrize("sigma", [2, 20, 500])
def test_noise_is_measured_in_the_source_units_despite_blank_areas(sigma):
    picture = np.random.default_rng(0).normal(30000, sigma, (256, 256, 1)).astype(np.float32)
    picture[:100] = 0
    assert signal_of(picture).noise == pytest.approx(max(sigma, 3), rel=0.2)


def test_the_scale_of_detail_grows_with_magnification():
    sharp = texture((256, 256))
    soft = cv2.resize(sharp, None, fx=8, fy=8, interpolation=cv2.INTER_CUBIC)
    assert signal_of(sharp).detail == 1
    assert signal_of(soft).detail in (4, 8)


@pytest.mark.parametrize(
    ("dtype", "high", "white"),
    [("u1", 90, 255), ("u2", 3000, 4095), ("f4", 0.8, 1), ("f4", 700, 700)],
)
def test_the_range_comes_from_the_data(dtype, high, white):
    assert signal_of(np.linspace(0, high, 400).reshape(20, 20, 1).astype(dtype)).white == white


def test_a_repeating_picture_is_sampled_all_over_its_pattern():
    tile = np.full((512, 512, 1), 100, np.uint8)
    tile[300:, 300:] += np.random.default_rng(0).integers(0, 80, (212, 212, 1), np.uint8)
    picture = np.tile(tile, (5, 5, 1))[: 4 * 512 + 128, : 4 * 512 + 128]
    assert summarise([take_sample(picture)], picture.dtype).noise > 1

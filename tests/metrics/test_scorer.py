import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from allsharp.errors import Cancelled, InputError, OptionError
from allsharp.metrics import METRICS, Scorer, score

QUICK = ["sd", "q_abf", "q_m", "q_cv"]


@pytest.fixture(scope="module")
def scene():
    """A sharp colour picture, and two sources that are each sharp in one half."""
    coarse = np.random.default_rng(0).integers(10, 240, (20, 44, 3), np.uint8)
    sharp = cv2.resize(coarse, (310, 140), interpolation=cv2.INTER_NEAREST)
    soft, left = cv2.GaussianBlur(sharp, (0, 0), 2.5), np.arange(310)[:, None] < 155
    return sharp, [np.where(left, sharp, soft), np.where(left, soft, sharp)]


def test_a_subset_gives_the_same_values(scene):
    sharp, sources = scene
    everything = score(sharp, sources, truth=sources[0])
    assert list(everything.values) == list(METRICS)
    for name in METRICS:
        alone = score(sharp, sources, truth=sources[0], metrics=[name])
        assert alone.values == {name: everything[name]}


def test_threads_and_kept_maps_change_nothing(scene):
    sharp, sources = scene
    scorer = Scorer(sources, threads=3)
    scorer.score(sources[0])
    assert scorer.score(sharp) == score(sharp, sources, threads=1)


def test_colour_is_reduced_to_rounded_luma(scene):
    sharp, sources = scene
    weights = [0.298936021293775, 0.587043074451121, 0.114020904255103]
    fused, *greys = (np.floor(picture @ weights + 0.5) for picture in (sharp, *sources))
    assert score(fused, greys, metrics=QUICK) == score(sharp, sources, metrics=QUICK)


STORAGES = {
    "8 bits": lambda picture: picture,
    "16 bits": lambda picture: picture.astype(np.uint16) * 257,
    "0 to 1": lambda picture: picture.astype(np.float32) / 255,
    "0 to 255": lambda picture: picture.astype(np.float64),
    "12 bits": lambda picture: np.rint(picture * (4095 / 255)).astype(np.uint16),
    "alpha": lambda picture: np.dstack([picture, np.full(picture.shape, 255, np.uint8)]),
}


@pytest.mark.parametrize("of_fused", STORAGES)
@pytest.mark.parametrize("of_sources", STORAGES)
def test_storage_does_not_matter(scene, of_fused, of_sources):
    sharp, a, b = (picture[..., 0] for picture in (scene[0], *scene[1]))
    stored = score(STORAGES[of_fused](sharp), map(STORAGES[of_sources], (a, b)), metrics=QUICK)
    assert stored == score(sharp, [a, b], metrics=QUICK)


def test_a_dark_16_bit_result_is_not_taken_for_14_bits(scene):
    sharp, *sources = (picture // 5 for picture in (scene[0], *scene[1]))
    deep = sharp.astype(np.uint16) * 257
    assert score(deep, sources, metrics=QUICK) == score(sharp, sources, metrics=QUICK)


def test_overshoot_is_clipped_and_does_not_rescale(scene):
    sharp, sources = scene
    overshot, clipped = sharp.astype(np.float32), sharp.copy()
    overshot[0, :2], clipped[0, :2] = [[300], [-20]], [[255], [0]]
    assert score(overshot, sources, metrics=QUICK) == score(clipped, sources, metrics=QUICK)


def test_metrics_of_many_sources_extend_those_of_two(scene):
    sharp, sources = scene
    pair, doubled = score(sharp, sources), score(sharp, sources * 2)
    assert set(doubled.reasons) == {"q_y", "q_p", "q_c"}
    assert "two sources" in doubled.reasons["q_y"]
    for name in set(pair.values) - {*doubled.reasons, "q_ncie"}:
        assert doubled[name] == pytest.approx(pair[name], abs=1e-6), name


def test_a_third_source_counts(scene):
    sharp, sources = scene
    pair, triple = score(sharp, sources), score(sharp, [*sources, sharp[::-1]])
    same = {name for name in pair.values if pair[name] == triple[name]}
    assert same == {"entropy", "sd", "sf"}


def test_undefined_values_are_none_with_a_reason(scene):
    flat = np.full((20, 20), 90, np.uint8)
    scores = score(flat, [flat, flat], truth=flat)
    assert set(scores.reasons) == {"q_mi", "q_ncie", "q_p", "q_z", "q_m", "q_cb", "q_cv", "psnr"}
    assert "flat" in scores.reasons["q_cb"]
    assert "true picture" in score(*scene, metrics=["ssim"]).reasons["ssim"]


@given(st.integers(1, 20), st.integers(1, 20), st.integers(2, 3), st.sampled_from([1, 2, 256]))
def test_any_picture_gets_a_number_or_a_reason(height, width, count, levels):
    fused, *sources = np.random.default_rng(0).integers(levels, size=(count + 1, height, width))
    scores = score(fused, sources, truth=sources[0], threads=1)
    for name, value in scores.values.items():
        assert scores.reasons[name] if value is None else math.isfinite(value)


@pytest.mark.parametrize(
    ("fused", "message"),
    [
        (np.zeros((8, 9)), "the fused picture is 9 x 8 but source 1 is 8 x 8"),
        (np.full((8, 8), np.nan), "NaN"),
        (np.zeros((8, 8, 5)), "shape"),
        (np.zeros((8, 8), complex), "complex"),
    ],
)
def test_bad_pictures_are_refused(fused, message):
    with pytest.raises(InputError, match=message):
        score(fused, np.zeros((2, 8, 8)))


def test_bad_requests_are_refused(scene):
    sharp, sources = scene
    with pytest.raises(InputError, match="two or more"):
        score(sharp, sources[:1])
    with pytest.raises(OptionError, match="q_abf"):
        score(sharp, sources, metrics=["q_ab"])
    with pytest.raises(Cancelled):
        score(sharp, sources, progress=lambda stage, done, total: done < 1)

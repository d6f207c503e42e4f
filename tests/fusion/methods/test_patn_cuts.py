import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from allsharp.fusion.methods.patn.cuts import cheapest_cut, slope_of


def test_a_cut_moves_to_where_the_pictures_agree():
    gain = np.tile(np.where(np.arange(60) < 30, 0.004, -0.004).astype(np.float32), (20, 1))
    difference = np.full((20, 60), 0.1, np.float32)
    assert ((cheapest_cut(gain, difference) > 0).sum(axis=1) == 30).all()
    difference[:, 34:41] = 0
    assert np.isin((cheapest_cut(gain, difference) > 0).sum(axis=1), range(35, 41)).all()


def test_an_island_stays_only_if_it_gains_more_than_its_rim_costs():
    gain = np.full((40, 80), -0.02, np.float32)
    gain[16:24, 16:24], gain[16:24, 56:64] = 0.01, 0.2
    first = cheapest_cut(gain, np.full_like(gain, 0.05)) > 0
    assert not first[:, :40].any()
    assert first[17:23, 57:63].all()


def test_a_row_is_cut_as_a_search_of_every_choice_would_cut_it():
    gain = np.random.default_rng(1).normal(0, 0.03, (1, 12)).astype(np.float32)
    best = max(
        itertools.product((0, 1), repeat=12),
        key=lambda taken: gain[0] @ taken - (0.02 + 3 / 255) * np.abs(np.diff(taken)).sum(),
    )
    assert list(best) != list(gain[0] > 0)
    np.testing.assert_array_equal(cheapest_cut(gain, np.full_like(gain, 0.02))[0] > 0, best)


@given(st.integers(1, 20), st.integers(1, 20), st.integers(0, 100))
def test_swapping_the_pictures_swaps_the_sides_exactly(height, width, seed):
    gain, difference = 0.05 * np.random.default_rng(seed).standard_normal((2, height, width), "f")
    np.testing.assert_array_equal(cheapest_cut(gain, difference), -cheapest_cut(-gain, -difference))


def test_slope_is_per_pixel():
    y, x = np.mgrid[:9, :9].astype(np.float32)
    np.testing.assert_allclose(slope_of(3 * x + 4 * y)[1:-1, 1:-1], 5, rtol=1e-6)

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from allsharp.base.pixels import to_srgb
from allsharp.simulate import APERTURES, Layer, simulate
from allsharp.simulate.aperture import Aperture
from allsharp.simulate.lens import defocus, pinhole
from allsharp.simulate.scenes import surface

DISC = Aperture("disc")


def summed_views(layers, focus, blur, aperture=DISC, across=24):
    """The definition: trace a pinhole view from every point of the aperture, and average."""
    y, x = np.indices(layers[0].depth.shape, np.float32)
    axis = ((np.arange(across) + 0.5) / across * 2 - 1) * aperture.extent
    us, vs = (grid.ravel() for grid in np.meshgrid(axis, axis))
    weights = aperture.brightness(us, vs)
    total = 0
    for u, v, weight in zip(us.tolist(), vs.tolist(), weights / weights.sum(), strict=True):
        if not weight:
            continue

        def along_ray(field, depth, u=u, v=v):
            radius = blur * (depth - focus)
            at = x + radius * u, y + radius * v
            return cv2.remap(field, *at, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

        view = 0
        for layer in reversed(layers):
            depth = layer.depth
            for _ in range(4):  # converges on the point where the ray meets the surface
                depth = along_ray(layer.depth, depth)
            light = along_ray(layer.light, depth)
            view = light[..., :3] + (1 - light[..., 3:]) * view
        total = total + weight * view
    return total.astype(np.float32)


def psnr(one, other):
    return -10 * np.log10(np.mean((to_srgb(one.clip(0, 1)) - to_srgb(other.clip(0, 1))) ** 2))


def flat(colour, depth, cover=None):
    colour = np.asarray(colour, np.float32)
    return surface(colour, np.full(colour.shape[:2], depth, np.float32), cover)


def speckle(shape, seed=0):
    return np.random.default_rng(seed).random((*shape, 3), np.float32)


@pytest.mark.parametrize("name", APERTURES)
@pytest.mark.parametrize("radius", [-6.3, 0.4, 2.5])
def test_a_plane_blurs_as_the_sum_over_the_aperture(name, radius):
    layers, aperture = [flat(speckle((24, 30)), radius)], Aperture(name)
    expected = summed_views(layers, 0, 1, aperture, across=48)
    assert np.abs(defocus(layers, focus=0, blur=1, aperture=aperture) - expected).max() < 0.012


@pytest.mark.parametrize("kind", ["relief", "occluders", "hairs", "glints"])
@pytest.mark.parametrize("focus", [0.1, 0.5, 0.9])
def test_scenes_match_the_sum_over_the_aperture(kind, focus):
    layers = simulate(kind, seed=1, size=128).layers
    expected = summed_views(layers, focus, 12)
    assert psnr(defocus(layers, focus=focus, blur=12, aperture=DISC), expected) > 45
    assert psnr(pinhole(layers)[0], expected) < 30


def test_the_lens_sees_around_a_blurred_bar():
    cover = np.zeros((40, 40), np.float32)
    cover[:, 18:23] = 1
    wall = np.zeros((40, 40, 3))
    wall[:, 20] = 1
    layers = [flat(np.zeros_like(wall), 0, cover), flat(wall, 1)]
    assert pinhole(layers)[0].max() == 0
    assert defocus(layers, focus=0, blur=8, aperture=DISC)[:, 18:23].max() < 1e-5
    seen = defocus(layers, focus=1, blur=8, aperture=DISC)
    assert seen[20, 20, 0] == pytest.approx(0.61, abs=0.01)  # the disc less a strip 5 px wide
    np.testing.assert_allclose(seen, summed_views(layers, 1, 8, across=64), atol=0.01)


def test_an_occluder_cuts_the_disc_of_a_light_behind_it():
    """Blurring each layer by itself and blending would only dim the disc, and keep it round."""
    cover = np.zeros((48, 48), np.float32)
    cover[:, :24] = 1
    night = np.zeros((48, 48, 3))
    night[24, 24] = 100
    layers = [flat(np.zeros_like(night), 0, cover), flat(night, 1)]
    seen, expected = (
        view[..., 0]
        for view in (
            defocus(layers, focus=0.5, blur=16, aperture=DISC),
            summed_views(layers, 0.5, 16),
        )
    )
    alone = [
        defocus([flat(c, 0)], focus=0.5, blur=16, aperture=DISC)
        for c in (night, np.dstack([cover] * 3))
    ]
    blended = (alone[0] * (1 - alone[1]))[..., 0]
    assert np.abs(seen - expected).sum() < 0.5 * np.abs(blended - expected).sum()


def test_a_highlight_spreads_into_an_even_disc_and_keeps_its_light():
    night = np.zeros((41, 41, 3))
    night[20, 20] = 500
    seen = defocus([flat(night, 1)], focus=0, blur=8, aperture=DISC)[..., 0]
    distance = np.hypot(*(np.indices(seen.shape) - 20))
    assert seen.sum() == pytest.approx(500, rel=1e-3)
    np.testing.assert_allclose(seen[distance < 6.5], 500 / (np.pi * 64), rtol=0.01)
    assert seen[distance > 9.5].max() < 1e-3


def test_tiles_leave_no_seams():
    period = speckle((50, 50))
    seen = defocus([flat(np.tile(period, (7, 7, 1)), 1)], focus=0, blur=5.5, aperture=DISC)
    np.testing.assert_allclose(seen[230:280, 230:280], seen[80:130, 80:130], atol=1e-4)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(1, 70),
    st.integers(1, 70),
    st.floats(0, 1),
    st.floats(0, 30),
    st.sampled_from(APERTURES),
)
def test_layers_of_one_colour_stay_that_colour(height, width, focus, blur, name):
    layers = []
    for seed in range(3):
        cover, depth, _ = speckle((height, width), seed).transpose(2, 0, 1)
        cover = cover.round() if seed < 2 else np.ones_like(cover)
        layers.append(Layer(cover[..., None] * np.float32([0.2, 0.5, 0.9, 1]), depth))
    seen = defocus(layers, focus=focus, blur=blur, aperture=Aperture(name))
    assert np.abs(seen - [0.2, 0.5, 0.9]).max() < 5e-4

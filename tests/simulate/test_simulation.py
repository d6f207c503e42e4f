import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from allsharp.base.pixels import to_linear
from allsharp.errors import OptionError
from allsharp.simulate import APERTURES, KINDS, Camera, Simulation, simulate
from allsharp.simulate.fields import draw_hairs
from allsharp.simulate.scenes import surface

CLEAN = {"shot_noise": 0, "read_noise": 0}


def wall(light):
    return lambda _, size: [surface(np.full((*size, 3), light, "f4"), np.zeros(size, "f4"))]


def linear(pixels):
    return to_linear(pixels / np.float32(np.iinfo(pixels.dtype).max))


def fine_detail(picture):
    return cv2.Laplacian(picture.astype("f4"), -1).std()


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_fixes_every_pixel(kind):
    one, again, other = (
        simulate(kind, seed=seed, size=(48, 60), frames=3, grey=False) for seed in (1, 1, 2)
    )
    assert one.frames.shape == (3, 48, 60, 3)
    assert np.array_equal(again.frame(-1), one.frames[2])
    assert np.array_equal(again.truth, one.truth)
    assert not np.array_equal(other.truth, one.truth)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from(list(KINDS)), st.integers(0, 2**64), st.integers(8, 50), st.integers(8, 50))
def test_any_kind_renders_at_any_size(kind, seed, height, width):
    stack = simulate(kind, seed=seed, size=(height, width))
    assert all(np.isfinite(plane).all() for layer in stack.layers for plane in layer)
    assert stack.frame(0).shape == stack.truth.shape
    assert stack.truth.shape[:2] == stack.depth.shape == (height, width)
    assert 0 <= stack.depth.min() <= stack.depth.max() <= len(stack) - 1


@pytest.mark.parametrize("kind", ["occluders", "hairs", "dim", "beetle", "random"])
def test_layers_keep_their_order_in_depth(kind):
    for seed in range(6):
        depths = [layer.depth for layer in simulate(kind, seed=seed, size=48).layers]
        assert (np.diff(depths, axis=0) >= 0).all()


@pytest.mark.parametrize("far_first", [False, True])
def test_depth_names_the_frame_that_is_nearest_the_truth(far_first):
    stack = simulate("relief", size=96, frames=8, far_first=far_first, **CLEAN)
    errors = [cv2.blur(cv2.absdiff(f, stack.truth).sum(2, "f4"), (3, 3)) for f in stack.frames]
    assert np.abs(np.argmin(errors, axis=0) - stack.depth).mean() < 0.35
    assert np.ptp(stack.depth) > 5


def test_without_defocus_a_frame_is_the_truth_however_soft():
    options = {"blur": 0, "softness": 1.0, "magnification": 2.5, "sharpening": 0.5, **CLEAN}
    stack = simulate("hairs", size=64, frames=2, **options)
    assert cv2.absdiff(stack.frame(1), stack.truth).max() <= 1


def test_options_change_the_detail_of_the_truth():
    def detail(**options):
        return fine_detail(simulate("relief", size=96, **options).truth)

    assert detail(softness=1.5) < detail() / 3
    assert detail(magnification=3) < detail() / 3
    assert detail(sharpening=1) > detail() * 1.3


@pytest.mark.parametrize("magnification", [1, 2])
def test_transforms_and_gains_are_the_true_ones(magnification):
    options = {"blur": 0, "softness": 1.2, "bits": 16, "magnification": magnification, **CLEAN}
    stack = simulate("handheld", size=(90, 120), frames=4, flicker=0.1, **options)
    assert np.ptp(stack.gains) > 0.05
    inner = np.s_[12:-12, 12:-12]
    truth = linear(stack.truth)[inner]
    for frame, transform, gain in zip(stack.frames, stack.transforms, stack.gains, strict=True):
        flags = cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP
        back = cv2.warpAffine(linear(frame), transform, (120, 90), flags=flags)[inner] / gain
        assert np.abs(back - truth).mean() < 0.1 * np.abs(linear(frame)[inner] - truth).mean()


@pytest.mark.parametrize("light", [0.02, 0.5])
def test_noise_follows_the_light_and_differs_between_frames(light):
    camera = Camera(frames=2, shot_noise=0.02, read_noise=0.004, bits=16)
    one, other = linear(Simulation(wall(light), camera, size=100).frames) - light
    assert one.std() == pytest.approx(np.sqrt(0.02**2 * light + 0.004**2), rel=0.03)
    assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 0.03


def test_highlights_clip_only_after_they_have_spread():
    stack = simulate("glints", size=128, blur=0.5)
    blown = (stack.frames.min(axis=3) == 255).sum(axis=(1, 2))
    assert blown.max() > 2 * (stack.truth.min(axis=2) == 255).sum() > 0


def test_jpeg_harms_the_frames_and_not_the_truth():
    plain, packed = (simulate("relief", size=48, grey=True, jpeg=quality) for quality in (0, 60))
    assert np.array_equal(plain.truth, packed.truth)
    assert packed.frame(5).shape == (48, 48, 1)
    assert 0.3 < cv2.absdiff(plain.frame(5), packed.frame(5)).mean() < 8


def test_random_cameras_vary_widely():
    cameras = [simulate(seed=seed).camera for seed in range(600)]
    assert {min(c.frames for c in cameras), max(c.frames for c in cameras)} == {2, 40}
    assert {camera.aperture for camera in cameras} == set(APERTURES) - {"decentred"}
    for option in ("far_first", "grey", "jpeg", "sharpening", "softness"):
        assert {bool(getattr(camera, option)) for camera in cameras} == {False, True}


@pytest.mark.parametrize("offset", [0, 0.3, 0.5])
def test_a_hair_thinner_than_a_pixel_covers_its_width_wherever_it_lies(offset):
    light = np.zeros((20, 120, 4), np.float32)
    draw_hairs(light, [[2, 10 + offset]], [[110, 0]], [0], [0.4], [[1, 1, 1]])
    assert light[:, 6, 3].sum() == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "fog"},
        {"seed": -1},
        {"size": 4},
        {"size": 15_000},
        {"frames": 1},
        {"frames": 2.5},
        {"frames": 400},
        {"blur": float("nan")},
        {"aperture": "star"},
        {"bits": 12},
        {"bits": 16, "jpeg": 90},
        {"shake": 50, "size": 16},
        {"iso": 100},
    ],
)
def test_bad_options_are_refused_before_rendering(options):
    with pytest.raises(OptionError):
        simulate(**{"kind": "relief", **options})

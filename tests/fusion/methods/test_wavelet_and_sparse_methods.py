from dataclasses import replace

import cv2
import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import orthogonal_mp

from allsharp.base.pixels import quantise
from allsharp.base.workers import Workers
from allsharp.errors import InputError, OptionError
from allsharp.fusion.aligned import AlignedFrame, as_they_are
from allsharp.fusion.methods.dwt_sr.dwt import Dwt
from allsharp.fusion.methods.dwt_sr.method import DwtSr
from allsharp.fusion.methods.dwt_sr.sr import Sr
from allsharp.metrics import Scorer
from allsharp.simulate import simulate
from allsharp.sparse import Coder, Dictionaries
from allsharp.tiles import Region

each_method = pytest.mark.parametrize("method", [DwtSr(), Sr(), Dwt()], ids=["dwt-sr", "sr", "dwt"])


def fuse(method, frames, threads=1):
    with Workers(threads) as workers:
        stack = as_they_are(frames, workers)
        return method.plan(stack).fuse(stack)


def learn(method, frames):
    with Workers(1) as workers:
        return method.learn(as_they_are(frames, workers))


def scene(height=131, width=201, channels=3, count=3):
    """A texture from 0 to 1, frames that each have one upright stripe of it sharp, and which."""
    noise = np.random.default_rng(0).normal(size=(height, width, channels))
    truth = np.atleast_3d(0.5 + 0.35 * cv2.GaussianBlur(noise, (0, 0), 1.2)).clip(0, 1)
    blurred = np.atleast_3d(cv2.GaussianBlur(truth, (0, 0), 3))
    depth = np.broadcast_to(np.arange(width) * count // width, (height, width))
    frames = np.stack([np.where(depth[..., None] == i, truth, blurred) for i in range(count)])
    return truth, frames, depth


def rms(first, second):
    return np.sqrt(np.mean(np.square(first.astype(float) - second)))


@each_method
@pytest.mark.parametrize(
    ("dtype", "white", "channels"), [(np.uint8, 255, 3), (np.uint16, 4095, 1), (np.float32, 1, 3)]
)
def test_the_sharp_parts_are_found(method, dtype, white, channels):
    truth, frames, depth = scene(channels=channels)
    fused = fuse(method, quantise(frames * white, dtype))
    assert (fused.image.dtype, fused.image.shape) == (dtype, truth.shape)
    assert rms(fused.image / white, truth) < 0.5 * rms(frames.mean(axis=0), truth)
    assert (fused.depth == depth[::2, ::2]).mean() > 0.95
    assert 0.5 < fused.confidence.mean() <= fused.confidence.max() <= 1


def code_patches(bands, dictionary, size, bound, *, centred):
    """The patch rule, written out with scikit-learn's OMP."""
    sums, counts = np.zeros((2, *bands[0].shape))
    for y, x in np.ndindex(*(side - size + 1 for side in sums.shape)):
        where = slice(y, y + size), slice(x, x + size)
        candidates = []
        for band in bands:
            mean = band[where].mean() * centred
            signal = band[where].ravel() - mean
            code = np.zeros(len(dictionary))
            if np.linalg.norm(signal) > bound:
                code = orthogonal_mp(dictionary.T, signal, tol=bound**2)
            candidates.append((np.abs(code).sum(), code @ dictionary + mean))
        sums[where] += max(candidates, key=lambda each: each[0])[1].reshape(size, size)
        counts[where] += 1
    return sums / counts


def random_dictionaries(bands, wavelet=""):
    atoms = np.random.default_rng(1).normal(size=(bands, 32, 4, 4))
    return Dictionaries(atoms / np.linalg.norm(atoms, axis=(2, 3), keepdims=True), wavelet)


def test_dwt_sr_follows_the_paper():
    frames = np.random.default_rng(0).random((2, 32, 32), np.float32)
    dictionaries = random_dictionaries(3, "haar")
    lows, details = zip(*(pywt.dwt2(frame, "haar") for frame in frames), strict=True)
    bands = [
        code_patches([each[band] for each in details], dictionary, 4, 0.5, centred=False)
        for band, dictionary in enumerate(dictionaries.rows())
    ]
    low, counts = np.zeros((2, 16, 16))
    for y, x in np.ndindex(9, 9):
        block = Region(y, x, 8, 8).slices
        low[block] += max((each[block] for each in lows), key=np.var)
        counts[block] += 1
    low /= counts
    method = DwtSr(wavelet="haar", levels=1, patch=4, error_bound=0.5, dictionaries=dictionaries)
    fused = fuse(method, frames[..., None]).image[..., 0]
    np.testing.assert_allclose(fused, pywt.idwt2((low, bands), "haar"), atol=1e-4)


def test_sr_is_the_same_rule_on_the_picture():
    frames = np.random.default_rng(0).random((3, 17, 20), np.float32)
    dictionaries = random_dictionaries(1)
    expected = code_patches(frames, dictionaries.rows()[0], 4, 0.5, centred=True)
    fused = fuse(Sr(patch=4, error_bound=0.5, dictionaries=dictionaries), frames[..., None])
    np.testing.assert_allclose(fused.image[..., 0], expected, atol=1e-4)


def test_dwt_takes_the_mean_low_band_and_the_largest_details():
    frames = np.random.default_rng(0).random((2, 129, 140), np.float32)
    (a, slices), (b, _) = (pywt.coeffs_to_array(pywt.wavedec2(f, "db2", level=3)) for f in frames)
    chosen = np.where(np.abs(a) >= np.abs(b), a, b)
    chosen[slices[0]] = (a + b)[slices[0]] / 2
    expected = pywt.waverec2(pywt.array_to_coeffs(chosen, slices, "wavedec2"), "db2")[:129]
    fused = fuse(Dwt(wavelet="db2"), frames[..., None])
    np.testing.assert_allclose(fused.image[..., 0], expected, atol=1e-4)


@each_method
@pytest.mark.parametrize("value", [0, 1234, 65535])
def test_flat_frames_give_the_same_flat_picture(method, value):
    fused = fuse(method, np.full((2, 128, 128, 3), value, np.uint16))
    assert (fused.image == value).all()
    assert np.isfinite(fused.depth).all()
    assert (fused.confidence < 0.01).all()


@given(st.integers(16, 140), st.integers(16, 140), st.integers(2, 9), st.integers(1, 4), st.data())
def test_equal_frames_come_back_at_any_size(height, width, patch, channels, data):
    settings = {"patch": patch, "stride": data.draw(st.integers(2, patch)), "error_bound": 0.2}
    wavelet = data.draw(st.sampled_from(["haar", "db3", "bior2.2"]))
    method = data.draw(
        st.sampled_from([DwtSr(wavelet=wavelet, **settings), Sr(**settings), Dwt(wavelet)])
    )
    picture = quantise(scene(height, width, channels)[0] * 255, np.uint8)
    fused = fuse(method, np.stack([picture, picture]))
    assert np.abs(fused.image.astype(int) - picture).max() <= 1


@each_method
def test_neither_threads_nor_windows_change_the_picture(method):
    frames = scene(128, 900, 1, 2)[1].astype(np.float32)
    whole = fuse(method, frames)
    with Workers(3) as workers:
        stack = as_they_are(frames, workers)
        plan = method.plan(stack)
        part = plan.fuse(stack.window(Region(0, 256, 128, 500)))
    assert 256 % plan.grid == 0
    inner = slice(plan.margin, 500 - plan.margin)
    np.testing.assert_array_equal(part.image[:, inner], whole.image[:, 256:][:, inner])
    inner = slice(inner.start // 2 + 1, inner.stop // 2)
    np.testing.assert_array_equal(part.depth[:, inner], whole.depth[:, 128:][:, inner])


@each_method
def test_what_a_frame_does_not_cover_never_wins(method, monkeypatch):
    frames = np.full((2, 128, 160, 1), 100, np.uint8)
    frames[0, :, :50] = np.random.default_rng(0).integers(0, 255, (128, 50, 1))
    covered = np.broadcast_to(np.arange(160) >= 50, (128, 160))
    monkeypatch.setattr(AlignedFrame, "coverage", lambda self: None if self.position else covered)
    fused = fuse(method, frames)
    assert (fused.image == 100).all()
    assert (fused.depth[:, :25] == 1).all()


def test_each_band_learns_its_own_dictionary_and_a_saved_one_gives_the_same_picture(tmp_path):
    frames = quantise(scene(256, 256, 3, 2)[1] * 255, np.uint8)
    method = DwtSr(stride=4)
    learnt = learn(method, frames)
    assert len({band.tobytes() for band in learnt.atoms}) == 9
    learnt.save(tmp_path / "atoms.npz")
    again = fuse(replace(method, dictionaries=tmp_path / "atoms.npz"), frames)
    np.testing.assert_array_equal(again.image, fuse(method, frames).image)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"levels": 2}, "band count is 9, not 6"),
        ({"wavelet": "db2"}, "wavelet is 'haar'"),
        ({"patch": 5}, "patch size is 4"),
        ({"atoms": 64}, "atom count is 32"),
    ],
)
def test_dictionaries_that_do_not_fit_are_refused(change, message):
    method = DwtSr(wavelet="haar", patch=4, dictionaries=random_dictionaries(9, "haar"))
    with pytest.raises(InputError, match=message):
        replace(method, **change)


@pytest.mark.parametrize(
    "setting",
    [
        {"wavelet": "morl"},
        {"levels": 0},
        {"levels": 2.5},
        {"patch": 17},
        {"stride": 9},
        {"atoms": 63},
        {"error_bound": float("nan")},
    ],
)
def test_bad_settings_are_refused(setting):
    with pytest.raises(OptionError):
        DwtSr(**setting)


def test_faint_detail_beside_one_bright_spot_survives_the_default_bound():
    truth, frames, _ = scene(channels=1)
    frames = quantise(frames * 1500, np.uint16)
    frames[:, 0, 0] = 65535
    fused = fuse(DwtSr(stride=2), frames).image[32:] / 1500
    assert rms(fused, truth[32:]) < 0.6 * rms(frames.mean(axis=0)[32:] / 1500, truth[32:])


@pytest.mark.parametrize("method", [DwtSr(), Sr()], ids=["dwt-sr", "sr"])
def test_equal_noisy_frames_come_back_at_the_default_bound(method):
    picture = np.random.default_rng(0).integers(90, 130, (128, 140, 3), np.uint8)
    fused = fuse(method, np.stack([picture, picture]))
    assert np.abs(fused.image.astype(int) - picture).max() <= 1


@pytest.mark.parametrize(
    "camera", [{"shot_noise": 0, "read_noise": 0, "softness": 1.5}, {"shot_noise": 0.04}]
)
def test_dwt_sr_keeps_more_edges_than_plain_wavelets(camera):
    frames = np.asarray(simulate("occluders", size=160, frames=2, blur=4, **camera).frames)
    scorer = Scorer(frames)
    ours, *plain = (
        scorer.score(fuse(method, frames).image, metrics=["q_abf"]).values["q_abf"]
        for method in (DwtSr(), Dwt(), Dwt("sym4"))
    )
    assert ours > max(plain) + 0.01


def test_the_low_bands_blocks_do_not_show_on_a_smooth_backdrop():
    noise = np.random.default_rng(0).normal(0, 0.002, (2, 384, 384, 1))
    frames = (np.array([0.45, 0.55])[:, None, None, None] + noise).astype(np.float32)
    fused = cv2.blur(fuse(DwtSr(), frames).image, (4, 4))
    assert np.abs(fused[:, 8:] - fused[:, :-8])[64:-64, 64:-64].max() < 0.02


def test_most_patches_of_a_deep_stack_are_never_coded(monkeypatch):
    frames = quantise(scene(128, 512, 1, 8)[1] * 255, np.uint8)
    method = DwtSr(dictionaries=learn(DwtSr(), frames))
    coded, code = [], Coder.code
    monkeypatch.setattr(
        Coder, "code", lambda self, rows: coded.append(len(rows)) or code(self, rows)
    )
    fuse(method, frames)
    by_default = sum(coded)
    coded.clear()
    fuse(replace(method, error_bound=8), frames)
    assert 0 < by_default < sum(coded) / 3

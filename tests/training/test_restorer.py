import numpy as np
import pytest
from scenes import psnr, save_frames, texture

import allsharp
from allsharp.base.workers import Workers
from allsharp.fusion.aligned import as_they_are
from allsharp.fusion.methods.blend import enlarged
from allsharp.networks.restorer_inputs import KIND
from allsharp.networks.session import SHIPPED, Network
from allsharp.simulate import simulate
from allsharp.tiles import Region

torch = pytest.importorskip("torch")

from allsharp.training import loop  # noqa: E402
from allsharp.training.export import exported_weights  # noqa: E402
from allsharp.training.pictures import find_pictures  # noqa: E402
from allsharp.training.restorer import scenes  # noqa: E402
from allsharp.training.restorer import task as restorer  # noqa: E402
from allsharp.training.restorer.clear import clear_frames  # noqa: E402
from allsharp.training.restorer.descent import batched, descend, enlarged_phases  # noqa: E402
from allsharp.training.restorer.model import Restorer  # noqa: E402


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    photos = [texture((200, 200), seed).astype(np.uint8) for seed in range(3)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(restorer, "_POOL", 2)
        patch.setattr(restorer, "_WARM_UP", 5)
        folder = save_frames(tmp_path_factory.mktemp("photos"), photos)
        patch.setattr(restorer, "VALIDATION_SCENES", 2)
        yield restorer.RestorerTask(find_pictures(folder), steps=16)


def test_it_learns_resumes_exactly_and_exports(task, tmp_path):
    class Stop(Exception):
        pass

    def stop(history):
        raise Stop

    options = {"threads": 1, "checkpoint_every": 8}
    model, history = loop.fit(task, tmp_path / "a", loop.RunOptions(**options))
    with pytest.raises(Stop):
        loop.fit(task, tmp_path / "b", loop.RunOptions(**options), validated=stop)
    resumed, _ = loop.fit(task, tmp_path / "b", loop.RunOptions(resume=True, **options))
    assert history[-1]["loss"] < history[0]["loss"]
    assert all(map(torch.equal, model.parameters(), resumed.parameters(), strict=True))

    task.export(model, tmp_path / "w.onnx")
    network, planes = Network(tmp_path / "w.onnx", kind=KIND), torch.randn(1, 48, 40, 24)
    for finest, stage in ((True, model.fine), (False, model.coarse)):
        found = network.run(planes[0].numpy(), finest=np.array(finest), rounded=np.array(False))
        assert found == pytest.approx(stage(planes)[0].detach().numpy(), abs=1e-4)
    assert exported_weights(tmp_path / "w.onnx", KIND, model).keys() == model.state_dict().keys()


def test_training_sees_the_picture_that_the_default_makes():
    shot = simulate("occluders", seed=3, size=scenes.SIDE, frames=6, blur=2, tolerance=1)
    model = Restorer().eval()
    model.load_state_dict(exported_weights(SHIPPED / "restorer.onnx", KIND, model))
    with Workers(1) as workers:
        stack = as_they_are(shot.frames, workers)
        batch = batched([scenes.from_stack(stack, shot.truth, 1)])
    with torch.no_grad():
        errors = descend(model, {name: torch.from_numpy(part) for name, part in batch.items()})
    left = errors[0].restored.square().mean().sqrt().item() * stack.signal.span
    fused = allsharp.fuse(shot.frames).image
    assert 20 * np.log10(255 / left) == pytest.approx(psnr(fused, shot.truth), abs=0.3)


def test_training_enlarges_as_the_pyramid_does():
    half = np.random.default_rng(0).random((3, 5, 7), np.float32)
    phases = enlarged_phases(torch.from_numpy(half)[:, None])[:, :, 0]
    full = torch.nn.functional.pixel_shuffle(phases, 2)[:, 0].numpy()
    assert full == pytest.approx(enlarged(half, Region(0, 0, 10, 14)), abs=1e-6)


MISSED = pytest.mark.xfail(strict=True, reason="the shipped weights lose 0.15 dB here in 8 bits")


@pytest.mark.parametrize("kind", ["relief", "occluders", pytest.param("glints", marks=MISSED)])
def test_eight_bits_cost_under_a_tenth_of_a_decibel(kind, monkeypatch):
    shot = simulate(kind, seed=2, size=160, frames=8, blur=1.5, tolerance=0.7)
    rounded = allsharp.fuse(shot.frames).image
    run = Network.run
    monkeypatch.setattr(
        Network,
        "run",
        lambda *given, **switches: run(*given, **switches | {"rounded": np.array(False)}),
    )
    exact = allsharp.fuse(shot.frames).image
    assert (rounded != exact).any()
    assert psnr(rounded, shot.truth) > psnr(exact, shot.truth) - 0.1


def test_clear_objects_are_left_nearly_as_the_pyramid_fuses_them():
    frames = clear_frames(np.random.default_rng(0), 192)
    default, pyramid = (allsharp.fuse(frames, method=m).image for m in ("auto", "pyramid"))
    assert np.std(default - pyramid.astype(float)) < 0.3 * frames.std()

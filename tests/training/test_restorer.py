import numpy as np
import pytest
from scenes import save_frames, texture

from allsharp.fusion.methods.blend import enlarged
from allsharp.networks.restorer_inputs import KIND
from allsharp.networks.session import Network
from allsharp.tiles import Region

torch = pytest.importorskip("torch")

from allsharp.training import loop  # noqa: E402
from allsharp.training.export import export  # noqa: E402
from allsharp.training.pictures import find_pictures  # noqa: E402
from allsharp.training.restorer import task as restorer  # noqa: E402


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    photos = [texture((200, 200), seed).astype(np.uint8) for seed in range(3)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(restorer, "_FIRST_POOL", 4)
        patch.setattr(restorer, "_WARM_UP", 5)
        folder = save_frames(tmp_path_factory.mktemp("photos"), photos)
        patch.setattr(restorer, "VALIDATION_SCENES", 2)
        yield restorer.RestorerTask(find_pictures(folder), steps=30)


def test_it_learns_resumes_exactly_and_exports(task, tmp_path):
    class Stop(Exception):
        pass

    def stop(history):
        raise Stop

    options = {"threads": 1, "checkpoint_every": 10}
    model, history = loop.fit(task, tmp_path / "a", loop.RunOptions(**options))
    with pytest.raises(Stop):
        loop.fit(task, tmp_path / "b", loop.RunOptions(**options), validated=stop)
    resumed, _ = loop.fit(task, tmp_path / "b", loop.RunOptions(resume=True, **options))
    assert history[-1]["loss"] < history[0]["loss"]
    assert all(map(torch.equal, model.parameters(), resumed.parameters()))

    export(model, task.manifest, tmp_path / "w.onnx")
    planes = task.batch(0)["input"][:1, :, :40, :24]
    with torch.no_grad():
        expected = model(torch.from_numpy(planes))[0].numpy()
    assert Network(tmp_path / "w.onnx", kind=KIND).run(planes[0]) == pytest.approx(
        expected, abs=1e-4
    )


def test_training_enlarges_as_the_pyramid_does():
    half = np.random.default_rng(0).random((3, 5, 7), np.float32)
    phases = restorer._enlarged_phases(torch.from_numpy(half)[None])[0]
    full = torch.nn.functional.pixel_shuffle(phases, 2)[:, 0].numpy()
    assert full == pytest.approx(enlarged(half, Region(0, 0, 10, 14)), abs=1e-6)

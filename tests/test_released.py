"""What earlier releases wrote must open whole. The paths in these files lead nowhere."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scenes import psnr

import allsharp
from allsharp import io, retouch
from allsharp.recipes import Recipe
from allsharp.simulate import simulate
from allsharp.sparse import Dictionaries

OWN = Path(__file__).with_name("released") / "version-1"
OWN_BATCH = {"method": "pyramid", "crop": False, "depth": "png", "slab_size": 3}


@pytest.fixture(params=["own", "public"])
def folder(request, tmp_path):
    own = request.param == "own"
    source = OWN if own else request.getfixturevalue("shared") / "released/4dea6e6"
    copy = shutil.copytree(source, tmp_path / request.param, copy_function=shutil.copyfile)
    for path in (copy, *copy.rglob("*")):
        path.chmod(0o755)
    return copy


def test_an_alignment_comes_back_as_it_was(folder):
    saved = json.loads((folder / "alignment.json").read_bytes())
    now = allsharp.Alignment.load(folder / "alignment.json").to_dict()
    assert {key: now[key] for key in saved} | {"version": 1} == saved


def test_a_recipe_makes_its_picture(folder):
    again = Recipe.load(folder / "recipe.json", [folder / "shots"]).run()
    assert psnr(again.image, io.read_picture(folder / "result.png")) > 38


def test_dictionaries_open(folder):
    atoms = np.load(folder / "dictionaries.npz")["atoms"]
    assert np.array_equal(Dictionaries.load(folder / "dictionaries.npz").atoms, atoms)


def test_a_batch_counts_as_done_and_is_not_taken_for_another_shoot(folder):
    options = {"workers": 1, **(OWN_BATCH if folder.name == "own" else {})}
    (record,) = allsharp.read_batch(folder / "batch")
    assert record.result.is_file()
    assert len(record.hashes) == len(list((folder / "shots").iterdir()))
    summary = allsharp.run_batch(folder / "shots", folder / "batch", **options)
    assert (list(summary.kept), summary.fused, summary.failed) == (["shots"], {}, {})


def test_a_project_paints_its_strokes_and_survives_being_saved_again(folder):
    path, expected = folder / "shots.allsharp.json", io.read_picture(folder / "retouched.png")
    project = retouch.Project.load(path)
    project.save(path)
    assert retouch.Project.load(path) == project
    painted, plain = (retouch.apply(each).image for each in (project, project.undo().undo()))
    height, width = np.minimum(painted.shape, expected.shape)[:2]
    errors = [psnr(each[:height, :width], expected[:height, :width]) for each in (painted, plain)]
    assert errors[0] > errors[1] + 2


def test_a_checkpoint_resumes():
    torch = pytest.importorskip("torch")
    from allsharp.networks.manifest import Manifest
    from allsharp.training.checkpoints import load_checkpoint

    model, manifest = torch.nn.Linear(1, 1), Manifest("toy", 1, 8, 0, {"seed": 1})
    assert load_checkpoint(OWN / "checkpoint.pt", manifest, {"model": model}) == [{"step": 5}]
    assert model.weight.item() == 3


def test_the_names_in_the_docs_need_only_a_bare_import():
    names = "recipes.Recipe io.ome tiles.Region networks.session.Network sparse.Dictionaries"
    names += " networks.tiling.run_tiled reports.comparison.Report retouch.apply metrics.score"
    program = "import allsharp; " + "; ".join(f"allsharp.{name}" for name in names.split())
    subprocess.run([sys.executable, "-c", program], check=True)


def test_restorer_weights_still_correct_the_pyramid():
    scene = simulate("hairs", seed=5, size=128, tolerance=0.5)
    early = allsharp.fuse(scene.frames, weights=OWN / "restorer.onnx").image
    plain = allsharp.fuse(scene.frames, method="pyramid").image
    assert psnr(early, scene.truth) > psnr(plain, scene.truth) + 1

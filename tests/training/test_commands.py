import json
import subprocess
import sys

import numpy as np
import torch
from click.testing import CliRunner

import allsharp
from allsharp.cli.main import main
from allsharp.io import read_picture
from allsharp.networks.session import Network
from allsharp.training.patn.ablation import Variant
from allsharp.training.patn.model import PatnNetwork
from allsharp.training.patn.presets import PRESETS


def run(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments), "--threads", "1"])


def test_train_exports_a_network_that_equals_pytorch_at_any_size(photos, tmp_path):
    (photos / "broken.jpg").write_bytes(b"no picture")
    out = tmp_path / "run"
    result = run("train", photos, "-o", out, "--steps", 3)
    assert result.exit_code == 0, result.output
    assert "broken.jpg" in result.stderr
    assert result.stdout.strip() == str(out / "weights.onnx")
    assert read_picture(out / "curves.png").std() > 0
    assert b".py" not in (out / "weights.onnx").read_bytes()[:20_000]

    model = PatnNetwork(PRESETS["compact"].architecture).eval()
    model.load_state_dict(torch.load(out / "checkpoint.pt", weights_only=True)["states"]["model"])
    network = Network(out / "weights.onnx", kind="patn")
    for shape in [(1, 1), (112, 112), (57, 113), (225, 131), (224, 448)]:
        planes = torch.randn(8, *shape, generator=torch.Generator().manual_seed(0))
        with torch.no_grad():
            expected = model(planes[None])[0]
        np.testing.assert_allclose(network.run(planes.numpy()), expected, atol=1e-4, rtol=0)

    pair = [photos / "0.png", photos / "1.png"]
    own, shipped = (
        allsharp.stack(pair, method="patn", align="none", weights=weights).confidence
        for weights in (out / "weights.onnx", None)
    )
    assert not np.array_equal(own, shipped)


def test_an_empty_folder_is_one_line_and_leaves_nothing(tmp_path):
    result = run("train", tmp_path, "-o", tmp_path / "run")
    assert result.exit_code == 1
    assert result.stderr.count("\n") == 1
    assert "0 usable pictures" in result.stderr
    assert not (tmp_path / "run").exists()


def test_without_pytorch_train_names_the_extra(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from allsharp.cli.main import run; run()"
    command = [sys.executable, "-c", script, "train", tmp_path, "-o", tmp_path / "run"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "[train]" in result.stderr
    assert result.stderr.count("\n") == 1


def test_ablate_gives_nine_rows_and_a_figure(photos, tmp_path):
    out = tmp_path / "ablation"
    result = run("ablate", photos, "-o", out, "--steps", 1, "--seeds", 1)
    assert result.exit_code == 0, result.output
    assert result.stdout == (out / "ablation.md").read_text()
    assert result.stdout.count("| no ") == 7
    scores = json.loads((out / "ablation.json").read_text())["scores"]
    psnr = {row["variant"]: row["by_seed"][0] for row in scores if row["metric"] == "psnr"}
    assert len(psnr) == 9
    assert psnr["no network"] > psnr["full model"]  # which has had one step
    assert read_picture(out / "decisions.png").std() > 0


def test_a_difference_counts_only_beyond_the_spread_of_both():
    def variant(*means):
        return Variant("", {"column": list(means)})

    assert variant(1, 2).differs(variant(3, 4), "column")
    assert not variant(1, 2).differs(variant(1, 5), "column")
    assert not variant(1).differs(variant(9), "column")

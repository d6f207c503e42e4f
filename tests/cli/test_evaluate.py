"""`allsharp evaluate`, from the folders that it reads to the files that it writes."""

import csv
import os
from html.parser import HTMLParser
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

import allsharp
from allsharp.cli.main import main
from allsharp.errors import Cancelled
from allsharp.evaluate import evaluate
from allsharp.io import write_picture
from allsharp.metrics import score


def add_scene(name, seed=0):
    coarse = np.random.default_rng(seed).integers(30, 220, (24, 32, 3), np.uint8)
    sharp = cv2.resize(coarse, (96, 72), interpolation=cv2.INTER_NEAREST)
    soft, left = cv2.GaussianBlur(sharp, (0, 0), 2), np.arange(96)[:, None] < 48
    a, b = np.where(left, sharp, soft), np.where(left, soft, sharp)
    for suffix, picture in {"A": a, "B": b, "gt": sharp}.items():
        write_picture(Path("data", f"{name}-{suffix}.png"), picture)
    write_picture(Path("theirs", f"{name}.png"), a // 2 + b // 2)
    return a, b, sharp


@pytest.fixture(autouse=True)
def scenes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    Path("theirs").mkdir()
    return {"one": add_scene("one", 1), "two": add_scene("two", 2)}


def run(line):
    return CliRunner().invoke(main, ["evaluate", *line.split()], catch_exceptions=False)


def table(name):
    with Path("evaluation", name).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


class Page(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(Path("evaluation/report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_method_beside_another_program(scenes):
    result = run("data --method dwt --outputs mean=theirs")
    assert result.exit_code == 0
    ours, theirs = table("summary.csv")
    assert (ours["psnr_rank"], theirs["psnr_rank"], theirs["method"]) == ("1", "2", "mean")
    assert float(ours["seconds"]) > 0
    assert theirs["seconds"] == ""
    expected = np.mean([score(a // 2 + b // 2, [a, b])["q_abf"] for a, b, _ in scenes.values()])
    assert float(theirs["q_abf"]) == pytest.approx(expected)
    assert f"{expected:.4f} (2)" in result.stdout
    page = Page()
    assert page.tags.count("figure") == 19
    # Per scene: two sources and the truth with two crops each; per method, four maps as well.
    assert page.tags.count("img") == 2 * (3 * 3 + 2 * 7)
    assert all(link.startswith(("data:image/", "#")) for link in page.links)


def test_pairs_are_fused_as_they_are(scenes):
    a, b, _ = scenes["one"]
    moved = np.roll(b, 3, axis=1) // 4 * 3
    write_picture(Path("data/one-B.png"), moved)
    fused = allsharp.stack([a, moved], method="dwt", align="none", exposure="none").image
    row = evaluate("data", ["dwt"], metrics=["q_abf"]).rows[0]
    assert row.scores == score(fused, [a, moved], metrics=["q_abf"])


def test_settings_reach_the_method():
    evaluation = evaluate("data", ["dwt:levels=1", "dwt:levels=3"], metrics=["q_abf"])
    shallow, deep = (standing.means["q_abf"] for standing in evaluation.standings.values())
    assert shallow != deep


def test_a_stack_is_aligned_on_request(scenes):
    soft = cv2.GaussianBlur(cv2.resize(scenes["one"][2], (384, 288)), (0, 0), 1)
    Path("shaken").mkdir()
    for step in range(3):
        write_picture(Path(f"shaken/{step}.png"), soft[: 288 - 20, 4 * step : 4 * step + 360])
    still, aligned = (
        evaluate("shaken", ["dwt"], metrics=["q_abf"], align=align).rows[0].scores["q_abf"]
        for align in ("none", "translation")
    )
    assert still < 0.7 < 0.9 < aligned


def test_bad_scenes_are_named_and_the_rest_are_scored():
    small = add_scene("unequal")[0][:70]
    write_picture(Path("data/unequal-B.png"), small)
    add_scene("damaged")
    Path("data/damaged-A.png").write_bytes(b"not a picture")
    write_picture(Path("data/lonely-A.png"), small)
    write_picture(Path("theirs/two.png"), small)
    result = run("data --method dwt --outputs theirs --metric q_abf")
    assert result.exit_code == 1
    scored = [(row["scene"], row["method"]) for row in table("scores.csv") if row["q_abf"]]
    assert scored == [("one", "dwt"), ("one", "theirs"), ("two", "dwt")]
    errors = " ".join(row["error"] for row in table("scores.csv"))
    for words in (
        "unequal-B.png is 96 x 70",
        "damaged-A.png",
        "lonely-A.png",
        "two.png is 96 x 70",
    ):
        assert all(words in text for text in (result.stderr, errors, Page().text))


@pytest.mark.skipif(os.name == "nt", reason="Windows forbids these names")
def test_names_stay_text():
    names = ['=1+1,"x"', "<script>alert(1)", "{{7*7}}"]
    for name in names:
        add_scene(name)
    result = run("data --outputs @[bold]<b>\x1b=theirs --metric q_abf,q_z")
    assert "@[bold]<b>\\x1b" in result.stdout
    rows = table("scores.csv")
    assert {row["scene"] for row in rows} == {"one", "two", f"'{names[0]}", *names[1:]}
    assert rows[0]["method"].startswith("'@")
    assert float(rows[0]["q_z"]) < 0  # a negative number is no formula
    page = Page()
    assert "script" not in page.tags
    assert all(name in page.text for name in names)


def test_an_earlier_report_is_kept_unless_told():
    line = "data --outputs theirs --no-pictures --metric"
    run(f"{line} sd")
    assert "img" not in Page().tags
    assert "--overwrite" in run(f"{line} sf").stderr
    assert "sd" in table("summary.csv")[0]
    assert run(f"{line} sf --overwrite").exit_code == 0
    assert "sf" in table("summary.csv")[0]


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("data", 2, "nothing to compare"),
        ("data --method dwt --method dwt", 2, "twice"),
        ("data --method dwt --metric best", 2, "no metric"),
        ("data --outputs theirs --align auto", 2, "--align none"),
        ("data --method dwt-sr:patch=-1", 2, "patch"),
        ("data --method dwt --device cuda", 1, "CPU only"),
        ("data --outputs gone", 1, "gone"),
        ("empty --method dwt", 1, "empty: the data set is empty"),
        ("data --method dwt -o data/one-A.png", 1, "is a file"),
    ],
)
def test_bad_requests_get_one_line_and_write_nothing(line, status, words):
    Path("empty").mkdir()
    result = run(line)
    assert (result.exit_code, result.stderr.count("\n")) == (status, 1)
    assert words in result.stderr
    assert not Path("evaluation").exists()


def test_progress_can_cancel():
    with pytest.raises(Cancelled):
        evaluate("data", outputs=["theirs"], progress=lambda stage, done, total: done < 1)


def test_saved_pictures_score_as_they_did_and_are_not_overwritten_as_inputs():
    run("data --method depth --metric Q_AB/F --save-pictures --no-pictures")
    (first,) = table("summary.csv")
    decided = cv2.imread("evaluation/maps/depth/one.png", cv2.IMREAD_UNCHANGED)
    assert decided[:, :30].mean() < 30 < 225 < decided[:, 66:].mean()
    again = "data --outputs evaluation/fused/depth --metric q_abf --overwrite"
    assert "holds one of the inputs" in run(f"{again} --save-pictures").stderr
    run(again)
    assert table("summary.csv")[0]["q_abf"] == first["q_abf"]


def test_tables_for_a_paper_mark_the_best_and_keep_names_as_text():
    run(r"data --method depth --outputs [a|b_\x&=theirs --metric q_abf,q_cv --no-pictures")
    best, other = ([float(row[name]) for name in ("q_abf", "q_cv")] for row in table("summary.csv"))
    markdown, latex = (Path(f"evaluation/summary.{e}").read_text("utf-8") for e in ("md", "tex"))
    assert markdown.startswith("| Method | Q_AB/F \u2191 | Q_CV \u2193 |\n")
    assert f"| depth | **{best[0]:.4f}** |" in markdown
    assert rf"| \[a\|b\_\\x\& | {other[0]:.4f} |" in markdown
    assert rf"{{depth}} & \textbf{{{best[0]:.4f}}}" in latex
    assert r"{[a\textbar{}b\_\textbackslash{}x\&} & " in latex

import io
import json
import socket
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from PIL import Image
from scenes import psnr, save_frames, sweep, texture
from served import viewing

from allsharp import OutputError
from allsharp.cli.main import main
from allsharp.io.profiles import profile
from allsharp.retouch import Project, Source, Stroke
from allsharp.viewer import Session
from allsharp.viewer.background import Busy
from allsharp.viewer.guard import Guard

STROKE = Stroke(Source("frame", (3,)), ((100, 60),), 30)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    frames = sweep(texture((200, 1100)), 4)
    return save_frames(tmp_path_factory.mktemp("view") / "fly", frames, icc_profile=profile("p3"))


@pytest.fixture(scope="module")
def served(folder):
    with viewing(folder, "--method", "pyramid", cwd=folder) as running:
        running.result = running.settled()["document"]["result"]
        yield running


def settle(session):
    while session.jobs.current:
        session.changes.wait(session.changes.count, 0.02)
    return session


def opened(folder, into, **options):
    session = Session([folder], into, options={"method": "pyramid", "threads": 1, **options})
    session.start()
    return settle(session)


def paint(session):
    session.paint(STROKE, session.document.tiler.name)


@pytest.mark.parametrize("body", [None, {}])
def test_only_the_page_with_the_token_is_answered(served, body):
    path, port = "state" if body is None else "do/cancel", served.port
    assert served.url.startswith("http://127.0.0.1:")
    assert served.request(path, body, Origin=f"http://127.0.0.1:{port}")[0] == 200
    assert served.request(path, body, Host=f"localhost:{port}")[0] == 200
    for root in ("/", "/wrong/", served.root[:-2] + "/", served.root[:-1] + "x/", "/%ff/"):
        assert served.request(root + path, body)[0] == 403
    for host in (f"example.test:{port}", "127.0.0.1", f"127.0.0.1.example.test:{port}"):
        assert served.request(path, body, Host=host)[0] == 403
    for origin in ("null", "http://example.test", f"http://127.0.0.1:{port + 1}"):
        assert served.request(path, body, Origin=origin)[0] == 403


def test_the_ticket_for_the_browser_works_once():
    guard = Guard(None, 8000, "secret")
    scope = {"path": f"/{guard.ticket()}", "headers": [(b"host", b"127.0.0.1:8000")]}
    assert guard._answer(scope).headers["location"] == "/secret/"
    assert guard._answer(scope).status_code == 403


def test_nothing_but_the_page_and_the_inputs_is_served(served):
    tiles = f"results/{served.result['name']}/tiles"
    for path in (
        "../routes.py", "%2e%2e/routes.py", "vendor", "00.png", "previews/x", "thumbnails/x/0",
        f"{tiles}/result/9/0/0", f"{tiles}/result/0/-1/0", f"{tiles}/result/0/0/{'9' * 5000}",
        f"{tiles}/frame-7/0/0/0", f"{tiles}/slab-0-1/0/0/0", f"{tiles}/x/0/0/0", "state?seen=x",
        f"results/{served.result['name']}/sharpest/-1/0", "results/x/relief", "do/undo",
    ):  # fmt: skip
        assert 400 <= served.request(path)[0] < 500, path


def test_malformed_and_oversized_requests_get_a_4xx_and_write_nothing(served, folder):
    files, stroke = (
        sorted(folder.parent.rglob("*")),
        STROKE.to_dict() | {"result": served.result["name"]},
    )
    strokes = [{"size": 0}, {"size": 10**400}, {"hardness": "x"}, {"points": [[1]]}, {"points": []},
               {"points": [[1, 1]] * 5001}, {"points": [[1, float("inf")]]}, {"source": "frame-9"},
               {"source": ["x"]}, {"source": "slab-0-1"}, {"result": "old"}]  # fmt: skip
    names = ["../out.tif", str(folder.parent / "out.tif"), "a\\b.tif", "a\0.tif", "\ud800.tif", "",
             "out.py", ".tif", "00.png", "x" * 300 + ".tif"]  # fmt: skip
    for action, body in (
        *(("paint", stroke | change) for change in strokes),
        *(("export", {"name": name, "overwrite": True}) for name in names),
        *(("undo", text) for text in ("{", "[]", "[" * 50_000, b"\xff")),
        ("stack", {"options": {"method": "x"}, "leftOut": []}),
        ("stack", {"options": {"dark": "00.png"}, "leftOut": []}),
        ("adjust", {"levels": [{"black": 9, "white": 9, "colour": None}]}),
        ("adjust", {"levels": []}), ("list", {"path": ""}), ("choose", {"paths": [str(folder)]}),
        ("stack", {"options": {}, "leftOut": [0, 1, 2, 3]}),
        ("open", {"place": 1}), ("open", {"place": "0"}), ("x", {}),
        ("fuse", {"source": "original"}),
    ):  # fmt: skip
        assert 400 <= served.request(f"do/{action}", body)[0] < 500, (action, str(body)[:200])
    assert served.request("do/undo", "{}", Content_Type="text/plain")[0] == 415
    assert served.request("do/undo", "", Content_Length=str(10**9))[0] == 413
    assert served.request("do/undo", iter([b" " * 2**20, b"{}"]))[0] == 413
    assert sorted(folder.parent.rglob("*")) == files


def test_tiles_carry_the_profile_and_agree_across_levels(served):
    def tile(layer, level, column=0):
        path = f"results/{served.result['name']}/tiles/{layer}/{level}/{column}/0"
        _, data = served.request(path)
        return Image.open(io.BytesIO(data))

    assert served.result["levels"] == 3
    for layer in ("result", "frame-2", "depth"):
        half = tile(layer, 2).crop((0, 0, 512, 192)).reduce(2)
        assert psnr(np.array(tile(layer, 1))[:96, :256], np.array(half)) > 33
    assert tile("result", 2, 2).info["icc_profile"] == profile("p3")
    sharpest = (
        served.request(f"results/{served.result['name']}/sharpest/{x}/90") for x in (99, 999)
    )
    assert [json.loads(body)["frame"] for _, body in sharpest] == [0, 3]


def test_mistakes_are_told_in_one_line(tmp_path, folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, message in (
            ((folder, "--port", taken.getsockname()[1]), "is in use; choose another with --port"),
            ((tmp_path,), "no pictures"),
            ((folder, "-o", tmp_path / "none"), "create it first"),
        ):
            result = CliRunner().invoke(main, ["view", *map(str, arguments), "--no-browser"])
            assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
            assert message in result.stderr


def test_a_preview_comes_first_and_cancelling_keeps_the_earlier_result(tmp_path, folder):
    session, reached, go = opened(folder, tmp_path), threading.Event(), threading.Event()
    document, note = session.document, session.changes.note
    earlier = document.tiler

    def pause_after_the_preview():
        if document.preview and threading.current_thread() is not threading.main_thread():
            reached.set()
            go.wait(60)
        note()

    session.changes.note = pause_after_the_preview
    session.stack({"method": "depth"}, [0])
    assert reached.wait(60)
    assert Image.open(io.BytesIO(document.preview[1])).width == pytest.approx(550, abs=4)
    with pytest.raises(Busy):
        paint(session)
    session.jobs.cancel()
    go.set()
    assert not settle(session).jobs.error
    assert (document.tiler, document.project.run.options.method) == (earlier, "pyramid")


def test_a_stroke_that_cannot_be_saved_is_taken_back(tmp_path, folder):
    first, second = opened(folder, tmp_path), opened(folder, tmp_path)
    paint(first)
    clean = second.document.tiler.tile("result", 2, 0, 0)
    with pytest.raises(OutputError, match="another program"):
        paint(second)
    assert second.document.tiler.tile("result", 2, 0, 0) == clean
    assert first.document.tiler.tile("result", 2, 0, 0) != clean


def test_other_frames_of_the_same_name_get_their_own_project(tmp_path, folder):
    paint(opened(folder, tmp_path))
    paint(opened(save_frames(tmp_path / "fly", sweep(texture(), 4)), tmp_path))
    assert Project.load(tmp_path / "fly.allsharp.json").run.inputs == (folder,)
    assert len(opened(tmp_path / "fly-2.allsharp.json", tmp_path).document.project.strokes) == 1
    assert opened(folder, tmp_path, frames="1:").document.path.name == "fly-3.allsharp.json"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_unicode_are_served(tmp_path):
    folder = save_frames(tmp_path / "caf\udce9", sweep(texture(), 4), "\udcff{}.png")
    paint(session := opened(folder, tmp_path))
    assert "\\udcff0.png" in json.dumps(session.describe())
    assert opened(folder, tmp_path).document.project.strokes == (STROKE,)


def test_the_smallest_level_follows_strokes(tmp_path):
    session = opened(save_frames(tmp_path / "fly", sweep(texture((130, 2100)), 4)), tmp_path)
    tiler = session.document.tiler
    clean = tiler.tile("result", 0, 0, 0)
    paint(session)
    assert tiler.tile("result", 0, 0, 0) != clean
    session.edit(Project.undo)
    assert tiler.tile("result", 0, 0, 0) == clean


def test_a_microscope_file_is_stepped_through_and_exported(tmp_path):
    planes = sweep(texture(), 4)[..., :2].transpose(0, 3, 1, 2).astype(np.uint16) * 16
    path = tmp_path / "cells.ome.tif"
    tifffile.imwrite(path, np.array([planes, planes // 2]), metadata={"axes": "TZCYX"})
    session = Session([path], tmp_path, options={"focus_channel": "1", "threads": 1})
    session.open(1)
    tiler = settle(session).document.tiler
    session.paint(replace(STROKE, match=False), tiler.name)
    for layer in ("result", "frame-1", "confidence"):
        assert Image.open(io.BytesIO(tiler.tile(layer, 0, 0, 0))).size == (208, 160)
    session.export(session.exporting("out.tif"), overwrite=False)
    assert not settle(session).jobs.error
    exported = tifffile.imread(tmp_path / "out.tif").squeeze()
    assert np.array_equal(exported[:, 56:64, 96:104], planes[3, :, 56:64, 96:104] // 2)

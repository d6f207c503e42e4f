"""The plug-ins: darktable's in darktable, and Lightroom's under plain Lua."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tifffile
from click.testing import CliRunner
from io_samples import write_dng
from scenes import save_frames, sweep, texture

from allsharp.cli.main import main
from allsharp.plugins import installing

HERE = Path(__file__).parent


def needs(*programs):
    lacking = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(lacking), reason=f"needs {' and '.join(lacking)}")


def install(editor, folder):
    return CliRunner().invoke(main, ["plugin", "install", editor, "--to", str(folder)])


def test_installing_twice_keeps_what_is_the_users(tmp_path):
    (tmp_path / "luarc").write_bytes(b'require "mine"')
    assert [install("darktable", tmp_path).exit_code for _ in range(2)] == [0, 0]
    own, loader = (tmp_path / "luarc").read_text().splitlines()
    assert (own, "panel.lua" in loader) == ('require "mine"', True)
    with (panel := tmp_path / "allsharp/panel.lua").open("a") as file:
        file.write("-- my change\n")
    outcome = install("darktable", tmp_path)
    assert outcome.exit_code == 1
    assert "panel.lua: is not as allsharp installed it" in outcome.output
    assert panel.read_text().endswith("-- my change\n")


@pytest.fixture
def export(tmp_path):
    (scratch := tmp_path / "temporary files").mkdir()

    def run(photos, source="raw", retouch="-"):
        plugin = installing.install("lightroom", tmp_path / "Modules")
        command = ["lua5.1", HERE / "lightroom.lua", plugin, scratch, source, retouch, *photos]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=300)
        assert done.returncode == 0, done.stderr
        assert not list(scratch.glob("allsharp-*"))
        assert not (tmp_path / "hacked").exists()
        return [line.split("\t") for line in done.stdout.splitlines()]

    run.scratch = scratch
    return run


@needs("lua5.1")
def test_lightroom_gets_a_dng_beside_the_frames(export, frames):
    (earlier := frames[0].with_name("é `0`-stack.dng")).write_text("an earlier one")
    progress, added, message = export(frames)
    assert progress[0] == "progress"
    assert added == [
        "added",
        str(frames[0].with_name("é `0`-stack-2.dng")),
        str(frames[0]),
        "above",
    ]
    assert message[0] == "info"
    assert "from 3 frames" in message[1]
    assert earlier.read_text() == "an earlier one"


@needs("lua5.1")
def test_lightroom_shows_what_is_wrong_in_one_line(export, frames):
    write_dng(frames[1], texture((96, 128)), model="Other")
    [[style, text]] = export(frames)
    assert (style, text.startswith(f"{frames[1]}: is from another camera")) == ("critical", True)
    frames[2].unlink()
    assert export(frames)[0][1].startswith(f"{frames[2]}: is missing")
    assert "at least two" in export(frames[:1])[0][1]


@needs("lua5.1")
def test_edited_frames_are_kept_for_the_viewer(export, frames, tmp_path, monkeypatch):
    save_frames(export.scratch, sweep(texture((96, 128)), 3), "{}.tif")
    (program := tmp_path / 'it\'s "é".py').write_text(
        "from allsharp import viewer; from allsharp.cli.main import run\n"
        "viewer.serve = lambda _, **how: open('served', 'w').write(str(how['end_with_page']))\n"
        "run()"
    )
    monkeypatch.setattr(installing, "_command", lambda: [sys.executable, str(program)])
    assert export(frames, "edits", "retouch")[-1][1].endswith("é `0`-stack.tif")
    assert len(list(frames[0].parent.glob("*-stack-frames/*.tif"))) == 3
    assert (tmp_path / "served").read_text() == "True"


@needs("lua5.1")
def test_the_line_for_windows_leaves_nothing_to_expand():
    code = """print(dofile(arg[1]).shell_line(
        {windows = true, command = {[[C:\\A & B\\python.exe]]}}, [[C:\\%TEMP%\\a]], [[C:\\l g]]))"""
    script = Path(installing.__file__).with_name("stacking.lua")
    done = subprocess.run(["lua5.1", "-", script], input=code, capture_output=True, text=True)
    expected = r'""C:\A & B\python.exe" "@C:\"^%"TEMP"^%"\a" > "C:\l g" 2>&1"'
    assert done.stdout.strip() == expected


@needs("darktable", "xvfb-run")
def test_darktable_stacks_imports_and_groups(tmp_path, frames):
    settings = tmp_path / "settings"
    settings.mkdir()
    (settings / "luarc").write_text(
        "local run = dofile; function dofile(path) PANEL = run(path); return PANEL end\n"
    )
    assert install("darktable", settings).exit_code == 0
    (tmp_path / "list").write_text("".join(f"{path}\n" for path in frames))
    command = ["xvfb-run", "-a", "timeout", "100", "darktable", "--configdir", settings]
    command += ["--cachedir", tmp_path / "cache", "--tmpdir", tmp_path, "--library", ":memory:"]
    command += ["--disable-opencl", "-d", "lua", "--luacmd", (HERE / "darktable.lua").read_text()]
    environment = os.environ | {"FRAMES": str(tmp_path / "list")}
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=environment)
    grouped = [line.split("\t")[1:] for line in done.stdout.splitlines() if "grouped" in line]
    assert grouped == [["é `0`-stack.dng", "4"], ["é `0`-stack.tif", "5"]], done.stdout
    assert tifffile.imread(frames[0].with_name("é `0`-stack.tif")).dtype == "uint16"
    assert not [*tmp_path.glob("allsharp-*"), *tmp_path.glob("hacked")]

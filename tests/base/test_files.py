"""What Windows and macOS do otherwise, as far as any system can act it out."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from io_samples import write_ome_zarr

import allsharp
from allsharp.base import files
from allsharp.io.hashes import sha256

PLANES = np.random.default_rng(0).integers(0, 4000, (1, 3, 1, 20, 36), np.uint16)


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(files, "_WINDOWS", True)
    monkeypatch.setattr(files, "_PAUSES", (0, 0, 0))


def hold(monkeypatch, times):
    """Refuse so many renames, as Windows does while another program has the file open."""
    replace, refusals = Path.replace, [PermissionError(errno.EACCES, "Access is denied")] * times

    def guarded(path, target):
        if refusals:
            raise refusals.pop()
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", guarded)


def test_a_write_outlasts_a_virus_scanner(tmp_path, windows, monkeypatch):
    hold(monkeypatch, 3)
    files.write_bytes(tmp_path / "a.tif", b"new")
    assert (tmp_path / "a.tif").read_bytes() == b"new"


def test_a_file_that_stays_open_elsewhere_is_kept_and_named(tmp_path, windows, monkeypatch):
    (path := tmp_path / "a.tif").write_bytes(b"old")
    hold(monkeypatch, 4)
    with pytest.raises(allsharp.OutputError, match=r"a\.tif.*close it"):
        files.write_bytes(path, b"new")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("name", ["nul.tif", "Com1.ome.tif", "12:30.tif", "a?.tif", "x" * 256])
def test_names_that_windows_forbids_are_refused_before_the_work(tmp_path, windows, name):
    files.check_output(tmp_path / "console.tif", overwrite=False)
    with pytest.raises(allsharp.OutputError, match="Windows allows no such name"):
        files.check_output(tmp_path / name, overwrite=False)
    assert not list(tmp_path.iterdir())


def test_an_input_is_known_under_another_case(tmp_path, monkeypatch):
    store = write_ome_zarr(tmp_path / "scan.zarr", PLANES, ["GFP"], 2)
    if not (alias := tmp_path / "Scan.zarr").exists():  # act out macOS
        alias.symlink_to(store)
        monkeypatch.setattr(os.path, "realpath", lambda path, **_: os.fspath(path))
    for output, words in ((alias, "one of the inputs"), (alias / "a.tif", "inside the input")):
        with pytest.raises(allsharp.OutputError, match=words):
            allsharp.stack_to(store, output, overwrite=True)
    with pytest.raises(allsharp.OutputError, match="input itself"):
        allsharp.run_batch(store, alias)


def test_looking_into_a_store_does_not_change_its_hash(tmp_path):
    store = write_ome_zarr(tmp_path / "scan.zarr", PLANES, ["GFP"], 2)
    seen = shutil.copytree(store, tmp_path / "seen.zarr")
    for name in (".DS_Store", "0/._.zarray", "Thumbs.db"):
        (seen / name).write_bytes(b"clutter")
    assert sha256(seen) == sha256(store)
    (seen / ".zattrs").write_bytes(b"{}")
    assert sha256(seen) != sha256(store)

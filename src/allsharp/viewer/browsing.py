"""What the start page may know of the disk: folders, and the names of files that allsharp opens."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from allsharp.base.files import is_hidden
from allsharp.errors import InputError
from allsharp.io import discovery
from allsharp.retouch.project import SUFFIX

_OPENED = discovery.PICTURES | discovery.HEIC | discovery.RAW | discovery.VIDEOS | discovery.VOLUMES
_REMOVABLE = ("/media/", "/run/media/", "/mnt/", "/Volumes/")
_RECENT = 8


def usual_folder() -> Path:
    """For results, when nobody has named one. A card is no place for them."""
    pictures = Path.home() / "Pictures"
    return (pictures if pictures.is_dir() else Path.home()) / "allsharp"


def can_open(path: Path) -> bool:
    return discovery.is_among(path, _OPENED) or path.name.endswith(SUFFIX)


def checked(name: object) -> Path:
    """A folder, or a file of a kind that allsharp opens."""
    if not (isinstance(name, str) and os.path.isabs(name) and os.path.exists(name)):  # noqa: PTH110, PTH117
        raise InputError(f"{str(name)[:300]}: is not there; choose from the list")
    path = Path(os.path.normpath(name))
    if not (path.is_dir() or can_open(path)):
        raise InputError(f"{path}: is no picture, z-stack, video or project; choose one of those")
    return path


def listing(name: str) -> dict[str, Any]:
    """That of the home folder, if the name is empty."""
    folder = checked(name or str(Path.home()))
    try:
        paths = discovery.naturally([p for p in folder.iterdir() if not is_hidden(p.name)])
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be listed ({error.strerror}); choose another"
        ) from error
    return {
        "path": str(folder),
        "parent": str(folder.parent) if folder.parent != folder else None,
        "places": list(map(_named, _places())),
        "folders": [_named(p) for p in paths if not can_open(p) and os.path.isdir(p)],  # noqa: PTH112
        "files": [_named(p) for p in paths if can_open(p)],
    }


def recent(folder: Path) -> list[dict[str, Any]]:
    """The projects in a folder, the latest first."""
    found: list[dict[str, Any]] = []
    for path in folder.glob(f"*{SUFFIX}"):
        with suppress(OSError):
            name, changed = path.name.removesuffix(SUFFIX), path.stat().st_mtime
            found.append({"name": name, "path": str(path), "changed": changed})
    return sorted(found, key=lambda project: project["changed"], reverse=True)[:_RECENT]


def _places() -> list[Path]:
    usual = [Path.home() / name for name in ("", "Pictures", "Desktop", "Downloads")]
    mounts = [part.mountpoint for part in psutil.disk_partitions(all=os.name == "nt")]
    drives = [Path(mount) for mount in mounts if os.name == "nt" or mount.startswith(_REMOVABLE)]
    return [path for path in (*usual, *drives) if os.path.isdir(path)]  # noqa: PTH112


def _named(path: Path) -> dict[str, str]:
    return {"name": path.name or str(path), "path": str(path)}

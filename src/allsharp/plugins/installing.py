"""Putting a plug-in where its editor looks for it, without replacing anything of the user's."""

import hashlib
import os
import sys
from contextlib import ExitStack
from importlib import resources
from pathlib import Path

from allsharp.base import files
from allsharp.errors import OutputError

_FOLDERS = {"darktable": "allsharp", "lightroom": "allsharp.lrplugin"}
_LOADER = b'dofile(require("darktable").configuration.config_dir .. "/allsharp/panel.lua")'


def install(editor: str, settings: Path | None = None) -> Path:
    """Gives the plug-in's folder. `settings` is the editor's, by default the usual one."""
    settings = settings or usual_settings(editor)
    folder = settings / _FOLDERS[editor]
    contents = {folder / name: _sealed(code) for name, code in _sources(editor).items()}
    with files.naming(folder), ExitStack() as waiting:
        for path in contents:
            if os.path.lexists(path) and not _is_as_installed(path.read_bytes()):
                raise OutputError(f"{path}: is not as allsharp installed it; move it away first")
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in contents.items():
            files.stage(waiting, path, content)
    if editor == "darktable":
        _add_loader(settings / "luarc")
    return folder


def usual_settings(editor: str) -> Path:
    home, system = Path.home(), sys.platform
    if editor == "darktable":
        if system == "win32":
            return Path(os.environ.get("LOCALAPPDATA") or home / "AppData/Local") / "darktable"
        return Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config") / "darktable"
    if system == "win32":
        roaming = Path(os.environ.get("APPDATA") or home / "AppData/Roaming")
        return roaming / "Adobe/Lightroom/Modules"
    if system == "darwin":
        return home / "Library/Application Support/Adobe/Lightroom/Modules"
    raise OutputError("Lightroom Classic runs on Windows and macOS; name a folder with --to")


def _sources(editor: str) -> dict[str, bytes]:
    shipped = resources.files("allsharp.plugins")
    scripts = [shipped / "stacking.lua", *(shipped / editor).iterdir()]
    sources = {each.name: each.read_bytes() for each in scripts if each.name.endswith(".lua")}
    words = ", ".join(map(_lua_text, _command()))
    return sources | {"command.lua": f"return {{ {words} }}\n".encode()}


def _command() -> list[str]:
    """An editor has its own PATH and working folder, so it needs the whole path."""
    if getattr(sys, "frozen", False):
        return [sys.executable]
    return [sys.executable, "-P", "-X", "utf8", "-m", "allsharp"]


def _lua_text(text: str) -> str:
    characters = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03}"
        for byte in os.fsencode(text)
    )
    return f'"{"".join(characters)}"'


def _sealed(code: bytes) -> bytes:
    """With a first line by which a later install knows that nobody has changed it."""
    digest = hashlib.sha256(code).hexdigest()[:16]
    return f"-- Written by allsharp plugin install: {digest}\n".encode() + code


def _is_as_installed(content: bytes) -> bool:
    return content == _sealed(content.partition(b"\n")[2])


def _add_loader(luarc: Path) -> None:
    """darktable runs that file as it starts. A line that the user has commented out stays so."""
    with files.naming(luarc), luarc.open("a+b") as file:
        file.seek(0)
        if _LOADER not in (own := file.read()):
            file.write(b"\n" * (own[-1:] not in b"\n") + _LOADER + b"\n")

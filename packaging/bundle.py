"""Build allsharp for this system as a folder that needs no Python, and pack it.

pip install ".[heic,microscopy,raw]" pyinstaller    # in a fresh environment
python packaging/bundle.py [DIR]                    # by default into dist/
"""

import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path

import PyInstaller.__main__
from packaging.requirements import Requirement

HERE = Path(__file__).resolve().parent
EXTRAS = ("heic", "microscopy", "raw")
LICENCE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)


def dependencies(name, extras=()):
    """It and all that it needs on this system."""
    yield (package := metadata.distribution(name))
    for needed in map(Requirement, package.requires or ()):
        if not needed.marker or any(needed.marker.evaluate({"extra": e}) for e in ("", *extras)):
            yield from dependencies(needed.name, needed.extras)


def copy_licences(folder):
    """Each package's own files, and its metadata, in which some state their licence alone."""
    needed = *dependencies("allsharp", EXTRAS), metadata.distribution("pyinstaller")
    for name, package in {package.name: package for package in needed}.items():
        (place := folder / f"{name}-{package.version}").mkdir(parents=True)
        for file in package.files:
            is_code = file.suffix in (".py", ".pyc")
            if file.name == "METADATA" or (LICENCE.search(str(file)) and not is_code):
                shutil.copyfile(file.locate(), place / "-".join(file.parts[-2:]))
    homes = Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)
    python = next(file for home in homes for file in home.glob("LICENSE*.txt"))
    shutil.copyfile(python, folder / "Python.txt")


def copy_system_licences(bundle):
    """Those of the libraries that were taken from Debian or Ubuntu, such as OpenSSL."""
    names = [f"*/{path.name}" for path in bundle.glob("*/lib*.so*") if not path.is_symlink()]
    owners = subprocess.run(["dpkg-query", "--search", *names], capture_output=True, text=True)
    for package in {line.partition(":")[0] for line in owners.stdout.splitlines()}:
        shutil.copyfile(f"/usr/share/doc/{package}/copyright", bundle / f"licences/{package}.txt")


def main(output="dist"):
    system = platform.system().lower().replace("darwin", "macos")
    name = f"allsharp-{metadata.version('allsharp')}-{system}-{platform.machine().lower()}"
    with tempfile.TemporaryDirectory() as scratch:
        places = ["--distpath", scratch, "--workpath", f"{scratch}/work"]
        PyInstaller.__main__.run([str(HERE / "allsharp.spec"), "--log-level", "WARN", *places])
        bundle = Path(scratch, "allsharp")
        copy_licences(bundle / "licences")
        if shutil.which("dpkg-query"):
            copy_system_licences(bundle)
        size = sum(path.lstat().st_size for path in bundle.rglob("*"))
        kind = "zip" if system == "windows" else "gztar"  # which keeps links and permissions
        archive = shutil.make_archive(str(Path(output, name).resolve()), kind, scratch, "allsharp")
    print(f"{archive}: {Path(archive).stat().st_size / 1e6:.0f} MB, unpacked {size / 1e6:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])

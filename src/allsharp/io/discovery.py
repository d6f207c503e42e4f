"""Which files are frames, and in what order."""

import importlib.util
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from natsort import natsorted, ns

from allsharp.errors import InputError

JPEGS = frozenset({".jpg", ".jpeg", ".jpe", ".jfif"})
TIFFS = frozenset({".tif", ".tiff"})
PICTURES = JPEGS | TIFFS | {".png", ".bmp"}
HEIC = frozenset({".heic", ".heif", ".hif"})
RAW = frozenset({".3fr", ".ari", ".arq", ".arw", ".bay", ".cap", ".cine", ".cr2", ".cr3", ".crw",
                 ".cs1", ".dc2", ".dcr", ".dcs", ".dng", ".drf", ".erf", ".fff", ".gpr", ".ia",
                 ".iiq", ".k25", ".kc2", ".kdc", ".mdc", ".mef", ".mos", ".mrw", ".nef", ".nrw",
                 ".orf", ".ori", ".pef", ".ptx", ".pxn", ".qtk", ".raf", ".raw", ".rdc", ".rw2",
                 ".rwl", ".sr2", ".srf", ".srw", ".sti", ".x3f"})  # fmt: skip
VIDEOS = frozenset({".mp4", ".mov", ".m4v", ".avi"})
VOLUMES = frozenset({".czi", ".nd2", ".lif", ".zarr", ".ome", ".btf", ".tf2", ".tf8"})
SIDECARS = frozenset({".aae", ".acr", ".cos", ".csv", ".db", ".dop", ".ini", ".json", ".log", ".md",
                      ".on1", ".pp3", ".thm", ".txt", ".xml", ".xmp"})  # fmt: skip
UNSUPPORTED = frozenset({".avif", ".jxl", ".webp"})  # known, so that the error can say what to do

# The T that follows a date is part of a timestamp.
_AXIS = r"(?i:(?<![a-z])(?<!\d{8})(?<!\d{4}.\d\d.\d\d)(z|ch|c|t)(\d+))"
_COLUMN = r"(?:0[1-9]|1\d|2[0-4])(?!\d)"
_WELL = re.compile(rf"(?<![A-Za-z0-9])[A-P]{_COLUMN}")
AXES, _AXES_BUT_FIRST_WELL, _AXES_BUT_WELLS = (
    re.compile(but + _AXIS) for but in ("", f"(?!^C{_COLUMN})", f"(?!C{_COLUMN})")
)

# Of the twins that a camera or an export leaves, the first of these is used.
_FORMATS = {"RAW": RAW, "TIFF": TIFFS, "PNG": {".png"}, "BMP": {".bmp"}, "HEIC": HEIC,
            "JPEG": JPEGS}  # fmt: skip
_EXTRAS = {"RAW": "rawpy", "HEIC": "pi_heif"}


def is_picture(path: Path) -> bool:
    """Whether the name is that of a visible JPEG, PNG, TIFF or BMP file."""
    return is_among(path, PICTURES)


def is_among(path: Path, suffixes: frozenset[str]) -> bool:
    return path.suffix.lower() in suffixes and not path.name.startswith(".")


def is_zarr(path: Path) -> bool:
    return any(os.path.isfile(path / name) for name in ("zarr.json", ".zgroup", ".zarray"))  # noqa: PTH113


def list_pictures(folder: Path) -> list[Path]:
    """The pictures directly in `folder`, in natural order."""
    return naturally([path for path in _entries(folder) if is_picture(path) and not path.is_dir()])


def list_folders(folder: Path) -> list[Path]:
    """The visible folders directly in `folder`, in natural order."""
    return naturally([p for p in _entries(folder) if p.is_dir() and not p.name.startswith(".")])


def may_be_plate(paths: Sequence[Path]) -> bool:
    """Whether a folder or some files could be planes with a vendor's names, at a glance."""
    if len(paths) == 1:
        if not paths[0].is_dir() or is_zarr(paths[0]):
            return False
        paths = _entries(paths[0])
    others = JPEGS | HEIC | RAW | VIDEOS | VOLUMES
    planes = sum(is_among(path, TIFFS | {".png"}) for path in paths)
    return planes >= sum(is_among(path, others) for path in paths)


def expanded(paths: Sequence[Path]) -> list[Path]:
    """With * and ? filled in, which Windows leaves to programs. Brackets stand for themselves."""
    found = []
    for path in paths:
        matches = []
        if {"*", "?"} & set(str(path)) and not os.path.lexists(path):
            import glob

            matches = glob.glob(str(path).replace("[", "[[]"))  # noqa: PTH207 (it may be absolute)
        found += naturally([Path(match) for match in matches]) or [path]
    return found


def axes_in_names(files: Sequence[Path]) -> re.Pattern[str]:
    """What finds an axis's label and number in these names. C03 may be a channel or a well."""
    labels = [(label.upper(), int(n)) for path in files for label, n in AXES.findall(path.stem)]
    lowest = min((number for label, number in labels if label == "C"), default=0)
    wells = wells_in_names(files)
    if not lowest or not wells:  # a plate has no column 0
        return AXES
    if any(_WELL.match(path.stem) for path in files):
        return _AXES_BUT_FIRST_WELL
    if any(len(_WELL.findall(path.stem)) > 1 for path in files):  # as in plate_B03_C02
        return AXES
    rows = {well[0] for well in wells}
    is_plate = lowest > 1 or len(rows) > 1 or any(label == "CH" for label, _ in labels)
    return _AXES_BUT_WELLS if is_plate else AXES


def wells_in_names(files: Sequence[Path]) -> set[str]:
    """What has the form of a well, from A01 to P24: the first in each name."""
    return {match[0] for path in files if (match := _WELL.search(path.stem))}


def names_give_axes(files: Sequence[Path]) -> bool:
    """Whether the names tell channels, times or wells apart. Z numbers alone only give an order."""
    planes = [path for path in files if path.suffix.lower() in TIFFS | {".png"}]
    axes, values = axes_in_names(planes), defaultdict(list)
    for path in planes:
        for label, number in axes.findall(path.stem):
            values[label.upper()].append(int(number))
    common = {label for label, numbers in values.items() if 3 * len(numbers) > len(files)}
    varying = {label for label in common if len(set(values[label])) > 1}
    is_plate = 1 < len(wells_in_names(planes)) <= len(planes) / 2  # or else a running number
    return bool(varying & {"CH", "T"} or ("Z" in varying and (common & {"C", "CH"} or is_plate)))


def refuse_simulation(folder: Path) -> None:
    """Its own pictures are the truth and the depth, which would pass for two frames."""
    if (folder / "simulation.json").is_file():
        raise InputError(f"{folder}: is a simulation; give {folder / 'frames'}")


def folder_contents(folder: Path) -> list[list[Path]]:
    """Its pictures and RAW files, its microscope files and its videos: those that it has."""
    entries = naturally(_entries(folder))
    usable = [path for path in entries if not path.is_dir() or path.suffix.lower() == ".zarr"]
    kinds = (PICTURES | HEIC | RAW, VOLUMES, VIDEOS)
    groups = ([path for path in usable if is_among(path, suffixes)] for suffixes in kinds)
    if contents := list(filter(None, groups)):
        return contents
    for path in entries:
        refuse_unsupported(path)
    raise InputError(
        f"{folder}: no pictures, RAW files, videos or microscope files here; "
        "give the folder that holds the frames"
    )


def one_format(files: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """The files without their twins in other formats, and a notice of what was left out.

    RAW files never mix with others: whichever has more shots is used.
    """
    formats = [
        next((name for name, ends in _FORMATS.items() if path.suffix.lower() in ends), "other")
        for path in files
    ]
    shots: dict[str, set[str]] = defaultdict(set)
    for path, name in zip(files, formats, strict=True):
        shots[name].add(str(path.with_suffix("")).casefold())
    if len(shots) == 1:
        return list(files), []
    missing = {
        name for name in shots.keys() & _EXTRAS if not importlib.util.find_spec(_EXTRAS[name])
    }
    order = [*_FORMATS, "other"]
    ranked = sorted(shots, key=lambda name: (-len(shots[name]), name in missing, order.index(name)))
    used = ranked[:1]
    for name in ranked[1:]:
        twin = any(len(shots[other]) > 1 and shots[name] <= shots[other] for other in used)
        if not twin and "RAW" not in (name, used[0]):
            used.append(name)
    kept = [path for path, name in zip(files, formats, strict=True) if name in used]
    if len(kept) == len(files):
        return kept, []
    dropped = [name for name in ranked if name not in used]
    notice = (
        f"{files[0].parent}: used the {len(kept)} {' and '.join(used)} files and left out "
        f"{len(files) - len(kept)} in {' and '.join(dropped)}"
    )
    for name in sorted(missing.intersection(dropped)):
        notice += f'; {name} needs pip install ".[{name.lower()}]" in the allsharp folder'
    return kept, [notice]


def named_frames(paths: Sequence[Path]) -> list[Path]:
    """Files named one by one keep their order, unless it is a wildcard's alphabetical one."""
    if not paths:
        raise InputError("no frames were given; give a folder or some picture files")
    frames = [
        path
        for path in paths
        if not path.name.startswith(".") and path.suffix.lower() not in SIDECARS
    ] or list(paths)
    names = [str(path) for path in frames]
    alphabets = (str, str.casefold, str.upper, _without_punctuation)  # by locale, and on Windows
    if any(names == sorted(names, key=alphabet) for alphabet in alphabets):
        return naturally(frames)
    return frames


def refuse_unsupported(path: Path) -> None:
    if path.suffix.lower() in UNSUPPORTED:
        raise InputError(
            f"{path}: {path.suffix[1:].upper()} files cannot be read; export the frames as TIFF"
        )


def _without_punctuation(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def naturally(paths: Sequence[Path]) -> list[Path]:
    return natsorted(sorted(paths), alg=ns.PATH | ns.IGNORECASE)


def _entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; check the folder") from error

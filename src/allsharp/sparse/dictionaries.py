"""Dictionaries of square patches: the DCT to start from, and sets to save, load and draw."""

import io
import math
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from allsharp.base.pixels import Floats, Pixels, rescale
from allsharp.base.stored import Content, Format
from allsharp.errors import InputError
from allsharp.io import check_output, write_bytes
from allsharp.sparse.omp import check_atoms

_REMEDY = "make one with allsharp dictionaries"
_FORMAT = Format(version=1, refusal=f"is not a dictionary file; {_REMEDY}")
_MAX_BYTES = 128 << 20
_DRAWN_ATOM = 24


def dct_dictionary(patch: int, atoms: int) -> Floats:
    """`atoms` products of two cosines, as (atoms, patch * patch) rows, the constant one first.

    The first patch * patch are the orthonormal DCT, so that any patch can be coded exactly. Any
    more lie between its frequencies, lowest first, and have no mean.
    """
    density = math.ceil(math.sqrt(atoms) / patch)
    steps = np.arange(patch * density)
    waves = np.cos(np.pi * np.outer(steps / density, np.arange(patch) + 0.5) / patch)
    waves[1:] -= waves[1:].mean(axis=1, keepdims=True)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    down, across = np.divmod(np.arange(len(steps) ** 2), len(steps))
    between = (down % density > 0) | (across % density > 0)
    chosen = np.lexsort((down + across, between))[:atoms]
    products = waves[down[chosen], :, None] * waves[across[chosen], None, :]
    return np.asarray(products.reshape(atoms, -1), np.float32)


@dataclass(frozen=True, eq=False)
class Dictionaries:
    """One dictionary of patches for each band of a picture."""

    atoms: Floats
    """(bands, atoms, patch, patch). Bands go from fine to coarse, three a level."""
    wavelet: str = ""
    """The wavelet that made the bands; empty where the only band is the picture itself."""

    def __post_init__(self) -> None:
        shape = self.atoms.shape
        if len(shape) != 4 or shape[2] != shape[3] or not all(shape):
            raise InputError(f"the atoms' shape is {shape}, not (bands, atoms, patch, patch)")
        if self.atoms.dtype.kind != "f":
            raise InputError(f"the atoms are {self.atoms.dtype}, not floats")
        for band in self.rows():
            check_atoms(band)

    def rows(self) -> Floats:
        """(bands, atoms, patch * patch): each band's dictionary as `Coder` takes it."""
        return self.atoms.reshape(*self.atoms.shape[:2], -1)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a NumPy .npz archive of `version`, `wavelet` and `atoms`."""
        check_output(Path(path), overwrite=overwrite)
        archive = io.BytesIO()
        np.savez(archive, version=_FORMAT.version, wavelet=self.wavelet, atoms=self.atoms)
        write_bytes(Path(path), archive.getvalue())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Dictionaries:
        """Read what `save` wrote. Nothing is ever unpickled."""
        with _FORMAT.reading(Path(path), _members) as saved:
            try:
                return cls(saved["atoms"], saved["wavelet"])
            except InputError as error:
                raise InputError(f"{path}: {error}; {_REMEDY}") from error

    def draw(self) -> Pixels:
        """A grey uint8 picture: a panel a band, a level a row, zero as mid-grey in each atom."""
        zoom = max(1, _DRAWN_ATOM // self.atoms.shape[2])
        tiles = self.atoms / np.abs(self.atoms).max(axis=(2, 3), keepdims=True)
        tiles = tiles.repeat(zoom, axis=2).repeat(zoom, axis=3)
        columns = math.ceil(math.sqrt(tiles.shape[1]))
        panels = np.stack([_mosaic(band, columns, border=1) for band in tiles])
        return rescale(_mosaic(panels, min(3, len(panels)), border=4), (-1, 1), np.uint8)


def _members(path: Path) -> Content:
    with zipfile.ZipFile(path) as archive:
        version, wavelet, atoms = (_member(archive, n) for n in ("version", "wavelet", "atoms"))
    return {"version": version.item(), "wavelet": str(wavelet.item()), "atoms": atoms}


def _member(archive: zipfile.ZipFile, name: str) -> Pixels:
    entry = archive.getinfo(f"{name}.npy")
    if entry.file_size > _MAX_BYTES:
        raise InputError(f"{archive.filename}: holds more than {_MAX_BYTES >> 20} MB; {_REMEDY}")
    with archive.open(entry) as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _mosaic(tiles: Floats, columns: int, *, border: int) -> Floats:
    padding = (0, -len(tiles) % columns), (border, border), (border, border)
    framed = np.pad(tiles, padding, constant_values=1)
    _, height, width = framed.shape
    return framed.reshape(-1, columns, height, width).swapaxes(1, 2).reshape(-1, columns * width)

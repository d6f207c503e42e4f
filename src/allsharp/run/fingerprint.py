"""Knowing photographs again after they were moved, renamed or developed anew."""

import base64
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from PIL.ExifTags import IFD, Base

from allsharp.base.pixels import Floats
from allsharp.io import exif
from allsharp.io.frames import Frame, Frames

_SAMPLES, _SIDE = 3, 64
_ALIKE = 0.8  # a correlation: other subjects score near 0, and other developments near 1


class Sample(NamedTuple):
    """What one frame shows, in a form that tone, colour and sharpening change little."""

    pattern: bytes
    taken: str
    """When, by its EXIF; empty if that is unknown."""

    @classmethod
    def of(cls, frame: Frame) -> Self:
        scale = 2 ** min(int(math.log2(max(min(frame.shape) / (2 * _SIDE), 1))), 3)
        grey = frame.read(scale).mean(axis=2, dtype=np.float64)
        small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        band = small - cv2.GaussianBlur(small, (0, 0), 1.5)
        contrast = cv2.GaussianBlur(band * band, (0, 0), 3) + 0.1 * np.mean(band * band)
        pattern = np.rint(32 * band / np.sqrt(contrast + 1e-300)).clip(-127, 127)
        taken = ""
        with exif.forgiving():
            taken = (
                exif.parse(frame.metadata().exif).get_ifd(IFD.Exif).get(Base.DateTimeOriginal, "")
            )
        return cls(pattern.astype(np.int8).tobytes(), str(taken))

    def likeness(self, other: Sample) -> float:
        if self.taken and other.taken and self.taken != other.taken:
            return 0.0
        if self.pattern == other.pattern:
            return 1.0
        first, second = self._values(), other._values()
        return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))

    def _values(self) -> Floats:
        return np.frombuffer(self.pattern, np.int8).astype(np.float32)


@dataclass(frozen=True)
class Fingerprint:
    """Frames go by their index in the original input."""

    names: Mapping[int, str]
    shape: tuple[int, int]
    samples: Mapping[int, Sample]

    @classmethod
    def of(cls, frames: Frames) -> Self:
        places = {len(frames) * (2 * n + 1) // (2 * _SAMPLES) for n in range(_SAMPLES)}
        samples = {frames[place].index: Sample.of(frames[place]) for place in sorted(places)}
        return cls({frame.index: _name(frame) for frame in frames}, frames.shape, samples)

    def to_dict(self) -> dict[str, Any]:
        samples = {
            index: {"pattern": base64.b64encode(sample.pattern).decode(), "taken": sample.taken}
            for index, sample in self.samples.items()
        }
        return {"names": dict(self.names), "shape": self.shape, "samples": samples}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        samples = {
            int(index): Sample(base64.b64decode(sample["pattern"]), str(sample["taken"]))
            for index, sample in saved["samples"].items()
        }
        if any(len(sample.pattern) != _SIDE**2 for sample in samples.values()):
            raise ValueError("a pattern is cut short")
        height, width = map(int, saved["shape"])
        names = {int(index): str(name) for index, name in saved["names"].items()}
        return cls(names, (height, width), samples)


class Recogniser:
    """Tells which fingerprints are those of some frames, and decodes each at most once for it."""

    def __init__(self, frames: Frames) -> None:
        self.frames = frames
        self._samples: dict[int, Sample] = {}

    def indices(self, earlier: Fingerprint, *, renamed: bool = True) -> dict[int, int]:
        """Today's index for each earlier one that is still there; none if the photographs differ.

        Frames are paired by name, less its ending, or if they may be `renamed`, by their order.
        """
        if earlier.shape != self.frames.shape:
            return {}
        names = {index: PurePath(name).stem for index, name in earlier.names.items()}
        pairings = [{i: self._by_stem[stem] for i, stem in names.items() if stem in self._by_stem}]
        if len(set(names.values())) < len(names):  # the planes of one file
            pairings = [{i: f for f in self.frames if earlier.names.get(i := f.index) == _name(f)}]
        if renamed and len(names) == len(self.frames):
            pairings.append(dict(zip(names, self.frames, strict=True)))
        for paired in pairings:
            checks = [(sample, paired[i]) for i, sample in earlier.samples.items() if i in paired]
            if checks and all(one.likeness(self._sample(frame)) > _ALIKE for one, frame in checks):
                return {index: frame.index for index, frame in paired.items()}
        return {}

    @cached_property
    def _by_stem(self) -> dict[str, Frame]:
        return {PurePath(frame.name).stem: frame for frame in self.frames}

    def _sample(self, frame: Frame) -> Sample:
        if frame.index not in self._samples:
            self._samples[frame.index] = Sample.of(frame)
        return self._samples[frame.index]


def _name(frame: Frame) -> str:
    return PurePath(frame.name).name

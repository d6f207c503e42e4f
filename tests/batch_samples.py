"""Tiny stacks in folders, for the tests of batches."""

import itertools
import time
from datetime import datetime, timedelta

from PIL import Image
from PIL.ExifTags import IFD, Base
from scenes import save_frames, sweep, texture

SHAPE = (64, 96)


def frames_of(seed, count=3):
    return sweep(texture(SHAPE, seed), count, seed=seed)


def tree(root, *names):
    for seed, name in enumerate(names):
        (root / name).mkdir(parents=True)
        save_frames(root / name, frames_of(seed))
    return root


def shoot(folder, frames, *, first, start, pace=1.0, notes=()):
    """JPEGs numbered from `first`, the first taken `start` seconds into the day.

    `notes` holds each frame's maker and maker note.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame, seconds in zip(itertools.count(first), frames, itertools.count(start, pace)):
        tags, when = Image.Exif(), datetime(2024, 5, 1) + timedelta(seconds=seconds)
        details = {Base.DateTimeOriginal: f"{when:%Y:%m:%d %H:%M:%S}"}
        if notes:
            tags[Base.Make], details[IFD.MakerNote] = notes[number - first]
        tags[IFD.Exif] = details
        Image.fromarray(frame).save(folder / f"IMG_{number:04}.JPG", quality=95, exif=tags)
    return folder


def results(folder):
    return sorted(path.name for path in folder.iterdir() if path.is_file())


def untouched(folder):
    """What changes if a result is written again."""
    files = (path for path in folder.iterdir() if path.is_file())
    return {path.name: (path.stat().st_mtime_ns, path.stat().st_ino) for path in files}


def wait_for(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.01)

"""Seeded camera cards: stacks at several paces, among shots that are no stacks."""

from datetime import datetime, timedelta

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base

SHOOTS = {
    "stack": 0.3,
    "stall": 0.05,
    "stray": 0.04,
    "test_shot": 0.06,
    "there_and_back": 0.05,
    "two_takes": 0.12,
    "turntable": 0.08,
    "exposures": 0.08,
    "burst": 0.1,
    "snapshots": 0.05,
    "single": 0.07,
}
"""Each is a method of `Card`, with how often it is drawn."""
PACES = 0.1, 0.3, 1, 3, 12
SHOOTS_A_CARD = 6


class Card:
    """`stacks` lists each stack's kind and files. `sweeps` holds the subjects, as their frames."""

    def __init__(self, folder, seed, sweeps):
        self.folder, self.rng, self.stacks = folder, np.random.default_rng(seed), []
        self.time = datetime(2024, 5, 1, 10)
        self.count = 9999 - int(self.rng.integers(1, 40)) if self.rng.random() < 0.5 else 100
        self.one_folder, self.has_fractions = self.rng.random(2) < (0.3, 0.6)
        self.sweeps, names = sweeps, sorted(sweeps)
        for kind in self.rng.choice(list(SHOOTS), SHOOTS_A_CARD, p=list(SHOOTS.values())):
            self.kind, self.subject = str(kind), str(self.rng.choice(names))
            self.pace = self.rng.choice(PACES)
            self.wait(self.rng.choice([6 * self.pace + 8, 150, 2000]) * self.rng.uniform(1, 1.5))
            getattr(self, kind)()

    def stack(self):
        self._bracket(self._sweep())

    def stall(self):
        """The camera's buffer fills, or a flash recharges."""
        frames = self._sweep(least=6)
        self._bracket(frames, stall=int(self.rng.integers(2, len(frames) - 1)))

    def stray(self):
        """The flash fails once."""
        frames = self._sweep(least=6)
        frames.insert(self.rng.integers(2, len(frames) - 1), frames[0] * 0.02)
        self._bracket(frames)

    def test_shot(self):
        frames = self._sweep(least=5)
        self._shoot(frames[len(frames) // 2])
        self.wait(6 * self.pace + 10)
        self._bracket(frames)

    def there_and_back(self):
        frames = self._sweep(least=4)
        self._bracket(frames + frames[-2::-1])

    def two_takes(self):
        first = self._sweep()
        for frames in (first, first if self.rng.random() < 0.5 else self._sweep()):
            self._bracket(frames)
            self.wait(self.pace * self.rng.uniform(1, 3))

    def turntable(self):
        frames, pause = self._sweep(), self.pace * self.rng.uniform(1.5, 4)
        for view in range(self.rng.integers(3, 5)):
            self._bracket([_moved(frame, degrees=5 * view) for frame in frames])
            self.wait(pause)

    def exposures(self):
        picture, step = self._still(), self.rng.choice([0.7, 1, 2])
        by_hand = self.rng.random() < 0.5
        for stops in (0, -1, 1, -2, 2)[: self.rng.choice([3, 5])]:
            lit = picture * 2 ** (stops * step / 2.2)
            self._shoot(self._by_hand(lit) if by_hand else lit)
            self.wait(0.3)

    def burst(self):
        """From a tripod or by hand. Something may fly past, and one frame may be shaken."""
        picture, count = self._still(), int(self.rng.integers(2, 10))
        by_hand, flies, shakes = self.rng.random(3) < (0.6, 0.4, 0.3)
        shaken = self.rng.integers(count) if shakes else None
        for index in range(count):
            frame = self._by_hand(picture) if by_hand else picture.copy()
            if flies:
                frame[40:90, 20 * index : 20 * index + 60] = picture[-60:-10, 50:110]
            self._shoot(cv2.blur(frame, (3, 1)) if index == shaken else frame)
            self.wait(0.12)

    def snapshots(self):
        picture = self._still()
        for _ in range(self.rng.integers(2, 5)):
            self._shoot(self._by_hand(picture * self.rng.uniform(0.93, 1.07), reach=2))
            self.wait(self.rng.uniform(2, 20))

    def single(self):
        self._shoot(self._still())

    def wait(self, seconds):
        self.time += timedelta(seconds=float(seconds))

    def _sweep(self, least=3):
        frames = self.sweeps[self.subject]
        count = int(self.rng.integers(least, 21))
        places = np.unique(np.linspace(0, len(frames) - 1, count).round().astype(int))
        if len(places) < least:
            self.subject = str(self.rng.choice(sorted(self.sweeps)))
            return self._sweep(least)
        return [np.float32(frames[place]) for place in places]

    def _still(self):
        frames = self.sweeps[self.subject]
        return np.float32(frames[len(frames) // 2])

    def _by_hand(self, picture, reach=1):
        x, y, degrees = self.rng.normal(0, reach * np.array([3, 3, 0.3]))
        return _moved(picture, x, y, degrees)

    def _bracket(self, frames, stall=None):
        # From 3 s a frame, half of the stacks are focused by hand, at an uneven pace.
        spread = 0.3 if self.pace >= 3 and self.rng.random() < 0.5 else 0.03
        files = []
        for index, frame in enumerate(frames):
            self.wait(bool(index) * self.pace * self.rng.lognormal(0, spread))
            self.wait((index == stall) * self.rng.uniform(3, 30))
            files.append(self._shoot(frame))
        self.stacks.append((f"{self.kind} of {self.subject} at {self.pace:g} s", files))

    def _shoot(self, picture):
        folder, number = divmod(self.count, 9999)
        self.count += 1
        path = self.folder / f"{100 + folder * (not self.one_folder)}CANON/IMG_{number + 1:04}.JPG"
        path.parent.mkdir(parents=True, exist_ok=True)
        exif = Image.Exif()
        exif[IFD.Exif] = {Base.DateTimeOriginal: f"{self.time:%Y:%m:%d %H:%M:%S}"} | (
            {Base.SubsecTimeOriginal: f"{self.time:%f}"[:2]} if self.has_fractions else {}
        )
        noisy = picture + self.rng.standard_normal((*picture.shape[:2], 1), np.float32)
        Image.fromarray(np.uint8(np.rint(noisy).clip(0, 255))).save(path, quality=92, exif=exif)
        return path


def _moved(picture, x=0.0, y=0.0, degrees=0.0):
    size = picture.shape[1::-1]
    matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), float(degrees), 1)
    matrix[:, 2] += x, y
    # As in a camera, the picture is sampled after it has moved, so that moving does not blur it.
    fine = cv2.resize(picture, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    matrix[:, 2] *= 2
    fine = cv2.warpAffine(fine, matrix, fine.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
    return cv2.resize(fine, size, interpolation=cv2.INTER_AREA)

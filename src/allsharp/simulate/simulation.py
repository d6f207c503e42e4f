"""A simulated stack, with everything that is true of it."""

from collections.abc import Callable
from dataclasses import fields
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from allsharp.base.pixels import Doubles, Floats, Pixels
from allsharp.errors import OptionError
from allsharp.simulate.aperture import Aperture
from allsharp.simulate.camera import Camera, add_noise, develop, draw_motion, soften, through_jpeg
from allsharp.simulate.fields import Size
from allsharp.simulate.kinds import KINDS
from allsharp.simulate.lens import Layer, defocus, pinhole
from allsharp.simulate.textures import Photos

MIN_SIDE, MAX_SIDE, MAX_PIXELS = 8, 16_000, 64_000_000

# Each use of chance has its own stream, so changing one option leaves the rest as they were.
_CAMERA, _SCENE, _MOTION, _FLICKER, _NOISE, _RINGING = range(6)


def stream(seed: int, *purpose: int) -> Generator:
    if seed < 0:
        raise OptionError(f"seed must be 0 or more, not {seed}")
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=purpose))


def checked_size(size: int | Size) -> Size:
    height, width = size if isinstance(size, tuple | list) else (size, size)
    if (
        min(height, width) < MIN_SIDE
        or max(height, width) > MAX_SIDE
        or height * width > MAX_PIXELS
    ):
        raise OptionError(
            f"cannot simulate {width} x {height} px; sides run from {MIN_SIDE} to {MAX_SIDE}, "
            f"up to {MAX_PIXELS // 10**6} megapixels"
        )
    return height, width


def make_camera(usual: dict[str, Any], options: dict[str, Any]) -> Camera:
    """A camera with the `usual` options, but for those that the caller chose."""
    known = [option.name for option in fields(Camera)]
    if unknown := sorted(options.keys() - known):
        raise OptionError(f"{unknown[0]!r} is not a camera option; choose from {', '.join(known)}")
    lossless = {"jpeg": 0} if options.get("bits") == 16 else {}
    return Camera(**{**usual, **lossless, **options})


class Simulation:
    """A scene shot by a camera. Pictures are rendered when they are asked for.

    `scene` is called with a generator and a size, and gives the layers. That size is the frame's,
    less magnification, plus the border that a moving camera sees.
    """

    def __init__(
        self,
        scene: Callable[[Generator, Size], list[Layer]],
        camera: Camera,
        *,
        size: int | Size,
        seed: int = 0,
        kind: str = "custom",
    ) -> None:
        self.camera, self.size, self.seed, self.kind = camera, checked_size(size), seed, kind
        if camera.shake > min(self.size) / 4:
            raise OptionError(
                f"shake is {camera.shake:g} px; keep it within a quarter of the frame"
            )
        self.transforms: Doubles = draw_motion(stream(seed, _MOTION), camera, self.size)
        """(N, 2, 3): from (x, y) in the truth to (x, y) in each frame, at pixel centres."""
        flicker = camera.flicker * stream(seed, _FLICKER).standard_normal(camera.frames)
        self.gains: Doubles = np.exp(flicker)
        """(N,): each frame's exposure over the truth's, in linear light."""
        self._scene = scene
        self._border = self._border_seen()

    def __len__(self) -> int:
        return self.camera.frames

    @cached_property
    def layers(self) -> list[Layer]:
        height, width = np.ceil(np.divide(self.size, self.camera.magnification)) + 2 * self._border
        return self._scene(stream(self.seed, _SCENE), (int(height), int(width)))

    @cached_property
    def frames(self) -> Pixels:
        """All frames, as (N, H, W, C) uint8 or uint16. C is 3, or 1 for grey."""
        return np.stack([self.frame(index) for index in range(len(self))])

    @property
    def truth(self) -> Pixels:
        """The pinhole view, like a frame but without noise, motion, flicker or compression."""
        return self._truth_and_depth[0]

    @property
    def depth(self) -> Floats:
        """(H, W): the index of the frame in focus at each pixel of the truth, with its fraction."""
        return self._truth_and_depth[1]

    def frame(self, index: int, *, compressed: bool = True) -> Pixels:
        """Render one (H, W, C) frame. It is the same whenever, and on whichever thread."""
        camera = self.camera
        index = range(len(self))[index]
        light = self.light(index)
        light *= np.float32(self.gains[index])
        if camera.ringing:
            amount = stream(self.seed, _RINGING, index).uniform(0, camera.ringing)
            light = np.maximum(light - cv2.Laplacian(light, -1, scale=amount), 0, dtype=np.float32)
        light = self._on_sensor(light, self.transforms[index])
        pixels = develop(add_noise(stream(self.seed, _NOISE, index), light, camera), camera)
        return through_jpeg(pixels, camera.jpeg) if camera.jpeg and compressed else pixels

    def raw_frame(self, index: int, *, compressed: bool = False) -> bytes:
        """One frame as a Bayer DNG, which has none of the camera's processing."""
        from allsharp.simulate import sensor

        light = self.light(index) * np.float32(self.gains[index])
        light = self._on_sensor(light, self.transforms[index], sensor.CEILING)
        samples = sensor.mosaic(sensor.sensed(light))
        noisy = add_noise(stream(self.seed, _NOISE, index), samples, self.camera)
        return sensor.encode(noisy, light, compressed=compressed)

    def raw_truth(self, *, mosaic: bool = False) -> bytes:
        """The truth as a DNG of the same sensor: with all three colours at each pixel, or one."""
        from allsharp.simulate import sensor

        light = self._on_sensor(self.best_light(), np.eye(2, 3), sensor.CEILING)
        colours = sensor.sensed(light)
        return sensor.encode(sensor.mosaic(colours) if mosaic else colours, light)

    def light(self, index: int) -> Floats:
        """What the lens shows of the scene for one frame."""
        camera, focus = self.camera, index / (len(self) - 1)
        return defocus(
            self.layers,
            focus=1 - focus if camera.far_first else focus,
            blur=camera.sweep,
            aperture=Aperture(camera.aperture),
            tolerance=camera.tolerance / camera.magnification,
        )

    def best_light(self) -> Floats:
        """The same for the truth."""
        return pinhole(self.layers)[0]

    @cached_property
    def _truth_and_depth(self) -> tuple[Pixels, Floats]:
        light, depth = self.best_light(), pinhole(self.layers)[1]
        depth = self._resample(depth, np.eye(2, 3), cv2.INTER_NEAREST).clip(0, 1)
        depth = (1 - depth if self.camera.far_first else depth) * (len(self) - 1)
        return develop(self._on_sensor(light, np.eye(2, 3)), self.camera), depth

    def _on_sensor(self, light: Floats, transform: Doubles, ceiling: float = 1.5) -> Floats:
        # Far enough above white that noise does not show in a blown highlight.
        light = np.minimum(soften(light, self.camera), np.float32(ceiling))
        if not self._border and self.camera.magnification == 1:
            return light
        # In linear light, cubic resampling would draw black rings around whatever is bright.
        root = self._resample(np.sqrt(light, out=light), transform, cv2.INTER_CUBIC)
        return np.square(np.maximum(root, 0, out=root), out=root)

    def _resample(self, picture: Floats, transform: Doubles, interpolation: int) -> Floats:
        to_scene = np.asarray(cv2.invertAffineTransform(transform), np.float64)
        to_scene /= self.camera.magnification
        to_scene[:, 2] += self._border + (1 / self.camera.magnification - 1) / 2
        flags = interpolation | cv2.WARP_INVERSE_MAP
        size = self.size[::-1]
        warped = cv2.warpAffine(picture, to_scene, size, None, flags, cv2.BORDER_REFLECT)
        return np.asarray(warped, np.float32)

    def _border_seen(self) -> int:
        """How far past the truth's edges any frame looks, in pixels of the scene."""
        if not (self.camera.breathing or self.camera.shake):
            return 0
        height, width = self.size
        corners = np.array([[0, width, 0, width], [0, 0, height, height]])
        seen = np.linalg.solve(self.transforms[..., :2], corners - self.transforms[..., 2:])
        return int(np.abs(seen - corners).max() / self.camera.magnification) + 3


def simulate(
    kind: str = "random",
    *,
    seed: int = 0,
    size: int | Size | None = None,
    photos: Photos | None = None,
    **camera: Any,
) -> Simulation:
    """A stack of one of KINDS. The same arguments give the same pixels.

    `size` is a side or (height, width). Textures come from `photos`, or are made up. Any field of
    `Camera` may be given, and replaces the kind's own choice.
    """
    if kind not in KINDS:
        raise OptionError(f"kind {kind!r} is not one of {', '.join(KINDS)}")
    build, usual, usual_size = KINDS[kind]
    return Simulation(
        lambda rng, canvas: build(rng, canvas, photos),
        make_camera(usual(stream(seed, _CAMERA)), camera),
        size=usual_size if size is None else size,
        seed=seed,
        kind=kind,
    )

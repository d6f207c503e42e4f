"""The pictures that the comparison page shows for one scene, as data URIs."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

import cv2
import numpy as np
from PIL import Image

from allsharp.base.pixels import Floats, Pixels, quantise, rescale
from allsharp.evaluate import Attempt, Row, SceneResult
from allsharp.io import open_frames, profiles
from allsharp.io.metadata import Metadata
from allsharp.metrics import Picture
from allsharp.output.relief.figures import shrunk
from allsharp.tiles import Region

DIFFERENCE_GAIN = 4
_THUMBNAIL_SIDE = 440
_JPEG_QUALITY = 80  # for thumbnails, which make up most of the page
_CROP_SIDE = 64
_CROPS = 2


@dataclass(frozen=True)
class View:
    """A picture made small, and its crops at full size without loss."""

    title: str
    picture: str
    crops: list[str]


@dataclass(frozen=True)
class Panel:
    row: Row
    view: View
    decision: str
    inferred: bool
    """Whether the decision map is only a guess from the picture."""
    differences: list[str]


@dataclass(frozen=True)
class SceneFigures:
    name: str
    shape: tuple[int, int]
    source_count: int
    crops: list[Region]
    references: list[View]
    """The first source, the last, and the truth if there is one."""
    panels: list[Panel]


def draw_scene(scene: SceneResult) -> SceneFigures:
    scorer = scene.scorer
    references = [
        (PurePath(source.name).name, scorer.prepare(source))
        for source in (scene.sources[0], scene.sources[-1])
    ]
    if scorer.truth:
        references.append(("truth", scorer.truth))
    crops = _hardest_places(scene)
    metadata = source_metadata(scene)

    def panel(attempt: Attempt) -> Panel:
        grey, depth = attempt.picture.grey, attempt.depth
        chosen = _nearest_source(grey, scorer.sources)[0] if depth is None else depth
        return Panel(
            attempt.row,
            _view(attempt.row.entrant, attempt.picture, crops, metadata),
            _thumbnail(_coloured(chosen, len(scorer.sources))),
            depth is None,
            [_thumbnail(_difference(grey, other.grey)) for _, other in references],
        )

    height, width = scorer.sources[0].shape
    return SceneFigures(
        scene.name,
        (height, width),
        len(scene.sources),
        crops,
        [_view(title, picture, crops, metadata) for title, picture in references],
        [panel(attempt) for attempt in scene.attempts],
    )


def source_metadata(scene: SceneResult) -> Metadata:
    """Every picture of a scene is taken to be in the colour space of its sources."""
    return open_frames(scene.files[:1])[0].metadata() if scene.files else Metadata()


def _hardest_places(scene: SceneResult) -> list[Region]:
    """Where the results are furthest from the truth or, without one, from every source."""
    scorer = scene.scorer
    targets = [scorer.truth.grey] if scorer.truth else scorer.sources
    error = np.zeros(targets[0].shape, np.float32)
    for attempt in scene.attempts:
        distance = _nearest_source(attempt.picture.grey, targets)[1]
        error += distance / (distance.mean() + 0.1)  # or the worst method alone would choose
    height, width = error.shape
    side = min(_CROP_SIDE * max(1, min(height, width) // 1000), height, width)
    sums = cv2.blur(error, (side, side), anchor=(0, 0))[: height - side + 1, : width - side + 1]
    places = []
    for _ in range(_CROPS):
        top, left = map(int, np.unravel_index(sums.argmax(), sums.shape))
        places.append(Region(top, left, side, side))
        sums[Region(top, left, 1, 1).grown(side, within=Region(0, 0, *sums.shape)).slices] = -1
    return places


def _nearest_source(grey: Pixels, sources: Sequence[Pixels]) -> tuple[Floats, Floats]:
    """Around each pixel: the source most like `grey`, and its mean squared difference."""
    nearest = np.zeros(grey.shape, np.float32)
    least = np.full(grey.shape, np.inf, np.float32)
    for position, source in enumerate(sources):
        distance = cv2.blur(np.square(cv2.absdiff(grey, source), dtype=np.float32), (7, 7))
        nearest[distance < least] = position
        np.minimum(least, distance, out=least)
    return nearest, least


def _coloured(depth: Floats, count: int) -> Pixels:
    levels = rescale(depth, (0, count - 1), np.uint8)
    return cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_CIVIDIS), cv2.COLOR_BGR2RGB)


def _difference(grey: Pixels, other: Pixels) -> Pixels:
    return quantise(np.subtract(grey, other, dtype=np.float32) * DIFFERENCE_GAIN + 128, np.uint8)


def _view(title: str, picture: Picture, crops: list[Region], metadata: Metadata) -> View:
    icc = metadata.fitted(picture.colours.shape[2]).icc
    shown = profiles.for_screen(picture.colours, picture.span, icc)
    return View(title, _thumbnail(shown), [_uri(shown[crop.slices], "png") for crop in crops])


def _thumbnail(picture: Pixels) -> str:
    return _uri(shrunk(picture, _THUMBNAIL_SIDE), "jpeg")


def _uri(picture: Pixels, kind: str) -> str:
    file = io.BytesIO()
    image = Image.fromarray(picture[..., 0] if picture.shape[2:] == (1,) else picture)
    image.save(file, kind, quality=_JPEG_QUALITY)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"

"""A pyramid blend that also keeps what the default method's network needs to know of the frames."""

import numpy as np

from allsharp.base.jit import kernel
from allsharp.base.pixels import Floats, Pixels
from allsharp.fusion.aligned import AlignedStack
from allsharp.fusion.methods import bands
from allsharp.fusion.methods.blend import Blend, PictureMean, enlarged, untiled
from allsharp.networks.restorer_inputs import Evidence
from allsharp.tiles import Region

_ENVELOPE_WHITE = 2**13  # leaves room for values four times the greatest that the survey saw
_STRIP = 64


def restored_level(detail: int) -> int:
    """The level that holds the finest real detail. Finer ones are left as the pyramid made them."""
    return {1: 0, 2: 1, 4: 1, 8: 2}[detail]


def bytes_per_pixel(channels: int, level: int) -> float:
    """The envelope, and two means at half its size."""
    return float((4 * channels + 2 * (channels + 1)) / 4**level)


class Summaries:
    def __init__(self, stack: AlignedStack, level: int) -> None:
        self.level = level
        self.blend = blend = Blend(stack, peak_level=level + 1)
        self.span = (stack.white - stack.black) * blend.unit
        reach = max(stack.white, -stack.black) * blend.unit
        self.envelope_step = float(2 ** np.ceil(np.log2(reach)) / _ENVELOPE_WHITE)
        kept = blend.levels[level]
        shape = *kept.sums.shape[:2], 2 * stack.colours, bands.TILE_WIDTH
        blend.levels[level] = self._kept = kept._replace(
            envelope=np.full(shape, -bands.ENVELOPE_LIMIT, np.int16),
            envelope_scale=1 / self.envelope_step,
        )
        self._sharpest, self._mean = PictureMean(kept, kept.floor), PictureMean(kept, np.inf)
        blend.means += [(level + 1, self._sharpest), (level + 1, self._mean)]

    def envelope(self, region: Region) -> Pixels:
        """(2, colours, H, W), in steps: the frames' least value, negated, and their greatest."""
        return untiled(self._kept.envelope, region).reshape(2, -1, *region.shape)

    def evidence(self, coarse: Floats, region: Region) -> tuple[Floats, Evidence]:
        """The pyramid's planes of a region, and the evidence there. `coarse` is the level above."""
        blend, half, colours = self.blend, region.reduced(2), self._kept.colours
        picture = np.empty((blend.stack.channels, *region.shape), np.float32)
        evidence = Evidence(colours, *half.shape)
        scale = np.float32(1 / self.span)
        for strip in region.strips(_STRIP):  # so that the steps between stay in the cache
            within = strip.moved(-region.top, -region.left)
            band, planes = blend.band(self.level, strip), picture[:, within.top : within.bottom]
            np.add(band, enlarged(coarse, strip), out=planes)
            envelope = np.ascontiguousarray(self.envelope(strip))
            _fill_phases(
                envelope, self.envelope_step, picture, band, scale, within.top, evidence.fine
            )
        small = coarse[:colours, *half.slices]
        np.subtract(self._sharpest.planes(half)[:colours], small, out=evidence.half[0])
        np.subtract(self._mean.planes(half)[:colours], small, out=evidence.half[1])
        evidence.half[2] = blend.band(self.level + 1, half)[:colours]
        evidence.half[...] *= scale
        energy, position = blend.peak.best[half.slices], blend.peak.position[half.slices]
        evidence.context[0] = ((small.mean(axis=0) - blend.stack.black * blend.unit) * scale).clip(
            0, 1
        )
        evidence.context[1] = np.log(energy + 1) / 10
        evidence.context[2] = position / max(len(blend.stack) - 1, 1)
        return picture, evidence


@kernel
def _fill_phases(
    envelope: Pixels,
    step: float,
    picture: Floats,
    band: Floats,
    scale: np.float32,
    top: int,
    fine: Floats,
) -> None:
    """`envelope` and `band` are the rows of `picture` from `top` on. Odd sides are padded."""
    _, colours, height, width = envelope.shape
    size = np.float32(step)
    for c in range(colours):
        for y in range(height + height % 2):
            row = min(y, height - 1)
            low, high, values, bands = (
                envelope[0, c, row],
                envelope[1, c, row],
                picture[c, top + row],
                band[c, row],
            )
            for side in range(2):
                phase, half_row, count = 2 * (y % 2) + side, (top + y) // 2, (width + 1 - side) // 2
                below, above, detail = (
                    fine[0, c, phase, half_row],
                    fine[1, c, phase, half_row],
                    fine[2, c, phase, half_row],
                )
                for i in range(count):
                    x = np.uintp(2 * i + side)
                    below[i] = (-size * np.float32(low[x]) - values[x]) * scale
                    above[i] = (size * np.float32(high[x]) - values[x]) * scale
                    detail[i] = bands[x] * scale
                if side and width % 2:
                    for kind in range(3):
                        fine[kind, c, phase, half_row, count] = fine[
                            kind, c, phase - 1, half_row, count
                        ]

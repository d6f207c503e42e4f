"""What registered frames need beyond a transform and a gain. Each step gives a new `Pass`."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Pixels
from allsharp.base.progress import Progress
from allsharp.base.workers import Workers
from allsharp.survey.align import geometry, grids
from allsharp.survey.align.sensor import Blemishes, Points
from allsharp.survey.align.treatment import Treatment
from allsharp.survey.passes import Pass, names
from allsharp.survey.sampling import one_sensor
from allsharp.survey.screen import dust, hot_pixels
from allsharp.survey.screen.noise import noise_ratios
from allsharp.survey.screen.pattern import overlay
from allsharp.survey.screen.signal import Signal

_FLICKER = 1.03
_MORE_BLOWN, _GLINTS = 2.0, 0.002  # times the usual share of white; a share of the picture
_MOST_RESTLESS = 0.25
_SMALLEST_SIDE = 64  # pixels at reduced size, in which to follow anything
_SMEAR = 1.0  # pixels at reduced size


def with_light(done: Pass) -> Pass:
    """Tells of uneven exposure, and marks the frames that clip more than the others."""
    alignment, blown = done.alignment, done.linker.blown
    logs = np.abs(np.log(alignment.gains)).max(axis=1)
    for place, own in alignment.treatments.items():
        logs[place] += 0 if own.shading is None else np.abs(np.log(own.shading)).max()
    uneven = np.flatnonzero(logs > np.log(_FLICKER)).tolist()
    if uneven and done.linker.options.screen == "on":
        text = f"exposure was evened out, by up to {np.exp(logs.max()):.2f}x"
        done = done.noted("exposure", f"{text}: {names(done.linker.frames, uneven)}", uneven)
    most = _MORE_BLOWN * np.median(list(blown.values())) + _GLINTS
    return done.treated({place: True for place in uneven if blown[place] > most}, "overexposed")


def with_noise(done: Pass) -> Pass:
    if not (done.evidence and (noisy := noise_ratios(done.evidence.detail))):
        return done
    text = f"extra noise was not taken for detail: {names(done.linker.frames, list(noisy))}"
    return done.noted("noise", text, noisy).treated(noisy, "noise")


def with_motion(done: Pass, workers: Workers, progress: Progress | None) -> tuple[Pass, Pixels]:
    """Also gives the cells of the reference in which the frames' transforms do not hold."""
    evidence, wish = done.evidence, done.linker.options.local
    zone = evidence.zone() if evidence else np.zeros((1, 1), np.float32)
    if not (done.linker.aligning and evidence) or wish == "off":
        return done, zone > 0
    too_small = min(done.linker.frames.shape) < _SMALLEST_SIDE * done.linker.scale
    if wish == "auto" and not zone.any():
        return replace(done, evidence=replace(evidence, moving=evidence.moving & False)), zone > 0
    if too_small:
        return done, zone > 0
    from allsharp.survey.motion.settling import settle

    treated = zone if wish == "auto" else np.ones_like(zone)
    fields, allowed, softened = settle(done.linker, done.alignment, treated, workers, progress)
    if fields:
        most = max(float(np.abs(shifts).max()) for shifts in fields.values())
        text = f"parts of the picture moved on their own and were followed, up to {most:.1f} px"
        done = done.noted("local", text, fields)
    text = (
        f"where things move, each place comes from one frame: {treated.mean():.0%} of the picture"
    )
    done = replace(done, evidence=replace(evidence, moving=evidence.moving & softened))
    return done.noted("moving", text).but(fields=fields).treated(allowed, "allowed"), zone > 0


def shows_sensor(done: Pass) -> bool:
    """Whether the subject moves past the sensor, and the transforms say well enough how."""
    if done.alignment.model == "none" or not one_sensor(done.linker.frames):
        return False
    return done.evidence is not None and float(done.evidence.zone().mean()) <= _MOST_RESTLESS


def with_sensor(
    done: Pass, restless: Pixels, drawn: Pixels, suspects: Points, signal: Signal, workers: Workers
) -> Pass:
    """Deals with hot pixels and dust, except where it is `restless` or `drawn` on."""
    linker, alignment = done.linker, done.alignment
    unknown = cv2.resize(np.asarray(restless, np.uint8), done.greys[0].shape[::-1]) > 0
    unknown |= drawn
    matrices = alignment.matrices[sorted(linker.greys)]

    def is_known(points: Pixels) -> Pixels:
        rows, columns = np.minimum(points // linker.scale, np.subtract(unknown.shape, 1)).T
        return np.asarray(~unknown[rows, columns])

    found = dust.shadows(done.greys, matrices, linker.scale, workers)
    shadows = tuple(shadow for shadow in found if is_known(np.array(shadow.region[:2])))
    if shadows:
        done = done.noted("dust", f"shadows of dust on the sensor were lifted: {len(shadows)}")
    blemishes, suspects = Blemishes(dust=shadows), suspects[is_known(suspects)]
    if len(suspects):

        def read(place: int) -> Pixels:
            return linker.correction.read(linker.frames, place)[..., : linker.frames.colours]

        count = len(linker.frames)
        readers = [partial(read, place) for place in (0, count // 2, count - 1)]
        moves = _travel(matrices, suspects)
        pixels, specks = hot_pixels.confirm(suspects, readers, moves, signal, workers)
        if specks:
            done = done.noted("hot pixels", f"hot pixels were filled in: {specks}")
            blemishes = replace(blemishes, hot_pixels=pixels)
    return done.but(blemishes=blemishes)


def drawn_on(done: Pass) -> Pixels:
    """At reduced size, a mask of any overlay that the subject moves past."""
    linker, alignment = done.linker, done.alignment
    if alignment.model == "none" or not one_sensor(linker.frames):
        return np.zeros((1, 1), bool)
    mask = overlay([grey * linker.sketches[place].mean for place, grey in linker.greys.items()])
    matrices = np.array([geometry.rescaled(m, 1 / linker.scale) for m in alignment.matrices])
    points = np.argwhere(mask)
    mask[*points.T] = _travel(matrices, points) > _SMEAR
    return mask


def with_overlay(done: Pass, mask: Pixels) -> Pass:
    """It comes from the reference frame alone, or it would smear as the subject moves."""
    alignment = done.alignment
    matrices = [geometry.rescaled(matrix, 1 / done.linker.scale) for matrix in alignment.matrices]
    allowed, flags = {}, cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    for place, matrix in enumerate(matrices):
        own = (
            cv2.warpPerspective(np.asarray(mask, np.uint8), matrix, mask.shape[::-1], flags=flags)
            > 0
        )
        earlier = alignment.treatments.get(place, Treatment()).allowed
        free = True if earlier is None else grids.resized(earlier, mask.shape) > 0.24
        allowed[place] = free | mask if place == alignment.reference else free & ~mask & ~own
    text = "an overlay, such as a scale bar, is on every frame, and was taken from one"
    return done.noted("overlay", text).treated(allowed, "allowed")


def _travel(matrices: Doubles, points: Pixels) -> Doubles:
    """About how far the subject moves past each point (row, column), over these frames."""
    places = np.array([geometry.apply(m, points[:, ::-1].astype(float)) for m in matrices])
    return np.asarray(np.hypot(*np.ptp(places, axis=0).T))

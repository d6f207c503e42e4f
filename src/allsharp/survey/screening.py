"""Registration that looks at what it finds, and starts again if the frames need sorting out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePath
from typing import Any

import cv2
import numpy as np

from allsharp.base.pixels import Doubles, Floats, Pixels
from allsharp.base.progress import Progress
from allsharp.base.workers import Workers
from allsharp.errors import OptionError
from allsharp.io.frames import Frames
from allsharp.options import Options
from allsharp.survey.align import geometry, grids, pair
from allsharp.survey.align.alignment import Action, Alignment
from allsharp.survey.align.sensor import Blemishes, Points
from allsharp.survey.align.treatment import Treatment
from allsharp.survey.evidence import Evidence
from allsharp.survey.linking import Linker, Step, usual_white
from allsharp.survey.sampling import one_sensor, sample
from allsharp.survey.screen import dust, hot_pixels, strays
from allsharp.survey.screen.correction import Correction
from allsharp.survey.screen.noise import noise_ratios
from allsharp.survey.screen.order import focus_order
from allsharp.survey.screen.pattern import fixed_pattern, overlay
from allsharp.survey.screen.signal import Signal
from allsharp.tiles import Region

_FLICKER = 1.03
_SWAYED = 0.2  # pixels at reduced size
_MOST_NAMED = 6
_MORE_BLOWN, _SPECKS = 2.0, 0.002  # times the usual share of white; a share that glints make
_TRAIL = 1.0  # pixels at reduced size


@dataclass(frozen=True)
class _Pass:
    """A registration of the frames at the positions `order`, which it counts from 0."""

    order: list[int]
    linker: Linker
    steps: list[Step]
    alignment: Alignment
    evidence: Evidence | None

    def but(self, **changes: Any) -> "_Pass":
        return replace(self, alignment=replace(self.alignment, **changes))

    def treated(self, values: Mapping[int, Any], name: str) -> "_Pass":
        return replace(self, alignment=self.alignment.treated(values, name))


@dataclass(frozen=True)
class Registration:
    frames: Frames
    options: Options
    correction: Correction
    workers: Workers
    progress: Progress | None
    _actions: list[Action] = field(default_factory=list, init=False)

    def run(self) -> tuple[Alignment, Signal, Evidence | None]:
        done = self._pass(list(range(len(self.frames))))
        screening = self.options.screen == "on"
        corrections = self._without_strays, self._within_borders, self._in_order, self._past_pattern
        for correct in corrections if screening else ():
            done = correct(done) if done.steps else done
        sharpest = done.evidence and done.evidence.sharpest(done.alignment)
        specks = screening and done.alignment.model != "none"
        signal, suspects = sample(
            done.linker.frames, self.correction, self.workers, specks=specks, sharpest=sharpest
        )
        if done.steps:
            done = self._with_motion(self._with_light(done))
        if screening and done.steps:
            blemishes = self._blemishes(done, suspects, signal)
            done = self._with_overlay(done.but(blemishes=blemishes))
        return self._for_all_frames(done.but(signal=signal)), signal, done.evidence

    def _pass(self, order: list[int], ignored: Pixels | None = None) -> _Pass:
        frames, options = self.frames.take(order), self.options
        screening = options.screen == "on"
        looks = len(order) > 1 and (
            options.align != "none" or screening or options.exposure != "none"
        )
        white = usual_white(frames, self.correction) if looks else 1.0
        reference = len(order) // 2 if options.reference is None else order.index(options.reference)
        linker = Linker(frames, options, white, self.correction, reference, ignored)
        if not looks:
            return _Pass(order, linker, [], linker.unmoved(), None)
        steps = linker.steps(self.workers, self.progress)
        alignment = linker.chained(steps)
        if any(action.kind == "borders" for action in self._actions):
            valid = {i: Region(*(n * linker.scale for n in r)) for i, r in linker.insides.items()}
            alignment = alignment.treated(valid, "valid")
        evidence = (
            Evidence.gather(linker, steps, alignment) if linker.aligning or screening else None
        )
        return _Pass(order, linker, steps, alignment, evidence)

    def _without_strays(self, done: _Pass) -> _Pass:
        sketches = [done.linker.sketches[index] for index in done.order]
        matched = [(s.parent, i) for i, s in enumerate(done.steps, 1) if s.link.score > pair.GOOD]
        black = strays.black(sketches)
        reasons = dict.fromkeys(black, ("black", "is black"))
        for index in strays.unrelated(sketches, matched, black):
            reasons[index] = "unrelated", "shows something other than the rest"
        assert done.evidence
        for index in strays.composite(done.evidence.detail) if not reasons else ():
            reasons[index] = "composite", "is sharp throughout, like a camera's own composite"
        for index, (kind, reason) in sorted(reasons.items()):
            problem = f"{self.frames[index].name}: {reason}"
            if index == self.options.reference:
                raise OptionError(f"{problem}; choose another reference or pass --screen off")
            self._actions.append(Action(kind, (index,), f"{problem}, so it was left out"))
        return self._pass([i for i in done.order if i not in reasons]) if reasons else done

    def _within_borders(self, done: _Pass) -> _Pass:
        """Borders that are the same in all frames do no harm."""
        linker, frames = done.linker, done.linker.frames
        height, width = (side // linker.scale for side in frames.shape)
        insides = {linker.insides.get(place) for place in range(len(frames))}
        if len(insides) == 1 or 2 * len(linker.insides) < len(frames) - 1 or not one_sensor(frames):
            return done
        mask = np.zeros((height, width), np.uint8)
        for inside in linker.insides.values():
            mask |= cv2.rectangle(
                np.ones_like(mask), inside[1::-1] + inside[:1:-1], (0,), cv2.FILLED
            )
        self._actions.append(Action("borders", (), "the frames' black borders were left out"))
        return self._pass(done.order, mask)

    def _in_order(self, done: _Pass) -> _Pass:
        assert done.evidence
        detail = done.evidence.detail[..., :2].astype(np.float32).sum(axis=3)
        order = [done.order[place] for place in focus_order(detail.reshape(len(detail), -1))]
        if order == done.order:
            return done
        text = f"the frames were out of focus order, and were sorted: {self._names(order)}"
        self._actions.append(Action("order", tuple(order), text))
        return self._pass(order, done.linker.ignored)

    def _past_pattern(self, done: _Pass) -> _Pass:
        """If masking what is the same in all frames shows another motion, that is the subject's."""
        linker = done.linker
        if not (linker.aligning and one_sensor(linker.frames)):
            return done
        mask = fixed_pattern(_greys(linker), self.workers)
        if mask is None:
            return done
        masked, points = (
            replace(linker, ignored=mask),
            np.argwhere(mask[::8, ::8] == 0)[:, ::-1].astype(np.float64) * 8,
        )

        def sway(index: int) -> float:
            step = done.steps[index - 1]
            link = masked.step(step.parent, masked.look(step.parent), masked.look(index)).link
            new, old = (
                geometry.apply(one.matrix("similarity"), points) for one in (link, step.link)
            )
            return float(np.hypot(*(new - old).T).mean()) if link.score > pair.GOOD else 0.0

        probes = sorted({max(len(done.steps) * sixth // 6, 1) for sixth in (1, 3, 5)})
        if len(points) and np.mean(self.workers.map(sway, probes)) > _SWAYED:
            text = "dust or a field stop is the same in every frame, so the alignment ignored it"
            self._actions.append(Action("pattern", (), text))
            done = self._pass(done.order, mask if linker.ignored is None else mask | linker.ignored)
        if done.alignment.model == "none" or not done.evidence:
            return done
        return replace(done, evidence=done.evidence.ignoring(mask, done.alignment))

    def _with_light(self, done: _Pass) -> _Pass:
        """Notes what evening out the exposure did, and finds the frames that differ in other ways."""
        alignment, blown = done.alignment, done.linker.blown
        logs = np.abs(np.log(alignment.gains)).max(axis=1)
        for place, own in alignment.treatments.items():
            logs[place] += 0 if own.shading is None else np.abs(np.log(own.shading)).max()
        if (uneven := np.flatnonzero(logs > np.log(_FLICKER))).size and self.options.screen == "on":
            self._note(
                "exposure",
                uneven,
                done,
                f"exposure was evened out, by up to {np.exp(logs.max()):.2f}x",
            )
        most = _MORE_BLOWN * np.median(list(blown.values())) + _SPECKS
        dimmed = np.flatnonzero(alignment.gains.min(axis=1) < 1).tolist()
        done = done.treated({place: True for place in dimmed if blown[place] > most}, "overexposed")
        if (
            self.options.screen == "on"
            and done.evidence
            and (noisy := noise_ratios(done.evidence.detail))
        ):
            self._note("noise", noisy, done, "extra noise was not taken for detail")
            done = done.treated(noisy, "noise")
        return done

    def _note(self, kind: str, places: Iterable[int], done: _Pass, text: str) -> None:
        indices = [done.order[place] for place in places]
        self._actions.append(Action(kind, tuple(indices), f"{text}: {self._names(indices)}"))

    def _with_overlay(self, done: _Pass) -> _Pass:
        """It comes from the reference frame alone, or it would smear as the subject moves."""
        linker, alignment = done.linker, done.alignment
        if alignment.model == "none" or not one_sensor(linker.frames):
            return done
        mask = overlay([grey * linker.sketches[index].mean for index, grey in linker.greys.items()])
        matrices = np.array([geometry.rescaled(m, 1 / linker.scale) for m in alignment.matrices])
        points = np.argwhere(mask)
        mask[*points.T] = _travel(matrices, points[:, ::-1].astype(float)) > _TRAIL
        if not mask.any():
            return done
        allowed = {}
        for place, matrix in enumerate(matrices):
            flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
            own = cv2.warpPerspective(np.uint8(mask), matrix, mask.shape[::-1], flags=flags)
            earlier = alignment.treatments.get(place, Treatment()).allowed
            free = True if earlier is None else grids.resized(earlier, mask.shape) > 0.24
            allowed[place] = (
                free | mask if place == alignment.reference else free & ~mask & (own == 0)
            )
        text = "an overlay, such as a scale bar, is on every frame, and was taken from one"
        self._actions.append(Action("overlay", (), text))
        return done.treated(allowed, "allowed")

    def _blemishes(self, done: _Pass, suspects: Points, signal: Signal) -> Blemishes:
        linker, frames = done.linker, done.linker.frames
        if done.alignment.model == "none" or not one_sensor(frames):
            return Blemishes()  # nothing moves, so nothing leaves a trail or can be told apart
        matrices = done.alignment.matrices[sorted(linker.greys)]
        found = Blemishes(dust=dust.shadows(_greys(linker), matrices, linker.scale, self.workers))
        if found.dust:
            text = f"shadows of dust on the sensor were lifted: {len(found.dust)}"
            self._actions.append(Action("dust", (), text))
        if len(suspects):

            def read(index: int) -> Pixels:
                return self.correction.read(frames, index)[..., : frames.colours]

            readers = [partial(read, index) for index in (0, len(frames) // 2, len(frames) - 1)]
            moves = _travel(matrices, suspects[:, ::-1].astype(float))
            pixels, count = hot_pixels.confirm(suspects, readers, moves, signal)
            if count:
                self._actions.append(
                    Action("hot pixels", (), f"hot pixels were filled in: {count}")
                )
                found = replace(found, hot_pixels=pixels)
        return found

    def _with_motion(self, done: _Pass) -> _Pass:
        evidence, wish = done.evidence, self.options.local
        if not (done.linker.aligning and evidence) or wish == "off":
            return done
        if wish == "auto" and not evidence.moving.any():
            return done
        from allsharp.survey.motion.settling import settle

        zone = evidence.zone() if wish == "auto" else np.ones_like(evidence.unrest)
        fields, allowed, softened = settle(
            done.linker, done.alignment, zone, self.workers, self.progress
        )
        if fields:
            most = max(float(np.abs(shifts).max()) for shifts in fields.values())
            text = f"parts of the picture moved on their own and were followed, up to {most:.1f} px"
            self._actions.append(Action("local", tuple(done.order[p] for p in fields), text))
        text = f"where things move, each place was taken from one frame: {zone.mean():.0%} of the picture"
        self._actions.append(Action("moving", (), text))
        done = replace(done, evidence=replace(evidence, moving=evidence.moving & softened))
        return done.but(fields=fields).treated(allowed, "allowed")

    def _for_all_frames(self, done: _Pass) -> Alignment:
        """The alignment with its frames counted as they were opened."""
        count, found = len(self.frames), done.alignment
        matrices, gains = np.tile(np.eye(3), (count, 1, 1)), np.ones((count, self.frames.colours))
        matrices[done.order], gains[done.order] = found.matrices, found.gains
        scores = dict(zip(done.order, found.scores, strict=True))
        return replace(
            found,
            matrices=matrices,
            gains=gains,
            scores=tuple(map(scores.get, range(count))),
            reference=done.order[found.reference],
            order=tuple(done.order),
            fields={done.order[place]: field for place, field in found.fields.items()},
            treatments={done.order[place]: own for place, own in found.treatments.items()},
            model="translation" if found.fields and found.model == "none" else found.model,
            actions=tuple(self._actions),
        )

    def _names(self, indices: Sequence[int]) -> str:
        names = ", ".join(PurePath(self.frames[index].name).name for index in indices[:_MOST_NAMED])
        more = len(indices) - _MOST_NAMED
        return f"{names} and {more} more" if more > 0 else names


def _greys(linker: Linker) -> list[Floats]:
    return [linker.greys[index] for index in sorted(linker.greys)]


def _travel(matrices: Doubles, points: Doubles) -> Doubles:
    """About how far the subject moves past each point (x, y), over these frames."""
    places = np.array([geometry.apply(matrix, points) for matrix in matrices])
    return np.asarray(np.hypot(*np.ptp(places, axis=0).T))

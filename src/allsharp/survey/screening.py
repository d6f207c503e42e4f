"""Registration that looks at what it finds, and starts again if the frames need sorting out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePath

import numpy as np

from allsharp.base.pixels import Doubles, Floats, Pixels
from allsharp.base.progress import Progress, Stage
from allsharp.base.workers import Workers
from allsharp.errors import OptionError
from allsharp.io.frames import Frames
from allsharp.options import Options
from allsharp.survey.align import geometry, local, pair
from allsharp.survey.align.alignment import Action, Alignment
from allsharp.survey.align.sensor import Blemishes, Points
from allsharp.survey.evidence import Evidence
from allsharp.survey.linking import Linker, Step
from allsharp.survey.sampling import one_sensor, sample
from allsharp.survey.screen import dust, hot_pixels, strays
from allsharp.survey.screen.correction import Correction
from allsharp.survey.screen.order import focus_order
from allsharp.survey.screen.pattern import fixed_pattern
from allsharp.survey.screen.signal import Signal

_FLICKER = 1.03
_SWAYED = 0.2  # pixels at reduced size
_MOST_NAMED = 6


@dataclass(frozen=True)
class _Pass:
    """A registration of the frames at the positions `order`, which it counts from 0."""

    order: list[int]
    linker: Linker
    suspects: Points
    steps: list[Step]
    alignment: Alignment
    evidence: Evidence | None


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
        if self.options.screen == "on" and done.steps:
            for correct in (self._without_strays, self._in_order, self._past_pattern):
                done = correct(done) if done.steps else done
            self._note_flicker(done)
            done = replace(done, alignment=replace(done.alignment, blemishes=self._blemishes(done)))
        return self._for_all_frames(done, self._fields(done)), done.linker.signal, done.evidence

    def _pass(self, order: list[int], ignored: Pixels | None = None) -> _Pass:
        frames, options = self.frames.take(order), self.options
        screening = options.screen == "on"
        specks = screening and options.align != "none"
        signal, suspects = sample(frames, self.correction, self.workers, specks=specks)
        reference = len(order) // 2 if options.reference is None else order.index(options.reference)
        linker = Linker(frames, options, signal, self.correction, reference, ignored)
        if len(order) == 1 or not (linker.aligning or screening or options.exposure != "none"):
            return _Pass(order, linker, suspects, [], linker.unmoved(), None)
        steps = linker.steps(self.workers, self.progress)
        alignment = linker.chained(steps)
        evidence = (
            Evidence.gather(linker, steps, alignment) if linker.aligning or screening else None
        )
        return _Pass(order, linker, suspects, steps, alignment, evidence)

    def _without_strays(self, done: _Pass) -> _Pass:
        sketches = [done.linker.sketches[index] for index in done.order]
        matched = [(s.parent, i) for i, s in enumerate(done.steps, 1) if s.link.score > pair.GOOD]
        black = strays.black(sketches)
        reasons = dict.fromkeys(black, ("black", "is black"))
        for index in strays.unrelated(sketches, matched, black):
            reasons[index] = "unrelated", "shows something other than the rest"
        for index, (kind, reason) in sorted(reasons.items()):
            problem = f"{self.frames[index].name}: {reason}"
            if index == self.options.reference:
                raise OptionError(f"{problem}; choose another reference or pass --screen off")
            self._actions.append(Action(kind, (index,), f"{problem}, so it was left out"))
        return self._pass([i for i in done.order if i not in reasons]) if reasons else done

    def _in_order(self, done: _Pass) -> _Pass:
        assert done.evidence
        detail = done.evidence.detail[..., :2].astype(np.float32).sum(axis=3)
        order = [done.order[place] for place in focus_order(detail.reshape(len(detail), -1))]
        if order == done.order:
            return done
        text = f"the frames were out of focus order, and were sorted: {self._names(order)}"
        self._actions.append(Action("order", tuple(order), text))
        return self._pass(order)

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
            done = self._pass(done.order, mask)
        if done.alignment.model == "none" or not done.evidence:
            return done
        return replace(done, evidence=done.evidence.ignoring(mask, done.alignment))

    def _note_flicker(self, done: _Pass) -> None:
        sizes = np.exp(np.abs(np.log(done.alignment.gains)).max(axis=1))
        if uneven := [done.order[place] for place in np.flatnonzero(sizes > _FLICKER)]:
            text = f"exposure was evened out, by up to {sizes.max():.2f}x: {self._names(uneven)}"
            self._actions.append(Action("exposure", tuple(uneven), text))

    def _blemishes(self, done: _Pass) -> Blemishes:
        linker, frames = done.linker, done.linker.frames
        if done.alignment.model == "none" or not one_sensor(frames):
            return Blemishes()  # nothing moves, so nothing leaves a trail or can be told apart
        matrices = done.alignment.matrices[sorted(linker.greys)]
        found = Blemishes(dust=dust.shadows(_greys(linker), matrices, linker.scale, self.workers))
        if found.dust:
            text = f"shadows of dust on the sensor were lifted: {len(found.dust)}"
            self._actions.append(Action("dust", (), text))
        if len(done.suspects):

            def read(index: int) -> Pixels:
                return self.correction.read(frames, index)[..., : frames.colours]

            readers = [partial(read, index) for index in (0, len(frames) // 2, len(frames) - 1)]
            moves = _travel(matrices, done.suspects[:, ::-1].astype(float))
            pixels, count = hot_pixels.confirm(done.suspects, readers, moves, linker.signal)
            if count:
                self._actions.append(
                    Action("hot pixels", (), f"hot pixels were filled in: {count}")
                )
                found = replace(found, hot_pixels=pixels)
        return found

    def _fields(self, done: _Pass) -> dict[int, Floats]:
        """Local shifts, followed outwards from the reference frame."""
        linker, wish = done.linker, self.options.local
        if not (linker.aligning and done.evidence) or wish == "off":
            return {}
        if wish == "auto" and not done.evidence.moving.any():
            return {}
        stage, fields = Stage(self.progress, "refining", len(done.order) + 1), {}
        scale, middle = linker.scale, linker.reference
        shape = done.alignment.shape[0] // scale, done.alignment.shape[1] // scale
        for places in (range(middle, len(done.order)), range(middle, -1, -1)):
            views = (look.view for look in self.workers.stream(linker.look, places, ahead=1))
            matrices = (geometry.rescaled(done.alignment.matrices[p], 1 / scale) for p in places)
            followed = local.follow(filter(None, views), matrices, shape)
            for place, shifts in zip(places, followed, strict=True):
                if shifts.any():  # rounded as a saved alignment will have them
                    fields[done.order[place]] = (shifts * scale).astype("f2").astype(np.float32)
                stage.advance()
        if fields:
            most = max(float(np.abs(shifts).max()) for shifts in fields.values())
            text = f"parts of the picture moved on their own and were followed, up to {most:.1f} px"
            self._actions.append(Action("local", tuple(sorted(fields)), text))
        return fields

    def _for_all_frames(self, done: _Pass, fields: dict[int, Floats]) -> Alignment:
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
            fields=fields,
            model="translation" if fields and found.model == "none" else found.model,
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

"""Registration that looks at what it finds, and starts again if the frames need sorting out."""

from dataclasses import dataclass, field, replace

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.base.progress import Progress
from allsharp.base.workers import Workers
from allsharp.errors import OptionError
from allsharp.io.frames import Frames
from allsharp.options import Options
from allsharp.survey import treating
from allsharp.survey.align import geometry, pair
from allsharp.survey.align.alignment import Action, Alignment
from allsharp.survey.evidence import Evidence
from allsharp.survey.linking import Linker, usual_white
from allsharp.survey.passes import Pass, names
from allsharp.survey.sampling import one_sensor, sample
from allsharp.survey.screen import strays
from allsharp.survey.screen.correction import Correction
from allsharp.survey.screen.order import MOST_FRAMES, focus_order
from allsharp.survey.screen.pattern import fixed_pattern
from allsharp.survey.screen.signal import Signal
from allsharp.tiles import Region

_LARGE_CELLS = 4  # of the evidence, over which a sign of motion can spread
_SWAYED = 0.2  # pixels at reduced size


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
        sharpest = done.evidence.sharpest(done.alignment) if done.evidence else None
        drawn = treating.drawn_on(done) if screening and done.steps else np.zeros((1, 1), bool)
        if done.evidence and drawn.any():
            done = replace(
                done, evidence=done.evidence.ignoring(drawn, done.alignment, reach=_LARGE_CELLS)
            )
        specks = screening and treating.shows_sensor(done)
        signal, suspects = sample(
            done.linker.frames, self.correction, self.workers, specks=specks, sharpest=sharpest
        )
        if done.steps:
            done = treating.with_light(treating.with_noise(done) if screening else done)
            done, restless = treating.with_motion(done, self.workers, self.progress)
            done = treating.with_overlay(done, drawn) if drawn.any() else done
            if specks:
                done = treating.with_sensor(done, restless, drawn, suspects, signal, self.workers)
        return self._for_all_frames(done.but(signal=signal)), signal, done.evidence

    def _pass(self, order: list[int], ignored: Pixels | None = None) -> Pass:
        frames, options = self.frames.take(order), self.options
        screening = options.screen == "on"
        looks = len(order) > 1 and (
            options.align != "none" or screening or options.exposure != "none"
        )
        white = usual_white(frames, self.correction) if looks else 1.0
        reference = len(order) // 2 if options.reference is None else order.index(options.reference)
        bordered = any(action.kind == "borders" for action in self._actions)
        linker = Linker(frames, options, white, self.correction, reference, ignored, bordered)
        if not looks:
            return Pass(order, linker, [], linker.unmoved(), None)
        steps = linker.steps(self.workers, self.progress)
        alignment = linker.chained(steps)
        if bordered:
            valid = {i: Region(*(n * linker.scale for n in r)) for i, r in linker.insides.items()}
            alignment = alignment.treated(valid, "valid")
        evidence = (
            Evidence.gather(linker, steps, alignment) if linker.aligning or screening else None
        )
        return Pass(order, linker, steps, alignment, evidence)

    def _without_strays(self, done: Pass) -> Pass:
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

    def _within_borders(self, done: Pass) -> Pass:
        """Borders that are the same in all frames do no harm."""
        linker, frames = done.linker, done.linker.frames
        height, width = (side // linker.scale for side in frames.shape)
        insides = {linker.insides.get(place) for place in range(len(frames))}
        if len(insides) == 1 or 2 * len(linker.insides) < len(frames) - 1 or not one_sensor(frames):
            return done
        clear = Region(0, 0, height, width)
        for inside in linker.insides.values():
            clear = clear.grown(0, within=inside)
        mask = np.ones((height, width), np.uint8)
        mask[clear.slices] = 0
        self._actions.append(Action("borders", (), "the frames' black borders were left out"))
        return self._pass(done.order, mask)

    def _in_order(self, done: Pass) -> Pass:
        assert done.evidence
        if len(done.order) > MOST_FRAMES:
            text = f"over {MOST_FRAMES:,} frames are not sorted, so name them in focus order"
            self._actions.append(Action("unsorted", (), text))
        detail = done.evidence.detail[..., :2].astype(np.float32).sum(axis=3)
        order = [done.order[place] for place in focus_order(detail.reshape(len(detail), -1))]
        if order == done.order:
            return done
        text = f"the frames were out of focus order, and were sorted: {names(self.frames, order)}"
        self._actions.append(Action("order", tuple(order), text))
        return self._pass(order, done.linker.ignored)

    def _past_pattern(self, done: Pass) -> Pass:
        """If masking what is the same in all frames shows another motion, that is the subject's."""
        linker = done.linker
        if not (linker.aligning and one_sensor(linker.frames)):
            return done
        mask = fixed_pattern(done.greys, self.workers)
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

    def _for_all_frames(self, done: Pass) -> Alignment:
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
            actions=(*self._actions, *found.actions),
        )

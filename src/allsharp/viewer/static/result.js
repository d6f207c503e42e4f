// The result and its overlay. After a stroke, only the tiles that it touched are fetched again.

import { $ } from "./dom.js";
import { Layer, tiles } from "./layer.js";
import { state, update, watch } from "./store.js";
import { viewer } from "./view.js";

const picture = new Layer(viewer, { coarseToo: true });
const overlay = new Layer(viewer, { isBase: false });
let strokes = []; // each is [hash, top, left, height, width]
let changes = [];
let loading = Promise.resolve();

const meet = ([top, left, height, width], [otherTop, otherLeft, otherHeight, otherWidth]) =>
  top < otherTop + otherHeight && otherTop < top + height && left < otherLeft + otherWidth && otherLeft < left + width;

/** Resolves once the screen shows every stroke that the server has told of. */
export async function caughtUp() {
  while (!(await loading));
}

function noteChanges(now) {
  let common = 0;
  while (common < now.length && String(now[common]) === String(strokes[common])) common++;
  changes = [...changes, ...[...strokes.slice(common), ...now.slice(common)].map((stroke) => stroke.slice(1))];
  strokes = now;
}

watch(
  ({ result, stack }) => [result?.name, stack?.strokes.length, result?.look.name, stack?.strokes.at(-1)],
  async (name, count, look) => {
    noteChanges(state.stack?.strokes ?? []);
    const known = changes;
    const revision = (box) => known.findLastIndex((change) => meet(box, change));
    loading = picture.show(name ? tiles(state.result, "result", revision) : null);
    if (!(await loading)) return;
    update({ shown: name ?? null });
    Object.assign($("#stage").dataset, { result: name ?? "", strokes: name ? count : "", look });
  },
);

watch(
  ({ result, overlay }) => [result?.name, overlay],
  async (name, map) => {
    if (await overlay.show(name && map ? tiles(state.result, map) : null)) $("#stage").dataset.overlay = map;
  },
);
watch(
  ({ opacity }) => [opacity],
  (opacity) => (overlay.opacity = opacity / 100),
);

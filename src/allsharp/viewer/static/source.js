// The source: which picture it is, loading it, and showing it beside or instead of the result.

import { act, request } from "./api.js";
import { $, clamp } from "./dom.js";
import { Layer, tiles } from "./layer.js";
import { complain, dismissProblem, say } from "./message.js";
import { titleOf } from "./options.js";
import { state, update, watch } from "./store.js";
import { placeOf, sourceViewer, toPicture } from "./view.js";

const DOUBTFUL = 0.3;
const layer = new Layer(sourceViewer);
const overlay = new Layer(sourceViewer, { isBase: false });

export const frameName = (index) => state.stack?.frames.find((frame) => frame.index === index)?.name ?? "";

/** As the server knows it. */
export function sourceName() {
  if (state.tool === "eraser") return "original";
  const details = { frame: [state.frame], slab: state.slab, method: [state.otherMethod], original: [] };
  return [state.kind, ...details[state.kind]].join("-");
}

function sourceLabel() {
  if (sourceName() === "original") return "Before retouching";
  if (state.kind === "frame") return frameName(state.frame);
  return state.kind === "slab" ? state.slab.map(frameName).join(" – ") : `Method ${titleOf("method", state.otherMethod)}`;
}

export function sourceReady() {
  const name = sourceName();
  if (name.startsWith("frame")) return Boolean(state.result?.order.includes(state.frame));
  return name === "original" || Boolean(state.result?.ready.includes(name));
}

export function fuseSource() {
  if (state.result && !sourceReady()) act("fuse", { source: sourceName() });
}

/** Choose a source, and make sure that the choice can be seen. */
export function choose(changes) {
  const tool = state.tool === "eraser" ? "brush" : state.tool;
  update({ ...changes, unreadable: null, tool, wipe: state.wipe || tool === "inspect" });
}

export function stepFrame(step) {
  const { order } = state.result;
  choose({ kind: "frame", frame: order[clamp(order.indexOf(state.frame) + step, 0, order.length - 1)] });
}

export async function pickSharpest(place) {
  const [x, y] = toPicture(...place).map(Math.floor);
  const { name, width, height } = state.result;
  if (x < 0 || y < 0 || x >= width || y >= height) return;
  const found = await request(`results/${name}/sharpest/${x}/${y}`).catch(complain);
  if (!found) return;
  // The wipe comes beside the place that was clicked, which is then on the frame's side of it.
  const wipeAt = Math.max((place[0] - 100) / $("#stage").clientWidth, 0.02);
  choose({ kind: "frame", frame: found.frame, wipeAt });
  const doubt = found.confidence < DOUBTFUL ? ", though no frame is clearly sharp there" : "";
  say(`Sharpest here: ${frameName(found.frame)}${doubt}`);
}

// Stacking again keeps the source, as far as its frames are still there.
let chosenFor;
watch(
  ({ result, stack }) => [result && stack.name, result?.order],
  (name, order) => {
    if (!name) return;
    const at = (share) => order[Math.round(share * (order.length - 1))];
    const nearest = (index) => order.reduce((best, each) => (Math.abs(each - index) < Math.abs(best - index) ? each : best));
    const fresh = name !== chosenFor;
    chosenFor = name;
    if (fresh) update({ kind: "frame", frame: at(0.5), slab: [at(0.3), at(0.7)], unreadable: null });
    else update({ frame: nearest(state.frame), slab: state.slab.map(nearest), unreadable: null });
  },
);

export const sourceUnreadable = () => state.unreadable === sourceName();
const sourceWanted = () => sourceReady() && (state.wipe || state.peeking || state.tool !== "inspect");

// The tile is asked for once more, to hear why it failed.
sourceViewer.addHandler("tile-load-failed", ({ tile }) => {
  const [address, name] = [tile.getUrl(), sourceName()];
  if (sourceUnreadable() || !address.includes(`/${state.result?.name}/tiles/${name}/`)) return;
  update({ unreadable: name });
  request(address).catch((error) => error.status && sourceUnreadable() && complain(error));
});

watch(
  () => [sourceUnreadable()],
  (unreadable) => unreadable || dismissProblem(),
);

watch(
  ({ result }) => [result?.name, sourceWanted() && !sourceUnreadable() && sourceName(), result?.look.name],
  async (result, name) => {
    const shown = result && name;
    if (await layer.show(shown ? tiles(state.result, name) : null)) $("#stage").dataset.source = shown || "";
  },
);

// The source hides the result's overlay, and so has its own.
watch(
  ({ result, overlay }) => [result?.name, sourceWanted() && overlay],
  async (result, map) => {
    if (await overlay.show(result && map ? tiles(state.result, map) : null)) $("#stage").dataset.sourceOverlay = map || "";
  },
);
watch(
  ({ opacity }) => [opacity],
  (opacity) => (overlay.opacity = opacity / 100),
);

watch(
  ({ wipe, wipeAt, peeking, result }) => [wipe && Boolean(result), wipeAt, peeking, sourceLabel(), sourceReady(), sourceUnreadable()],
  (wipe, at, peeking, label, ready, unreadable) => {
    $("#source").style.clipPath = `inset(0 0 0 ${peeking ? 0 : wipe ? at * 100 : 100}%)`;
    $("#source").classList.toggle("unreadable", unreadable);
    $("#wipe").hidden = !wipe || peeking;
    $("#wipe").style.left = `${at * 100}%`;
    $("#peek").hidden = !peeking;
    $("#wipe-source").textContent = $("#peek").textContent = label + (unreadable ? ": cannot be read" : ready ? "" : ": not fused yet");
  },
);

$("#wipe").onpointerdown = (event) => $("#wipe").setPointerCapture(event.pointerId);
$("#wipe").onpointermove = (event) => {
  if (!$("#wipe").hasPointerCapture(event.pointerId)) return;
  update({ wipeAt: clamp(placeOf(event)[0] / $("#stage").clientWidth, 0.01, 0.99) });
};

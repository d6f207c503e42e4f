// From the pointer's movements to strokes.

import { act } from "./api.js";
import { $ } from "./dom.js";
import { showCursor, WetStroke } from "./ink.js";
import { say } from "./message.js";
import { caughtUp } from "./result.js";
import { fuseSource, pickSharpest, sourceName, sourceReady, sourceUnreadable } from "./source.js";
import { editable, state, watch } from "./store.js";
import { clearOutline, placeOf, toPicture, toStage, viewer } from "./view.js";

const MOST_POINTS = 4000; // the server takes 5,000
const surface = $("#result");
let stroke = null;
let place = null;
let unsaved = null; // the last stroke, until the server has told of it

const brushing = () => editable() && state.tool !== "inspect" && !state.panning;
const moveCursor = () => showCursor(brushing() ? place : null, { preview: !stroke && sourceReady() });

function begin(pointer, type) {
  const { size, hardness, match, result } = state;
  const body = { source: sourceName(), size, hardness: hardness / 100, match, result: result.name, points: [] };
  stroke = { pointer, type, body, wet: new WetStroke() };
  clearOutline();
}

function extend(to, { always = false } = {}) {
  const { points, size } = stroke.body;
  const point = toPicture(...to).map((value) => Math.round(value * 100) / 100);
  const last = points.at(-1);
  const step = last ? Math.hypot(point[0] - last[0], point[1] - last[1]) : Infinity;
  stroke.wet.extend(to);
  // Points closer than this would change nothing that can be seen.
  if (step > (always ? 0 : Math.max(size / 10, 1))) points.push(point);
  if (points.length < MOST_POINTS) return;
  const { pointer, type } = stroke;
  end();
  begin(pointer, type);
  extend(to);
}

async function end() {
  const { body, wet } = stroke;
  stroke = null;
  unsaved = body;
  wet.finish();
  moveCursor();
  await act("paint", body);
  if (unsaved === body) unsaved = null;
  await caughtUp();
  wet.remove();
}

function press(event) {
  // A second finger means a pinch, but a hand that rests beside the pen means nothing.
  if (stroke) return stroke.type === "touch" && abandon();
  if (!event.isPrimary) return;
  if (event.button !== 0 || !brushing()) return;
  if (event.altKey) return pickSharpest(placeOf(event));
  if (sourceUnreadable()) return say("The source cannot be read; choose another.", { failed: true });
  if (!sourceReady()) {
    if (!state.session.job) fuseSource();
    return say("The source is being fused; paint when it is ready.");
  }
  begin(event.pointerId, event.pointerType);
  const lastEnd = unsaved?.points.at(-1) ?? state.stack.lastPoint;
  if (event.shiftKey && lastEnd) extend(toStage(...lastEnd));
  if (stroke) extend(placeOf(event), { always: true });
}

function abandon() {
  stroke?.wet.remove();
  stroke = null;
}

function move(event) {
  place = surface.contains(event.target) || stroke ? placeOf(event) : null;
  if (stroke?.pointer === event.pointerId) {
    const steps = event.getCoalescedEvents?.() ?? [];
    for (const step of steps.length ? steps : [event]) extend(placeOf(step));
  }
  moveCursor();
}

function release(event) {
  if (stroke?.pointer !== event.pointerId) return;
  extend(placeOf(event), { always: true });
  if (event.pointerType === "touch") place = null; // a finger leaves no cursor behind
  end();
}

surface.addEventListener("pointerdown", press, true);
addEventListener("pointermove", move, true);
addEventListener("pointerup", release, true);
addEventListener("pointercancel", ({ pointerId }) => stroke?.pointer === pointerId && abandon(), true);
for (const name of ["canvas-drag", "canvas-scroll"]) {
  // Before the view's own handlers, which ask whether the picture moves.
  viewer.addHandler(name, (event) => (event.preventDefaultAction = Boolean(stroke)), null, 1);
}
viewer.addHandler("canvas-click", ({ quick, position }) => {
  if (quick && state.result && state.tool === "inspect" && !state.panning) pickSharpest([position.x, position.y]);
});

watch(
  ({ tool, panning, size, hardness }) => [panning || !editable() ? "pan" : tool, size, hardness, sourceReady()],
  (tool) => {
    $("#stage").dataset.tool = tool;
    moveCursor();
  },
);

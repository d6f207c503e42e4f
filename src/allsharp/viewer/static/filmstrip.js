// The frames: which are included, and which are the source.

import { $, element } from "./dom.js";
import { say } from "./message.js";
import { choose, fuseSource } from "./source.js";
import { editable, stacking, state, update, watch } from "./store.js";
import { thumbnails } from "./thumbnails.js";

const strip = $("#filmstrip");
// Not before the preview, which matters more.
const pictures = thumbnails(strip, () => stacking() && ["starting", "previewing"].includes(state.session.job.stage));
let cells = new Map();
let lastTicked = null;

export function include(indices, included) {
  const others = state.leftOut.filter((index) => !indices.includes(index));
  update({ leftOut: (included ? others : [...others, ...indices]).sort((a, b) => a - b) });
}

const between = (order, ends) => {
  const places = ends.map((index) => order.indexOf(index));
  return order.slice(Math.min(...places), Math.max(...places) + 1);
};

function tick(index, event) {
  const ends = [event.shiftKey && lastTicked !== null ? lastTicked : index, index];
  include(between([...cells.keys()], ends), event.target.checked);
  lastTicked = index;
}

function select(index, event) {
  if (!editable()) return;
  if (!state.result.order.includes(index)) return say("That frame is not in this result.");
  if (!event.shiftKey) return choose({ kind: "frame", frame: index });
  choose({ kind: "slab", slab: [state.frame, index] });
  fuseSource();
}

function cell({ index, name }, place) {
  const image = element("img", { alt: "", draggable: false });
  image.dataset.address = `thumbnails/${state.stack.name}/${place}`;
  const box = element("input", { type: "checkbox", onclick: (event) => tick(index, event) });
  return element(
    "li",
    { title: `${name} (frame ${index})` },
    element("button", { ariaLabel: `Use ${name} as the source`, onclick: (event) => select(index, event) }, image),
    element("label", { className: "row" }, box, element("span", {}, element("bdi", {}, name))),
  );
}

strip.addEventListener("wheel", (event) => (strip.scrollLeft += event.deltaY), { passive: true });

watch(
  ({ stack }) => [stack?.name],
  () => {
    lastTicked = null;
    cells = new Map((state.stack?.frames ?? []).map((frame, place) => [frame.index, cell(frame, place)]));
    strip.replaceChildren(...cells.values());
    pictures.renew();
  },
);
watch(({ session }) => [session?.job?.stage], pictures.resume);

watch(
  ({ stack, leftOut, result }) => [leftOut, result?.order, stack?.leftOut, stack?.name],
  (leftOut, order, leftOutOfResult) => {
    const [unticked, accounted] = [new Set(leftOut), order && new Set([...order, ...leftOutOfResult])];
    for (const [index, item] of cells) {
      const screenedOut = Boolean(accounted) && !accounted.has(index);
      item.classList.toggle("out", unticked.has(index) || screenedOut);
      item.querySelector("input").checked = !unticked.has(index);
    }
  },
);

watch(
  ({ result, kind, frame, slab }) => [result ? ({ frame: [frame], slab: between(result.order, slab) }[kind] ?? []) : [], result?.name],
  (indices) => {
    for (const [index, item] of cells) item.classList.toggle("source", indices.includes(index));
    if (indices.length === 1) cells.get(indices[0])?.scrollIntoView({ block: "nearest", inline: "nearest" });
  },
);

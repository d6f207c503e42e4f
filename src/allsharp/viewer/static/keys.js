// The keyboard, and the list that explains it.

import { $, all, clamp, element } from "./dom.js";
import { include } from "./filmstrip.js";
import { stepStack } from "./header.js";
import { dismiss } from "./message.js";
import { setSize, setTool } from "./panel.js";
import { stepFrame } from "./source.js";
import { state, update } from "./store.js";
import { actualPixels, clearOutline, fit, zoomBy } from "./view.js";

const CONTROLS = "button, input, summary";
const OVERLAYS = ["", "depth", "confidence"];
const click = (selector) => () => $(selector).click();
const withResult = (action) => () => state.result && action();
const harden = (step) => () => update({ hardness: clamp(state.hardness + step, 0, 100) });
const nextOverlay = () => update({ overlay: OVERLAYS[(OVERLAYS.indexOf(state.overlay) + 1) % OVERLAYS.length] });

function escape() {
  if ($(":popover-open")) return $(":popover-open").hidePopover();
  if (state.session?.job) return $("#cancel").click();
  update({ wipe: false, relief: false });
  clearOutline();
  dismiss();
}

const HELD = { " ": "panning", s: "peeking" };
const SHORTCUTS = [
  ["V  B  E", "Inspect, brush, eraser", { v: () => setTool("inspect"), h: () => setTool("inspect"), b: () => setTool("brush"), e: () => setTool("eraser") }],
  ["[  ]", "Smaller, larger brush", { "[": () => setSize(state.size / 1.2 - 0.5), "]": () => setSize(state.size * 1.2 + 0.5) }],
  ["{  }", "Softer, harder brush", { "{": harden(-25), "}": harden(25) }],
  ["Alt+click", "Paint from the sharpest frame there"],
  ["Shift+click", "A straight stroke; in the filmstrip, a slab"],
  ["←  →", "Previous, next source frame", { arrowleft: withResult(() => stepFrame(-1)), arrowright: withResult(() => stepFrame(1)) }],
  ["X", "Leave out or include the source frame", { x: withResult(() => include([state.frame], state.leftOut.includes(state.frame))) }],
  ["Hold S", "Show the source"],
  ["Hold Space", "Drag to move the picture"],
  ["+  −", "Zoom in, out", { "+": () => zoomBy(1.5), "=": () => zoomBy(1.5), "-": () => zoomBy(1 / 1.5) }],
  ["0  1", "Fit, actual pixels", { 0: withResult(fit), "ctrl+0": withResult(fit), 1: withResult(actualPixels) }],
  ["C  D  R", "Wipe, overlays, relief", { c: click("[data-toggle=wipe]"), d: nextOverlay, r: click("[data-toggle=relief]") }],
  ["Ctrl+Z", "Undo; with Shift, redo", { "ctrl+z": click("#undo"), "ctrl+shift+z": click("#redo"), "ctrl+y": click("#redo") }],
  ["Ctrl+Enter", "Stack", { "ctrl+enter": click("#stack") }],
  ["Ctrl+S", "Export", { "ctrl+s": click("#export") }],
  ["Page Up, Down", "Previous, next stack of a batch", { pageup: () => stepStack(-1), pagedown: () => stepStack(1) }],
  ["Esc", "Cancel; close the wipe or the relief", { escape }],
  ["?", "This list", { "?": click("#help") }],
];
const actions = Object.assign({}, ...SHORTCUTS.map(([, , keys]) => keys));

let tabbing = false;

/** Someone who tabs through the controls needs their own keys; otherwise the picture has them. */
function belongsToControl({ target, key }) {
  if (state.session?.page !== "stack" || $("dialog[open]") || target.matches("select")) return true;
  return tabbing && target.matches(CONTROLS) && (key === " " || (key.startsWith("Arrow") && target.type === "range"));
}

/** On a layout in another script, a key stands for what an English keyboard has in its place. */
function keyOf({ key, code, shiftKey }) {
  if (!/^\P{Script=Latin}$/u.test(key) || !/[\p{L}\p{M}]/u.test(key)) return key.toLowerCase();
  return { BracketLeft: "[{", BracketRight: "]}" }[code]?.[Number(shiftKey)] ?? code.replace("Key", "").toLowerCase();
}

addEventListener("keydown", (event) => {
  tabbing ||= event.key === "Tab";
  if (belongsToControl(event)) return;
  // Many keyboards type brackets with AltGr, which Windows reports as Ctrl and Alt.
  const command = (event.ctrlKey || event.metaKey) && !event.altKey;
  const key = (command ? `ctrl+${event.shiftKey ? "shift+" : ""}` : "") + keyOf(event);
  if (!HELD[key] && !actions[key]) return;
  event.preventDefault();
  if (!tabbing && event.target.matches(CONTROLS)) event.target.blur(); // or letting go of Space would press it
  if (HELD[key]) update({ [HELD[key]]: true });
  else actions[key]();
}, true);
addEventListener("keyup", (event) => HELD[keyOf(event)] && update({ [HELD[keyOf(event)]]: false }), true);
addEventListener("blur", () => update({ panning: false, peeking: false }));
for (const name of ["pointerdown", "close"]) addEventListener(name, () => (tabbing = false), true);
addEventListener("change", ({ target }) => !tabbing && target.matches("header select, aside select") && target.blur());

$("#help-dialog dl").append(...SHORTCUTS.flatMap(([keys, text]) => [element("dt", {}, keys), element("dd", {}, text)]));
$("#help").onclick = () => $("#help-dialog").showModal();
for (const button of all("[data-close]")) button.onclick = () => button.closest("dialog").close();

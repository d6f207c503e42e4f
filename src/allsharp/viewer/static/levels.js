// Levels, and each channel's visibility and colour. The server applies them to the tiles.

import { act } from "./api.js";
import { $, element } from "./dom.js";
import { state, watch } from "./store.js";

const STEPS = 1000;
let rows = [];
let sending = false;
let unsent = false;

/** While one change is on its way, only the latest of those after it is kept. */
async function adjust() {
  unsent = true;
  if (sending) return;
  sending = true;
  while (unsent) {
    unsent = false;
    await act("adjust", { levels: rows.map((row) => row.wish) });
  }
  sending = false;
}

function row({ name, colour }) {
  const input = (type, ariaLabel, more) => element("input", { type, ariaLabel: `${name} ${ariaLabel}`.trim(), ...more });
  const controls = {
    visible: input("checkbox", "visible"),
    colour: input("color", "colour"),
    black: input("range", "black", { step: "any" }),
    white: input("range", "white", { step: "any" }),
  };
  const values = element("output", { className: "push quiet" });
  const title = colour ? element("label", { className: "row" }, controls.visible, element("span", {}, name)) : "Black, white";
  const heading = element("div", { className: "row" }, title, values, colour ? controls.colour : "");
  const made = { element: element("div", {}, heading, element("div", { className: "row" }, controls.black, controls.white)), show };

  function show(level) {
    made.wish = level;
    for (const end of ["black", "white"]) Object.assign(controls[end], { min: level.least, max: level.most, value: level[end] });
    controls.visible.checked = level.visible;
    controls.colour.value = level.colour ?? "#ffffff";
    values.value = [level.black, level.white].map((value) => (level.most > 100 ? Math.round(value) : value.toPrecision(3))).join(" – ");
  }

  made.element.oninput = ({ target }) => {
    const gap = (made.wish.most - made.wish.least) / STEPS;
    let { black, white } = made.wish;
    if (target === controls.black) black = Math.min(target.valueAsNumber, white - gap);
    if (target === controls.white) white = Math.max(target.valueAsNumber, black + gap);
    show({ ...made.wish, black, white, visible: controls.visible.checked, colour: controls.colour.value });
    adjust();
  };
  return made;
}

$("#levels-reset").onclick = () => act("measure");

watch(
  ({ result }) => [result?.look.levels.map(({ name, colour }) => ({ name, colour: Boolean(colour) })) ?? []],
  (channels) => {
    rows = channels.map(row);
    rows.forEach((each, n) => each.show(state.result.look.levels[n]));
    $("#levels").replaceChildren(...rows.map((each) => each.element));
  },
);
watch(
  ({ result }) => [result?.look.levels ?? []],
  (levels) => sending || levels.forEach((level, n) => rows[n].show(level)),
);

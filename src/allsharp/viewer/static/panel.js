// The tools and the side panel's controls.

import { $, all, clamp, counted, element } from "./dom.js";
import { titleOf } from "./options.js";
import { choose, frameName, fuseSource, sourceReady } from "./source.js";
import { editable, state, update, watch } from "./store.js";

const SIZES = [2, 2048];

export const setSize = (size) => update({ size: clamp(Math.round(size), ...SIZES) });
export const setTool = (tool) => update({ tool, relief: false, wipe: state.wipe && tool === "inspect" });

const setters = {
  tool: setTool,
  overlay: (overlay) => update({ overlay }),
  kind(kind) {
    choose({ kind });
    if (kind === "method") fuseSource();
  },
};

for (const button of all("[data-set], [data-toggle]")) {
  const { set, toggle } = button.dataset;
  button.onclick = () => (set ? setters[set](button.value) : update({ [toggle]: !state[toggle] }));
  watch(
    () => [set ? state[set] === button.value : state[toggle], Boolean(state.result)],
    (pressed, usable) => Object.assign(button, { ariaPressed: pressed, disabled: !usable }),
  );
}

/** `read` gives the slider's value and its caption. */
function slider(id, caption, read, write) {
  $(`#${id}`).oninput = (event) => write(event.target.valueAsNumber);
  watch(read, (value, text, max) => {
    Object.assign($(`#${id}`), max === undefined ? {} : { max }, { value });
    $(`#${id}-${caption}`).replaceChildren(element("bdi", {}, text));
  });
}

function frameSlider(id, read, write) {
  const order = () => state.result?.order ?? [];
  const values = () => [order().indexOf(read()), state.result ? frameName(read()) : "", order().length - 1];
  slider(id, "name", values, (position) => write(order()[position]));
}

slider("size", "value", ({ size }) => [Math.log2(size), `${size} px`], (power) => setSize(2 ** power));
for (const name of ["hardness", "opacity"]) {
  slider(name, "value", () => [state[name], `${state[name]}%`], (value) => update({ [name]: value }));
}
frameSlider("frame", () => state.frame, (frame) => choose({ frame }));
frameSlider("slab-from", () => state.slab[0], (frame) => choose({ slab: [frame, state.slab[1]] }));
frameSlider("slab-to", () => state.slab[1], (frame) => choose({ slab: [state.slab[0], frame] }));

$("#fuse").onclick = fuseSource;
$("#match").checked = state.match;
$("#match").onchange = (event) => update({ match: event.target.checked });
$("#other-method").onchange = (event) => {
  choose({ otherMethod: event.target.value });
  fuseSource();
};

watch(
  ({ session, stack }) => [session?.methods.filter((name) => name !== stack?.options.method) ?? []],
  (others) => {
    if (others.length && !others.includes(state.otherMethod)) update({ otherMethod: others[0] });
    $("#other-method").replaceChildren(...others.map((name) => element("option", { value: name }, titleOf("method", name))));
    $("#other-method").value = state.otherMethod;
  },
);

watch(
  ({ kind, session }) => [kind, editable(), sourceReady(), Boolean(session?.job)],
  (kind, usable, ready, busy) => {
    for (const part of all("[data-kind]")) part.hidden = part.dataset.kind !== kind;
    for (const section of all("aside fieldset")) section.disabled = !usable;
    Object.assign($("#fuse"), { hidden: ready || kind === "frame", disabled: busy, className: "primary" });
  },
);

watch(
  ({ overlay }) => [overlay],
  (overlay) => {
    const ends = overlay === "depth" ? ["First frame", "Last frame"] : ["Unsure", "Sure"];
    [$("#ramp-low").textContent, $("#ramp-high").textContent] = ends;
    $("#ramp").dataset.map = overlay;
    $("#overlay-details").hidden = !overlay;
  },
);

watch(
  ({ stack }) => [stack?.strokes.length, stack?.skipped, stack?.project],
  (count, skipped, file) => {
    $("#saved").textContent = count ? `${counted(count, "stroke")}${skipped ? ` (${skipped} skipped)` : ""}, saved in ${file}` : "Strokes are saved as you paint.";
  },
);

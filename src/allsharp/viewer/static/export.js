// The export dialog.

import { ask, send } from "./api.js";
import { $, counted, element } from "./dom.js";
import { complain, say } from "./message.js";
import { state, watch } from "./store.js";

const EXISTS = 412;
const ENDING = /\.((?:ome\.)?tiff?|(?:ome\.)?zarr|png|jpe?g|dng)$/i;
const SPELLINGS = { jpeg: "jpg", tiff: "tif", "ome.tiff": "ome.tif", zarr: "ome.zarr" };
const [dialog, name, format] = ["dialog", "name", "format"].map((part) => $(`#export-${part}`));
let exported = null;

const typed = () => name.value.trim();
const extras = () => ({ scaleBar: $("#export-scale-bar").checked, model: $("#export-model").checked });

/** Replacing has a button of its own, so that no Enter too many can do it. */
function object(problem = "", replaceable = false) {
  $("#export-problem").textContent = problem;
  $("#export-replace").hidden = !replaceable;
}

function followName() {
  const ending = ENDING.exec(typed())?.[1].toLowerCase();
  if (ending) format.value = SPELLINGS[ending] ?? ending;
  else if (!format.value) format.selectedIndex = 0;
}

async function offerFormats() {
  const [formats, chosen] = [await ask("formats", extras()), format.value];
  format.replaceChildren(...Object.entries(formats).map(([value, title]) => element("option", { value, selected: value === chosen }, title)));
  followName();
}

async function write(overwrite) {
  try {
    await send("export", { name: ENDING.test(typed()) ? typed() : `${typed()}.${format.value}`, overwrite, ...extras() });
    dialog.close();
  } catch (error) {
    object(error.message, error.status === EXISTS);
  }
}

async function open() {
  const { stack, result } = state;
  const skipped = stack.skipped ? ` (${stack.skipped} more skipped)` : "";
  $("#export-facts").textContent =
    `${result.width} × ${result.height} px, ${result.kind.replace(/^uint(\d+)/, "$1-bit")}, ` +
    `with ${counted(stack.strokes.length - stack.skipped, "stroke")}${skipped} ` +
    `and the frames' colour profile and camera data. Into ${stack.folder}`;
  $("#export-scale-bar").parentElement.hidden = !result.hasScale;
  $("#export-scale-bar").checked &&= result.hasScale;
  await offerFormats();
  object();
  dialog.showModal();
  name.select();
}

$("#export").onclick = () => open().catch(complain);
$("#export-replace").onclick = () => write(true);
$("#export-scale-bar").onchange = () => offerFormats().catch((error) => object(error.message));
name.oninput = followName;
format.onchange = () => (name.value = typed().replace(ENDING, `.${format.value}`));
dialog.oninput = () => object();
dialog.onsubmit = (event) => {
  event.preventDefault();
  write(false);
};

watch(
  ({ stack }) => [stack?.exportName ?? ""],
  (usual) => (name.value = usual),
);
watch(
  ({ stack }) => [stack?.exports],
  (exports) => {
    if (exports && exported !== null && exports.length > exported) say(`Exported ${exports.at(-1)}`);
    exported = exports?.length ?? null;
  },
);

// A dialog that walks the folders. A browser's own would give files' contents, not their places.

import { ask, send } from "./api.js";
import { $, counted, element } from "./dom.js";

const [dialog, address, list, confirm] = ["dialog", "path", "list", "confirm"].map((part) => $(`#chooser-${part}`));
let purpose = null;
let folder = null;
let lastTicked = null;

const boxes = () => [...list.querySelectorAll("input")];
const ticked = () => boxes().flatMap((box, n) => (box.checked ? [folder.files[n].path] : []));
const object = (error) => ($("#chooser-problem").textContent = error?.message ?? "");
const link = ({ name, path }, className) => element("button", { type: "button", className, onclick: () => go(path) }, name);

function showChoice() {
  const count = list.querySelectorAll(":checked").length;
  confirm.textContent = count ? `Open ${counted(count, "file")}` : purpose.verb;
}

function tick(place, event) {
  const from = event.shiftKey && lastTicked !== null ? lastTicked : place;
  for (const box of boxes().slice(Math.min(from, place), Math.max(from, place) + 1)) box.checked = event.target.checked;
  lastTicked = place;
  showChoice();
}

function file({ name }, place) {
  if (!purpose.files) return element("span", { className: "quiet" }, name);
  return element("label", { className: "row" }, element("input", { type: "checkbox", onclick: (event) => tick(place, event) }), name);
}

async function go(path) {
  try {
    folder = await ask("list", { path });
  } catch (error) {
    object(error);
    return false;
  }
  object();
  lastTicked = null;
  address.value = folder.path;
  $("#chooser-up").disabled = !folder.parent;
  $("#chooser-places").replaceChildren(...folder.places.map((place) => link(place, "")));
  const rows = [...folder.folders.map((each) => link(each, "folder")), ...folder.files.map(file)];
  list.replaceChildren(...(rows.length ? rows : [element("span", { className: "quiet" }, "No folders or pictures are here.")]));
  list.scrollTop = 0;
  showChoice();
  return true;
}

/** With `files`, some may be ticked. `action` is sent the paths, or else the folder's. */
export async function choose(wanted) {
  purpose = wanted;
  $("#chooser-dialog h2").textContent = wanted.title;
  $("#chooser-hint").textContent = wanted.hint;
  if (!(await go(folder?.path ?? ""))) await go("");
  dialog.showModal();
}

$("#chooser-up").onclick = () => go(folder.parent);
dialog.onsubmit = (event) => {
  event.preventDefault();
  go(address.value.trim().replace(/^"(.*)"$/, "$1")); // Windows copies a path in quotes
};
confirm.onclick = () => {
  const paths = ticked();
  send(purpose.action, { path: folder.path, paths: paths.length ? paths : [folder.path] }).then(() => dialog.close(), object);
};

// A card's stacks: splitting, joining and fusing them.

import { act } from "./api.js";
import { $, capitalised, counted, element } from "./dom.js";
import { optionControls, showOptions } from "./options.js";
import { state, watch } from "./store.js";
import { thumbnails } from "./thumbnails.js";

const list = $("#groups");
const pictures = thumbnails($("#card"));
let options = {};

const card = () => state.session?.start?.card;
const change = (action, body) => act(action, { card: card().name, ...body });

function shots({ frames, whole }, place) {
  return Array.from({ length: whole ? 1 : frames }, (_, shot) => {
    const image = element("img", { alt: "", draggable: false });
    image.dataset.address = `cards/${card().name}/${place}/${shot}`;
    const title = `Split before shot ${shot + 1}`;
    const cut = element("button", { className: "cut", title, ariaLabel: title, onclick: () => change("split", { place, shot }) }, "✂");
    return shot ? [cut, image] : [image];
  }).flat();
}

function row(group, place, groups) {
  const wanted = element("input", { type: "checkbox", onchange: () => change("want", { place, wanted: wanted.checked }) });
  const button = (className, text, more) => element("button", { className, onclick: () => change(className, { place }), ...more }, text);
  const joinable = place > 0 && !group.whole && !groups[place - 1].whole;
  const heading = element(
    "div",
    { className: "row" },
    element("label", { className: "row" }, wanted, element("strong", {}, group.name)),
    element("span", { className: "quiet" }, counted(group.frames, "frame")),
    element("span", { className: "grade" }),
    element("span", { className: "note quiet" }),
    button("join", "Join to the one above", { hidden: !joinable }),
    button("inspect", "Open", { title: "Inspect and retouch it" }),
  );
  return element("li", {}, heading, element("div", { className: "shots" }, ...shots(group, place)));
}

function showState(item, { wanted, status, note, picture }, isFusing) {
  item.classList.toggle("fusing", isFusing);
  item.querySelector("input").checked = wanted;
  const grade = item.querySelector(".grade");
  grade.textContent = grade.dataset.grade = isFusing ? "stacking" : status;
  item.querySelector(".note").textContent = [capitalised(note), picture && `Saved as ${picture}`].filter(Boolean).join(" · ");
}

$("#card-home").onclick = () => act("show", { page: "start" });
$("#card-fuse").onclick = () => change("fuse-card", { options, format: $("#card-format").value });

watch(
  ({ session }) => [session?.start?.formats],
  (formats) => {
    if (!formats) return;
    $("#card-options").prepend(...optionControls(Object.keys(state.session.choices), state.session.choices, (one) => Object.assign(options, one)));
    $("#card-format").append(...Object.entries(formats).map(([value, title]) => element("option", { value }, title)));
  },
);

watch(
  () => [card()?.source, card()?.options],
  (source, given) => {
    options = { ...given };
    $("#card-source").textContent = source;
    showOptions($("#card-options"), options, false);
  },
);

watch(
  () => [card()?.name],
  () => {
    list.replaceChildren(...(card()?.groups ?? []).map(row));
    pictures.renew();
  },
);

watch(
  ({ session }) => [card()?.groups ?? [], card()?.fusing, session?.job?.kind === "card", card()?.name],
  (groups, fusing, busy) => {
    groups.forEach((group, place) => showState(list.children[place], group, place === fusing));
    const wanted = groups.filter((group) => group.wanted).length;
    $("#card fieldset").disabled = busy;
    $("#card-fuse").disabled = busy || !wanted;
    $("#card-fuse").textContent = busy ? `${counted(wanted, "stack")} to go` : `Stack and save ${wanted || ""}`;
  },
);

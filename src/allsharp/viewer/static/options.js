// Controls for the options of stacking, which the header and the card share.

import { capitalised, element } from "./dom.js";

const OPTIONS = {
  method: ["Method", { auto: "Auto", patn: "PATN", "dwt-sr": "DWT-SR", sr: "SR", dwt: "DWT", "best-plane": "Best plane" }],
  align: ["Alignment", { translation: "Shift", similarity: "Shift, scale and turn", homography: "Perspective" }],
  exposure: ["Exposure", { auto: "Even out flicker", none: "Leave as shot" }],
  crop: ["Crop", { true: "To what all frames cover", false: "Keep the whole frame" }],
};

export const titleOf = (name, value) => OPTIONS[name][1][value] ?? capitalised(String(value));

/** A labelled list for each name. `choices` is the server's; `onchange` gets `{name: value}`. */
export function optionControls(names, choices, onchange) {
  return names.map((name) => {
    const values = name === "crop" ? [true, false] : choices[name];
    const entries = values.map((value) => element("option", { value }, titleOf(name, value)));
    const list = element("select", { name, onchange: () => onchange({ [name]: values[list.selectedIndex] }) }, ...entries);
    return element("label", { className: "option" }, element("span", { className: "quiet" }, OPTIONS[name][0]), list);
  });
}

export function showOptions(root, options, disabled) {
  for (const list of root.querySelectorAll("select[name]")) Object.assign(list, { value: options[list.name], disabled });
}

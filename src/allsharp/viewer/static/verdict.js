// The verdict's reasons, each with places to jump to, and what screening did.

import { $, capitalised, counted, element } from "./dom.js";
import { update, watch } from "./store.js";
import { goTo } from "./view.js";

function place(region, number, regions) {
  const onclick = () => {
    update({ relief: false });
    goTo(region);
  };
  return element("button", { onclick }, regions.length > 1 ? `Place ${number + 1}` : "Show");
}

const reason = ({ text, regions }) => element("li", {}, capitalised(text), element("div", {}, ...regions.map(place)));

watch(
  ({ result }) => [result?.verdict?.grade ?? "", result?.verdict?.reasons ?? [], result?.notices ?? []],
  (grade, reasons, notices) => {
    $("#grade").textContent = $("#grade").dataset.grade = grade;
    const otherwise = grade ? "No faults were found in the shooting." : "Not judged.";
    $("#reasons").replaceChildren(...(reasons.length ? reasons.map(reason) : [element("li", {}, otherwise)]));
    $("#notices").hidden = !notices.length;
    $("#notices summary").textContent = counted(notices.length, "note");
    $("#notices ul").replaceChildren(...notices.map((text) => element("li", {}, text)));
  },
);

// The start page, which covers the viewer.

import { act, ask } from "./api.js";
import { choose } from "./chooser.js";
import { $, all, element } from "./dom.js";
import { watch } from "./store.js";

const PURPOSES = {
  stack: {
    title: "Open a stack",
    hint: "Go into the frames' folder, or tick files: frames, a z-stack, a video or a project.",
    verb: "Open this folder",
    action: "choose",
    files: true,
  },
  card: { title: "Open a card", hint: "Go to the card, or to any folder with stacks in or under it.", verb: "Find stacks here", action: "search" },
  folder: { title: "Where results go", hint: "Go into the folder for projects and exports.", verb: "Use this folder", action: "save-into" },
};

for (const button of all("[data-choose]")) button.onclick = () => choose(PURPOSES[button.dataset.choose]);
$("#demo").onclick = () => act("demo");
$("#resume-stack").onclick = () => act("show", { page: "stack" });
$("#resume-card").onclick = () => act("show", { page: "card" });

function project({ name, path, changed }) {
  const when = new Date(1000 * changed).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const onclick = () => act("choose", { paths: [path] });
  return element("button", { onclick, title: path }, element("span", {}, name), element("span", { className: "quiet" }, when));
}

watch(
  ({ session }) => [session?.page, session?.folder],
  async (page, folder) => {
    document.body.dataset.page = page ?? "";
    for (const each of all(".results-folder")) each.textContent = folder;
    if (page !== "start") return;
    const projects = await ask("recent").catch(() => []);
    $("#recent").hidden = !projects.length;
    $("#recent div").replaceChildren(...projects.map(project));
  },
);

watch(
  ({ session }) => [session?.stacks[session.place]?.name, Boolean(session?.start?.card)],
  (name, hasCard) => {
    Object.assign($("#resume-stack"), { hidden: !name, textContent: `Back to ${name}` });
    $("#resume-card").hidden = !hasCard;
  },
);

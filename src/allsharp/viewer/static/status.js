// What stands in for the result: progress, the preview, and the empty and failed states.

import { act } from "./api.js";
import { $, capitalised } from "./dom.js";
import { dismiss, dismissProblem, say } from "./message.js";
import { stacking, state, watch } from "./store.js";

const preview = $("#preview");

function emptiness() {
  const { session, stack, result, connected } = state;
  if (!connected) {
    return ["The viewer has stopped", "Your strokes are saved. Start allsharp again, and use the page that it opens.", true];
  }
  if (result) return [];
  if (!session || session.job) return [stack ? "Stacking" : "Opening", "", false];
  if (session.error) return [stack ? "These frames could not be stacked" : "This stack could not be opened", session.error, true];
  if (!stack) return ["This stack is not open", "Press Stack to open it.", false];
  return ["Nothing is stacked yet", "Tick the frames to include, choose a method, and press Stack.", false];
}

$("#cancel").onclick = () => act("cancel");

watch(emptiness, (title, text, failed) => {
  $("#empty").hidden = !title;
  $("#empty").classList.toggle("failed", Boolean(failed));
  $("#empty h2").textContent = title;
  $("#empty p").textContent = text;
});

watch(
  ({ session, connected }) => [connected && session?.job],
  (job) => {
    $("#job").hidden = !job;
    if (!job) return;
    const share = job.total ? ` ${Math.floor((100 * job.done) / job.total)}%` : "";
    $("#job-stage").textContent = job.cancelled ? "Cancelling" : capitalised(job.stage) + share;
    $("#cancel").hidden = job.kind === "export";
    if (job.total) $("progress").value = job.done / job.total;
    else $("progress").removeAttribute("value");
  },
);

// What was said of one stack or page means nothing on the next.
watch(({ session, stack }) => [session?.page, session?.place, stack?.name], dismiss);
watch(
  ({ connected }) => [connected],
  (connected) => (connected || state.session?.page === "stack" ? dismissProblem() : say(emptiness().slice(0, 2).join(". "), { failed: true })),
);
watch(
  ({ session }) => [session?.error],
  (error) => (error && (state.result || state.session.page !== "stack") ? say(error, { failed: true }) : dismissProblem()),
);

// The preview stays until the tiles of the result are there to take its place.
watch(
  ({ stack, result, shown, connected }) => [stack?.preview, connected && (stacking() || (result && shown !== result.name)), stack?.name],
  (name, waiting) => {
    if (!waiting || preview.dataset.stack !== state.stack?.name) preview.hidden = true;
    if (!name || !waiting) return;
    preview.dataset.stack = state.stack.name;
    preview.firstElementChild.onload = () => (preview.hidden = !stacking());
    preview.firstElementChild.src = `previews/${name}`;
  },
);

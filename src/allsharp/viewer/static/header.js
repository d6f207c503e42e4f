// The top bar: which stack, how it is stacked, undo and redo.

import { act } from "./api.js";
import { $, counted, element } from "./dom.js";
import { optionControls, showOptions } from "./options.js";
import { editable, stacking, state, update, watch } from "./store.js";

export const stepStack = (by) => act("step", { by });
const reopen = () => act("open", { place: state.session.place });
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

$("#home").onclick = () => act("show", { page: state.session.start.back });
$("#stack-list").onchange = (event) => act("open", { place: event.target.selectedIndex });
$("#previous-stack").onclick = () => stepStack(-1);
$("#next-stack").onclick = () => stepStack(1);
$("#undo").onclick = () => act("undo");
$("#redo").onclick = () => act("redo");
$("#stack").onclick = () => (state.stack ? act("stack", { options: state.options, leftOut: state.leftOut }) : reopen());
$("#outdated button").onclick = reopen;

watch(
  ({ session }) => [session?.choices],
  (choices) => {
    if (!choices) return;
    const choose = (change) => update({ options: { ...state.options, ...change } });
    $("#method").append(...optionControls(["method"], choices, choose));
    $("#options").prepend(...optionControls(["align", "exposure", "crop"], choices, choose));
  },
);

watch(
  ({ session }) => [session?.stacks ?? [], session?.place, Boolean(session?.start)],
  (stacks, place, hasStart) => {
    const label = ({ name, status }, n) => [`${n + 1} of ${stacks.length}`, name, status].filter(Boolean).join(" · ");
    $("#stack-list").replaceChildren(...stacks.map((stack, n) => element("option", { selected: n === place }, label(stack, n))));
    $("#stacks").hidden = stacks.length < 2;
    $("#title").hidden = stacks.length > 1;
    $("#home").hidden = !hasStart;
    // Only dimmed: a quick click may come before the page hears that the list has moved on.
    $("#previous-stack").ariaDisabled = !place;
    $("#next-stack").ariaDisabled = place === stacks.length - 1;
    if (!stacks.length) return;
    $("#title").textContent = stacks[place].name;
    document.title = `${stacks[place].name} – allsharp`;
  },
);

const takeChoices = () => update({ options: state.stack.options, leftOut: state.stack.leftOut });
watch(
  ({ stack }) => [stack?.options, stack?.leftOut, stack?.name],
  (options) => options && takeChoices(),
);

// A run that was cancelled leaves the earlier picture, and so the choices go back to its own.
let shownAtStart;
watch(
  () => [stacking()],
  (busy) => {
    const { result, session } = state;
    if (busy) shownAtStart = result?.name;
    else if (result && result.name === shownAtStart && !session.error) takeChoices();
  },
);

watch(
  ({ stack, result, options, leftOut, connected, session }) => [
    options,
    !result || !same([options, leftOut], [stack.options, stack.leftOut]),
    Boolean(session) && connected && !stacking() && (!stack || leftOut.length < stack.frames.length),
    Boolean(stack),
  ],
  (options, stale, usable, isOpen) => {
    showOptions($("header"), options, !usable || !isOpen);
    Object.assign($("#stack"), { className: stale ? "primary" : "", disabled: !usable });
  },
);

watch(
  ({ stack, result, leftOut }) => {
    const count = stack?.frames.length;
    return [count, result ? result.order.length : count - leftOut.length, result && `${result.width} × ${result.height} px`];
  },
  (count, used, size) => {
    const frames = count && `${used < count ? `${used} of ` : ""}${counted(count, "frame")}`;
    $("#facts").textContent = [frames, size].filter(Boolean).join(" · ");
  },
);

watch(
  ({ stack }) => [editable(), stack?.strokes.length, stack?.undone, stack?.skipped, stack?.outdated],
  (usable, strokes, undone, skipped, outdated) => {
    $("#undo").disabled = !usable || !strokes;
    $("#redo").disabled = !usable || !undone;
    $("#export").disabled = !usable;
    $("#outdated").hidden = !outdated;
    $("#skipped").hidden = !skipped;
    $("#skipped").textContent = `${skipped} of ${counted(strokes, "stroke")} skipped: painted from frames that are left out`;
  },
);

// One line over the picture. A problem stays until it is dismissed, or the user has moved on.

import { $ } from "./dom.js";

const box = $("#message");
let timer;

export function dismiss() {
  box.hidden = true;
}

export function dismissProblem() {
  if (box.classList.contains("failed")) dismiss();
}

export function say(text, { failed = false } = {}) {
  box.firstElementChild.textContent = text;
  box.classList.toggle("failed", failed);
  box.hidden = false;
  clearTimeout(timer);
  if (!failed) timer = setTimeout(dismiss, 5000);
}

export const complain = (error) => say(error.message, { failed: true });

box.lastElementChild.onclick = dismiss;

// The page's state: what the server last said, and what the user has chosen here.

export const state = {
  session: null, // as the server describes it
  stack: null, // the open one
  result: null,
  connected: true,
  shown: null, // the name of the result that is on the screen

  options: {}, // these two wait for the Stack button
  leftOut: [],

  tool: "inspect",
  panning: false,
  size: 80,
  hardness: 50,
  match: true,

  kind: "frame", // of the source; frames go by their original index
  frame: 0,
  slab: [0, 0],
  otherMethod: "pyramid",
  unreadable: null, // the name of a source whose tiles failed

  wipe: false,
  wipeAt: 0.5,
  peeking: false,
  relief: false,
  overlay: "",
  opacity: 60,
};

const watchers = [];

export function update(changes) {
  Object.assign(state, changes);
  for (const check of watchers) check();
}

/** Call `react` with the values that `select` picks, now and whenever they change. */
export function watch(select, react) {
  let last;
  const check = () => {
    const values = select(state);
    const key = JSON.stringify(values);
    if (key === last) return;
    last = key;
    react(...values);
  };
  watchers.push(check);
  check();
}

export const stacking = () => state.session?.job?.kind === "stack";
export const editable = () => Boolean(state.result) && state.connected && !stacking();

// What the user has chosen. The parts of the page talk to each other only through this.

/** The functions from the top of the graph down to a frame. @typedef {number[]} Route */

/** @typedef {[track: number, depth: number, start: number]} CallPlace */

/**
 * @typedef {object} State
 * @property {'graph' | 'timeline' | 'memory'} view
 * @property {number} metric
 * @property {boolean} inverted
 * @property {Route} zoom kept whole while a metric gives its frame no width
 * @property {string} query the search
 * @property {Route | null} within the zoom from which the search began to step
 * @property {number} selected a function
 * @property {string} only the key of a Group of threads; empty for all
 * @property {string} sheet the table's title
 * @property {string} sort a column's label, after a minus if it descends; empty for the usual
 * @property {string} filter the table's
 * @property {number[] | null} span the timeline's first and last nanosecond; null at first
 * @property {number} slow a slow call, or -1
 * @property {CallPlace | null} call the one that is chosen on the timeline
 * @property {number} track likewise, or -1
 * @property {number[]} folded tracks
 * @property {boolean} enlarged whether the graph has the whole window
 * @property {boolean} dark
 */

/** @type {Readonly<State>} */
const FIRST_STATE = {
  view: 'graph',
  metric: profile.metric,
  inverted: profile.tree.function.every((func) => func === PRUNED), // old dumps have no tree
  zoom: [],
  query: '',
  within: null,
  selected: NO_FUNCTION,
  only: '',
  sheet: !profile.blocks.some(({ deadlocked }) => deadlocked) ? 'Functions'
    : profile.slowCalls.length > 0 ? 'Slow calls' : 'Open stacks',
  sort: '',
  filter: '',
  span: null,
  slow: -1,
  call: null,
  track: -1,
  folded: [],
  enlarged: false,
  dark: false,
};

/** @type {State} */
const state = { ...FIRST_STATE };

/** @type {{keys: (keyof State)[], react: (changed: (keyof State)[]) => void}[]} */
const watchers = [];

/** Calls `react` now, and whenever one of the keys changes. Earlier watchers go first.
 * @param {(keyof State)[]} keys @param {(changed: (keyof State)[]) => void} react */
function watch(keys, react) {
  watchers.push({ keys, react });
  react(keys);
}

/** @param {unknown} a @param {unknown} b @returns {boolean} */
function isSame(a, b) {
  return JSON.stringify(a) === JSON.stringify(b);
}

/** @param {Partial<State>} choices */
function choose(choices) {
  const changed = /** @type {(keyof State)[]} */ (Object.keys(choices))
    .filter((key) => !isSame(state[key], choices[key]));
  Object.assign(state, choices);
  for (const { keys, react } of watchers) {
    if (keys.some((key) => changed.includes(key))) react(changed);
  }
}

/** @returns {boolean[]} by function */
function selectedFunctions() {
  return profile.functions.map((_, func) => func === state.selected);
}

/** Keeps a text box and a part of the state equal.
 * @param {string} id @param {'query' | 'filter'} key */
function bindInput(id, key) {
  const input = inputById(id);
  input.addEventListener('input', () => choose({ [key]: input.value.trim() }));
  watch([key], () => {
    if (input.value.trim() !== state[key]) input.value = state[key];
  });
}

// What the user has chosen. The parts of the page talk to each other only through this.

/**
 * @typedef {object} State
 * @property {number} metric
 * @property {boolean} inverted
 * @property {string} query the graph's search
 * @property {number} selected the function in the panel
 * @property {boolean} enlarged whether the graph has the whole window
 * @property {boolean} dark
 */

/** @type {State} */
const state = {
  metric: profile.metric,
  inverted: profile.tree.function.every((func) => func === PRUNED), // old dumps have no tree
  query: '',
  selected: NO_FUNCTION,
  enlarged: false,
  dark: false,
};

/** @type {{keys: (keyof State)[], react: () => void}[]} */
const watchers = [];

/** Calls `react` now, and whenever one of the keys changes.
 * @param {(keyof State)[]} keys @param {() => void} react */
function watch(keys, react) {
  watchers.push({ keys, react });
  react();
}

/** @template {keyof State} Key @param {Key} key @param {State[Key]} value */
function choose(key, value) {
  if (state[key] === value) return;
  state[key] = value;
  for (const { keys, react } of watchers) if (keys.includes(key)) react();
}

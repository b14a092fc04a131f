// The figures that the graph, the table and the panel show: the whole profile's, or those of one
// thread or process.

/**
 * @typedef {object} Scope
 * @property {string} label for the graph's top frame
 * @property {Func[]} functions all of the profile's, with this scope's values
 * @property {number[]} present the functions that ran in it
 * @property {number[]} sums by metric
 * @property {Edge[]} edges
 * @property {boolean} lacksEdges whether the edges miss what was pruned
 * @property {Tree} tree
 * @property {Float64Array[]} total by metric, then by path
 * @property {Int32Array} firstChild by a path plus one, to make room for the top
 * @property {Int32Array} nextSibling
 * @property {boolean} lacksPaths whether the tree is pruned or cut
 */

const groups = new Map(profile.groups.map((group) => [group.key, group]));
const threadCount = new Set(profile.groups.flatMap((group) => group.threads)).size;

/** @returns {number[]} by metric */
function zeros() {
  return profile.metrics.map(() => 0);
}

/** Links and sums the paths, and marks those above an estimate as estimates too.
 * @param {Tree} tree */
function indexPaths(tree) {
  const count = tree.parent.length;
  const total = tree.self.map((column) => Float64Array.from(column));
  const firstChild = new Int32Array(count + 1).fill(-1);
  const nextSibling = new Int32Array(count);
  for (let path = count - 1; path >= 0; path--) {
    const parent = tree.parent[path];
    nextSibling[path] = firstChild[parent + 1];
    firstChild[parent + 1] = path;
    if (parent < 0) continue;
    for (const column of total) column[parent] += column[path];
    tree.flags[parent] |= tree.flags[path] & Flag.ESTIMATED;
  }
  const lacksPaths = tree.function.includes(PRUNED) ||
    tree.flags.some((flags) => flags & Flag.TRUNCATED);
  return { tree, total, firstChild, nextSibling, lacksPaths };
}

/** @param {Part[]} parts @returns {Tree} in which equal paths are one */
function joinTrees(parts) {
  /** @type {Tree} */
  const sum = { parent: [], function: [], flags: [], self: profile.metrics.map(() => []) };
  const known = new Map();
  for (const { tree } of parts) {
    /** @type {number[]} */
    const copies = [];
    tree.function.forEach((func, path) => {
      const parent = copies[tree.parent[path]] ?? -1, key = `${parent} ${func}`;
      if (!known.has(key)) known.set(key, sum.parent.length);
      const copy = (copies[path] = known.get(key));
      sum.parent[copy] = parent;
      sum.function[copy] = func;
      sum.flags[copy] |= tree.flags[path];
      sum.self.forEach((column, metric) => {
        column[copy] = (column[copy] ?? 0) + tree.self[metric][path];
      });
    });
  }
  return sum;
}

/** Hot lines are left out, and so are the call times of a function that ran in several parts.
 * @param {Part[]} parts @returns {Func[]} */
function joinFunctions(parts) {
  const cleared = (/** @type {(number | null)[]} */ values) => values.map((value) => value && 0);
  /** @type {Func[]} */
  const functions = profile.functions.map((func) => ({
    ...func,
    self: cleared(func.self),
    total: cleared(func.total),
    latency: undefined,
    lines: undefined,
    inlined: undefined,
  }));
  const seen = new Set();
  for (const { index, self, total, latency } of parts.flatMap((part) => part.functions)) {
    const func = functions[index];
    func.latency = seen.has(index) ? undefined : latency;
    seen.add(index);
    func.self = func.self.map((sum, metric) => (sum === null ? null : sum + self[metric]));
    func.total = func.total.map((sum, metric) => (sum === null ? null : sum + total[metric]));
  }
  return functions;
}

/** As in the whole profile, a call inside another along the same edge adds no total.
 * @param {ReturnType<typeof indexPaths>} paths @returns {Edge[]} */
function edgesOf({ tree, total }) {
  /** @type {Map<string, Edge>} */
  const edges = new Map();
  /** @type {Edge[]} */
  const edgeInto = [];
  tree.parent.forEach((parent, path) => {
    const caller = tree.function[parent], callee = tree.function[path], key = `${caller} ${callee}`;
    if (parent < 0 || callee === PRUNED) return;
    const edge = edges.get(key) ?? { caller, callee, flags: 0, self: zeros(), total: zeros() };
    edges.set(key, (edgeInto[path] = edge));
    let outer = parent;
    while (outer >= 0 && edgeInto[outer] !== edge) outer = tree.parent[outer];
    edge.flags |= tree.flags[path] & Flag.CALLS_ESTIMATED;
    tree.self.forEach((column, metric) => {
      edge.self[metric] += column[path];
      if (outer < 0) edge.total[metric] += total[metric][path];
    });
  });
  return [...edges.values()];
}

/** As in the whole profile, arcs give the counts of a function if they hold all its calls.
 * @param {Edge[]} edges @param {Part[]} parts @param {Func[]} functions @returns {Edge[]} */
function countByArcs(edges, parts, functions) {
  const arcs = parts.flatMap((part) => part.arcs), sums = functions.map(() => 0);
  for (const [, callee, calls] of arcs) sums[callee] += calls;
  const isCovered = (/** @type {number} */ func) =>
    sums[func] > 0 && sums[func] >= functions[func].self[callsMetric];
  const byEnds = new Map(edges.map((edge) => [`${edge.caller} ${edge.callee}`, edge]));
  for (const edge of edges.filter(({ callee }) => isCovered(callee))) {
    edge.self[callsMetric] = edge.flags = 0;
  }
  for (const [caller, callee, calls, flags] of arcs) {
    if (caller < 0 || !calls || !isCovered(callee)) continue;
    const key = `${caller} ${callee}`;
    const edge = byEnds.get(key) ?? { caller, callee, flags: 0, self: zeros(), total: zeros() };
    byEnds.set(key, edge);
    edge.self[callsMetric] += calls;
    edge.flags |= flags;
  }
  return [...byEnds.values()];
}

/** @type {Scope} */
const wholeScope = {
  label: 'all',
  functions: profile.functions,
  present: [...profile.functions.keys()],
  sums: profile.metrics.map((metric) => metric.sum),
  edges: profile.edges,
  lacksEdges: false,
  ...indexPaths(profile.tree),
};

/** @param {Group | undefined} group @returns {Scope} */
function scopeOf(group) {
  if (!group?.parts) return wholeScope;
  if (group.threads.length === threadCount) return { ...wholeScope, label: group.label };
  const parts = group.parts.map((part) => profile.parts[part]);
  const paths = indexPaths(joinTrees(parts)), functions = joinFunctions(parts);
  return {
    label: group.label,
    functions,
    present: [...new Set(parts.flatMap((part) => part.functions.map(({ index }) => index)))],
    sums: zeros().map((_, metric) => parts.reduce((sum, part) => sum + part.sums[metric], 0)),
    edges: countByArcs(edgesOf(paths), parts, functions),
    lacksEdges: paths.tree.function.includes(PRUNED),
    ...paths,
  };
}

let scope = wholeScope;

// The first of all watchers, so that the others see the new scope.
watch(['only'], () => {
  scope = scopeOf(groups.get(state.only));
});

/** @param {number} thread @returns {boolean} */
function threadIsChosen(thread) {
  return groups.get(state.only)?.threads.includes(thread) ?? true;
}

/** @returns {Block | undefined} that of the thread that is shown alone */
function chosenBlock() {
  const threads = groups.get(state.only)?.threads ?? [];
  return threads.length === 1 ? blocks.get(threads[0]) : undefined;
}

/** Work alone would hide what a blocked thread is doing.
 * @param {string} key a group's @returns {Partial<State>} */
function choiceOfGroup(key) {
  const group = groups.get(key);
  if (state.metric !== workMetric || !group?.parts) return { only: key };
  const sumOfParts = (/** @type {number} */ metric) => group.parts.reduce((sum, part) =>
    sum + (profile.parts[part]?.sums[metric] ?? wholeScope.sums[metric]), 0);
  const isInWait = group.threads.length === 1 && blocks.has(group.threads[0]);
  const isBlocked = isInWait || sumOfParts(workMetric) < sumOfParts(timeMetric) / 2;
  return isBlocked ? { only: key, metric: timeMetric } : { only: key };
}

/** @returns {number} the function with the most self cost, or a comparison's first row */
function leadingFunction() {
  const block = chosenBlock();
  if (block) return block.call;
  /** @param {number} index @returns {number} */
  const weight = (index) => {
    const { self, flags, rank } = scope.functions[index];
    if (flags & Flag.UNLISTED) return -Infinity;
    if (profile.comparison) return -(rank ?? 0);
    return flags & Flag.WAIT ? 0 : self[state.metric] ?? 0;
  };
  return scope.present.reduce((best, index) => (weight(index) > weight(best) ? index : best),
    scope.present[0] ?? NO_FUNCTION);
}

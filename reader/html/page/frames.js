// The two trees that the graph can show. A frame's children are made when first asked for,
// so the cost follows what is on screen. Nothing here recurses, as trees can be deep.

/**
 * @typedef {object} Frame
 * @property {Frame | null} parent
 * @property {number} depth
 * @property {number} func a function's index, PRUNED or ROOT
 * @property {number} flags
 * @property {number[]} total by metric
 * @property {number[] | null} self by metric; an inverted frame has none
 * @property {number} start its left edge, in the metric that the widths show
 * @property {() => Frame[]} expand
 * @property {Frame[] | null} children once expanded; use childrenOf
 */

const paths = indexPaths(profile.tree);

/**
 * Sums the paths, and marks those above an estimate as estimates too.
 * @param {Tree} tree
 * @returns {{total: Float64Array[], firstChild: Int32Array, nextSibling: Int32Array}} where
 * `firstChild` is indexed by a path plus one, to make room for the top
 */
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
  return { total, firstChild, nextSibling };
}

/**
 * @param {number} func @param {number} flags @param {number[]} total
 * @param {number[] | null} self @param {() => Frame[]} expand @returns {Frame}
 */
function newFrame(func, flags, total, self, expand) {
  return { parent: null, depth: 0, func, flags, total, self, start: 0, expand, children: null };
}

/** @param {Frame} frame @returns {Frame[]} those with any width, widest first */
function childrenOf(frame) {
  if (frame.children) return frame.children;
  const children = frame.expand().filter((child) => widthOf(child) > 0);
  children.sort((a, b) => widthOf(b) - widthOf(a));
  let start = frame.start;
  for (const child of children) {
    child.parent = frame;
    child.depth = frame.depth + 1;
    child.start = start;
    start += widthOf(child);
  }
  return (frame.children = children);
}

/** @param {Frame} frame @returns {number} */
function widthOf(frame) {
  return frame.total[state.metric];
}

/** @param {number} parent a path, or -1 @returns {Frame[]} */
function calleeFrames(parent) {
  const { tree } = profile;
  const frames = [];
  for (let next = paths.firstChild[parent + 1]; next >= 0; next = paths.nextSibling[next]) {
    const path = next;
    const total = paths.total.map((column) => column[path]);
    const self = tree.self.map((column) => column[path]);
    frames.push(newFrame(tree.function[path], tree.flags[path], total, self,
      () => calleeFrames(path)));
  }
  return frames;
}

/** A path whose self value is being traced upwards, and how far that has come.
 * @typedef {{origin: number, at: number}} Trace */

/** @param {Trace[]} traces @returns {Map<number, Trace[]>} by the function that each is at */
function groupTraces(traces) {
  const groups = new Map();
  for (const trace of traces) {
    const func = profile.tree.function[trace.at];
    if (groups.has(func)) groups.get(func).push(trace);
    else groups.set(func, [trace]);
  }
  return groups;
}

/** @param {Trace[]} traces @returns {number[]} by metric */
function sumTraces(traces) {
  return profile.tree.self.map((column) =>
    traces.reduce((sum, { origin }) => sum + column[origin], 0));
}

/** @param {Trace[]} traces @returns {Frame[]} */
function callerFrames(traces) {
  const { tree } = profile;
  const raised = traces
    .map(({ origin, at }) => ({ origin, at: tree.parent[at] }))
    .filter(({ at }) => at >= 0);
  return Array.from(groupTraces(raised), ([func, group]) => {
    const flags = group.reduce((all, { origin }) => all | tree.flags[origin], 0) & Flag.ESTIMATED;
    return newFrame(func, flags, sumTraces(group), null, () => callerFrames(group));
  });
}

/**
 * The inverted graph's first row has each function's whole self value, even where the tree is
 * pruned or cut. The part whose callers are not known gets a PRUNED frame.
 * @returns {Frame[]}
 */
function selfFrames() {
  const { tree } = profile;
  const known = groupTraces(tree.parent
    .map((_, path) => ({ origin: path, at: path }))
    .filter(({ origin }) => !(tree.flags[origin] & Flag.TRUNCATED)));
  return profile.functions.map((func, index) => {
    const own = func.self.map((value) => value ?? 0);
    return newFrame(index, func.flags, own, null, () => {
      const traces = known.get(index) ?? [];
      const rest = sumTraces(traces).map((sum, metric) => Math.max(0, own[metric] - sum));
      const unknown = lacksPaths ? [newFrame(PRUNED, 0, rest, null, () => [])] : [];
      return [...callerFrames(traces), ...unknown];
    });
  });
}

const lacksPaths = profile.tree.function.includes(PRUNED) ||
  profile.tree.flags.some((flags) => flags & Flag.TRUNCATED);

/** @returns {Frame} the root for the current metric and direction */
function rootFrame() {
  const top = state.inverted ? selfFrames() : calleeFrames(-1);
  const total = profile.metrics.map((_, metric) =>
    top.reduce((sum, frame) => sum + frame.total[metric], 0));
  const flags = top.reduce((all, frame) => all | frame.flags, 0) & Flag.ESTIMATED;
  return newFrame(ROOT, flags, total, null, () => top);
}

/** @param {Frame} frame @param {Frame} root of another tree
 * @returns {Frame} the frame on the same path there, or the nearest above it */
function counterpartOf(frame, root) {
  const route = [];
  for (let at = frame; at.parent; at = at.parent) route.push(at.func);
  let found = root;
  for (const func of route.reverse()) {
    const next = childrenOf(found).find((child) => child.func === func);
    if (!next) break;
    found = next;
  }
  return found;
}

/** Visits frames from left to right, going below those for which `visit` returns true.
 * @param {Frame} root @param {(frame: Frame) => boolean} visit */
function walkFrames(root, visit) {
  const pending = [root];
  for (let frame; (frame = pending.pop()); ) {
    if (!visit(frame)) continue;
    const children = childrenOf(frame);
    for (let i = children.length - 1; i >= 0; i--) pending.push(children[i]);
  }
}

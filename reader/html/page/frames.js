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
 * @property {number | null} noise in a comparison, of `total`; TOTAL_IS_NOISE is the verdict
 * @property {number} start its left edge, in the metric that the widths show
 * @property {() => Frame[]} expand
 * @property {Frame[] | null} children once expanded; use childrenOf
 */

/** An inverted tree is far larger than the profile, so a search of it has a limit. */
const MOST_FRAMES_SEARCHED = 20000;
const NARROWEST_SEARCHED = 0.001; // of the zoom, once the limit is passed

const NOISE_FLAGS = Flag.SELF_IS_NOISE | Flag.TOTAL_IS_NOISE;

/**
 * @param {number} func @param {number} flags @param {number[]} total
 * @param {number[] | null} self @param {() => Frame[]} expand @returns {Frame}
 */
function newFrame(func, flags, total, self, expand) {
  return {
    parent: null, depth: 0, func, flags, total, self, noise: null, start: 0, expand, children: null,
  };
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

/** @returns {number[][]} by metric, then by path */
function selfColumns() {
  return scope.tree.self.map((column, metric) => scope.tree.typicalSelf?.[metric] ?? column);
}

/** @param {number} parent a path, or -1 @returns {Frame[]} */
function calleeFrames(parent) {
  const { tree } = scope;
  const frames = [];
  for (let next = scope.firstChild[parent + 1]; next >= 0; next = scope.nextSibling[next]) {
    const path = next;
    const total = scope.total.map((column) => column[path]);
    const self = selfColumns().map((column) => column[path]);
    const frame = newFrame(tree.function[path], tree.flags[path], total, self,
      () => calleeFrames(path));
    frame.noise = tree.noise?.[1][path] ?? null;
    frames.push(frame);
  }
  return frames;
}

/** A path whose self value is being traced upwards, and how far that has come.
 * @typedef {{origin: number, at: number}} Trace */

/** @param {Trace[]} traces @returns {Map<number, Trace[]>} by the function that each is at */
function groupTraces(traces) {
  const groups = new Map();
  for (const trace of traces) {
    const func = scope.tree.function[trace.at];
    if (groups.has(func)) groups.get(func).push(trace);
    else groups.set(func, [trace]);
  }
  return groups;
}

/** @param {Trace[]} traces @returns {number[]} by metric */
function sumTraces(traces) {
  return selfColumns().map((column) =>
    traces.reduce((sum, { origin }) => sum + column[origin], 0));
}

/** @param {Trace[]} traces @returns {Frame[]} */
function callerFrames(traces) {
  const { tree } = scope;
  const raised = traces
    .map(({ origin, at }) => ({ origin, at: tree.parent[at] }))
    .filter(({ at }) => at >= 0);
  return Array.from(groupTraces(raised), ([func, group]) => {
    const own = group.map(({ origin }) => tree.flags[origin]);
    const marks = own.reduce((a, b) => a | b) & (Flag.ESTIMATED | Flag.CALLS_ESTIMATED);
    const verdict = own.every((flags) => flags & Flag.SELF_IS_NOISE) ? Flag.TOTAL_IS_NOISE : 0;
    const frame = newFrame(func, marks | verdict, sumTraces(group), null,
      () => callerFrames(group));
    if (group.length === 1) frame.noise = tree.noise?.[0][group[0].origin] ?? null;
    return frame;
  });
}

/**
 * The inverted graph's first row has each function's whole self value, even where the tree is
 * pruned or cut. The part whose callers are not known gets a PRUNED frame.
 * @returns {Frame[]}
 */
function selfFrames() {
  const { tree } = scope;
  const known = groupTraces(tree.parent
    .map((_, path) => ({ origin: path, at: path }))
    .filter(({ origin }) => !(tree.flags[origin] & Flag.TRUNCATED)));
  const frames = scope.functions.map((func, index) => {
    const own = func.self.map((value) => value ?? 0);
    const verdict = func.flags & Flag.SELF_IS_NOISE ? Flag.TOTAL_IS_NOISE : 0;
    const frame = newFrame(index, (func.flags & ~NOISE_FLAGS) | verdict, own, null, () => {
      const traces = known.get(index) ?? [];
      const rest = sumTraces(traces).map((sum, metric) => Math.max(0, own[metric] - sum));
      const unknown = scope.lacksPaths ? [newFrame(PRUNED, 0, rest, null, () => [])] : [];
      return [...callerFrames(traces), ...unknown];
    });
    return { ...frame, noise: func.noise?.[0] ?? null };
  });
  if (!lacksFunctions) return frames;
  const rest = scope.sums.map((whole, metric) =>
    Math.max(0, frames.reduce((left, frame) => left - frame.total[metric], whole)));
  return [...frames, newFrame(PRUNED, 0, rest, null, () => [])];
}

/** @returns {Frame} the root for the current scope, metric and direction */
function rootFrame() {
  const top = state.inverted ? selfFrames() : calleeFrames(-1);
  const total = scope.sums.map((whole, metric) =>
    (profile.comparison ? whole : top.reduce((sum, frame) => sum + frame.total[metric], 0)));
  const marks = top.reduce((all, frame) => all | frame.flags, 0) & Flag.ESTIMATED;
  const verdict = profile.sumIsNoise ? Flag.TOTAL_IS_NOISE : 0;
  const frame = newFrame(ROOT, marks | verdict, total, null, () => top);
  return { ...frame, noise: profile.sumNoise ?? null };
}

/** @param {Frame} frame @returns {Route} */
function routeTo(frame) {
  const route = [];
  for (let at = frame; at.parent; at = at.parent) route.push(at.func);
  return route.reverse();
}

/** @param {Frame} root @param {Route} route @returns {Frame} the last on it that has a width */
function frameOnRoute(root, route) {
  let found = root;
  for (const func of route) {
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

/**
 * @param {Frame} top @param {boolean[]} wanted by function
 * @returns {{frames: Frame[], complete: boolean}} the outermost of their frames, widest first
 */
function findFrames(top, wanted) {
  /** @param {number} narrowest @param {number} budget @returns {Frame[] | null} */
  const collect = (narrowest, budget) => {
    /** @type {Frame[]} */
    const frames = [];
    walkFrames(top, (frame) => {
      if (wanted[frame.func]) frames.push(frame);
      return !wanted[frame.func] && widthOf(frame) >= narrowest && --budget > 0;
    });
    return budget > 0 ? frames.sort((a, b) => widthOf(b) - widthOf(a)) : null;
  };
  if (!wanted.includes(true)) return { frames: [], complete: true };
  const all = collect(0, state.inverted ? MOST_FRAMES_SEARCHED : Infinity);
  const frames = all ?? collect(widthOf(top) * NARROWEST_SEARCHED, Infinity) ?? [];
  return { frames, complete: all !== null };
}

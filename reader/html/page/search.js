// Finds functions in the zoomed part of the graph, says how much of it lies in or below them, and
// steps from one frame to the next.

/** @returns {boolean[] | null} by function; null without a search */
function searchedFunctions() {
  return state.query ? profile.functions.map(functionMatcherOf(state.query)) : null;
}

/** @param {string} summary @param {number} current from 0, or -1
 * @param {number} count @param {boolean} complete whether there are no more than `count` */
function showMatches(summary, current, count, complete) {
  const all = formatValue(count, 'count') + (complete ? '' : '+');
  byId('matches').textContent = summary;
  byId('position').textContent = state.query ? `${formatExact(current + 1)} of ${all}` : '';
  for (const id of ['previous', 'next']) byId(id).ariaDisabled = String(count === 0);
}

/** @param {number} current or -1 @param {1 | -1} direction @param {number} count
 * @returns {number} */
function stepAround(current, direction, count) {
  return (Math.max(current, direction > 0 ? -1 : 0) + direction + count) % count;
}

/** @param {(direction: 1 | -1) => void} step */
function bindSearchBox(step) {
  bindInput('search', 'query');
  byId('previous').addEventListener('click', () => step(-1));
  byId('next').addEventListener('click', () => step(1));
  // Enter moves on to the Next button, where n and N are keys and no longer text.
  byId('search-box').addEventListener('keydown', (event) => {
    if (event.key !== 'Enter' || event.target === byId('previous')) return;
    event.preventDefault();
    step(event.shiftKey ? -1 : 1);
    byId('next').focus();
  });
}

class GraphSearch {
  /** @param {FlameGraph} graph */
  constructor(graph) {
    this.graph = graph;
    /** @type {Frame[]} */
    this.found = [];
    this.within = graph.root;
    watch(['query', 'metric', 'inverted', 'only', 'zoom', 'within', 'view'], () => this.refresh());
  }

  refresh() {
    const { graph } = this, matched = searchedFunctions();
    graph.highlight(matched);
    if (state.view !== 'graph') return;
    this.within = frameOnRoute(graph.root, state.within ?? state.zoom);
    let { frames, complete } = findFrames(this.within, matched ?? []);
    const isElsewhere = frames.length === 0 && this.within !== graph.root;
    if (isElsewhere) ({ frames, complete } = findFrames((this.within = graph.root), matched ?? []));
    this.found = frames;
    const summary = matched ? this.describe(matched, complete, isElsewhere) : '';
    showMatches(summary, frames.indexOf(graph.zoomed), frames.length, complete);
  }

  /** @param {boolean[]} matched @param {boolean} complete @param {boolean} isElsewhere
   * @returns {string} */
  describe(matched, complete, isElsewhere) {
    const { found, within } = this;
    if (found.length === 0) {
      return scope.present.some((func) => matched[func]) ? 'Only in the table' : 'No match';
    }
    if (isElsewhere) return 'None in this zoom; Enter looks outside it';
    const sum = found.reduce((all, frame) => all + widthOf(frame), 0);
    const share = (scope.lacksPaths || !complete ? 'at least ' : '') +
      formatShare(sum, widthOf(within));
    const names = plural(countFunctionsIn(found, matched), 'function');
    return `${names}, ${share}${within.parent ? ` of ${shorten(nameOf(within.func), 30)}` : ''}`;
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    this.graph.handleKey(event);
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const { found, graph } = this;
    if (found.length === 0) return;
    const frame = found[stepAround(found.indexOf(graph.zoomed), direction, found.length)];
    choose({ zoom: routeTo(frame), within: routeTo(this.within), selected: frame.func });
  }
}

/** @param {Frame[]} frames @param {boolean[]} matched
 * @returns {number} how many of the matched functions are in or below the frames */
function countFunctionsIn(frames, matched) {
  const seen = new Set();
  let budget = MOST_FRAMES_SEARCHED;
  for (const top of frames) {
    walkFrames(top, (frame) => {
      if (matched[frame.func]) seen.add(frame.func);
      return !state.inverted || --budget > 0;
    });
  }
  return seen.size;
}

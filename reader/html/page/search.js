// Finds functions in the graph, and says how much of the profile lies in or below them.

class Search {
  /** @param {FlameGraph} graph */
  constructor(graph) {
    this.graph = graph;
    /** @type {boolean[] | null} */
    this.matched = null;
    const input = inputById('search');
    input.addEventListener('input', () => choose('query', input.value.trim()));
    input.addEventListener('keydown', (event) => {
      if (event.key === 'Enter') this.step(event.shiftKey ? -1 : 1);
    });
    watch(['query', 'metric'], () => this.refresh());
  }

  refresh() {
    const matches = matcherOf(state.query);
    this.matched = state.query
      ? profile.functions.map((func) => matches(func.name) || matches(func.fullName ?? func.name))
      : null;
    this.graph.highlight(this.matched);
    byId('matches').textContent = this.matched ? this.describe(this.matched) : '';
  }

  /** @param {boolean[]} matched @returns {string} */
  describe(matched) {
    const count = matched.filter(Boolean).length;
    if (count === 0) return 'No match';
    const { tree } = profile;
    const covered = new Uint8Array(tree.parent.length);
    let sum = 0;
    tree.parent.forEach((parent, path) => {
      if (!matched[tree.function[path]] && !covered[parent]) return;
      covered[path] = 1;
      sum += tree.self[state.metric][path];
    });
    const share = formatShare(sum, grandTotals[state.metric]);
    return `${plural(count, 'function')}, ${lacksPaths ? 'at least ' : ''}${share}`;
  }

  /** Zooms to another of the outermost matches. @param {1 | -1} direction */
  step(direction) {
    const { matched, graph } = this;
    if (!matched) return;
    /** @type {Frame[]} */
    const found = [];
    walkFrames(graph.root, (frame) => {
      if (matched[frame.func]) found.push(frame);
      // An inverted tree is far larger than the profile, so its callers are not searched.
      return !matched[frame.func] && !(state.inverted && frame.parent);
    });
    if (found.length === 0) return;
    found.sort((a, b) => widthOf(b) - widthOf(a));
    const current = found.indexOf(graph.zoomed);
    graph.open(found[current < 0 ? 0 : (current + direction + found.length) % found.length]);
  }
}

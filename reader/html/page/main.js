// Puts the page together, and binds its switches and keys.

const THEME_KEY = 'kprf-theme';

/** The metrics that can give the graph its widths. */
const widthMetrics = profile.comparison ? [OLD, NEW] : profile.metrics.map((_, index) => index);

/** @template T @param {(storage: Storage) => T} use @returns {T | null} */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null; // Some browsers deny storage to local files.
  }
}

function switchTheme() {
  choose('dark', !state.dark);
  withStorage((storage) => storage.setItem(THEME_KEY, state.dark ? 'dark' : 'light'));
}

function bindTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const follow = () => {
    const chosen = withStorage((storage) => storage.getItem(THEME_KEY));
    choose('dark', chosen ? chosen === 'dark' : system.matches);
  };
  follow();
  system.addEventListener('change', follow);
  byId('theme').addEventListener('click', switchTheme);
  watch(['dark'], () => {
    document.documentElement.dataset.theme = state.dark ? 'dark' : 'light';
  });
}

function showLegend() {
  const ramp = element('span', 'swatch ramp');
  ramp.style.background = rampGradient(profile.comparison ? palette().change : palette().heat);
  const estimates = profile.functions.some(({ flags }) => isEstimate(state.metric, flags));
  fill(byId('legend'), [
    estimates ? element('span', 'badge', '~ marks an estimate') : null,
    ...(profile.comparison ? ['less', ramp, 'more than before'] : ['self cost: low', ramp, 'high']),
  ]);
}

/** @param {string} id @param {'inverted' | 'enlarged'} key */
function bindToggle(id, key) {
  byId(id).addEventListener('click', () => choose(key, !state[key]));
  watch([key], () => byId(id).setAttribute('aria-pressed', String(state[key])));
}

/** @param {FlameGraph} graph */
function bindToolbar(graph) {
  const switches = widthMetrics.map((metric) =>
    button('', () => choose('metric', metric), profile.metrics[metric].label));
  fill(byId('metrics'), switches);
  watch(['metric'], () => switches.forEach((each, index) =>
    each.setAttribute('aria-pressed', String(widthMetrics[index] === state.metric))));
  bindToggle('invert', 'inverted');
  bindToggle('expand', 'enlarged');
  watch(['enlarged'], () => document.body.classList.toggle('enlarged', state.enlarged));
  byId('reset').addEventListener('click', () => graph.zoomTo(graph.root));
}

/** @param {FlameGraph} graph @param {Search} search */
function bindKeys(graph, search) {
  const help = /** @type {HTMLDialogElement} */ (byId('help'));
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = {
    '/': () => inputById('search').select(),
    '?': () => help.showModal(),
    0: () => graph.zoomTo(graph.root),
    Escape: () => graph.zoomTo(graph.root),
    e: () => choose('enlarged', !state.enlarged),
    f: () => {
      choose('enlarged', false);
      inputById('filter').select();
    },
    g: () => graph.viewport.focus(),
    i: () => choose('inverted', !state.inverted),
    m: () => choose('metric', widthMetrics[(state.metric + 1) % widthMetrics.length]),
    n: () => search.step(1),
    N: () => search.step(-1),
    t: switchTheme,
  };
  byId('show-help').addEventListener('click', () => help.showModal());
  document.addEventListener('keydown', (event) => {
    if (hasModifier(event) || help.open) return;
    if (event.target instanceof HTMLInputElement) {
      if (event.key === 'Escape' && !event.target.value) graph.viewport.focus();
      return;
    }
    const action = actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  });
}

function start() {
  choose('selected', leadingFunction());
  bindTheme();
  showSummary();
  watch(['dark', 'metric'], showLegend);
  watch(['selected', 'metric'], showPanel);
  new Table(allSheets());
  const graph = new FlameGraph();
  bindToolbar(graph);
  bindKeys(graph, new Search(graph));
}

start();

// Puts the page together, and binds its switches and keys.

const THEME_KEY = 'kprf-theme';

/** @template T @param {(storage: Storage) => T} use @returns {T | null} */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null; // Some browsers deny storage to local files.
  }
}

function switchTheme() {
  choose({ dark: !state.dark });
  withStorage((storage) => storage.setItem(THEME_KEY, state.dark ? 'dark' : 'light'));
}

function bindTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const follow = () => {
    const chosen = withStorage((storage) => storage.getItem(THEME_KEY));
    choose({ dark: chosen ? chosen === 'dark' : system.matches });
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
  const scale = profile.comparison
    ? ['less', ramp, 'more than before']
    : ['self cost: low', ramp, 'high'];
  const crowd = element('span', 'swatch');
  crowd.style.background = palette().crowd;
  const estimates = state.view === 'graph' &&
    [...profile.functions.map(({ flags }) => flags), ...profile.tree.flags]
      .some((flags) => isEstimate(state.metric, flags));
  const waits = !profile.comparison && profile.functions.some(({ flags, self }) =>
    flags & Flag.WAIT && (state.view === 'timeline' || self[state.metric]));
  fill(byId('legend'), [
    estimates ? element('span', 'badge', '~ marks an estimate') : null,
    ...(waits ? [element('span', 'swatch wait'), element('span', '', 'wait')] : []),
    ...(state.view === 'graph' ? scale : [crowd, 'many short calls']),
  ]);
}

/** @template {'metric' | 'view'} Key
 * @param {string} id @param {Key} key @param {[State[Key], string][]} choices with their labels */
function bindSegments(id, key, choices) {
  const switches = choices.map(([value, label]) =>
    button('', () => choose({ [key]: value }), label));
  fill(byId(id), switches);
  watch([key], () => switches.forEach((each, index) => {
    each.ariaPressed = String(choices[index][0] === state[key]);
  }));
}

function invert() {
  choose({ inverted: !state.inverted, zoom: [], within: null, view: 'graph' });
}

function enlarge() {
  choose({ enlarged: !state.enlarged });
}

function resetZoom() {
  choose(state.view === 'graph' ? { zoom: [], within: null } : { span: null, slow: -1 });
}

function bindToolbar() {
  bindSegments('metrics', 'metric',
    widthMetrics.map((each) => [each, profile.metrics[each].label]));
  bindSegments('views', 'view', [['graph', 'Flame graph'], ['timeline', 'Timeline']]);
  byId('views').hidden = profile.comparison;
  byId('invert').addEventListener('click', invert);
  byId('expand').addEventListener('click', enlarge);
  byId('reset').addEventListener('click', resetZoom);
  watch(['view', 'inverted', 'enlarged', 'zoom', 'span'], () => {
    const isGraph = state.view === 'graph';
    byId('flame').hidden = !isGraph;
    byId('timeline').hidden = isGraph;
    byId('invert').ariaPressed = String(state.inverted);
    byId('invert').toggleAttribute('disabled', !isGraph);
    byId('expand').ariaPressed = String(state.enlarged);
    byId('reset').toggleAttribute('disabled', isGraph ? state.zoom.length === 0 : !state.span);
    document.body.classList.toggle('enlarged', state.enlarged);
  });
}

/** Dragging the gap between the graph and the table shares out the height. */
function bindDivider() {
  const divider = byId('divider'), main = /** @type {HTMLElement} */ (divider.parentElement);
  divider.addEventListener('pointerdown', (event) => divider.setPointerCapture(event.pointerId));
  divider.addEventListener('pointermove', (event) => {
    if (!divider.hasPointerCapture(event.pointerId)) return;
    const { top, height } = main.getBoundingClientRect();
    main.style.setProperty('--upper', `${clamp((100 * (event.clientY - top)) / height, 20, 85)}%`);
  });
}

/** @param {(direction: 1 | -1) => void} step */
function bindKeys(step) {
  const help = /** @type {HTMLDialogElement} */ (byId('help'));
  const focusView = () => byId(state.view === 'graph' ? 'flame' : 'timeline').focus();
  /** @param {State['view']} view */
  const goTo = (view) => {
    if (!profile.comparison) choose({ view });
    focusView();
  };
  const actions = {
    '/': () => inputById('search').select(),
    '?': () => help.showModal(),
    0: resetZoom,
    Escape: resetZoom,
    a: () => choose({ only: '' }),
    e: enlarge,
    f: () => {
      choose({ enlarged: false });
      inputById('filter').select();
    },
    g: () => goTo('graph'),
    i: invert,
    l: () => goTo('timeline'),
    m: () => choose({ metric: (state.metric + 1) % widthMetrics.length }),
    n: () => step(1),
    N: () => step(-1),
    t: switchTheme,
  };
  byId('show-help').addEventListener('click', () => help.showModal());
  document.addEventListener('keydown', (event) => {
    if (help.open) return;
    if (!(event.target instanceof HTMLInputElement)) dispatchKey(event, actions);
    else if (event.key === 'Escape' && !event.target.value) focusView();
    else if (event.key === 'Escape') choose({ filter: '' });
  });
}

function start() {
  new Address();
  bindTheme();
  showSummary();
  bindToolbar();
  bindDivider();
  watch(['dark', 'metric', 'view'], showLegend);
  watch(['selected', 'metric', 'only'], showPanel);
  const graph = new FlameGraph(), search = new GraphSearch(graph), timeline = new Timeline();
  /** @param {1 | -1} direction */
  const step = (direction) => (state.view === 'graph' ? search : timeline).step(direction);
  new Table([
    functionSheet(() => (state.view === 'graph' ? graph : timeline).openSelected()),
    ...(profile.waits.length > 0 ? [waitSheet()] : []),
    ...(profile.slowCalls.length > 0 ? [slowCallSheet()] : []),
    ...profile.listings.filter(({ rows }) => rows.length > 0).map(listingSheet),
  ]);
  bindSearchBox(step);
  bindKeys(step);
}

start();

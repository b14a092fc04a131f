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
  byId('legend').hidden = state.view === 'memory';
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
  const waits = profile.functions.filter(({ flags, self }) => !profile.comparison &&
    flags & Flag.WAIT && (state.view === 'timeline' || self[state.metric]));
  const key = (/** @type {string} */ name) => [element('span', `swatch ${name}`), name];
  fill(byId('legend'), [
    estimates ? element('span', 'badge', '~ marks an estimate') : null,
    state.view === 'graph' && profile.functions.some(({ flags }) => flags & Flag.INLINED)
      ? element('i', '', 'inlined')
      : null,
    ...(waits.some(({ flags }) => flags & Flag.LOCK) ? key('lock') : []),
    ...(waits.some(({ flags }) => !(flags & Flag.LOCK)) ? key('wait') : []),
    ...(state.view === 'timeline' && profile.slowCalls.length > 0 ? key('slow') : []),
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
  choose(state.view === 'graph' ? { zoom: [], within: null } : { span: null });
}

function bindToolbar() {
  bindSegments('metrics', 'metric',
    widthMetrics.map((each) => [each, profile.metrics[each].label]));
  bindSegments('views', 'view', VIEWS.map(({ view, label }) => [view, label]));
  byId('views').hidden = profile.comparison;
  byId('invert').addEventListener('click', invert);
  byId('expand').addEventListener('click', enlarge);
  byId('reset').addEventListener('click', resetZoom);
  watch(['view', 'inverted', 'enlarged', 'zoom', 'span'], () => {
    const isGraph = state.view === 'graph';
    for (const { view, id } of VIEWS) byId(id).hidden = view !== state.view;
    hideTooltip();
    byId('invert').ariaPressed = String(state.inverted);
    byId('invert').toggleAttribute('disabled', !isGraph);
    byId('expand').ariaPressed = String(state.enlarged);
    byId('reset').toggleAttribute('disabled', isGraph
      ? state.zoom.length === 0
      : state.view === 'memory' || !state.span);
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

function start() {
  new Address();
  bindTheme();
  showSummary();
  bindToolbar();
  bindDivider();
  watch(['dark', 'metric', 'view'], showLegend);
  watch(['selected', 'metric', 'only', 'call', 'view'], showPanel);
  const graph = new FlameGraph(), search = new GraphSearch(graph), timeline = new Timeline();
  const views = { graph: search, timeline, memory: new GrowthView() };
  const shownView = () => views[state.view];
  const listings = profile.listings.filter(({ rows }) => rows.length > 0).map(listingSheet);
  for (const sheet of listings.filter(({ title }) => title === 'Slow calls')) {
    sheet.reveal = () => {
      timeline.reveal(true);
      byId('timeline').scrollIntoView({ block: 'nearest' });
    };
  }
  new Table([
    functionSheet(() => {
      if (state.view === 'memory') choose({ view: 'graph' });
      (state.view === 'graph' ? graph : timeline).openSelected();
    }),
    ...(profile.functions.some(({ lines }) => lines) ? [sourceSheet()] : []),
    ...(profile.waits.length > 0 ? [waitSheet()] : []),
    ...listings,
  ]);
  bindSearchBox((direction) => shownView().step(direction));
  bindKeys(shownView);
}

start();

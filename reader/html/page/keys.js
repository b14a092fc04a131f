// The keys that work wherever the focus is, as long as no text is being typed.

/** @typedef {{handleKey: (event: KeyboardEvent) => void, step: (direction: 1 | -1) => void}} View */

function focusView() {
  byId(VIEWS.find(({ view }) => view === state.view)?.id ?? 'flame').focus({ preventScroll: true });
}

/** @param {State['view']} view */
function goToView(view) {
  if (VIEWS.some((each) => each.view === view)) choose({ view });
  focusView();
}

/** A focused control keeps the keys that work it, and the panel those that scroll it.
 * @param {KeyboardEvent} event @returns {boolean} */
function isForFocusedElement({ key, target }) {
  if (!(target instanceof Element)) return false;
  if (key === 'Enter' || key === ' ') return target.closest('button') !== null;
  return /^Arrow(Up|Down)$/.test(key) && target.closest('.side, #table') !== null;
}

/** @param {HTMLInputElement} input */
function leaveInput(input) {
  choose(input.id === 'filter' ? { filter: '' } : { query: '', within: null });
  input.value = '';
  focusView();
}

/** @param {() => View} shownView */
function bindKeys(shownView) {
  const help = /** @type {HTMLDialogElement} */ (byId('help'));
  /** @type {Record<string, () => void>} */
  const actions = {
    '/': () => inputById('search').select(),
    '?': () => help.showModal(),
    0: resetZoom,
    Escape: () => (state.query ? leaveInput(inputById('search')) : resetZoom()),
    a: () => choose({ only: '' }),
    b: () => goToView('memory'),
    e: enlarge,
    f: () => {
      choose({ enlarged: false });
      inputById('filter').select();
    },
    g: () => goToView('graph'),
    i: invert,
    l: () => goToView('timeline'),
    m: () => choose({ metric: (state.metric + 1) % widthMetrics.length }),
    n: () => shownView().step(1),
    N: () => shownView().step(-1),
    t: switchTheme,
  };
  byId('show-help').addEventListener('click', () => help.showModal());
  document.addEventListener('keydown', (event) => {
    const { target } = event;
    if (help.open) return;
    if (target instanceof HTMLInputElement) {
      dispatchKey(event, { Escape: () => leaveInput(target) });
      return;
    }
    dispatchKey(event, actions);
    if (event.defaultPrevented || isForFocusedElement(event)) return;
    shownView().handleKey(event);
    if (event.defaultPrevented && event.key.startsWith('Arrow')) focusView();
  });
}

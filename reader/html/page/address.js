// Keeps the state in the address, after the #, so that a reload, a link and Back bring it back.
// Functions go by name, so a link also works with the report of a later run.

const WRITE_PAUSE_MS = 100; // browsers ignore a page that changes its address faster
const GESTURE_MS = 1000;

/** Typing, dragging and walking down a table make one step for Back, and not one for each event. */
const GRADUAL_KEYS = ['query', 'filter', 'span', 'selected', 'call', 'track'];

/**
 * How one part of the state becomes words, and back. `read` gives undefined for nonsense.
 * @typedef {{write: (value: any) => string[], read: (words: string[]) => unknown}} Codec
 */

const functionsByName = new Map(profile.functions.map((func, index) => [func.name, index]))
  .set(nameOf(PRUNED), PRUNED);

/** @type {Codec} */
const TEXT = { write: (text) => [text], read: ([text]) => text };

/** @type {Codec} */
const SWITCH = { write: (on) => [on ? '1' : '0'], read: ([word]) => word === '1' };

/** @type {Codec} */
const ROUTE = {
  write: (route) => route.map(nameOf),
  read: (names) => {
    const route = names.map((name) => functionsByName.get(name));
    return route.includes(undefined) ? route.slice(0, route.indexOf(undefined)) : route;
  },
};

/** @param {Map<string, unknown>} values by their words @returns {Codec} */
function oneOf(values) {
  return {
    write: (value) => [[...values].find(([, each]) => each === value)?.[0] ?? ''],
    read: ([word]) => values.get(word),
  };
}

/** @type {Partial<Record<keyof State, Codec>>} */
const CODECS = {
  view: oneOf(new Map(VIEWS.map(({ view }) => [view, view]))),
  metric: oneOf(new Map(widthMetrics.map((metric) => [profile.metrics[metric].key, metric]))),
  inverted: SWITCH,
  only: oneOf(new Map([...groups.keys()].map((key) => [key, key]))),
  zoom: ROUTE,
  within: ROUTE,
  query: TEXT,
  selected: oneOf(functionsByName),
  sheet: TEXT,
  sort: TEXT,
  filter: TEXT,
  span: {
    write: (span) => span.map(String),
    read: (words) => {
      const [from, to] = words.map(Number);
      return Number.isFinite(to - from) && from < to ? [from, to] : undefined;
    },
  },
  slow: oneOf(new Map(profile.slowCalls.map((_, index) => [String(index + 1), index]))),
  call: {
    write: (place) => [place.join('_')],
    read: ([word]) => (/^\d+_\d+_\d+$/.test(word) ? word.split('_').map(Number) : undefined),
  },
  track: oneOf(new Map(profile.tracks.map((_, index) => [String(index), index]))),
  folded: {
    write: (tracks) => [tracks.join('_')],
    read: ([word]) => (word.match(/\d+/g) ?? []).map(Number),
  },
  enlarged: SWITCH,
};

const ADDRESS_KEYS = /** @type {(keyof State)[]} */ (Object.keys(CODECS));

/** @returns {string} such as "#metric=calls&zoom=main&zoom=parse" */
function addressOfState() {
  const parameters = new URLSearchParams();
  for (const key of ADDRESS_KEYS.filter((each) => !isSame(state[each], FIRST_STATE[each]))) {
    const words = CODECS[key]?.write(state[key]) ?? [];
    for (const word of words.length ? words : ['']) parameters.append(key, word);
  }
  return `#${parameters}`;
}

/** @returns {Partial<State>} */
function stateOfAddress() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(ADDRESS_KEYS.map((key) => {
    const value = parameters.has(key) ? CODECS[key]?.read(parameters.getAll(key)) : undefined;
    return [key, value ?? FIRST_STATE[key]];
  }));
}

class Address {
  constructor() {
    choose(stateOfAddress());
    this.written = { ...state };
    this.last = { keys: '', at: -Infinity };
    this.timer = 0;
    addEventListener('popstate', () => this.read());
    watch(ADDRESS_KEYS, () => {
      const wait = this.last.at + WRITE_PAUSE_MS - performance.now();
      this.timer ||= setTimeout(() => this.write(), wait);
    });
  }

  read() {
    choose(stateOfAddress());
    this.written = { ...state };
    this.last.keys = '';
  }

  write() {
    this.timer = 0;
    const changed = ADDRESS_KEYS.filter((key) => !isSame(state[key], this.written[key]));
    if (changed.length === 0) return;
    const now = performance.now(), keys = changed.join();
    const goesOn = GRADUAL_KEYS.includes(keys) && keys === this.last.keys &&
      now - this.last.at < GESTURE_MS;
    history[goesOn ? 'replaceState' : 'pushState'](null, '', addressOfState());
    this.written = { ...state };
    this.last = { keys, at: now };
  }
}

// The timeline's calls, in rows that can be searched by time.

const SPAN_MARGIN = 0.08; // of a call's duration, on each side of it
const SHORTEST_SPAN = 200; // nanoseconds

/** @typedef {{label: string | null, values: string | null}} CallTexts */
/** By function. A search also looks at the texts of each call.
 * @typedef {boolean[] & {matchesText?: (text: string) => boolean}} Wanted */

/** One thread's calls at one depth, by rising start.
 * @typedef {{start: number[], end: number[], func: number[], flags: Map<number, number>,
 *   texts: Map<number, CallTexts>, parts: Map<string, {wanted: boolean[], row: Row}>}} Row */
/** @typedef {{track: Track, number: number, rows: Row[], first: number, last: number}} Lane */
/** @typedef {{lane: Lane, depth: number, index: number}} Call */

/** @returns {Row} */
function emptyRow() {
  return { start: [], end: [], func: [], flags: new Map(), texts: new Map(), parts: new Map() };
}

/** @param {Row} row @param {number} start @param {number} end @param {number} func
 * @param {number} flags @param {CallTexts | undefined} texts */
function addCall(row, start, end, func, flags, texts) {
  if (texts) row.texts.set(row.start.length, texts);
  if (flags) row.flags.set(row.start.length, flags);
  row.start.push(start);
  row.end.push(end);
  row.func.push(func);
}

/** @param {Wanted} wanted @param {Row} row @param {number} at @returns {boolean} */
function isWanted(wanted, row, at) {
  const texts = wanted.matchesText && row.texts.get(at);
  return wanted[row.func[at]] ||
    (!!texts && [texts.label, texts.values].some((text) => text && wanted.matchesText(text)));
}

/** @param {Row} row @param {string} purpose the latest result for each is kept
 * @param {boolean[]} wanted by function @returns {Row} with just their calls */
function partOfRow(row, purpose, wanted) {
  const known = row.parts.get(purpose), part = emptyRow();
  if (known?.wanted === wanted) return known.row;
  row.func.forEach((func, at) => {
    if (!isWanted(wanted, row, at)) return;
    addCall(part, row.start[at], row.end[at], func, row.flags.get(at) ?? 0, row.texts.get(at));
  });
  row.parts.set(purpose, { wanted, row: part });
  return part;
}

/** @param {Track} track @param {number} number @returns {Lane} */
function laneOf(track, number) {
  const { gap, duration, depth, function: func } = track.calls;
  const flags = new Map(track.calls.flagged);
  const texts = new Map(track.details.map(([at, label, values]) => [at, { label, values }]));
  /** @type {Row[]} */
  const rows = [];
  let start = 0, last = 0;
  gap.forEach((since, at) => {
    while (rows.length <= depth[at]) rows.push(emptyRow());
    start += since;
    addCall(rows[depth[at]], start, start + duration[at], func[at], flags.get(at) ?? 0,
      texts.get(at));
    last = Math.max(last, start + duration[at]);
  });
  return { track, number, rows, first: gap[0] ?? 0, last };
}

const allLanes = profile.tracks.map(laneOf);

/** @param {number[]} times rising @param {number} time @param {number} [from]
 * @returns {number} the index of the first that is later */
function firstAfter(times, time, from = 0) {
  let low = from, high = times.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (times[middle] > time) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @param {Call} call @returns {{func: number, start: number, duration: number, flags: number}} */
function factsOf({ lane, depth, index }) {
  const { func, start, end, flags } = lane.rows[depth];
  const duration = end[index] - start[index];
  return { func: func[index], start: start[index], duration, flags: flags.get(index) ?? 0 };
}

/** @param {Lane} lane @param {number} depth @param {number} time
 * @param {number} reach how far from the time a call may be @returns {Call | null} */
function callAt(lane, depth, time, reach) {
  const row = lane.rows[depth];
  if (!row) return null;
  const next = firstAfter(row.start, time);
  const index = row.end[next - 1] < time - reach || next === 0 ? next : next - 1;
  return row.start[index] <= time + reach ? { lane, depth, index } : null;
}

/** @param {Call} call @returns {CallPlace} */
function placeOfCall(call) {
  return [call.lane.number, call.depth, factsOf(call).start];
}

/** @param {CallPlace | null} place @returns {Call | null} */
function callOfPlace(place) {
  const lane = place && allLanes[place[0]], call = lane ? callAt(lane, place[1], place[2], 0) : null;
  return call && factsOf(call).start === place[2] ? call : null;
}

/** @param {Lane[]} lanes @param {boolean[]} wanted by function @returns {Call[]} by rising start */
function findCalls(lanes, wanted) {
  /** @type {(Call & {start: number})[]} */
  const calls = [];
  for (const lane of lanes) {
    lane.rows.forEach((row, depth) => row.func.forEach((_, index) => {
      if (isWanted(wanted, row, index)) calls.push({ lane, depth, index, start: row.start[index] });
    }));
  }
  return calls.sort((a, b) => a.start - b.start);
}

/** @param {Call[]} calls @param {Call | null} call @returns {number} or -1 */
function indexOfCall(calls, call) {
  return calls.findIndex(({ lane, depth, index }) =>
    lane === call?.lane && depth === call.depth && index === call.index);
}

/** @param {number} start @param {number} duration @returns {number[]} */
function spanAround(start, duration) {
  const margin = Math.max(duration * SPAN_MARGIN, (SHORTEST_SPAN - duration) / 2);
  return [Math.floor(start - margin), Math.ceil(start + duration + margin)];
}

/** @param {number} time @param {number} step the least difference that must show
 * @returns {string} */
function formatMoment(time, step) {
  const size = Math.max(Math.abs(time), step);
  const rank = clamp(Math.floor(Math.log10(size) / 3), 0, 3);
  const decimals = clamp(3 * rank - Math.floor(Math.log10(step)), 0, 3 * rank);
  return (time / 1000 ** rank).toFixed(decimals) + SCALES.ns?.suffixes[rank];
}

/** @param {Track} track @returns {string} how far back it reaches */
function describeReach({ since, until, overwritten, thinned }) {
  const leftOut = thinned && `before ${formatValue(thinned.until, 'ns')}, this page leaves out ` +
    `calls of ${formatValue(thinned.longest, 'ns')} or less`;
  if (!overwritten) return leftOut ?? 'all of its timed calls';
  if (until <= since) return 'slow calls only';
  return [`reaches back ${formatValue(until - since, 'ns')}`, 'older calls were overwritten', leftOut]
    .filter(Boolean).join('; ');
}

/** @param {Block} block @returns {string} */
function describeBlock({ call, object, deadlocked }) {
  return (deadlocked ? 'deadlock: ' : '') + (object ? `waits for ${object}` : `waits in ${nameOf(call)}`);
}

/** @param {Call} call @returns {Description} */
function describeCall(call) {
  const { func, start, duration, flags } = factsOf(call), open = (flags & CallFlag.OPEN) !== 0;
  const { label, since, overwritten, thinned, processStart } = call.lane.track;
  const slow = profile.slowCalls[slowCallAt(placeOfCall(call))];
  const block = open ? blocks.get(call.lane.track.thread) : undefined;
  const texts = call.lane.rows[call.depth].texts.get(call.index);
  const sinceStart = Math.max(0, start - processStart);
  const step = Math.max(1, Math.min(duration / 10, sinceStart / 100));
  // The text counts from the start of the call's own process, and the ruler from the first's.
  const onRuler = processStart > step ? ` in its process, ${formatMoment(start, step)} in the run` : '';
  /** @type {[boolean, string][]} */
  const remarks = [
    [block?.deadlocked ?? false, 'Its thread is part of a deadlock.'],
    [open, 'Still open: it had not returned when the profile ended.'],
    [(flags & CallFlag.CONTINUED) !== 0, 'The call began before this piece of it.'],
    [(flags & CallFlag.SET_ASIDE) !== 0, 'A switch of coroutines or a pause set it aside here.'],
    [(flagsOf(func) & Flag.WAIT) !== 0, 'A wait: the thread was blocked here.'],
    [overwritten && start < since, 'Of the calls around it, some were overwritten.'],
    [slow?.truncated ?? false, 'Its start was overwritten, so earlier calls in it are missing.'],
    [!slow && start < (thinned?.until ?? 0), 'This page leaves out the shortest calls here.'],
  ];
  return {
    func,
    details: [
      ...(texts?.label ? [['Label', texts.label]] : []),
      ...(texts?.values ? [['Arguments', texts.values]] : []),
      [open ? 'Open for' : 'Took', formatValue(duration, 'ns')],
      ['Started at', formatMoment(sinceStart, step) + onRuler],
      ['In', label],
      ...(block?.object ? [['Waits for', block.object]] : []),
    ],
    remarks: remarks.filter(([applies]) => applies).map(([, text]) => text),
  };
}

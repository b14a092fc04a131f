// The top of the panel: the call that is chosen on the timeline, or the wait of the chosen thread.

/** @param {CallPlace | null} place @returns {number} the slow call that starts there, or -1 */
function slowCallAt(place) {
  return profile.slowCalls.findIndex(({ track, depth, start }) =>
    isSame([track, depth, start], place));
}

/** @param {number} index a slow call's @returns {Partial<State>} */
function choiceOfSlowCall(index) {
  const { track, depth, func, start, end } = profile.slowCalls[index];
  return {
    slow: index,
    view: 'timeline',
    selected: func,
    call: [track, depth, start],
    track,
    folded: state.folded.filter((each) => each !== track),
    span: spanAround(start, end - start),
  };
}

/** @param {number} index a slow call's @returns {Detail[]} what its row says beyond a call's own */
function slowCallDetails(index) {
  const listing = profile.listings.find(({ rows }) => rows[0]?.slow !== undefined);
  const row = listing?.rows.find(({ slow }) => slow === index);
  if (!listing || !row) return [];
  const shownAnyway = ['number', 'total_ns', 'since_start_ns', 'tid', 'name', 'waits_for',
    'holder_tid', 'label', 'values'];
  return listing.columns.flatMap((column, at) =>
    (shownAnyway.includes(column.key ?? '') || row.cells[at] === null
      ? []
      : [/** @type {Detail} */ ([labelOf(column), formatCell(row.cells[at], column.unit, false)])]));
}

/** @param {Detail[]} details @returns {HTMLElement} */
function detailList(details) {
  return element('dl', 'details', ...details.flatMap(([label, text]) =>
    [element('dt', '', label), element('dd', '', text)]));
}

/** @returns {HTMLElement | null} */
function chosenThreadSection() {
  const block = chosenBlock();
  if (!block) return null;
  return panelSection('This thread, at the end', '', [
    detailList([['Waits in', nameOf(block.call)], ['For', block.object ?? '–']]),
    block.deadlocked ? element('p', 'remark', 'It is part of a deadlock.') : null,
  ]);
}

/** @param {number} shown the panel's function @returns {HTMLElement | null} */
function chosenCallSection(shown) {
  const call = state.view === 'timeline' ? callOfPlace(state.call) : null;
  if (!call || factsOf(call).func !== shown) return null;
  const slow = slowCallAt(state.call), { details, remarks } = describeCall(call);
  return panelSection(slow < 0 ? 'This call' : `Slow call #${slow + 1}`, '', [
    detailList([...details, ...slowCallDetails(slow)]),
    ...remarks.map((text) => element('p', 'remark', text)),
  ]);
}

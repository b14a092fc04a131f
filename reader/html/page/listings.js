// The other tables: those that the C code lists, such as threads, modules and slow calls.

/** Keys of the text's columns that hold the names of functions, or commands, of any length. */
const NAME_KEYS = ['cause', 'command'];

/** Keys of columns that say which call it was, and so are the last to give way. */
const TELLING_KEYS = ['label', 'values', 'waits_for'];

/** @param {Cell} cell @param {Unit} unit @param {boolean} estimated @returns {string} */
function formatCell(cell, unit, estimated) {
  if (typeof cell === 'string') return cell;
  const text = cell !== null && unit === 'count' ? formatExact(cell) : formatValue(cell, unit);
  return (cell && estimated ? '~' : '') + text;
}

/** @param {Heading} heading @returns {string} */
function labelOf({ label }) {
  return label.replace(/\bcpu\b/, 'CPU').replace(/^./, (first) => first.toUpperCase());
}

/** The text has its names last, where they can be of any length. Here they lead.
 * @param {Listing} listing @returns {number[]} the columns that have values */
function shownColumns({ columns, rows }) {
  const rank = (/** @type {number} */ at) =>
    ({ number: 2, name: 1, command: 1, call_path: -1 })[columns[at].key ?? ''] ?? 0;
  return [...columns.keys()].filter((at) => rows.some(({ cells }) => cells[at] !== null))
    .sort((a, b) => rank(b) - rank(a));
}

/** @param {Listing} listing @param {number} at @returns {Column} */
function listingColumn({ columns, rows }, at) {
  const { key, unit, optional } = columns[at], label = labelOf(columns[at]);
  const isName = unit === 'name' || NAME_KEYS.includes(key ?? '') ||
    (key === 'name' && label === 'Function');
  /** @param {number} row @returns {string} */
  const textOf = (row) =>
    formatCell(rows[row].cells[at], unit, rows[row].estimates?.includes(at) ?? false);
  const kind = unit === 'path' ? `text code${optional ? '' : ' wraps'}`
    : isName ? 'text code' : unit === 'text' ? 'text' : '';
  return {
    label,
    className: kind + (TELLING_KEYS.includes(key ?? '') ? ' secondary' : optional ? ' optional' : ''),
    width: unit === 'path' || isName ? 0 : widthForText([label, ...[...rows.keys()].map(textOf)]),
    value: (row) => rows[row].cells[at],
    show: (row) => (isName ? qualified(...splitName(textOf(row))) : textOf(row)),
  };
}

/** @param {Listing} listing @returns {Sheet} */
function listingSheet(listing) {
  const { title, columns, rows } = listing, shown = shownColumns(listing);
  const searched = shown.filter((at) => ['text', 'name', 'path', 'id'].includes(columns[at].unit));
  const narrows = rows.some(({ group }) => group), isSlow = rows[0]?.slow !== undefined;
  const nameAt = columns.findIndex(({ key, label }) => key === 'name' && label === 'function');
  /** @param {number} row @returns {boolean} */
  const isListed = (row) => {
    const slow = profile.slowCalls[rows[row].slow ?? -1];
    return !slow || (threadIsChosen(profile.tracks[slow.track].thread) &&
      !(flagsOf(slow.func) & Flag.UNLISTED));
  };
  return {
    title,
    rows: () => [...rows.keys()].filter(isListed),
    columns: () => shown.map((at) => listingColumn(listing, at)),
    matcher: (query) => {
      const matches = matcherOf(query);
      return (row) => !query || searched.some((at) => matches(String(rows[row].cells[at] ?? '')));
    },
    fullCount: listing.rowCount > rows.length ? listing.rowCount : undefined,
    followsScope: isSlow,
    hint: narrows ? 'Choose one to show it alone' : isSlow ? 'Choose one to see it' : '',
    choice: (row) => {
      const { group, slow, cells } = rows[row];
      const func = rows[row].func ?? functionsByName.get(cells[nameAt]);
      if (slow !== undefined) return choiceOfSlowCall(slow);
      return group ? choiceOfGroup(group) : func === undefined ? null : { selected: func };
    },
    open: () => narrows && turnToSheet('Functions'),
  };
}

// The other tables: those that the C code lists, such as threads and modules, and the slow calls.

/** @param {Cell} cell @param {Heading} heading @returns {string} */
function formatCell(cell, { unit, estimated }) {
  if (typeof cell === 'string') return cell;
  if (cell !== null && unit === 'count') return formatExact(cell);
  return (cell && estimated ? '~' : '') + formatValue(cell, unit);
}

/** @param {Record<string, Unit>} units by label @returns {Heading[]} */
function headingsOf(units) {
  return Object.entries(units).map(([label, unit]) => ({ label, unit, estimated: false }));
}

/** @param {Listing} listing @returns {Sheet} without the columns that have no values */
function listingSheet({ title, columns, rows }) {
  const shown = [...columns.keys()].filter((at) => rows.some(({ cells }) => cells[at] !== null));
  const searched = shown.filter((at) => ['text', 'path', 'id'].includes(columns[at].unit));
  /** @param {number} row @param {number} at @returns {string} */
  const textOf = (row, at) => formatCell(rows[row].cells[at], columns[at]);
  /** @param {number} at @returns {Column} */
  const columnAt = (at) => {
    const { label, unit } = columns[at];
    return {
      label,
      className: unit === 'path' ? 'text code wraps' : unit === 'text' ? 'text' : '',
      width: unit === 'path'
        ? 0
        : widthForText([label, ...rows.map((_, row) => textOf(row, at))]) + (at === 0 ? 10 : 0),
      value: (row) => rows[row].cells[at],
      show: (row) => textOf(row, at),
    };
  };
  const narrows = rows.some(({ group }) => group);
  return {
    title,
    rows: () => [...rows.keys()].filter((row) => rows[row].threads?.some(threadIsChosen) ?? true),
    columns: () => shown.map(columnAt),
    matcher: (query) => {
      const matches = matcherOf(query);
      return (row) => !query || searched.some((at) => matches(String(rows[row].cells[at] ?? '')));
    },
    followsScope: rows.some(({ threads }) => threads),
    hint: narrows ? 'Choose one to show it alone' : '',
    choice: (row) => {
      const { group, func } = rows[row];
      return group ? { only: group } : func === undefined ? null : { selected: func };
    },
    open: () => narrows && turnToSheet('Functions'),
  };
}

/** @returns {Sheet} */
function slowCallSheet() {
  const { slowCalls, tracks } = profile;
  const listing = listingSheet({
    title: 'Slow calls',
    columns: headingsOf({
      Function: 'text', Took: 'ns', 'Running ≥': 'ns', 'Off CPU ≥': 'ns', 'Started at': 'ns',
      Thread: 'text', Note: 'text', Path: 'path',
    }),
    rows: slowCalls.map((slow) => {
      const { label, thread } = tracks[slow.track];
      const notes = [slow.open && 'still open', slow.truncated && 'start overwritten'];
      const cells = [
        nameOf(slow.func), slow.duration, slow.running, slow.offCpu, slow.start,
        label.replace(/^thread /, ''), notes.filter(Boolean).join(', ') || null, slow.path,
      ];
      return { cells, threads: [thread] };
    }),
  });
  return {
    ...listing,
    hint: 'Choose one to see it',
    choice: (row) => {
      const { func, start, end } = slowCalls[row];
      return { slow: row, view: 'timeline', selected: func, span: spanAround(start, end - start) };
    },
  };
}

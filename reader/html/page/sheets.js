// What the tables hold: functions, their changes, and listings such as threads and modules.

const SPREAD_LABELS = ['min', 'p50', 'p90', 'p99', 'max'];

/**
 * @param {string} label @param {string} className @param {(func: Func) => Cell} value
 * @param {(func: Func) => Content} show @param {string} [hint] @returns {Column}
 */
function functionColumn(label, className, value, show, hint) {
  const { functions } = profile;
  return {
    label,
    className,
    hint,
    value: (row) => value(functions[row]),
    show: (row) => show(functions[row]),
  };
}

/** @returns {Column} */
function nameColumn() {
  return functionColumn('Function', 'text stretch code', (func) => func.fullName ?? func.name,
    (func) => element('span', '', func.name, func.flags & Flag.OVERHEAD
      ? titled(element('span', 'muted', ' *'), 'The hooks in it cost more than its own code')
      : null));
}

/** @returns {Column} */
function placeColumn() {
  const everything = (/** @type {Func} */ func) =>
    [func.module, func.file && `${func.file}:${func.line ?? 0}`].filter(Boolean).join(' ');
  return functionColumn('Where', 'text place muted', everything, placeOf);
}

/** @param {string} label @param {'self' | 'total'} part @param {string} hint @returns {Column} */
function shareColumn(label, part, hint) {
  const { metric } = state, whole = grandTotals[metric];
  const most = profile.functions.reduce((a, func) => Math.max(a, func[part][metric] ?? 0), 0);
  return functionColumn(label, part === 'total' ? 'soft' : '', (func) => func[part][metric],
    (func) => {
      const value = func[part][metric];
      return element('span', 'share', formatMetric(value, metric, func.flags),
        bar(value ?? 0, most),
        element('span', 'muted', value === null ? '' : formatShare(value, whole)));
    }, hint);
}

/** @param {string} label @param {number} metric @returns {Column} */
function callsColumn(label, metric) {
  return functionColumn(label, '', (func) => func.self[metric] ?? null, (func) => {
    const calls = func.self[metric] ?? null;
    return calls === null ? '–' : formatExact(calls);
  });
}

/** @param {string} label one of SPREAD_LABELS @returns {Column} */
function spreadColumn(label) {
  const value = (/** @type {Func} */ func) =>
    func.latency?.spread[SPREAD_LABELS.indexOf(label)] ?? null;
  return functionColumn(`Raw ${label}`, '', value,
    (func) => formatValue(value(func), func.latency?.unit ?? 'ns'),
    'The time of one call, with the hooks’ cost left in');
}

/** @returns {Column[]} */
function profileColumns() {
  const timed = profile.functions.some((func) => func.latency);
  return [
    nameColumn(),
    shareColumn('Self', 'self', 'In the function itself'),
    shareColumn('Total', 'total', 'With all that it calls; recursion is counted once'),
    callsColumn('Calls', callsMetric),
    ...(timed ? [spreadColumn('p50'), spreadColumn('p99')] : []),
    placeColumn(),
  ];
}

/** @param {string} label @param {'self' | 'total'} part @param {number} noiseFlag
 * @returns {Column} sorted by the size of the change */
function changeColumn(label, part, noiseFlag) {
  const size = (/** @type {Func} */ func) => Math.abs(changeOf(func[part]));
  const most = profile.functions.reduce((largest, func) => Math.max(largest, size(func)), 0);
  return functionColumn(label, '', size, (func) => {
    const values = func[part], change = changeOf(values), isNoise = (func.flags & noiseFlag) !== 0;
    return element('span', `share ${changeClass(change, isNoise)}`,
      formatChange(change, NEW, func.flags), bar(size(func), most),
      element('span', 'muted', isNoise ? 'noise' : formatRelativeChange(values)));
  }, 'New minus old');
}

/** @returns {Column[]} */
function comparisonColumns() {
  /** @param {string} label @param {number} side @returns {Column} */
  const selfColumn = (label, side) => functionColumn(label, '', (func) => func.self[side],
    (func) => formatMetric(func.self[side], side, func.flags));
  return [
    nameColumn(),
    changeColumn('Self change', 'self', Flag.SELF_IS_NOISE),
    selfColumn('Old self', OLD),
    selfColumn('New self', NEW),
    changeColumn('Total change', 'total', Flag.TOTAL_IS_NOISE),
    callsColumn('Old calls', OLD_CALLS),
    callsColumn('New calls', NEW_CALLS),
  ];
}

/** @param {Cell} cell @param {Heading} heading @returns {string} */
function formatCell(cell, { unit, estimated }) {
  if (typeof cell === 'string') return cell;
  if (cell !== null && unit === 'count') return formatExact(cell);
  return (cell && estimated ? '~' : '') + formatValue(cell, unit);
}

/** @param {Listing} listing @returns {Sheet} without the columns that have no values */
function listingSheet({ title, columns, rows }) {
  /** @type {Column[]} */
  const all = columns.map((heading, index) => ({
    label: heading.label,
    className: heading.unit === 'text' ? 'text' : '',
    value: (row) => rows[row][index],
    show: (row) => formatCell(rows[row][index], heading),
  }));
  return {
    title,
    rowCount: rows.length,
    order: { column: -1, descending: true },
    listsFunctions: false,
    columns: () => all.filter((_, index) => rows.some((row) => row[index] !== null)),
  };
}

/** @returns {Sheet[]} */
function allSheets() {
  const functions = {
    title: 'Functions',
    rowCount: profile.functions.length,
    order: { column: 1, descending: true },
    listsFunctions: true,
    columns: profile.comparison ? comparisonColumns : profileColumns,
  };
  return [functions, ...profile.listings.map(listingSheet)];
}

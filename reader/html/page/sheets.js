// The table of functions, or of their changes.

/**
 * @param {string} label @param {string} className @param {number} width
 * @param {(func: Func) => Cell} value @param {(func: Func) => Content} show
 * @param {string} [hint] @returns {Column}
 */
function functionColumn(label, className, width, value, show, hint) {
  const { functions } = scope;
  return {
    label,
    className,
    width,
    hint,
    value: (row) => value(functions[row]),
    show: (row) => show(functions[row]),
  };
}

/** @returns {Column} */
function nameColumn() {
  return functionColumn('Function', 'text code', 0, (func) => func.fullName ?? func.name,
    (func) => element('span', '', qualified(...splitName(func.name)), func.flags & Flag.OVERHEAD
      ? titled(element('span', 'muted', ' *'), 'The hooks in it cost more than its own code')
      : null, func.flags & Flag.WAIT
      ? element('span', func.flags & Flag.LOCK ? 'tag lock' : 'tag', 'waiting')
      : null, func.flags & Flag.INLINED ? element('span', 'muted', ' (inlined)') : null));
}

/** @returns {Column} */
function placeColumn() {
  const everything = (/** @type {Func} */ func) =>
    [func.module, func.file && `${func.file}:${func.line ?? 0}`].filter(Boolean).join(' ');
  return functionColumn('Where', 'text place muted secondary', 160, everything, placeOf);
}

/** @param {string} label @param {'self' | 'total'} part @param {string} hint @returns {Column} */
function shareColumn(label, part, hint) {
  const { metric } = state, whole = scope.sums[metric];
  const most = scope.functions.reduce((a, func) => Math.max(a, func[part][metric] ?? 0), 0);
  return functionColumn(label, part === 'total' ? 'barred soft' : 'barred', widthForShares(''),
    (func) => func[part][metric],
    (func) => {
      const value = func[part][metric];
      return element('span', 'share', formatMetric(value, metric, func.flags),
        bar(value ?? 0, most),
        element('span', 'muted', value === null ? '' : formatShare(value, whole)));
    }, hint);
}

/** @param {string} label @param {number} metric @returns {Column} */
function callsColumn(label, metric) {
  const most = profile.functions.reduce((a, func) => Math.max(a, func.self[metric] ?? 0), 0);
  const width = widthForText([label, formatExact(most)]);
  return functionColumn(label, profile.comparison ? 'optional' : '', width, (func) => func.self[metric] ?? null, (func) => {
    const calls = func.self[metric] ?? null;
    return calls === null ? '–' : formatExact(calls);
  });
}

/** @param {string} label one of SPREAD_LABELS @returns {Column} */
function spreadColumn(label) {
  const value = (/** @type {Func} */ func) =>
    func.latency?.spread[SPREAD_LABELS.indexOf(label)] ?? null;
  return functionColumn(`Raw ${label}`, 'optional', widthForValues(`Raw ${label}`, ''), value,
    (func) => formatValue(value(func), func.latency?.unit ?? 'ns'),
    'The time of one timed call, with the hooks’ cost left in');
}

/** @returns {Column[]} none unless some percentiles cover only a part of the calls */
function timedCallsColumns() {
  const value = (/** @type {Func} */ func) => func.latency?.calls ?? null;
  const isPartial = profile.functions.some(({ latency, self }) =>
    latency && latency.calls < (self[callsMetric] ?? 0));
  const column = functionColumn('Timed', 'optional', widthForValues('Timed', ''), value,
    (func) => formatValue(value(func), 'count'), 'The calls that the percentiles cover');
  return isPartial ? [column] : [];
}

/** @returns {Column[]} the text's total, where the metric may leave the waits out of it */
function withWaitsColumns() {
  const label = 'With waits';
  const column = functionColumn(label, 'secondary', widthForValues(label, ''),
    (func) => func.total[timeMetric],
    (func) => formatMetric(func.total[timeMetric], timeMetric, func.flags),
    'Its total time with the waits in it, as in the text report');
  return workMetric < 0 ? [] : [column];
}

/** @returns {Column[]} */
function profileColumns() {
  const timed = scope.functions.some((func) => func.latency);
  return [
    nameColumn(),
    shareColumn('Self', 'self', 'In the function itself'),
    shareColumn('Total', 'total', 'With all that it calls; recursion is counted once'),
    ...withWaitsColumns(),
    callsColumn('Calls', callsMetric),
    ...timedCallsColumns(),
    ...(timed ? [spreadColumn('p50'), spreadColumn('p99')] : []),
    placeColumn(),
  ];
}

/** @param {string} label @param {'self' | 'total'} part @param {number} noiseFlag
 * @returns {Column} sorted by the size of the change */
function changeColumn(label, part, noiseFlag) {
  const size = (/** @type {Func} */ func) => Math.abs(changeOf(func[part]));
  const most = scope.functions.reduce((largest, func) => Math.max(largest, size(func)), 0);
  const className = part === 'total' ? 'barred secondary' : 'barred';
  return functionColumn(label, className, widthForShares('−') + 14, size, (func) => {
    if (func[part][OLD] === null || func[part][NEW] === null) return '–';
    const values = func[part], change = changeOf(values), isNoise = (func.flags & noiseFlag) !== 0;
    return element('span', `share change ${changeClass(change, isNoise)}`,
      formatChange(change, NEW, func.flags), bar(size(func), most),
      element('span', 'muted', isNoise ? 'noise' : formatRelativeChange(values, func.flags)));
  }, 'New minus old');
}

/** @returns {Column[]} */
function comparisonColumns() {
  /** @param {string} label @param {number} side @returns {Column} */
  const selfColumn = (label, side) => functionColumn(label, '', widthForValues(label, ''),
    (func) => func.self[side], (func) => formatMetric(func.self[side], side, func.flags));
  const noise = functionColumn('Noise', 'muted secondary', widthForValues('Noise', '±'),
    (func) => func.noise?.[0] ?? null, (func) => formatNoise(func.noise?.[0]), 'The change in self that chance alone explains');
  return [
    nameColumn(),
    changeColumn('Self change', 'self', Flag.SELF_IS_NOISE),
    ...(typeof profile.sumNoise === 'number' ? [noise] : []),
    selfColumn('Old self', OLD),
    selfColumn('New self', NEW),
    changeColumn('Total change', 'total', Flag.TOTAL_IS_NOISE),
    callsColumn('Old calls', OLD_CALLS),
    callsColumn('New calls', NEW_CALLS),
  ];
}

/** @returns {number[]} those that the text lists; in a comparison, in its order */
function listedFunctions() {
  const { functions } = scope;
  return scope.present.filter((func) => !(functions[func].flags & Flag.UNLISTED))
    .sort((a, b) => (functions[a].rank ?? 0) - (functions[b].rank ?? 0));
}

/** @param {() => void} open @returns {Sheet} */
function functionSheet(open) {
  return {
    title: 'Functions',
    rows: listedFunctions,
    fullCount: lacksFunctions ? profile.functionCount : undefined,
    columns: profile.comparison ? comparisonColumns : profileColumns,
    matcher: (query) => {
      const byName = functionMatcherOf(query), byPlace = matcherOf(query);
      const { functions, comparison } = profile;
      return (row) => byName(functions[row]) || byPlace(functions[row].module ?? '') ||
        (!comparison && byPlace(placeOf(functions[row])));
    },
    sort: profile.comparison ? undefined : '-Self',
    followsScope: true,
    choice: (row) => ({ selected: row }),
    open,
  };
}

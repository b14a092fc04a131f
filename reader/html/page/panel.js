// All about one function: figures, call times, callers, callees and hot lines.

const ENTRIES_AT_FIRST = 4;

/** @param {string} title @param {string} aside @param {Content[]} content @returns {HTMLElement} */
function panelSection(title, aside, content) {
  return element('section', '', element('h3', '', title, element('span', '', aside)), ...content);
}

/** @param {string} className @param {[string, Content][]} figures @returns {HTMLElement} */
function figureList(className, figures) {
  return element('dl', `figures ${className}`, ...figures.map(([label, value]) =>
    element('div', '', element('dt', '', label), element('dd', '', value))));
}

/** @param {Func} func @returns {HTMLElement} */
function panelHeader(func) {
  /** @type {[number, string][]} */
  const badges = [
    [Flag.ESTIMATED, 'time is estimated'],
    [Flag.OVERHEAD, 'mostly overhead, so its time is rough'],
    [Flag.SAMPLED, 'uninstrumented'],
    [Flag.SELF_IS_NOISE, 'self change is within the noise'],
  ];
  const place = [func.file && placeOf(func), func.module].filter(Boolean).join('  ·  ');
  return element('header', '',
    element('h2', '', func.name),
    func.fullName ? element('p', 'code muted', func.fullName) : null,
    titled(element('p', 'muted', place), func.file ?? ''),
    ...badges.map(([flag, text]) => (func.flags & flag ? element('span', 'badge', text) : null)));
}

/** @param {Func} func @returns {HTMLElement} */
function profileFigures(func) {
  const { metric } = state;
  /** @type {[string, Content][]} */
  const figures = metric === callsMetric ? [] : [
    ['Self', formatMetric(func.self[metric], metric, func.flags)],
    ['Total', formatMetric(func.total[metric], metric, func.flags)],
  ];
  profile.metrics.forEach(({ label }, other) => {
    if (other === metric && other !== callsMetric) return;
    const value = func.self[other];
    if (!value && other !== callsMetric) return;
    const text = element('span', '', formatMetric(value, other, func.flags));
    figures.push([label, titled(text, value === null ? '' : `${formatExact(value)}, its own`)]);
  });
  return figureList('flowing', figures);
}

/** @param {Func} func @returns {HTMLElement} */
function comparisonFigures(func) {
  /**
   * @param {string} label @param {(number | null)[]} values @param {number} old
   * @param {number} noiseFlag @returns {[string, Content][]}
   */
  const row = (label, values, old, noiseFlag) => {
    const change = (values[old + 1] ?? 0) - (values[old] ?? 0);
    const className = changeClass(change, (func.flags & noiseFlag) !== 0);
    return [
      [`Old ${label}`, formatMetric(values[old], old, func.flags)],
      [`New ${label}`, formatMetric(values[old + 1], old + 1, func.flags)],
      ['Change', element('span', className, formatChange(change, old, func.flags))],
    ];
  };
  return figureList('', [
    ...row('self', func.self, OLD, Flag.SELF_IS_NOISE),
    ...row('total', func.total, OLD, Flag.TOTAL_IS_NOISE),
    ...row('calls', func.self, OLD_CALLS, 0),
  ]);
}

/** @param {Latency} latency @returns {HTMLElement} */
function latencySection(latency) {
  const spread = figureList('small', SPREAD_LABELS.map((label, index) =>
    [label, formatValue(latency.spread[index], latency.unit)]));
  return panelSection('Time per call', 'Raw, with callees', [...histogramOf(latency), spread]);
}

/**
 * @template T @param {T[]} items @param {(item: T) => HTMLElement} show
 * @returns {HTMLElement} the first few, and a button for the rest
 */
function shortList(items, show) {
  const shown = items.length > ENTRIES_AT_FIRST + 1 ? ENTRIES_AT_FIRST : items.length;
  const list = element('div', '', ...items.slice(0, shown).map(show));
  const expand = () => {
    fill(list, items.map(show));
    /** @type {HTMLElement} */ (list.children[shown]).focus();
  };
  if (shown < items.length) {
    list.append(button('more', expand, `${formatExact(items.length - shown)} more…`));
  }
  return list;
}

/** @param {Edge} edge @returns {string} */
function edgeValue(edge) {
  const { metric } = state, { flags, total } = profile.functions[edge.callee];
  if (profile.comparison) return formatChange(changeOf(edge.total), NEW, flags);
  if (total[metric] !== null) return formatMetric(edge.total[metric], metric, flags);
  return edge.total[cpuMetric] ? `${formatMetric(edge.total[cpuMetric], cpuMetric, 0)} CPU` : '–';
}

/** @param {Edge} edge @param {number} other the function at its far end @param {number} whole
 * @returns {HTMLElement} */
function edgeEntry(edge, other, whole) {
  const { metric } = state, { flags } = profile.functions[edge.callee];
  const calls = edge.self[profile.comparison ? OLD_CALLS + metric : callsMetric] ?? 0;
  const follow = () => {
    choose('selected', other);
    byId('panel').focus();
  };
  const entry = button('entry', follow,
    element('span', 'code clipped', nameOf(other)),
    element('span', 'muted', flags & Flag.SAMPLED ? '' : `${formatValue(calls, 'count')}×`),
    element('span', '', edge.caller === edge.callee ? 'recursion' : edgeValue(edge)));
  entry.style.setProperty('--share', cssShare(edge.total[metric], whole));
  return titled(entry, `${nameOf(other)}: ${plural(calls, 'call')}`);
}

/** @param {string} title @param {'caller' | 'callee'} near @param {'caller' | 'callee'} far
 * @returns {HTMLElement | null} */
function edgeSection(title, near, far) {
  const { metric, selected } = state;
  const edges = profile.edges.filter((edge) => edge[near] === selected);
  if (edges.length === 0) return null;
  edges.sort((a, b) =>
    b.total[metric] - a.total[metric] || b.total[cpuMetric] - a.total[cpuMetric]);
  const whole = profile.functions[selected].total[metric] ?? 0;
  const aside = profile.comparison ? 'Change' : profile.metrics[metric].label;
  const list = shortList(edges, (edge) => edgeEntry(edge, edge[far], whole));
  return panelSection(title, aside, [list]);
}

/** @param {NonNullable<Func['lines']>} lines @returns {HTMLElement} */
function linesSection(lines) {
  const whole = lines.reduce((sum, [, , ns]) => sum + ns, 0);
  return panelSection('Hot lines', 'Sampled CPU time', [shortList(lines, ([file, line, ns]) => {
    const entry = element('div', 'entry',
      element('span', 'code clipped', file ? `${baseName(file)}:${line || '?'}` : '(no line known)'),
      element('span', 'muted', formatShare(ns, whole)),
      element('span', '', `~${formatValue(ns, 'ns')}`));
    entry.style.setProperty('--share', cssShare(ns, whole));
    return titled(entry, file);
  })]);
}

function showPanel() {
  const panel = byId('panel'), func = profile.functions[state.selected];
  panel.tabIndex = -1;
  panel.scrollTop = 0;
  if (!func) {
    fill(panel, [element('p', 'muted', 'No function was recorded.')]);
    return;
  }
  fill(panel, [
    panelHeader(func),
    profile.comparison ? comparisonFigures(func) : profileFigures(func),
    func.latency ? latencySection(func.latency) : null,
    edgeSection('Callers', 'callee', 'caller'),
    edgeSection('Callees', 'caller', 'callee'),
    func.lines ? linesSection(func.lines) : null,
  ]);
}

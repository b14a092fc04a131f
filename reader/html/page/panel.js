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

/** @param {string} text @returns {HTMLElement} one line of it, or all; a click changes that */
function foldedText(text) {
  const folded = button('folded code muted clipped', () => {
    if (!getSelection()?.isCollapsed) return; // the name is being copied
    folded.ariaExpanded = String(!folded.classList.toggle('clipped'));
  }, text);
  folded.ariaExpanded = 'false';
  return titled(folded, 'Click to unfold or fold the whole name');
}

/** @param {Func} func @returns {HTMLElement} */
function panelHeader(func) {
  /** @type {[number, string][]} */
  const badges = [
    [Flag.COUNTED, 'only counted: its time comes from samples'],
    [func.flags & (Flag.COUNTED | Flag.INLINED) ? 0 : Flag.ESTIMATED, 'time is estimated'],
    [Flag.WAIT, isPreemption(func.flags) ? 'waiting for a CPU' : 'a wait'],
    [Flag.IMPORTED, 'a library call'],
    [Flag.OVERHEAD, 'mostly overhead, so its time is rough'],
    [isPreemption(func.flags) || func.flags & Flag.INLINED ? 0 : Flag.SAMPLED, 'uninstrumented'],
    [Flag.INLINED, 'inlined: it has time, but no count'],
    [Flag.SELF_IS_NOISE, 'self change is within the noise'],
    [Flag.ADDED, 'added'],
    [Flag.REMOVED, 'removed'],
  ];
  const [qualifier, own] = splitName(func.name);
  const place = [func.file && placeOf(func), func.module].filter(Boolean).join('  ·  ');
  return element('header', '',
    element('h2', '', element('span', 'muted', qualifier), own),
    func.fullName ? foldedText(func.fullName) : null,
    titled(element('p', 'muted', place), func.file ?? ''),
    ...badges.map(([flag, text]) => (func.flags & flag ? element('span', 'badge', text) : null)));
}

/** Calls have their own place, and a wait does no work. @param {Func} func @returns {number} */
function mainMetricOf(func) {
  const isWait = func.flags & Flag.WAIT && func.self[state.metric] === null;
  return state.metric === callsMetric || isWait ? timeMetric : state.metric;
}

/** @param {Func} func @returns {HTMLElement} */
function profileFigures(func) {
  const metric = mainMetricOf(func);
  const calls = func.self[callsMetric] ?? null;
  return panelSection(profile.metrics[metric].label, scope === wholeScope ? '' : scope.label, [
    figureList('', [
      ['Self', formatMetric(func.self[metric], metric, func.flags)],
      ['Total', formatMetric(func.total[metric], metric, func.flags)],
      ['Calls', calls === null ? '–' : formatExact(calls)],
    ]),
    func.inlined?.[metric] ? titled(element('p', 'aside', 'Self with its inlined code: ',
      formatMetric(func.self[metric] + func.inlined[metric], metric, func.flags)),
    'As in the text report, or with --no-inline') : null,
  ]);
}

/** @param {Func} func @returns {HTMLElement | null} those that profileFigures leaves out */
function otherMetrics(func) {
  const shown = [callsMetric, mainMetricOf(func)];
  const others = widthMetrics.filter((metric) => !shown.includes(metric) && func.total[metric]);
  if (others.length === 0) return null;
  const cells = others.flatMap((metric) => [
    element('span', 'muted clipped', profile.metrics[metric].label),
    ...[func.self, func.total].map((values) =>
      element('span', '', formatMetric(values[metric], metric, func.flags))),
  ]);
  return element('section', 'other-metrics', element('h3', '', 'Other metrics'),
    element('span', 'muted', 'Self'), element('span', 'muted', 'Total'), ...cells);
}

/** @param {Func} func @returns {HTMLElement} */
function comparisonFigures(func) {
  /**
   * @param {string} label @param {(number | null)[]} values @param {number} old
   * @param {number} noiseFlag @param {number | null} [noise] @returns {[string, Content][]}
   */
  const row = (label, values, old, noiseFlag, noise) => {
    const isKnown = values[old] !== null && values[old + 1] !== null;
    const change = isKnown ? values[old + 1] - values[old] : null;
    const className = changeClass(change ?? 0, (func.flags & noiseFlag) !== 0);
    return [
      [`Old ${label}`, formatMetric(values[old], old, func.flags)],
      [`New ${label}`, formatMetric(values[old + 1], old + 1, func.flags)],
      ['Change', element('span', className, formatChange(change, old, func.flags))],
      ['Noise', element('span', 'muted', formatNoise(noise))],
    ];
  };
  return figureList('changes', [
    ...row('self', func.self, OLD, Flag.SELF_IS_NOISE, func.noise?.[0]),
    ...row('total', func.total, OLD, Flag.TOTAL_IS_NOISE, func.noise?.[1]),
    ...row('calls', func.self, OLD_CALLS, 0).slice(0, -1),
  ]);
}

/** @param {Func} func @param {Latency} latency @returns {HTMLElement} */
function latencySection(func, latency) {
  const aside = latency.calls < (func.self[callsMetric] ?? 0)
    ? `Raw, of ${plural(latency.calls, 'timed call')} only`
    : 'Raw, with callees';
  const spread = figureList('small', SPREAD_LABELS.map((label, index) =>
    [label, formatValue(latency.spread[index], latency.unit)]));
  return panelSection('Time per call', aside, [...histogramOf(latency), spread]);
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
  const { metric } = state, { total } = profile.functions[edge.callee] ?? edge;
  const flags = edge.flags | flagsOf(edge.callee);
  if (profile.comparison) return formatChange(changeOf(edge.total), NEW, flags);
  if (total[metric] !== null) return formatMetric(edge.total[metric], metric, flags);
  if (flags & Flag.WAIT) {
    return `${formatMetric(edge.total[timeMetric], timeMetric, flags)} waiting`;
  }
  return edge.total[cpuMetric] ? `${formatMetric(edge.total[cpuMetric], cpuMetric, 0)} CPU` : '–';
}

/** @param {Edge} edge @param {number} other the function at its far end @param {number} whole
 * @returns {HTMLElement} */
function edgeEntry(edge, other, whole) {
  const { metric } = state, flags = flagsOf(edge.callee);
  const calls = edge.self[profile.comparison ? OLD_CALLS + metric : callsMetric] ?? 0;
  const mark = edge.flags & Flag.CALLS_ESTIMATED ? '~' : '';
  const follow = () => {
    if (other >= 0) choose({ selected: other });
    byId('panel').focus();
  };
  const entry = button('entry', follow,
    qualified(...splitName(nameOf(other))),
    element('span', 'muted', flags & Flag.INLINED ? 'inlined'
      : flags & Flag.SAMPLED ? '' : `${mark}${formatValue(calls, 'count')}×`),
    element('span', '', edge.caller === edge.callee ? 'recursion' : edgeValue(edge)));
  entry.style.setProperty('--share', cssShare(edge.total[metric], whole));
  const count = flags & Flag.SAMPLED ? 'calls were not counted' : mark + plural(calls, 'call');
  return titled(entry, `${nameOf(other)}: ${count}`);
}

/** @param {number} selected @param {string} title
 * @param {'caller' | 'callee'} near @param {'caller' | 'callee'} far
 * @returns {HTMLElement | null} */
function edgeSection(selected, title, near, far) {
  const { metric } = state;
  const edges = scope.edges.filter((edge) => edge[near] === selected);
  if (edges.length === 0) return null;
  edges.sort((a, b) =>
    b.total[metric] - a.total[metric] || b.total[cpuMetric] - a.total[cpuMetric]);
  const whole = scope.functions[selected].total[metric] ?? 0;
  const aside = profile.comparison ? 'Change' : profile.metrics[metric].label;
  const list = shortList(edges, (edge) => edgeEntry(edge, edge[far], whole));
  return panelSection(title, scope.lacksEdges ? `${aside}, without pruned paths` : aside, [list]);
}

function showPanel() {
  const shown = shownFunction();
  const panel = byId('panel'), func = scope.functions[shown];
  panel.tabIndex = -1;
  panel.scrollTop = 0;
  if (!func) {
    fill(panel, [element('p', 'muted', 'No function was recorded.')]);
    return;
  }
  fill(panel, [
    panelHeader(func),
    chosenCallSection(shown) ?? chosenThreadSection(),
    profile.comparison ? comparisonFigures(func) : profileFigures(func),
    hotLinesSection(func),
    func.latency ? latencySection(func, func.latency) : null,
    edgeSection(shown, 'Callers', 'callee', 'caller'),
    edgeSection(shown, 'Callees', 'caller', 'callee'),
    profile.comparison ? null : otherMetrics(func),
  ]);
}

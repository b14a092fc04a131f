// Says in words what a frame or a call stands for: beside the pointer, and below the graph.

/** @typedef {[label: string, text: string]} Detail */

/** @param {Frame} frame @param {number} value @param {number} metric @returns {string} */
function valueWithShare(frame, value, metric) {
  return `${formatMetric(value, metric, frame.flags)} (${formatShare(value, scope.sums[metric])})`;
}

/** @param {Frame} frame @returns {Detail[]} */
function profileDetails(frame) {
  const { metric } = state;
  /** @type {Detail[]} */
  const details = [[profile.metrics[metric].label, valueWithShare(frame, widthOf(frame), metric)]];
  if (!frame.self || frame.func < 0) return details;
  if (metric !== callsMetric) {
    details.push(['Self', valueWithShare(frame, frame.self[metric], metric)]);
  }
  if (callsMetric >= 0 && !(frame.flags & Flag.SAMPLED)) {
    details.push(['Called', (frame.flags & Flag.CALLS_ESTIMATED ? '~' : '') +
      plural(frame.self[callsMetric], 'time')]);
  }
  return details;
}

/** @param {number[]} values a comparison's @param {number} flags @returns {string} */
function oldAndNew(values, flags) {
  return `${formatMetric(values[OLD], OLD, flags)} → ${formatMetric(values[NEW], NEW, flags)}`;
}

/** @param {Frame} frame @returns {Detail[]} */
function comparisonDetails(frame) {
  const { total, self, flags } = frame;
  const change = formatChange(changeOf(total), NEW, flags);
  /** @type {Detail[]} */
  const details = [
    ['Change', `${change} (${formatRelativeChange(total, flags)})`],
    [state.inverted ? 'Self' : 'Total', oldAndNew(total, flags)],
  ];
  if (frame.noise !== null) details.splice(1, 0, ['Noise', formatNoise(frame.noise)]);
  if (self && frame.func >= 0) {
    details.push(['Self', oldAndNew(self, flags)]);
    details.push(['Calls', [OLD_CALLS, NEW_CALLS]
      .map((side) => (profile.functions[frame.func].self[side] === null
        ? '–'
        : formatCalls(self[side], flags))).join(' → ')]);
  }
  return details;
}

/** @param {Frame} frame @returns {Detail[]} */
function detailsOf(frame) {
  return profile.comparison ? comparisonDetails(frame) : profileDetails(frame);
}

/** @param {Frame} frame @returns {string[]} */
function remarksOn(frame) {
  const flags = profile.functions[frame.func]?.flags ?? 0;
  if (isPreemption(flags)) return ['An estimate of the time that the thread waited for a CPU.'];
  /** @type {[boolean, string][]} */
  const remarks = [
    [frame.func === PRUNED, 'Paths that this page does not hold. Their callers’ totals count them.'],
    [(frame.flags & Flag.TRUNCATED) !== 0,
      'The tree was cut here while recording, so self includes some callees.'],
    [(flags & Flag.INLINED) !== 0, 'Inlined into its caller, so it has time but no count.'],
    [(frame.flags & Flag.SAMPLED) !== 0 && !(flags & Flag.INLINED),
      'Uninstrumented code, seen by the sampler.'],
    [(flags & Flag.WAIT) !== 0, 'A wait: the thread was blocked here.'],
    [(flags & Flag.COUNTED) !== 0, 'Only counted, so its time comes from samples.'],
    [isEstimate(state.metric, frame.flags), 'The value is an estimate.'],
    [(frame.flags & Flag.CALLS_ESTIMATED) !== 0,
      'The function’s count is exact, but this path’s part of it is an estimate.'],
    [frameIsNoise(frame), 'This change is within the noise.'],
  ];
  return remarks.filter(([applies]) => applies).map(([, text]) => text);
}

/** @typedef {{func: number, title?: string, details: Detail[], remarks: string[]}} Description */

/** @param {Frame} frame @returns {Description} */
function describeFrame(frame) {
  return { func: frame.func, details: detailsOf(frame), remarks: remarksOn(frame) };
}

/** @param {Description} description */
function showStatus({ func, title, details, remarks }) {
  const figures = details.map(([label, text]) => `${label} ${text}`);
  byId('status').textContent = [title ?? nameOf(func), ...figures, ...remarks].join('  ·  ');
}

/** @param {Description} description @param {MouseEvent} pointer */
function showTooltip({ func, title, details, remarks }, pointer) {
  const tooltip = byId('tooltip');
  fill(tooltip, [
    element('strong', 'code', title ?? nameOf(func)),
    func >= 0 ? element('p', 'muted', placeOf(profile.functions[func])) : null,
    element('dl', '', ...details.flatMap(([label, text]) =>
      [element('dt', '', label), element('dd', '', text)])),
    ...remarks.map((text) => element('p', 'remark', text)),
  ]);
  tooltip.style.left = '0'; // so that the window's edge does not narrow it before it is measured
  tooltip.hidden = false;
  const gap = 14, { offsetWidth, offsetHeight } = tooltip;
  const fitsBelow = pointer.clientY + gap + offsetHeight < innerHeight;
  tooltip.style.left = `${Math.min(pointer.clientX + gap, innerWidth - offsetWidth - gap)}px`;
  tooltip.style.top = `${pointer.clientY + (fitsBelow ? gap : -gap - offsetHeight)}px`;
}

function hideTooltip() {
  byId('tooltip').hidden = true;
}

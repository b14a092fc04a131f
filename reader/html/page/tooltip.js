// Says in words what a frame stands for: beside the pointer, and in the line below the graph.

/** @typedef {[label: string, text: string]} Detail */

/** @param {Frame} frame @param {number} value @param {number} metric @returns {string} */
function valueWithShare(frame, value, metric) {
  return `${formatMetric(value, metric, frame.flags)} (${formatShare(value, grandTotals[metric])})`;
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
    details.push(['Called', plural(frame.self[callsMetric], 'time')]);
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
    ['Change', `${change} (${formatRelativeChange(total)})`],
    [state.inverted ? 'Self' : 'Total', oldAndNew(total, flags)],
  ];
  if (self && frame.func >= 0) {
    details.push(['Self', oldAndNew(self, flags)]);
    details.push(['Calls', `${formatExact(self[OLD_CALLS])} → ${formatExact(self[NEW_CALLS])}`]);
  }
  return details;
}

/** @param {Frame} frame @returns {Detail[]} */
function detailsOf(frame) {
  return profile.comparison ? comparisonDetails(frame) : profileDetails(frame);
}

/** @param {Frame} frame @returns {string[]} */
function remarksOn(frame) {
  /** @type {[boolean, string][]} */
  const remarks = [
    [frame.func === PRUNED, 'Paths that this page does not hold. The tables still count them.'],
    [(frame.flags & Flag.TRUNCATED) !== 0,
      'The tree was cut here while recording, so self includes some callees.'],
    [(frame.flags & Flag.SAMPLED) !== 0, 'Uninstrumented code, seen by the sampler.'],
    [isEstimate(state.metric, frame.flags), 'The value is an estimate.'],
    [profile.comparison && frameIsNoise(frame), 'The function’s change is within the noise.'],
  ];
  return remarks.filter(([applies]) => applies).map(([, text]) => text);
}

/** @param {Frame} frame */
function showStatus(frame) {
  const details = detailsOf(frame).map(([label, text]) => `${label} ${text}`);
  byId('status').textContent = [nameOf(frame.func), ...details, ...remarksOn(frame)].join('  ·  ');
}

/** @param {Frame} frame @param {MouseEvent} pointer */
function showTooltip(frame, pointer) {
  const tooltip = byId('tooltip');
  const func = frame.func >= 0 ? profile.functions[frame.func] : null;
  fill(tooltip, [
    element('strong', 'code', nameOf(frame.func)),
    func && element('p', 'muted', placeOf(func)),
    element('dl', '', ...detailsOf(frame).flatMap(([label, text]) =>
      [element('dt', '', label), element('dd', '', text)])),
    ...remarksOn(frame).map((text) => element('p', 'remark', text)),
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

// The spread of a function's call times, on a logarithmic axis.

const MOST_BARS = 48;
const FEWEST_BARS = 16;
const BARS_PER_DOUBLING = 4;
const BIN_REACH = 0.08; // a bin holds durations up to this many doublings from its own

/** @typedef {{low: number, high: number, calls: number}} Bar */

/**
 * Spreads each bin over the bars that it overlaps. Giving it whole to one would draw a comb, as
 * the bins are not evenly spaced on this axis.
 * @param {Latency['bins']} bins @returns {Bar[]}
 */
function barsOf(bins) {
  const position = (/** @type {number} */ duration) => Math.log2(1 + duration);
  const first = position(bins[0][0]), last = position(bins[bins.length - 1][0]);
  const span = Math.max(last - first + 2 * BIN_REACH, FEWEST_BARS / BARS_PER_DOUBLING);
  const start = Math.max(-BIN_REACH, (first + last - span) / 2);
  const count = Math.min(MOST_BARS, Math.round(span * BARS_PER_DOUBLING));
  return Array.from({ length: count }, (_, index) => {
    const from = start + (span * index) / count, to = from + span / count;
    let calls = 0;
    for (const [duration, binCalls] of bins) {
      const middle = position(duration);
      const overlap = Math.min(to, middle + BIN_REACH) - Math.max(from, middle - BIN_REACH);
      if (overlap > 1e-9) calls += (binCalls * overlap) / (2 * BIN_REACH);
    }
    return { low: Math.max(0, 2 ** from - 1), high: 2 ** to - 1, calls };
  });
}

/** @param {Latency} latency @returns {HTMLElement[]} */
function histogramOf({ bins, unit }) {
  if (bins.length === 0) return [];
  const bars = barsOf(bins);
  const tallest = Math.max(...bars.map(({ calls }) => calls));
  const chart = element('div', 'histogram', ...bars.map(({ low, high, calls }) => {
    const column = element('i', '');
    if (calls > 0) column.style.height = `max(2px, ${cssShare(calls, tallest)})`;
    const range = `${formatValue(low, unit)} to ${formatValue(high, unit)}`;
    return titled(column, `${range}: about ${plural(Math.round(calls), 'call')}`);
  }));
  chart.setAttribute('role', 'img');
  chart.setAttribute('aria-label', 'Histogram of call times');
  const ticks = [bars[0].low, bars[bars.length >> 1].low, bars[bars.length - 1].high];
  const labels = ticks.map((value) => element('span', '', formatValue(value, unit)));
  return [chart, element('div', 'axis', ...labels)];
}

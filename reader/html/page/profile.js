// The data that the C files of reader/html embed in the page.

/** @typedef {'ns' | 'ticks' | 'bytes' | 'count' | 'percent' | 'id' | 'text'} Unit */

/**
 * @typedef {object} Metric
 * @property {string} key its name for --metric; a comparison has "old" and "new" first
 * @property {string} label
 * @property {Unit} unit
 * @property {boolean} estimated whether all of its values are estimates
 * @property {boolean} timed whether a function's or a path's own ESTIMATED flag applies to it
 * @property {number} sum of the whole profile
 */

/**
 * @typedef {object} Latency raw durations of single calls
 * @property {Unit} unit
 * @property {(number | null)[]} spread minimum, p50, p90, p99 and maximum
 * @property {[duration: number, calls: number][]} bins by rising duration
 */

/**
 * @typedef {object} Func
 * @property {string} name shortened
 * @property {string} [fullName] if that differs
 * @property {string} [module]
 * @property {string} [file]
 * @property {number} [line]
 * @property {number} flags
 * @property {(number | null)[]} self by metric; null if not measured
 * @property {(number | null)[]} total by metric, with recursion counted once
 * @property {Latency} [latency]
 * @property {[file: string, line: number, ns: number][]} [lines] hottest first
 */

/**
 * @typedef {object} Tree call paths as columns, parents first
 * @property {number[]} parent -1 at the top
 * @property {number[]} function -1 for a frame that stands for pruned paths
 * @property {number[]} flags
 * @property {number[][]} self by metric, then by path
 */

/** Its values are the callee's, by metric.
 * @typedef {{caller: number, callee: number, self: number[], total: number[]}} Edge */
/** @typedef {{label: string, value: number, unit: Unit, estimated: boolean}} Figure */
/** @typedef {string | number | null} Cell */
/** @typedef {{label: string, unit: Unit, estimated: boolean}} Heading */
/** @typedef {{title: string, columns: Heading[], rows: Cell[][]}} Listing */

/**
 * @typedef {object} Profile
 * @property {string} title
 * @property {boolean} comparison
 * @property {boolean} [sumIsNoise] whether the whole comparison's change is within the noise
 * @property {{text: string, warning: boolean}[]} facts
 * @property {Figure[]} figures
 * @property {string[]} notes
 * @property {Metric[]} metrics
 * @property {number} metric the one to show first
 * @property {Func[]} functions
 * @property {Edge[]} edges from all paths, pruned ones included
 * @property {Tree} tree
 * @property {Listing[]} listings
 */

/** Bits of Func.flags and Tree.flags, as in reader/html/page.h. */
const Flag = Object.freeze({
  ESTIMATED: 1,
  TRUNCATED: 2,
  SAMPLED: 4,
  OVERHEAD: 8,
  SELF_IS_NOISE: 16,
  TOTAL_IS_NOISE: 32,
});

/** A comparison's metrics. */
const OLD = 0, NEW = 1, OLD_CALLS = 2, NEW_CALLS = 3;

/** Stand-ins for a function's index. */
const PRUNED = -1, ROOT = -2, NO_FUNCTION = -3;

/** @type {Profile} */
const profile = JSON.parse(document.getElementById('profile')?.textContent ?? '');

const callsMetric = profile.metrics.findIndex((metric) => metric.key === 'calls');
const cpuMetric = profile.metrics.findIndex((metric) => metric.key === 'cpu');

/** The whole profile's value of each metric. */
const grandTotals = profile.metrics.map((metric) => metric.sum);

/** @param {number} index a function's, or a stand-in @returns {string} */
function nameOf(index) {
  if (index === ROOT) return 'all';
  return index === PRUNED ? '(paths left out)' : profile.functions[index].name;
}

/** @param {number} metric @param {number} flags @returns {boolean} */
function isEstimate(metric, flags) {
  const { estimated, timed } = profile.metrics[metric];
  return estimated || (timed && (flags & Flag.ESTIMATED) !== 0);
}

/** @param {(number | null)[]} values a comparison's @returns {number} new minus old */
function changeOf(values) {
  return (values[NEW] ?? 0) - (values[OLD] ?? 0);
}

/** @param {Func} func @returns {string} its file and line, or else its module */
function placeOf(func) {
  if (!func.file) return func.module ?? '';
  return baseName(func.file) + (func.line ? `:${func.line}` : '');
}

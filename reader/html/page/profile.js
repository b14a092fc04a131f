// The data that the C files of reader/html embed in the page.

/** @typedef {'ns' | 'ticks' | 'bytes' | 'count' | 'percent' | 'id' | 'text' | 'name' | 'path'}
 * Unit */

/**
 * @typedef {object} Metric
 * @property {string} key its name for --metric; a comparison has "old" and "new" first
 * @property {string} label
 * @property {Unit} unit
 * @property {boolean} estimated whether all of its values are estimates
 * @property {boolean} timed whether a function's or a path's own ESTIMATED flag applies to it
 * @property {boolean} counts whether a path's CALLS_ESTIMATED flag does
 * @property {number} sum of the whole profile
 */

/**
 * @typedef {object} Latency raw durations of single calls
 * @property {number} calls how many were timed
 * @property {Unit} unit
 * @property {(number | null)[]} spread as SPREAD_LABELS lists them
 * @property {[duration: number, calls: number][]} bins by rising duration
 */

/** The file is empty if it is the function's own, and null for time that has no line.
 * @typedef {[line: number, total: number, self: number | null, calls: number | null,
 *   file: string | null, text?: string]} Line */

/**
 * @typedef {object} Func
 * @property {string} name shortened
 * @property {string} [fullName] if that differs
 * @property {string} [bareName] without parameters and template arguments, if that differs
 * @property {string} [module]
 * @property {string} [file]
 * @property {number} [line]
 * @property {number} flags
 * @property {(number | null)[]} self by metric; null if not measured
 * @property {(number | null)[]} total by metric, with recursion counted once
 * @property {(number | null)[]} [noise] in a comparison: of its self value, and of its total
 * @property {number | null} [rank] in a comparison: its place among the rows of the text
 * @property {Latency} [latency]
 * @property {number[]} [inlined] by metric: the self values of the code that was inlined into it
 * @property {Line[]} [lines]
 * @property {string} [sourceNote] why its text is missing or may be wrong
 */

/**
 * @typedef {object} Tree call paths as columns, parents first
 * @property {number[]} parent -1 at the top
 * @property {number[]} function -1 for a frame that stands for pruned paths
 * @property {number[]} flags
 * @property {number[][]} self by metric, then by path; these add up to the totals
 * @property {number[][]} [typicalSelf] in a comparison, old and new. Each figure leaves out its
 *   own slowest runs, so these can fall short of `self`.
 * @property {(number | null)[][]} [noise] in a comparison: of the self values, and of the totals
 */

/** Its values are the callee's, by metric. One end may be PRUNED.
 * @typedef {{caller: number, callee: number, flags: number, self: number[],
 *   total: number[]}} Edge */
/** @typedef {{label: string, value: number, unit: Unit, estimated: boolean}} Figure */
/** @typedef {string | number | null} Cell */
/** @typedef {{label: string, unit: Unit, key?: string, optional?: boolean}} Heading */

/**
 * @typedef {object} Listing
 * @property {string} title
 * @property {Heading[]} columns
 * @property {number} [rowCount] with those that the page does not hold
 * @property {{cells: Cell[], estimates?: number[], group?: string, func?: number,
 *   slow?: number}[]} rows Choosing one narrows the page to its group, or selects its function or
 *   its slow call.
 */

/**
 * @typedef {object} Part what one thread did, or several that the profile does not tell apart
 * @property {number[]} sums by metric
 * @property {{index: number, self: number[], total: number[], latency?: Latency}[]} functions
 * @property {[caller: number, callee: number, calls: number, flags: number][]} arcs
 * @property {Tree} tree
 */

/**
 * @typedef {object} Group a thread or a process
 * @property {string} key
 * @property {string} label
 * @property {number[]} threads
 * @property {number[] | null} parts null if the page does not hold its own figures
 */

/**
 * @typedef {object} Wait calls of one libc function, for one object, behind one holder
 * @property {number} thread
 * @property {number} call a function, as are the next two
 * @property {number | null} waiter
 * @property {number | null} holder
 * @property {string | null} kind
 * @property {string | null} object
 * @property {number} count
 * @property {number} total nanoseconds
 * @property {number} max
 * @property {number} open how many had not returned
 */

/**
 * @typedef {object} Block the wait that a thread was in at the end
 * @property {number} thread
 * @property {number} call a function
 * @property {string | null} object with its holder
 * @property {boolean} stuck whether it wants a lock that nothing is about to give up
 * @property {boolean} deadlocked
 */

/**
 * @typedef {object} Calls timed calls as columns, by rising start
 * @property {number[]} gap nanoseconds since the start of the one before
 * @property {number[]} duration
 * @property {number[]} function
 * @property {number[]} depth
 * @property {[index: number, flags: number][]} flagged those with a CallFlag
 */

/**
 * @typedef {object} Track one thread's history
 * @property {number} thread
 * @property {string} label
 * @property {number} since from when it lacks no call
 * @property {number} until
 * @property {boolean} overwritten whether there were calls before that
 * @property {{until: number, longest: number}} [thinned] the calls that the page leaves out
 * @property {number} processStart
 * @property {Calls} calls
 * @property {[index: number, label: string | null, values: string | null][]} details
 */

/**
 * @typedef {object} SlowCall its own call and those inside it are in its track
 * @property {number} track
 * @property {number} func
 * @property {number} depth
 * @property {number} start
 * @property {number} end of its last piece
 * @property {number} duration of all its pieces
 * @property {boolean} truncated whether the first calls inside it were overwritten
 */

/** The level from the point before until then.
 * @typedef {{time: number, bytes: number, held: number[]}} GrowthPoint */

/**
 * @typedef {object} Growth one kind's live bytes, in the process where they rose highest
 * @property {string} kind
 * @property {boolean} estimated
 * @property {number} [pid] if there are several
 * @property {number} peak a point
 * @property {number[]} holders functions
 * @property {GrowthPoint[]} points
 */

/**
 * @typedef {object} Profile
 * @property {string} title
 * @property {boolean} comparison
 * @property {boolean} [sumIsNoise] whether the whole comparison's change is within the noise
 * @property {number | null} [sumNoise] the size of that noise
 * @property {{text: string, warning: boolean}[]} facts
 * @property {Figure[]} figures
 * @property {string[]} notes
 * @property {Metric[]} metrics
 * @property {number} metric the one to show first
 * @property {Func[]} functions
 * @property {number} functionCount with those that the page does not hold
 * @property {Edge[]} edges from all paths, pruned ones included
 * @property {Tree} tree
 * @property {Listing[]} listings
 * @property {Group[]} groups
 * @property {Part[]} parts none if all threads share one
 * @property {Wait[]} waits
 * @property {Block[]} blocks
 * @property {boolean} [hasSource] whether --source was given
 * @property {boolean} [hasTimeline] whether one was recorded, even if it is empty
 * @property {Growth[]} growth
 * @property {string | null} [memorySummary]
 * @property {Track[]} tracks
 * @property {SlowCall[]} slowCalls
 */

/** Bits of Func.flags and Tree.flags, as in reader/html/page.h. */
const Flag = Object.freeze({
  ESTIMATED: 1,
  TRUNCATED: 2,
  SAMPLED: 4,
  OVERHEAD: 8,
  SELF_IS_NOISE: 16,
  TOTAL_IS_NOISE: 32,
  COUNTED: 64,
  CALLS_ESTIMATED: 128,
  WAIT: 256,
  IMPORTED: 512,
  UNLISTED: 1024,
  ADDED: 2048,
  REMOVED: 4096,
  LOCK: 8192,
  INLINED: 16384,
});

/** As in reader/model/timeline.h. */
const CallFlag = Object.freeze({ OPEN: 1, SET_ASIDE: 2, CONTINUED: 4 });

/** A comparison's metrics. */
const OLD = 0, NEW = 1, OLD_CALLS = 2, NEW_CALLS = 3;

/** Stand-ins for a function's index. */
const PRUNED = -1, ROOT = -2, NO_FUNCTION = -3;

/** @type {Profile} */
const profile = {
  // A comparison has none of these.
  listings: [], groups: [], parts: [], waits: [], blocks: [], growth: [], tracks: [], slowCalls: [],
  ...JSON.parse(document.getElementById('profile')?.textContent ?? ''),
};

profile.edges = profile.edges.map(([caller, callee, flags, self, total]) =>
  ({ caller, callee, flags, self, total }));

const blocks = new Map(profile.blocks.map((block) => [block.thread, block]));
const lacksFunctions = profile.functions.length < profile.functionCount;
const workMetric = profile.metrics.findIndex((metric) => metric.key === 'work');
const callsMetric = profile.metrics.findIndex((metric) => metric.key === 'calls');
const timeMetric = profile.metrics.findIndex((metric) => metric.key === 'time');
const cpuMetric = profile.metrics.findIndex((metric) => metric.key === 'cpu');

/** The metrics that can give the graph its widths. */
const widthMetrics = profile.comparison ? [OLD, NEW] : [...profile.metrics.keys()];

/** What the upper card can show, with labels and the ids of their elements. */
const VIEWS = [
  { view: 'graph', label: 'Flame graph', id: 'flame' },
  ...(profile.comparison ? [] : [{ view: 'timeline', label: 'Timeline', id: 'timeline' }]),
  ...(profile.growth.length > 0 ? [{ view: 'memory', label: 'Memory', id: 'memory' }] : []),
];

const SPREAD_LABELS = ['min', 'p50', 'p90', 'p99', 'p99.9', 'max'];

/** @param {number} index a function's, or a stand-in @returns {string} */
function nameOf(index) {
  if (index === ROOT) return scope.label;
  return index === PRUNED ? '(paths left out)' : profile.functions[index].name;
}

/** @param {number} index a function's, or a stand-in @returns {number} */
function flagsOf(index) {
  return profile.functions[index]?.flags ?? 0;
}

/** @param {number} metric @param {number} flags @returns {boolean} */
function isEstimate(metric, flags) {
  const { estimated, timed, counts } = profile.metrics[metric];
  if (counts) return (flags & Flag.CALLS_ESTIMATED) !== 0;
  return estimated || (timed && (flags & Flag.ESTIMATED) !== 0);
}

/** @param {number} flags a function's @returns {boolean} whether it stands for waiting for a CPU */
function isPreemption(flags) {
  return (flags & Flag.WAIT) !== 0 && (flags & Flag.SAMPLED) !== 0;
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

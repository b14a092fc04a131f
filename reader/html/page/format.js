// Numbers and names as text.

/** @type {Partial<Record<Unit, {step: number, suffixes: string[]}>>} */
const SCALES = {
  ns: { step: 1000, suffixes: [' ns', ' µs', ' ms', ' s'] },
  bytes: { step: 1024, suffixes: [' B', ' KiB', ' MiB', ' GiB', ' TiB'] },
  ticks: { step: 1000, suffixes: [' ticks', 'k ticks', 'M ticks', 'G ticks', 'T ticks'] },
  count: { step: 1000, suffixes: ['', 'k', 'M', 'G', 'T'] },
};

const GROUPED = new Intl.NumberFormat('en-US', { maximumFractionDigits: 2 });

/** @param {number} value @returns {string} every digit; a small mean has decimals too */
function formatExact(value) {
  return GROUPED.format(Math.abs(value) < 100 ? value : Math.round(value));
}

/** @param {number | null} value @param {Unit} unit @returns {string} about three digits */
function formatValue(value, unit) {
  if (value === null) return '–';
  if (unit === 'percent') return formatShare(value, 100);
  const scale = SCALES[unit];
  if (!scale) return String(value);
  let size = Math.abs(value), rank = 0;
  if (unit === 'count' && size < 1e5) return formatExact(value).replace('-', '−');
  for (; size >= 999.5 && rank < scale.suffixes.length - 1; rank++) size /= scale.step;
  const decimals = rank === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return (value < 0 ? '−' : '') + size.toFixed(decimals) + scale.suffixes[rank];
}

/**
 * @param {number | null} value @param {number} metric @param {number} flags
 * @returns {string} with a tilde if it is an estimate
 */
function formatMetric(value, metric, flags) {
  const mark = value && isEstimate(metric, flags) ? '~' : '';
  return mark + formatValue(value, profile.metrics[metric].unit);
}

/** @param {number} part @param {number} whole @returns {string} */
function formatShare(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.05) return '<0.1%';
  return `${percent.toFixed(percent >= 99.95 ? 0 : 1)}%`;
}

/** @param {number} change @param {number} metric @param {number} flags @returns {string} signed */
function formatChange(change, metric, flags) {
  return formatMetric(change, metric, flags).replace(/^~?/, change > 0 ? '$&+' : '$&');
}

/** @param {(number | null)[]} values a comparison's @param {number} [flags] @returns {string} */
function formatRelativeChange(values, flags = 0) {
  if (flags & (Flag.ADDED | Flag.REMOVED)) return flags & Flag.ADDED ? 'added' : 'removed';
  const before = values[OLD] ?? 0, after = values[NEW] ?? 0;
  if (before === after) return '0%';
  if (before === 0) return 'new';
  return (after > before ? '+' : '−') + formatShare(Math.abs(after - before), before);
}

/** @param {number | null | undefined} noise @returns {string} */
function formatNoise(noise) {
  return typeof noise === 'number' ? `±${formatValue(noise, profile.metrics[NEW].unit)}` : '–';
}

/** @param {number} count @param {number} flags @returns {string} every digit */
function formatCalls(count, flags) {
  return (flags & Flag.CALLS_ESTIMATED ? '~' : '') + formatExact(count);
}

/** @param {number} change @param {boolean} isNoise @returns {string} a CSS class */
function changeClass(change, isNoise) {
  if (isNoise || change === 0) return 'muted';
  return change > 0 ? 'worse' : 'better';
}

/** @param {number} count @param {string} noun @returns {string} */
function plural(count, noun) {
  return `${formatExact(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {string} name @returns {[qualifier: string, own: string]} split after the last :: that
 * is outside all brackets */
function splitName(name) {
  let depth = 0, end = 0;
  for (const { 0: token, index } of name.matchAll(/::|\boperator\b|[<({>)}]/g)) {
    if (token === 'operator' && depth === 0) break; // its own brackets need not be in pairs
    if (token === '::' && depth === 0) end = index + 2;
    depth += Number('<({'.includes(token)) - Number('>)}'.includes(token));
  }
  return [name.slice(0, end), name.slice(end)];
}

/**
 * Names share their starts (duk_, std::), so the end tells more, unless it is a list in brackets
 * or the name is one word.
 * @param {string} name @param {number} letters @returns {string}
 */
function shorten(name, letters) {
  if (name.length <= letters) return name;
  const kept = letters - 1, [qualifier, own] = splitName(name);
  if (/[(<]/.test(own) && own.length > kept) {
    return qualifier ? `…${own.slice(0, kept - 1)}…` : `${own.slice(0, kept)}…`;
  }
  if (!/[_:.]/.test(name)) return `${name.slice(0, kept)}…`;
  const tail = name.slice(-kept - 1);
  const wholeWords = (own.length < kept ? /:+(.+)$/ : /[_:]+(.{3,})$/).exec(tail)?.[1];
  return `…${wholeWords ?? name.slice(-kept)}`;
}

/** @param {string} path @returns {string} */
function baseName(path) {
  return path.slice(path.lastIndexOf('/') + 1);
}

/**
 * @param {string} query text in any letter case, or a /regular expression/
 * @returns {(text: string) => boolean}
 */
function matcherOf(query) {
  if (/^\/.+\/$/.test(query)) {
    try {
      const pattern = new RegExp(query.slice(1, -1), 'i');
      return (text) => pattern.test(text);
    } catch {
      // Not a pattern after all, so it is text.
    }
  }
  const wanted = query.toLowerCase();
  return (text) => text.toLowerCase().includes(wanted);
}

/**
 * Matches the name as it is shown. Parameters and template arguments that are not shown count only
 * if the query has a bracket, or "string" would find half of a C++ program.
 * @param {string} query @returns {(func: Func) => boolean}
 */
function functionMatcherOf(query) {
  const matches = matcherOf(query), spellsOut = /[(<]/.test(query);
  return ({ name, bareName, fullName }) =>
    [name, bareName, spellsOut && fullName].some((text) => text && matches(text));
}
